"""For the hooks: stand-ins for `json`, `re` and `contextlib`.

Importing those three takes longer than all else that a hook does.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from typing import Any
else:

    class _ImportedOnFirstUse:
        def __getattr__(self, name):
            return getattr(__import__("re"), name)

    re = _ImportedOnFirstUse()

__all__ = ["from_json", "re", "suppress", "to_json"]


class suppress:
    def __init__(self, *errors: type[BaseException]) -> None:
        self._errors = errors

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        return isinstance(error, self._errors)


class _AsJsonReadsIt:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def from_json(data: bytes) -> Any:
    """By the parser that `json` itself runs. Raises ValueError."""
    text = data.decode().removeprefix("\ufeff").strip()
    try:
        value, end = _json.make_scanner(_AsJsonReadsIt)(text, 0)  # type: ignore[arg-type]
    except Exception:  # without `json` loaded, it can't even name its error
        raise ValueError("It is not valid JSON.") from None
    if end < len(text):
        raise ValueError("More follows the JSON.")
    return value


def to_json(value: object) -> str:
    """What JSON has no form for is written as text."""
    encode = _json.make_encoder(
        None, str, _json.encode_basestring_ascii, None, ": ", ", ", False, False, True
    )
    return "".join(encode(value, 0))
