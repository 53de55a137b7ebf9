"""The log of the background processes: capped in size, and free of conversation text."""

import logging
import os
import traceback
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from abhimem.core import files, paths
from abhimem.core.errors import AbhimemError

MAX_BYTES = 256_000
log = logging.getLogger("abhimem")
log.addHandler(logging.NullHandler())


class _PrivateLog(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return open(descriptor, "a", encoding="utf-8", errors="replace")


def start(profile: "paths.AnyPath", name: str) -> None:
    files.make_private_folder(folder := Path(profile, "logs"))
    handler = _PrivateLog(folder / f"{name}.log", "a", MAX_BYTES, 1, delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


def describe(error: BaseException) -> str:
    """Our own messages are safe to keep. Any other may quote the user, so only its place is."""
    if isinstance(error, AbhimemError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Check the path, its permissions and the disk's space."
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"Unexpected {type(error).__name__} at {places}. Please report it."
