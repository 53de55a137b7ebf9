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


# --- The files and scripts that a sentence may name. They are picked freely, since one counts only
# once it has been found in the repository.

_MOST_NAMES = 12
_PATH = r"[\w.+/-]+"
# The second finds a name in writing that has no spaces.
_WORDS = re.compile(rf"`([^`\n]+)`|({_PATH})"), re.compile(f"()({_PATH})", re.ASCII)
_ROUTE = re.compile(
    r"(?<![\w./-])\w[\w.-]*(?:/[\w.@$()\[\]+-]+)*/[\w.@$\[\]+-]*\w"
)  # app/(shop)/[id].tsx
_LOOKS_LIKE_A_FILE = re.compile(r"\w/|\.\w*[^\W\d]|^[A-Z][a-z]+file$")
_OPTIONS = r"(?: (?:--filter|-F|-w|--workspace|--prefix|-C) \S+| -\S+| run)*"
_SCRIPT = re.compile(rf"\b(?:npm|pnpm|yarn|bun|make|just){_OPTIONS} \w(?:[\w:.-]*\w)?", re.ASCII)


def names_in(text: str) -> list[str]:
    """
    >>> names_in("Run ./scripts/deploy.sh, then `pnpm run db:seed`. It needs 3.12.")
    ['pnpm run db:seed', 'scripts/deploy.sh']
    """
    words = (quoted or bare for pattern in _WORDS for quoted, bare in pattern.findall(text))
    cleaned = (word.rstrip(".").removeprefix("./") for word in [*words, *_ROUTE.findall(text)])
    files = [word for word in cleaned if _LOOKS_LIKE_A_FILE.search(word) and word.isprintable()]
    return list(dict.fromkeys([*_SCRIPT.findall(text), *files]))[:_MOST_NAMES]


def is_script(name: str) -> bool:
    return bool(_SCRIPT.fullmatch(name))
