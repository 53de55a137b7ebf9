"""The selected messages as arrays, so that all of them can be scored at once."""

import numpy as np

from abhimem.capture import archive
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import Filter
from abhimem.recall.query import z_scores

_SHORT, _LONG = 20, 600  # in characters; a longer message holds many words by chance
_DISCOUNT_POWER = 0.25
_OPENING_TURNS = 2
_CACHED = 3
_PASTE = 6000  # a prompt that is longer still counts for no less
_LENGTH_NORM = 0.75  # BM25's b
_ROW = [
    *(("id", "i8"), ("session", "i4"), ("at", "i8")),
    *(("size", "i4"), ("traits", "i1"), ("is_prompt", "?")),
]


class Timeline:
    """Session by session, in about 80 bytes for each message. A position indexes every array."""

    def __init__(self, db: Database, selection: Filter) -> None:
        numbers: dict[str, int] = {}
        table = np.fromiter(
            (
                (message, numbers.setdefault(session, len(numbers)), at, size, traits, is_prompt)
                for message, session, at, size, traits, is_prompt in archive.timeline(db, selection)
            ),
            dtype=_ROW,
        )
        self.ids, self.session, self.at, size, self._traits, self.is_prompt = (
            table[name].copy() for name, _ in _ROW
        )
        self.count, self.sessions = len(table), len(numbers)
        self._order = np.argsort(self.ids)
        self._sorted = self.ids[self._order]
        # What one word counts for in each message: 1, or less in a long one.
        self.discount = np.minimum(1, (_LONG / np.maximum(size, 1)) ** _DISCOUNT_POWER).astype("f4")
        self.length = z_scores(np.log(size.clip(_SHORT, _LONG))) if self.count else size
        self.asks = self.has(rows.ASKS)
        self.opens_session = self.earlier(np.ones(self.count), _OPENING_TURNS) == 0
        self.usual_size = float(size.sum()) / max(1, self.count)
        # What one word counts for in BM25, which also favours a short message.
        relative = size / max(1, self.usual_size)
        self.density = (1 / (1 - _LENGTH_NORM + _LENGTH_NORM * relative)).astype("f4")
        self._pair()
        asked = self.of_prompt(size)
        self.prompt_length = np.log(asked.clip(_SHORT, _LONG) / _LONG).astype("f4")
        self.prompt_bulk = np.log(asked.clip(_LONG, _PASTE) / _LONG).astype("f4")

    def _pair(self) -> None:
        """An exchange is a prompt and all that the assistant says before the next.

        The assistant's messages have the prompt for a partner, and the prompt has the last of them.
        """
        starts = self.is_prompt | (self.earlier(np.ones(self.count), 1) == 0)
        self.exchange = np.cumsum(starts, dtype="i4") - 1
        firsts = np.flatnonzero(starts).astype("i4")
        lasts = np.append(firsts[1:], np.int32(self.count)) - 1
        self.first = firsts[self.exchange]
        self.partner = np.where(starts, lasts[self.exchange], self.first)
        self.is_narration = ~self.is_prompt & (lasts[self.exchange] != np.arange(self.count))

    def of_prompt(self, values: np.ndarray) -> np.ndarray:
        """For each message, the value of the prompt that it is or answers, or else 0."""
        found: np.ndarray = (values * self.is_prompt).take(self.first)
        return found

    def with_partner(self, values: np.ndarray) -> np.ndarray:
        """For each message, the mean of its value and its partner's."""
        found: np.ndarray = (values + values.take(self.partner)) / 2
        return found

    def has(self, trait: int) -> np.ndarray:
        """A mask of the messages with one of the traits that `store.rows` records."""
        mask: np.ndarray = (self._traits & trait) > 0
        return mask

    def positions(self, ids: np.ndarray) -> np.ndarray:
        """Where these messages stand. Those that were not selected are left out."""
        slots = np.searchsorted(self._sorted, ids).clip(max=self.count - 1)
        found: np.ndarray = self._order[slots[self._sorted[slots] == ids]]
        return found

    def earlier(self, values: np.ndarray, turns: int) -> np.ndarray:
        """For each message, the value of the one `turns` before it in its session, or else 0."""
        same = np.roll(self.session, turns) == self.session
        same[:turns] = False
        shifted: np.ndarray = np.roll(values, turns) * same
        return shifted

    def later(self, positions: np.ndarray, turns: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions that have a message `turns` after them in their session, and those."""
        inside = positions[(positions + turns >= 0) & (positions + turns < self.count)]
        inside = inside[self.session[inside + turns] == self.session[inside]]
        return inside, inside + turns


_cache: dict[tuple[object, ...], Timeline] = {}


def load(db: Database, selection: Filter) -> Timeline:
    """The last few are kept until the archive changes."""
    key = (db.path, db.get("archive_stamp"), selection)
    if (timeline := _cache.get(key)) is None:
        for old in list(_cache)[: -(_CACHED - 1)]:
            _cache.pop(old, None)
        timeline = _cache[key] = Timeline(db, selection)
    return timeline
