"""Unsloth Studio's database, which is only ever read."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw

from abhimem.core.errors import BadInput


def messages(path: Path) -> Iterator[tuple[Any, ...]]:
    """(id, thread, pair, role, content, time, folder), oldest first; none if not Studio's."""
    try:
        with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as studio:
            studio.set_busy_timeout(5000)
            studio.pragma("query_only", True)

            def has(table: str, column: str) -> bool:
                return any(
                    row[1] == column for row in studio.execute(f"PRAGMA table_info({table})")
                )

            if not has("chat_messages", "content_json"):
                return
            # Old files lack some columns.
            pair = "t.pair_id" if has("chat_threads", "pair_id") else "NULL"
            folder = "NULL"
            if has("chat_threads", "project_id") and has("chat_projects", "root_path"):
                folder = "(SELECT root_path FROM chat_projects WHERE id = t.project_id)"
            yield ("", "", None, None, None, None, None)  # an empty history is still Studio's
            yield from studio.execute(
                f"SELECT m.id, t.id, {pair}, role, content_json, m.created_at, {folder}"
                " FROM chat_messages m JOIN chat_threads t ON t.id = m.thread_id"
                " ORDER BY m.created_at, t.created_at, m.id"
            )
    except apsw.Error as error:
        raise BadInput(f"{path} can't be read ({error}). Check it with Unsloth Studio.") from None
