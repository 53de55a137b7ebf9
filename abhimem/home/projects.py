"""Which project a folder belongs to. Reads git's files itself: starting git is too slow."""

from __future__ import annotations

import os
import re
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    Known = Mapping[str, Sequence[str]]  # the [project, stamp] of each folder seen, oldest first

_LONGEST_CLONE = 3600  # seconds


class Place:
    """What the disk says of a folder."""

    def __init__(self, folder: str, name: str, root: str, stamp: str, exists: bool = True) -> None:
        self.folder = folder  # its real path
        self.name = name  # its `origin`, else its main checkout, else the folder
        self.root = root  # the main checkout
        self.stamp = stamp  # tells this clone from any other, wherever it is moved; "" if no git
        self.exists = exists


def identify(folder: str) -> Place:
    """Raises OSError if the folder can't be read: that must never pass for having no origin."""
    folder = real(folder)
    exists = _exists(folder)
    for top in upward(folder):
        git = os.path.join(top, ".git")
        if not _exists(git):
            continue
        if top != folder and top == real("~"):
            break  # a home kept in git is no reason to mix all the folders in it
        if os.path.isfile(git):
            git = os.path.join(top, _read(git).removeprefix("gitdir:").strip())
        common = real(os.path.join(git, _read(os.path.join(git, "commondir")).strip()))
        root = common.removesuffix(os.sep + ".git")
        origin = _origin(_read(os.path.join(common, "config")))
        return Place(folder, origin or root, root, _stamp(common), exists)
    return Place(folder, folder, folder, "", exists)


def locate(place: Place, known: Known) -> tuple[str, str | None]:
    """The project that a place's memory is filed under, and any new name that it is due."""
    if not place.exists:
        for parent in upward(place.folder):
            if parent in known and (parent == place.folder or not _exists(parent)):
                return known[parent][0], None
    root = place.root if place.root in known else _spelled_otherwise(place.root, known)
    project, stamp = known.get(root, ("", ""))
    if not project or project == place.name or not _is_same_clone(stamp, place.stamp):
        return place.name, None
    if not place.stamp or (root != place.root and project == root):
        return project, None
    # Its remote has changed: either the project was renamed, or a copy has become another one.
    return (project, place.name) if _takes_along(place, project, known) else (place.name, None)


def _takes_along(place: Place, project: str, known: Known) -> bool:
    """Whether the project's other clones have all changed over too, or are gone.

    One that is gone may only have moved, so a mere copy of it takes nothing along.
    """
    clones = [(path, stamp) for path, (name, stamp) in known.items() if name == project]
    is_first = _is_same_clone(clones[0][1], place.stamp)
    for path, stamp in clones:
        if _is_same_clone(stamp, place.stamp):
            continue
        try:
            other = identify(path)
        except OSError:
            return False
        if not _is_same_clone(stamp, other.stamp):
            if not is_first and not _was_cloned_after(place, stamp):
                return False
        elif other.name != place.name:
            return False
    return True


def _was_cloned_after(place: Place, stamp: str) -> bool:
    """A copy has the original's log, which starts no later than the original was made."""
    first = _read(os.path.join(place.root, ".git", "logs", "HEAD")).partition("\n")[0]
    cloned, made = re.search(r"> (\d+) \S+\tclone:", first), stamp.partition(":")[0]
    return bool(cloned and made.isdigit() and int(cloned[1]) > int(made) / 1e9 + _LONGEST_CLONE)


def _is_same_clone(seen: str, now: str) -> bool:
    # A folder that had no git may have got it since. The first release's stamps had no inode.
    return seen in ("", now, now.partition(":")[0])


def _spelled_otherwise(path: str, known: Iterable[str]) -> str:
    """On a Mac, one folder goes by names that differ in case or in Unicode form."""
    wanted = folded(path)
    alike = (other for other in known if folded(other) == wanted)
    return next((other for other in alike if is_same_folder(other, path)), path)


def folded(path: str) -> str:
    if path.isascii():
        return path.lower()
    import unicodedata

    return unicodedata.normalize("NFD", path).casefold()


def is_same_folder(first: str, second: str) -> bool:
    return _exists(first) and _exists(second) and os.path.samefile(first, second)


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
    return f"{host.partition(':')[0]}/{path.strip('/').removesuffix('.git')}".lower()


def inside(path: str, top: str) -> bool:
    return path == top or path.startswith(top.rstrip(os.sep) + os.sep)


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


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(1 << 20)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""


def _exists(path: str) -> bool:
    """Unlike os.path.exists, it raises if the path can't be looked at."""
    try:
        os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True
