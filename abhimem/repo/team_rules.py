"""The one file that we write in a repository, and only when the person shares a fact."""

import itertools
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from abhimem.core import files, paths
from abhimem.core.errors import BadInput
from abhimem.core.records import SHARED_FILE, digest
from abhimem.home import statements
from abhimem.projects import projects
from abhimem.repo import git

_HEADING = "# Rules and facts that the team has shared"
_BOM = "\ufeff"


class TeamRules:
    """Every byte that isn't one of our own lines stays as it is."""

    def __init__(self, top: str) -> None:
        self.top, self.path = top, Path(top, SHARED_FILE)
        self._check_place()
        self.before = self.path.read_bytes() if self.path.exists() else None
        if b"\0" in (self.before or b""):
            raise BadInput(f"{self.path} is not UTF-8, so Claude Code can't read it. Save it so.")
        text = (self.before or b"").decode(errors="surrogateescape")
        self._bom = _BOM * text.startswith(_BOM)
        self._lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text.removeprefix(_BOM))
        self._newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"

    def states(self, line: str) -> bool:
        prose = statements.prose_of("\n".join(one.rstrip() for one in self._lines))
        wanted = statements.key(line.removeprefix("- "))
        return line in prose.splitlines() or wanted in map(statements.key, statements.of(prose))

    def remove(self, marks: Collection[str], *, to_rewrite: bool = False) -> int | None:
        """One line for each mark, from under our heading. Returns where the first stood."""
        plain = [one.strip() for one in self._lines]
        start = plain.index(_HEADING) + 1 if _HEADING in plain else 0
        own = itertools.takewhile(
            lambda n: not start or not plain[n].startswith("#"), range(start, len(plain))
        )
        firsts = {mark_of(plain[n]): n for n in reversed(list(own))}
        places = {firsts[mark] for mark in marks if mark in firsts}
        for n in () if to_rewrite else places:
            if re.match(r"[ \t]+\S", "".join(self._lines[n + 1 : n + 2])):
                raise BadInput(f"Someone has added to line {n + 1} of {self.path}. Edit it there.")
        self._lines = [line for n, line in enumerate(self._lines) if n not in places]
        return min(places, default=None)

    def add(self, line: str, place: int | None = None) -> None:
        """By default under our own heading, since another's may limit or negate it."""
        plain = [one.strip() for one in self._lines]
        if place is None and _HEADING not in plain:
            return self._insert(len(plain), [*[""] * any(plain[-1:]), _HEADING, "", line])
        if place is None:
            place = plain.index(_HEADING) + 1
            place += plain[place : place + 1] == [""]
            while place < len(plain) and re.match(r"- |\s+\S", self._lines[place]):
                place += 1
        return self._insert(place, [line])

    @property
    def after(self) -> bytes | None:
        """None if nothing but our heading is left."""
        text = "".join(self._lines)
        if text.strip() == _HEADING or (not text and self.before is None):
            return None
        return (self._bom + text).encode(errors="surrogateescape")

    def is_ignored(self) -> bool:
        return git.ask(self.top, "check-ignore", SHARED_FILE) is not None

    def _insert(self, place: int, lines: Sequence[str]) -> None:
        if place and not self._lines[place - 1].endswith(("\n", "\r")):
            self._lines[place - 1] += self._newline
        self._lines[place:place] = [line + self._newline for line in lines]

    def _check_place(self) -> None:
        real, top = os.path.realpath(self.path), os.path.realpath(self.top)
        if projects.inside(real, os.path.realpath(os.path.join(paths.claude_folder(), "rules"))):
            raise BadInput(
                f"{self.path} would be loaded in all of your projects, and by no teammate."
                " Move the fact to a repository first."
            )
        if self.path.is_symlink() or not projects.inside(real, top):
            raise BadInput(f"{self.path} is a link to {real}. Make it a file of this repository.")
        if self.path.exists() and not (self.path.is_file() and os.access(real, os.W_OK)):
            raise BadInput(f"{self.path} is not a file that can be written. Make it one.")


def mark_of(line: str) -> str:
    """By this we know a line of ours again, unless someone has changed it."""
    return digest(line.strip())


def save(path: Path, content: bytes | None) -> None:
    if content is None:
        return files.remove(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch()  # with the usual mode, unlike our private files
    return files.write(path, content)
