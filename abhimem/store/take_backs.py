"""Finding the messages that took something back, when an older fact is read after them."""

import math
from collections import Counter
from collections.abc import Iterable

from abhimem.records import Learning, Record
from abhimem.store import rows
from abhimem.store.database import AMONG, Database
from abhimem.text import words

# In place of DONE, which a script's prompt and a rewound one have too. A rewind resets it.
_READ_WITH_TAKE_BACK = Learning.DONE_WITH_TAKE_BACK
# The classifier has read the others, which still wait for the extractor.
_WAS_READ = f"(learning = {_READ_WITH_TAKE_BACK} OR (learning > {Learning.DECLINED} AND ruled))"
# Only the newest holders of a common word count, so the cost doesn't grow with the memory.
_NEWEST_HOLDERS = 300
# The message itself, or the one after the assistant's.
_PERSONS_TURN = """iif(m.role = 'user', m.id, (
    SELECT id FROM records INDEXED BY timeline WHERE kind = 'message' AND session = m.session
    AND (said_at, id) > (m.said_at, m.id) ORDER BY said_at, id LIMIT 1
))"""


def note(db: Database, message: Record) -> None:
    """This message has just been read, and holds a take-back."""
    sql = f"UPDATE records SET learning = {_READ_WITH_TAKE_BACK} WHERE id = ? AND learning = ?"
    db.run(sql, message.id, Learning.DONE)


def later_about(
    db: Database, terms: Iterable[str], project: str | None, since: int, count: int
) -> list[Record]:
    """The read messages that best match the terms, or that answer one which does. Oldest first."""
    holders = "SELECT rowid FROM message_words WHERE message_words MATCH ?1 ORDER BY rowid DESC"
    sql = (
        f"SELECT {_PERSONS_TURN} FROM records m NOT INDEXED"
        f" WHERE id IN ({holders} LIMIT {_NEWEST_HOLDERS})"
        " AND said_at > ?2 AND (?3 IS NULL OR project = ?3)"
    )
    weights: Counter[int] = Counter()
    for term in terms:
        turns = set(db.column(sql, words.phrase(term), since, project)) - {None}
        weights.update(dict.fromkeys(turns, round(100 / math.log(2 + len(turns)))))
    read = f"SELECT id FROM records NOT INDEXED WHERE id {AMONG} AND {_WAS_READ}"
    best = sorted(db.column(read, list(weights)), key=lambda turn: -weights[turn])[:count]
    return sorted(rows.get(db, best), key=lambda message: message.said_at)


def is_still_read(db: Database, message: Record) -> bool:
    """False if it was forgotten, changed or rewound since it was found."""
    sql = f"SELECT 1 FROM records WHERE id = ? AND text = ? AND {_WAS_READ}"
    return bool(db.value(sql, message.id, message.text))
