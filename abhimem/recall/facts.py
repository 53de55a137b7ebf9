"""Ranking facts, and telling the relevant from the merely nearest."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from abhimem.recall.query import Query, holders, rarity
from abhimem.records import Filter, Record
from abhimem.store import facts, rows, vectors
from abhimem.store.database import Database
from abhimem.text import words

RELEVANT = 2.0
_POOL = 100
# Word weights are those of a memory of at least this size: among three facts no word is rare.
_USUAL_FACTS = 200


@dataclass(frozen=True)
class Match:
    id: int
    words: float  # the rarity of the words that it shares, where a unique word is 1
    coverage: float  # the share of the query's words that it holds
    meaning: float | None  # how far its cosine stands out from the others'
    similarity: float | None


def search(db: Database, query: Query, scope: Filter, limit: int) -> list[Record]:
    found = matches(db, query, scope, limit)
    scores = {match.id: _score(match) for match in found}
    cosines = {match.id: match.similarity for match in found}
    best = sorted(scores, key=lambda fact: (-scores[fact], -fact))[:limit]
    return [
        dataclasses.replace(fact, score=scores[fact.id], similarity=cosines[fact.id])
        for fact in rows.get(db, best)
    ]


def _score(match: Match) -> float:
    return (match.meaning or 0) + 1.5 * match.words + 3 * match.coverage


def matches(db: Database, query: Query, scope: Filter, limit: int = 0) -> list[Match]:
    hidden = set(facts.hidden_in(db, scope.project)) if scope.project else set()
    ids, weights, counts = _by_words(db, query)
    pool: list[int] = []
    for start in range(0, len(ids), 2 * _POOL):
        pool += rows.within(db, "fact", scope, ids[start : start + 2 * _POOL].tolist())
        if len(pool) >= max(_POOL, limit):
            break
    cosines: dict[int, float] = {}
    if query.vector is not None:
        nearest = vectors.nearest(db, "fact", query.vector, scope.project, _POOL)
        cosines = vectors.cosines(db, list({*pool, *nearest}), query.vector)
        pool += rows.within(db, "fact", scope, nearest)
    centre, spread = _background(list(cosines.values()))
    at = np.flatnonzero(np.isin(ids, pool))
    shared = dict(zip(ids[at].tolist(), zip(weights[at], counts[at], strict=True), strict=True))
    found = []
    for fact in set(pool) - hidden:
        weight, count = shared.get(fact, (0, 0))
        cosine = cosines.get(fact)
        meaning = None if cosine is None else (cosine - centre) / spread
        found.append(Match(fact, float(weight), count / max(1, len(query.terms)), meaning, cosine))
    return found


def _by_words(db: Database, query: Query) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The facts that share a word with the query, best first, with weights and counts."""
    lists = [holders(db, "fact", term) for term in query.terms] or [np.zeros(0, np.int64)]
    total = max(_USUAL_FACTS, rows.count(db, "fact", Filter(history=True)))
    each = [np.full(len(ids), rarity(len(ids), total) / rarity(1, total)) for ids in lists]
    ids, index, counts = np.unique(np.concatenate(lists), return_inverse=True, return_counts=True)
    weights = np.bincount(index, np.concatenate(each), len(ids))
    order = np.lexsort((-ids, -weights))
    return ids[order], weights[order], counts[order]


def _background(cosines: list[float]) -> tuple[float, float]:
    """The usual cosine of an unrelated fact, and its spread, whatever the embedder's scale."""
    if not cosines:
        return 0, 1
    ordered = sorted(cosines)
    centre = ordered[(len(ordered) - 1) // 2]
    # The distance to 1 is a yardstick that few facts can't distort.
    return centre, max(1e-3, (1 - centre) / 11)


def is_worth_a_search(prompt: str) -> bool:
    """ "Yes" and "continue" are about nothing, however close their vector lies to a fact's."""
    return len(words.words(prompt[:200])) > 1 and bool(words.stems(prompt[:2000]))


def for_prompt(db: Database, query: Query, project: str | None) -> list[Record]:
    """The facts that a prompt needs, best first. Usually there are none."""
    scores = {match.id: _need(match) for match in matches(db, query, Filter(project))}
    bar = max(1.0, 0.75 * max(scores.values(), default=0))
    needed = sorted((fact for fact in scores if scores[fact] >= bar), key=lambda f: -scores[f])
    return rows.get(db, needed[:40])


def _need(match: Match) -> float:
    """1 is just enough to be worth a place in the context."""
    if match.meaning is None:
        return match.words / 1.5
    return (match.meaning + 1.2 * match.words) / 4.5
