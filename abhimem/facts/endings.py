"""The words that ended facts, and the changes that wait for a branch to be merged."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import (
    DOUBTED,
    AnyRecord,
    Doubt,
    Ending,
    Fact,
    digest,
    now_ms,
)

if TYPE_CHECKING:
    from abhimem.briefing.briefing import Limit

_COLUMNS = ", ".join(field.name for field in dataclasses.fields(Ending))


def add(db: Database, ending: Ending) -> bool:
    """False if it is known already."""
    if db.insert("endings", vars(ending)) is None:
        return False
    _republish(db, ending)
    return True


def remove(db: Database, ending: Ending) -> None:
    db.run("DELETE FROM endings WHERE key = ?", ending.key)
    _republish(db, ending)


def of(db: Database, fact: int) -> list[Ending]:
    return _select(db, "fact = ? AND rule != ?", fact, DOUBTED)


def by(db: Database, successor: int) -> list[Ending]:
    return _select(db, "successor = ? AND rule != ?", successor, DOUBTED)


def waiting(db: Database, project: str | None = None) -> list[Ending]:
    """Those that wait for a merge: in one project, or in all."""
    if project:
        return _select(db, "branch NOT NULL AND project = ?", project)
    return _select(db, "branch NOT NULL")


def said_in(db: Database, session: str | None, project: str | None = None) -> list[Ending]:
    """Those of the session, or of the project, with the doubts."""
    return _select(db, "session = ? OR project = ?", session, project)


def remove_said_in(db: Database, messages: list[str]) -> None:
    for ending in _select(db, f"message {AMONG}", messages):
        remove(db, ending)


def remove_caused_by(db: Database, successors: list[int]) -> None:
    for ending in _select(db, f"successor {AMONG} OR fact {AMONG}", successors, successors):
        remove(db, ending)


def note_branch(db: Database, ending: Ending, tip: str | None) -> None:
    db.run("UPDATE endings SET tip = ?, seen_at = ? WHERE key = ?", tip, now_ms(), ending.key)


def rename_branch(db: Database, ending: Ending, name: str) -> None:
    db.run("UPDATE endings SET branch = ? WHERE key = ?", name, ending.key)
    db.run("UPDATE records SET branch = ? WHERE id = ?", name, ending.successor)
    _republish(db, ending)


def _select(db: Database, clause: str, *values: Any) -> list[Ending]:
    """Oldest first."""
    sql = f"SELECT {_COLUMNS} FROM endings WHERE {clause} ORDER BY said_at"
    return [Ending(*row) for row in db.each(sql, *values)]


def _republish(db: Database, ending: Ending) -> None:
    whose = db.column("SELECT project FROM records WHERE id = ?", ending.fact)
    for project in {ending.project, *whose}:
        db.owe("briefing", project)


# --- Later words that may have ended a fact. They are endings that were not carried out.

_OPEN = f"endings e CROSS JOIN records r ON r.id = e.fact WHERE {rows.IS_OPEN_DOUBT}"


def add_doubt(db: Database, fact: Fact, said: Ending) -> None:
    key = digest("doubt", fact.key, said.key)
    doubt = dataclasses.replace(said, key=key, fact=fact.id, rule=DOUBTED, seen_at=now_ms())
    add(db, doubt)


def doubts_raised_in(db: Database, project: str | None, branch: str | None = None) -> list[Fact]:
    """The facts that words said there put in doubt, each with the latest such words."""
    place = "e.project IS ? AND e.branch IS ? ORDER BY e.said_at"
    sql = f"SELECT fact, e.said_at, quote, message FROM {_OPEN} AND {place}"
    latest = {fact: Doubt(*doubt) for fact, *doubt in db.each(sql, project, branch)}
    newest_first = rows.get_facts(db, reversed(latest))
    return [dataclasses.replace(one, doubt=latest[one.id]) for one in newest_first]


def with_doubts(db: Database, found: Sequence[AnyRecord], project: str | None) -> list[AnyRecord]:
    """A fact that holds everywhere is in doubt only where that was raised. None: in any project."""
    if all(one.project or one.kind != "fact" for one in found):
        return list(found)
    places = [project] if project else projects_with_doubts(db)
    here = {one.id: one.doubt for place in places for one in doubts_raised_in(db, place)}
    return [
        dataclasses.replace(one, doubt=here[one.id])
        if isinstance(one, Fact) and one.id in here
        else one
        for one in found
    ]


def branches_with_doubts(db: Database, project: str | None) -> list[str]:
    """The unmerged ones on which a doubt was raised. It holds only there until they are merged."""
    sql = f"SELECT DISTINCT e.branch FROM {_OPEN} AND e.project = ? AND e.branch NOT NULL"
    return db.column(sql, project)


def projects_with_doubts(db: Database) -> list[str | None]:
    return db.column(f"SELECT DISTINCT e.project FROM {_OPEN}")


# --- The bounds on where a project's facts hold. `briefing.left_out` applies them.

_CHANGES = f"(SELECT * FROM endings WHERE branch NOT NULL AND rule != '{DOUBTED}')"
_WAITING = f"""{_CHANGES} e CROSS JOIN records old ON old.id = e.fact
    LEFT JOIN records new ON new.id = e.successor
    WHERE e.project = ?1 AND coalesce(new.status, 'live') = 'live'"""
_BRANCHES = f"SELECT group_concat(branch, ' ') FROM {_CHANGES} WHERE successor = f.id"
_LIMITS = f"""
    -- A package's facts, unless its folder has gone: it may only have been renamed.
    SELECT id, 1, folder, NULL FROM records INDEXED BY in_a_folder
        WHERE folder NOT NULL AND project = ?1 AND status = 'live'
        AND NOT instr(coalesce(missing, '') || char(10), folder || '/' || char(10))
    -- Those to which a package is an exception.
    UNION SELECT l.other, 0, f.folder, ({_BRANCHES}) FROM records f INDEXED BY in_a_folder
        CROSS JOIN links l ON l.fact = f.id
        WHERE f.folder NOT NULL AND f.project = ?1 AND l.kind = 'hides' AND f.status = 'live'
    -- The two sides of a change that waits for a merge.
    UNION SELECT new.id, 1, NULL, group_concat(e.branch, ' ') FROM {_WAITING}
        AND new.project = ?1 GROUP BY new.id
    UNION SELECT old.id, 0, NULL, e.branch FROM {_WAITING}
        AND NOT EXISTS (SELECT 1 FROM links WHERE (fact, other, kind) = (new.id, old.id, 'hides'))
"""


def limits_of(db: Database, project: str | None) -> list[Limit]:
    return [
        {"id": fact, "only": bool(only), "folder": folder, "branches": (branches or "").split()}
        for fact, only, folder, branches in db.each(_LIMITS, project)
    ]
