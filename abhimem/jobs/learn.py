"""The one pipeline that learns from a message: its facts and its mark as read, or neither."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from abhimem.errors import ModelError
from abhimem.extract import candidates, statements
from abhimem.extract.judge import Judge
from abhimem.home.settings import Settings
from abhimem.jobs import embed, situate
from abhimem.jobs.context import Context
from abhimem.models.embedder import Embedder
from abhimem.models.ollama import BATCH_SECONDS
from abhimem.reconcile import reconcile
from abhimem.records import AUTOMATIC, Exchange, Record, Result, Statement
from abhimem.store import backlog, facts, mentions
from abhimem.store.database import Database

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors

_TAKEN_BACK = "taken back in the next message"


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
    exchange = dataclasses.replace(exchange, message=situate.message(context, exchange.message))
    if from_claude:
        found = [dataclasses.replace(said, origin="claude") for said in found]
    seconds = None if from_claude else BATCH_SECONDS
    vectors, warnings = embed.if_possible(embedder, [said.text for said in found], seconds)
    if embedder and found and not warnings and not from_claude:
        prepare_for_paraphrases(db, embedder)
    with db.writing():
        is_final = bool(judge) or not settings.extract_model
        if not from_claude and not backlog.mark_read(db, exchange.message, final=is_final):
            return Result([], warnings)
        return Result(_store(db, settings, exchange, found, vectors), warnings)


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
    """File what a message says, and take back what it takes back."""
    known = _judge_again(db, settings, exchange, found)
    if candidates.withdraws(exchange.message.text):
        _take_back(db, exchange, None)
    filed = []
    for said, pieces in zip(found, vectors, strict=True):
        fact = None if said in known else reconcile.file(db, settings, said, pieces)
        if fact:
            filed.append(fact)
            if said.retracts and fact.outcome != "duplicate" and settings.keep_corrections:
                _take_back(db, exchange, fact)
    return filed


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
        mentions.set_judgement(db, mention, said)
        reconcile.reconsider(db, settings, mention.fact)
        if said:
            known.append(said)
    return known


def _take_back(db: Database, exchange: Exchange, fact: Record | None) -> None:
    """Retire what the message before gave, after a "sorry, I meant…" or a bare "scratch that"."""
    if not exchange.earlier:
        return
    for old in mentions.facts_in(db, exchange.earlier.key):
        if fact:
            meant = old.project == fact.project and candidates.takes_back(fact.text, old.text)
        else:
            meant = exchange.earlier.text.endswith(str(old.quote))
        if not meant or old.repeats or old.changed_by_hand:
            continue
        if fact and fact.status == "suggested" and old.status == "live":
            facts.set_status(db, fact, "live", "promoted", AUTOMATIC)
        if old.status == "live":
            facts.replace(db, old, fact.id if fact else None, _TAKEN_BACK)
        elif old.status == "suggested":
            facts.replace(db, old, None, _TAKEN_BACK)
