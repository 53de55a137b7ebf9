"""Cues: words and phrases that show what kind of sentence holds them."""

import re

from abhimem.text import dates


def cue(pattern: str) -> re.Pattern[str]:
    """A verbose pattern that ignores case. A space that is to match must be escaped."""
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


_EVERY_TIME = "always|never|whenever"
_STANDING_RULE = cue(rf"""\b(?:
    {_EVERY_TIME} | from\ now\ on | must
    | (?<!\bi\ )(?:don['’]?t|do\ not)  # "I don't want a logo yet" binds no one
)\b""")
_RECURRING = cue(rf"\b(?:{_EVERY_TIME}|every|each|{dates.WEEKDAY}s)\b")
_THIS_PACKAGE = cue(r"""
    \b(?:
        this\ (?:sub-?)?(?:package|workspace|crate|app|service|lib(?:rary)?|folder|directory)
        | este\ (?:paquete|pacote) | diese[ms]\ paket | ce\ pa(?:quet|ckage) | этом\ пакете
    )\b
    | 这个包 | このパッケージ
""")
_PROMPT_CHARS = 20_000  # a longer one is a paste


def points_at_package(text: str) -> bool:
    """
    >>> points_at_package("In this package we use vitest"), points_at_package("In this repo too")
    (True, False)
    """
    return bool(_THIS_PACKAGE.search(text[:_PROMPT_CHARS]))


def is_standing_rule(text: str) -> bool:
    """Whether a fact is worded as something to keep to, rather than as how things are.

    >>> is_standing_rule("Tests must not use the network"), is_standing_rule("We use Postgres")
    (True, False)
    """
    return bool(_STANDING_RULE.search(text))


def is_recurring(text: str) -> bool:
    """Whether it is about every occasion, so that a day in it is no deadline.

    A rule's wording is not enough: "it must be done by Friday" falls due once.

    >>> is_recurring("We release on Fridays"), is_recurring("It must be done by Friday")
    (True, False)
    """
    return bool(_RECURRING.search(text))
