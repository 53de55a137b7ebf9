"""Reading and writing our own small files: privately, and all or nothing."""

from __future__ import annotations

import codecs
import fcntl
import os

from abhimem.core.light import from_json, suppress, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from abhimem.core.paths import AnyPath


def make_private_folder(path: AnyPath) -> None:
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(os.path.abspath(path)))
        os.makedirs(path, 0o700, exist_ok=True)


def write(path: AnyPath, content: str | bytes, *, durable: bool = False) -> None:
    """Replace a file, unless it already holds just this."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with suppress(FileNotFoundError), open(path, "rb") as old:
        if old.read() == data:
            return
    replace(path, [data], durable=durable)


def replace(path: AnyPath, pieces: Iterable[bytes], *, durable: bool) -> None:
    """Write a file atomically, through symlinks and keeping its mode."""
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o600
    make_private_folder(folder)
    # One draft name under a lock: a killed writer leaves no stray copy past the next write.
    draft = os.path.join(folder, f".{name}.tmp")
    guard = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network disks can't lock a folder
            fcntl.flock(guard, fcntl.LOCK_EX)
        remove(draft)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
            new.writelines(pieces)
            new.flush()
            os.fchmod(new.fileno(), mode)
            if durable:
                os.fsync(new.fileno())
        os.replace(draft, path)
    except BaseException:
        remove(draft)
        raise
    finally:
        os.close(guard)


def touch(path: AnyPath) -> None:
    """Make an empty file. That takes no block, so it mostly works on a full disk too."""
    make_private_folder(os.path.dirname(path))
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))


def remove(path: AnyPath) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def read_json(path: AnyPath) -> dict[str, Any]:
    """One of our own small state files. A missing or broken one is empty."""
    try:
        with open(path, "rb") as file:
            found = from_json(file.read())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def write_json(path: AnyPath, value: object) -> None:
    write(path, to_json(value))


def read_token(folder: AnyPath) -> str:
    """The server's bearer token, made on first use."""
    path = os.path.join(folder, "token")
    if token := _text_of(path):
        return token
    make_private_folder(folder)
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        token = _text_of(path)  # another process may have been quicker
        if not token:
            token = os.urandom(32).hex()
            file.write(token.encode())
        return token


def _text_of(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().removeprefix(codecs.BOM_UTF8).decode(errors="replace").strip()
    except FileNotFoundError:
        return ""


def modified(path: AnyPath) -> float:
    """When a file last changed, or 0 if there is none."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0
