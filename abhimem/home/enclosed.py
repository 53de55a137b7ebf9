"""The folders that were projects of their own, and are now in a repository."""

from __future__ import annotations

import os

from abhimem.home import projects
from abhimem.home.projects import Place, Seen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_MANY_REPOSITORIES = 2  # one may be a dependency that was cloned into the project


def projects_in(place: Place, seen: list[Seen], exclude: Sequence[str]) -> dict[str, str]:
    """Each one's folder. One that was moved here is found only from inside it."""
    if not place.stamp or not place.exists or projects.inside(projects.real("~"), place.root):
        return {}
    own = [one for one in seen if _is_own_project(one)]
    found = {one.project: one.path for one in own if _has_joined(one, place)}
    by_birth = {one.birth: one for one in own if one.birth and one.birth != place.birth}
    for folder in projects.upward(place.folder):
        before = by_birth.get(projects.birth(folder)) if _is_below(folder, place.root) else None
        if before and not _is_copied_from(before.path, folder):
            found[before.project] = folder
    entries = [projects.folded(one) for entry in exclude for one in (entry, projects.real(entry))]
    return {
        project: folder
        for project, folder in found.items()
        if not any(projects.inside(projects.folded(folder), entry) for entry in entries)
    }


def holds_separate_projects(root: str, seen: list[Seen]) -> bool:
    """Whether this is a folder such as ~/code, whose contents are unrelated."""
    folders = {one.path for one in seen if _is_below(one.path, root)}
    try:
        folders |= {os.path.join(root, name) for name in os.listdir(root)}
    except OSError:
        return True
    repositories = [one for one in folders if os.path.isdir(os.path.join(one, ".git"))]
    return len(repositories) >= _MANY_REPOSITORIES


def _is_own_project(seen: Seen) -> bool:
    return all(projects.is_named_after(name, seen.name) for name in (seen.path, seen.project))


def _has_joined(seen: Seen, place: Place) -> bool:
    if not _is_below(seen.path, place.root):
        return False
    if not projects.inside(place.folder, seen.path):  # else the place itself shows that it has
        try:
            now = projects.identify(seen.path)
        except OSError:
            return False
        if not now.exists or now.root != place.root:
            return False
    # A clone that was put in its place may have a folder of the same name.
    birth = projects.birth(seen.path)
    return birth == seen.birth if birth and seen.birth else not seen.git


def _is_copied_from(old: str, folder: str) -> bool:
    """A snapshot of a disk has the same inodes."""
    return old != folder and projects.birth(old) == projects.birth(folder)


def _is_below(path: str, top: str) -> bool:
    return path != top and projects.inside(path, top)
