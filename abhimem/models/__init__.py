"""The only calls to models."""
