"""Facts, the times they were said, and how they relate."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from abhimem.records import DAY_MS, Filter, Record, Statement, Story, Witness, digest, now_ms
from abhimem.store import rows
from abhimem.store.database import AMONG, Database
from abhimem.text import words

_SAME_TEXT = "kind = 'fact' AND substr(text, 1, 40) = substr(?1, 1, 40) AND text = ?1"
# One repeat is worth about as much as being half a year newer.
_IMPORTANCE = f"""
    CASE category WHEN 'preference' THEN 3 WHEN 'project' THEN 2.6 WHEN 'task' THEN 2.6
        WHEN 'person' THEN 2.2 ELSE 2 END
    + 3.0 * repeats / (repeats + 2) - 0.3 * (origin = 'claude')
    + 1.5 / (1 + max(0, ?2 - affirmed_at) / {90.0 * DAY_MS})
"""


def is_heard(db: Database, said: Statement) -> bool:
    """Whether this very saying of it is stored already."""
    return bool(db.value("SELECT 1 FROM witnesses WHERE key = ?", _key(said)))


def twin_of(db: Database, said: Statement) -> Record | None:
    found = rows.get(db, with_text(db, said.text))
    return next((f for f in found if f.project == said.project and f.status == "live"), None)


def add(db: Database, said: Statement) -> int | None:
    kept = ("text", "category", "project", "source", "origin", "session", "said_at", "expires_at")
    key, fields = _key(said), {name: getattr(said, name) for name in kept}
    fact = rows.add(db, key=key, kind="fact", affirmed_at=said.said_at, unsettled=1, **fields)
    if fact is not None:
        _witness(db, said, key, fact)
    return fact


def add_repeat(db: Database, said: Statement, fact: Record) -> None:
    if said.origin != "claude":  # what Claude repeats is no new evidence
        _witness(db, said, _key(said), fact.id)
        _refresh(db, fact, said.said_at, said.expires_at, said.origin)


def merge(db: Database, repeat: Record, into: Record) -> None:
    """Count one fact as a repeat of another, and drop it."""
    if repeat.origin != "claude":
        db.run("UPDATE witnesses SET fact = ? WHERE fact = ?", into.id, repeat.id)
        _refresh(db, into, repeat.affirmed_at, repeat.expires_at, repeat.origin)
    db.run("UPDATE records SET replaced_by = ? WHERE replaced_by = ?", into.id, repeat.id)
    db.run("UPDATE records SET replaced_by = NULL WHERE id = ?1 AND replaced_by = ?1", into.id)
    rows.delete(db, [repeat.id])


def _key(said: Statement) -> str:
    return digest(said.message, said.quote) if said.message else os.urandom(16).hex()


def _witness(db: Database, said: Statement, key: str, fact: int) -> None:
    kept = ("message", "origin", "session", "said_at", "quote")
    fields = {name: getattr(said, name) for name in kept}
    db.insert("witnesses", {"key": key, "fact": fact, "project": said.said_in, **fields})


def _refresh(
    db: Database, fact: Record, at: int, expires_at: int | None, origin: str | None
) -> None:
    """The person has said it again."""
    rows.update(
        db,
        fact.id,
        affirmed_at=max(fact.affirmed_at, at),
        expires_at=fact.expires_at and max(fact.expires_at, expires_at or 0),
        origin=origin if fact.origin == "claude" else fact.origin,
    )
    recount(db, [fact.id])


def recount(db: Database, facts: list[int]) -> None:
    said = "SELECT count(*) FROM witnesses WHERE fact = records.id AND origin != 'claude'"
    db.run(f"UPDATE records SET repeats = max(0, ({said}) - 1) WHERE id {AMONG}", facts)


def affirm(db: Database, fact: Record, **changes: object) -> None:
    """A change by hand counts as said now, so that older words, learned later, can't undo it."""
    rows.update(db, fact.id, reviewed=True, affirmed_at=max(now_ms(), fact.affirmed_at), **changes)


def replace(db: Database, old: Record, new: int | None) -> None:
    rows.update(db, old.id, status="replaced", replaced_by=new)
    if old.pinned and new:
        rows.update(db, new, pinned=True)


def step_aside(db: Database, fact: Record) -> None:
    """Before a fact goes as if never said: those that it replaced take its place in the line."""
    sql = "UPDATE records SET status = ?, replaced_by = ? WHERE replaced_by = ?"
    db.run(sql, fact.status, fact.replaced_by, fact.id)


def link(db: Database, fact: int, other: int, kind: str) -> None:
    db.insert("links", {"fact": fact, "other": other, "kind": kind})
    db.run("UPDATE records SET changed_at = ? WHERE id = ?", now_ms(), fact)  # to be published


def unlink(db: Database, fact: int, kind: str | None = None) -> None:
    sql = "DELETE FROM links WHERE ?1 IN (fact, other) AND kind = coalesce(?2, kind)"
    db.run(sql, fact, kind)


def hidden_in(db: Database, project: str | None) -> list[int]:
    """The facts that hold everywhere, but which one of this project's contradicts."""
    return db.column(
        "SELECT DISTINCT o.id FROM links l CROSS JOIN records f ON f.id = l.fact"
        " CROSS JOIN records o ON o.id = l.other WHERE l.kind = 'hides' AND f.project = ?"
        " AND o.project IS NULL AND f.status = 'live' AND o.status = 'live'",
        project,
    )


def sharing_words(db: Database, terms: Iterable[str], project: str | None, count: int) -> list[int]:
    """The facts that best match any of the terms: the nearest of all, and the nearest in scope."""
    weights: dict[int, float] = defaultdict(float)
    # Only the newest holders of a common word count, so the cost doesn't grow with the memory.
    sql = "SELECT rowid FROM fact_words WHERE fact_words MATCH ? ORDER BY rowid DESC LIMIT 200"
    for term in terms:
        holders = db.column(sql, words.phrase(term))
        weight = 1 / math.log(2 + len(holders))
        for fact in holders:
            weights[fact] += weight
    best = sorted(weights, key=lambda fact: (-weights[fact], -fact))[:300]
    own = set(rows.within(db, "fact", Filter(project, global_only=not project, history=True), best))
    return best[:count] + [fact for fact in best if fact in own][:count]


def with_text(db: Database, text: str) -> list[int]:
    return db.column(f"SELECT id FROM records INDEXED BY facts_by_text WHERE {_SAME_TEXT}", text)


def from_source(db: Database, source: str, project: str | None) -> list[Record]:
    return rows.select(db, "kind = 'fact' AND project IS ? AND source = ?", project, source)


def reinstate(db: Database, fact: Record, among: set[int]) -> None:
    """Undo a fact's replacing of any of `among`."""
    for old in fact.others:
        if old.id in among:
            rows.update(db, old.id, status="live", replaced_by=None)
            link(db, fact.id, old.id, "agrees")


def agreeing(db: Database, fact: int) -> list[int]:
    sql = "SELECT fact + other - ?1 FROM links WHERE (fact = ?1 OR other = ?1) AND kind = 'agrees'"
    return db.column(sql, fact)


def said_in(db: Database, fact: int) -> set[str]:
    """The projects in which the person said it."""
    sql = "SELECT project FROM witnesses WHERE fact = ? AND project NOT NULL AND origin != 'claude'"
    return set(db.column(sql, fact))


def heard_in(db: Database, message: str) -> list[Record]:
    return rows.select(db, "id IN (SELECT fact FROM witnesses WHERE message = ?)", message)


def overrule(db: Database, message: str, confirmed: list[str | None]) -> None:
    """The model has read a message. Withdraw what only the rules took from it, unless tended."""
    sql = f"UPDATE witnesses SET origin = 'model' WHERE message = ? AND quote {AMONG}"
    db.run(sql, message, confirmed)
    for fact in heard_in(db, message):
        if not fact.tended:
            sql = "DELETE FROM witnesses WHERE message = ? AND fact = ? AND origin = 'rules'"
            db.run(sql, message, fact.id)
        origins = db.column("SELECT origin FROM witnesses WHERE fact = ?", fact.id)
        if not origins:
            step_aside(db, fact)
            rows.delete(db, [fact.id])
        elif fact.origin == "rules" and "model" in origins:
            rows.update(db, fact.id, origin="model")
        recount(db, [fact.id])


def unlearn(db: Database, message: str) -> None:
    """As if the message had never been said. What was tended by hand stays."""
    for fact in heard_in(db, message):
        if fact.tended:
            continue
        db.run("DELETE FROM witnesses WHERE message = ? AND fact = ?", message, fact.id)
        recount(db, [fact.id])
        if not db.value("SELECT 1 FROM witnesses WHERE fact = ?", fact.id):
            step_aside(db, rows.get(db, [fact.id])[0])
            rows.delete(db, [fact.id])


def unsettled(db: Database, *, embedded: bool) -> list[int]:
    sql = "SELECT id FROM records WHERE unsettled = 1 AND embedded >= ? ORDER BY id"
    return db.column(sql, embedded)


def mark_settled(db: Database, fact: int) -> None:
    db.run("UPDATE records SET unsettled = 0 WHERE id = ? AND embedded = 1", fact)


def story(db: Database, fact: Record) -> Story:
    witnesses = db.rows(
        "SELECT quote, w.session, w.said_at, m.id FROM witnesses w"
        " LEFT JOIN records m ON m.key = w.message WHERE fact = ? ORDER BY w.said_at LIMIT 50",
        fact.id,
    )
    conflicts = rows.select(
        db,
        "status = 'live' AND id IN (SELECT fact + other - ?1 FROM links"
        " WHERE (fact = ?1 OR other = ?1) AND kind = 'conflicts') LIMIT 5",
        fact.id,
    )
    return Story(
        fact,
        [Witness(*row) for row in witnesses],
        rows.select(db, "replaced_by = ? ORDER BY said_at DESC LIMIT 20", fact.id),
        next(iter(rows.select(db, "id = ?", fact.replaced_by)), None),
        conflicts if fact.status == "live" else [],
    )


def most_important(db: Database, project: str | None, count: int) -> list[Record]:
    best = db.column(
        "SELECT id FROM records WHERE kind = 'fact' AND project IS ?1 AND status = 'live'"
        " AND (pinned OR coalesce(expires_at, ?2) >= ?2)"
        f" ORDER BY pinned DESC, {_IMPORTANCE} DESC, id DESC LIMIT ?3",
        *(project, now_ms(), count),
    )
    return rows.get(db, best)


def per_project(db: Database) -> dict[str | None, int]:
    """How many live facts each scope has."""
    return dict(db.rows("SELECT nullif(project, ''), live FROM tallies WHERE live > 0"))


def count(db: Database, tally: Literal["live + replaced", "replaced", "unreviewed"]) -> int:
    return int(db.value(f"SELECT total({tally}) FROM tallies"))


def unpublished(db: Database) -> set[str | None]:
    return {project or None for project in db.column("SELECT project FROM unpublished")}


def mark_published(db: Database) -> None:
    db.run("DELETE FROM unpublished")


def sample(db: Database, size: int) -> list[int]:
    """Facts from all over the memory, read off the keyword index's small row for each."""
    first, last = db.rows(
        "SELECT (SELECT min(id) FROM fact_words_docsize), (SELECT max(id) FROM fact_words_docsize)"
    )[0]
    if count(db, "live + replaced") <= 5 * size:
        return db.column("SELECT id FROM fact_words_docsize")
    starts = [first + (last - first) * step // size for step in range(size)]
    after = "SELECT min(id) FROM fact_words_docsize WHERE id >= value"
    return db.column(f"SELECT DISTINCT ({after}) FROM json_each(?)", starts)
