"""From what a caller names to the project or the record that is meant."""

import contextlib
import os
import re

from abhimem.capture import places
from abhimem.capture.places import Located
from abhimem.errors import BadInput
from abhimem.home import excluded, paths, projects
from abhimem.jobs.context import Context
from abhimem.records import Record
from abhimem.store import facts, folders, rows
from abhimem.store.database import Unwritable

_REMOTE = re.compile(r"[\w-]+(\.[\w-]+)+/.")
_LARGEST_ID = (1 << 63) - 1  # SQLite's


def project(
    context: Context, given: "paths.AnyPath | None", *, register: bool = False
) -> str | None:
    """A project's name, from a folder in it or from its name, whole or short.

    `register` remembers the folder, as is needed when something is stored there.
    """
    if given is None:
        return None
    name = os.fspath(given).encode(errors="replace").decode().replace("\0", "")
    # The disk is not asked about a full path: that may be a folder that is closed to us.
    if not name.startswith(("/", "~")) and not os.path.isdir(name):
        names = all_projects(context)
        if name in names:
            return name
        short = [known for known in names if projects.short_name(known) == name]
        if len(short) == 1:
            return short[0]
        if _REMOTE.match(name):
            return name.lower()
        raise BadInput(
            f"{name!r:.80} is neither a folder nor the name of one known project."
            " Give the project's folder, or its remote, such as github.com/acme/shop."
        )
    found = _locate(context, name)
    if register:
        return places.register(context.db, context.settings, found)
    if found.change and found.change.parts and not found.is_excluded:
        # Until the repository has taken them in, no one name stands for all of its memory.
        with contextlib.suppress(Unwritable):
            return places.register(context.db, context.settings, found)
    return found.project


def all_projects(context: Context) -> list[str]:
    named = {name for name, _ in folders.known(context.db).values()}
    return sorted(named | set(filter(None, facts.per_project(context.db))))


def record(context: Context, id: int, kind: str | None = None) -> Record:
    found = rows.get(context.db, [id]) if 0 < id <= _LARGEST_ID else []
    if not found:
        raise BadInput(f"There is no memory #{id}. Use an id that recall or list shows.")
    if kind and found[0].kind != kind:
        raise BadInput(f"#{id} is a {found[0].kind}. Give the id of a {kind}.")
    return found[0]


def is_off(context: Context, folder: str | None, session: str | None = None) -> bool:
    """Whether a folder is excluded, or a session disabled."""
    if folder and context.settings.exclude and _locate(context, folder).is_excluded:
        return True
    return bool(session and excluded.has_session(context.settings, session))


def _locate(context: Context, folder: str) -> Located:
    hooked = folder == context.hooked_folder
    return places.locate(context.db, context.settings, folder, hooked=hooked)
