"""Which turns of a conversation are left out: those kept back by asking, or by a pause.

Its notes are part of the source's cursor, so they hold keys and times, and no words.
"""

import bisect
import re
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any
from urllib.parse import quote

from abhimem.core import clients
from abhimem.core.records import Turn
from abhimem.core.settings import Settings
from abhimem.privacy import echoes, off_the_record, pauses
from abhimem.privacy.redact import MARK, Redacted, take_out
from abhimem.text import examples

_NEVER = 1 << 62


@dataclass
class Exchange:
    """The prompt that a conversation has come to, with its answer."""

    prompt: str | None = None  # its key
    said_at: int = 0
    asked_by: str | None = None  # the key of the turn that asked for it to be kept back
    is_own_command: bool = False  # its answer only repeats what is stored
    paused_at: int | None = None
    is_in_a_pause: bool = False
    next_is_kept_back: bool = False

    @property
    def is_kept_back(self) -> bool:
        return bool(self.asked_by) or self.paused_at is not None

    @property
    def is_left_out(self) -> bool:
        return bool(self.asked_by or self.is_own_command or self.is_in_a_pause)


class Exchanges:
    """Follows one source. A subagent's file has no prompts, and goes by its `parent`'s times."""

    def __init__(self, settings: Settings, state: dict[str, Any], parent: dict[str, Any]) -> None:
        self._state, self._parent = state, parent
        self._pauses = cache(lambda session: pauses.times(settings, session))
        self.taken_back: list[str] = []  # the keys of earlier prompts, for the caller to erase

    def follow(self, turn: Turn) -> Exchange:
        # A fork's rows change their session halfway. Other sources hold several conversations.
        name = "" if self._state.get("source") in clients.NAMES else turn.session
        noted = self._state.setdefault("exchanges", {})
        exchange = Exchange(**noted.get(name, {}))
        last = replace(exchange)
        if turn.role == "user":
            exchange = self._after(exchange, turn)
        exchange.is_in_a_pause = self._is_in_a_pause(exchange, turn)
        if exchange.is_kept_back != last.is_kept_back:
            at = last.said_at if last.prompt in self.taken_back else turn.said_at
            self._state.setdefault("kept_back", []).append(at)  # a start, an end, and so on
        noted[name] = asdict(exchange)
        return exchange

    def _is_in_a_pause(self, exchange: Exchange, turn: Turn) -> bool:
        """By the transcript or by the hook's times, since either may have missed the command."""
        switches = self._pauses(turn.session)
        since = _NEVER if exchange.paused_at is None else exchange.paused_at
        if turn.role == "user" and any(since < end <= turn.said_at for end in switches[1::2]):
            exchange.paused_at = None
        spans = switches, self._parent.get("kept_back", ())
        is_within = any(bisect.bisect(times, turn.said_at) % 2 for times in spans)
        return is_within or exchange.paused_at is not None

    def _after(self, last: Exchange, prompt: Turn) -> Exchange:
        exchange = last
        if not prompt.is_aside:
            asked_by = prompt.key if last.next_is_kept_back else None
            exchange = Exchange(prompt.key, prompt.said_at, asked_by, paused_at=last.paused_at)
        if prompt.is_own_command:
            exchange.is_own_command = True
            if (is_paused := pauses.asked_by(prompt.text)) is not None:
                exchange.paused_at = prompt.said_at if is_paused else None
        elif exchange.paused_at is None and off_the_record.is_asked(prompt.text):
            exchange.asked_by = prompt.key
            exchange.next_is_kept_back = off_the_record.is_about_the_next(prompt.text)
            if last.prompt and off_the_record.is_about_the_last(prompt.text):
                self.taken_back.append(last.prompt)
        return exchange


def last_of(state: dict[str, Any]) -> Exchange:
    """Of a client's transcript."""
    return Exchange(**state.get("exchanges", {}).get("", {}))


# --- Once secret, secret for the rest of the conversation. The values are only ever in memory.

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
