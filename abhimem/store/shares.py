"""Which line `share` wrote for which fact."""

from typing import NamedTuple

from abhimem.records import Record
from abhimem.store import rows
from abhimem.store.database import AMONG, Database


class Share(NamedTuple):
    fact: int
    project: str
    mark: str


def of(db: Database, ids: list[int]) -> list[Share]:
    return [Share(*row) for row in db.each(f"SELECT * FROM shares WHERE fact {AMONG}", ids)]


def with_history(db: Database, fact: int) -> list[Share]:
    """Its own, and those of the facts that it has replaced."""
    return of(db, [one.id for one in rows.with_history(db, [fact])])


def facts(db: Database) -> list[Record]:
    return rows.get(db, db.column("SELECT fact FROM shares ORDER BY fact DESC"))


def add(db: Database, share: Share) -> None:
    db.run("INSERT OR REPLACE INTO shares VALUES (?, ?, ?)", *share)


def remove(db: Database, shares: list[Share]) -> None:
    db.run(f"DELETE FROM shares WHERE fact {AMONG}", [one.fact for one in shares])
