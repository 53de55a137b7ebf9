"""What waits for a reader: facts that nobody has confirmed, and pairs that may conflict."""

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import Record, now_ms
from abhimem.store import doubts

# One that is to hold everywhere is reviewed where it was said, since its neighbours are from there.
_SAID_IN = (
    "coalesce(project, (SELECT w.project FROM witnesses w WHERE fact = r.id ORDER BY w.said_at))"
)
_HERE = f"kind = 'fact' AND (project IS ?1 OR project IS NULL) AND {_SAID_IN} IS ?1"
_OPEN = f"NOT {rows.IS_CONFIRMED} AND coalesce(expires_at, ?2) >= ?2"


def suggestions(db: Database, project: str | None) -> list[Record]:
    """Likeliest first, without those that the person has decided on, or that are overdue."""
    clause = f"{_HERE} AND status = 'suggested' AND {_OPEN} ORDER BY {rows.LIKELIEST_FIRST}"
    return rows.select(db, clause, project, now_ms())


def said_here(db: Database, project: str | None, ids: list[int]) -> list[Record]:
    return rows.select(db, f"{_HERE} AND id {AMONG.replace('?', '?2')}", project, ids)


def newest(db: Database, scope: str | None, count: int) -> list[tuple[Record, str | None]]:
    """The learned facts that nobody has confirmed, each with the project in which it was said."""
    found = db.rows(
        f"SELECT id, {_SAID_IN} FROM records r INDEXED BY overheard WHERE kind = 'fact'"
        " AND origin IN ('model', 'rules') AND status IN ('live', 'suggested')"
        f" AND project IS ?1 AND {_OPEN} ORDER BY affirmed_at DESC LIMIT ?3",
        *(scope, now_ms(), count),
    )
    return [(rows.get(db, [number])[0], said_in) for number, said_in in found]


def pairs(db: Database, project: str | None) -> list[tuple[Record, Record]]:
    """Those within the project, the earlier fact first. One in doubt is asked about as that."""
    found = db.rows(
        "SELECT DISTINCT min(a.id, b.id), max(a.id, b.id) FROM links"
        " JOIN records a ON a.id = fact JOIN records b ON b.id = other"
        " WHERE links.kind = 'conflicts' AND a.status = 'live' AND b.status = 'live'"
        " AND a.project IS ?1 AND b.project IS ?1 ORDER BY 2 DESC",
        project,
    )
    ordered = (sorted(rows.get(db, ids), key=lambda fact: fact.said_at) for ids in found)
    return [(earlier, later) for earlier, later in ordered if not earlier.doubt]


def in_conflict(db: Database) -> list[int]:
    """Of each two live facts that may conflict, in whichever projects, the one that came later."""
    return db.column(
        "SELECT max(a.id, b.id) FROM links JOIN records a ON a.id = fact"
        " JOIN records b ON b.id = other"
        " WHERE links.kind = 'conflicts' AND a.status = 'live' AND b.status = 'live'"
    )


def projects(db: Database) -> list[str | None]:
    """Those where something may wait."""
    return doubts.projects(db) + db.column(
        "SELECT nullif(project, '') FROM tallies WHERE suggested > 0 UNION"
        f" SELECT {_SAID_IN} FROM records r"
        " WHERE kind = 'fact' AND project IS NULL AND status = 'suggested' UNION"
        " SELECT project FROM links JOIN records ON id = fact WHERE links.kind = 'conflicts'"
    )
