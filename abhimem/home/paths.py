"""Where our files live, and how they are read and written.

Hooks load this on every turn, so it keeps to the cheapest parts of the standard library.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, BinaryIO

    AnyPath = str | os.PathLike[str]


def home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("ABHIMEM_HOME") or "~/.abhimem"))


def claude_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def package() -> str:
    """The folder of the package `abhimem`."""
    return os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


def bundled(*names: str) -> str:
    """A file of hooks/, launchd/ or skills/: in the package once installed, else beside it."""
    inside = os.path.join(package(), "bundled", *names)
    return inside if os.path.exists(inside) else os.path.join(os.path.dirname(package()), *names)


def profile(root: AnyPath, user_id: str, agent_id: str | None) -> str:
    """The folder that holds one user's and agent's memory."""
    if user_id == "default" and not agent_id:
        return os.fspath(root)
    # "+" is escaped inside each id, so two pairs of ids never share a folder.
    name = "+".join(file_name(part) for part in (user_id, agent_id) if part)
    return os.path.join(root, "profiles", name)


def file_name(text: str) -> str:
    """A safe name, different for different texts even where the disk ignores case."""
    plain = b"abcdefghijklmnopqrstuvwxyz0123456789-_"
    data = text.encode(errors="backslashreplace")
    return "".join(chr(byte) if byte in plain else f"%{byte:02x}" for byte in data)


def make_private_folder(path: AnyPath) -> None:
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(os.path.abspath(path)))
        os.makedirs(path, 0o700, exist_ok=True)


def write(path: AnyPath, content: str | bytes, *, durable: bool = False) -> None:
    """Replace a file, unless it already holds just this."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as old:
        if old.read() == data:
            return
    with replacing(path, durable=durable) as new:
        new.write(data)


@contextlib.contextmanager
def replacing(path: AnyPath, *, durable: bool) -> Iterator[BinaryIO]:
    """Write a file atomically, through symlinks and keeping its mode."""
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o600
    make_private_folder(folder)
    # One draft name under a lock: a killed writer leaves no stray copy past the next write.
    draft = os.path.join(folder, f".{name}.tmp")
    guard = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network disks can't lock a folder
            fcntl.flock(guard, fcntl.LOCK_EX)
        remove(draft)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
            yield new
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


def remove(path: AnyPath) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def read_json(path: AnyPath) -> dict[str, Any]:
    """One of our own small state files. A missing or broken one is empty."""
    try:
        with open(path, "rb") as file:
            found = json.load(file)
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def write_json(path: AnyPath, value: object) -> None:
    write(path, json.dumps(value, default=str))


def decode(data: bytes) -> str:
    """Text as editors save it: UTF-8, UTF-16 or Windows-1252, with any line ending."""
    head = data[:200]
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = data.decode("utf-16", "replace")
    elif 2 * head[1::2].count(0) > len(head) // 2 and not head[::2].count(0):
        text = data.decode("utf-16-le", "replace")
    elif 2 * head[::2].count(0) > len(head) // 2 and not head[1::2].count(0):
        text = data.decode("utf-16-be", "replace")
    else:
        try:
            text = data.decode("utf-8")
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_config(root: AnyPath, *, keep: bool = False) -> dict[str, Any]:
    """The keys in config.toml, unchecked. Raises ValueError if it isn't TOML."""
    try:
        with open(os.path.join(root, "config.toml"), "rb") as file:
            text = decode(file.read())
    except FileNotFoundError:
        return {}
    # Importing tomllib would double a hook's time, so hooks `keep` the parsed form.
    cache = os.path.join(root, ".config.json")
    cached = read_json(cache)
    if cached.get("text") == text:
        return dict(cached["keys"])
    import tomllib

    keys = tomllib.loads(text)
    if keep:
        with contextlib.suppress(OSError):
            write_json(cache, {"text": text, "keys": keys})
    return keys


def read_token(folder: AnyPath) -> str:
    """The server's bearer token, made on first use."""
    path = os.path.join(folder, "token")
    make_private_folder(folder)
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        token = decode(file.read()).strip()
        if not token:
            token = os.urandom(32).hex()
            file.write(token.encode())
        return token


def reachable(host: str) -> str:
    """The address at which this machine reaches a server bound to `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1", "localhost": "127.0.0.1"}.get(host, host)
