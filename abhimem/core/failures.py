"""What is failing now, by job. It is kept in files, since the database may be what fails."""

from __future__ import annotations

import time

from abhimem.capture import queue
from abhimem.core import files, paths
from abhimem.core.light import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


DAY = 86_400
_FIRST_PAUSE, _LONGEST_PAUSE = 10, 600
_CURRENT, _LAST = "troubles.json", "last-error.json"


def current(profile: paths.AnyPath) -> dict[str, dict[str, Any]]:
    return files.read_json(paths.spool(profile, _CURRENT))


def report(profile: paths.AnyPath, job: str, message: str, *, back_off: bool = False) -> None:
    """With `back_off`, the job pauses, twice as long after each failure in a row."""
    now, failing = time.time(), current(profile)
    earlier = failing.get(job, {"since": now, "count": 0})
    count, pause = earlier["count"], 0
    if back_off:
        count, pause = count + 1, min(_LONGEST_PAUSE, _FIRST_PAUSE * 2**count)
    failing[job] = {
        "message": message,
        "since": earlier["since"],
        "at": now,
        "count": count,
        "retry_at": now + pause,
    }
    with suppress(OSError):  # the failure may be a full disk
        files.write_json(paths.spool(profile, _CURRENT), failing)
        note_error(profile, message)


def resolve(profile: paths.AnyPath, job: str) -> None:
    failing = current(profile)
    if failing.pop(job, None):
        with suppress(OSError):
            files.write_json(paths.spool(profile, _CURRENT), failing)


def report_first(profile: paths.AnyPath, job: str, problems: list[str]) -> None:
    """How a job's run ended: failing with the first of its problems, or well if it had none."""
    if problems:
        report(profile, job, problems[0])
    else:
        resolve(profile, job)


def may_try(profile: paths.AnyPath, job: str) -> bool:
    pause = current(profile).get(job, {}).get("retry_at", 0) - time.time()
    return not 0 < pause <= _LONGEST_PAUSE  # a longer one was set by a clock that ran ahead


def failing_for_a_day(profile: paths.AnyPath) -> str | None:
    since = {job: failure["since"] for job, failure in current(profile).items()}
    since.setdefault("capture", queue.handed_over(profile) or time.time())
    overdue = (job for job in ("capture", "learning") if job in since)
    return next((job for job in overdue if since[job] < time.time() - DAY), None)


def to_tell(profile: paths.AnyPath) -> str | None:
    """What a new session must hear of, since nothing else would show it."""
    if "transcripts" in current(profile):
        return "abhimem can no longer read Claude Code's transcripts"
    job = failing_for_a_day(profile)
    return f"abhimem's {job} has been failing for over a day" if job else None


def note_error(profile: paths.AnyPath, message: str) -> None:
    files.write_json(paths.spool(profile, _LAST), {"message": message, "at": time.time()})


def last_error(profile: paths.AnyPath) -> dict[str, Any]:
    return files.read_json(paths.spool(profile, _LAST))
