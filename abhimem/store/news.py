"""What was learned, replaced or ended lately without the person's doing."""

from abhimem.records import PARAPHRASED, News, Record, now_ms
from abhimem.store import endings, rows
from abhimem.store.database import Database

_MOST_IN_A_SCOPE = 50
_IN_SCOPE = "news n CROSS JOIN records r ON r.id = n.fact WHERE r.project IS ?"


def note(db: Database, fact: int) -> None:
    db.run("INSERT OR REPLACE INTO news (fact, at) VALUES (?, ?)", fact, now_ms())


def drop(db: Database, fact: int) -> None:
    db.run("DELETE FROM news WHERE fact = ?", fact)


def prune(db: Database, project: str | None) -> None:
    older = f"SELECT n.id FROM {_IN_SCOPE} ORDER BY n.id DESC LIMIT -1 OFFSET {_MOST_IN_A_SCOPE}"
    db.run(f"DELETE FROM news WHERE id IN ({older})", project)


def of(db: Database, project: str | None) -> list[News]:
    """As far as it still stands, and the person has not dealt with it. Newest first."""
    sql = f"SELECT fact, at FROM {_IN_SCOPE} ORDER BY n.id DESC LIMIT {_MOST_IN_A_SCOPE}"
    times = dict(db.rows(sql, project))
    found = [one for fact in rows.get(db, times) if (one := _told_of(db, fact, times[fact.id]))]
    covered = {old.id for one in found for old in one.replaced}
    return [one for one in found if one.fact.id not in covered]


def _told_of(db: Database, fact: Record, at: int) -> News | None:
    ended = endings.of(db, fact.id)
    is_ended_on_a_branch = any(one.branch and not one.successor for one in ended)
    if fact.status == "replaced" or (fact.status == "live" and is_ended_on_a_branch):
        successors = rows.get(db, [fact.replaced_by or 0])
        if (not fact.rule and not ended) or any(new.is_the_persons for new in successors):
            return None
        places = [one.project for one in ended] or [_said_in(db, fact.replaced_by)]
        return News(fact, at, places[-1], has_ended=True, replaced=[])
    if fact.status != "live" or fact.is_the_persons:
        return None
    clause = "replaced_by = ? AND status = 'replaced' AND rule != ?"
    replaced = rows.select(db, clause, fact.id, PARAPHRASED)
    return News(fact, at, _said_in(db, fact.id), has_ended=False, replaced=replaced)


def _said_in(db: Database, fact: int | None) -> str | None:
    sql = "SELECT project FROM witnesses WHERE fact = ? ORDER BY said_at DESC LIMIT 1"
    return next(iter(db.column(sql, fact)), None)
