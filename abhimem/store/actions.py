"""What Claude did: the commands that it ran, the files that it changed, and its to-dos."""

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import Record, Turn
from abhimem.store import tombstones

_IN_SESSION = "records INDEXED BY actions_in_session WHERE kind = 'action' AND session = ?"


def add(db: Database, turn: Turn, project: str | None, source: str) -> None:
    """Archive an action or settle it, unless it is there already or was forgotten."""
    if turn.outcome in ("worked", "failed"):
        sql = "UPDATE records SET failed = ?, slot = ? WHERE key = ?"
        db.run(sql, turn.outcome == "failed", turn.slot, turn.key)
        return
    is_known = db.value("SELECT 1 FROM records WHERE key = ?", turn.key)
    db.run("DELETE FROM records WHERE slot = ? AND key != ?", turn.slot, turn.key)
    if turn.outcome == "void":
        db.run("DELETE FROM records WHERE key = ?", turn.key)
    place = {"session": turn.session, "project": project}
    if turn.outcome or is_known or tombstones.is_forgotten(db, turn.said_at, turn.key, **place):
        return
    kept = ("key", "role", "text", "slot", "said_at", "branch")
    rows.add(
        db, kind="action", source=source, **place, **{name: getattr(turn, name) for name in kept}
    )


def in_session(
    db: Database, session: str, project: str | None, role: str, most: int
) -> list[Record]:
    """The newest first."""
    sql = (
        f"SELECT id FROM {_IN_SESSION} AND project IS ? AND role = ? ORDER BY said_at DESC, id DESC"
    )
    return rows.get(db, db.column(f"{sql} LIMIT ?", session, project, role, most))


def commands_after(db: Database, prompt: Record) -> list[Record]:
    """Those that did not fail, before the person's next turn."""
    next_prompt = """SELECT min(said_at) FROM records INDEXED BY timeline
        WHERE kind = 'message' AND session = ?1 AND said_at > ?2 AND role = 'user'"""
    sql = f"""SELECT id FROM {_IN_SESSION}1 AND said_at BETWEEN ?2 AND coalesce(({next_prompt}), ?4)
        AND project IS ?3 AND role = 'command' AND failed IS NOT 1 ORDER BY said_at LIMIT 50"""
    found = db.column(sql, prompt.session, prompt.said_at, prompt.project, 1 << 62)
    return rows.get(db, found)
