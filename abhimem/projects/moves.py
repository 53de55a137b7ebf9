"""Whose memory a place has when it is new, has moved, or has another remote than before.

A repository is followed by its stamp and its remote. A folder with no git is known only by its
path, so after a move it needs `abhimem move --from`.
"""

from __future__ import annotations

import os

from abhimem.core.light import re
from abhimem.projects import projects
from abhimem.projects.projects import Change, Place, Seen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from abhimem.projects.projects import Known

_LONGEST_CLONE = 3600  # seconds


def locate(place: Place, known: Known, exclude: Sequence[str] = ()) -> tuple[str, Change | None]:
    """The project that a place's memory is filed under, and any change that is due.

    No folder of `exclude` is taken in by a repository above it.
    """
    if not place.exists:
        for parent in projects.upward(place.folder):
            if parent in known and (parent == place.folder or not projects.exists(parent)):
                return known[parent][0], None
    if _is_settled(place, known):
        return place.name, None
    seen = [Seen(path, *rest) for path, rest in known.items()]
    if not place.exists and any(one.project == place.folder for one in seen):
        return place.folder, None
    change = _own(place, seen)
    parts = projects_in(place, seen, exclude)
    parts = {part: top for part, top in parts.items() if part not in (change.project, change.old)}
    around = [part for part, top in parts.items() if projects.inside(place.folder, top)]
    nearest = max(around, key=lambda part: len(parts[part]), default=None)
    if parts and holds_separate_projects(place.root, seen):
        if nearest:
            change = Change(nearest)
            change.stays_apart = True
    else:
        change.parts = {part: os.path.relpath(top, place.root) for part, top in parts.items()}
    is_due = change.old or change.parts or change.stays_apart
    return nearest or change.old or change.project, change if is_due else None


def last_known(place: Place, known: Known) -> str:
    """A place's project, as far as that can be told without a look at the disk."""
    for path in (place.root, place.folder):
        if path in known:
            seen = Seen(path, *known[path])
            return seen.project if seen.is_of(place) and seen.name == place.name else place.name
    twins = (Seen(path, *rest) for path, rest in reversed(list(known.items())))
    return next((one.project for one in twins if _is_twin(one, place)), place.name)


def were_made_together(first: str, second: str) -> bool:
    """Whether two stamps have one time, which a backup or a sync may have cut to fewer digits.

    >>> [were_made_together("17250001000:7", f"17{cut:0<9}:8") for cut in (0, 25, 3)]
    [True, True, False]
    """
    times = (stamp.partition(":")[0] for stamp in (first, second))
    rough, exact = sorted(times, key=lambda time: len(time.rstrip("0")))
    return rough[:-9] == exact[:-9] and exact.startswith(rough.rstrip("0"))


def _is_settled(place: Place, known: Known) -> bool:
    usual = [place.name, Seen.at(place.root, place, place.name).stamp]
    if any(list(known.get(path, ())) != usual for path in (place.root, place.folder)):
        return False
    below = place.root + os.sep
    return not place.stamp or not any(name.startswith(below) for name, _ in known.values())


def _own(place: Place, seen: list[Seen]) -> Change:
    here = _at(place.root, seen)
    if not here or not here.is_of(place):
        return _follow(place, seen) or Change(_newcomers_project(place, here, seen))
    if here.name != place.name and here.project != place.name:
        if not place.stamp or (here.path != place.root and here.name == here.path):
            return Change(here.project)  # its path is only spelled otherwise
        return _with_new_remote(place, here, seen)
    if place.name == place.root and _is_alias(here):
        return _follow(place, seen) or Change(here.project)  # it may have been moved back
    return Change(here.project)


def _follow(place: Place, seen: list[Seen]) -> Change | None:
    """If this very folder or clone was seen at another path."""
    twins = [one for one in seen if one.path != place.root and _is_twin(one, place)]
    if not twins:
        return None
    before = min(reversed(twins), key=_is_alias)
    try:
        still_there = {projects.identify(one.path).root for one in twins if _is_there(one)}
        for root in still_there - {place.root}:
            # A snapshot of a disk has the same inodes, and is a copy like any other.
            is_copy = projects.exists(place.root) and not projects.is_same_folder(root, place.root)
            return None if is_copy else Change(before.project)
    except OSError:
        return Change(before.project)  # the old path may well be there, so nothing is renamed
    if before.name == place.name:
        return Change(before.project)
    if place.name == place.root and before.name.startswith(os.sep):
        if _is_alias(before):
            return Change(before.project)
        return _renamed(place, before, seen, has_moved=True)
    return _with_new_remote(place, before, seen)


def _with_new_remote(place: Place, before: Seen, seen: list[Seen]) -> Change:
    """Either the project was renamed, or a copy has become another one."""
    clones = [one for one in seen if one.project == before.project]
    if not _is_alias(before):
        clones = [one for one in clones if not _is_alias(one)]
    if not _takes_along(place, clones):
        return Change(place.name)
    # The old path must go on leading to the project, and not pass for another of its clones.
    has_moved = before.name.startswith(os.sep) and not projects.inside(before.path, place.root)
    return _renamed(place, before, seen, has_moved=has_moved)


def _renamed(place: Place, before: Seen, seen: list[Seen], *, has_moved: bool) -> Change:
    name = _free_name(place, [one for one in seen if one.project != before.project])
    return Change(name, None if name == before.project else before.project, has_moved=has_moved)


def _takes_along(place: Place, clones: list[Seen]) -> bool:
    """Whether the project's other clones have all changed over too, or are gone.

    A missing clone may only have moved, so a copy of it doesn't take the project's memory.
    """
    is_first = clones[0].is_of(place)
    for clone in clones:
        if clone.is_of(place):
            continue
        try:
            other = projects.identify(clone.path)
        except OSError:
            return False
        if not clone.is_of(other):
            if not is_first and not _was_cloned_after(place, clone.git):
                return False
        elif other.name != place.name:
            return False
    return True


def _was_cloned_after(place: Place, stamp: str) -> bool:
    """A copy has the original's log, which starts no later than the original was made."""
    first = projects.read(os.path.join(place.root, ".git", "logs", "HEAD")).partition("\n")[0]
    cloned, made = re.search(r"> (\d+) \S+\tclone:", first), stamp.partition(":")[0]
    return bool(cloned and made.isdigit() and int(cloned[1]) > int(made) / 1e9 + _LONGEST_CLONE)


def _newcomers_project(place: Place, here: Seen | None, seen: list[Seen]) -> str:
    """A new folder at a known path gets the old one's memory only if it may be a restored copy."""
    if here and here.name == place.name and not _is_alias(here) and _may_be_restored(here, place):
        return here.project
    return _free_name(place, seen)


def _may_be_restored(before: Seen, place: Place) -> bool:
    return not before.birth or not place.birth or were_made_together(before.git, place.stamp)


def _free_name(place: Place, seen: list[Seen]) -> str:
    """The place's project name, with a number added if another project has that path as name."""
    if place.name != place.root:
        return place.name
    taken = {one.project for one in seen if projects.is_named_after(one.path, place.root)}
    names = [place.name, *(f"{place.name} <{number}>" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name not in taken)


def _is_twin(seen: Seen, place: Place) -> bool:
    is_another_folder = seen.birth and place.birth and seen.birth != place.birth
    return ":" in seen.git and seen.git == place.stamp and not is_another_folder


def _is_there(seen: Seen) -> bool:
    return _is_twin(seen, projects.identify(seen.path))


def _is_alias(seen: Seen) -> bool:
    """Its memory has gone to a project of another name."""
    return not projects.is_named_after(seen.project, seen.name)


def _at(root: str, seen: list[Seen]) -> Seen | None:
    """On a Mac, one folder goes by names that differ in case or in Unicode form."""
    wanted = projects.folded(root)
    alike = [one for one in seen if projects.folded(one.path) == wanted]
    spelled_otherwise = (one for one in alike if projects.is_same_folder(one.path, root))
    return next((one for one in alike if one.path == root), None) or next(spelled_otherwise, None)


# --- The folders that were projects of their own, and are now in a repository.

_MANY_REPOSITORIES = 2  # one may be a dependency that was cloned into the project


def projects_in(place: Place, seen: list[Seen], exclude: Sequence[str]) -> dict[str, str]:
    """The folder of each project above which this repository has been made."""
    if not place.stamp or not place.exists or projects.inside(projects.real("~"), place.root):
        return {}
    own = [one for one in seen if _is_own_project(one)]
    found = {one.project: one.path for one in own if _has_joined(one, place)}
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
    if not projects.inside(place.folder, seen.path):  # no need to check a folder that we are in
        try:
            now = projects.identify(seen.path)
        except OSError:
            return False
        if not now.exists or now.root != place.root:
            return False
    # A clone that was put in its place may have a folder of the same name.
    birth = projects.birth(seen.path)
    return birth == seen.birth if birth and seen.birth else not seen.git


def _is_below(path: str, top: str) -> bool:
    return path != top and projects.inside(path, top)
