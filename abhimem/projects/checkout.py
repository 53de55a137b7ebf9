"""Where a folder stands in its checkout."""

from __future__ import annotations

import os
import zlib

from abhimem.core import files, paths
from abhimem.core.light import suppress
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
    with suppress(OSError):  # a folder that is closed to us stands by itself
        if top := projects.top_of(folder):
            own, common = projects.git_folders(top)
            branch = projects.read(os.path.join(own, "HEAD")).strip().partition("refs/heads/")[2]
            if branch == ".invalid":  # the references are in a table that only git reads
                branch = _branch_by_git(top)
            if own != common and not branch:
                branch = f"worktrees/{os.path.basename(own)}/HEAD"  # git's name for a detached one
            part = folder[len(top) :].lstrip(os.sep)
            return Checkout(top, part, branch, own != common, _superproject(top))
    return Checkout(folder)


def superproject(inner: Checkout, outer: Checkout) -> Checkout:
    """The same folder, as it stands in `outer`, which is the checkout at `inner.above`."""
    part = os.path.relpath(os.path.join(inner.top, inner.part), outer.top)
    return Checkout(outer.top, part, outer.branch, outer.is_worktree, outer.above)


def note(profile: paths.AnyPath, folder: str, found: Checkout) -> None:
    """For the service, which may not be let into the folder."""
    files.write_json(_file(profile, folder), {"as_given": folder, "checkout": vars(found)})


def last_seen(profile: paths.AnyPath, folder: str) -> Checkout | None:
    found = files.read_json(_file(profile, folder))
    return Checkout(**found["checkout"]) if found.get("as_given") == folder else None


def _branch_by_git(top: str) -> str:
    import subprocess

    command = ["git", "-C", top, "branch", "--show-current"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def _superproject(top: str) -> str:
    """A repository that merely lies inside another has none."""
    above = projects.top_of(os.path.dirname(top))
    if not above or above == top:
        return ""
    entries = (line.partition("=") for line in projects.read(f"{above}/.gitmodules").splitlines())
    listed = [value.strip().strip('"') for key, _, value in entries if key.strip() == "path"]
    return above if os.path.relpath(top, above) in listed else ""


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
    """Record a repository's current name and path, which override older records of its folders."""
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
