"""Names that fill the same role, such as npm and pnpm. They are listed in alternatives.txt."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Role(NamedTuple):
    line: int  # where alternatives.txt lists it
    is_exclusive: bool  # a project has just one: one package manager, but several languages


class _Known(NamedTuple):
    name: str  # its first spelling
    role: Role


@cache
def _spellings() -> dict[str, _Known]:
    lines = Path(__file__).with_name("alternatives.txt").read_text(encoding="utf-8").splitlines()
    return {
        spelling: _Known(name.split("/")[0], Role(number, is_exclusive=not line.startswith("+")))
        for number, line in enumerate(lines)
        if not line.startswith("#")
        for name in line.removeprefix("+").split()
        for spelling in name.split("/")
    }


def usual_spelling(word: str) -> str | None:
    """
    >>> usual_spelling("postgresql"), usual_spelling("invoice")
    ('postgres', None)
    """
    return known.name if (known := _spellings().get(word)) else None


def role_of(word: str) -> Role | None:
    return known.role if (known := _spellings().get(word)) else None


def roles_of(words: Iterable[str]) -> set[Role]:
    return {role for word in words if (role := role_of(word))}


def alternatives_to(words: Iterable[str]) -> list[str]:
    """Every spelling of every name that has the role of one of `words`, their own too.

    >>> alternatives_to(["docker", "image"])
    ['docker', 'podman']
    """
    roles = roles_of(words)
    return [spelling for spelling, known in _spellings().items() if known.role in roles]
