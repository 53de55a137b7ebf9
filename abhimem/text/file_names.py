"""The files and scripts that a sentence may name.

They are picked freely, since one counts only once it has been found in the repository.
"""

import re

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
