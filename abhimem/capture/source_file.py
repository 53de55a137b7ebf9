"""The rows of a source file, from where the last read stopped."""

import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from abhimem.capture.reader import State
from abhimem.core import outside
from abhimem.core.database import AMONG, Database
from abhimem.core.errors import BadInput
from abhimem.core.records import MAX_LINE_BYTES, digest
from abhimem.integrations import unsloth

_ENDINGS = (".jsonl", ".json", ".ndjson", ".jsonl.zst", "unsloth.db")
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
# How a file starts that was saved by hand, and so can't be read line by line as it grows.
_SAVED_BY_HAND = re.compile(
    rb"""(?:\xef\xbb\xbf)? \s* (?: \[ | \{[ \t]*\r?\n )  # one JSON document
    | .{0,3} \0                                        # two bytes for each character
    | [^\n]* \r [^\r\n]                                # lines that end in a carriage return
    """,
    re.VERBOSE,
)
_MOST_FAULTS_TOLD = 5
_LIMIT = f"{MAX_LINE_BYTES >> 20} MB"


def find(folder: Path) -> Iterator[Path]:
    """The files below a folder that may hold conversations."""
    for parent, folders, names in outside.walk(folder):
        folders[:] = [name for name in folders if name not in ("subagents", "node_modules", ".git")]
        present = set(names)
        for name in names:
            unpacked = name.endswith(".zst") and name[:-4] in present
            if name.lower().endswith(_ENDINGS) and not unpacked and not name.startswith("."):
                yield Path(parent, name)


def signature(path: Path) -> list[int]:
    """Changes whenever the file does. A database changes in its log."""
    watched = [path, *(log for log in [Path(f"{path}-wal")] if log.exists())]
    return [n for stat in map(os.stat, watched) for n in (stat.st_size, stat.st_mtime_ns)]


def can_resume(path: Path, state: State) -> bool:
    """Whether the file has only grown since `state`. If not, it is read again from its start."""
    if not state.get("offset"):
        return False
    with path.open("rb") as file:
        return bool(_fingerprint(file, state["offset"]) == state.get("fingerprint"))


def seal(path: Path, state: State) -> None:
    if state.get("offset"):
        with path.open("rb") as file:
            state["fingerprint"] = _fingerprint(file, state["offset"])


def rows(path: Path, state: State, skipped: list[str]) -> Iterator[Any]:
    """Parsed rows. For plain JSON Lines, `state` follows with the offset after each."""
    with path.open("rb") as file:
        head = file.read(4096)
        file.seek(0)
        if head.startswith(_ZSTANDARD):
            yield from _compressed(path, file, skipped)
        elif head.startswith(b"SQLite format 3\0"):
            pass  # read below: closing our own descriptor would drop SQLite's locks
        elif state.get("offset") or not _SAVED_BY_HAND.match(head):
            file.seek(state.get("offset", 0))
            yield from _lines(file, state, skipped)
        else:
            yield from _whole(path, file, skipped)
    if head.startswith(b"SQLite format 3\0"):
        yield from unsloth.messages(path)


def rows_at(path: Path, offsets: list[int]) -> Iterator[Any]:
    with path.open("rb") as file:
        for offset in offsets:
            file.seek(offset)
            yield _parse(file.readline(MAX_LINE_BYTES))[0]


def _whole(path: Path, file: IO[bytes], skipped: list[str]) -> Iterator[Any]:
    data = file.read(MAX_LINE_BYTES + 1)
    if len(data) > MAX_LINE_BYTES:
        raise BadInput(f"{path} is over {_LIMIT}. Save it as JSON Lines in UTF-8, or split it.")
    text = outside.as_saved(data)
    try:
        yield json.loads(text)
    except (ValueError, RecursionError) as error:
        if not re.search(r"(?m)^\{.*\}\s*$", text):
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise BadInput(f"{path} is not valid JSON ({cause}). Mend it.") from None
        yield from _lines(io.BytesIO(text.encode()), {}, skipped)


def _compressed(path: Path, file: IO[bytes], skipped: list[str]) -> Iterator[Any]:
    import zstandard

    try:
        stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        yield from _lines(io.BufferedReader(stream), {}, skipped)
    except zstandard.ZstdError as error:
        raise BadInput(f"{path} can't be unpacked ({error}). Replace or remove it.") from None


def _lines(file: IO[bytes], state: State, skipped: list[str]) -> Iterator[Any]:
    while line := file.readline(MAX_LINE_BYTES + 1):
        size, row, fault = len(line), None, None
        if size > MAX_LINE_BYTES:
            fault = f"is over {_LIMIT}"
            while not line.endswith(b"\n") and (line := file.readline(1 << 20)):
                size += len(line)
        else:
            row, fault = _parse(line)
        if fault and not line.endswith(b"\n"):
            state["unfinished"] = line.lstrip().startswith(b"{") or size > MAX_LINE_BYTES
            return  # still being written: it waits for the next read
        number = state.get("line", 1)
        state["offset"] = state.get("offset", 0) + size
        state["line"] = number + line.count(b"\n")
        if fault:
            state["faults"] = state.get("faults", 0) + 1
        if fault and len(skipped) < _MOST_FAULTS_TOLD:
            skipped.append(f"line {number} {fault}")
        yield row


def _parse(line: bytes) -> tuple[Any, str | None]:
    try:
        return json.loads(line), None
    except UnicodeDecodeError:
        return None, "is not UTF-8 (save the file as that)"
    except RecursionError:
        return None, "is nested too deeply"
    except ValueError:
        return None, "is not JSON" if line.strip(b" \t\r\n\x1a\xef\xbb\xbf") else None


def _fingerprint(file: IO[bytes], offset: int) -> str:
    head = file.read(min(offset, 1024))
    file.seek(max(0, offset - 4096))
    return digest(head, file.read(min(offset, 4096)))


# --- How far each source file, and each note of the inbox, has been read.


def cursor(db: Database, path: str) -> dict[str, Any]:
    return dict(json.loads(db.value("SELECT state FROM cursors WHERE path = ?", path) or "{}"))


def save_cursor(db: Database, path: str, state: dict[str, Any]) -> None:
    db.run("INSERT OR REPLACE INTO cursors VALUES (?, ?)", path, json.dumps(state))


def files_of(db: Database, sessions: list[str]) -> list[str]:
    """The files that these sessions were read from."""
    return db.column(f"SELECT path FROM cursors WHERE state ->> 'session' {AMONG}", sessions)


def mark_drifted(db: Database, path: str) -> None:
    db.run("UPDATE cursors SET state = json_set(state, '$.drifted', 1) WHERE path = ?", path)
