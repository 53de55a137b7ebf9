"""Reading and changing records of any kind."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from abhimem.core import vectors
from abhimem.core.database import AMONG, Database
from abhimem.core.records import (
    CLOCK_SLACK_MS,
    DOUBTED,
    MAX_FACT_CHARS,
    SURE,
    Action,
    Doubt,
    Fact,
    Filter,
    Message,
    Record,
    now_ms,
)
from abhimem.text import cues, dates, words

ASKS, ENDS_ASKING, TELLS_TIME = 1, 2, 4  # a message's traits, which ranking uses
_OPENING_CHARS, _ENDING_CHARS = 1000, 300  # where those traits are looked for
_INDEXED_AT_EACH_END = 2_000_000
BY_HAND_FLAGS = ("pinned", "edited", "moved", "reviewed")
IS_CHANGED_BY_HAND = f"({' OR '.join(BY_HAND_FLAGS)})"
_LAST_VERDICT = """SELECT action FROM history WHERE fact = r.id
    AND action IN ('kept', 'reworded', 'dismissed', 'suggested', 'promoted') ORDER BY at DESC"""
_WAS_KEPT = f"coalesce(({_LAST_VERDICT}), '') IN ('kept', 'reworded')"
IS_CONFIRMED = f"(kind = 'fact' AND ({IS_CHANGED_BY_HAND} OR origin = 'user' OR {_WAS_KEPT}))"
# For an ending `e` of the fact `r`. It lapses when the fact is said again or kept, or when the
# person dismisses the later words.
IS_OPEN_DOUBT = f"""e.rule = '{DOUBTED}' AND r.status = 'live' AND e.quote NOT NULL
    AND (e.said_at > r.affirmed_at OR r.affirmed_at > unixepoch() * 1000 + {CLOCK_SLACK_MS})
    AND NOT EXISTS (SELECT 1 FROM history
        WHERE fact = r.id AND action IN ('kept', 'reworded') AND at >= e.seen_at)
    AND NOT EXISTS (SELECT 1 FROM records
        WHERE id = e.successor AND status = 'dismissed' AND reviewed)"""
_COLUMNS = (
    *("id", "key", "kind", "text", "project", "source", "session", "said_at", "role", "category"),
    *("origin", "status", "replaced_by", *BY_HAND_FLAGS, "repeats", "affirmed_at", "expires_at"),
    *("rule", "cwd", "branch", "package", "folder", "missing"),
    *("forbidden_commands", "forbidden_paths", "guard_mode", "author", "failed", "worded_by"),
    "guarded_by",
)
_OF_KIND = {
    "fact": "kind = 'fact'",
    "message": "kind = 'message'",
    "action": "kind = 'action' AND role != 'todo'",  # those are only for the handoff
    "all": "kind != 'action'",
}
_LISTS = ("missing", "forbidden_commands", "forbidden_paths")  # stored with a line for each
_AWAITS_MERGE = f"""EXISTS (
    SELECT 1 FROM endings WHERE successor = r.id AND branch NOT NULL AND rule != '{DOUBTED}')"""
_QUOTE = "SELECT quote FROM witnesses WHERE fact = r.id AND quote NOT NULL ORDER BY said_at LIMIT 1"
CONFIDENCE = "(SELECT max(coalesce(confidence, 1)) FROM witnesses WHERE fact = r.id)"
_DERIVED = {
    "quote": f"({_QUOTE})",
    "awaits_merge": _AWAITS_MERGE,
    "confirmed": IS_CONFIRMED,
    "is_sure": f"kind != 'fact' OR coalesce({CONFIDENCE}, 1) >= {SURE}",
    "doubt": f"""(SELECT json_array(e.said_at, e.quote, e.message) FROM endings e
        WHERE e.fact = r.id AND e.project IS r.project AND e.branch IS NULL
        AND {IS_OPEN_DOUBT} ORDER BY e.said_at DESC)""",
}
_TYPES: dict[str, tuple[type[Record], set[str]]] = {
    one.kind: (one, {field.name for field in fields(one)} & {*_COLUMNS, *_DERIVED})
    for one in (Fact, Message, Action)
}
_FLAGS = (*BY_HAND_FLAGS, "awaits_merge", "confirmed", "is_sure")
LIKELIEST_FIRST = f"{CONFIDENCE} DESC, id DESC"
WITH_HISTORY = """id IN (
    WITH RECURSIVE line(id) AS (
        SELECT value FROM json_each(?)
        UNION SELECT older.id FROM records older JOIN line ON older.replaced_by = line.id
    ) SELECT id FROM line
)"""
_TIME_WORD = re.compile(
    rf"""\b(?:
        yesterday | today | tomorrow | tonight | ago | last | next | recently
        | week | weekend | month | year | {dates.WEEKDAY}
    )s?\b""",
    re.VERBOSE,
)


def select(db: Database, clause: str, *values: Any) -> list[Record]:
    """The records, as `r`, that follow from a WHERE `clause`."""
    sql = f"SELECT {', '.join([*_COLUMNS, *_DERIVED.values()])} FROM records r WHERE {clause}"
    found = [dict(zip([*_COLUMNS, *_DERIVED], row, strict=True)) for row in db.each(sql, *values)]
    for row in found:
        row.update({flag: bool(row[flag]) for flag in _FLAGS})
        row["doubt"] = row["doubt"] and Doubt(*json.loads(row["doubt"]))
        row["failed"] = None if row["failed"] is None else bool(row["failed"])
        row.update({name: list(filter(None, (row[name] or "").split("\n"))) for name in _LISTS})
    return [_as_its_type(row) for row in found]


def _as_its_type(row: dict[str, Any]) -> Record:
    its_type, names = _TYPES[row["kind"]]
    return its_type(**{name: row[name] for name in names})


def select_facts(db: Database, clause: str, *values: Any) -> list[Fact]:
    return Fact.among(select(db, clause, *values))


def select_messages(db: Database, clause: str, *values: Any) -> list[Message]:
    return Message.among(select(db, clause, *values))


def get_facts(db: Database, ids: Iterable[int]) -> list[Fact]:
    return Fact.among(get(db, ids))


def get_messages(db: Database, ids: Iterable[int]) -> list[Message]:
    return Message.among(get(db, ids))


def get(db: Database, ids: Iterable[int]) -> list[Record]:
    """Those that exist, in the order asked."""
    wanted = list(ids)
    found = {record.id: record for record in select(db, f"id {AMONG}", wanted)}
    return [found[number] for number in wanted if number in found]


def confidence(db: Database, fact: Record) -> float:
    return float(db.value(f"SELECT coalesce({CONFIDENCE}, 1) FROM records r WHERE id = ?", fact.id))


def id_of(db: Database, key: str | None, kind: str = "fact") -> int | None:
    found: int | None = db.value("SELECT id FROM records WHERE key = ? AND kind = ?", key, kind)
    return found


def with_history(db: Database, ids: list[int]) -> list[Record]:
    """Those records, and all that they have replaced."""
    return select(db, WITH_HISTORY, ids)


def where(kind: str, selection: Filter) -> tuple[str, list[Any]]:
    clauses = [_OF_KIND[kind]]
    values: list[Any] = []
    if selection.project is not None:
        scope = "project = ? OR project IS NULL" if selection.with_global else "project = ?"
        above = selection.superprojects if kind in ("fact", "all") else ()
        clauses.append("(" + scope + " OR kind = 'fact' AND project = ?" * len(above) + ")")
        values += [selection.project, *above]
    for clause, value in [
        ("category = ?", selection.category),
        ("said_at >= ?", selection.since),
        ("said_at < ?", selection.until),
        (_said_in_session(kind), selection.session),
        (f"id {AMONG}", None if selection.among is None else list(selection.among)),
        (f"id NOT {AMONG}", list(selection.besides) or None),
    ]:
        if value is not None:
            clauses.append(clause)
            values.append(value)
    if selection.global_only:
        clauses.append("project IS NULL")
    if selection.unreviewed:
        clauses.append("reviewed = 0")
    if kind in ("fact", "all"):
        clauses.append(f"status IN ({', '.join(map(repr, selection.statuses))})")
    return " AND ".join(clauses), values


def _said_in_session(kind: str) -> str:
    return (
        "id IN (SELECT fact FROM witnesses WHERE session = ?)" if kind == "fact" else "session = ?"
    )


def newest(
    db: Database, kind: str, selection: Filter, limit: int = 0, offset: int = 0
) -> list[Record]:
    """Suggestions come likeliest first instead."""
    clause, values = where(kind, selection)
    order = f"{_rank(selection)} DESC, id DESC"
    return select(db, f"{clause} ORDER BY {order} LIMIT ? OFFSET ?", *values, limit or -1, offset)


def fact_ids(db: Database, selection: Filter) -> list[int]:
    clause, values = where("fact", selection)
    return db.column(f"SELECT id FROM records WHERE {clause}", *values)


def rank_of(db: Database, selection: Filter, record: int) -> float:
    """What `newest` sorts by, before the id."""
    return float(db.value(f"SELECT {_rank(selection)} FROM records r WHERE id = ?", record) or 0)


def count_down_to(db: Database, kind: str, selection: Filter, rank: float, record: int) -> int:
    """How many of `newest` come before that place or at it, though its record may have gone."""
    clause, values = where(kind, selection)
    sql = f"SELECT count(*) FROM records r WHERE {clause} AND ({_rank(selection)}, id) >= (?, ?)"
    return int(db.value(sql, *values, rank, record))


def _rank(selection: Filter) -> str:
    return f"coalesce({CONFIDENCE}, 0)" if selection.suggested else "said_at"


def within(db: Database, kind: str, selection: Filter, ids: list[int]) -> list[int]:
    clause, values = where(kind, selection)
    # NOT INDEXED leaves the primary key, so that the cost follows `ids`, not the memory's size.
    return db.column(
        f"SELECT id FROM records NOT INDEXED WHERE id {AMONG} AND {clause}", ids, *values
    )


def count(db: Database, kind: str, selection: Filter) -> int:
    clause, values = where(kind, selection)
    return int(db.value(f"SELECT count(*) FROM records WHERE {clause}", *values))


def add(db: Database, **row: Any) -> int | None:
    """Returns the new id, or None if the key is known."""
    if row["kind"] == "fact":
        row.setdefault("named_files", None if row.get("folder") else _named_files(row["text"]))
    if row["kind"] == "action":
        row["embedded"] = 1  # it is found by keyword alone
    return db.insert("records", row | _derived(row["text"]))


def update(db: Database, record: int, **changes: Any) -> None:
    if "text" in changes:
        changes |= _derived(changes["text"]) | {"embedded": 0}
        changes = {"named_files": _named_files(changes["text"]), "missing": None} | changes
        vectors.remove(db, [record])
        if db.value("SELECT kind FROM records WHERE id = ?", record) == "action":
            changes["embedded"] = 1
    changes.setdefault("changed_at", now_ms())
    settings = ", ".join(f"{name} = ?" for name in changes)
    db.run(f"UPDATE records SET {settings} WHERE id = ?", *changes.values(), record)
    if "project" in changes or "status" in changes:
        vectors.rescope(db, [record])


def recount(db: Database, facts: list[int]) -> None:
    said = "SELECT count(*) FROM witnesses WHERE fact = records.id AND origin != 'claude'"
    db.run(f"UPDATE records SET repeats = max(0, ({said}) - 1) WHERE id {AMONG}", facts)


def delete(db: Database, ids: list[int]) -> None:
    vectors.remove(db, ids)
    db.run(f"DELETE FROM records WHERE id {AMONG}", ids)


def archive_changed(db: Database) -> None:
    """Tell every process that its cached timeline is out of date."""
    db.set("archive_stamp", os.urandom(8).hex())


def matching(db: Database, kind: str, term: str) -> str:
    """The ids of the records that hold a word or phrase, joined by commas."""
    sql = f"SELECT group_concat(rowid) FROM {kind}_words WHERE {kind}_words MATCH ?"
    return db.value(sql, words.phrase(term)) or ""


def _named_files(text: str) -> str | None:
    """None: the worker is to look them up."""
    return None if cues.names_in(text[:MAX_FACT_CHARS]) else ""


def _derived(text: str) -> dict[str, Any]:
    indexed = text
    if len(text) > 2 * _INDEXED_AT_EACH_END:  # all of a huge paste would hold the lock for seconds
        indexed = f"{text[:_INDEXED_AT_EACH_END]}\n{text[-_INDEXED_AT_EACH_END:]}"
    spaced = words.searchable(indexed)
    traits = 0
    if "?" in spaced[-_ENDING_CHARS:]:
        traits |= ASKS
    if spaced.rstrip().endswith("?"):
        traits |= ENDS_ASKING
    if _TIME_WORD.search(text[:_OPENING_CHARS].lower()):
        traits |= TELLS_TIME
    return {"spaced": None if spaced == text else spaced, "size": len(text), "traits": traits}
