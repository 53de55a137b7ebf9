"""Where a folder stands in its checkout. Reads git's files itself: starting git is too slow."""

from __future__ import annotations

import os
import zlib

from abhimem.core import files, paths
from abhimem.projects import projects
from abhimem.projects.projects import Place


class Checkout:
    def __init__(
        self, top: str, part: str = "", branch: str = "", is_worktree: bool = False, above: str = ""
    ) -> None:
        self.top = top  # with no git, the folder itself
        self.part = part  # the way from there to the folder
        self.branch = branch
        self.is_worktree = is_worktree  # not the main checkout
        self.above = above  # in a submodule, the top of its superproject


def at(folder: str) -> Checkout:
    folder = projects.real(folder)
    if not (top := _top(folder)):
        return Checkout(folder)
    git = os.path.join(top, ".git")
    if os.path.isfile(git):
        git = os.path.join(top, _read(git).removeprefix("gitdir:").strip())
    branch = _read(os.path.join(git, "HEAD")).strip().partition("ref: refs/heads/")[2]
    is_worktree = os.path.exists(os.path.join(git, "commondir"))
    if is_worktree and not branch:
        branch = f"worktrees/{os.path.basename(git)}/HEAD"  # git's name for its detached head
    return Checkout(top, folder[len(top) :].lstrip(os.sep), branch, is_worktree, _superproject(top))


def superproject(inner: Checkout, outer: Checkout) -> Checkout:
    """The same folder, as it stands in `outer`, which is the checkout at `inner.above`."""
    part = os.path.relpath(os.path.join(inner.top, inner.part), outer.top)
    return Checkout(outer.top, part, outer.branch, outer.is_worktree, outer.above)


def note(profile: paths.AnyPath, folder: str, found: Checkout) -> None:
    """For the service, which may not be let into the folder: see sightings.py."""
    files.write_json(_file(profile, folder), {"as_given": folder, "checkout": vars(found)})


def last_seen(profile: paths.AnyPath, folder: str) -> Checkout | None:
    found = files.read_json(_file(profile, folder))
    return Checkout(**found["checkout"]) if found.get("as_given") == folder else None


def _top(folder: str) -> str:
    tops = (top for top in projects.upward(folder) if os.path.exists(os.path.join(top, ".git")))
    top = next(tops, "")
    # A home that is kept in git is not the project of the folders in it.
    return "" if top != folder and top == projects.real("~") else top


def _superproject(top: str) -> str:
    """A repository that merely lies inside another has none."""
    above = _top(os.path.dirname(top))
    if not above or above == top:
        return ""
    entries = (line.partition("=") for line in _read(f"{above}/.gitmodules").splitlines())
    listed = [value.strip().strip('"') for key, _, value in entries if key.strip() == "path"]
    return above if os.path.relpath(top, above) in listed else ""


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1 << 20)
    except OSError:
        return ""


def _file(profile: paths.AnyPath, folder: str) -> str:
    return paths.spool(profile, "checkouts", f"{zlib.crc32(os.fsencode(folder)):08x}")


# --- What hooks have seen of each folder. A hook runs with the terminal's access. The service has
# none of that on a Mac, where reading in Documents or on the Desktop fails or waits for a dialog,
# so it goes by what the hook saw.


def note_place(profile: paths.AnyPath, folder: str, place: Place) -> None:
    files.write_json(_place_file(profile, folder), {"as_given": folder, "place": vars(place)})
    if place.stamp:
        note_repository(profile, place)


def note_repository(profile: paths.AnyPath, place: Place) -> None:
    """Its newest name and path, so that an old sighting of one of its folders undoes nothing."""
    newest = {"stamp": place.stamp, "name": place.name, "root": place.root}
    files.write_json(_place_file(profile, place.stamp), newest)


def last_place(profile: paths.AnyPath, folder: str) -> Place | None:
    found = files.read_json(_place_file(profile, folder))
    if found.get("as_given") != folder:
        return None
    place = Place(**found["place"])
    repository = files.read_json(_place_file(profile, place.stamp))
    if place.stamp and repository.get("stamp") != place.stamp:
        return None
    place.name = repository.get("name", place.name)
    place.root = repository.get("root", place.root)
    return place


def _place_file(profile: paths.AnyPath, subject: str) -> str:
    return paths.spool(profile, "folders", f"{zlib.crc32(os.fsencode(subject)):08x}")
