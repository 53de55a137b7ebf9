"""Which project a folder belongs to. Reads git's files itself: starting git is too slow."""

from __future__ import annotations

import fcntl
import os
import sys
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    Known = Mapping[str, Sequence[str]]  # the [project, Seen.stamp] of each folder, oldest first

_GET_GENERATION = 0x80087601  # Linux's FS_IOC_GETVERSION


class Place:
    """What the disk says of a folder."""

    def __init__(
        self, folder: str, name: str, root: str, stamp: str, exists: bool = True, birth: str = ""
    ) -> None:
        self.folder = folder  # its real path
        self.name = name  # its `origin`, else its main checkout, else the folder
        self.root = root  # the main checkout
        self.stamp = stamp  # tells this clone from any other, wherever it is moved; "" if no git
        self.exists = exists
        self.birth = birth  # tells `root` from any other folder; "" if the disk can't


class Seen:
    """A known folder, and what the disk said of it at the time."""

    def __init__(self, path: str, project: str, stamp: str) -> None:
        self.path, self.project = path, project
        self.git, _, rest = stamp.partition("|")
        self.birth, _, name = rest.partition("|")
        self.name = name or project  # they differ once its memory has gone to another name

    @classmethod
    def at(cls, path: str, place: Place, project: str) -> Seen:
        return cls(path, project, f"{place.stamp}|{place.birth}|{place.name}")

    @property
    def stamp(self) -> str:
        name = "" if self.name == self.project else self.name
        return f"{self.git}|{self.birth}|{name}" if self.birth or name else self.git

    def is_of(self, place: Place) -> bool:
        """Whether a place at this path is still what was seen here."""
        # The first release's stamps had no inode.
        if self.git and self.git in (place.stamp, place.stamp.partition(":")[0]):
            return True
        if self.birth and place.birth:
            return self.birth == place.birth and (not self.git or self.name == place.name)
        return not self.git  # a folder that had no git may have got it since


class Change:
    """What is due before a place's memory is all under one name, its `project`."""

    def __init__(self, project: str, old: str | None = None, *, has_moved: bool = False) -> None:
        self.project = project
        self.old = old  # its name until now, if that was another
        self.has_moved = has_moved  # else a new name is that of a new remote
        self.parts: dict[
            str, str
        ] = {}  # the projects that a repository takes in, and their folders
        self.stays_apart = False  # a repository above the folder is not its project


def identify(folder: str) -> Place:
    """Raises OSError if the folder can't be read: that must never pass for having no origin."""
    folder = real(folder)
    is_there = exists(folder)
    if not (top := top_of(folder)):
        return Place(folder, folder, folder, "", is_there, birth(folder))
    common = git_folders(top)[1]
    root = common.removesuffix(os.sep + ".git")
    origin = _origin(read(os.path.join(common, "config")))
    return Place(folder, origin or root, root, _stamp(common), is_there, birth(root))


def top_of(folder: str) -> str:
    """That of the checkout which holds it, or "" if none does."""
    top = next((one for one in upward(folder) if exists(os.path.join(one, ".git"))), "")
    # A home that is kept in git is not the project of the folders in it.
    return "" if top != folder and top == real("~") else top


def git_folders(top: str) -> tuple[str, str]:
    """The checkout's own, and the one that all of the repository's worktrees share."""
    own = os.path.join(top, ".git")
    if os.path.isfile(own):
        own = os.path.join(top, read(own).removeprefix("gitdir:").strip())
    return real(own), real(os.path.join(own, read(os.path.join(own, "commondir")).strip()))


def birth(folder: str) -> str:
    """An inode alone won't do: Linux gives a deleted folder's to the next one that is made."""
    try:
        if sys.platform != "linux":
            found = os.stat(folder)
            born, inode = int(getattr(found, "st_birthtime", 0) * 1e6), found.st_ino
        else:
            opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                generation = fcntl.ioctl(opened, _GET_GENERATION, bytes(8))
                born, inode = int.from_bytes(generation, "little"), os.fstat(opened).st_ino
            finally:
                os.close(opened)
    except OSError:
        return ""
    return f"{born}:{inode}" if born > 0 else ""


def folded(path: str) -> str:
    if path.isascii():
        return path.lower()
    import unicodedata

    return unicodedata.normalize("NFD", path).casefold()


def is_same_folder(first: str, second: str) -> bool:
    return exists(first) and exists(second) and os.path.samefile(first, second)


def remote_name(url: str) -> str:
    """One name for the ssh and https forms of a remote, without credentials.

    >>> remote_name("git@GitHub.com:acme/shop.git"), remote_name("https://u:p@github.com/acme/shop")
    ('github.com/acme/shop', 'github.com/acme/shop')
    """
    if url.startswith(("/", ".", "file:")):
        return url.removeprefix("file://").rstrip("/").removesuffix("/.git").removesuffix(".git")
    scheme, _, rest = url.rpartition("://")
    address = rest.rpartition("@")[2].partition("?")[0]
    host, _, path = address.partition("/" if scheme else ":")
    host = host.partition(":")[0].lower()
    host = _behind_alias(host) if not scheme or "ssh" in scheme else host
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower()


def _behind_alias(alias: str) -> str:
    """The host that an ssh alias stands for. An address or a tunnel's end would name no forge."""
    is_meant = False
    for key, *values in _ssh_settings("config"):
        if key in ("host", "match"):
            is_meant = key == "host" and alias in values
        elif is_meant and key == "hostname":
            host = values[0].removeprefix("ssh.").removeprefix("altssh.")  # a forge's port 443
            is_named = "." in host and host.rpartition(".")[2].isalpha()
            if is_named and ("." not in alias or host in alias):
                return host
            break
    # No top-level domain has a hyphen, so example.com-work is an alias even where it is not set.
    start, dot, last = alias.rpartition(".")
    return f"{start}.{last.partition('-')[0]}" if dot and not last.startswith("xn--") else alias


def _ssh_settings(file: str, depth: int = 0) -> Iterable[list[str]]:
    try:
        text = read(os.path.join(real("~/.ssh"), os.path.expanduser(file)))
    except OSError:
        return
    for words in (line.replace("=", " ").replace('"', "").split() for line in text.splitlines()):
        if words[1:] and words[0].lower() == "include" and depth < 3:
            import glob

            for pattern in map(os.path.expanduser, words[1:]):
                for found in sorted(glob.glob(pattern, root_dir=real("~/.ssh"))):
                    yield from _ssh_settings(found, depth + 1)
        elif words[1:]:
            yield [word.lower() for word in words]


def inside(path: str, top: str) -> bool:
    return path == top or path.startswith(top.rstrip(os.sep) + os.sep)


def rebased(path: str, old: str, new: str) -> str:
    """
    >>> rebased("/home/a/app", "/home/a", "~"), rebased("/home/ab", "/home/a", "~")
    ('~/app', '/home/ab')
    """
    return new + path.removeprefix(old) if inside(path, old) else path


def is_named_after(name: str, path: str) -> bool:
    """The projects that have had one path are told apart by a number.

    >>> is_named_after("/code/app <2>", "/code/app"), is_named_after("/code/app (2)", "/code/app")
    (True, False)
    """
    start, _, number = name.removesuffix(">").rpartition(" <")
    return name == path or (start == path and number.isdigit())


def folder_name(project: str) -> str:
    # With no pattern, since compiling one is a noticeable part of a hook's time.
    spaced = (
        char if char.isascii() and char.isalnum() else " " for char in short_name(project).lower()
    )
    slug = "-".join("".join(spaced).split())[:40]
    return f"{slug or 'project'}-{zlib.crc32(project.encode(errors='replace')):08x}"


def short_name(project: str) -> str:
    return project.rstrip("/").rpartition("/")[2] or project


def real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def upward(folder: str) -> Iterable[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _origin(config: str) -> str | None:
    section = ""
    for line in map(str.strip, config.splitlines()):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section.startswith('[remote "origin"]') and key.strip().lower() == "url":
            url = value.strip().strip('"')
            # A relative path names a different repository from each folder.
            return None if url.startswith(".") else remote_name(url)
    return None


def _stamp(git: str) -> str:
    # Git writes these once, when the repository is made or cloned. A copy has another inode.
    for name in ("description", "hooks", "HEAD"):
        if os.path.exists(path := os.path.join(git, name)):
            return f"{os.stat(path).st_mtime_ns}:{os.stat(git).st_ino}"
    return "git"


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(1 << 20)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""


def exists(path: str) -> bool:
    """Unlike os.path.exists, it raises if the path can't be looked at."""
    try:
        os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True
