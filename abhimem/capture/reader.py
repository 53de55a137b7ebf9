"""What every reader of a conversation format has in common, and the reader of the plainest."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Protocol

from abhimem.core.records import Turn, digest

# What a reader keeps from one row to the next, and from one read to the next. It is stored with
# the cursor, so it holds no conversation text. It starts with "path", "session" and "at".
State = dict[str, Any]
_YEAR_3000 = 32_503_680_000_000


class Reader(Protocol):
    SOURCE: str

    def recognises(self, row: Any) -> bool: ...

    def turns(self, row: Any, state: State) -> Iterator[Turn]: ...


def texts(content: object, kinds: tuple[str, ...] = ("text",)) -> list[str]:
    """The text parts of a message's content, which is a string or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    found = (
        part.get("text") if isinstance(part, dict) and part.get("type", "text") in kinds else part
        for part in parts
    )
    return [text for text in found if isinstance(text, str)]


def string(value: object) -> str | None:
    usable = isinstance(value, str) and value and "\0" not in value
    return str(value).encode(errors="replace").decode() if usable else None


def moment(value: object, state: State) -> int:
    """A row's time in milliseconds. One without a usable time follows the row before."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            value = datetime.fromisoformat(value).timestamp()
        if isinstance(value, int | float):
            ms = round(value if value > 1e11 else value * 1000)
            state["at"] = ms if 0 <= ms < _YEAR_3000 else state["at"]
    return int(state["at"])


# --- Plain conversations: {"role", "content"} objects, a list of them, or {"messages": [...]}.

SOURCE = "conversation"
_ROLES = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}


def recognises(row: Any) -> bool:
    if isinstance(row, list):
        return any(isinstance(item, dict) and recognises(item) for item in row[:20])
    return isinstance(row, dict) and (
        ("role" in row and "content" in row) or recognises(row.get("messages"))
    )


def turns(row: Any, state: State) -> Iterator[Turn]:
    if isinstance(row, list):
        for item in filter(recognises, row):
            yield from turns(item, state)
    elif "messages" in row:
        state["conversation"], state["seen"] = state.get("conversation", 0) + 1, {}
        yield from turns(row["messages"], state)
    elif role := _ROLES.get(str(row["role"]).strip().lower()):
        session = digest(state["path"], state.get("conversation", 0))[:12]
        text = "\n\n".join(texts(row["content"], ("text", "input_text", "output_text")))
        # Not by position: a file that drops its oldest turns would then seem all new.
        said, seen = digest(role, text), state.setdefault("seen", {})
        seen[said[:6]] = seen.get(said[:6], 0) + 1
        key = digest(session, said, seen[said[:6]])
        at = moment(row.get("timestamp") or row.get("created_at"), state)
        yield Turn(key, role, text, session, at, string(row.get("cwd")))
