"""The folders that have been seen, and the project of each."""

import errno
import json
from pathlib import Path
from typing import NamedTuple

from abhimem.core import outside, rows, vectors
from abhimem.core.database import Database
from abhimem.core.outside import Unreadable
from abhimem.core.settings import Settings
from abhimem.privacy import tombstones
from abhimem.projects import checkout, excluded, moves, projects
from abhimem.projects.projects import Change, Place, Seen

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
        db.owe("folders")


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
        if db.get("machine") and not subfolder:  # for the machines that it syncs with
            db.set("renamed", json.dumps([*json.loads(db.get("renamed") or "[]"), [old, new]]))
        rows.archive_changed(db)
        db.owe("folders")


def keep_forgotten(db: Database, old: str, new: str) -> None:
    """What was forgotten of a project must not come back under its new name."""
    if at := db.value("SELECT at FROM marks WHERE key = ?", tombstones.of_project(old)):
        tombstones.add(db, [tombstones.of_project(new)], at)


# --- A folder's project, and whether it is excluded. Never call this inside a transaction.


class Located(NamedTuple):
    place: Place
    project: str
    change: Change | None
    is_excluded: bool
    is_fresh: bool = True  # else the disk was closed to us, and this is from an earlier time


def locate(db: Database, settings: Settings, folder: str, *, hooked: bool = False) -> Located:
    """`hooked`: a hook sent the folder, so what it saw there is current, and spares us the disk."""
    folder = folder.encode(errors="replace").decode()
    stored, seen = known(db), checkout.last_place(settings.profile, folder)

    def at(place: Place, *, on_disk: bool) -> Located:
        entry = excluded.entry_for(settings, place, on_disk=on_disk)
        project, change = moves.locate(place, stored, settings.exclude)
        return Located(place, project, change, is_excluded=bool(entry))

    def look() -> Located:
        if hooked and seen:
            return at(seen, on_disk=False)
        return at(projects.identify(folder), on_disk=True)

    try:
        return outside.call(folder, look)
    except Unreadable as error:
        if seen:
            place = seen
        elif folder in stored:
            before = Seen(folder, *stored[folder])
            place = Place(folder, before.name, folder, before.git, birth=before.birth)
        elif _is_someone_elses(folder, error):
            place = Place(folder, folder, folder, "", exists=False)
        else:
            raise
        entry = excluded.entry_for(settings, place, on_disk=False)
        return Located(place, moves.last_known(place, stored), None, bool(entry), is_fresh=False)


def register(db: Database, settings: Settings, found: Located) -> str:
    """Remember a folder, as is needed to store something there. Returns its project."""
    place, change = found.place, found.change or Change(found.project)
    project = change.project
    if change.stays_apart:
        return project
    if found.is_fresh and place.stamp:
        checkout.note_repository(settings.profile, place)
    if change.old:
        rename(db, change.old, project, is_new_remote=not change.has_moved)
    for part, subfolder in change.parts.items():
        rename(db, part, project, subfolder=subfolder)
    if found.is_fresh and place.exists:
        for path in (place.root, place.folder):
            add(db, Seen.at(path, place, project))
    elif not has(db, project):
        add(db, Seen.at(place.folder, place, project))
    return project


def _is_someone_elses(folder: str, error: Unreadable) -> bool:
    """A transcript from another machine or account names folders that we will never get into."""
    is_denied = getattr(error.__cause__, "errno", None) == errno.EACCES
    return is_denied and not projects.inside(folder, str(Path.home()))
