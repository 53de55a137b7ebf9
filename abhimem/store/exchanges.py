"""The prompts and answers around a message."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import Record

_REACH = 300  # messages each way, since the assistant says much while it works


class Round(NamedTuple):
    prompt: Record
    answer: Record | None  # the assistant's last words before the next prompt


def back_from(db: Database, message: Record) -> Iterator[Record]:
    """The prompt that it is or answers, then the ones before that."""
    for number, role in _turns(db, message, "<=", "DESC"):
        if role == "user":
            yield from rows.get(db, [number])


def on_from(db: Database, prompt: Record) -> Iterator[Round]:
    """This prompt's round, then the ones after it."""
    turns = _turns(db, prompt, ">=", "ASC")
    starts = [place for place, (_, role) in enumerate(turns) if role == "user"]
    for start, end in itertools.pairwise([*starts, len(turns)]):
        if len(found := rows.get(db, [turns[start][0], turns[end - 1][0]])) == 2:
            yield Round(found[0], found[1] if end - start > 1 else None)


def prompt_at(db: Database, time: int, session: str | None) -> Record | None:
    """The last that a session had by then."""
    clause = "kind = 'message' AND session = ? AND role = 'user' AND said_at <= ?"
    last = rows.select(db, f"{clause} ORDER BY said_at DESC, id DESC LIMIT 1", session, time)
    return last[0] if last else None


def answer(db: Database, prompt: Record) -> list[Record]:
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


def _turns(db: Database, message: Record, side: str, order: str) -> list[tuple[int, str]]:
    found = db.rows(
        "SELECT id, role, project FROM records WHERE kind = 'message' AND session = ?"
        f" AND (said_at, id) {side} (?, ?) ORDER BY said_at {order}, id {order} LIMIT {_REACH}",
        *(message.session, message.said_at, message.id),
    )
    # A session may move to another project, and what was said in each stays there.
    here = itertools.takewhile(lambda turn: turn[2] == message.project, found)
    return [(number, role) for number, role, _ in here]
