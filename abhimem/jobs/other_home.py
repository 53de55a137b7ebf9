"""What the projects of an export are called here, when it was made under another home."""

import os
import re
import shlex

from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.outside import Unreadable
from abhimem.projects import folders, moves, projects
from abhimem.projects.projects import Seen

_USUAL_HOME = re.compile(r"(/Users/(?!Shared/)[^/]+|(/var|/usr)?/home/[^/]+|/root)(?=/)")
_MOST_NAMED = 5


def names_here(
    context: Context, exported: list[Seen], home: str | None
) -> tuple[dict[str, str], list[str]]:
    """The new name of each project that has one, and what the person is to be told.

    A project with no remote is the folder at the same path below this home. Without `home`,
    the export's is told from the look of each path.
    """
    names, notices, unplaced = _moved_before(context.db, exported), [], []
    for seen in exported:
        is_top = seen.path == seen.name and projects.is_named_after(seen.project, seen.path)
        if not is_top or seen.project in names or not (path := _path_here(seen.path, home)):
            continue
        if not (project := _synced(context, seen, path)):
            unplaced.append(seen.project)
        elif project != seen.project:
            names[seen.project] = project
            notices.append(f"The memory of {seen.project} is that of {project} here.")
    if unplaced:
        more = f" and {len(unplaced) - _MOST_NAMED} more" if len(unplaced) > _MOST_NAMED else ""
        notices.append(
            f"No folder here is known to be {', '.join(unplaced[:_MOST_NAMED])}{more}. To have one"
            f" briefed, name it: `abhimem move --from {shlex.quote(unplaced[0])} --project DIR`."
        )
    return names, notices


def _moved_before(db: Database, exported: list[Seen]) -> dict[str, str]:
    """Those whose very folder is known here, and whose memory has gone to another name."""
    known, names = folders.known(db), {}
    for theirs in exported:
        if theirs.path in known and not folders.has(db, theirs.project):
            ours = Seen(theirs.path, *known[theirs.path])
            is_same = (ours.git, ours.birth, ours.name) == (theirs.git, theirs.birth, theirs.name)
            if is_same and projects.is_named_after(theirs.project, theirs.name):
                names[theirs.project] = ours.project
    return names


def _path_here(path: str, home: str | None) -> str | None:
    """None unless the path is in another home."""
    ours = projects.real("~")
    if not home and (usual := _USUAL_HOME.match(path)) and not os.path.exists(usual[0]):
        home = usual[0]
    if not home or path == home or not projects.inside(path, home) or projects.inside(path, ours):
        return None
    return os.path.join(ours, os.path.relpath(path, home))


def _synced(context: Context, theirs: Seen, path: str) -> str | None:
    """The project of the folder at `path`, unless anything speaks against its being theirs."""
    try:
        found = folders.locate(context.db, context.settings, path)
    except (Unreadable, OSError, ValueError):  # the export may hold a path that no disk takes
        return None
    place = found.place
    if not place.exists or found.is_excluded or place.root != place.folder:
        return None
    if theirs.git and place.stamp:
        is_same = moves.were_made_together(theirs.git, place.stamp)
    else:
        is_same = place.name == place.folder  # a sync may leave .git out
    return folders.register(context.db, context.settings, found) if is_same else None
