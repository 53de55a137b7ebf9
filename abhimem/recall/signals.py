"""What speaks for each message: its words and meaning, its exchange, its session and its date."""

import math
import re

import numpy as np

from abhimem.core import rows, vectors
from abhimem.core.database import Database
from abhimem.core.records import DAY_MS, Filter
from abhimem.recall.query import Query, idf, ids_with, z_scores
from abhimem.recall.timeline import Timeline

Signals = dict[str, np.ndarray]  # by the names in `weights`, with a value for each message

# How much a word counts for a message when it stands this many turns earlier.
_NEIGHBOURS = ((1, 0.7), (-1, 0.5), (2, 0.5), (-2, 0.4))
_BY_MEANING = 80  # how many messages the vectors shortlist, each with its partner
_SAMPLE, _SMALLEST_SAMPLE = 200, 11  # messages that stand for all in the mean and the spread
# Few vectors say little about the mean, and centring on it would turn them against each other.
_ZEROS_IN_MEAN = 5
_QUESTION_WORDS_CAP, _SESSION_MEANING_CAP = 6, 3  # in standard deviations
_SATURATION = 1.2  # BM25's k1: how soon more of a word stops helping an exchange or a session
_OTHER_WORD = 0.6  # what "remove" counts for, in a search for "delete"
_RARE_WORD = 8  # about its idf
_SOON_MS = 7 * DAY_MS
_ASKS_WHEN = re.compile(r"\W*(when|how long)\b", re.IGNORECASE)


def of_shape(line: Timeline) -> Signals:
    return {
        "length": line.length,
        "opens_session": line.opens_session,
        "ends_asking": line.has(rows.ENDS_ASKING),
        "prompt_length": line.prompt_length,
        "prompt_bulk": line.prompt_bulk,
    }


def of_dates(query: Query, line: Timeline) -> Signals:
    during, soon_after = np.zeros(line.count, bool), np.zeros(line.count, bool)
    for start, end in query.spans:
        during |= (line.at >= start) & (line.at < end)
        soon_after |= (line.at >= start - DAY_MS) & (line.at < end + _SOON_MS)
    tells_time = line.has(rows.TELLS_TIME) & bool(_ASKS_WHEN.match(query.text))
    return {"during": during, "soon_after": soon_after, "tells_time": tells_time}


def of_words(db: Database, query: Query, line: Timeline) -> tuple[Signals, np.ndarray]:
    """With a mask of the messages that have any of the words in or near them."""
    own, nearby, coverage, paired, on_both_sides = np.zeros((5, line.count), "f4")
    session = np.zeros(line.sessions, "f4")
    has_partner = line.partner != np.arange(line.count)
    known: list[float] = []
    for term in query.subject:
        at, strength, weight = _holding(db, term, query.other_words(term), line)
        if not len(at):
            continue
        known.append(weight)
        shares, here = np.zeros((2, line.count), "f4")
        shares[at], here[at] = strength * line.discount[at], strength * line.density[at]
        own += weight * shares
        coverage += shares
        held = shares.copy()
        for turns, share in _NEIGHBOURS:
            sources, targets = line.later(at, turns)
            shares[targets] = np.maximum(shares[targets], share * held[sources])
        nearby += weight * shares
        there = here.take(line.partner) * has_partner
        paired += weight * _saturated(here + there)
        on_both_sides[here * there > 0] += weight
        per_session = np.bincount(line.session[at], minlength=line.sessions)
        session += idf(int(np.count_nonzero(per_session)), line.sessions) * _saturated(per_session)
    whole = sum(known) or 1
    found = {
        "nearby_words": z_scores(nearby),
        "coverage": coverage / max(1, len(known)),
        "question_words": line.earlier(z_scores(own) * line.asks, 1).clip(max=_QUESTION_WORDS_CAP),
        "prompt_words": line.of_prompt(own) / whole,
        "pair_words": z_scores(paired),
        "pair_rarity": paired / _RARE_WORD,
        "on_both_sides": on_both_sides / whole,
        "words_before": line.earlier(paired, 1).take(line.first) / whole,
        "session_words": z_scores(session)[line.session],
    }
    return found, nearby + paired > 0


def of_meaning(
    db: Database, vector: np.ndarray, selection: Filter, line: Timeline, shortlist: np.ndarray
) -> tuple[Signals, dict[int, float]]:
    """With the cosines by id. Only likely messages are scored, and the rest count as average."""
    nearest = vectors.nearest(db, "message", vector, selection.project, _BY_MEANING)
    likely = np.concatenate([shortlist, line.positions(np.array(nearest, dtype=np.int64))])
    sample = line.ids[:: math.ceil(line.count / _SAMPLE)]
    _, before = line.later(shortlist, -1)
    wanted = np.concatenate([likely, line.partner[likely], before[line.asks[before]]])
    owners, pieces = vectors.load(db, np.union1d(line.ids[wanted], sample).tolist())
    if not owners:
        return {}, {}
    at = line.positions(np.array(owners, dtype=np.int64))
    by_piece = _centred_scores(pieces, vector, np.isin(owners, sample))
    meaning = np.full(line.count, -np.inf, "f4")
    np.maximum.at(meaning, at, by_piece)
    meaning[np.isinf(meaning)] = 0
    best_in_session = np.zeros(line.sessions, "f4")
    np.maximum.at(best_in_session, line.session[at], by_piece)
    found = {
        "meaning": meaning,
        "question_meaning": line.earlier(meaning * line.asks, 1),
        "prompt_meaning": line.of_prompt(meaning),
        "pair_meaning": line.with_partner(meaning),
        "session_meaning": z_scores(best_in_session).clip(max=_SESSION_MEANING_CAP)[line.session],
    }
    return found, vectors.best_cosines(owners, pieces, vector)


def _holding(
    db: Database, term: str, other_words: list[str], line: Timeline
) -> tuple[np.ndarray, np.ndarray, float]:
    """Where a term or another word for it stands, how well each place matches, and its idf."""
    exact = line.positions(ids_with(db, "message", term))
    others = [line.positions(ids_with(db, "message", word)) for word in other_words]
    if not others:
        return exact, np.ones(len(exact)), idf(len(exact), line.count)
    at = np.unique(np.concatenate([exact, *others]))
    weight = idf(len(exact) or len(at), line.count)
    share = _OTHER_WORD * idf(len(at), line.count) / weight
    return at, np.where(np.isin(at, exact), 1, share), weight


def _saturated(counts: np.ndarray) -> np.ndarray:
    shares: np.ndarray = counts / (counts + _SATURATION)
    return shares


def _centred_scores(pieces: np.ndarray, vector: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """Cosines about the sample's mean, as z-scores, so that no embedder's own scale matters."""
    mean = pieces[sampled].sum(axis=0) / float(sampled.sum() + _ZEROS_IN_MEAN)
    centred = pieces - mean
    scores = centred @ (vector - mean) / (np.linalg.norm(centred, axis=1) + 1e-6)
    return z_scores(scores, scores[sampled] if sampled.sum() >= _SMALLEST_SAMPLE else None)
