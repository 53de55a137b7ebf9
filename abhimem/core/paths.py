"""Where our files live, and those of Claude Code and Codex."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    AnyPath = str | os.PathLike[str]


def home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("ABHIMEM_HOME") or "~/.abhimem"))


def claude_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def codex_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex"))


def package() -> str:
    """The folder of the package `abhimem`."""
    return os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


def bundled(*names: str) -> str:
    """A file that ships with the code: in the package once installed, else beside it."""
    inside = os.path.join(package(), "bundled", *names)
    return inside if os.path.exists(inside) else os.path.join(os.path.dirname(package()), *names)


def profile(root: AnyPath, user_id: str, agent_id: str | None) -> str:
    """The folder that holds one user's and agent's memory."""
    if user_id == "default" and not agent_id:
        return os.fspath(root)
    # "+" is escaped inside each id, so two pairs of ids never share a folder.
    name = "+".join(file_name(part) for part in (user_id, agent_id) if part)
    return os.path.join(root, "profiles", name)


def spool(profile: AnyPath, *names: str) -> str:
    """Where hooks, worker and server leave each other small files. None holds conversation text."""
    return os.path.join(profile, "spool", *names)


def install_record(root: AnyPath) -> str:
    """What `abhimem install` did, for the next install, the hook and uninstall."""
    return os.path.join(root, "installed.json")


def known_folders(profile: AnyPath) -> str:
    """A copy of the database's table of folders, for the hook."""
    return os.path.join(profile, ".folders.json")


def session_file_name(session: str) -> str:
    return file_name(session)[-200:] or "none"


def file_name(text: str) -> str:
    """A safe name, different for different texts even where the disk ignores case."""
    plain = b"abcdefghijklmnopqrstuvwxyz0123456789-_"
    data = text.encode(errors="backslashreplace")
    return "".join(chr(byte) if byte in plain else f"%{byte:02x}" for byte in data)
