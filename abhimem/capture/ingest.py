"""Archive what a source has gained since it was last read."""

import dataclasses
import itertools
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from abhimem.capture import claude, codex, plain, source_file, unsloth
from abhimem.capture.reader import Reader, State
from abhimem.errors import BadInput
from abhimem.home import excluded, projects
from abhimem.home.settings import Settings
from abhimem.records import Learning, Tally, Turn
from abhimem.store import archive, backlog, cursors, folders, mentions, rows
from abhimem.store.database import Database
from abhimem.text.redact import redact

READERS: list[Reader] = [unsloth, codex, claude, plain]
KNOWN_FORMATS = (
    "Claude Code transcripts, Codex CLI rollouts, Unsloth Studio's studio.db, and plain"
    ' {"role", "content"} conversations as JSON or JSON Lines'
)
_BATCH_TURNS, _BATCH_CHARS = 500, 2_000_000
_ROWS_TO_RECOGNISE = 2000


class UnknownFormat(BadInput):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} holds nothing in a known format. Known: {KNOWN_FORMATS}.")


def ingest(
    db: Database,
    settings: Settings,
    path: Path,
    learning: Learning,
    *,
    folder: str | None = None,
    thorough: bool = False,
) -> Tally:
    """`folder` is where a hook saw the session. `thorough` goes back for what was passed over."""
    name = os.path.realpath(path).encode(errors="replace").decode()
    state, signature = cursors.get(db, name), source_file.signature(path)
    again = thorough and state.get("partial") and learning != Learning.DECLINED
    tally = Tally()
    if state.get("signature") == signature and not again:
        return tally
    if not path.is_file():
        raise BadInput(f"{path} is not a regular file. Save the conversation to one first.")
    if again or not source_file.can_resume(path, state):
        start = {"path": name, "session": Path(name).stem, "at": signature[1] // 1_000_000}
        state = start | {"folder": folder or state.get("folder")}
    state["signature"] = None
    skipped: list[str] = []
    filing = _Filing(db, settings, state, learning)
    for batch in _batches(turns(path, state, skipped)):
        source_file.seal(path, state)
        with db.writing():  # the cursor moves with the rows that it covers, or not at all
            tally.messages += filing.store(batch)
            cursors.put(db, name, state)
    with db.writing():
        cursors.put(db, name, state | {"signature": signature})
    tally.files = 1
    tally.warnings = [f"{path}: {fault}, and was skipped." for fault in skipped]
    return tally


def turns(path: Path, state: State, skipped: list[str]) -> Iterator[list[Turn]]:
    """The redacted turns of each row that has any."""
    reader = next((known for known in READERS if state.get("source") == known.SOURCE), None)
    seen = 0
    for row in source_file.rows(path, state, skipped):
        seen += 1
        reader = reader or next((known for known in READERS if known.recognises(row)), None)
        if reader:
            state["source"] = reader.SOURCE
            if found := _turns_of(reader, row, state):
                yield found
        elif seen > _ROWS_TO_RECOGNISE:
            break
    waiting = state.pop("unfinished", False) and not seen
    if not reader and not waiting and path.stat().st_size > 4:
        raise UnknownFormat(path)


def _turns_of(reader: Reader, row: Any, state: State) -> list[Turn]:
    try:
        found = [turn for turn in reader.turns(row, state) if turn.text.strip() or turn.rewinds_to]
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        return []  # formats drift: a row of an unknown shape is passed over
    return [dataclasses.replace(turn, text=redact(turn.text).strip()) for turn in found]


def _batches(groups: Iterator[list[Turn]]) -> Iterator[list[Turn]]:
    batch: list[Turn] = []
    size = 0
    for group in groups:
        batch += group
        size += sum(len(turn.text) for turn in group)
        if len(batch) >= _BATCH_TURNS or size >= _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    yield batch


class _Filing:
    """Decides each turn's project, and whether it may be kept at all."""

    def __init__(self, db: Database, settings: Settings, state: State, learning: Learning) -> None:
        self.db, self.state, self.learning = db, state, learning
        self.learns_from_scripts = settings.learn_from_scripts
        self.project = cache(lambda folder: folders.register(db, folder))
        self.is_excluded = cache(lambda folder: excluded.has_folder(settings, folder))
        self.is_kept_out = cache(lambda session: excluded.has_session(settings, session))
        self.has_left = cache(
            lambda folder, start: (
                os.path.isdir(folder)
                and not projects.inside(projects.real(folder), projects.real(start))
            )
        )

    def store(self, batch: list[Turn]) -> int:
        added = sum(map(self._store, batch))
        if added:
            rows.archive_changed(self.db)
        return added

    def _store(self, turn: Turn) -> bool:
        folder = self._folder(turn)
        kept_out = self.is_kept_out(turn.session) or self.is_kept_out(self.state["session"])
        kept_out = kept_out or any(map(self.is_excluded, filter(None, (folder, turn.folder))))
        learning = self._learning(turn)
        if kept_out or learning == Learning.DECLINED:
            self.state["partial"] = True
        if turn.rewinds_to is not None:
            backlog.abandon(self.db, turn.session, turn.rewinds_to, turn.said_at)
            mentions.unlearn(self.db, turn.session, turn.rewinds_to, turn.said_at)
        if kept_out or not turn.text:
            return False
        project = self.project(folder) if folder else None
        return archive.add(self.db, turn, project, self.state["source"], learning)

    def _learning(self, turn: Turn) -> Learning:
        if turn.role != "user" or turn.author == "command":
            return Learning.DONE
        if turn.author == "script" and not self.learns_from_scripts:
            return Learning.DECLINED  # `ingest` comes back for it, should the setting change
        return self.learning

    def _folder(self, turn: Turn) -> str | None:
        if self.state["source"] != claude.SOURCE:
            return turn.folder
        # A `cd` into a subfolder doesn't change the project; moving to another folder does.
        start: str | None = self.state["folder"] or turn.folder
        self.state["folder"] = start
        return turn.folder if turn.folder and self.has_left(turn.folder, start) else start


def read_again(path: Path) -> Iterator[Turn]:
    """All of a file's turns. It stores nothing."""
    state: State = {"path": str(path), "session": path.stem, "at": 0}
    return itertools.chain.from_iterable(turns(path, state, []))


def describe(path: Path) -> tuple[str | None, str | None]:
    """A file's format and the folder of its first message. It stores and shows nothing."""
    state: State = {"path": str(path), "session": "", "at": 0}
    first = next(turns(path, state, []), None)
    return state.get("source"), first[0].folder if first else None
