"""The one pipeline that learns from a message: its facts and its mark as read, or neither."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from abhimem.capture import archive
from abhimem.core import rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.embedder import Embedder, embed_if_possible
from abhimem.core.errors import ModelError
from abhimem.core.ollama import BATCH_SECONDS
from abhimem.core.records import UNSURE, Exchange, Origin, Record, Result, Statement, assistant
from abhimem.core.settings import Settings
from abhimem.extract import prose, statements
from abhimem.extract.judge import Judge
from abhimem.jobs import situate
from abhimem.reconcile import doubts, endings, reconcile, said_again
from abhimem.store import backlog, facts, mentions, unread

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
) -> Result[list[Record]]:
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
    repeated = said_again.find(db, exchange, sayings)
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
            said_again.join(db, settings, *pair)
        if settings.keep_corrections:
            doubts.raise_by_words(db, exchange)
        if not from_claude:
            unread.set_lead(db, exchange.message, None if found else _lead(exchange, sayings))
    if settings.keep_corrections and (filed or repeated):
        _meet_later_words(context, exchange.message)
    return Result(filed, warnings)


def _meet_later_words(context: Context, message: Record) -> None:
    db, own = context.db, mentions.facts_in(context.db, message.key)
    own += rows.get(db, [fact.replaced_by for fact in own if fact.replaced_by])
    for prompt in {one.id: one for fact in own for one in doubts.later_prompts(db, fact)}.values():
        later = _situated(context, archive.exchange(db, prompt))
        with db.writing():
            if rows.select(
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
) -> list[Record]:
    """File what a message says, and take back what the one before got wrong."""
    known = _judge_again(db, settings, exchange, found)
    if settings.keep_corrections:
        endings.withdraw(db, exchange)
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
