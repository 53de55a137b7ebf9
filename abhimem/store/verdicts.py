"""Who kept, dismissed or reworded a fact, and when. A verdict holds no text."""

import os

from abhimem.records import AUTOMATIC, PERSON, Action, Record, Verdict, now_ms
from abhimem.store.database import Database


def add(db: Database, fact: Record, action: Action, decider: str) -> None:
    """`fact` is as it was before the verdict."""
    last = db.value("SELECT max(at) FROM verdicts WHERE fact = ?", fact.id) or 0
    at = max(now_ms(), last + 1)  # the time is also their order
    verdict = {"action": action, "decider": decider, "was": fact.status, "at": at}
    db.insert("verdicts", {"key": os.urandom(16).hex(), "fact": fact.id, **verdict})


def of(db: Database, fact: int) -> list[Verdict]:
    """Oldest first."""
    sql = "SELECT action, decider, was, at FROM verdicts WHERE fact = ? ORDER BY at"
    return [Verdict(*row) for row in db.each(sql, fact)]


def has_reviewers(db: Database, fact: int) -> bool:
    """Whether a reviewer has decided on it."""
    return any(
        verdict.decider not in (PERSON, AUTOMATIC) and verdict.action != "left"
        for verdict in of(db, fact)
    )
