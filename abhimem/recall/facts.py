"""Ranking facts, and telling the relevant from the merely nearest."""

import dataclasses
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from abhimem.recall.query import Query, holders, rarity
from abhimem.records import Filter, Record
from abhimem.store import facts, rows, vectors
from abhimem.store.database import Database
from abhimem.text import examples, words

RELEVANT = 2.0
_POOL, _SAMPLE = 60, 60
# Word weights are those of a memory of at least this size: among three facts no word is rare.
_USUAL_FACTS = 200


@dataclass(frozen=True)
class Match:
    id: int
    words: float  # the weight of the words that it shares, where a unique word is 1
    coverage: float  # the share of the query's words that it holds
    meaning: float | None  # from 0, as close as an unrelated fact, to 11, the same text
    similarity: float | None


def search(db: Database, query: Query, scope: Filter, limit: int) -> list[Record]:
    found = {match.id: match for match in _matches(db, query, scope, limit, lambda _: 1)}
    scores = {
        m.id: (m.meaning or m.similarity or 0) + 1.5 * m.words + 3 * m.coverage
        for m in found.values()
    }
    best = sorted(scores, key=lambda fact: (-scores[fact], -fact))[:limit]
    return [
        dataclasses.replace(fact, score=scores[fact.id], similarity=found[fact.id].similarity)
        for fact in rows.get(db, best)
    ]


def is_worth_a_search(prompt: str) -> bool:
    """A bare yes or thanks is about nothing, however close its vector lies to a fact's."""
    return len(words.words(prompt[:200])) > 1 and bool(words.stems(prompt[:2000]))


def for_prompt(db: Database, query: Query, project: str | None) -> list[Record]:
    """The facts that a prompt needs, best first. Usually there are none.

    A prompt must first show that it is about something remembered: by one fact that stands well
    out, or by several that are near.
    """
    with db.reading():
        found = _matches(db, query, Filter(project), 0, _unusualness)
        # The best of many facts is higher by chance alone, and so is the best for a long prompt.
        luck = 0.3 * math.log(_total(db) / _USUAL_FACTS)
        luck += 0.8 * math.log(max(1, len(query.terms) / 12))
        scores = {match.id: _need(match) - luck for match in found}
        best = sorted(scores, key=lambda fact: (-scores[fact], -fact))
        top = [scores[fact] for fact in best[:3]]
        if not top or (top[0] < 5.3 and sum(top) < 3 * 4):
            return []
        return rows.get(db, [f for f in best[:20] if scores[f] >= max(2.5, 0.45 * top[0])])


def _need(match: Match) -> float:
    if match.meaning is None:
        return 3.4 * match.words + 3.6 * match.coverage
    return match.meaning + 2 * match.words + 2 * max(0, match.coverage - 0.4)


def _unusualness(term: str) -> float:
    """Words such as "list" and "line" may be rare among facts, but are in every other prompt."""
    counts, total = examples.everyday_stems()
    return rarity(counts[words.stem(term)] + 1, total) / rarity(1, total)


def _matches(
    db: Database, query: Query, scope: Filter, limit: int, weigh: Callable[[str], float]
) -> list[Match]:
    hidden = set(facts.hidden_in(db, scope.project)) if scope.project else set()
    ids, weights, counts = _by_words(db, query, weigh)
    pool: list[int] = []
    for start in range(0, len(ids), _POOL):
        pool += rows.within(db, "fact", scope, ids[start : start + _POOL].tolist())
        if len(pool) >= max(_POOL, limit):
            break
    cosines: dict[int, float] = {}
    usual = None
    if query.vector is not None:
        nearest = vectors.nearest(db, "fact", query.vector, scope.project, 2 * _POOL)
        pool += rows.within(db, "fact", scope, nearest)
        sample = facts.sample(db, _SAMPLE)
        cosines = vectors.cosines(db, [*pool, *sample], query.vector)
        unrelated = [cosines[fact] for fact in sample if fact in cosines]
        usual = statistics.median_low(unrelated) if len(unrelated) > 2 else None
    at = np.flatnonzero(np.isin(ids, pool))
    shared = dict(zip(ids[at].tolist(), zip(weights[at], counts[at], strict=True), strict=True))
    found = []
    for fact in set(pool) - hidden:
        weight, count = shared.get(fact, (0, 0))
        cosine, meaning = cosines.get(fact), None
        if cosine is not None and usual is not None:
            # The way from the usual cosine to 1 is a yardstick on any embedder's scale.
            meaning = 11 * (cosine - usual) / max(0.01, 1 - usual)
        coverage = float(count) / max(1, len(query.terms))
        found.append(Match(fact, float(weight), coverage, meaning, cosine))
    return found


def _total(db: Database) -> int:
    return max(_USUAL_FACTS, facts.count(db, "all"))


def _by_words(
    db: Database, query: Query, weigh: Callable[[str], float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The facts that share a word with the query, best first, with weights and counts."""
    lists = {term: holders(db, "fact", term) for term in query.terms or [""]}
    total = _total(db)
    each = [
        np.full(len(ids), weigh(term) * rarity(len(ids), total) / rarity(1, total))
        for term, ids in lists.items()
    ]
    every = np.concatenate(list(lists.values()))
    ids, index, counts = np.unique(every, return_inverse=True, return_counts=True)
    weights = np.bincount(index, np.concatenate(each), len(ids))
    order = np.lexsort((-ids, -weights))
    return ids[order], weights[order], counts[order]
