"""The folders that have been seen, and the project of each."""

from abhimem.core import rows, vectors
from abhimem.core.database import Database
from abhimem.home.projects import Seen
from abhimem.store import tombstones

_FACTS_OF = "records WHERE kind = 'fact' AND project = ? LIMIT 1"
_IF_IN = "WHERE id = ?1 AND project = ?2"
# The files that a fact names are looked for again, since their paths start at the top.
_NESTED = """folder = ?3 || coalesce('/' || folder, ''),
    package = ?3 || coalesce('/' || package, ''), named_files = NULL, missing = NULL"""


def known(db: Database) -> dict[str, list[str]]:
    """Each folder's [project, stamp], in the order that they were first seen."""
    found = db.each("SELECT path, project, stamp FROM folders ORDER BY rowid")
    return {path: rest for path, *rest in found}


def has(db: Database, project: str) -> bool:
    return bool(db.value("SELECT 1 FROM folders WHERE project = ?", project))


def of(db: Database, project: str) -> list[Seen]:
    sql = "SELECT path, project, stamp FROM folders WHERE project = ? ORDER BY rowid"
    return [Seen(*row) for row in db.rows(sql, project)]


def names(db: Database) -> list[str]:
    """Every project that anything is stored of, and the names that some had before."""
    seen = [Seen(path, *rest) for path, rest in known(db).items()]
    stored = db.column("SELECT DISTINCT project FROM records WHERE project NOT NULL")
    return sorted({*stored, *(one.project for one in seen), *(one.name for one in seen)})


def successor(db: Database, name: str) -> str | None:
    """The project that has taken over the memory of this one, if any has."""
    if has(db, name):
        return None
    seen = (Seen(path, *rest) for path, rest in known(db).items())
    return next((one.project for one in seen if one.name == name), None)


def count(db: Database, project: str, kind: str) -> int:
    sql = "SELECT count(*) FROM records WHERE project = ? AND kind = ?"
    return int(db.value(sql, project, kind))


def add(db: Database, seen: Seen) -> None:
    path, project, stamp = seen.path, seen.project, seen.stamp
    if db.rows("SELECT project, stamp FROM folders WHERE path = ?", path) == [(project, stamp)]:
        return
    with db.writing():
        # A project that is named after this path may only have moved, and yet turn up elsewhere.
        db.run(
            "UPDATE OR REPLACE folders SET path = path || ' <' || rowid || '>' WHERE path = ?1"
            " AND project != ?2 AND (project = ?1 OR instr(project, ?1 || ' <') = 1)",
            *(path, project),
        )
        # One that joins a project is its newest folder, however long it has been known.
        db.run("DELETE FROM folders WHERE path = ? AND project != ?", path, project)
        db.run(
            "INSERT INTO folders VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET stamp = ?3",
            *(path, project, stamp),
        )
        db.owe("folders_behind")


def rename(
    db: Database, old: str, new: str, *, is_new_remote: bool = False, subfolder: str | None = None
) -> None:
    """The folders go last: until then, a rename that was cut short is found to be due again.

    `subfolder` is where in `new` the facts are to hold. Unless the name `is_new_remote`, which
    the folders have got too, each keeps its own name, and leads to `new` from here on.
    """
    may_repeat = not subfolder and bool(db.value(f"SELECT 1 FROM {_FACTS_OF}", new))

    def move(record: int) -> None:
        # Another process may be making the same change.
        if not db.run(f"UPDATE records SET project = ?3 {_IF_IN}", record, old, new):
            return
        vectors.rescope(db, [record])
        if subfolder:
            db.run(
                f"UPDATE records SET {_NESTED} {_IF_IN} AND kind = 'fact'", record, new, subfolder
            )
        elif may_repeat:
            db.run(f"UPDATE records SET unsettled = 1 {_IF_IN} AND kind = 'fact'", record, new)

    in_old = "SELECT id FROM records WHERE project = ?"
    db.in_turns(move, db.column(in_old, old))
    with db.writing():
        for record in db.column(in_old, old):
            move(record)
        for table in ("witnesses", "endings", "clashes", "shares"):
            db.run(f"UPDATE OR REPLACE {table} SET project = ? WHERE project = ?", new, old)
        for seen in of(db, old):
            seen.project = new
            if is_new_remote and seen.name == old:
                seen.name = new
            sql = "UPDATE folders SET project = ?, stamp = ? WHERE path = ?"
            db.run(sql, new, seen.stamp, seen.path)
        keep_forgotten(db, old, new)
        rows.archive_changed(db)
        db.owe("folders_behind")


def keep_forgotten(db: Database, old: str, new: str) -> None:
    """What was forgotten of a project must not come back under its new name."""
    if at := db.value("SELECT at FROM marks WHERE key = ?", tombstones.of_project(old)):
        tombstones.add(db, [tombstones.of_project(new)], at)
