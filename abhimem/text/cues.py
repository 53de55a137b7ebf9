"""Cues: words and phrases that show what kind of sentence holds them."""

import re


def cue(pattern: str) -> re.Pattern[str]:
    """A verbose pattern that ignores case. A space that is to match must be escaped."""
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)
