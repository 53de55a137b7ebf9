"""Once secret, secret for the rest of the conversation. The values are only ever in memory."""

import re
from dataclasses import replace
from urllib.parse import quote

from abhimem.core.records import Turn
from abhimem.text import echoes, examples
from abhimem.text.redact import MARK, Redacted, take_out

_ACTION_CHARS = 1000
_MOST_VALUES, _SHORTEST, _LONGEST = 1000, 3, 300
_SHORTEST_WITHIN_A_WORD = 8
# The passwords of a development machine, which are also the names of what they open.
_STOCK = frozenset("postgres mysql redis mongo root admin guest user password secret".split())


class KnownSecrets:
    """For one source, whose conversations share them."""

    def __init__(self) -> None:
        self._values: dict[str, None] = {}  # in lower case, the oldest first
        self.learned = 0  # how many there have been

    def redacted(self, turn: Turn) -> Turn:
        """An action is cut only afterwards: half a secret would not be recognised."""
        found = take_out(turn.text, is_command=turn.role == "command")
        self._learn(found)
        text = self.taken_out_of(found.text).strip()
        return replace(turn, text=text[: _ACTION_CHARS if turn.is_action else None])

    def taken_out_of(self, text: str) -> str:
        lower = text.lower() if self._values else ""
        present = sorted(filter(lower.__contains__, self._values), key=len, reverse=True)
        if not present:
            return text
        return re.sub("|".join(map(_pattern, present)), MARK, text, flags=re.IGNORECASE)

    def _learn(self, found: Redacted) -> None:
        whole = [*found.secrets[-_MOST_VALUES:], *found.private]
        values = [line.strip() for text in whole for line in text.splitlines()]
        values += [word for text in found.private for word in echoes.rare_words(text)]
        for value in {one.lower() for one in values[:_MOST_VALUES]} - self._values.keys():
            if _SHORTEST <= len(value) <= _LONGEST and not _is_common(value):
                self._values |= dict.fromkeys((value, quote(value, safe="").lower()))
                self.learned += 1
        for old in list(self._values)[: -2 * _MOST_VALUES]:
            del self._values[old]


def _is_common(value: str) -> bool:
    is_everyday = value.isalpha() and examples.is_everyday(value)
    return is_everyday or value in _STOCK or value in MARK or not any(map(str.isalnum, value))


def _pattern(value: str) -> str:
    if len(value) >= _SHORTEST_WITHIN_A_WORD or not value.isascii():
        return re.escape(value)
    return rf"(?<![a-z\d]){re.escape(value)}(?![a-z\d])"
