"""Changing which folders are kept out. Both return the folder's real path."""

import os

from abhimem import config
from abhimem.errors import BadInput
from abhimem.home import projects, setting_values
from abhimem.home.settings import read_file


def add(folder: str) -> str:
    home, path = config.load().home, projects.real(folder)
    is_there = bool(folder) and os.path.isdir(path)
    if not is_there and not os.path.isabs(os.path.expanduser(folder)):
        raise BadInput(f"There is no folder {path}. Check the path, or give it in full.")
    others = [entry for entry in _saved(home) if projects.real(entry) != path]
    config.save(home, {"exclude": [*others, path]})
    return path


def undo(folder: str) -> str:
    home, path = config.load().home, projects.real(folder)
    saved = _saved(home)
    others = [entry for entry in saved if projects.real(entry) != path]
    if len(others) == len(saved):
        raise BadInput(f"{path} is not excluded. These are: {', '.join(saved) or 'none'}.")
    config.save(home, {"exclude": others})
    return path


def _saved(home: str) -> list[str]:
    """Those in the file alone: what the environment adds is not ours to save."""
    return list(setting_values.check("exclude", read_file(home).get("exclude", []), ""))
