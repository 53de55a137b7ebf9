"""Taking back any change to facts, by SQLite's own record of the rows that it touched."""

import apsw

from abhimem.errors import BadInput
from abhimem.records import now_ms
from abhimem.store import vectors
from abhimem.store.database import AMONG, Database

# The others follow from these by trigger, or are made again.
TABLES = ("records", "witnesses", "links", "verdicts", "endings", "news", "clashes", "shares")
_NOT_TO_OVERWRITE = ("text", "status", "project", "replaced_by")


def touched(changes: bytes) -> list[int]:
    """The ids of the records that changed."""
    each = (one for one in apsw.Changeset.iter(changes) if one.name == "records")
    return [int(str((one.old or one.new or ())[0])) for one in each]


def reverse(db: Database, changes: bytes) -> None:
    """All of it, or none if a fact has changed again since, or was forgotten."""
    names = db.column("SELECT name FROM pragma_table_info('records')")
    watched, ids = [names.index(name) for name in _NOT_TO_OVERWRITE], touched(changes)
    gone = [
        one.old[0]
        for one in apsw.Changeset.iter(apsw.Changeset.invert(changes))
        if one.name == "records" and one.old and not one.new
    ]

    def on_conflict(reason: int, change: apsw.TableChange) -> int:
        if reason == apsw.SQLITE_CHANGESET_FOREIGN_KEY:
            return apsw.SQLITE_CHANGESET_ABORT
        has_a_row = reason in (apsw.SQLITE_CHANGESET_DATA, apsw.SQLITE_CHANGESET_CONFLICT)
        if change.name == "records" and not (has_a_row and _is_as_left(change, watched)):
            return apsw.SQLITE_CHANGESET_ABORT
        return apsw.SQLITE_CHANGESET_REPLACE if has_a_row else apsw.SQLITE_CHANGESET_OMIT

    texts = f"SELECT id, text FROM records WHERE id {AMONG}"
    with db.writing():
        before = set(db.rows(texts, ids))
        vectors.remove(db, [int(str(number)) for number in gone])
        try:
            db.apply(apsw.Changeset.invert(changes), on_conflict)
        except (apsw.AbortError, apsw.ConstraintError):
            raise BadInput(
                "That can't be undone: one of its facts has changed since, or was forgotten."
            ) from None
        reworded = [number for number, _ in set(db.rows(texts, ids)) - before]
        vectors.remove(db, reworded)
        db.run(f"UPDATE records SET embedded = 0 WHERE id {AMONG}", reworded)
        vectors.rescope(db, ids)
        # An export that was made meanwhile must not win when it is imported.
        db.run(f"UPDATE records SET changed_at = ? WHERE id {AMONG}", now_ms(), ids)


def _is_as_left(change: apsw.TableChange, columns: list[int]) -> bool:
    """Or already as it is to become."""
    left, now = change.old, change.conflict
    if not left or not now:
        return False
    wanted = change.new or left
    return all(left[n] is apsw.no_change or now[n] in (left[n], wanted[n]) for n in columns)
