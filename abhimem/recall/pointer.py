"""The earlier conversation that a prompt is about, if one stands well out.

A wrong pointer is worse than none, so the bars are set for quiet.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from abhimem.capture import archive
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import PARAPHRASED, Filter, Message
from abhimem.facts import mentions, render
from abhimem.learn import prose
from abhimem.privacy import off_the_record
from abhimem.privacy.echoes import Echo
from abhimem.recall import message_ranking
from abhimem.recall.fact_ranking import unusualness
from abhimem.recall.query import Query, idf, ids_with
from abhimem.text import escape, words

MOST_CHARS = 600
_MOST_IN_A_SESSION, _CANDIDATES, _BEST_MESSAGES = 3, 5, 3
# A score is in standard deviations of meaning, plus the share of the prompt's words that it holds.
_WORDS_WITH_MEANING, _WORDS_ALONE = 3, 6
_TIE = 0.01  # a prompt and its answer share their words, and the prompt stands for both
_LEAST_SCORE, _LEAST_LEAD, _ALMOST_AS_GOOD = 3.3, 0.3, 0.8
_FEWEST_OF_A_MATTER, _LEAST_WEIGHT = 4, 2.5  # in words; for a prompt of everyday ones
# "Merged, now fix the PR's title" has been said before, and nothing was settled by it.
_OF_CHORES = words.stems(
    "commit push pull pr merge branch main rebase ff worktree stale draft template title"
    " description review comment address copilot ci test suite coverage lint run fix"
    " issue check change update add create delete switch code todo readme option seem correct"
    " work fine better now one more again still same ok yes no not don please let make sure"
    " need want go see think try use continue current local new right get https github com"
)
_MESSAGES_READ, _CHARS_READ, _CHARS_OF_A_SENTENCE = 60, 2000, 220
_PROMPTS_TO_SETTLE, _BEARS_ON_IT = 4, 2.5


class Match(NamedTuple):
    score: float
    best: Message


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
    """The likeliest conversations, the best first."""
    if not _is_about_a_matter(query.text):
        return []
    line = message_ranking.load_timeline(db, selection)
    if not line.count:
        return []
    in_exchange = _share_of_the_words(db, query, line)
    signals: message_ranking.Signals = {}
    if query.vector is not None:
        by_words = np.argsort(-in_exchange)[: 4 * _CANDIDATES]
        signals, _ = message_ranking.of_meaning(db, query.vector, selection, line, by_words)
    meaning = signals.get("meaning", np.zeros(line.count))
    each = meaning + (_WORDS_WITH_MEANING if "meaning" in signals else _WORDS_ALONE) * in_exchange
    of_words = each - meaning
    best: dict[int, list[int]] = {}
    for at in np.argsort(-each - _TIE * line.is_prompt)[: 20 * _CANDIDATES].tolist():
        best.setdefault(line.session[at], []).append(at)
    found = []
    for top in best.values():
        of_meaning = np.sort(meaning[top])[-_BEST_MESSAGES:].sum() / _BEST_MESSAGES
        found.append((float(of_meaning + of_words[top].max()), int(line.ids[top[0]])))
    ranked = sorted(found, reverse=True)[:_CANDIDATES]
    return [
        Match(score, one) for score, number in ranked for one in rows.get_messages(db, [number])
    ]


def standing_out(found: list[Match], own_session: str) -> list[Message]:
    """One, or two with the later first. None if this session has dealt with it as much."""
    if not found or found[0].score < _LEAST_SCORE:
        return []
    leading = [one for one in found[:2] if one.score >= _ALMOST_AS_GOOD * found[0].score]
    rest = found[2:]
    if rest and found[0].score - rest[0].score < _LEAST_LEAD:
        return []
    if any(one.best.session == own_session for one in leading):
        return []
    leading = [one for one in leading if _is_about_a_matter(one.best.text)]
    return sorted((one.best for one in leading), key=lambda one: -one.said_at)


def _is_about_a_matter(text: str) -> bool:
    stems = {stem for stem in words.stems(text[:_CHARS_READ]) if not stem.isdigit()}
    return len(stems - _OF_CHORES) >= max(_FEWEST_OF_A_MATTER, len(stems) / 2)


def _share_of_the_words(db: Database, query: Query, line: message_ranking.Timeline) -> np.ndarray:
    """For each message, that of its exchange. Rare words count for more."""
    shares, whole = np.zeros(line.exchange[-1] + 1), 0.0
    for term in query.terms:
        at = line.positions(ids_with(db, "message", term))
        weight = unusualness(term) * idf(len(at) or 1, line.count) / idf(1, line.count)
        held = np.zeros_like(shares)
        np.maximum.at(held, line.exchange[at], line.discount[at])
        shares, whole = shares + weight * held, whole + weight
    found: np.ndarray = shares[line.exchange] / max(whole, _LEAST_WEIGHT)
    return found


def _text(db: Database, query: Query, found: list[Message]) -> str:
    first, *earlier = found
    start = (
        f"This came up before, on {first.day}, in session {render.session_id(str(first.session))}."
    )
    end = f" `get_session` with offset={max(0, archive.position(db, first) - 2)} shows the rest."
    for one in earlier:
        end += f" Earlier too, on {one.day}, in session {render.session_id(str(one.session))}."
    room = MOST_CHARS - len(f'{start} The user said: ""{end}')
    said = _their_words(db, query, first, room)
    return escape.one_line(f'{start} The user said: "{said}"{end}' if said else start + end)


def _their_words(db: Database, query: Query, hit: Message, room: int) -> str:
    """In their order: the sentences nearest to the prompt, and those that settled the matter."""
    selection = Filter(hit.project, with_global=False, session=hit.session)
    offset = max(0, archive.position(db, hit) - _MESSAGES_READ // 3)
    around = archive.messages(db, selection, _MESSAGES_READ, offset)
    prompts = [one for one in around if one.role == "user" and one.author in (None, "person")]
    raised = max((n for n, one in enumerate(prompts) if one.said_at <= hit.said_at), default=0)
    wanted, near = (words.stems(one[:_CHARS_READ]) - _OF_CHORES for one in (query.text, hit.text))
    scored: list[tuple[float, int, str]] = []
    for number, prompt in enumerate(prompts):
        is_on_the_way = raised <= number <= raised + _PROMPTS_TO_SETTLE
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
