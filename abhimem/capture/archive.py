"""Archived messages: how far each source was read, what waits for a model, and the sessions."""

import dataclasses
import itertools
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import (
    Action,
    Exchange,
    Filter,
    Learning,
    Message,
    Record,
    Session,
    Turn,
)
from abhimem.privacy import tombstones

_OPENING_TURNS = 3
_LONGEST_TURN = 100  # messages of the assistant in a row


def add(db: Database, turn: Turn, project: str | None, source: str, learning: Learning) -> bool:
    """Archive a message, unless it is there already or was forgotten."""
    known = db.value("SELECT learning FROM records WHERE key = ?", turn.key)
    if known is not None:
        if Learning.DONE < known < learning:
            db.run("UPDATE records SET learning = ?, unread = 1 WHERE key = ?", learning, turn.key)
        return False
    if tombstones.is_forgotten(db, turn.said_at, turn.key, session=turn.session, project=project):
        return False
    if turn.slot:
        rows.delete(db, db.column("SELECT id FROM records WHERE slot = ?", turn.slot))
    fields = {name: getattr(turn, name) for name in ("key", "role", "session", "slot")}
    fields["text"] = tombstones.with_cuts(db, turn.key, turn.text)
    if turn.role == "user":
        fields |= {"cwd": turn.folder, "branch": turn.branch, "author": turn.author}
        fields["unread"] = 1 if learning > Learning.DECLINED else None
    place = {"project": project, "source": source, "said_at": turn.said_at}
    return rows.add(db, kind="message", learning=learning, **fields, **place) is not None


def recent_sessions(db: Database, project: str, since: int) -> list[tuple[str, int, int]]:
    """Each with its last time and how many prompts the person typed, the newest first."""
    return db.rows(
        "SELECT session, max(said_at), sum(role = 'user' AND coalesce(author, 'person') = 'person')"
        " FROM records INDEXED BY by_time WHERE kind = 'message' AND said_at >= ? AND project = ?"
        " GROUP BY session ORDER BY 2 DESC, max(id) DESC",
        *(since, project),
    )


def days_of_work(
    db: Database, since: int, until: int | None, project: str | None
) -> list[tuple[str | None, str, date, int, int]]:
    """(project, session, day, last time, prompts typed), by day and then by project."""
    found = db.each(
        "SELECT project, session, date(said_at / 1000, 'unixepoch', 'localtime') AS day,"
        " max(said_at), sum(role = 'user' AND coalesce(author, 'person') = 'person') AS typed"
        " FROM records INDEXED BY by_time WHERE kind = 'message' AND said_at >= ?1"
        " AND said_at < coalesce(?2, 1 << 62) AND (?3 IS NULL OR project = ?3)"
        " GROUP BY 1, 2, 3 HAVING typed ORDER BY day, project, 4",
        *(since, until, project),
    )
    return [(name, one, date.fromisoformat(day), at, typed) for name, one, day, at, typed in found]


def at_one_end(
    db: Database, selection: Filter, role: str, count: int, *, last: bool
) -> list[Message]:
    """The first or the last of one side's messages in a session, from that end on."""
    clause, values = rows.where("message", selection)
    order = "said_at DESC, id DESC" if last else "said_at, id"
    sql = f"SELECT id FROM records INDEXED BY timeline WHERE {clause} AND role = ? ORDER BY {order}"
    return rows.get_messages(db, db.column(f"{sql} LIMIT ?", *values, role, count))


def exchange(db: Database, message: Message) -> Exchange:
    last = before(db, message)
    following = "kind = 'message' AND session = ? AND (said_at, id) > (?, ?) ORDER BY said_at, id"
    place = message.session, message.said_at, message.id
    turns = db.each(f"SELECT id, role FROM records WHERE {following} LIMIT {_LONGEST_TURN}", *place)
    replies = list(itertools.takewhile(lambda turn: turn[1] == "assistant", list(turns)))
    return Exchange(
        message,
        before=last if last and last.role == "assistant" else None,
        answer=rows.get_messages(db, [replies[-1][0]])[0].text if replies else "",
        earlier=before(db, message, "user"),
    )


def before(db: Database, message: Record, role: str | None = None) -> Message | None:
    clause = (
        "kind = 'message' AND session = ? AND (said_at, id) < (?, ?) AND role = coalesce(?, role)"
        " ORDER BY said_at DESC, id DESC LIMIT 1"
    )
    found = rows.select_messages(db, clause, message.session, message.said_at, message.id, role)
    # A session may move to another project, and what was said in the first stays there.
    return found[0] if found and found[0].project == message.project else None


def timeline(db: Database, selection: Filter) -> Iterator[tuple[int, str, int, int, int, int]]:
    """(id, session, time, size, traits, is a prompt) of each, session by session, in order."""
    clause, values = rows.where("message", selection)
    columns = "id, session, said_at, size, traits, role = 'user'"
    sql = f"SELECT {columns} FROM records INDEXED BY timeline WHERE {clause}"
    return db.each(f"{sql} ORDER BY session, said_at, id", *values)


def sessions(db: Database, selection: Filter, limit: int = 0, offset: int = 0) -> list[Session]:
    """The most recently active first."""
    clause, values = rows.where("message", selection)
    found = db.rows(
        "SELECT session, min(said_at), max(said_at), count(*) FROM records INDEXED BY timeline"
        f" WHERE {clause} GROUP BY session ORDER BY 3 DESC, max(id) DESC LIMIT ? OFFSET ?",
        *(*values, limit or -1, offset),
    )
    result = []
    for name, started, ended, count in found:
        opening = messages(db, dataclasses.replace(selection, session=name), _OPENING_TURNS, 0)
        first = min(opening, key=lambda message: message.role != "user")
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


def messages(db: Database, selection: Filter, limit: int, offset: int) -> list[Message]:
    """Those of the selection's session, in order."""
    clause, values = rows.where("message", selection)
    sql = f"SELECT id FROM records INDEXED BY timeline WHERE {clause} ORDER BY said_at, id"
    return rows.get_messages(db, db.column(f"{sql} LIMIT ? OFFSET ?", *values, limit, offset))


def position(db: Database, message: Record) -> int:
    earlier = "kind = 'message' AND session = ? AND (said_at, id) < (?, ?)"
    sql = f"SELECT count(*) FROM records WHERE {earlier}"
    return int(db.value(sql, message.session, message.said_at, message.id))


def last_author(db: Database, session: str) -> str | None:
    clause = "kind = 'message' AND session = ? AND role = 'user' ORDER BY said_at DESC LIMIT 1"
    return next(iter(db.column(f"SELECT author FROM records WHERE {clause}", session)), None)


# --- The prompts and answers around a message.

_REACH = 300  # messages each way, since the assistant says much while it works


class Round(NamedTuple):
    prompt: Message
    answer: Message | None  # the assistant's last words before the next prompt


def back_from(db: Database, message: Message) -> Iterator[Message]:
    """The prompt that it is or answers, then the ones before that."""
    for number, role in _turns(db, message, "<=", "DESC"):
        if role == "user":
            yield from rows.get_messages(db, [number])


def on_from(db: Database, prompt: Message) -> Iterator[Round]:
    """This prompt's round, then the ones after it."""
    turns = _turns(db, prompt, ">=", "ASC")
    starts = [place for place, (_, role) in enumerate(turns) if role == "user"]
    for start, end in itertools.pairwise([*starts, len(turns)]):
        if len(found := rows.get_messages(db, [turns[start][0], turns[end - 1][0]])) == 2:
            yield Round(found[0], found[1] if end - start > 1 else None)


def prompt_at(db: Database, time: int, session: str | None) -> Message | None:
    """The last that a session had by then."""
    clause = "kind = 'message' AND session = ? AND role = 'user' AND said_at <= ?"
    last = rows.select_messages(
        db, f"{clause} ORDER BY said_at DESC, id DESC LIMIT 1", session, time
    )
    return last[0] if last else None


def answer_to(db: Database, prompt: Message) -> list[Record]:
    """All that the assistant said and did, up to the next prompt."""
    following = [
        row
        for kind in ("message", "action")
        for row in db.rows(
            f"SELECT said_at, id, role FROM records WHERE kind = '{kind}' AND session = ?"
            f" AND (said_at, id) > (?, ?) ORDER BY said_at, id LIMIT {10 * _REACH}",
            *(prompt.session, prompt.said_at, prompt.id),
        )
    ]
    its = itertools.takewhile(lambda row: row[2] != "user", sorted(following))
    return rows.get(db, [number for _, number, _ in its])


def _turns(db: Database, message: Message, side: str, order: str) -> list[tuple[int, str]]:
    found = db.rows(
        "SELECT id, role, project FROM records WHERE kind = 'message' AND session = ?"
        f" AND (said_at, id) {side} (?, ?) ORDER BY said_at {order}, id {order} LIMIT {_REACH}",
        *(message.session, message.said_at, message.id),
    )
    # A session may move to another project, and what was said in each stays there.
    here = itertools.takewhile(lambda turn: turn[2] == message.project, found)
    return [(number, role) for number, role, _ in here]


# --- What Claude did: the commands that it ran, the files that it changed, and its to-dos.

_IN_SESSION = "records INDEXED BY actions_in_session WHERE kind = 'action' AND session = ?"


def add_action(db: Database, turn: Turn, project: str | None, source: str) -> None:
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


def actions_in_session(
    db: Database, session: str, project: str | None, role: str, most: int
) -> list[Action]:
    """The newest first."""
    sql = (
        f"SELECT id FROM {_IN_SESSION} AND project IS ? AND role = ? ORDER BY said_at DESC, id DESC"
    )
    return Action.among(rows.get(db, db.column(f"{sql} LIMIT ?", session, project, role, most)))


def commands_after(db: Database, prompt: Message) -> list[Action]:
    """Those that did not fail, before the person's next turn."""
    next_prompt = """SELECT min(said_at) FROM records INDEXED BY timeline
        WHERE kind = 'message' AND session = ?1 AND said_at > ?2 AND role = 'user'"""
    sql = f"""SELECT id FROM {_IN_SESSION}1 AND said_at BETWEEN ?2 AND coalesce(({next_prompt}), ?4)
        AND project IS ?3 AND role = 'command' AND failed IS NOT 1 ORDER BY said_at LIMIT 50"""
    found = db.column(sql, prompt.session, prompt.said_at, prompt.project, 1 << 62)
    return Action.among(rows.get(db, found))
