"""Which earlier work a session is told of. `recent_work` leaves the candidates in a file."""

from __future__ import annotations

import os
import time

from abhimem.core import files, paths
from abhimem.projects import projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

DAYS, MOST_CHARS = 14, 600
HEADING, OWN_HEADING = "## Where the last work stopped\n", "## This session so far\n"


def file(profile: paths.AnyPath, project: str) -> str:
    return os.path.join(profile, "handoffs", f"{projects.folder_name(project)}.json")


def candidates(profile: paths.AnyPath, project: str) -> list[dict[str, Any]]:
    found = files.read_json(file(profile, project))
    return list(found["entries"]) if found.get("project") == project else []


def of_the_terminal(entries: list[dict[str, Any]], session: str) -> list[dict[str, Any]]:
    """After /clear, the work of that terminal goes on, whatever another has done since."""
    return [one for one in entries if one["session"] == session and one["is_real"]] or entries


def last_work(
    entries: Sequence[dict[str, Any]], branch: str, besides: str = ""
) -> dict[str, Any] | None:
    """The newest real work on this branch, else on any. `entries` are the newest first."""
    since = time.time() - DAYS * 86_400
    real = [
        one
        for one in entries
        if one["is_real"] and one["at"] >= since and one["session"] != besides
    ]
    return min(real, key=lambda one: one["branch"] != branch, default=None)


def section(
    entries: Sequence[dict[str, Any]], branch: str, session: str = "", source: str = ""
) -> tuple[str, str]:
    """For a session that starts from `source`: the text, and the session that it tells of."""
    if source == "compact":
        own = next((one for one in entries if one["session"] == session), None)
        return (OWN_HEADING + own["text"], session) if own else ("", "")
    # One that is resumed or forked knows it all.
    found = last_work(entries, branch, session) if source not in ("resume", "fork") else None
    return (HEADING + found["text"], found["session"]) if found else ("", "")
