"""The folders that have been seen, and the project of each."""

from abhimem.home import projects
from abhimem.store import rows, vectors
from abhimem.store.database import Database


def known(db: Database) -> dict[str, list[str]]:
    return {path: rest for path, *rest in db.each("SELECT path, project, stamp FROM folders")}


def register(db: Database, folder: str) -> str:
    """Name a folder's project, and remember it. A new remote takes the project's memory along."""
    folder = projects.real(folder).encode(errors="replace").decode()
    with db.writing():
        seen = known(db)
        place, current = projects.locate(folder, seen), projects.identify(folder)
        if place.root == current.root and place.project != current.project and current.stamp:
            # While another clone goes by the old name, the two go on sharing it.
            others = (path for path, (name, _) in seen.items() if name == place.project)
            if all(projects.identify(path).project != place.project for path in others):
                _rename(db, place.project, current.project)
                place = current
        for path in {folder, place.root}:
            if seen.get(path) != [place.project, place.stamp]:
                sql = "INSERT OR REPLACE INTO folders VALUES (?, ?, ?)"
                db.run(sql, path, place.project, place.stamp)
                db.insert("unpublished", {"project": place.project})
    return str(place.project)


def _rename(db: Database, old: str, new: str) -> None:
    moved = db.column("SELECT id FROM records WHERE project = ?", old)
    for table in ("records", "witnesses", "folders"):
        db.run(f"UPDATE {table} SET project = ? WHERE project = ?", new, old)
    vectors.rescope(db, moved)
    rows.archive_changed(db)
