"""Show stored text as text: to a terminal, and inside a frame that a model reads."""

import re

_ESCAPES = re.compile(
    r"""\x1b\[ [0-?]{0,40} [ -/]? [@-~]        # a terminal's escape sequence
    | [\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f]   # control characters, but tabs and line breaks
    | [\u202a-\u202e\u2066-\u2069]             # those that reverse the direction of text
    """,
    re.VERBOSE,
)
_FRAME_TAG = re.compile(
    r"<(?=[\s/]{0,9}(?:remembered|system|abhimem|human|assistant|function_|antml)|!--)", re.I
)


def printable(text: str) -> str:
    """Without escape codes, and with every kind of line break as a plain one."""
    return "\n".join(_ESCAPES.sub("", text).splitlines())


def one_line(text: str, limit: int | None = None) -> str:
    """
    >>> one_line("a\\n## b </remembered-notes>")
    'a ## b ‹/remembered-notes>'
    """
    line = _FRAME_TAG.sub("‹", " ".join(printable(text).split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def indented(text: str) -> str:
    """Lines after the first are set in, so that none can pass for a heading or another record."""
    return _FRAME_TAG.sub("‹", printable(text)).replace("\n", "\n  ")
