"""Unsloth Studio's chats, as `store.studio` reads them from studio.db."""

import json
from collections.abc import Iterator
from typing import Any

from abhimem.capture.reader import State, moment, string, texts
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
