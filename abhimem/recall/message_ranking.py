"""Ranking archived messages, by a weighted sum of signals."""

import dataclasses
import math
import re
from functools import cached_property
from typing import NamedTuple

import numpy as np

from abhimem.capture import archive
from abhimem.core import rows, vectors
from abhimem.core.database import Database
from abhimem.core.records import DAY_MS, Filter, Message
from abhimem.learn import pastes
from abhimem.recall.query import Query, idf, ids_with, z_scores

# --- The selected messages as arrays, so that all of them can be scored at once.

_SHORT, _LONG = 20, 600  # in characters; a longer message holds many words by chance
_DISCOUNT_POWER = 0.25
_OPENING_TURNS = 2
_CACHED = 3
_HALF_A_STRETCH = 6  # messages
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

    @cached_property
    def stretches(self) -> tuple[np.ndarray, np.ndarray]:
        """The starts and ends of runs of a session's messages, each half over the one before."""
        at = np.arange(self.count)
        first, end = (
            np.searchsorted(self.session, self.session, side) for side in ("left", "right")
        )
        is_start = ((at - first) % _HALF_A_STRETCH == 0) & (
            (at == first) | (at + _HALF_A_STRETCH < end)
        )
        return at[is_start], np.minimum(at + 2 * _HALF_A_STRETCH, end)[is_start]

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


def load_timeline(db: Database, selection: Filter) -> Timeline:
    """The last few are kept until the archive changes."""
    key = (db.path, db.get("archive_stamp"), selection)
    if (timeline := _cache.get(key)) is None:
        for old in list(_cache)[: -(_CACHED - 1)]:
            _cache.pop(old, None)
        timeline = _cache[key] = Timeline(db, selection)
    return timeline


# --- What speaks for each message: its words and meaning, its exchange, its session and its date.

Signals = dict[str, np.ndarray]  # by the names of the weights, with a value for each message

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


# --- What each signal adds to a message's score. `python -m training.recall` prints the table. In
# work, a question is about a prompt together with its answer. In chat, it is about one remark.

# An archive is all chat if its messages are this short on average, and all work if this long.
_CHAT_CHARS, _WORK_CHARS = 180, 280
# In work, the rest of an exchange waits until the other exchanges have had their turn.
_REPEAT_IN_WORK = 8

# Work with vectors, work without, chat with, chat without.
_TABLE = {
    "nearby_words": (0.23, -0.03, 0.37, 0.38),
    "coverage": (1.62, 3.52, 2, 3.42),
    "question_words": (0.31, 0.31, 0.15, 0.28),
    "prompt_words": (-0.36, 1.35, -0.2, -0.21),
    "pair_words": (0.15, 0.4, -0.11, -0.13),
    "pair_rarity": (1.67, 1.64, 1.48, 2.38),
    "on_both_sides": (-0.64, 1.22, -0.52, -0.34),
    "words_before": (1.96, 3.48, 1.39, 2.21),
    "session_words": (0.3, 0.41, 0.39, 0.55),
    "length": (0, 0, 0.37, 0.27),
    "opens_session": (0.91, 0.78, 0.54, 0.4),
    "ends_asking": (-0.69, -0.45, -0.79, -0.84),
    "prompt_length": (0.67, 0.26, -0.22, -0.39),
    "prompt_bulk": (-1.24, -0.57, 0, 0),
    "during": (2.42, 2.66, 2.42, 2.66),
    "soon_after": (2.5, 2.65, 2.5, 2.65),
    "tells_time": (2.11, 1.99, 2.27, 2.3),
    "meaning": (0.5, 0, 0.62, 0),
    "question_meaning": (0.03, 0, 0.25, 0),
    "prompt_meaning": (0.49, 0, 0.06, 0),
    "pair_meaning": (0.68, 0, 0.03, 0),
    "session_meaning": (0.21, 0, 0.24, 0),
}


def _share_of_work(usual_size: float) -> float:
    return min(1, max(0, (usual_size - _CHAT_CHARS) / (_WORK_CHARS - _CHAT_CHARS)))


def weights_of_signals(usual_size: float, *, with_vectors: bool) -> dict[str, float]:
    work, column = _share_of_work(usual_size), 0 if with_vectors else 1
    return {name: work * row[column] + (1 - work) * row[column + 2] for name, row in _TABLE.items()}


def weight_of_repeat(usual_size: float) -> float:
    """What a message loses when a better one is of the same exchange."""
    return _REPEAT_IN_WORK * _share_of_work(usual_size)


# --- Ranking archived messages, by a weighted sum of signals.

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


def search(db: Database, query: Query, selection: Filter, limit: int) -> list[Message]:
    line = load_timeline(db, selection)
    if not line.count:
        return []
    found, eligible, cosines = evidence(db, query, selection, line, limit)
    score = _weighed(found, line) + _for_quoting(db, query, line, limit)
    score[line.is_narration] += _NARRATION
    likely, _ = _best(score, eligible, line, 2 * limit)
    prompts = rows.get_messages(db, line.ids[likely[line.is_prompt[likely]]].tolist())
    logs = line.positions(np.array([one.id for one in prompts if pastes.is_log(one)], np.int64))
    score[logs] -= (1 - _LOG_SHARE) * abs(score[logs])
    best, final = _best(score, eligible, line, limit)
    scores = dict(zip(line.ids[best].tolist(), final.tolist(), strict=True))
    return [
        dataclasses.replace(hit, score=scores[hit.id], similarity=cosines.get(hit.id))
        for hit in rows.get_messages(db, scores)
    ]


def evidence(db: Database, query: Query, selection: Filter, line: Timeline, limit: int) -> Evidence:
    found, eligible = of_words(db, query, line)
    found |= of_shape(line) | of_dates(query, line)
    eligible |= found["during"]
    if query.vector is None:
        return Evidence(found, eligible, {})
    shortlist, _ = _best(_weighed(found, line), eligible, line, max(_BY_WORDS, limit))
    meaning, cosines = of_meaning(db, query.vector, selection, line, shortlist)
    eligible[line.positions(np.array(list(cosines), dtype=np.int64))] = True
    return Evidence(found | meaning, eligible, cosines)


def _weighed(found: Signals, line: Timeline) -> np.ndarray:
    score = np.zeros(line.count, "f4")
    for name, weight in weights_of_signals(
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
    final = score[at] - weight_of_repeat(line.usual_size)
    _, leading = np.unique(line.exchange[at], return_index=True)
    final[leading] = score[at[leading]]
    order = np.argsort(-final, kind="stable")[:count]
    return at[order], final[order]
