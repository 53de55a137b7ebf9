"""Learning from one archived message: all of its facts and its mark as read, or none of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from abhimem.config import Settings
from abhimem.extract import candidates, proposals
from abhimem.extract.judge import Judge
from abhimem.extract.statements import extract
from abhimem.reconcile import reconcile
from abhimem.records import Record
from abhimem.store import archive, facts
from abhimem.store.database import Database

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors


def learn(
    db: Database,
    settings: Settings,
    message: Record,
    judge: Judge | None,
    embed: Callable[[list[str]], list[Vectors] | None] | None,
) -> int:
    """Returns how many new facts there are."""
    previous = archive.before(db, message) if proposals.accepts(message.text) else None
    proposal = previous if previous and previous.role == "assistant" else None
    found = list(extract(message, proposal, judge))
    vectors = embed([said.text for said, _ in found]) if embed and found else None
    stored = 0
    with db.writing():
        if not archive.mark_read(db, message, final=bool(judge) or not settings.extract_model):
            return 0
        for witness in filter(None, (message, proposal) if judge else ()):
            facts.overrule(db, witness.key, [said.quote for said, _ in found])
        if candidates.withdraws(message.text):
            _take_back(db, message, None)
        for index, (said, retracts) in enumerate(found):
            fact = reconcile.file(db, settings, said, vectors[index] if vectors else None)
            if fact and fact.outcome != "duplicate":
                stored += 1
                if retracts and fact.status == "live" and settings.keep_corrections:
                    _take_back(db, message, fact)
    return stored


def _take_back(db: Database, message: Record, fact: Record | None) -> None:
    """Retire what the message before gave, after a "sorry, I meant…" or a bare "scratch that"."""
    earlier = archive.before(db, message, "user")
    if not earlier:
        return
    for old in facts.heard_in(db, earlier.key):
        if fact:
            meant = old.project == fact.project and candidates.takes_back(fact.text, old.text)
        else:
            meant = earlier.text.endswith(str(old.quote))
        if meant and old.status == "live" and not old.repeats and not old.tended:
            facts.replace(db, old, fact.id if fact else None)
