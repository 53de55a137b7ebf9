"""Taking back what the person's message before gave, without naming it."""

from abhimem.extract import candidates
from abhimem.reconcile import endings
from abhimem.records import AUTOMATIC, Exchange, Record
from abhimem.store import facts, mentions
from abhimem.store.database import Database

_RULE = "taken back in the next message"


def withdraw(db: Database, exchange: Exchange) -> None:
    """A bare "scratch that" ends what the message before closed with."""
    message, earlier = exchange.message, exchange.earlier
    if not earlier or not candidates.withdraws(message.text):
        return
    for old in _said_only_in(db, earlier):
        if earlier.text.endswith(str(old.quote)):
            endings.end(db, old, message, message.text, _RULE)


def correct(db: Database, exchange: Exchange, fact: Record) -> None:
    """A fact that came with a "sorry, I meant…" replaces the one that it mends."""
    if not exchange.earlier:
        return
    for old in _said_only_in(db, exchange.earlier):
        if old.project != fact.project or not candidates.takes_back(fact.text, old.text):
            continue
        if fact.status == "suggested" and old.status == "live":
            facts.set_status(db, fact, "live", "promoted", AUTOMATIC)
        successor = fact if old.status == "live" else None
        endings.end(db, old, exchange.message, fact.quote or fact.text, _RULE, successor)


def _said_only_in(db: Database, message: Record) -> list[Record]:
    return [
        fact
        for fact in mentions.facts_in(db, message.key)
        if fact.status in ("live", "suggested") and not fact.repeats and not fact.changed_by_hand
    ]
