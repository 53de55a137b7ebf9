"""Changing which folders are kept out. Both return the folder's real path."""

import contextlib
import itertools
import os
from collections.abc import Iterator

from abhimem.core import config
from abhimem.core.errors import BadInput
from abhimem.core.settings import Settings, check, read_file
from abhimem.projects import excluded, projects

_MOST_SEARCHED = 50_000  # folders, for repositories in an excluded one; hooks note any others


def add(folder: str) -> str:
    settings, path = config.load(), projects.real(folder)
    is_there = bool(folder) and os.path.isdir(path)
    if not is_there and not os.path.isabs(os.path.expanduser(folder)):
        raise BadInput(f"There is no folder {path}. Check the path, or give it in full.")
    others = [entry for entry in _saved(settings) if not _is_same(entry, path)]
    config.save(settings.home, {"exclude": [*others, path]})
    for top in [path, *_repositories_in(path)]:
        with contextlib.suppress(OSError):
            excluded.add_repository(settings, projects.identify(top), path)
    return path


def undo(folder: str) -> str:
    settings, path = config.load(), projects.real(folder)
    saved = _saved(settings)
    others = [entry for entry in saved if not _is_same(entry, path)]
    if len(others) < len(saved):
        config.save(settings.home, {"exclude": others})
        return path
    place = projects.identify(path)
    entry = excluded.entry_for(settings, place)
    if not entry or any(projects.inside(one, projects.real(entry)) for one in (path, place.root)):
        raise BadInput(f"{path} is not excluded. These are: {', '.join(saved) or 'none'}.")
    excluded.remove_repository(settings, place)  # it was moved here from an excluded folder
    return path


def _repositories_in(path: str) -> Iterator[str]:
    for parent, folders, _ in itertools.islice(os.walk(path), _MOST_SEARCHED):
        if ".git" in folders:
            yield parent
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]


def _is_same(entry: str, path: str) -> bool:
    with contextlib.suppress(OSError):
        return projects.real(entry) == path or projects.is_same_folder(entry, path)
    return False


def _saved(settings: Settings) -> list[str]:
    """Those in the file alone: what the environment adds is not ours to save."""
    return list(check("exclude", read_file(settings.home).get("exclude", []), ""))
