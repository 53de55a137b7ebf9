"""`/abhimem pause` and `resume`. Their times are kept for good, so that no later read gets past."""

from __future__ import annotations

import os
import time

from abhimem.core import files, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from abhimem.core.settings import Settings

_PAUSED = "abhimem is paused: nothing more of this session is stored until `/abhimem resume`."
_RESUMED = "abhimem is on again. What was said during the pause stays out."


def asked_by(arguments: str) -> bool | None:
    """True for a pause, whatever words follow, and False for its end. None: another command."""
    words = arguments.lower().split()
    return True if words[:1] == ["pause"] else False if words == ["resume"] else None


def times(settings: Settings, session: str) -> list[int]:
    """In milliseconds: a pause, its end, the next pause, and so on."""
    return list(files.read_json(_file(settings, session)).get("times", ()))


def is_on(settings: Settings, session: str) -> bool:
    return len(times(settings, session)) % 2 == 1


def switch(settings: Settings, session: str, *, on: bool) -> str:
    """Returns what the person is told."""
    known, now = times(settings, session), time.time_ns() // 1_000_000
    if on != is_on(settings, session):
        files.write_json(_file(settings, session), {"times": [*known, now]})
    return _PAUSED if on else _RESUMED


def _file(settings: Settings, session: str) -> str:
    return os.path.join(settings.home, "kept-out", "pauses", paths.session_file_name(session))
