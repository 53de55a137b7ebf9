"""What every reader of a conversation format has in common."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Protocol

from abhimem.core.records import Turn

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
