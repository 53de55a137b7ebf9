"""The files of a sync folder. Each machine has a folder there, which it alone writes.

Its manifest has a checksum of each other file, so what a carrier has only half brought shows.
"""

import json
import os
import re
import shutil
import socket
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from abhimem.core import files, outside
from abhimem.core.errors import BadInput
from abhimem.core.records import T, digest
from abhimem.sync.versions import Json

MANIFEST, FORGOTTEN = "machine.jsonl", "forgotten.jsonl"
_HEADER = {"type": "abhimem-sync", "version": 1}
_SECONDS = 20
_FILE_NAME = r"^[\w-]+\.jsonl$"  # which a carrier's "facts-0a 2.jsonl" is not
_is_ours = re.compile(_FILE_NAME).match


class Handoff(BaseModel):
    project: str
    session: str
    at: float
    branch: str | None
    text: str


class Manifest(BaseModel):
    files: dict[Annotated[str, Field(pattern=_FILE_NAME)], str] = {}
    # For each machine, how many of its rounds of changes, and of forgetting, this one has taken in.
    changes: dict[str, int] = {}
    forgets: dict[str, int] = {}
    renamed: list[tuple[str, str]] = []  # its projects, in order
    work: list[Handoff] = []


class Machine:
    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, folder.name
        self._texts: dict[str, str] = {}
        self.facts_in_use = cache(self._facts_in_use)

    def manifest(self) -> Manifest:
        try:
            header, *rest = self.text(MANIFEST).splitlines()
            if (version := json.loads(header)["version"]) != _HEADER["version"]:
                raise self._fault(MANIFEST, f"is of version {version!r:.20}: run `abhimem upgrade`")
            body, checksum = rest
            if json.loads(checksum) == digest(body):
                return Manifest.model_validate_json(body)
        except BadInput:
            raise
        except (ValueError, LookupError, TypeError):
            pass
        raise self._fault(MANIFEST)

    def check(self, file: str, checksum: str) -> None:
        if digest(self.text(file)) != checksum:
            raise self._fault(file)

    def lines(self, file: str) -> list[Json]:
        return list(map(json.loads, self.text(file).splitlines()))

    def _facts_in_use(self, file: str) -> set[str]:
        facts = (one["entry"] for one in self.lines(file) if one["entry"] and "wordings" in one)
        return {fact["key"] for fact in facts if fact["status"] != "replaced"}

    def text(self, file: str) -> str:
        """As it was written, whatever a carrier has done to its line ends."""

        def read() -> str:
            if outside.is_placeholder(path := self.folder / file):
                raise self._fault(file, "is only in the cloud: have that folder kept downloaded")
            return path.read_text("utf-8-sig", "replace")

        try:
            self._texts[file] = self._texts.get(file) or self._call(read)
        except OSError:
            raise self._fault(file, "has not arrived") from None
        return self._texts[file]

    def write(self, file: str, lines: Iterable[object]) -> str | None:
        """Returns the checksum. With no lines, the file goes."""
        path, text = self.folder / file, "".join(json.dumps(line) + "\n" for line in lines)
        self._call(lambda: files.write(path, text) if text else files.remove(path))
        return digest(text) if text else None

    def write_manifest(self, manifest: Manifest) -> None:
        body = manifest.model_dump(mode="json")
        self.write(MANIFEST, [_HEADER, body, digest(json.dumps(body))])

    def signatures(self) -> dict[str, str]:
        """Of its own files. A draft that a kill has left goes: it may hold forgotten words."""

        def look() -> dict[str, str]:
            for draft in self.folder.glob(".*.tmp"):
                draft.unlink()
            stats = {one.name: one.stat() for one in os.scandir(self.folder) if _is_ours(one.name)}
            return {name: f"{one.st_size} {one.st_mtime_ns}" for name, one in stats.items()}

        self._call(lambda: files.make_private_folder(self.folder))
        return {name: one for name, one in self._call(look).items() if name != MANIFEST}

    def drop(self) -> None:
        self._call(lambda: shutil.rmtree(self.folder))

    def _call(self, action: Callable[[], T]) -> T:
        return outside.call(self.folder, action, _SECONDS)

    def _fault(self, file: str, what: str = "is half-copied or damaged") -> BadInput:
        return BadInput(f"{self.folder / file} {what}. {self.name} is read once that is whole.")


def all_in(folder: Path) -> list[Machine]:
    def look() -> list[Path]:
        return sorted(one for one in folder.glob("*-*") if one.is_dir() and one.name[0] != ".")

    return list(map(Machine, outside.call(folder, look, _SECONDS)))


def new_name() -> str:
    host = re.sub(r"\W+", "-", socket.gethostname().partition(".")[0].lower(), flags=re.ASCII)
    return f"{host[:30].strip('-') or 'machine'}-{os.urandom(3).hex()}"
