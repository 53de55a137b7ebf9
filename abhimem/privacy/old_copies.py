"""The backups that earlier releases left, and damaged databases that were set aside.

They must not keep what is forgotten or redacted. A backup of which nothing is missing here goes.
The others can't be trusted to open, so their bytes are overwritten where they stand.
"""

import contextlib
import json
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import apsw

from abhimem.core import files
from abhimem.core.database import Database
from abhimem.core.records import digest
from abhimem.privacy.redact import take_out
from abhimem.text import words

_SHORTEST, _PIECE = 4, 120  # in bytes; a long text is split between pages


def blank(db: Database, texts: Iterable[str]) -> None:
    if copies := _left(db):
        # The keyword index holds stems, and the daily copy holds JSON.
        forms = {one for text in texts for one in (text, json.dumps(text)[1:-1], _stem(text))}
        _overwrite(copies, lambda _: forms)


def redact(db: Database) -> None:
    def secrets(data: bytes) -> list[str]:
        found = take_out(
            data.replace(b"\0", b"\n").replace(b"<private", b"").decode(errors="ignore")
        )
        return [one for secret in found.secrets for one in (secret, *secret.split())]

    _overwrite(_left(db), secrets)


def _left(db: Database) -> list[Path]:
    for backup in db.path.parent.glob("memory.db.v*.bak"):
        if _holds_nothing_more(db, backup):
            for end in ("", "-wal", "-shm"):
                files.remove(f"{backup}{end}")
    return [*db.path.parent.glob("memory.db.v*.bak*"), *db.path.parent.glob("memory.damaged-*")]


def _holds_nothing_more(db: Database, backup: Path) -> bool:
    """It may: since it was made, the memory may have been recovered, or started afresh."""
    with contextlib.suppress(apsw.Error), closing(apsw.Connection(str(backup))) as old:
        if old.pragma("user_version"):
            keys = [key for (key,) in old.execute("SELECT key FROM records WHERE slot IS NULL")]
        else:
            rows = old.execute("SELECT id, CAST(created_at * 1000 AS INTEGER) FROM memories")
            keys = [digest("original", *row) for row in rows]
        return not db.value(
            "SELECT 1 FROM json_each(?) WHERE value NOT IN (SELECT key FROM records)"
            " AND value NOT IN (SELECT key FROM marks)",
            keys,
        )
    return False


def _overwrite(copies: list[Path], texts_in: Callable[[bytes], Iterable[str]]) -> None:
    for copy in copies:
        data = bytearray(copy.read_bytes())
        lower, is_changed = data.lower(), False
        for text in {one.encode(errors="replace").lower() for one in texts_in(bytes(data))}:
            for piece in (text[start : start + _PIECE] for start in range(0, len(text), _PIECE)):
                at = lower.find(piece) if len(piece) >= _SHORTEST else -1
                while at >= 0:
                    data[at : at + len(piece)], is_changed = b"x" * len(piece), True
                    at = lower.find(piece, at + len(piece))
        if is_changed:
            files.write(copy, bytes(data), durable=True)


def _stem(text: str) -> str:
    return words.stem(text.lower()) if text.isalpha() else text
