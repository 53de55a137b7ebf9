"""Ranking facts, and telling the relevant from the merely nearest."""

import dataclasses
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from abhimem.core import rows, vectors
from abhimem.core.database import Database
from abhimem.core.records import Fact, Filter
from abhimem.facts import facts
from abhimem.recall.query import Query, idf, ids_with
from abhimem.text import examples, words

_POOL = 60  # about so many facts are scored for their words, and twice as many for their vectors
_SAMPLE, _SMALLEST_SAMPLE = 60, 3  # facts that show how near an unrelated one lies
# Word weights are those of a memory of at least this size: among three facts no word is rare.
_USUAL_FACTS = 200
_SAME_MEANING = 11  # what the vector of the very same text adds to a score

# A search, which always has hits.
RELEVANT = 2.0  # the score from which a fact is more than the nearest
_SEARCH_WORDS, _SEARCH_COVERAGE = 1.5, 3

# A prompt, which usually needs no fact.
_PROMPT_WORDS, _PROMPT_COVERAGE = 2, 2
_CHANCE_COVERAGE = 0.4  # beside a vector, only the coverage above this counts
_WORDS_WITHOUT_VECTOR, _COVERAGE_WITHOUT_VECTOR = 3.4, 3.6
# The best of many facts is higher by chance alone, and so is the best for a long prompt.
_MANY_FACTS_PENALTY, _LONG_PROMPT_PENALTY = 0.3, 0.8
_USUAL_TERMS = 12
_STANDS_OUT = 5.3  # a prompt gets facts if its best scores this,
_SEVERAL, _NEAR = 3, 4  # or if its best few score this on average
_LEAST_SCORE, _LEAST_SHARE_OF_BEST = 2.5, 0.45  # of each fact that it then gets
_MOST_FOR_PROMPT = 20


@dataclass(frozen=True)
class Match:
    id: int
    words: float  # the weight of the words that it shares, where a unique word is 1
    coverage: float  # the share of the query's words that it holds
    meaning: float | None  # from 0, as close as an unrelated fact, to _SAME_MEANING
    similarity: float | None  # the cosine


def search(db: Database, query: Query, selection: Filter, limit: int) -> list[Fact]:
    found = {match.id: match for match in _matches(db, query, selection, limit, lambda _: 1)}
    scores = {fact: _search_score(match) for fact, match in found.items()}
    best = _best_first(scores)[:limit]
    return [
        dataclasses.replace(fact, score=scores[fact.id], similarity=found[fact.id].similarity)
        for fact in rows.get_facts(db, best)
    ]


def is_worth_a_search(prompt: str) -> bool:
    """A bare yes or thanks is about nothing, however close its vector lies to a fact's."""
    return len(words.words(prompt[:200])) > 1 and bool(words.stems(prompt[:2000]))


def for_prompt(db: Database, query: Query, selection: Filter) -> list[Fact]:
    """The facts that a prompt needs, best first. Usually there are none.

    A prompt must first show that it is about something remembered: by one fact that stands well
    out, or by several that are near.
    """
    with db.reading():
        found = _matches(db, query, selection, 0, unusualness)
        luck = _MANY_FACTS_PENALTY * math.log(_total(db) / _USUAL_FACTS)
        luck += _LONG_PROMPT_PENALTY * math.log(max(1, len(query.terms) / _USUAL_TERMS))
        scores = {match.id: _prompt_score(match) - luck for match in found}
        best = _best_first(scores)[:_MOST_FOR_PROMPT]
        top = [scores[fact] for fact in best[:_SEVERAL]]
        if not top or (top[0] < _STANDS_OUT and sum(top) < _SEVERAL * _NEAR):
            return []
        least = max(_LEAST_SCORE, _LEAST_SHARE_OF_BEST * top[0])
        return rows.get_facts(db, [fact for fact in best if scores[fact] >= least])


def _search_score(match: Match) -> float:
    meaning = match.meaning or match.similarity or 0
    return meaning + _SEARCH_WORDS * match.words + _SEARCH_COVERAGE * match.coverage


def _prompt_score(match: Match) -> float:
    if match.meaning is None:
        return _WORDS_WITHOUT_VECTOR * match.words + _COVERAGE_WITHOUT_VECTOR * match.coverage
    coverage = max(0, match.coverage - _CHANCE_COVERAGE)
    return match.meaning + _PROMPT_WORDS * match.words + _PROMPT_COVERAGE * coverage


def _best_first(scores: dict[int, float]) -> list[int]:
    """The ids. Of two that score the same, the newer comes first."""
    return sorted(scores, key=lambda fact: (-scores[fact], -fact))


def unusualness(term: str) -> float:
    """Words such as "list" and "line" may be rare among facts, but are in every other prompt."""
    counts, total = examples.everyday_stems()
    return idf(counts[words.stem(term)] + 1, total) / idf(1, total)


def _matches(
    db: Database, query: Query, selection: Filter, limit: int, weigh: Callable[[str], float]
) -> list[Match]:
    projects = [selection.project, *selection.superprojects]
    hidden = {fact for project in projects if project for fact in facts.hidden_in(db, project)}
    ids, weights, counts = _by_words(db, query, weigh)
    pool: list[int] = []
    for start in range(0, len(ids), _POOL):
        pool += rows.within(db, "fact", selection, ids[start : start + _POOL].tolist())
        if len(pool) >= max(_POOL, limit):
            break
    cosines: dict[int, float] = {}
    usual = None
    if query.vector is not None:
        for project in projects:
            nearest = vectors.nearest(db, "fact", query.vector, project, 2 * _POOL)
            pool += rows.within(db, "fact", selection, nearest)
        sample = facts.sample(db, _SAMPLE)
        cosines = vectors.cosines(db, [*pool, *sample], query.vector)
        unrelated = [cosines[fact] for fact in sample if fact in cosines]
        if len(unrelated) >= _SMALLEST_SAMPLE:
            usual = statistics.median_low(unrelated)
    pooled = np.isin(ids, pool)
    pairs = zip(weights[pooled], counts[pooled], strict=True)
    shared = dict(zip(ids[pooled].tolist(), pairs, strict=True))
    found = []
    for fact in set(pool) - hidden:
        weight, count = shared.get(fact, (0, 0))
        cosine, meaning = cosines.get(fact), None
        if cosine is not None and usual is not None:
            meaning = _SAME_MEANING * vectors.closeness(cosine, usual)
        coverage = float(count) / max(1, len(query.terms))
        found.append(Match(fact, float(weight), coverage, meaning, cosine))
    return found


def _total(db: Database) -> int:
    return max(_USUAL_FACTS, facts.count(db, "all"))


def _by_words(
    db: Database, query: Query, weigh: Callable[[str], float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The facts that share a word with the query, best first, with weights and counts."""
    by_term = {term: ids_with(db, "fact", term) for term in query.terms or [""]}
    total = _total(db)
    term_weights = [
        np.full(len(ids), weigh(term) * idf(len(ids), total) / idf(1, total))
        for term, ids in by_term.items()
    ]
    every_id = np.concatenate(list(by_term.values()))
    ids, index, counts = np.unique(every_id, return_inverse=True, return_counts=True)
    weights = np.bincount(index, np.concatenate(term_weights), len(ids))
    order = np.lexsort((-ids, -weights))
    return ids[order], weights[order], counts[order]
