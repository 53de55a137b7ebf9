"""Ranking archived messages, by a weighted sum of signals."""

import dataclasses
from typing import NamedTuple

import numpy as np

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import Filter, Record
from abhimem.learn import pastes
from abhimem.recall import signals, timeline, weights
from abhimem.recall.query import Query, ids_with
from abhimem.recall.signals import Signals
from abhimem.recall.timeline import Timeline

_BY_WORDS = 50  # how many messages the words shortlist
_CONTENDERS = 500
# These are set by hand, since the data that the weights are fitted to has little of them.
_NARRATION = -1  # what the assistant says while it works, such as "Let me look."
_PHRASE = 0.25  # for two words side by side, as in the query
_IDENTIFIER = 3  # it is asked for to the letter, so little else outweighs it
_LOG_SHARE = 0.4  # of its score, since a log holds every word of an error and explains none


class Evidence(NamedTuple):
    signals: Signals
    eligible: np.ndarray
    cosines: dict[int, float]


def search(db: Database, query: Query, selection: Filter, limit: int) -> list[Record]:
    line = timeline.load(db, selection)
    if not line.count:
        return []
    found, eligible, cosines = evidence(db, query, selection, line, limit)
    score = _weighed(found, line) + _for_quoting(db, query, line, limit)
    score[line.is_narration] += _NARRATION
    likely, _ = _best(score, eligible, line, 2 * limit)
    prompts = rows.get(db, line.ids[likely[line.is_prompt[likely]]].tolist())
    logs = line.positions(np.array([one.id for one in prompts if pastes.is_log(one)], np.int64))
    score[logs] -= (1 - _LOG_SHARE) * abs(score[logs])
    best, final = _best(score, eligible, line, limit)
    scores = dict(zip(line.ids[best].tolist(), final.tolist(), strict=True))
    return [
        dataclasses.replace(hit, score=scores[hit.id], similarity=cosines.get(hit.id))
        for hit in rows.get(db, scores)
    ]


def evidence(db: Database, query: Query, selection: Filter, line: Timeline, limit: int) -> Evidence:
    found, eligible = signals.of_words(db, query, line)
    found |= signals.of_shape(line) | signals.of_dates(query, line)
    eligible |= found["during"]
    if query.vector is None:
        return Evidence(found, eligible, {})
    shortlist, _ = _best(_weighed(found, line), eligible, line, max(_BY_WORDS, limit))
    meaning, cosines = signals.of_meaning(db, query.vector, selection, line, shortlist)
    eligible[line.positions(np.array(list(cosines), dtype=np.int64))] = True
    return Evidence(found | meaning, eligible, cosines)


def _weighed(found: Signals, line: Timeline) -> np.ndarray:
    score = np.zeros(line.count, "f4")
    for name, weight in weights.of_signals(
        line.usual_size, with_vectors="meaning" in found
    ).items():
        if weight:
            score += np.float32(weight) * found[name]
    return score


def _for_quoting(db: Database, query: Query, line: Timeline, limit: int) -> np.ndarray:
    score = np.zeros(line.count, "f4")
    for pair in query.pairs:
        score[line.positions(ids_with(db, "message", pair))] = _PHRASE
    for identifier in (term for term in query.terms if " " in term):
        exact = line.positions(ids_with(db, "message", identifier))
        if len(exact) <= 2 * limit:  # one that is all over the archive singles nothing out
            score[exact] += _IDENTIFIER
    return score


def _best(
    score: np.ndarray, eligible: np.ndarray, line: Timeline, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The best positions and their scores, once an exchange's second message has lost its share."""
    at, contenders = np.flatnonzero(eligible), max(_CONTENDERS, count)
    if len(at) > contenders:
        at = at[np.argpartition(-score[at], contenders)[:contenders]]
    at = at[np.lexsort((-at, -score[at]))]
    final = score[at] - weights.of_repeat(line.usual_size)
    _, leading = np.unique(line.exchange[at], return_index=True)
    final[leading] = score[at[leading]]
    order = np.argsort(-final, kind="stable")[:count]
    return at[order], final[order]
