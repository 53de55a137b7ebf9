"""Plain conversations: {"role", "content"} objects, a list of them, or {"messages": [...]}."""

from collections.abc import Iterator
from typing import Any

from abhimem.capture.reader import State, moment, string, texts
from abhimem.core.records import Turn, digest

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
