"""The folders and the sessions that the person keeps out of the memory."""

from __future__ import annotations

import os
import sys
import zlib

from abhimem.core import files, paths
from abhimem.core.light import re
from abhimem.projects import projects
from abhimem.projects.projects import Place, Seen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from abhimem.core.settings import Settings

_BYTES_TO_THE_FIRST_ROW = 1 << 20


def entry_for(settings: Settings, place: Place, *, on_disk: bool = True) -> str | None:
    """The entry of `exclude` that holds a place, or the repository that it is a worktree of.

    `on_disk`: also if the path only leads to the same folder, by a link or in another spelling.
    """
    if not settings.exclude:
        return None
    here = place.folder, place.root
    for entry in settings.exclude:
        if any(_holds(entry, path, on_disk) for path in here):
            return entry
    for before in _earlier_sightings(settings, place):
        if before["entry"] in settings.exclude and _was_moved(before, place, on_disk):
            part = os.path.normpath(os.path.join(place.root, before["part"]))
            if any(projects.inside(path, part) for path in here):
                return before["entry"]
    marked = (
        files.read_json(mark).get("entry") for mark in _folder_marks(settings, place, on_disk)
    )
    return next((entry for entry in marked if entry in settings.exclude), None)


def add_repository(settings: Settings, place: Place, entry: str) -> None:
    """Remember a repository or folder that `entry` holds, or a part, so that it may be moved."""
    top = projects.real(entry)
    is_whole, is_part = projects.inside(place.root, top), projects.inside(top, place.root)
    if place.stamp and (is_whole or is_part):
        seen = {"entry": entry, "part": "." if is_whole else os.path.relpath(top, place.root)}
        seen |= {"root": place.root, "stamp": place.stamp, "disk": str(os.stat(place.root).st_dev)}
        name = f"{zlib.crc32(os.fsencode(place.stamp + entry)):08x}"
        files.write_json(os.path.join(_repository_folder(settings, place), name), seen)
    elif is_whole:
        # A folder's memory follows it out of the excluded one, so this must too.
        known = files.read_json(paths.known_folders(settings.profile))
        held = [Seen(path, *rest) for path, rest in known.items() if projects.inside(path, top)]
        for birth in filter(None, {place.birth, *(one.birth for one in held if not one.git)}):
            files.write_json(os.path.join(_plain_folders(settings), birth), {"entry": entry})


def remove_repository(settings: Settings, place: Place) -> None:
    for mark in _folder_marks(settings, place, on_disk=True):
        files.remove(mark)
    folder = _repository_folder(settings, place)
    for name in os.listdir(folder) if place.stamp and os.path.isdir(folder) else []:
        if _was_moved(files.read_json(file := os.path.join(folder, name)), place, on_disk=True):
            files.remove(file)


def has_session(settings: Settings, session: str) -> bool:
    mark = _session_mark(settings, session)
    if not os.path.exists(mark):
        return False
    found = files.read_json(mark)
    if "repository" not in found or found["repository"] is None:
        return True
    return any(
        entry == found.get("entry") or _holds(entry, found["repository"], on_disk=False)
        for entry in settings.exclude
    )


def add_session(settings: Settings, session: str, place: Place, entry: str) -> None:
    """Keep a session out while its folder is: a worktree may be gone by the time it is read."""
    if not os.path.exists(mark := _session_mark(settings, session)):
        files.write_json(mark, {"repository": place.root, "entry": entry})


def disable_session(settings: Settings, session: str) -> None:
    """Keep it out for good. The mark is empty, so that even a full disk has room for it."""
    files.touch(_session_mark(settings, session))


def disable_forks(settings: Settings, transcript: str | None) -> None:
    """A fork has another id, but starts with the same row."""
    with open(transcript or os.devnull, "rb") as file:
        first = re.search(rb'"uuid": ?"([\w-]+)"', file.read(_BYTES_TO_THE_FIRST_ROW))
    if first:
        disable_session(settings, first[1].decode())


def _holds(entry: str, path: str, on_disk: bool) -> bool:
    if sys.platform == "darwin" and projects.inside(projects.folded(path), projects.folded(entry)):
        return True  # also for a folder that is gone, and so can't be compared
    if projects.inside(path, entry):
        return True
    if not on_disk:
        return False
    if projects.inside(path, projects.real(entry)):
        return True
    try:
        return any(projects.is_same_folder(entry, above) for above in projects.upward(path))
    except OSError:
        return False  # we could read `path`, so a folder that is closed to us is another one


def _was_moved(before: dict[str, str], place: Place, on_disk: bool) -> bool:
    if before["stamp"] == place.stamp:
        return True
    # A move to another disk is a copy: it keeps the stamp's time, but not its inode.
    if not on_disk or os.path.exists(before["root"]):
        return False
    return before["disk"] != str(os.stat(place.root).st_dev)


def _earlier_sightings(settings: Settings, place: Place) -> list[dict[str, str]]:
    folder = _repository_folder(settings, place)
    names = os.listdir(folder) if place.stamp and os.path.isdir(folder) else []
    return [found for name in names if (found := files.read_json(os.path.join(folder, name)))]


def _folder_marks(settings: Settings, place: Place, on_disk: bool) -> list[str]:
    """Those of the folders with no git that a place is in, wherever they were when excluded."""
    if not os.path.isdir(folder := _plain_folders(settings)):
        return []
    births = {place.birth, *map(projects.birth, projects.upward(place.folder) if on_disk else ())}
    return [os.path.join(folder, name) for name in os.listdir(folder) if name in births]


def _plain_folders(settings: Settings) -> str:
    return os.path.join(settings.home, "kept-out", "folders")


def _repository_folder(settings: Settings, place: Place) -> str:
    return os.path.join(settings.home, "kept-out", "repositories", place.stamp.partition(":")[0])


def _session_mark(settings: Settings, session: str) -> str:
    return os.path.join(settings.home, "kept-out", paths.session_file_name(session))
