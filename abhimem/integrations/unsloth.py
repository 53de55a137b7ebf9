"""Unsloth Studio's chats, as `store.studio` reads them from studio.db."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw

from abhimem.capture.reader import State, moment, string, texts
from abhimem.core.errors import BadInput
from abhimem.core.records import Turn, digest

SOURCE = "unsloth"


def recognises(row: Any) -> bool:
    return isinstance(row, tuple)


def turns(row: Any, state: State) -> Iterator[Turn]:
    message, thread, pair, role, content, created_at, folder = row
    if role in ("user", "assistant"):
        text = "\n\n".join(texts(json.loads(content)))
        # Forks copy a message with its time. Side-by-side threads each get the prompt, a moment
        # apart, so there the minute stands for it.
        when = created_at // 60_000 if pair and role == "user" else created_at
        key = digest(SOURCE, when, role, text)
        at = moment(created_at, state)
        yield Turn(key, role, text, str(thread), at, string(folder), f"{SOURCE}/{thread}/{message}")


# --- Unsloth Studio's database, which is only ever read.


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
