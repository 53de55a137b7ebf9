"""Checks on the text and the numbers that come from outside."""

import re
from collections.abc import Iterable

from abhimem.core.errors import BadInput
from abhimem.core.records import KINDS, MAX_FACT_CHARS, MAX_TEXT_CHARS, Forbidden
from abhimem.core.settings import Settings
from abhimem.privacy.redact import MARK, redact

LARGEST_NUMBER = (1 << 31) - 1
MIN_BUDGET = 20
_MAX_SOURCE_CHARS = _MAX_PATTERN_CHARS = 300


def clean(text: str, what: str, limit: int = MAX_TEXT_CHARS) -> str:
    """The text, checked and without its secrets."""
    if not isinstance(text, str) or not text.strip(" \t\r\n\0"):
        raise BadInput(f"The {what} is empty. Give at least one word.")
    if len(text) > limit:
        raise BadInput(f"The {what} has {len(text):,} characters. The most is {limit:,}: split it.")
    return redact(text).strip()


def fact_text(text: str) -> str:
    cleaned = clean(text, "text", MAX_FACT_CHARS)
    if not cleaned.replace(MARK, "").strip():
        raise BadInput("The text is all secret or private, so nothing was stored.")
    return cleaned


def source(name: str) -> str:
    return clean(name or "manual", "source", _MAX_SOURCE_CHARS)


def forbidden(commands: Iterable[str], paths: Iterable[str]) -> Forbidden:
    """The patterns of a guard, as they were typed."""
    found = Forbidden(
        tuple(" ".join(clean(one, "command", _MAX_PATTERN_CHARS).split()) for one in commands),
        tuple(" ".join(clean(one, "path", _MAX_PATTERN_CHARS).split()) for one in paths),
    )
    for command in found.commands:
        if re.search(r"^\w+=|[;&<>`'\"]|(?<!\S)\||\|(?!\S)|\$\(", command):
            raise BadInput(
                f"{command!r} is more than a guard can match. Give one program, with any"
                ' subcommands and flags, such as "git push --force".'
            )
    return found


def at_least(least: int, **numbers: int) -> None:
    for name, number in numbers.items():
        if not least <= number <= LARGEST_NUMBER:
            raise BadInput(f"{name} must be a whole number from {least} to {LARGEST_NUMBER}.")


def budget(settings: Settings, given: int | None) -> int:
    tokens = settings.budget if given is None else given
    at_least(MIN_BUDGET, budget=tokens)
    return tokens


def kind(name: str) -> None:
    if name not in KINDS:
        raise BadInput(f"{name!r:.60} is not a kind. Use one of: {', '.join(KINDS)}.")
