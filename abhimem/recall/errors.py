"""An earlier conversation that held the same error as a prompt does."""

import re

from abhimem.capture import archive
from abhimem.core.database import Database
from abhimem.core.records import Record
from abhimem.text import words

_START = re.compile(
    r"""\b(?:
        [A-Z]\w*(?:Error|Exception)\b(?=[:\[]|\ \[) | (?:ERR_[A-Z_]+|E[A-Z]{4,})(?=:|\ [\d/])
        | (?i:error|fatal|panic)(?=(?:\[\w+\]|\ [A-Z]+\d+)?:\ ) | panicked\ at | npm\ (?:ERR!|error)
        | (?:errors|exceptions|exc)\.\w+(?=:\ ) | [\w.-]{1,40}(?=:\ command\ not\ found)
        | command\ not\ found:
    )""",
    re.VERBOSE,
)
_END = re.compile(
    r"""\n | [.?!](?:\s|$) | \s[-–—]\s | ,\s(?:can|could|any|please|what|why|how|i)\b
    | \s(?:again|when\ (?:i|we|running))\b""",
    re.VERBOSE | re.IGNORECASE,
)
# What differs from one time to the next: folders, addresses, ids, counts and times.
_INCIDENTAL = re.compile(
    r"""(?<![\w@.])(?:~|\.\.?)?/\S*/ | (?:(?<=:)|(?<=line\ ))\d+\b | \b\d+m?s\b
    | \b(?:0x)?(?=[a-f-]*\d)[\da-f-]{4,}\b""",
    re.VERBOSE,
)
_FEWEST_WORDS, _MOST_WORDS, _SEARCHED_WORDS = 4, 24, 5
_MOST_ERRORS, _CANDIDATES, _CHARS_READ, _LONGEST_LINE = 3, 12, 20_000, 300
# They say that something failed, and not what.
_VAGUE = words.stems(
    "error err fatal panic npm command failed exit exited code status process completed with"
    " build test tests something went wrong unknown request script lifecycle complete log run found"
)


def seen_before(db: Database, prompt: str, project: str, session: str) -> Record | None:
    """The message in which the newest other session first had it."""
    for error in errors_in(prompt)[:_MOST_ERRORS]:
        candidates = archive.holding(db, error[:_SEARCHED_WORDS], project, session, _CANDIDATES)
        same = [
            one for one in candidates if any(_is_same(error, old) for old in errors_in(one.text))
        ]
        if same:
            newest = max(same, key=lambda one: one.said_at)
            return min(
                (one for one in same if one.session == newest.session), key=lambda one: one.said_at
            )
    return None


def errors_in(text: str) -> list[list[str]]:
    """The words of each, the longest first.

    >>> errors_in("got `KeyError: 'id' in /tmp/a1/load.py line 7` again. No error handling, pls")
    [['keyerror', 'id', 'in', 'load', 'py', 'line']]
    """
    text, found = text[:_CHARS_READ], []
    for start in _START.finditer(text):
        line = text[start.start() : start.start() + _LONGEST_LINE]
        if (quote := text[start.start() - 1 : start.start()]) in ("`", '"'):
            line = line.partition(quote)[0]
        spoken = re.findall(r"\w+", _INCIDENTAL.sub(" ", _END.split(line)[0]).lower())[:_MOST_WORDS]
        is_long_enough = len(spoken) >= _FEWEST_WORDS or (len(spoken) > 1 and "'" in line[:40])
        if (
            is_long_enough
            and words.stems(" ".join(w for w in spoken if len(w) > 2)) - _VAGUE
            and spoken not in found
        ):
            found.append(spoken)
    return sorted(found, key=len, reverse=True)


def _is_same(first: list[str], second: list[str]) -> bool:
    """One may go on with the person's own words."""
    return first[: len(second)] == second[: len(first)]
