"""The person's prompts, as readers go through them.

The column `unread` is NULL for all that no reader may learn from: the assistant's messages, a
script's prompts, and those that were rewound.
"""

import json
from collections.abc import Iterator

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import Message, digest
from abhimem.text import words

_UNREAD = "records INDEXED BY unread_prompts WHERE unread = 1 AND project IS ?1"
_FROM_SOURCE = "source = coalesce(?2, source)"
_AT_ONCE = 200


def in_order(db: Database, project: str | None, source: str | None = None) -> Iterator[Message]:
    sql = f"SELECT id FROM {_UNREAD} AND {_FROM_SOURCE} ORDER BY said_at, id LIMIT ?3"
    for number in db.column(sql, project, source, 5 * _AT_ONCE):
        yield from rows.get_messages(db, [number])


def sizes(db: Database, project: str | None, source: str | None = None) -> dict[int, int]:
    """The characters of each, by its id."""
    return dict(db.rows(f"SELECT id, size FROM {_UNREAD} AND {_FROM_SOURCE}", project, source))


def projects(db: Database) -> list[str | None]:
    return db.column(
        "SELECT DISTINCT project FROM records INDEXED BY unread_prompts WHERE unread = 1"
    )


def mark_read(db: Database, ids: list[int]) -> None:
    db.run(f"UPDATE records SET unread = 0 WHERE id {AMONG} AND unread = 1", ids)


def note_shown(db: Database, project: str | None, session: str, ids: list[int]) -> None:
    db.set(_round(project), json.dumps([digest(session), ids]))


def finish_round(db: Database, project: str | None, session: str) -> bool:
    """What a session was shown is read once it calls again, so a round cut short comes back.

    False if it was shown none.
    """
    shown_to, ids = json.loads(db.get(_round(project)) or '["", []]')
    if shown_to == digest(session) and ids:
        mark_read(db, ids)
        note_shown(db, project, session, [])
    return bool(shown_to == digest(session))


def holding(db: Database, project: str | None, phrase: str) -> list[Message]:
    """The newest prompts, read or not, that have these words in a row."""
    sql = """SELECT id FROM message_words JOIN records ON id = message_words.rowid
        WHERE message_words MATCH ? AND project IS ? AND unread NOT NULL
        ORDER BY said_at DESC LIMIT ?"""
    return rows.get_messages(db, db.column(sql, words.phrase(phrase), project, _AT_ONCE))


def nearest(
    db: Database, project: str | None, terms: list[str], besides: tuple[int, int], count: int
) -> list[Message]:
    """The prompts that best match any of the terms, but for those from between two times."""
    sql = """SELECT id FROM message_words JOIN records ON id = message_words.rowid
        WHERE message_words MATCH ? AND project IS ? AND unread NOT NULL
        AND said_at NOT BETWEEN ? AND ? ORDER BY rank LIMIT ?"""
    wanted = " OR ".join(map(words.phrase, terms))
    return rows.get_messages(db, db.column(sql, wanted, project, *besides, count)) if terms else []


def set_lead(db: Database, message: Message, sentence: int | None) -> None:
    db.run("UPDATE records SET lead = ?1 WHERE id = ?2 AND lead IS NOT ?1", sentence, message.id)


def leads(db: Database, project: str, count: int) -> list[tuple[Message, int, int]]:
    """The newest prompts with a lead: each, that sentence's index, and its place in its session."""
    found = db.rows(
        "SELECT id, lead, (SELECT count(*) FROM records INDEXED BY timeline WHERE kind = 'message'"
        "   AND session = r.session AND role = 'user' AND said_at <= r.said_at)"
        " FROM records r INDEXED BY leads WHERE lead NOT NULL AND unread = 1 AND project = ?"
        " ORDER BY said_at DESC LIMIT ?",
        *(project, count),
    )
    return [(rows.get_messages(db, [number])[0], lead, place) for number, lead, place in found]


def _round(project: str | None) -> str:
    return f"round {digest(project)}"
