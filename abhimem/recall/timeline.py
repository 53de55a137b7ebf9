"""The selected messages as arrays, so that all of them can be scored at once."""

import numpy as np

from abhimem.recall.query import z_scores
from abhimem.records import Filter
from abhimem.store import archive, rows
from abhimem.store.database import Database

_SHORT, _LONG = 20, 600  # in characters; a longer message holds many words by chance
_DISCOUNT_POWER = 0.25
_OPENING_TURNS = 2
_CACHED = 3
_ROW = [("id", "i8"), ("session", "i4"), ("at", "i8"), ("size", "i4"), ("traits", "i1")]


class Timeline:
    """Session by session, in about 50 bytes for each message. A position indexes every array."""

    def __init__(self, db: Database, selection: Filter) -> None:
        numbers: dict[str, int] = {}
        table = np.fromiter(
            (
                (message, numbers.setdefault(session, len(numbers)), at, size, traits)
                for message, session, at, size, traits in archive.timeline(db, selection)
            ),
            dtype=_ROW,
        )
        self.ids, self.session, self.at, size, self._traits = (table[n].copy() for n, _ in _ROW)
        self.count, self.sessions = len(table), len(numbers)
        self._order = np.argsort(self.ids)
        self._sorted = self.ids[self._order]
        # What one word counts for in each message: 1, or less in a long one.
        self.discount = np.minimum(1, (_LONG / np.maximum(size, 1)) ** _DISCOUNT_POWER).astype("f4")
        self.length = z_scores(np.log(size.clip(_SHORT, _LONG))) if self.count else size
        self.asks = self.has(rows.ASKS)
        self.opens_session = self.earlier(np.ones(self.count), _OPENING_TURNS) == 0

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
