"""Archived messages: how far each source was read, what waits for a model, and the sessions."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from abhimem.errors import BadInput
from abhimem.home import projects
from abhimem.records import Exchange, Filter, Learning, Record, Session, Turn
from abhimem.store import rows, tombstones, vectors
from abhimem.store.database import AMONG, Database

MAX_ATTEMPTS = 3
_LONGEST_TURN = 100  # messages of the assistant in a row
_WAITING = "learning > 1"


def add(db: Database, turn: Turn, project: str | None, source: str, learning: Learning) -> bool:
    """Archive a message, unless it is there already or was forgotten."""
    known = db.value("SELECT learning FROM records WHERE key = ?", turn.key)
    if known is not None:
        if Learning.DONE < known < learning:
            db.run("UPDATE records SET learning = ? WHERE key = ?", learning, turn.key)
        return False
    if tombstones.is_forgotten(db, turn.said_at, turn.key, session=turn.session, project=project):
        return False
    if turn.slot:
        rows.delete(db, db.column("SELECT id FROM records WHERE slot = ?", turn.slot))
    fields = {name: getattr(turn, name) for name in ("key", "role", "session", "slot")}
    fields["text"] = tombstones.with_cuts(db, turn.key, turn.text)
    place = {"project": project, "source": source, "said_at": turn.said_at}
    return rows.add(db, kind="message", learning=learning, **fields, **place) is not None


def abandon(db: Database, session: str, since: int, until: int) -> None:
    """Take a stretch of a session out of the queue for learning."""
    stretch = "kind = 'message' AND session = ? AND said_at >= ? AND said_at < ?"
    db.run(f"UPDATE records SET learning = 0 WHERE {stretch}", session, since, until)


def cursor(db: Database, path: str) -> dict[str, Any]:
    return dict(json.loads(db.value("SELECT state FROM cursors WHERE path = ?", path) or "{}"))


def set_cursor(db: Database, path: str, state: dict[str, Any]) -> None:
    db.run("INSERT OR REPLACE INTO cursors VALUES (?, ?)", path, json.dumps(state))


def sources_of(db: Database, sessions: list[str]) -> list[str]:
    """The files that these sessions were read from."""
    return db.column(f"SELECT path FROM cursors WHERE state ->> 'session' {AMONG}", sessions)


def folders(db: Database) -> dict[str, list[str]]:
    return {path: rest for path, *rest in db.each("SELECT path, project, stamp FROM folders")}


def register(db: Database, folder: str) -> str:
    """Name a folder's project, and remember it. A new remote takes the project's memory along."""
    folder = projects.real(folder).encode(errors="replace").decode()
    with db.writing():
        known = folders(db)
        place, current = projects.locate(folder, known), projects.identify(folder)
        if place.root == current.root and place.project != current.project and current.stamp:
            # While another clone goes by the old name, the two go on sharing it.
            others = (path for path, (name, _) in known.items() if name == place.project)
            if all(projects.identify(path).project != place.project for path in others):
                _rename(db, place.project, current.project)
                place = current
        for path in {folder, place.root}:
            if known.get(path) != [place.project, place.stamp]:
                sql = "INSERT OR REPLACE INTO folders VALUES (?, ?, ?)"
                db.run(sql, path, place.project, place.stamp)
                db.insert("unpublished", {"project": place.project})
    return str(place.project)


def _rename(db: Database, old: str, new: str) -> None:
    moved = db.column("SELECT id FROM records WHERE project = ?", old)
    for table in ("records", "witnesses", "folders"):
        db.run(f"UPDATE {table} SET project = ? WHERE project = ?", new, old)
    vectors.rescope(db, moved)
    rows.archive_changed(db)


def to_learn(db: Database, least: Learning, skip: list[int]) -> Record | None:
    """The model's next message: live ones first, the newest session first, each in its order."""
    ready = f"{_WAITING} AND learning >= ? AND attempts < {MAX_ATTEMPTS} AND id NOT {AMONG}"
    sql = f"SELECT session FROM records INDEXED BY to_learn WHERE {ready}"
    session = db.value(f"{sql} ORDER BY learning DESC, said_at DESC LIMIT 1", least, skip)
    clause = f"kind = 'message' AND session = ? AND {ready} ORDER BY said_at, id LIMIT 1"
    return next(iter(rows.select(db, clause, session, least, skip)), None)


def to_rule(db: Database, least: Learning, count: int, *, again: bool) -> list[Record]:
    """Waiting messages that the classifier has not read, or any waiting ones if `again`."""
    sql = (
        f"SELECT id FROM records INDEXED BY to_learn WHERE {_WAITING} AND"
        " learning >= ? AND ruled <= ?"
    )
    return rows.get(db, db.column(f"{sql} ORDER BY learning, said_at LIMIT ?", least, again, count))


def exchange(db: Database, message: Record) -> Exchange:
    before = _before(db, message)
    following = "kind = 'message' AND session = ? AND (said_at, id) > (?, ?) ORDER BY said_at, id"
    place = message.session, message.said_at, message.id
    turns = db.each(f"SELECT id, role FROM records WHERE {following} LIMIT {_LONGEST_TURN}", *place)
    replies = list(itertools.takewhile(lambda turn: turn[1] == "assistant", list(turns)))
    return Exchange(
        message,
        before=before if before and before.role == "assistant" else None,
        answer=rows.get(db, [replies[-1][0]])[0].text if replies else "",
        earlier=_before(db, message, "user"),
    )


def _before(db: Database, message: Record, role: str | None = None) -> Record | None:
    clause = (
        "kind = 'message' AND session = ? AND (said_at, id) < (?, ?) AND role = coalesce(?, role)"
        " ORDER BY said_at DESC, id DESC LIMIT 1"
    )
    found = rows.select(db, clause, message.session, message.said_at, message.id, role)
    return found[0] if found else None


def mark_read(db: Database, message: Record, *, final: bool) -> bool:
    """False if the message was forgotten, changed or rewound while it was being read."""
    change = "learning = 0" if final else "ruled = 1"
    sql = f"UPDATE records SET {change} WHERE id = ? AND text = ? AND {_WAITING}"
    return bool(db.run(sql, message.id, message.text))


def count_attempt(db: Database, message: int) -> None:
    db.run("UPDATE records SET attempts = attempts + 1 WHERE id = ?", message)


def retry_all(db: Database) -> None:
    db.run(f"UPDATE records SET attempts = 0 WHERE {_WAITING} AND attempts > 0")


def to_embed(db: Database, count: int) -> list[tuple[int, str]]:
    sql = "SELECT id, text FROM records WHERE embedded = 0 ORDER BY kind, id DESC LIMIT ?"
    return db.rows(sql, count)


def backlog(db: Database) -> dict[str, int]:
    totals = f"count(*), total(attempts >= {MAX_ATTEMPTS}), total(NOT ruled), total(learning = 3)"
    counts = db.rows(f"SELECT {totals} FROM records WHERE {_WAITING}")[0]
    return dict(zip(("to_learn", "given_up", "unread", "live"), map(int, counts), strict=True))


def count_unembedded(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM records WHERE embedded = 0"))


def timeline(db: Database, scope: Filter) -> Iterator[tuple[int, str, int, int, int]]:
    """(id, session, time, size, traits) of each message, session by session, in order."""
    clause, values = rows.where("message", scope)
    columns = "id, session, said_at, size, traits"
    sql = f"SELECT {columns} FROM records INDEXED BY timeline WHERE {clause}"
    return db.each(f"{sql} ORDER BY session, said_at, id", *values)


def sessions(db: Database, scope: Filter, limit: int = 0, offset: int = 0) -> list[Session]:
    """The most recently active first."""
    clause, values = rows.where("message", scope)
    found = db.rows(
        "SELECT session, min(said_at), max(said_at), count(*) FROM records INDEXED BY timeline"
        f" WHERE {clause} GROUP BY session ORDER BY 3 DESC, max(id) DESC LIMIT ? OFFSET ?",
        *(*values, limit or -1, offset),
    )
    opening = "kind = 'message' AND session = ? ORDER BY said_at, id LIMIT 3"
    result = []
    for name, started, ended, count in found:
        first = min(rows.select(db, opening, name), key=lambda message: message.role != "user")
        result.append(
            Session(name, first.project, first.source, started, ended, count, first.text[:300])
        )
    return result


def find_session(db: Database, start: str) -> str:
    """A session's whole id, from a unique start of it."""
    start = start.strip().encode(errors="replace").decode()
    among = "session >= ?1 AND session < ?1 || char(1114111)"
    found = db.column(
        f"SELECT DISTINCT session FROM records WHERE kind = 'message' AND {among} LIMIT 4", start
    ) or db.column(f"SELECT DISTINCT session FROM witnesses WHERE {among} LIMIT 4", start)
    if start in found or (start and len(found) == 1):
        return str(min(found))
    if found:
        raise BadInput(
            f"Several sessions start with {start!r}: {', '.join(found)}. Give more of it."
        )
    raise BadInput(f"There is no session {start!r:.80}. Use an id from the list of sessions.")


def messages(db: Database, session: str, limit: int, offset: int) -> list[Record]:
    clause = "kind = 'message' AND session = ? ORDER BY said_at, id LIMIT ? OFFSET ?"
    return rows.select(db, clause, session, limit, offset)


def position(db: Database, message: Record) -> int:
    earlier = "kind = 'message' AND session = ? AND (said_at, id) < (?, ?)"
    sql = f"SELECT count(*) FROM records WHERE {earlier}"
    return int(db.value(sql, message.session, message.said_at, message.id))
