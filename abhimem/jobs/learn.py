"""Learning from one message: all of its facts and its mark as read, or none of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from abhimem.extract import candidates, statements
from abhimem.extract.judge import Judge
from abhimem.home.settings import Settings
from abhimem.reconcile import reconcile
from abhimem.records import AUTOMATIC, Exchange, Record, Statement
from abhimem.store import archive, facts, mentions
from abhimem.store.database import Database

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors


def learn(
    db: Database,
    settings: Settings,
    message: Record,
    judge: Judge | None,
    embed: Callable[[list[str]], Sequence[Vectors | None] | None] | None,
) -> int:
    """Returns how many new facts are live."""
    exchange = archive.exchange(db, message)
    found = statements.extract(exchange, judge)
    vectors = embed([said.text for said in found]) if embed and found else None
    with db.writing():
        if not archive.mark_read(db, message, final=bool(judge) or not settings.extract_model):
            return 0
        filed = store(db, settings, exchange, found, vectors)
    return sum(fact.outcome != "duplicate" and fact.status == "live" for fact in filed)


def store(
    db: Database,
    settings: Settings,
    exchange: Exchange,
    found: Sequence[Statement],
    vectors: Sequence[Vectors | None] | None,
) -> list[Record]:
    """File what a message says, and take back what it takes back."""
    known = _judge_again(db, settings, exchange, found)
    if candidates.withdraws(exchange.message.text):
        _take_back(db, exchange, None)
    filed = []
    for said, pieces in zip(found, vectors or [None] * len(found), strict=True):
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
        if not meant or old.repeats or old.tended:
            continue
        if fact and fact.status == "suggested" and old.status == "live":
            facts.set_status(db, fact, "live", "promoted", AUTOMATIC)
        if old.status == "live":
            facts.replace(db, old, fact.id if fact else None)
        elif old.status == "suggested":
            facts.replace(db, old, None)
