"""Which project a folder belongs to. Reads git's files itself: starting git is too slow."""

from __future__ import annotations

import os
import re
import zlib
from collections import namedtuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

# `root` is the main checkout. `stamp` tells it from a later clone at the same path.
Place = namedtuple("Place", "project root stamp")


def locate(folder: str, known: Mapping[str, Sequence[str]]) -> Place:
    """Name a folder's project. `known` holds the [project, stamp] of folders seen before."""
    folder = real(folder)
    place = identify(folder)
    if not os.path.isdir(folder):
        for parent in _upward(folder):
            if parent in known and (parent == folder or not os.path.isdir(parent)):
                return Place(known[parent][0], parent, known[parent][1])
    project, stamp = known.get(place.root, (None, None))
    if project and stamp in ("", place.stamp):
        return Place(project, place.root, place.stamp)
    return place


def identify(folder: str) -> Place:
    """A project is its `origin`, else its main checkout, else its folder."""
    for top in _upward(folder):
        git = os.path.join(top, ".git")
        if not os.path.exists(git):
            continue
        if top != folder and top == real("~"):
            break  # a home kept in git is no reason to mix all the folders in it
        if os.path.isfile(git):
            git = os.path.join(top, _read(git).removeprefix("gitdir:").strip())
        common = real(os.path.join(git, _read(os.path.join(git, "commondir")).strip()))
        root = common.removesuffix(os.sep + ".git")
        origin = _origin(_read(os.path.join(common, "config")))
        return Place(origin or root, root, _stamp(common))
    return Place(folder, folder, "")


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
    slug = re.sub(r"[^a-z0-9]+", "-", short_name(project).lower()).strip("-")[:40]
    return f"{slug or 'project'}-{zlib.crc32(project.encode(errors='replace')):08x}"


def short_name(project: str) -> str:
    return project.rstrip("/").rpartition("/")[2] or project


def real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _upward(folder: str) -> Iterable[str]:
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
    # Git writes these once, when the repository is made or cloned.
    for name in ("description", "hooks", "HEAD"):
        if os.path.exists(path := os.path.join(git, name)):
            return str(os.stat(path).st_mtime_ns)
    return "git"


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(1 << 20)
    except OSError:
        return ""
