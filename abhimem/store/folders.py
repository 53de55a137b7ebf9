"""The folders that have been seen, and the project of each."""

from abhimem.store import rows, vectors
from abhimem.store.database import Database


def known(db: Database) -> dict[str, list[str]]:
    """Each folder's [project, stamp], in the order that they were first seen."""
    found = db.each("SELECT path, project, stamp FROM folders ORDER BY rowid")
    return {path: rest for path, *rest in found}


def has(db: Database, project: str) -> bool:
    return bool(db.value("SELECT 1 FROM folders WHERE project = ?", project))


def add(db: Database, paths: list[str], project: str, stamp: str) -> None:
    for path in paths:
        if db.rows("SELECT project, stamp FROM folders WHERE path = ?", path) == [(project, stamp)]:
            continue
        with db.writing():
            # One that joins a project is its newest folder, however long it has been known.
            db.run("DELETE FROM folders WHERE path = ? AND project != ?", path, project)
            db.run(
                "INSERT INTO folders VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET stamp = ?3",
                *(path, project, stamp),
            )
            db.owe("folders_behind")


def rename(db: Database, old: str, new: str) -> None:
    """The folders go last: until then, a rename that was cut short is found to be due again."""

    def move(record: int) -> None:
        db.run("UPDATE records SET project = ? WHERE id = ?", new, record)
        vectors.rescope(db, [record])

    db.in_turns(move, db.column("SELECT id FROM records WHERE project = ?", old))
    with db.writing():
        for table in ("records", "witnesses", "folders"):
            db.run(f"UPDATE {table} SET project = ? WHERE project = ?", new, old)
        rows.archive_changed(db)
        db.owe("folders_behind")
