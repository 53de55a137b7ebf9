"""The time, as far as it can be trusted. A clock may run ahead, and be put right later."""

import json

from abhimem.core.database import Database
from abhimem.core.records import CLOCK_SLACK_MS, DAY_MS, now_ms

_BELIEVABLE_STEP = 2 * DAY_MS
_UNTIL_BELIEVED, _LONGEST_ABSENCE = DAY_MS, 60 * DAY_MS


def for_expiry(db: Database) -> int:
    """Now, unless the clock has jumped. A jump is believed only once it has lasted a day."""
    now = now_ms()
    believed, jumped_at = json.loads(db.get("clock") or json.dumps([now, None]))
    since_the_jump = now - jumped_at if jumped_at else -1
    has_lasted = _UNTIL_BELIEVED <= since_the_jump < _LONGEST_ABSENCE
    if now - believed <= _BELIEVABLE_STEP or has_lasted:
        # Once a day is often enough, and keeps an idle server from writing.
        if not db.get("clock") or jumped_at or now // DAY_MS != believed // DAY_MS:
            _undo_early_expiry(db, now)
            db.set("clock", json.dumps([now, None]))
        return now
    if not 0 <= since_the_jump < _UNTIL_BELIEVED:
        db.set("clock", json.dumps([believed, now]))
    return int(believed)


def _undo_early_expiry(db: Database, now: int) -> None:
    """What expired by a clock that ran ahead is read again, if its transcript is still there."""
    with db.writing():
        if db.run("DELETE FROM marks WHERE expired AND at > ?", now + CLOCK_SLACK_MS):
            db.run(
                "UPDATE cursors SET state = json_set(state, '$.signature', NULL, '$.offset', 0)"
                " WHERE state ->> 'offset'"
            )
