"""The one pipeline that learns from a message: its facts and its mark as read, or neither."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from abhimem.capture import archive
from abhimem.compare.rules import Pair, Relation, relate
from abhimem.core import rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.embedder import Embedder, embed_if_possible
from abhimem.core.errors import ModelError
from abhimem.core.ollama import BATCH_SECONDS
from abhimem.core.records import (
    DAY_MS,
    PARAPHRASED,
    UNSURE,
    Exchange,
    Fact,
    Message,
    Origin,
    Result,
    Statement,
    assistant,
    day_start,
)
from abhimem.core.settings import Settings
from abhimem.facts import doubts, facts, mentions, reconcile, retire
from abhimem.learn import again, backlog, classifier, prose, statements, unread
from abhimem.learn.judge import Judge
from abhimem.privacy import tombstones
from abhimem.repo import situate

if TYPE_CHECKING:
    from abhimem.core.ollama import Vectors

_LEAST_FOR_A_LEAD = 0.07


def from_exchange(
    context: Context,
    exchange: Exchange,
    judge: Judge | None,
    embedder: Embedder | None,
    *,
    from_claude: bool = False,
) -> Result[list[Fact]]:
    """Pick a message's facts, and file each among the known ones. Returns them, with outcomes.

    With no `judge`, the classifier decides alone. A message `from_claude` came through a tool:
    it is in no archive, and nothing shows that the person said it.
    """
    db, settings = context.db, context.settings
    found = [
        situate.learned(context, one, exchange.message)
        for one in statements.extract(exchange, judge)
    ]
    exchange = _situated(context, exchange)
    origin: Origin = "claude" if from_claude else "model" if judge else "rules"
    marks: dict[str, Any] = {"worded_by": assistant(exchange.message.source)} if from_claude else {}
    marks |= {"confidence": UNSURE} if from_claude and context.is_scripted else {}
    found = [dataclasses.replace(said, origin=origin, **marks) for said in found]
    sayings = [] if from_claude else statements.sayings(exchange)
    repeated = _find_earlier_sayings(db, exchange, sayings)
    seconds = None if from_claude else BATCH_SECONDS
    vectors, warnings = embed_if_possible(embedder, [said.text for said in found], seconds)
    if embedder and found and not warnings and not from_claude:
        prepare_for_paraphrases(db, embedder)
    with db.writing():
        is_final = bool(judge) or not settings.extract_model
        if not from_claude and not backlog.mark_read(db, exchange.message, final=is_final):
            return Result([], warnings)
        filed = _store(db, settings, exchange, found, vectors)
        for pair in repeated:
            _join_sayings(db, settings, *pair)
        if settings.keep_corrections:
            doubts.raise_by_words(db, exchange)
        if not from_claude:
            unread.set_lead(db, exchange.message, None if found else _lead(exchange, sayings))
    if settings.keep_corrections and (filed or repeated):
        _meet_later_words(context, exchange.message)
    return Result(filed, warnings)


def _meet_later_words(context: Context, message: Message) -> None:
    db, own = context.db, mentions.facts_in(context.db, message.key)
    own += rows.get_facts(db, [fact.replaced_by for fact in own if fact.replaced_by])
    for prompt in {one.id: one for fact in own for one in doubts.later_prompts(db, fact)}.values():
        later = _situated(context, archive.exchange(db, prompt))
        with db.writing():
            if rows.select_messages(
                db, "id = ? AND text = ?", prompt.id, prompt.text
            ):  # not forgotten since
                doubts.raise_by_words(db, later)


def _lead(exchange: Exchange, sayings: list[Statement]) -> int | None:
    """The index of the sentence that came nearest to the shortlist, if any came near."""
    best = max(sayings, key=lambda said: said.confidence or 0, default=None)
    if not best or (best.confidence or 0) < _LEAST_FOR_A_LEAD:
        return None
    sentences = prose.sentences(exchange.message.text[: prose.CHARS_READ])
    return next((n for n, one in enumerate(sentences) if str(best.quote).endswith(one)), None)


def _situated(context: Context, exchange: Exchange) -> Exchange:
    return dataclasses.replace(exchange, message=situate.message(context, exchange.message))


def prepare_for_paraphrases(db: Database, embedder: Embedder) -> None:
    """To see a suggestion said again in other words, we must know the embedder's scale."""
    if facts.count(db, "suggested"):
        with contextlib.suppress(ModelError):  # the words alone then decide
            embedder.measure_usual_cosine()


def _store(
    db: Database,
    settings: Settings,
    exchange: Exchange,
    found: Sequence[Statement],
    vectors: Sequence[Vectors | None],
) -> list[Fact]:
    """File what a message says, and take back what the one before got wrong."""
    known = _judge_again(db, settings, exchange, found)
    if settings.keep_corrections:
        retire.withdraw(db, exchange)
    new = [pair for pair in zip(found, vectors, strict=True) if pair[0] not in known]
    return [fact for said, pieces in new if (fact := reconcile.file(db, settings, said, pieces))]


def _judge_again(
    db: Database, settings: Settings, exchange: Exchange, found: Sequence[Statement]
) -> list[Statement]:
    """The classifier may have read this message while the model was away. Returns what it knew."""
    earlier = mentions.learned_from(db, exchange.message.key)
    if exchange.before and any(said.message == exchange.before.key for said in found):
        earlier += mentions.learned_from(db, exchange.before.key)
    known = []
    for mention in earlier:
        said = statements.matching(found, mention.quote)
        if not said and mention.confidence < statements.LEAST_SHORTLISTED:
            continue  # it was stored only because it was said again
        mentions.set_judgement(db, mention, said)
        reconcile.reconsider(db, settings, mention.fact)
        if said:
            known.append(said)
    return known


# --- A rule that is said again on another day goes live, in its clearest wording. The other saying
# is looked for in the archive, since it may not even have been suggested.

_WORDS_LOOKED_UP, _PROMPTS_READ, _MOST_SAYINGS = 6, 6, 16
_AT_ODDS = Relation.UPDATE, Relation.DOUBT


def _find_earlier_sayings(
    db: Database, exchange: Exchange, own: list[Statement]
) -> list[tuple[Statement, Statement]]:
    """For each of a prompt's sayings, the best one of another day that makes it sure."""
    found, today = [], day_start(exchange.message.day)
    for said in sorted(own, key=lambda one: -(one.confidence or 0))[:_MOST_SAYINGS]:
        terms = again.telling_words(said.text)[:_WORDS_LOOKED_UP]
        is_alike, others = partial(again.are_alike, said.text), []
        for prompt in unread.nearest(
            db, said.said_in, terms, (today, today + DAY_MS), _PROMPTS_READ
        ):
            if any(map(is_alike, prose.sentences(prompt.text[: prose.CHARS_READ]))):
                others += statements.sayings(archive.exchange(db, prompt), is_alike)
        if others := [other for other in others if _are_one_rule(said, other)]:
            found.append((said, max(others, key=_clarity)))
    return found


def _join_sayings(db: Database, settings: Settings, first: Statement, second: Statement) -> None:
    """The other wording goes to the history, so that each can be forgotten by itself."""
    if any(_is_forgotten(db, said) for said in (first, second)):
        return
    known = {said: _fact_of(db, said) for said in (first, second)}
    if any(fact and fact.status in ("replaced", "dismissed") for fact in known.values()):
        return
    in_use = [said for said, fact in known.items() if fact and fact.status == "live"]
    best = in_use[0] if in_use else max(known, key=_clarity)
    other = second if best is first else first
    rule = known[best] or _stored(db, best)
    echo = known[other] or (None if in_use else _stored(db, other))
    if not rule or not echo:
        return
    if echo.id != rule.id and echo.status == "suggested" and not echo.confirmed:
        facts.replace(db, echo, rule, PARAPHRASED)
        rows.update(db, rule.id, affirmed_at=max(rule.affirmed_at, echo.affirmed_at))
    reconcile.reconsider(db, settings, rule.id)


def _are_one_rule(first: Statement, second: Statement) -> bool:
    texts = first.text, second.text
    pair = Pair(*texts)
    if not again.are_alike(*texts) or (pair.lost_values and pair.gained_values):
        return False  # with other values, it is the next step of a plan, or the next ticket
    # "You used npm again" looks like the opposite of "never use npm", and is not.
    if not any(map(classifier.is_reminder, texts)) and relate(*texts) in _AT_ODDS:
        return False
    return again.convince(*((str(one.quote), one.confidence or 0) for one in (first, second)))


def _clarity(said: Statement) -> tuple[bool, float]:
    return again.clarity(str(said.quote), said.confidence or 0)


def _is_forgotten(db: Database, said: Statement) -> bool:
    is_gone = not rows.select_messages(db, "key = ?", said.message)
    texts = said.text, said.quote
    return is_gone or any(tombstones.is_forgotten(db, said.said_at, text=one) for one in texts)


def _fact_of(db: Database, said: Statement) -> Fact | None:
    """The one that stands for this saying now."""
    quoted = [
        one for one in mentions.learned_from(db, str(said.message)) if one.quote == said.quote
    ]
    fact = next(iter(rows.get_facts(db, [one.fact for one in quoted])), None)
    if fact and fact.status == "replaced" and fact.rule == PARAPHRASED:
        return next(iter(rows.get_facts(db, [fact.replaced_by or 0])), fact)
    return fact or facts.twin_of(db, said)


def _stored(db: Database, said: Statement) -> Fact | None:
    """As a suggestion, which is compared with nothing until it goes live."""
    if twin := facts.twin_of(db, said):
        facts.add_repeat(db, said, twin)
        return twin
    number = facts.add(db, said)
    return rows.get_facts(db, [number])[0] if number else None
