"""Is a fact a repeat of a known one, a correction, or new?"""
