"""Ranking archived messages. A message is helped by its neighbours, its session and its date.

The weights are rounded from a fit that docs/benchmarks.md describes.
"""

import dataclasses
import re
from dataclasses import dataclass

import numpy as np

from abhimem.recall.query import Query, holders, rarity, standard
from abhimem.records import DAY_MS, Filter, Record
from abhimem.store import archive, rows, vectors
from abhimem.store.database import Database

# How much a word counts for a message when it stands this many turns earlier.
_NEIGHBOURS = {1: 0.7, -1: 0.5, 2: 0.5, -2: 0.4}
_LONG = 600  # characters past which a message holds many words by chance
_BY_WORDS, _BY_MEANING, _SAMPLE = 100, 200, 200
_ROW = [("id", "i8"), ("session", "i4"), ("at", "i8"), ("size", "i4"), ("traits", "i1")]


class Timeline:
    """The messages in scope as arrays, session by session: about 50 bytes for each."""

    def __init__(self, db: Database, scope: Filter) -> None:
        numbers: dict[str, int] = {}
        table = np.fromiter(
            (
                (message, numbers.setdefault(session, len(numbers)), at, size, traits)
                for message, session, at, size, traits in archive.timeline(db, scope)
            ),
            dtype=_ROW,
        )
        self.ids, self.session, self.at, size, self.traits = (table[n].copy() for n, _ in _ROW)
        self.count, self.sessions = len(table), len(numbers)
        self._order = np.argsort(self.ids)
        self._sorted = self.ids[self._order]
        self.dilution = np.minimum(1, (_LONG / np.maximum(size, 1)) ** 0.25).astype("f4")
        self.length = standard(np.log(size.clip(20, _LONG))) if self.count else size
        self.asks = (self.traits & rows.ASKS) > 0
        self.opens = self.earlier(np.ones(self.count), 2) == 0

    def positions(self, ids: np.ndarray) -> np.ndarray:
        """Where those of `ids` that are in scope stand."""
        slots = np.searchsorted(self._sorted, ids).clip(max=self.count - 1)
        found: np.ndarray = self._order[slots[self._sorted[slots] == ids]]
        return found

    def earlier(self, values: np.ndarray, turns: int) -> np.ndarray:
        """For each message, the value of the one `turns` before it in its session."""
        same = np.roll(self.session, turns) == self.session
        same[:turns] = False
        shifted: np.ndarray = np.roll(values, turns) * same
        return shifted

    def later(self, positions: np.ndarray, turns: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions that have a message `turns` after them in their session, and those."""
        inside = positions[(positions + turns >= 0) & (positions + turns < self.count)]
        inside = inside[self.session[inside + turns] == self.session[inside]]
        return inside, inside + turns


@dataclass
class _Words:
    own: np.ndarray
    nearby: np.ndarray
    session: np.ndarray
    coverage: np.ndarray
    phrase: np.ndarray


_timelines: dict[tuple[object, ...], Timeline] = {}


def search(db: Database, query: Query, scope: Filter, limit: int) -> list[Record]:
    line = _timeline(db, scope)
    if not line.count:
        return []
    matched = _match_words(db, query, line)
    during, soon_after = np.zeros(line.count, bool), np.zeros(line.count, bool)
    for start, end in query.spans:
        during |= (line.at >= start) & (line.at < end)
        # People tell of a thing in the days after it.
        soon_after |= (line.at >= start - DAY_MS) & (line.at < end + 7 * DAY_MS)
    score = (
        0.4 * standard(matched.nearby)
        + 1.3 * matched.coverage
        + 0.4 * standard(matched.session)[line.session]
        + 0.25 * matched.phrase
        + 0.15 * line.earlier(standard(matched.own) * line.asks, 1).clip(max=6)
        + 0.3 * line.length
        + 0.55 * line.opens
        - 0.75 * ((line.traits & rows.ENDS_ASKING) > 0)
        + 1.9 * during
        + 2.0 * soon_after
    )
    if re.match(r"\W*(when|how long)\b", query.text, re.IGNORECASE):
        score += 1.9 * ((line.traits & rows.TELLS_TIME) > 0)
    eligible = (matched.nearby > 0) | during
    cosines: dict[int, float] = {}
    if query.vector is not None:
        shortlist = _best(score, eligible, max(_BY_WORDS, limit))
        meaning, cosines = _match_meaning(db, query, scope, line, shortlist)
        score += meaning
        eligible[line.positions(np.array(list(cosines), dtype=np.int64))] = True
    if not cosines:
        score += 1.5 * matched.coverage + 0.15 * standard(matched.session)[line.session]
    # An identifier is asked for to the letter, and nothing else about a message outweighs it.
    for term in (term for term in query.terms if " " in term):
        exact = line.positions(holders(db, "message", term))
        score[exact] += 3 * (len(exact) <= 2 * limit)
    best = _best(score, eligible, limit)
    scores = dict(zip(line.ids[best].tolist(), score[best].tolist(), strict=True))
    return [
        dataclasses.replace(hit, score=scores[hit.id], similarity=cosines.get(hit.id))
        for hit in rows.get(db, scores)
    ]


def _timeline(db: Database, scope: Filter) -> Timeline:
    key = (db.path, db.get("archive_stamp"), scope)
    if (line := _timelines.get(key)) is None:
        for old in list(_timelines)[:-2]:
            _timelines.pop(old, None)
        line = _timelines[key] = Timeline(db, scope)
    return line


def _match_words(db: Database, query: Query, line: Timeline) -> _Words:
    sizes = (line.count, line.count, line.sessions, line.count, line.count)
    found = _Words(*(np.zeros(size, "f4") for size in sizes))
    known_terms = 0
    for term in query.terms:
        at = line.positions(holders(db, "message", term))
        if not len(at):
            continue
        known_terms += 1
        weight = rarity(len(at), line.count)
        reach = np.zeros(line.count, "f4")
        reach[at] = line.dilution[at]
        for turns, share in _NEIGHBOURS.items():
            sources, targets = line.later(at, turns)
            reach[targets] = np.maximum(reach[targets], share * line.dilution[sources])
        found.nearby += weight * reach
        found.own[at] += weight * line.dilution[at]
        found.coverage[at] += line.dilution[at]
        per_session = np.bincount(line.session[at], minlength=line.sessions)
        saturated = per_session / (per_session + 1.2)
        found.session += rarity(int(np.count_nonzero(per_session)), line.sessions) * saturated
    found.coverage /= max(1, known_terms)
    for pair in query.pairs:
        found.phrase[line.positions(holders(db, "message", pair))] = 1
    return found


def _match_meaning(
    db: Database, query: Query, scope: Filter, line: Timeline, shortlist: np.ndarray
) -> tuple[np.ndarray, dict[int, float]]:
    """Scores only a pool of likely messages. An even sample stands for the mean and the spread."""
    assert query.vector is not None
    nearest = vectors.nearest(db, "message", query.vector, scope.project, _BY_MEANING)
    sample = line.ids[:: -(-line.count // _SAMPLE)]
    questions = line.later(shortlist, -1)[1]
    likely = line.ids[np.concatenate([shortlist, questions[line.asks[questions]]])]
    pool = np.unique(np.concatenate([np.array(nearest, dtype=np.int64), sample, likely]))
    found, pieces = vectors.load(db, line.ids[line.positions(pool)].tolist())
    owners = np.array(found, dtype=np.int64)
    if not found:
        return np.zeros(line.count), {}
    sampled = np.isin(owners, sample)
    # Few vectors say little about the mean, and centring on it would turn them against each other.
    mean = pieces[sampled].sum(axis=0) / (sampled.sum() + 5)
    centred = pieces - mean
    closeness = centred @ (query.vector - mean) / (np.linalg.norm(centred, axis=1) + 1e-6)
    z = standard(closeness, closeness[sampled] if sampled.sum() > 10 else None)
    meaning = np.full(line.count, -np.inf)
    np.maximum.at(meaning, line.positions(owners), z)
    meaning[np.isinf(meaning)] = 0
    best_in_session = np.zeros(line.sessions)
    np.maximum.at(best_in_session, line.session[line.positions(owners)], z)
    score = 0.75 * meaning + 0.3 * line.earlier(meaning * line.asks, 1)
    score += 0.25 * standard(best_in_session).clip(max=3)[line.session]
    cosines = (pieces @ query.vector).clip(-1, 1).tolist()
    return score, dict(sorted(zip(found, cosines, strict=True), key=lambda pair: pair[1]))


def _best(score: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    at = np.flatnonzero(eligible)
    if len(at) > count:
        at = at[np.argpartition(-score[at], count)[:count]]
    best: np.ndarray = at[np.lexsort((-at, -score[at]))]
    return best
