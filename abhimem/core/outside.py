"""Reading and writing outside our own folder, where a call may be refused, or may never return.

On a Mac the service has none of the terminal's grants. In Documents, Desktop, Downloads and iCloud
a call fails, or waits for a dialog that nobody answers. So each has a deadline, and none is made
while the database is locked.
"""

import errno
import io
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path

from abhimem.core import paths
from abhimem.core.errors import BadInput
from abhimem.core.records import T
from abhimem.projects import projects

SECONDS = 2.0
_REMEDY = (
    "Check its permissions. On a Mac, allow abhimem's Python under System Settings, Privacy &"
    " Security, Files & Folders; `abhimem doctor` shows what the server can read."
)
UNDER_LAUNCHD = "ABHIMEM_UNDER_LAUNCHD"  # set by the service, so that its workers know too
_PROTECTED = ("~/Documents", "~/Desktop", "~/Downloads", "~/Library", "/Volumes")
_NOT_DOWNLOADED = 0x40000000  # macOS's SF_DATALESS
_stuck: dict[str, threading.Thread] = {}


class Unreadable(BadInput):
    """It is there, but not for this process. That is never taken for its being absent."""


def call(path: "paths.AnyPath", action: Callable[[], T], seconds: float | None = None) -> T:
    """Do something at `path`. While an earlier call there is stuck, this one fails at once."""
    name = os.fspath(path)
    try:
        if name in _stuck and _stuck[name].is_alive():
            raise TimeoutError
        thread, result = in_thread(action)
        try:
            return result.result(seconds or SECONDS)
        except TimeoutError:
            _stuck[name] = thread
            raise
    except TimeoutError:
        raise Unreadable(f"{name} does not answer: a dialog may be waiting. {_REMEDY}") from None
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.EDEADLK):
            raise
        raise Unreadable(f"{error.filename or name}: {error.strerror}. {_REMEDY}") from error


def would_ask(path: str) -> bool:
    """Whether a look there may raise a dialog. What is merely nice to know is not worth one."""
    tops = (os.path.expanduser(top) for top in _PROTECTED)
    return UNDER_LAUNCHD in os.environ and any(projects.inside(path, top) for top in tops)


def in_thread(action: Callable[[], T]) -> tuple[threading.Thread, Future[T]]:
    """Unlike a pool's, this thread doesn't keep the process from ending."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(action())
        except Exception as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread, result


def check(path: "paths.AnyPath") -> None:
    """Raises unless this file or folder can be opened."""
    call(path, lambda: os.close(os.open(path, os.O_RDONLY)))


def is_placeholder(path: Path) -> bool:
    """Whether iCloud holds the content, so that reading the file would wait for a download."""
    return path.suffix == ".icloud" or bool(getattr(path.stat(), "st_flags", 0) & _NOT_DOWNLOADED)


def walk(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """As os.walk, which would pass in silence over a folder that refuses us."""

    def unless_gone(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise error

    return os.walk(folder, onerror=unless_gone)


# --- Text from files that people save themselves. Our own files, and Claude Code's, are UTF-8.

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def as_saved(data: bytes) -> str:
    r"""
    >>> as_saved(b"caf\xe9\r\n")
    'café\n'
    """
    import chardet

    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"] or "cp1252", "replace").read()
