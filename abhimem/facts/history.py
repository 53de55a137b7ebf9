"""Every change to a fact goes through `change`, which notes what it was, who did it, and why.

An entry holds no words of its own. It points to a mention, an ending or an earlier wording, so to
forget one of those takes its words out of the history too.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import apsw

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.errors import BadInput
from abhimem.core.records import (
    AUTOMATIC,
    PARAPHRASED,
    PERSON,
    SURE,
    Change,
    ChangeKind,
    Fact,
    News,
    Record,
    believable,
    digest,
    now_ms,
)

_MOST_NEWS = 50
# Older releases noted a verdict, but not what came of it.
_LED_TO = {"kept": "live", "reworded": "live", "promoted": "live", "suggested": "suggested"}
# What else a change by hand may touch. None of these rows holds anyone's words.
_TIES = {
    "links": "?1 IN (fact, other)",
    "shares": "fact = ?1",
    "endings": "?1 IN (fact, successor) AND branch NOT NULL AND quote IS NULL",
    "clashes": "fact = ?1 AND accepted",
}
_ENTRIES = """SELECT h.key, h.fact, action, decider, was, became, at, before,
        coalesce(e.quote, w.quote, iif(w.fact != h.fact, cause.text, NULL)),
        coalesce(e.project, w.project)
    FROM history h LEFT JOIN endings e ON e.key = words LEFT JOIN witnesses w ON w.key = words
    LEFT JOIN records cause ON cause.id = w.fact"""


def change(
    db: Database,
    fact: Fact,
    action: ChangeKind,
    by: str = AUTOMATIC,
    on: Fact | str | None = None,
    **columns: Any,
) -> Fact:
    """Returns the fact as it now stands. `on` is the fact whose words did it, or an ending's key.

    What the person does counts as said now, so that older words, learned later, can't undo it.
    """
    (fact,) = rows.get_facts(db, [fact.id])
    if by == PERSON:
        now = max(now_ms(), believable(fact.affirmed_at))
        columns = {"reviewed": True, "affirmed_at": now} | columns
    names = sorted({*columns, "status"} - {"text"})
    values = db.rows(f"SELECT {', '.join(names)} FROM records WHERE id = ?", fact.id)[0]
    before: dict[str, Any] = {"columns": dict(zip(names, values, strict=True))}
    if "text" in columns:
        before["wording"] = _keep_wording(db, fact, None if by == PERSON else PARAPHRASED)
    if db.step:
        before["mentions"] = db.column("SELECT key FROM witnesses WHERE fact = ?", fact.id)
        for table, ours in _TIES.items():
            before[table] = db.rows(f"SELECT * FROM {table} WHERE {ours}", fact.id)
    was = "" if action == "learned" else fact.status
    entry = {"was": was, "became": columns.get("status", fact.status), "before": json.dumps(before)}
    entry |= {"words": _last_mention(db, on) if isinstance(on, Record) else on, "step": db.step}
    # The time is also their order.
    last = "SELECT max(at) FROM history WHERE fact = ? OR step = ?"
    at = max(now_ms(), (db.value(last, fact.id, db.step) or 0) + 1)
    who = {"key": os.urandom(16).hex(), "fact": fact.id, "action": action, "decider": by, "at": at}
    db.insert("history", who | entry)
    if action != "learned":
        rows.update(db, fact.id, **columns)
    return rows.get_facts(db, [fact.id])[0]


@contextmanager
def one_step(db: Database) -> Iterator[str]:
    """The changes within are noted with all that `revert` needs, under the name that it gives."""
    db.step = os.urandom(8).hex()
    try:
        yield db.step
    finally:
        db.step = None


def revert(db: Database, entries: list[Change]) -> None:
    """As if they had never been. The caller has seen that nothing was built on them."""
    try:
        with db.writing():
            for entry in reversed(entries):
                _revert(db, entry.fact, entry.before)
                db.run("DELETE FROM history WHERE key = ?", entry.key)
    except apsw.ConstraintError:
        raise BadInput("That can't be undone: a fact that it concerns was forgotten.") from None


def of(db: Database, fact: int) -> list[Change]:
    return _select(db, "h.fact = ?", fact)


def in_step(db: Database, step: str) -> list[Change]:
    return _select(db, "step = ?", step)


def caused_by(db: Database, fact: int) -> list[Change]:
    """What its words did to other facts."""
    return _select(
        db, "words IN (SELECT key FROM witnesses WHERE fact = ?1) AND h.fact != ?1", fact
    )


def verdicts(db: Database, fact: int) -> list[Change]:
    """The decisions on it by the person or a reader."""
    decided = ("kept", "dismissed", "restored", "reworded", "suggested")
    return [one for one in of(db, fact) if one.action in decided and one.decider != AUTOMATIC]


def has_reviewers(db: Database, fact: int) -> bool:
    return any(one.decider != PERSON for one in verdicts(db, fact))


def status_before(db: Database, fact: Fact) -> str:
    """What a replaced or dismissed fact was while it was in use."""
    each = ((one.was, one.became or _LED_TO.get(one.action)) for one in of(db, fact.id))
    if known := [status for pair in each for status in pair if status in ("live", "suggested")]:
        return known[-1]
    return "live" if fact.changed_by_hand or rows.confidence(db, fact) >= SURE else "suggested"


def news(db: Database, project: str | None) -> list[News]:
    """What came into use or left it without the person's doing, and still stands. Newest first."""
    last = (
        "SELECT key FROM history WHERE fact = r.id AND was IS NOT became ORDER BY at DESC LIMIT 1"
    )
    newest = f"""SELECT h.key FROM records r INDEXED BY facts_by_scope CROSS JOIN history h
        WHERE kind = 'fact' AND project IS ? AND status != 'suggested' AND h.key = ({last})
        AND before NOT NULL AND decider != '{PERSON}' AND 'live' IN (was, became)
        AND (action != 'restored' OR words NOT NULL) AND (status != 'live' OR origin != 'user'
            OR action = 'restored') AND (status != 'replaced' OR rule != '{PARAPHRASED}')
        ORDER BY at DESC LIMIT {_MOST_NEWS}"""
    entries = _select(db, f"h.key {AMONG}", db.column(newest, project))
    found = [one for entry in reversed(entries) if (one := _told_of(db, entry))]
    covered = {old.id for one in found for old in one.replaced}
    return [one for one in found if one.fact.id not in covered]


def forget_wordings(db: Database, ids: list[int]) -> None:
    """Clear file names from the history, since they may come from these forgotten wordings."""
    cleared = "before = json_remove(before, '$.columns.named_files', '$.columns.missing')"
    owners = f"SELECT replaced_by FROM records WHERE id {AMONG}"
    db.run(f"UPDATE history SET {cleared} WHERE fact IN ({owners})", ids)


def _told_of(db: Database, entry: Change) -> News | None:
    (fact,) = rows.get_facts(db, [entry.fact])
    if fact.status == "live" and entry.action != "restored" and fact.is_the_persons:
        return None
    # One that is read after what replaces it was never in use.
    for new in rows.get_facts(db, [fact.replaced_by or 0]):
        if new.is_the_persons or new.id < fact.id:
            return None
    clause = "replaced_by = ? AND status = 'replaced' AND rule != ?"
    replaced = rows.select_facts(db, clause, fact.id, PARAPHRASED) if fact.status == "live" else []
    place = "SELECT project FROM witnesses WHERE fact = ? ORDER BY said_at DESC LIMIT 1"
    said_in = entry.project or db.value(place, fact.replaced_by or fact.id)
    return News(fact, entry.at, said_in, entry.action, replaced)


def _select(db: Database, clause: str, *values: Any) -> list[Change]:
    """Oldest first."""
    found = db.each(f"{_ENTRIES} WHERE {clause} ORDER BY at", *values)
    each = ((*row[:7], json.loads(row[7] or "{}"), *row[8:]) for row in found)
    return [Change(*row) for row in each]


def _last_mention(db: Database, fact: Fact) -> str | None:
    sql = "SELECT key FROM witnesses WHERE fact = ? ORDER BY said_at DESC LIMIT 1"
    return next(iter(db.column(sql, fact.id)), None)


def _keep_wording(db: Database, fact: Fact, rule: str | None) -> int | None:
    """Store the old wording as a replaced fact, so that repeats of it are recognised."""
    kept = ("kind", "text", "project", "source", "session", "said_at", "category", "origin")
    fields = {name: getattr(fact, name) for name in (*kept, "worded_by")}
    fields |= {"status": "replaced", "replaced_by": fact.id, "rule": rule}
    return rows.add(db, key=digest(fact.key, os.urandom(8)), affirmed_at=now_ms() - 1, **fields)


def _revert(db: Database, fact: int, before: dict[str, Any]) -> None:
    columns = before["columns"]
    for wording in rows.get_facts(db, [before.get("wording", 0)]):
        columns["text"] = wording.text
        rows.delete(db, [wording.id])
    if "wording" in before and "text" not in columns:
        raise BadInput("That can't be undone: the earlier wording was forgotten.")
    for table in _TIES.keys() & before.keys():
        db.run(f"DELETE FROM {table} WHERE {_TIES[table]}", fact)
        for row in before[table]:
            db.run(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
    moved = f"witnesses WHERE key {AMONG.replace('?', '?2')} AND fact != ?1"
    holders = db.column(f"SELECT fact FROM {moved}", fact, before.get("mentions", []))
    db.run(f"UPDATE witnesses SET fact = ? WHERE key {AMONG}", fact, before.get("mentions", []))
    rows.recount(db, [fact, *holders])
    rows.update(db, fact, **columns)
