"""How the lines of CLAUDE.md, and of the other memories, stand to our facts."""

from collections import defaultdict
from collections.abc import Iterable

from abhimem.core.database import AMONG, Database
from abhimem.core.records import Clash, Fact

_IS_UNCHANGED = "EXISTS (SELECT 1 FROM records WHERE id = ? AND text = ?)"
_OPEN = "clashes c CROSS JOIN records r ON r.id = c.fact WHERE NOT accepted AND r.status = 'live'"


def stating_lines(db: Database, ids: list[int]) -> dict[int, list[str]]:
    """The keys of the lines that are known to say the same as each fact."""
    found = defaultdict(list)
    for fact, line in db.each(f"SELECT fact, line FROM stated WHERE fact {AMONG}", ids):
        found[fact].append(line)
    return found


def add_stating(db: Database, fact: int, text: str, lines: Iterable[str]) -> None:
    """Unless the fact has changed since it had this `text`."""
    for line in lines:
        sql = f"INSERT OR IGNORE INTO stated SELECT ?, ? WHERE {_IS_UNCHANGED}"
        if db.run(sql, fact, line, fact, text):
            db.owe("briefing", db.value("SELECT project FROM records WHERE id = ?", fact))


def add_clash(db: Database, fact: int, text: str, clash: Clash) -> None:
    """One that the person has accepted, in any project, is not raised again."""
    db.run(
        f"INSERT OR IGNORE INTO clashes SELECT ?, ?, ?, ?, ?, 0 WHERE {_IS_UNCHANGED}"
        " AND NOT EXISTS (SELECT 1 FROM clashes WHERE fact = ?1 AND line = ?3 AND accepted)",
        *(fact, clash.project, clash.line, clash.file, clash.text, fact, text),
    )


def drop_clashes(db: Database, project: str, but_with: Iterable[str] = ()) -> None:
    sql = f"DELETE FROM clashes WHERE project = ? AND NOT accepted AND line NOT {AMONG}"
    db.run(sql, project, list(but_with))


def drop_clashes_with(db: Database, fact: Fact) -> None:
    db.run("DELETE FROM clashes WHERE fact = ? AND NOT accepted", fact.id)


def accept_clashes(db: Database, fact: Fact) -> None:
    """It holds, whatever those lines say. Their words are needed no more."""
    changes = "accepted = 1, project = '', file = '', text = ''"
    db.run(f"UPDATE OR REPLACE clashes SET {changes} WHERE fact = ?", fact.id)


def clashes_with(db: Database, fact: int) -> list[Clash]:
    sql = (
        f"SELECT c.project, line, file, c.text FROM {_OPEN} AND fact = ? ORDER BY c.rowid LIMIT 20"
    )
    return [Clash(*row) for row in db.each(sql, fact)]


def clashing(db: Database, project: str | None = None) -> list[int]:
    """The live facts that a line may contradict: in one project, or in any."""
    sql = (
        f"SELECT DISTINCT fact FROM {_OPEN} AND c.project = coalesce(?, c.project) ORDER BY 1 DESC"
    )
    return db.column(sql, project)
