"""What the person keeps back: by asking, by a pause, as a secret, or by forgetting it."""
