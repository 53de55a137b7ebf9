"""How far each source file, and each note of the inbox, has been read."""

import json
from typing import Any

from abhimem.core.database import AMONG, Database


def get(db: Database, path: str) -> dict[str, Any]:
    return dict(json.loads(db.value("SELECT state FROM cursors WHERE path = ?", path) or "{}"))


def put(db: Database, path: str, state: dict[str, Any]) -> None:
    db.run("INSERT OR REPLACE INTO cursors VALUES (?, ?)", path, json.dumps(state))


def sources_of(db: Database, sessions: list[str]) -> list[str]:
    """The files that these sessions were read from."""
    return db.column(f"SELECT path FROM cursors WHERE state ->> 'session' {AMONG}", sessions)


def mark_drifted(db: Database, path: str) -> None:
    db.run("UPDATE cursors SET state = json_set(state, '$.drifted', 1) WHERE path = ?", path)
