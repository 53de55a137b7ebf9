"""Forgetting: taking records out, and then their bytes."""

from collections import Counter
from collections.abc import Iterator

from abhimem.records import DAY_MS, DOUBTED, Ending, Erased, Record, T, now_ms
from abhimem.store import endings, facts, history, other_memories, rows, tombstones
from abhimem.store.database import AMONG, Database
from abhimem.text import words
from abhimem.text.redact import GAP

_LISTED = 50
_WAIT_FOR_MODEL_DAYS = 7
_AT_ONCE, _PAGES_AT_ONCE = 50, 500
# The words of a doubt may be another fact's.
_ITS_OWN = f"fact {AMONG} AND (rule != '{DOUBTED}' OR successor IS NULL)"
_SAID_NOWHERE = "NOT EXISTS (SELECT 1 FROM witnesses WHERE fact = r.id)"


def by_id(db: Database, ids: list[int]) -> Erased:
    """Erase records. A fact takes its history along, and the words that it quotes."""
    doomed = rows.with_history(db, ids)
    ids = [record.id for record in doomed]
    said = db.rows(f"SELECT key, message, quote, said_at FROM witnesses WHERE fact {AMONG}", ids)
    said += db.rows(f"SELECT key, message, quote, said_at FROM endings WHERE {_ITS_OWN}", ids)
    endings.remove_said_in(db, [record.key for record in doomed])
    result = _remove(db, doomed)
    phrases = {record.text for record in doomed} | {quote for _, _, quote, _ in said if quote}
    tombstones.add(db, [key for key, *_ in said])
    # A transcript's clock may run ahead of ours.
    latest = max([now_ms(), *(said_at for *_, said_at in said)])
    tombstones.add(db, [tombstones.of_words(phrase) for phrase in phrases], latest)
    for _, message, quote, _ in said:
        if quote:
            _cut(db, message, quote)
    holders = {int(n) for phrase in phrases for n in _holding(db, phrase) if n}
    quoting = f"SELECT fact FROM witnesses WHERE message {AMONG}"
    holders |= set(db.column(quoting, [record.key for record in doomed]))
    result.still_in = rows.get(db, sorted(holders)[-_LISTED:])
    return result


def holds_anything_of(db: Database, project: str) -> bool:
    tables = ("records", "witnesses", "endings")
    return any(db.value(f"SELECT 1 FROM {table} WHERE project = ?", project) for table in tables)


def by_place(db: Database, *, session: str | None = None, project: str | None = None) -> Erased:
    """Erase a session or a project, and the facts that were said nowhere else.

    There may be many, so it goes in short transactions, and asking again finishes it.
    """
    column, name = ("session", session) if session else ("project", project)
    tombstone = tombstones.of_session(session) if session else tombstones.of_project(project)
    tombstones.add(db, [tombstone])
    erased = Erased()

    def take_back(fact: int) -> None:
        db.run(f"DELETE FROM witnesses WHERE fact = ? AND {column} = ?", fact, name)
        rows.recount(db, [fact])
        is_needless = f"id = ? AND (project = ? OR {_SAID_NOWHERE})"
        for found in rows.select(db, is_needless, fact, project):
            facts.give_back(db, found, wordings_too=True)
            # An edit's earlier wordings have no mention of their own.
            wordings = rows.select(db, f"{rows.WITH_HISTORY} AND {_SAID_NOWHERE}", [fact])
            erased.facts += _remove(
                db, list({one.id: one for one in [found, *wordings]}.values())
            ).facts

    def remove(messages: list[int]) -> None:
        removed = _remove(db, rows.get(db, messages))
        erased.messages += removed.messages
        erased.actions += removed.actions

    def unsay(ending: Ending) -> None:
        facts.undo_ending(db, ending)
        db.owe("copy_owed")
        _owe_scrub(db)

    if project:
        with db.writing():
            other_memories.drop_clashes(db, project)
    db.in_turns(unsay, endings.said_in(db, session, project))
    said = db.column(f"SELECT DISTINCT fact FROM witnesses WHERE {column} = ?", name)
    own = db.column("SELECT id FROM records WHERE kind = 'fact' AND project = ?", project)
    db.in_turns(take_back, sorted({*said, *own}))
    messages = db.column(f"SELECT id FROM records WHERE kind != 'fact' AND {column} = ?", name)
    db.in_turns(remove, _groups(messages))
    return erased


def expire(db: Database, days: int, now: int) -> None:
    """Drop the conversations that are past `archive_days`, once they have been learned from."""
    today = now // DAY_MS * DAY_MS  # by whole days, so that the file is scrubbed once a day
    waiting = "SELECT session FROM records WHERE learning > 1 AND (NOT ruled OR said_at > ?)"
    old = db.rows(
        f"SELECT id, key FROM records WHERE kind IN ('message', 'action') AND said_at < ?"
        f" AND session NOT IN ({waiting})",
        today - days * DAY_MS if days else 1 << 62,
        today - (days or _WAIT_FOR_MODEL_DAYS) * DAY_MS,
    )

    def drop(group: list[tuple[int, str]]) -> None:
        tombstones.add(db, [key for _, key in group], expired=True)
        rows.delete(db, [number for number, _ in group])
        _owe_scrub(db)

    db.in_turns(drop, _groups(old))


def scrub(db: Database) -> bool:
    """Clear what erased text left in the indexes and the log. False if a reader is in the way."""
    owed = db.get("scrub")
    if not owed:
        return True
    for index in ("fact_words", "message_words", "action_words"):
        _merge_wholly(db, index)
    if not db.empty_log():
        return False
    db.settle("scrub", owed)
    return True


def _merge_wholly(db: Database, index: str) -> None:
    """FTS5's "optimize", in steps. Deleted words go only when all of its parts are merged."""
    pages = -_PAGES_AT_ONCE  # negative: start to merge them all
    while True:
        before = db.value("SELECT total_changes()")
        with db.writing():
            db.run(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)", pages)
        if db.value("SELECT total_changes()") - before < 2:  # FTS5's sign that nothing was left
            break
        pages = _PAGES_AT_ONCE
    with db.writing():  # for what others wrote meanwhile; else there is nothing to do
        db.run(f"INSERT INTO {index} ({index}) VALUES ('optimize')")


def _groups(items: list[T]) -> Iterator[list[T]]:
    return (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))


def _remove(db: Database, doomed: list[Record]) -> Erased:
    tombstones.add(db, [record.key for record in doomed])
    tombstones.add(db, [tombstones.of_note_line(one.text) for one in doomed if one.kind == "fact"])
    endings.remove_caused_by(db, [record.id for record in doomed])
    history.forget_wordings(db, [record.id for record in doomed])
    rows.delete(db, [record.id for record in doomed])
    _owe_scrub(db)
    db.owe("copy_owed")
    counts = Counter(record.kind for record in doomed)
    return Erased(counts["fact"], counts["message"], counts["action"])


def _owe_scrub(db: Database) -> None:
    rows.archive_changed(db)
    db.owe("scrub")


def _cut(db: Database, message: str, quote: str) -> None:
    overlap = "message = ?1 AND (instr(quote, ?2) OR instr(?2, quote))"
    facts.mark_unpublished(
        db, db.column(f"SELECT project FROM endings WHERE {overlap}", message, quote)
    )
    db.run(f"DELETE FROM endings WHERE rule = '{DOUBTED}' AND {overlap}", message, quote)
    others = db.column("SELECT quote FROM witnesses WHERE message = ?", message)
    if not any(quote in other for other in others):
        for record in rows.select(db, "key = ?", message):
            if quote in record.text:
                tombstones.add_cut(db, message, record.text, quote)
                rows.update(db, record.id, text=record.text.replace(quote, GAP))


def _holding(db: Database, phrase: str) -> list[str]:
    if not words.words(phrase):
        return []
    found = (rows.matching(db, kind, phrase[:2000]) for kind in ("fact", "message", "action"))
    return ",".join(found).split(",")
