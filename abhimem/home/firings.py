"""When guards have fired. The hook notes it in files, since it opens no database."""

from __future__ import annotations

import contextlib
import os

from abhimem.core import files, paths


def is_first(profile: paths.AnyPath, session: str, key: str) -> bool:
    """True once for each session. Never, if that can't be noted: the guard would be a wall."""
    name = paths.session_file_name(f"{session}-{key}")
    try:
        files.make_private_folder(paths.spool(profile, "denied"))
        os.close(os.open(paths.spool(profile, "denied", name), os.O_CREAT | os.O_EXCL, 0o600))
    except OSError:
        return False
    return True


def count(profile: paths.AnyPath, key: str) -> None:
    """A byte for each time, so that two hooks at once need no lock."""
    with contextlib.suppress(OSError):
        files.make_private_folder(os.path.dirname(file := _file(profile, key)))
        with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as tally:
            tally.write(b".")


def times(profile: paths.AnyPath, key: str) -> int:
    file = _file(profile, key)
    return os.path.getsize(file) if os.path.exists(file) else 0


def _file(profile: paths.AnyPath, key: str) -> str:
    return paths.spool(profile, "fired", paths.session_file_name(key))
