"""A folder's project, and whether it is excluded. Never call this inside a transaction."""

import errno
from pathlib import Path
from typing import NamedTuple

from abhimem.core import outside
from abhimem.core.database import Database
from abhimem.core.outside import Unreadable
from abhimem.core.settings import Settings
from abhimem.home import excluded, moves, projects, sightings
from abhimem.home.projects import Change, Place, Seen
from abhimem.store import folders


class Located(NamedTuple):
    place: Place
    project: str
    change: Change | None
    is_excluded: bool
    is_fresh: bool = True  # else the disk was closed to us, and this is from an earlier time


def locate(db: Database, settings: Settings, folder: str, *, hooked: bool = False) -> Located:
    """`hooked`: a hook sent the folder, so what it saw there is current, and spares us the disk."""
    folder = folder.encode(errors="replace").decode()
    stored, seen = folders.known(db), sightings.last(settings.profile, folder)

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
        sightings.note_repository(settings.profile, place)
    if change.old:
        folders.rename(db, change.old, project, is_new_remote=not change.has_moved)
    for part, subfolder in change.parts.items():
        folders.rename(db, part, project, subfolder=subfolder)
    if found.is_fresh and place.exists:
        for path in (place.root, place.folder):
            folders.add(db, Seen.at(path, place, project))
    elif not folders.has(db, project):
        folders.add(db, Seen.at(place.folder, place, project))
    return project


def _is_someone_elses(folder: str, error: Unreadable) -> bool:
    """A transcript from another machine or account names folders that we will never get into."""
    is_denied = getattr(error.__cause__, "errno", None) == errno.EACCES
    return is_denied and not projects.inside(folder, str(Path.home()))
