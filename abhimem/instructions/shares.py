"""Which line `share` wrote for which fact."""

from typing import NamedTuple

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import Fact


class Share(NamedTuple):
    fact: int
    project: str
    mark: str
    top: str | None  # None once it has been rewritten or taken out


def of(db: Database, ids: list[int]) -> list[Share]:
    """Those that stand."""
    return [one for one in _all_of(db, ids) if one.top]


def with_history(db: Database, fact: int) -> list[Share]:
    """All that were ever written for it, or for the facts that it has replaced."""
    return _all_of(db, [one.id for one in rows.with_history(db, [fact])])


def facts(db: Database) -> list[Fact]:
    return rows.get_facts(db, db.column("SELECT DISTINCT fact FROM shares WHERE top NOT NULL"))


def checkouts(db: Database, project: str) -> list[str]:
    """Those that were written in, the latest first."""
    sql = "SELECT top FROM shares WHERE project = ? AND top NOT NULL ORDER BY rowid DESC"
    return db.column(sql, project)


def put(db: Database, shares: list[Share]) -> None:
    for share in shares:
        db.run("INSERT OR REPLACE INTO shares VALUES (?, ?, ?, ?)", *share)


def retire(db: Database, shares: list[Share]) -> None:
    put(db, [one._replace(top=None) for one in shares])


def _all_of(db: Database, ids: list[int]) -> list[Share]:
    return [Share(*row) for row in db.each(f"SELECT * FROM shares WHERE fact {AMONG}", ids)]
