"""Where in its repository something was said: in which package, and on which unmerged branch."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from abhimem.core import outside, paths
from abhimem.core.context import Context
from abhimem.core.outside import Unreadable
from abhimem.core.records import Message, Statement, T
from abhimem.projects import checkout
from abhimem.projects.checkout import Checkout
from abhimem.repo import git
from abhimem.text import cues
from abhimem.text.cues import cue

_SECONDS_FOR_GIT = 30


class Situation(NamedTuple):
    at: Checkout
    package: str | None = None
    branch: str | None = None


def folder_named(given: "paths.AnyPath | None") -> str | None:
    """None if it is a project's name instead."""
    name = os.fspath(given or "").replace("\0", "")
    return name if name.startswith(("/", "~")) or os.path.isdir(name) else None


def checkout_of(context: Context, folder: str, *, hooked: bool = False) -> Checkout:
    """`hooked`: what a hook last saw there will do, and spares us the disk."""
    seen = checkout.last_seen(context.profile, folder)
    if seen and (hooked or folder == context.hooked_folder):
        return seen
    return look(folder, partial(checkout.at, folder)) or seen or Checkout(folder)


def message(context: Context, said: Message) -> Message:
    if not said.cwd:
        return said
    found = _situation(context, said.cwd, said.branch)
    return replace(said, package=_package_meant(said.text, found), branch=found.branch)


def learned(context: Context, said: Statement, source: Message) -> Statement:
    return _placed(said, _situation(context, source.cwd, source.branch)) if source.cwd else said


def given(context: Context, said: Statement, folder: str) -> Statement:
    """For a fact that is handed in now."""
    at = checkout_of(context, folder)
    return _placed(said, _look_around(at, at.branch))


def look(folder: str, action: Callable[[], T], seconds: float | None = None) -> T | None:
    """None if the folder is closed to us."""
    try:
        return outside.call(folder, action, seconds)
    except (Unreadable, OSError):
        return None


def ask_git(top: str, action: Callable[[], T]) -> T | None:
    """As `look`, with more time once the folder has shown that it answers."""
    answers = look(top, partial(os.listdir, top)) is not None
    return look(top, action, _SECONDS_FOR_GIT) if answers else None


def _situation(context: Context, folder: str, branch: str | None) -> Situation:
    if (folder, branch) not in context.situations:
        at = checkout_of(context, folder, hooked=True)
        # Not every source tells the branch, but a worktree mostly stays on one.
        name = branch if branch and branch != "HEAD" else at.branch if at.is_worktree else ""
        context.situations[folder, branch] = _look_around(at, name)
    known: Situation = context.situations[folder, branch]
    return known


def _look_around(at: Checkout, branch: str) -> Situation:
    package = look(at.top, partial(package_around, at.top, at.part)) if at.part else None
    if not branch:
        return Situation(at, package)
    unmerged = ask_git(at.top, partial(git.is_unmerged, at.top, branch))
    is_unknown = unmerged is None and branch not in git.MAIN_LINES
    return Situation(at, package, branch if unmerged or is_unknown else None)


def _placed(said: Statement, found: Situation) -> Statement:
    """It is limited to a package only if its words say so."""
    if not said.project:
        return said
    top, folder = found.at.top, None
    if name := package_name_in(said.text):
        folder = look(top, partial(packages_named, top, name))
    if not folder and cues.points_at_package(said.quote or said.text):
        folder = found.package or found.at.part or None
    package = folder or _package_meant(said.text, found)
    return replace(said, branch=found.branch, package=package, folder=folder)


def _package_meant(text: str, found: Situation) -> str | None:
    """The one that the words name, else the one in which they were said."""
    top, names = found.at.top, {package_name_in(text), *packages_mentioned_in(text)}
    named = {look(top, partial(packages_named, top, name)) for name in names if name} - {None}
    return named.pop() if len(named) == 1 else found.package


# --- The packages of a monorepo: the folders below its top that have a manifest of their own.

_MANIFESTS = (
    "package.json deno.json pyproject.toml setup.py requirements.txt Cargo.toml go.mod pom.xml"
    " build.gradle build.gradle.kts Gemfile composer.json mix.exs pubspec.yaml Package.swift"
    " project.json *.csproj"
).split()
_NOT_OURS = {"node_modules", ".claude", ".worktrees"}
_KIND = r"\s+(?:package|app|service|crate)\b"
_NAME = r"""(?:the\s+)? [`'"]? (?:\./|@)? (?P<name> \w[\w.-]*\w (?:/\w(?:[\w.-]*\w)?)* )"""
_IN = r"\b(?:in|inside|under|for) \s+"
# How a sentence opens that is about one: "In packages/web…", "for the api service…".
_OPENING = cue(rf"""
    \W* {_IN} {_NAME} (?= [/`'",] | {_KIND} | \s+(?:we|always|never|use|don.?t)\b )
""")
_MENTION = cue(rf"(?: ^\W* | {_IN} ) {_NAME} (?P<kind> [/`] | {_KIND} )?")
# Not "the types live in packages/shared", which is for every package to know.
_TELLS_OF_A_CHOICE = cue(r"\b(?:us(?:e[sd]?|ing)|switch|migrat|prefer)")
_LOOKED_AT, _DEPTHS = 400, ("", "*/", "*/*/")


def package_around(top: str, part: str) -> str | None:
    """The package that holds a folder. Both are paths from `top`."""
    above = [folder for folder in (Path(part), *Path(part).parents) if folder.name]
    return next((str(folder) for folder in above if _is_package(Path(top, folder))), None)


def package_name_in(text: str) -> str | None:
    """
    >>> package_name_in("In packages/web we use vitest"), package_name_in("We use vitest")
    ('packages/web', None)
    """
    return found["name"] if (found := _OPENING.match(text[:_LOOKED_AT])) else None


def packages_mentioned_in(text: str) -> list[str]:
    """Other names of what a sentence may be about.

    >>> list(map(packages_mentioned_in, ["We use jest in apps/api.", "The api package uses jest"]))
    [['apps/api'], ['api']]
    """
    found = (
        _MENTION.finditer(text[:_LOOKED_AT]) if _TELLS_OF_A_CHOICE.search(text[:_LOOKED_AT]) else ()
    )
    return [one["name"] for one in found if one["kind"] or "/" in one["name"]]


def packages_named(top: str, name: str) -> str | None:
    """The folder with that path, or the one package with that name."""
    if "/" in name and Path(top, name).is_dir():
        return name
    last = name.rpartition("/")[2]  # as in @acme/api
    found = [one for depth in _DEPTHS for one in Path(top).glob(depth + last) if _is_package(one)]
    found = [one for one in found if not _NOT_OURS & set(one.relative_to(top).parts)]
    return str(found[0].relative_to(top)) if len(found) == 1 else None


def _is_package(folder: Path) -> bool:
    return any(any(folder.glob(n)) for n in _MANIFESTS)
