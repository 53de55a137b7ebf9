"""From what a caller names to the project or the record that is meant."""

import contextlib
import difflib
import os
import re

from abhimem.capture import archive
from abhimem.core import clients, outside, paths, rows
from abhimem.core.context import Context
from abhimem.core.database import Unwritable
from abhimem.core.errors import BadInput
from abhimem.core.records import Fact, Record
from abhimem.facts import facts
from abhimem.projects import excluded, folders, projects
from abhimem.projects.folders import Located

_REMOTE = re.compile(r"[\w-]+(\.[\w-]+)+/.")
_ALIKE_AS_A_TYPO = 0.93
_LARGEST_ID = (1 << 63) - 1  # SQLite's


def project(
    context: Context, given: "paths.AnyPath | None", *, register: bool = False
) -> str | None:
    """A project's name, from a folder in it or from its name, whole or short.

    `register` remembers the folder, as is needed when something is stored there.
    """
    if given is None:
        return None
    name = _as_text(given)
    if not _is_folder(name):
        return named(context, name)
    found = place(context, name)
    if register:
        return folders.register(context.db, context.settings, found)
    if found.change and found.change.parts and not found.is_excluded:
        # Until the repository has taken them in, no one name stands for all of its memory.
        with contextlib.suppress(Unwritable):
            return folders.register(context.db, context.settings, found)
    return found.project


def destination(context: Context, given: str, *, name_first: bool = False) -> str:
    """As `project` with `register`, but it refuses a place where no briefing would look.

    `name_first`: it was not typed in the current folder, so a name beats a folder there.
    """
    name, known = _as_text(given), all_projects(context)
    is_name = name_first and not name.startswith(("/", "~")) and _matching(name, known)
    if is_name or not _is_folder(name):
        # An older release filed notes under a remote as it was typed, such as with its `.git`.
        meant = _as_remote(name) if _REMOTE.match(name) else named(context, name)
        meant = folders.successor(context.db, meant) or meant
        if meant not in known and (hint := did_you_mean(meant, known)):
            raise BadInput(f"No known project is {meant}.{hint} If not, give its folder.")
        return meant
    found = place(context, name)
    path = found.place.folder
    if found.is_excluded:
        raise BadInput(f"{name} is excluded. Let it in first: `abhimem exclude --undo {name}`.")
    if not found.place.exists and path not in known and path not in folders.known(context.db):
        hint = did_you_mean(path, list(folders.known(context.db)))
        raise BadInput(f"There is no folder {name}.{hint} Correct the path.")
    if found.is_fresh and outside.call(path, lambda: os.path.isfile(path)):
        raise BadInput(f"{name} is a file. Give the project's folder.")
    return folders.register(context.db, context.settings, found)


def named(context: Context, name: str) -> str:
    """The project with this name, or whose name ends so. A remote need not be known yet."""
    matches = _matching(name, all_projects(context))
    if len(matches) == 1:
        return matches[0]
    if _REMOTE.match(remote := _as_remote(name)):
        return remote
    if matches:
        raise BadInput(f"{name!r:.80} may be {' or '.join(matches)}. Give the one you mean.")
    raise BadInput(
        f"{name!r:.80} is neither a folder nor the name of one known project."
        " Give the project's folder, or its remote, such as github.com/acme/shop."
    )


def did_you_mean(name: str, known: list[str]) -> str:
    """A sentence with its leading space, or nothing if `name` is like none of them."""
    alike = difflib.get_close_matches(name, known, 1, _ALIKE_AS_A_TYPO)
    alike += [one for one in known if _REMOTE.match(one) and projects.inside(name, one)]
    return f" Did you mean {alike[0]}?" if alike else ""


def all_projects(context: Context) -> list[str]:
    with_folders = {name for name, _ in folders.known(context.db).values()}
    return sorted(with_folders | set(filter(None, facts.per_project(context.db))))


def record(context: Context, id: int) -> Record:
    found = rows.get(context.db, [id]) if 0 < id <= _LARGEST_ID else []
    if not found:
        raise BadInput(f"There is no memory #{id}. Use an id that recall or list shows.")
    return found[0]


def fact(context: Context, id: int) -> Fact:
    if not isinstance(found := record(context, id), Fact):
        raise BadInput(f"#{id} is a {found.kind}. Give the id of a fact.")
    return found


def is_off(context: Context, folder: str | None, session: str | None = None) -> bool:
    """Whether a folder is excluded, or a session disabled."""
    if folder and context.settings.exclude and place(context, folder).is_excluded:
        return True
    return bool(session and excluded.has_session(context.settings, session))


def is_scripted(context: Context, session: str) -> bool:
    """Whether a program runs the session, and its words are not to count as the person's."""
    is_noted = clients.is_noted_as_script(context.profile, session)
    is_script = is_noted or archive.last_author(context.db, session) == "script"
    return is_script and not context.settings.learn_from_scripts


def places_of(context: Context, name: str) -> list[Located]:
    """The known folders that are still the project's, newest first."""
    found = []
    for seen in reversed(folders.of(context.db, name)):
        with contextlib.suppress(outside.Unreadable, OSError):
            found.append(place(context, seen.path))
    found = [one for one in found if one.project == name]
    return [one for one in found if one.place.exists] or found


def is_project_off(context: Context, given: "paths.AnyPath") -> bool:
    """A project that is given by its name is off if all of its folders are."""
    if _is_folder(name := _as_text(given)):
        return is_off(context, name)
    found = places_of(context, named(context, name)) if context.settings.exclude else []
    return bool(found) and all(one.is_excluded for one in found)


def place(context: Context, folder: str) -> Located:
    hooked = folder == context.hooked_folder or outside.would_ask(folder)
    return folders.locate(context.db, context.settings, folder, hooked=hooked)


def _as_text(given: "paths.AnyPath") -> str:
    return os.fspath(given).encode(errors="replace").decode().replace("\0", "")


def _matching(name: str, known: list[str]) -> list[str]:
    """The closest kind of match that there is: whole, then short, then in any spelling."""
    remote = _as_remote(name)
    whole = [one for one in (name, remote) if one in known]
    if whole or _REMOTE.match(remote):
        return whole[:1]
    ending = "/" + projects.folded(name).rstrip("/").removesuffix(".git")
    short = [one for one in known if projects.short_name(one) == name]
    return short or [one for one in known if projects.folded(one).endswith(ending)]


def _as_remote(name: str) -> str:
    """
    >>> {_as_remote(one) for one in ("Host.com/acme/shop.git/", "git@host.com:acme/shop")}
    {'host.com/acme/shop'}
    """
    is_git_address = ":" in name.partition("/")[0]
    return projects.remote_name(name if is_git_address else f"https://{name}")


def _is_folder(name: str) -> bool:
    # The disk is not asked about a full path: that may be a folder that is closed to us.
    return name.startswith(("/", "~")) or os.path.isdir(name)
