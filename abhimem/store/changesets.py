"""Taking back any change to facts, by SQLite's own record of the rows that it touched."""

from collections.abc import Collection

import apsw

from abhimem.errors import BadInput
from abhimem.records import digest, now_ms
from abhimem.store import vectors
from abhimem.store.database import AMONG, Database

# The others follow from these by trigger, or are made again.
TABLES = ("records", "witnesses", "links", "verdicts", "endings", "news", "clashes", "shares")
_FACT_COLUMN = {"records": 0, "verdicts": 1}


def touched(changes: bytes) -> list[int]:
    """The ids of the records that changed."""
    return [_fact_of(one) for one in apsw.Changeset.iter(changes) if one.name == "records"]


def states(db: Database, ids: list[int], *, with_repeats: bool) -> dict[int, str]:
    """Enough of each to tell later whether something has happened to it."""
    sql = "SELECT id, text, status, project, replaced_by, repeats * ? FROM records"
    found = db.each(f"{sql} WHERE id {AMONG}", with_repeats, ids)
    return {number: digest(*rest) for number, *rest in found}


def reverse(db: Database, changes: bytes, but_for: Collection[int] = ()) -> None:
    """`but_for` is only for changes that touch each fact by itself, as dismissing does."""
    inverse, ids = apsw.Changeset.invert(changes), list(set(touched(changes)) - set(but_for))
    each = apsw.Changeset.iter(inverse)
    gone = [_fact_of(one) for one in each if one.name == "records" and not one.new]

    def is_wanted(change: apsw.TableChange) -> bool:
        return not but_for or change.name not in _FACT_COLUMN or _fact_of(change) not in but_for

    def on_conflict(reason: int, _: apsw.TableChange) -> int:
        if reason == apsw.SQLITE_CHANGESET_FOREIGN_KEY:
            return apsw.SQLITE_CHANGESET_ABORT
        has_a_row = reason in (apsw.SQLITE_CHANGESET_DATA, apsw.SQLITE_CHANGESET_CONFLICT)
        return apsw.SQLITE_CHANGESET_REPLACE if has_a_row else apsw.SQLITE_CHANGESET_OMIT

    texts = f"SELECT id, text FROM records WHERE id {AMONG}"
    with db.writing():
        before = set(db.rows(texts, ids))
        vectors.remove(db, gone)
        try:
            db.apply(inverse, is_wanted, on_conflict)
        except (apsw.AbortError, apsw.ConstraintError):
            raise BadInput("That can't be undone: a fact that it concerns was forgotten.") from None
        reworded = [number for number, _ in set(db.rows(texts, ids)) - before]
        vectors.remove(db, reworded)
        db.run(f"UPDATE records SET embedded = 0 WHERE id {AMONG}", reworded)
        vectors.rescope(db, ids)
        # An export that was made meanwhile must not win when it is imported.
        db.run(f"UPDATE records SET changed_at = ? WHERE id {AMONG}", now_ms(), ids)


def _fact_of(change: apsw.TableChange) -> int:
    return int(str((change.old or change.new or ())[_FACT_COLUMN[change.name]]))
