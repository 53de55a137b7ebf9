"""Ranking archived messages. A message is helped by its neighbours, its session and its date."""

import dataclasses
import math
import re
from dataclasses import dataclass

import numpy as np

from abhimem.recall import timeline
from abhimem.recall.query import Query, idf, ids_with, z_scores
from abhimem.recall.timeline import Timeline
from abhimem.records import DAY_MS, Filter, Record
from abhimem.store import rows, vectors
from abhimem.store.database import Database


@dataclass(frozen=True)
class Weights:
    """What each signal adds to a message's score, rounded from a fit: see docs/benchmarks.md."""

    # The query's words.
    nearby_words: float = 0.4
    coverage: float = 1.3
    session_words: float = 0.4
    phrase: float = 0.25
    question_words: float = 0.15  # those of the question that the message answers
    identifier: float = 3  # it is asked for to the letter, so nothing else outweighs it
    # How much a word counts for a message when it stands this many turns earlier.
    neighbours: tuple[tuple[int, float], ...] = ((1, 0.7), (-1, 0.5), (2, 0.5), (-2, 0.4))
    # The query's vector.
    meaning: float = 0.75
    question_meaning: float = 0.3
    session_meaning: float = 0.25
    # Added to the words' weights, to make up for having no vectors.
    coverage_without_vectors: float = 1.5
    session_words_without_vectors: float = 0.15
    # The message itself.
    length: float = 0.3
    opens_session: float = 0.55
    ends_asking: float = -0.75
    # The query's dates.
    during: float = 1.9
    soon_after: float = 2.0  # people tell of a thing in the days after it
    tells_time: float = 1.9  # if the query asks when


WEIGHTS = Weights()
_BY_WORDS, _BY_MEANING = 100, 200  # how many messages each way shortlists
_SAMPLE, _SMALLEST_SAMPLE = 200, 11  # messages that stand for all in the mean and the spread
# Few vectors say little about the mean, and centring on it would turn them against each other.
_ZEROS_IN_MEAN = 5
_QUESTION_WORDS_CAP, _SESSION_MEANING_CAP = 6, 3  # in standard deviations
_SATURATION = 1.2  # BM25's k1: how soon more messages with a word stop helping their session
_SOON_MS = 7 * DAY_MS
_ASKS_WHEN = re.compile(r"\W*(when|how long)\b", re.IGNORECASE)


@dataclass
class _Words:
    """How well the query's words match, for each message or session."""

    own: np.ndarray  # the weight of those in the message
    nearby: np.ndarray  # the same, with a share for those in its neighbours
    session: np.ndarray  # the weight of those in a session
    coverage: np.ndarray  # the share of them that the message holds
    phrase: np.ndarray  # 1 if it holds two of them side by side, as the query does


def search(db: Database, query: Query, selection: Filter, limit: int) -> list[Record]:
    line = timeline.load(db, selection)
    if not line.count:
        return []
    matched = _match_words(db, query, line)
    session_words = z_scores(matched.session)[line.session]
    question_words = line.earlier(z_scores(matched.own) * line.asks, 1)
    during, soon_after = _match_dates(query, line)
    score = (
        WEIGHTS.nearby_words * z_scores(matched.nearby)
        + WEIGHTS.coverage * matched.coverage
        + WEIGHTS.session_words * session_words
        + WEIGHTS.phrase * matched.phrase
        + WEIGHTS.question_words * question_words.clip(max=_QUESTION_WORDS_CAP)
        + WEIGHTS.length * line.length
        + WEIGHTS.opens_session * line.opens_session
        + WEIGHTS.ends_asking * line.has(rows.ENDS_ASKING)
        + WEIGHTS.during * during
        + WEIGHTS.soon_after * soon_after
    )
    if _ASKS_WHEN.match(query.text):
        score[line.has(rows.TELLS_TIME)] += WEIGHTS.tells_time
    eligible = (matched.nearby > 0) | during
    cosines: dict[int, float] = {}
    if query.vector is not None:
        shortlist = _best(score, eligible, max(_BY_WORDS, limit))
        meaning, cosines = _match_meaning(db, query, selection, line, shortlist)
        score += meaning
        eligible[line.positions(np.array(list(cosines), dtype=np.int64))] = True
    if not cosines:
        score += (
            WEIGHTS.coverage_without_vectors * matched.coverage
            + WEIGHTS.session_words_without_vectors * session_words
        )
    for identifier in (term for term in query.terms if " " in term):
        exact = line.positions(ids_with(db, "message", identifier))
        if len(exact) <= 2 * limit:  # one that is all over the archive singles nothing out
            score[exact] += WEIGHTS.identifier
    best = _best(score, eligible, limit)
    scores = dict(zip(line.ids[best].tolist(), score[best].tolist(), strict=True))
    return [
        dataclasses.replace(hit, score=scores[hit.id], similarity=cosines.get(hit.id))
        for hit in rows.get(db, scores)
    ]


def _match_words(db: Database, query: Query, line: Timeline) -> _Words:
    sizes = (line.count, line.count, line.sessions, line.count, line.count)
    found = _Words(*(np.zeros(size, "f4") for size in sizes))
    known_terms = 0
    for term in query.terms:
        at = line.positions(ids_with(db, "message", term))
        if not len(at):
            continue
        known_terms += 1
        weight = idf(len(at), line.count)
        shares = np.zeros(line.count, "f4")
        shares[at] = line.discount[at]
        for turns, share in WEIGHTS.neighbours:
            sources, targets = line.later(at, turns)
            shares[targets] = np.maximum(shares[targets], share * line.discount[sources])
        found.nearby += weight * shares
        found.own[at] += weight * line.discount[at]
        found.coverage[at] += line.discount[at]
        per_session = np.bincount(line.session[at], minlength=line.sessions)
        saturated = per_session / (per_session + _SATURATION)
        found.session += idf(int(np.count_nonzero(per_session)), line.sessions) * saturated
    found.coverage /= max(1, known_terms)
    for pair in query.pairs:
        found.phrase[line.positions(ids_with(db, "message", pair))] = 1
    return found


def _match_dates(query: Query, line: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """Masks of what was said in the periods that the query names, and in or soon after them."""
    during, soon_after = np.zeros(line.count, bool), np.zeros(line.count, bool)
    for start, end in query.spans:
        during |= (line.at >= start) & (line.at < end)
        soon_after |= (line.at >= start - DAY_MS) & (line.at < end + _SOON_MS)
    return during, soon_after


def _match_meaning(
    db: Database, query: Query, selection: Filter, line: Timeline, shortlist: np.ndarray
) -> tuple[np.ndarray, dict[int, float]]:
    """What the vectors add to each score, and the cosines. Only likely messages are scored."""
    assert query.vector is not None
    nearest = vectors.nearest(db, "message", query.vector, selection.project, _BY_MEANING)
    sample = line.ids[:: math.ceil(line.count / _SAMPLE)]
    _, before = line.later(shortlist, -1)
    likely = line.ids[np.concatenate([shortlist, before[line.asks[before]]])]
    pool = np.unique(np.concatenate([np.array(nearest, dtype=np.int64), sample, likely]))
    owners, pieces = vectors.load(db, line.ids[line.positions(pool)].tolist())
    if not owners:
        return np.zeros(line.count), {}
    at = line.positions(np.array(owners, dtype=np.int64))
    by_piece = _centred_scores(pieces, query.vector, np.isin(owners, sample))
    meaning = np.full(line.count, -np.inf)
    np.maximum.at(meaning, at, by_piece)
    meaning[np.isinf(meaning)] = 0
    best_in_session = np.zeros(line.sessions)
    np.maximum.at(best_in_session, line.session[at], by_piece)
    session_meaning = z_scores(best_in_session).clip(max=_SESSION_MEANING_CAP)[line.session]
    score = (
        WEIGHTS.meaning * meaning
        + WEIGHTS.question_meaning * line.earlier(meaning * line.asks, 1)
        + WEIGHTS.session_meaning * session_meaning
    )
    return score, vectors.best_cosines(owners, pieces, query.vector)


def _centred_scores(pieces: np.ndarray, vector: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """Cosines about the sample's mean, as z-scores, so that no embedder's own scale matters."""
    mean = pieces[sampled].sum(axis=0) / (sampled.sum() + _ZEROS_IN_MEAN)
    centred = pieces - mean
    scores = centred @ (vector - mean) / (np.linalg.norm(centred, axis=1) + 1e-6)
    return z_scores(scores, scores[sampled] if sampled.sum() >= _SMALLEST_SAMPLE else None)


def _best(score: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest scores, best first."""
    at = np.flatnonzero(eligible)
    if len(at) > count:
        at = at[np.argpartition(-score[at], count)[:count]]
    best: np.ndarray = at[np.lexsort((-at, -score[at]))]
    return best
