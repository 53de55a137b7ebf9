"""The archived messages that wait to be learned from, and the texts that wait to be embedded."""

from typing import NamedTuple

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import Learning, Message

MAX_ATTEMPTS = 3
# The column `ruled` says that the classifier has read the message, for want of the extractor.
_WAITING = f"learning > {Learning.DECLINED}"
_AT_LEAST = f"learning >= ? AND {_WAITING}"  # in this order: SQLite seeks by the first bound


class Waiting(NamedTuple):
    to_learn: int
    given_up: int  # of those, the ones that the model has failed on too often
    unread: int  # the ones that not even the classifier has read
    live: int  # the ones from sessions that a hook announced


def abandon(db: Database, session: str, since: int, until: int) -> None:
    """Take a stretch of a session out of the queue for learning."""
    stretch = "kind = 'message' AND session = ? AND said_at >= ? AND said_at < ?"
    change = f"learning = {Learning.DONE}, unread = NULL"
    db.run(f"UPDATE records SET {change} WHERE {stretch}", session, since, until)


def to_learn(db: Database, least: Learning, skip: list[int]) -> Message | None:
    """The model's next message: live ones first, the newest session first, each in its order."""
    ready = f"{_AT_LEAST} AND attempts < {MAX_ATTEMPTS} AND id NOT {AMONG}"
    sql = f"SELECT session FROM records INDEXED BY to_learn WHERE {ready}"
    session = db.value(f"{sql} ORDER BY learning DESC, said_at DESC LIMIT 1", least, skip)
    sql = f"SELECT id FROM records INDEXED BY to_learn_in_session WHERE session = ? AND {ready}"
    first = db.column(f"{sql} ORDER BY said_at, id LIMIT 1", session, least, skip)
    return next(iter(rows.get_messages(db, first)), None)


def to_classify(db: Database, least: Learning, count: int, *, again: bool) -> list[Message]:
    """Waiting messages that the classifier has not read, or any waiting ones if `again`."""
    index, unread = ("to_learn", "1") if again else ("to_classify", "ruled = 0")
    sql = f"SELECT id FROM records INDEXED BY {index} WHERE {_AT_LEAST} AND {unread}"
    order = "ORDER BY learning, said_at LIMIT ?"
    return rows.get_messages(db, db.column(f"{sql} {order}", least, count))


def mark_read(db: Database, message: Message, *, final: bool) -> bool:
    """False if the message was forgotten, changed or rewound while it was being read."""
    change = f"learning = {Learning.DONE}" if final else "ruled = 1"
    sql = f"UPDATE records SET {change} WHERE id = ? AND text = ? AND {_WAITING}"
    return bool(db.run(sql, message.id, message.text))


def count_attempt(db: Database, message: int) -> None:
    db.run("UPDATE records SET attempts = attempts + 1 WHERE id = ?", message)


def retry_all(db: Database) -> None:
    db.run("UPDATE records SET attempts = 0 WHERE attempts > 0")


def to_embed(db: Database, count: int) -> list[tuple[int, str]]:
    sql = "SELECT id, text FROM records WHERE embedded = 0 ORDER BY kind, id DESC LIMIT ?"
    return db.rows(sql, count)


def waiting(db: Database) -> Waiting:
    given_up, live = f"attempts >= {MAX_ATTEMPTS}", f"learning = {Learning.LIVE}"
    totals = f"count(*), total({given_up}), total(NOT ruled), total({live})"
    counts = db.rows(f"SELECT {totals} FROM records WHERE {_WAITING}")[0]
    return Waiting(*map(int, counts))


def count_unembedded(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM records WHERE embedded = 0"))
