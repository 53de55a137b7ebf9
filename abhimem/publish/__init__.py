"""Keeping the files that show the memory in step with the database."""
