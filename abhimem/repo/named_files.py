"""Whether a checkout has the files and scripts that a fact names."""

import json
import os
import re
from functools import cached_property
from pathlib import Path

from abhimem.repo import git
from abhimem.text.cues import is_script

_MANIFESTS = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}


class Tree:
    """A checkout's files as they are. Those that git ignores come and go, so they don't count."""

    def __init__(self, top: str) -> None:
        self.top = top

    def find(self, name: str, near: str | None = None) -> str | None:
        """The path of a file with that name, or of the one that defines that script.

        It starts with "./" if that very one is meant, so that no other can stand in for it.
        """
        name = name.removeprefix(self.top + "/")
        ends = _manifests(name) or [name.rstrip("/")]
        found = [path for end in ends for path in self._ending_in(end) if self.has(name, path)]
        for path in (os.path.join(start, end) for start in (near or "", "") for end in ends):
            if path in found and (len(found) > 1 or "/" in name):
                return f"./{path}"
        return min(found, key=len, default=None)

    def has(self, name: str, path: str) -> bool:
        if not _manifests(name):
            return self._exists(path)
        script, text = name.rpartition(" ")[2], self._read(path)
        if not path.endswith(".json"):
            return bool(
                re.search(rf"^(?:[\w.-]+ +)*@?{re.escape(script)}(?: [^:\n]*)?:(?!=)", text, re.M)
            )
        try:
            return script in json.loads(text or "{}").get("scripts", ())
        except (ValueError, AttributeError, TypeError):  # it is halfway through an edit or a merge
            return f'"{script}"' in text

    def still_has(self, name: str, path: str) -> bool:
        """What was named without its folder may have moved."""
        return self.has(name, path) or (not path.startswith("./") and bool(self.find(name)))

    def _ending_in(self, end: str) -> list[str]:
        if end.startswith(("/", "..")):
            return []
        if self._listing is None:
            return [end]
        pattern = rf"^((?:.*/)?{re.escape(end)})(?:/|$)"
        is_there = end in self._listing  # a pattern is slow over a large repository
        return list(set(re.findall(pattern, self._listing, re.M))) if is_there else []

    @cached_property
    def _listing(self) -> str | None:
        """A path on each line. None if there is no git."""
        listed = git.ask(self.top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return listed and listed.replace("\0", "\n")

    def _exists(self, path: str) -> bool:
        try:
            os.lstat(os.path.join(self.top, path))
        except (FileNotFoundError, NotADirectoryError):  # any other error is no sign of absence
            return self._is_left_out(path)
        return True

    def _is_left_out(self, path: str) -> bool:
        """By a sparse checkout."""
        listed = git.ask(self.top, "--literal-pathspecs", "ls-files", "-t", "--", path) or ""
        return listed.startswith("S ")

    def _read(self, path: str) -> str:
        file = Path(self.top, path)
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


class PastTree(Tree):
    """Its files in one commit."""

    def __init__(self, top: str, commit: str) -> None:
        super().__init__(top)
        self._commit = commit

    @cached_property
    def _listing(self) -> str:
        listed = git.ask(self.top, "ls-tree", "-rz", "--name-only", self._commit) or ""
        return listed.replace("\0", "\n")

    def _exists(self, path: str) -> bool:
        return git.ask(self.top, "cat-file", "-e", f"{self._commit}:{path}") is not None

    def _read(self, path: str) -> str:
        return git.ask(self.top, "cat-file", "blob", f"{self._commit}:{path}") or ""


def commit_at(top: str, seconds: int) -> str | None:
    """The main line's last commit at that Unix time."""
    found = git.ask(top, "rev-list", "-1", "--first-parent", f"--min-age={seconds}", "HEAD", "--")
    return found.strip() if found else None


def _manifests(name: str) -> tuple[str, ...]:
    """Where a script is defined. None of them for a file."""
    if not is_script(name):
        return ()
    return _MANIFESTS.get(name.split()[0], ("package.json",))
