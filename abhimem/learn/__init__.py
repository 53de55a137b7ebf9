"""From archived messages to facts: pick them, then file them among those already known."""
