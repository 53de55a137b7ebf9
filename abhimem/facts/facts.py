"""Facts, the times they were said, and how they relate."""

import dataclasses
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import (
    AUTOMATIC,
    DAY_MS,
    PARAPHRASED,
    Ending,
    Fact,
    Filter,
    Mention,
    Provenance,
    Statement,
    believable,
    digest,
    now_ms,
)
from abhimem.facts import endings, history
from abhimem.instructions import clashes
from abhimem.text import words

_SAME_TEXT = "kind = 'fact' AND substr(text, 1, 40) = substr(?1, 1, 40) AND text = ?1"
_WAS_SAID = "EXISTS (SELECT 1 FROM witnesses WHERE fact = r.id)"
# What ranks a fact in the briefing. One repeat is worth about as much as being half a year newer.
_BY_CATEGORY = """CASE category WHEN 'preference' THEN 3 WHEN 'project' THEN 2.6
    WHEN 'task' THEN 2.6 WHEN 'person' THEN 2.2 ELSE 2 END"""
_BY_CONFIDENCE = f"3.0 * iif({rows.IS_CONFIRMED}, 1, coalesce({rows.CONFIDENCE}, 1))"
_BY_REPEATS = "3.0 * repeats / (repeats + 2)"
_BY_ORIGIN = "iif(origin = 'claude', -0.3, 0)"
_BY_RECENCY = f"1.5 / (1 + max(0, ?2 - affirmed_at) / {90.0 * DAY_MS})"
_IMPORTANCE = " + ".join([_BY_CATEGORY, _BY_CONFIDENCE, _BY_REPEATS, _BY_ORIGIN, _BY_RECENCY])
_NEWEST_HOLDERS, _BEST_BY_WORDS = 200, 300


def is_stored(db: Database, said: Statement) -> bool:
    """Whether this very saying of it is stored already."""
    return bool(db.value("SELECT 1 FROM witnesses WHERE key = ?", _key(said)))


def twin_of(db: Database, said: Statement) -> Fact | None:
    """The fact in the same place with the very same text, unless that was replaced."""
    found = rows.get_facts(db, with_text(db, said.text))
    twins = [f for f in found if f.project == said.project and f.status != "replaced"]
    twins = [f for f in twins if f.folder == said.folder]
    return min(twins, key=lambda twin: twin.status != "live", default=None)


def add(db: Database, said: Statement) -> int | None:
    kept = ("text", "category", "project", "source", "origin", "session", "said_at", "expires_at")
    more = ("branch", "package", "folder", "worded_by")
    key, fields = _key(said), {name: getattr(said, name) for name in kept + more}
    fields["status"] = "live" if said.is_sure else "suggested"
    fact = rows.add(db, key=key, kind="fact", affirmed_at=said.said_at, unsettled=1, **fields)
    if fact is not None:
        _add_mention(db, said, key, fact)
        if said.is_sure and said.origin != "user":
            (new,) = rows.get_facts(db, [fact])
            history.change(db, new, "learned", said.worded_by or AUTOMATIC, new)
    return fact


def add_repeat(db: Database, said: Statement, fact: Fact) -> None:
    """What Claude repeats is no new evidence, though it may bring the first quote."""
    if said.origin != "claude" or (said.quote and not fact.quote):
        _add_mention(db, said, _key(said), fact.id)
    if said.origin != "claude":
        _refresh(db, fact, said.said_at, said.expires_at, said.origin)


def merge(db: Database, repeat: Fact, into: Fact) -> None:
    """Count one fact as a repeat of another, and drop it."""
    if repeat.origin != "claude" or repeat.quote:
        db.run("UPDATE witnesses SET fact = ? WHERE fact = ?", into.id, repeat.id)
        _refresh(db, into, repeat.affirmed_at, repeat.expires_at, repeat.origin)
    db.run("UPDATE records SET replaced_by = ? WHERE replaced_by = ?", into.id, repeat.id)
    add_forbidden(db, into.id, repeat.forbidden_commands, repeat.forbidden_paths, repeat.guarded_by)
    db.run("UPDATE endings SET successor = ? WHERE successor = ?", into.id, repeat.id)
    db.run("UPDATE OR IGNORE shares SET fact = ? WHERE fact = ?", into.id, repeat.id)
    db.run("UPDATE records SET replaced_by = NULL WHERE id = ?1 AND replaced_by = ?1", into.id)
    rows.delete(db, [repeat.id])


def hand_over(db: Database, twin: Fact, number: int) -> None:
    """Pass the guard and the shares of `twin` to fact `number`, which says the same."""
    add_forbidden(db, number, twin.forbidden_commands, twin.forbidden_paths, twin.guarded_by)
    for fact in rows.select_facts(
        db, "id = ? AND guard_mode IS NULL AND ?", number, bool(twin.guard_mode)
    ):
        history.change(db, fact, "guarded", guard_mode=twin.guard_mode)
    db.run("UPDATE OR IGNORE shares SET fact = ? WHERE fact = ?", number, twin.id)


def add_forbidden(
    db: Database, number: int, commands: Sequence[str], paths: Sequence[str], reader: str | None
) -> None:
    """Add to a fact's guard, unless the person has set that."""
    (fact,) = rows.get_facts(db, [number])
    changes: dict[str, Any] = {
        "forbidden_commands": "\n".join(dict.fromkeys([*fact.forbidden_commands, *commands])),
        "forbidden_paths": "\n".join(dict.fromkeys([*fact.forbidden_paths, *paths])),
    }
    if not fact.guard_mode and (commands or paths):
        history.change(db, fact, "guarded", reader or AUTOMATIC, guarded_by=reader, **changes)


def live_texts(db: Database, project: str | None) -> list[tuple[int, str, bool]]:
    """Each live fact's id and text, and whether it was given a guard."""
    return db.rows(
        "SELECT id, text, coalesce(forbidden_commands, forbidden_paths) NOT NULL FROM records"
        " WHERE kind = 'fact' AND project IS ? AND status = 'live' ORDER BY id DESC",
        project,
    )


def live_since(db: Database, project: str | None, at: int, after_id: int) -> list[tuple[int, str]]:
    """The id and text of each live fact that has changed since then, or is newer than that id."""
    return db.rows(
        "SELECT id, text FROM records WHERE kind = 'fact' AND project IS ? AND status = 'live'"
        " AND (changed_at >= ? OR id > ?) ORDER BY id DESC",
        *(project, at, after_id),
    )


def live_after(db: Database, after_id: int) -> list[int]:
    sql = "SELECT id FROM records NOT INDEXED WHERE id > ? AND kind = 'fact' AND status = 'live'"
    return db.column(sql, after_id)


def last_id(db: Database) -> int:
    return int(db.value("SELECT max(id) FROM records") or 0)


def _key(said: Statement) -> str:
    is_learned = said.message and said.origin != "claude"
    return digest(said.message, said.quote) if is_learned else os.urandom(16).hex()


def _add_mention(db: Database, said: Statement, key: str, fact: int) -> None:
    kept = ("message", "origin", "session", "said_at", "quote", "confidence")
    fields = {name: getattr(said, name) for name in kept}
    db.insert("witnesses", {"key": key, "fact": fact, "project": said.said_in, **fields})


def _refresh(db: Database, fact: Fact, at: int, expires_at: int | None, origin: str | None) -> None:
    """The person has said it again."""
    rows.update(
        db,
        fact.id,
        affirmed_at=max(believable(fact.affirmed_at), at),
        expires_at=fact.expires_at and max(fact.expires_at, expires_at or 0),
    )
    if fact.origin == "claude" != origin and not fact.quote:  # it turns out to be their own words
        rows.update(db, fact.id, origin=origin, worded_by=None)
    rows.recount(db, [fact.id])


def replace(
    db: Database,
    old: Fact,
    new: Fact | None,
    rule: str | None = None,
    by: str = AUTOMATIC,
    words: str | None = None,
) -> None:
    """`rule` is the name of the one that decided so, and `words` the key of an ending."""
    state = {"status": "replaced", "replaced_by": new and new.id, "rule": rule}
    history.change(db, old, "replaced", by, words or new, affirmed_at=old.affirmed_at, **state)
    if old.pinned and new and not new.pinned:
        history.change(db, new, "pinned", on=old, pinned=True)


def corrected_by(db: Database, fact: Fact) -> list[Fact]:
    """What it replaced, in this wording or another."""
    older = [old for old in Fact.among(rows.with_history(db, [fact.id])) if old.id != fact.id]
    wordings, found = [fact.id], []
    for number in wordings:  # which grows
        said = replaced_by(db, number)
        for old in (one for one in older if one.replaced_by == number):
            if old.id in said and old.rule != PARAPHRASED:
                found.append(old)
            else:
                wordings.append(old.id)
    return found


def give_back(
    db: Database, fact: Fact, *, wordings_too: bool = False, words: str | None = None
) -> list[Fact]:
    """Undo what a fact did to others, since it is going. Returns those that are in use again."""
    for entry in history.caused_by(db, fact.id):
        if entry.action == "limited" and entry == history.of(db, entry.fact)[-1]:
            history.revert(db, [entry])
    older = rows.get_facts(db, replaced_by(db, fact.id)) if wordings_too else corrected_by(db, fact)
    if fact.status != "replaced":
        return [bring_back(db, old, words=words) for old in older]
    for old in older:  # what came after it still stands
        rows.update(db, old.id, replaced_by=fact.replaced_by)
    return []


def bring_back(db: Database, old: Fact, by: str = AUTOMATIC, words: str | None = None) -> Fact:
    """A replaced or dismissed fact becomes what it was. With `words`, the person is told of it."""
    status = history.status_before(db, old)
    return history.change(db, old, "restored", by, words, status=status, replaced_by=None)


def undo_ending(db: Database, ending: Ending) -> None:
    """As if its words had never been said."""
    endings.remove(db, ending)
    for fact in rows.get_facts(db, [ending.fact]):
        if (fact.status, fact.rule) == ("replaced", ending.rule) and not endings.of(db, fact.id):
            bring_back(db, fact)


def replaced_by(db: Database, fact: int) -> list[int]:
    """The facts that this one replaced."""
    return db.column(f"SELECT id FROM records r WHERE replaced_by = ? AND {_WAS_SAID}", fact)


def once_in_use(db: Database) -> list[Fact]:
    """The replaced facts, without the earlier wordings of others."""
    return rows.select_facts(db, f"kind = 'fact' AND status = 'replaced' AND {_WAS_SAID}")


def replaced_by_each(db: Database, ids: list[int]) -> dict[int, list[int]]:
    found = defaultdict(list)
    for new, old in db.each(f"SELECT replaced_by, id FROM records WHERE replaced_by {AMONG}", ids):
        found[new].append(old)
    return found


def earlier_wordings(db: Database, fact: int) -> list[int]:
    return db.column(f"SELECT id FROM records r WHERE replaced_by = ? AND NOT {_WAS_SAID}", fact)


def link(db: Database, fact: int, other: int, kind: str) -> None:
    db.insert("links", {"fact": fact, "other": other, "kind": kind})
    db.run("UPDATE records SET changed_at = ? WHERE id = ?", now_ms(), fact)  # to be published


def agree(db: Database, first: int, second: int) -> None:
    """Both are true, so they are not taken to conflict again."""
    db.run("DELETE FROM links WHERE fact IN (?1, ?2) AND other IN (?1, ?2)", first, second)
    link(db, first, second, "agrees")


def unlink(db: Database, fact: int, kind: str | None = None) -> None:
    sql = "DELETE FROM links WHERE ?1 IN (fact, other) AND kind = coalesce(?2, kind)"
    db.run(sql, fact, kind)


def hidden_in(db: Database, project: str | None) -> list[int]:
    """The facts of everywhere or a superproject that one of this whole project contradicts."""
    return db.column(
        "SELECT DISTINCT o.id FROM links l CROSS JOIN records f ON f.id = l.fact"
        " CROSS JOIN records o ON o.id = l.other WHERE l.kind = 'hides' AND f.project = ?"
        " AND f.folder IS NULL AND o.project IS NOT f.project"
        " AND f.status = 'live' AND o.status = 'live'",
        project,
    )


def hiding(db: Database, fact: int) -> list[Fact]:
    """The live facts that are exceptions to this one."""
    among = "SELECT fact FROM links WHERE other = ? AND links.kind = 'hides'"
    return rows.select_facts(db, f"id IN ({among}) AND status = 'live'", fact)


def set_aside_by(db: Database, fact: int) -> list[int]:
    """Those that it takes the place of in one project or package, or on its branch."""
    hidden = db.column("SELECT other FROM links WHERE fact = ? AND kind = 'hides'", fact)
    return hidden + [ending.fact for ending in endings.by(db, fact)]


def projects_that_hide(db: Database) -> list[str]:
    return db.column(
        "SELECT DISTINCT project FROM links CROSS JOIN records ON id = fact"
        " WHERE links.kind = 'hides' AND project NOT NULL"
    )


def sharing_words(db: Database, terms: Iterable[str], project: str | None, count: int) -> list[int]:
    """The facts that best match any of the terms: the nearest of all, in scope, and suggested."""
    weights: dict[int, float] = defaultdict(float)
    # Only the newest holders of a common word count, so the cost doesn't grow with the memory.
    sql = "SELECT rowid FROM fact_words WHERE fact_words MATCH ? ORDER BY rowid DESC LIMIT ?"
    for term in terms:
        holders = db.column(sql, words.phrase(term), _NEWEST_HOLDERS)
        weight = 1 / math.log(2 + len(holders))
        for fact in holders:
            weights[fact] += weight
    best = sorted(weights, key=lambda fact: (-weights[fact], -fact))[:_BEST_BY_WORDS]
    own = Filter(project, global_only=not project)
    found = []
    for selection in (
        Filter(history=True),
        dataclasses.replace(own, history=True),
        dataclasses.replace(own, suggested=True),
    ):
        within = set(rows.within(db, "fact", selection, best))
        found += [fact for fact in best if fact in within][:count]
    return found


def all_texts(db: Database) -> list[tuple[int, str, str | None]]:
    return db.rows("SELECT id, text, project FROM records WHERE kind = 'fact'")


def with_text(db: Database, text: str) -> list[int]:
    return db.column(f"SELECT id FROM records INDEXED BY facts_by_text WHERE {_SAME_TEXT}", text)


def from_source(db: Database, source: str, project: str | None) -> list[Fact]:
    return rows.select_facts(db, "kind = 'fact' AND project IS ? AND source = ?", project, source)


def keep_side_by_side(db: Database, fact: Fact, among: set[int]) -> None:
    """Undo any replacement or doubt that `fact` caused to the facts in `among`."""
    for old in (old for old in fact.others if old.id in among):
        link(db, fact.id, bring_back(db, old).id, "agrees")
    db.run(f"DELETE FROM endings WHERE successor = ? AND fact {AMONG}", fact.id, among)


def agreeing(db: Database, fact: int) -> list[int]:
    sql = "SELECT fact + other - ?1 FROM links WHERE (fact = ?1 OR other = ?1) AND kind = 'agrees'"
    return db.column(sql, fact)


def said_in(db: Database, fact: int) -> set[str]:
    """The projects in which the person said it."""
    sql = "SELECT project FROM witnesses WHERE fact = ? AND project NOT NULL AND origin != 'claude'"
    return set(db.column(sql, fact))


def unsettled(db: Database, *, embedded: bool) -> list[int]:
    sql = "SELECT id FROM records WHERE unsettled = 1 AND embedded >= ? ORDER BY id"
    return db.column(sql, embedded)


def mark_settled(db: Database, fact: int) -> None:
    db.run("UPDATE records SET unsettled = 0 WHERE id = ? AND embedded = 1", fact)


def mentions_of(db: Database, fact: int, limit: int) -> list[Mention]:
    found = db.each(
        "SELECT quote, w.session, w.said_at, m.id, w.project, w.origin, confidence FROM witnesses w"
        " LEFT JOIN records m ON m.key = w.message WHERE fact = ? ORDER BY w.said_at LIMIT ?",
        *(fact, limit),
    )
    return [Mention(*row) for row in found]


def provenance(db: Database, fact: Fact) -> Provenance:
    conflicts = rows.select_facts(
        db,
        "status = 'live' AND id IN (SELECT fact + other - ?1 FROM links"
        " WHERE (fact = ?1 OR other = ?1) AND kind = 'conflicts') LIMIT 5",
        fact.id,
    )
    return Provenance(
        fact,
        mentions_of(db, fact.id, 50),
        rows.select_facts(db, "replaced_by = ? ORDER BY said_at DESC LIMIT 20", fact.id),
        next(iter(rows.select_facts(db, "id = ?", fact.replaced_by)), None),
        conflicts if fact.status == "live" else [],
        history.of(db, fact.id),
        endings.of(db, fact.id),
        clashes=clashes.clashes_with(db, fact.id),
    )


def most_important(db: Database, project: str | None, count: int) -> list[Fact]:
    best = db.column(
        "SELECT id FROM records r WHERE kind = 'fact' AND project IS ?1 AND status = 'live'"
        " AND (pinned OR coalesce(expires_at, ?2) >= ?2)"
        f" ORDER BY pinned DESC, {rows.IS_CONFIRMED} DESC, {_IMPORTANCE} DESC, id DESC LIMIT ?3",
        *(project, now_ms(), count),
    )
    return rows.get_facts(db, best)


def per_project(db: Database) -> dict[str | None, int]:
    """How many live facts each scope has."""
    return dict(db.rows("SELECT nullif(project, ''), live FROM tallies WHERE live > 0"))


def count_live(db: Database, project: str | None) -> int:
    return int(db.value("SELECT live FROM tallies WHERE project = ?", project or "") or 0)


def count_suggested(db: Database, project: str | None) -> int:
    return int(db.value("SELECT suggested FROM tallies WHERE project = ?", project or "") or 0)


def count(db: Database, tally: Literal["all", "replaced", "suggested", "unreviewed"]) -> int:
    columns = "live + replaced + suggested + dismissed" if tally == "all" else tally
    return int(db.value(f"SELECT total({columns}) FROM tallies"))


def mark_unpublished(db: Database, projects: Iterable[str | None]) -> None:
    for project in projects:
        db.owe("briefing", project)


def sample(db: Database, size: int) -> list[int]:
    """Facts from all over the memory, read off the keyword index's small row for each."""
    first, last = db.rows(
        "SELECT (SELECT min(id) FROM fact_words_docsize), (SELECT max(id) FROM fact_words_docsize)"
    )[0]
    if count(db, "all") <= 5 * size:
        return db.column("SELECT id FROM fact_words_docsize")
    starts = [first + (last - first) * step // size for step in range(size)]
    after = "SELECT min(id) FROM fact_words_docsize WHERE id >= value"
    return db.column(f"SELECT DISTINCT ({after}) FROM json_each(?)", starts)
