"""Later words that may have ended a fact. They are endings that were not carried out."""

import dataclasses
from collections.abc import Sequence

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import DOUBTED, Doubt, Ending, Record, digest, now_ms
from abhimem.store import endings

_OPEN = f"endings e CROSS JOIN records r ON r.id = e.fact WHERE {rows.IS_OPEN_DOUBT}"


def add(db: Database, fact: Record, said: Ending) -> None:
    key = digest("doubt", fact.key, said.key)
    doubt = dataclasses.replace(said, key=key, fact=fact.id, rule=DOUBTED, seen_at=now_ms())
    endings.add(db, doubt)


def raised_in(db: Database, project: str | None, branch: str | None = None) -> list[Record]:
    """The facts that words said there put in doubt, each with the latest such words."""
    place = "e.project IS ? AND e.branch IS ? ORDER BY e.said_at"
    sql = f"SELECT fact, e.said_at, quote, message FROM {_OPEN} AND {place}"
    latest = {fact: Doubt(*doubt) for fact, *doubt in db.each(sql, project, branch)}
    return [dataclasses.replace(one, doubt=latest[one.id]) for one in rows.get(db, latest)][::-1]


def marked(db: Database, found: Sequence[Record], project: str | None) -> list[Record]:
    """A fact that holds everywhere is in doubt only where that was raised. None: in any project."""
    if all(one.project or one.kind != "fact" for one in found):
        return list(found)
    places = [project] if project else projects(db)
    here = {one.id: one.doubt for place in places for one in raised_in(db, place)}
    return [dataclasses.replace(one, doubt=here.get(one.id, one.doubt)) for one in found]


def branches(db: Database, project: str | None) -> list[str]:
    """The unmerged ones on which a doubt was raised. It holds only there until they are merged."""
    sql = f"SELECT DISTINCT e.branch FROM {_OPEN} AND e.project = ? AND e.branch NOT NULL"
    return db.column(sql, project)


def projects(db: Database) -> list[str | None]:
    return db.column(f"SELECT DISTINCT e.project FROM {_OPEN}")
