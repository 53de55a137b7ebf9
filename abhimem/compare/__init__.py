"""Is a later fact a repeat of an earlier one, a correction, or new? Pure functions.

`rules` gives the verdict.
"""
