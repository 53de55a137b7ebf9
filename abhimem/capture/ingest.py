"""Archive what a source has gained since it was last read."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from abhimem.capture import claude, codex, plain, source_file, unsloth
from abhimem.capture.filing import Filing
from abhimem.capture.reader import Reader, State
from abhimem.core import outside
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import Learning, Tally, Turn
from abhimem.core.settings import Settings
from abhimem.privacy.known_secrets import KnownSecrets
from abhimem.store import cursors

READERS: list[Reader] = [unsloth, codex, claude, plain]
KNOWN_FORMATS = (
    "Claude Code transcripts, Codex CLI rollouts, Unsloth Studio's studio.db, and plain"
    ' {"role", "content"} conversations as JSON or JSON Lines'
)
_BATCH_TURNS, _BATCH_CHARS = 500, 2_000_000
_ROWS_WITH_SECRETS = 200
_ROWS_TO_RECOGNISE = 2000
_FAULTS_OF_A_NEW_FORMAT = 2  # rows that don't parse, since the last prompt that did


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
    name = _name(path)
    state, signature = cursors.get(db, name), source_file.signature(path)
    # An upgrade may have taught us the format that a file had drifted to.
    is_incomplete = state.get("partial") or state.get("drifted")
    again = thorough and is_incomplete and learning != Learning.DECLINED
    tally = Tally()
    if state.get("signature") == signature and not again:
        return tally
    if not path.is_file():
        raise BadInput(f"{path} is not a regular file. Save the conversation to one first.")
    if not path.name.endswith(".db"):  # closing a database file would drop SQLite's locks on it
        outside.check(path)
    written_at = signature[1] // 1_000_000
    if again or not source_file.can_resume(path, state):
        start = {"path": name, "session": Path(name).stem, "at": written_at}
        state = start | {"folder": folder or state.get("folder")}
    state["signature"] = None
    skipped: list[str] = []
    parent = state_of(db, path.parent.parent.with_suffix(".jsonl")) if _is_subagents(path) else {}
    filing = Filing(db, settings, state, learning, parent, hooked=learning == Learning.LIVE)
    for batch in _batches(turns(path, state, skipped, secrets_of(parent, state))):
        source_file.seal(path, state)
        filed = filing.decide(batch, written_at)
        with db.writing():  # the cursor moves with the rows that it covers, or not at all
            tally.messages += filing.store(filed)
            cursors.put(db, name, state)
    with db.writing():
        cursors.put(db, name, state | {"signature": signature})
    tally.files = 1
    tally.warnings = [f"{path}: {fault}, and was skipped." for fault in skipped]
    return tally


def state_of(db: Database, path: Path) -> State:
    return cursors.get(db, _name(path))


def secrets_of(*states: State) -> KnownSecrets:
    """No copy of them is kept: the rows that held them are read again."""
    known = KnownSecrets()
    for state in (one for one in states if one.get("rows_with_secrets")):
        reader = next(one for one in READERS if state["source"] == one.SOURCE)
        with contextlib.suppress(OSError):
            for row in source_file.rows_at(Path(state["path"]), state["rows_with_secrets"]):
                _turns_of(reader, row, {"path": state["path"], "session": "", "at": 0}, known)
    return known


def _is_subagents(path: Path) -> bool:
    return path.parent.name == "subagents" and bool(path.parent.parent.name)


def turns(
    path: Path, state: State, skipped: list[str], known: KnownSecrets | None = None
) -> Iterator[list[Turn]]:
    """The redacted turns of each row that has any."""
    known, end = known or KnownSecrets(), state.get("offset", 0)
    reader = next((one for one in READERS if state.get("source") == one.SOURCE), None)
    seen = 0
    state.setdefault("turn_offset", state.get("offset", 0))
    for row in source_file.rows(path, state, skipped):
        seen, start, end = seen + 1, end, state.get("offset", 0)
        reader = reader or next((one for one in READERS if one.recognises(row)), None)
        if reader:
            state["source"] = reader.SOURCE
            learned = known.learned
            if found := _turns_of(reader, row, state, known):
                if end and known.learned > learned:
                    earlier = state.get("rows_with_secrets", [])
                    state["rows_with_secrets"] = [*earlier, start][-_ROWS_WITH_SECRETS:]
                if not all(turn.is_action for turn in found):
                    state["turn_offset"] = state.get("offset")
                if any(turn.role == "user" for turn in found):
                    state["faults"] = 0
                yield found
        elif seen > _ROWS_TO_RECOGNISE:
            break
    waiting = state.pop("unfinished", False) and not seen
    if not reader and not waiting and path.stat().st_size > 4:
        raise UnknownFormat(path)


def _turns_of(reader: Reader, row: Any, state: State, known: KnownSecrets) -> list[Turn]:
    try:
        found = [turn for turn in reader.turns(row, state) if _holds_something(turn)]
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        # Formats drift: a row of an unknown shape is passed over, and counted.
        if reader is claude and isinstance(row, dict):
            state["faults"] = state.get("faults", 0) + 1
        return []
    return [known.redacted(turn) for turn in found]


def _holds_something(turn: Turn) -> bool:
    return bool(turn.text.strip() or turn.rewinds_to or turn.outcome or turn.is_own_command)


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


def is_understood(db: Database, path: Path, turns_ended_at: Sequence[int] = ()) -> bool | None:
    """Whether a transcript's latest rows gave messages. None if it is too early to tell.

    `turns_ended_at` are its sizes at the last two Stop hooks.
    """
    state = cursors.get(db, _name(path))
    if state.get("source") != claude.SOURCE or state.get("turn_offset") is None:
        return None
    start, end = turns_ended_at if len(turns_ended_at) == 2 else (0, 0)
    is_turn_missed = state["turn_offset"] <= start < end <= state.get("offset", 0)
    if not is_turn_missed and state.get("faults", 0) < _FAULTS_OF_A_NEW_FORMAT:
        return True if state["turn_offset"] else None
    if not state.get("drifted"):
        cursors.mark_drifted(db, _name(path))
    return False


def _name(path: Path) -> str:
    return os.path.realpath(path).encode(errors="replace").decode()


def read_again(path: Path) -> Iterator[Turn]:
    """All of a file's messages. It stores nothing."""
    state: State = {"path": str(path), "session": path.stem, "at": 0}
    found = itertools.chain.from_iterable(turns(path, state, []))
    return (turn for turn in found if not turn.is_action)


def describe(path: Path) -> tuple[str | None, str | None]:
    """A file's format and the folder of its first message. It stores and shows nothing."""
    state: State = {"path": str(path), "session": "", "at": 0}
    first = next(turns(path, state, []), None)
    return state.get("source"), first[0].folder if first else None
