"""The sentences of a message that the person wrote themselves: no code, logs, quotes or pastes.

A transcript doesn't say what was pasted, so this is a heuristic. In doubt, it leaves text out.
"""

import itertools
import re
from collections.abc import Iterator
from functools import lru_cache

from abhimem.learn import pastes
from abhimem.learn.pastes import CUT
from abhimem.text.cues import cue

CHARS_READ = 500_000  # a longer message is a paste
_MAX_SENTENCES = 200
# A quotation no longer than this is a name or a value, or in backticks a command.
_LONGEST_NAME, _LONGEST_COMMAND = 4, 9  # in words
_LONGEST_UNSPACED_NAME = 14  # in characters, with its brackets
# One that is never closed runs to the end.
_BLOCK = re.compile(
    r"""(`{3,9}|~{3,9}|\"\"\") .*? (?:\1|\Z)  # fenced
    | <!-- .*? (?:-->|\Z)
    | (?:^|(?<=:)\ ) <([a-zA-Z][\w-]{0,40})(?:\ [^<>\n]{0,200})?> .*? (?:</\2>|\Z)  # any tag
    | <pasted_content .*? (?:</pasted_content[^>\n]{0,80}>|\Z)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_IMAGE = re.compile(r"^(?: *\[Image #\d+\])+ *|(?: *\[Image #\d+\])+ *$", re.MULTILINE)
_ALL_PASTED = re.compile(r"\s*<pasted_content[^>\n]*>\s*([^\n]+)\s*</pasted_content[^>\n]*>\s*")
_FIRST_PERSON = re.compile(r"\b(?:i|my|me)\b(?![./])", re.IGNORECASE)
_HASH_NOTE = re.compile(r"\s*#(?![#!\d]) *([^\n]+)\s*")
_QUOTATION = re.compile(
    r""" "[^"]{1,4000}+" | “[^“”]{1,4000}+” | „[^„“”]{1,4000}+[“”]
    | «[^«»]{1,4000}+» | 「[^「」]{1,4000}+」 | `[^`\n]{1,400}+`
    | (?<![\w'])' (?:[^'\n]|(?<=\w)'(?=\w)){1,1000}+ '(?!\w)  # it may hold apostrophes""",
    re.VERBOSE,
)
_SENTENCE_END = cue(r"""
    (?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[dm]r)(?<!\bz\.b)  # not after an abbreviation
        (?<![ .!?]) [.!?]++ [)\]]?+ (?=\ )
    | [。！？]++
    # People run sentences together. These words start a new one,
    | (?<=\w),? (?=\ (?:but\ |and\ )? (?:
        keep\ in\ mind | bear\ in\ mind | fyi
        | (?<!you\ )(?<!to\ )(?<!please\ ) remember,?\ (?:that|we)
        | (?<!that\ )(?<!this\ )(?<!it\ ) for\ (?:future\ reference|the\ record)
    )\b)
    # and after a comma, so do these.
    | , (?=
        \ (?:and\ |but\ )?
            (?:btw|by\ the\ way|from\ now\ on|going\ forward|(?:can|could)\ you)\ \w+\ \w+
        | \ and\ (?:i|we)\ (?:always|never|prefer)[ ]
    )
""")


def sentences(text: str) -> list[str]:
    return list(itertools.islice(itertools.chain.from_iterable(paragraphs(text)), _MAX_SENTENCES))


@lru_cache(4)  # one message is read for several purposes
def paragraphs(text: str) -> list[list[str]]:
    """The person's sentences, line by line. Each is found in `text` just as it is."""
    return [found for line in _own_lines(text) if (found := split(line))]


def own_words(text: str) -> str:
    """All that the person typed, with a mark where a line held something of another's.

    >>> own_words('It says "no such file or folder here", why?\\n```\\nls\\n```\\nUse uv.')
    'It says […], why?\\nUse uv.'
    """
    return "\n".join(line.strip().replace(CUT, "[…]") for line in _own_lines(text[:CHARS_READ]))


def _own_lines(text: str) -> Iterator[str]:
    masked = _BLOCK.sub(f"\n{CUT}\n", _IMAGE.sub("\n", _unwrapped(text)))
    masked = _QUOTATION.sub(lambda quote: CUT if _is_passage(quote[0]) else quote[0], masked)
    return pastes.own_lines(masked.splitlines())


def _unwrapped(text: str) -> str:
    """Two ways of typing that look like a paste: dictating, and the old `#` shortcut to memory."""
    dictated = _ALL_PASTED.fullmatch(text)
    if dictated and _FIRST_PERSON.search(dictated[1]):
        return dictated[1]
    return note[1] if (note := _HASH_NOTE.fullmatch(text)) else text


def split(line: str) -> list[str]:
    """A line's sentences, without those that a quotation or a paste was cut from."""
    ends = [0, *(found.end() for found in _SENTENCE_END.finditer(line)), len(line)]
    pieces = (line[start:end].strip(" ,\t") for start, end in itertools.pairwise(ends))
    return [piece for piece in pieces if piece and CUT not in piece]


def _is_passage(quotation: str) -> bool:
    """Whether it is long enough to be someone else's words."""
    if "\n" in quotation:
        return True
    if quotation.startswith("「") and len(quotation) > _LONGEST_UNSPACED_NAME:
        return True
    longest = _LONGEST_COMMAND if quotation.startswith("`") else _LONGEST_NAME
    return len(quotation.split()) > longest
