"""The earlier conversation that a prompt is about, if one stands well out.

A matter is settled over several turns, so what is scored is a stretch of twelve messages: by the
prompt's rare words in it, and by its meaning. A wrong pointer is worse than none.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from abhimem.capture import archive
from abhimem.core import rows, vectors
from abhimem.core.database import Database
from abhimem.core.records import PARAPHRASED, Filter, Message
from abhimem.facts import mentions, render
from abhimem.learn import prose
from abhimem.privacy import off_the_record
from abhimem.privacy.echoes import Echo
from abhimem.recall.fact_ranking import unusualness
from abhimem.recall.message_ranking import Timeline, load_timeline
from abhimem.recall.query import Query, idf, ids_with
from abhimem.text import escape, words

MOST_CHARS = 600
_MOST_IN_A_SESSION, _CANDIDATES, _NEAREST = 3, 12, 40
# The weights of the words, and of the cosines: of the nearest message, the nearest three, and all.
_WORDS, _BEST, _BEST_THREE, _WHOLE = 8, 6, 6, 3.5
_LEAST_SCORE, _LEAST_BY_WORDS_ALONE = 7.2, 5.0
_LEAST_AS_A_WHOLE = 0.2  # the stretch's cosine; below it, one message matches in passing
_MOST_OF_THE_FOURTH = 0.93  # its share of the best score: what many conversations match is routine
_HELD_ALREADY = 0.4  # the share of the best score from which this session is on the matter itself
_ALMOST_AS_GOOD = 0.8
# Another conversation is on the same matter if it scores this share, and has this cosine with it.
_SHARE_OF_THE_BEST, _SAME_MATTER = 0.35, 0.6
_UNKNOWN_WORD = 0.3  # outside English, which words are everyday ones is not known
_USUAL_STRETCHES = 150  # words are weighed as in an archive of at least this size
_SAMPLE, _SMALLEST_SAMPLE = 100, 11  # messages, about whose mean the cosines are taken
_FEWEST_OF_A_MATTER, _MOST_CHORES = 4, 0.4  # in words, and as a share of them
# "Merged, now fix the PR's title" has been said before, and nothing was settled by it.
_OF_CHORES = words.stems(
    "commit push pull pr merge branch main rebase ff worktree stale draft template title"
    " description review comment address copilot ci test suite coverage lint run fix"
    " issue check change update add create delete switch code todo readme option seem correct"
    " work fine better now one more again still same ok yes no not don please let make sure"
    " need want go see think try use continue current local new right get https github com"
)
_WAY_TO_A_FILE = re.compile(
    r"(?<![^\s(@])[^\s(]{1,300}[/\\]"
)  # all of a project's paths start alike
_MESSAGES_READ, _CHARS_READ, _CHARS_OF_A_SENTENCE = 60, 2000, 220
_MESSAGES_BEFORE, _PROMPTS_TO_SETTLE, _BEARS_ON_IT = 6, 4, 2.5


class Match(NamedTuple):
    score: float
    meaning: np.ndarray | None  # the stretch's, as a unit vector,
    cosine: float  # and its cosine with the prompt
    best: Message  # the one of it that bears on the prompt most


def for_prompt(
    db: Database, query: Query, project: str, session: str, given: Collection[int]
) -> tuple[str, list[int]]:
    """The pointer, and a message of each conversation that it names. Mostly there is none."""
    told = {one.session for one in rows.get_messages(db, given)}
    if len(told) >= _MOST_IN_A_SESSION:
        return "", []
    found = standing_out(matches(db, query, Filter(project, with_global=False)), session)
    if not found or found[0].session in told:
        return "", []
    return _text(db, query, found), [one.id for one in found]


def matches(db: Database, query: Query, selection: Filter) -> list[Match]:
    """The likeliest conversations, each by its best stretch. The best first."""
    if not _is_about_a_matter(query.text) or not (line := load_timeline(db, selection)).count:
        return []
    # To an English embedder all Chinese is alike.
    is_foreign = 2 * sum(map(str.isascii, query.terms)) < len(query.terms)
    query = Query.parse(
        _WAY_TO_A_FILE.sub(" ", query.text), None if is_foreign else query.embedding
    )
    by_words, in_message = _by_words(db, query, line)
    cosines = _Cosines(db, query, selection, line)
    starts, ends = line.stretches
    padded = np.append(cosines.of_each, 0)
    nearest = np.maximum.reduceat(padded, np.column_stack([starts, ends]).ravel())[::2]
    likeliest: dict[int, int] = {}
    for stretch in np.argsort(-by_words - _BEST * 2 * nearest)[: 8 * _CANDIDATES].tolist():
        likeliest.setdefault(line.session[starts[stretch]], stretch)
    spans = {n: np.arange(starts[n], ends[n]) for n in list(likeliest.values())[:_CANDIDATES]}
    cosines.add(np.concatenate(list(spans.values())))
    found = {}
    for stretch, at in spans.items():
        # A prompt and its answer share their words, and then the prompt stands for both.
        best = at[np.argmax(in_message[at] + _BEST * cosines.of_each[at] + line.is_prompt[at] / 10)]
        meaning, cosine = cosines.of_stretch(at)
        near = np.sort(cosines.of_each[at])[::-1]
        score = by_words[stretch] + _BEST * near[0] + _BEST_THREE * near[:3].sum() / 3
        found[int(line.ids[best])] = float(score + _WHOLE * cosine), meaning, cosine
    each = (Match(*found[one.id], one) for one in rows.get_messages(db, found))
    return sorted(each, key=lambda one: -one.score)


def standing_out(found: list[Match], own_session: str) -> list[Message]:
    """One, or two with the later first. None if this session has dealt with it as much."""
    if not found:
        return []
    best, *others = found
    is_near = best.score >= _LEAST_SCORE and best.cosine >= _LEAST_AS_A_WHOLE
    if not (best.score >= _LEAST_BY_WORDS_ALONE if best.meaning is None else is_near):
        return []
    is_routine = any(one.score > _MOST_OF_THE_FOURTH * best.score for one in found[3:])
    own = (one.score for one in found if one.best.session == own_session)
    if is_routine or max(own, default=0) >= _HELD_ALREADY * best.score:
        return []
    alike = [one.best for one in others if _are_of_one_matter(best, one)]
    alike = [best.best, *(one for one in alike if one.session != own_session)]
    latest = max(alike, key=lambda one: one.said_at)
    return [best.best] if latest is best.best else [latest, best.best]


def _are_of_one_matter(best: Match, other: Match) -> bool:
    if best.meaning is None or other.meaning is None:
        return other.score >= _ALMOST_AS_GOOD * best.score
    is_near = float(best.meaning @ other.meaning) >= _SAME_MATTER
    return is_near and other.score >= _SHARE_OF_THE_BEST * best.score


def _is_about_a_matter(text: str) -> bool:
    stems = {
        stem
        for stem in words.stems(_WAY_TO_A_FILE.sub(" ", text[:_CHARS_READ]))
        if not stem.isdigit()
    }
    # An unspaced script gives a pair for each character, and so several for each word.
    telling = sum(1 if stem.isascii() or len(stem) > 2 else 1 / 4 for stem in stems - _OF_CHORES)
    return telling >= _FEWEST_OF_A_MATTER and len(stems & _OF_CHORES) <= _MOST_CHORES * len(stems)


def _by_words(db: Database, query: Query, line: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """For each stretch, BM25 with everyday words marked down. And the same for each message."""
    starts, ends = line.stretches
    total = max(len(starts), _USUAL_STRETCHES)
    in_stretch, in_message, whole = np.zeros(len(starts)), np.zeros(line.count), 0.0
    for term in query.subject:
        at = np.sort(line.positions(ids_with(db, "message", term)))
        so_far = np.append(0, np.cumsum(line.discount[at]))
        count = so_far[np.searchsorted(at, ends)] - so_far[np.searchsorted(at, starts)]
        weight = unusualness(term) * idf(int(np.count_nonzero(count)) or 1, total) / idf(1, total)
        weight *= 1 if term.isascii() else _UNKNOWN_WORD
        in_stretch += weight * count / (count + 1)
        in_message[at] += weight * line.discount[at] / 2
        whole += weight
    # Between a sum, which favours a long prompt, and a share, which favours a short one.
    scale = _WORDS / max(whole, 1) ** 0.5
    return scale * in_stretch, scale * in_message


class _Cosines:
    """A prompt's, with the messages that were looked at. For all others it is 0."""

    def __init__(self, db: Database, query: Query, selection: Filter, line: Timeline) -> None:
        self._db, self._line = db, line
        self.of_each = np.zeros(line.count)
        self._vectors: dict[int, np.ndarray] = {}
        self._query = None
        _, sample = vectors.load(db, line.ids[:: line.count // _SAMPLE + 1].tolist())
        if len(sample) >= _SMALLEST_SAMPLE and query.vector is not None:
            self._mean = sample.mean(axis=0)
            self._query = _unit(query.vector - self._mean)
            nearest = vectors.nearest(db, "message", query.vector, selection.project, _NEAREST)
            self.add(line.positions(np.array(nearest, dtype=np.int64)))

    def add(self, positions: np.ndarray) -> None:
        if self._query is None:
            return
        new = [at for at in positions.tolist() if at not in self._vectors]
        owners, pieces = vectors.load(self._db, self._line.ids[new].tolist())
        pieces = _unit(pieces - self._mean)
        cosines, places = pieces @ self._query, self._line.positions(np.array(owners, np.int64))
        for piece in np.argsort(cosines):  # so that a long message is left with its nearest
            self._vectors[places[piece]], self.of_each[places[piece]] = (
                pieces[piece],
                cosines[piece],
            )

    def of_stretch(self, positions: np.ndarray) -> tuple[np.ndarray | None, float]:
        """Its meaning as a whole, and that cosine."""
        known = [self._vectors[at] for at in positions.tolist() if at in self._vectors]
        if self._query is None or not known:
            return None, 0
        meaning = _unit(np.sum(known, axis=0))
        return meaning, float(meaning @ self._query)


def _unit(each: np.ndarray) -> np.ndarray:
    scaled: np.ndarray = each / (np.linalg.norm(each, axis=-1, keepdims=True) + 1e-6)
    return scaled


def _text(db: Database, query: Query, found: list[Message]) -> str:
    first, *earlier = found
    session = render.session_id(str(first.session))
    start = f"This may have come up before, on {first.day}, in session {session}."
    position = archive.position(db, first)
    end = f" `get_session` with offset={max(0, position - _MESSAGES_BEFORE)} shows the rest."
    for one in earlier:
        end += f" Earlier too, on {one.day}, in session {render.session_id(str(one.session))}."
    room = MOST_CHARS - len(f'{start} The user said: ""{end}')
    said = _their_words(db, query, first, position, room)
    return escape.one_line(f'{start} The user said: "{said}"{end}' if said else start + end)


def _their_words(db: Database, query: Query, hit: Message, position: int, room: int) -> str:
    """In their order: the sentences nearest to the prompt, and those that settled the matter."""
    selection = Filter(hit.project, with_global=False, session=hit.session)
    offset = max(0, position - _MESSAGES_READ // 3)
    around = archive.messages(db, selection, _MESSAGES_READ, offset)
    prompts = [one for one in around if one.role == "user" and one.author in (None, "person")]
    raised = max((n for n, one in enumerate(prompts) if one.said_at <= hit.said_at), default=0)
    wanted, near = (words.stems(one[:_CHARS_READ]) - _OF_CHORES for one in (query.text, hit.text))
    scored: list[tuple[float, int, str]] = []
    for number, prompt in enumerate(prompts):
        is_on_the_way = raised - _MESSAGES_BEFORE // 2 <= number <= raised + _PROMPTS_TO_SETTLE
        is_wanted = is_on_the_way or wanted & words.stems(prompt.text[:_CHARS_READ])
        for sentence in _still_standing(db, prompt) if is_wanted else ():
            stems = words.stems(sentence) - _OF_CHORES
            score = sum(unusualness(one) * (2 * (one in wanted) + (one in near)) for one in stems)
            if len(stems) > 1 and (is_on_the_way or score >= _BEARS_ON_IT):
                line = escape.one_line(sentence, _CHARS_OF_A_SENTENCE)
                scored.append((score + is_on_the_way + (number == raised), len(scored), line))
    chosen: list[tuple[int, str]] = []
    for _, place, sentence in sorted(scored, reverse=True):
        if len(sentence) + 3 <= room and all(sentence != other for _, other in chosen):
            chosen.append((place, sentence))
            room -= len(sentence) + 3
    return " … ".join(sentence for _, sentence in sorted(chosen))


def _still_standing(db: Database, prompt: Message) -> list[str]:
    """Its sentences, but for those that were corrected or undone since."""
    if off_the_record.is_asked(prompt.text):  # an earlier release archived those
        return []
    said = mentions.facts_in(db, prompt.key)
    ended = [one for one in said if one.status == "replaced" and one.rule != PARAPHRASED]
    ended += [one for one in said if one.status == "dismissed" and one.reviewed]
    sentences = prose.sentences(prompt.text[:_CHARS_READ])
    echo = Echo(old.text for old in ended)
    return [one for one in sentences if not echo.is_in(one)]
