"""Forgetting: taking records out, and then their bytes."""

import json
from collections import Counter
from collections.abc import Iterator

from abhimem.briefing import recent_work
from abhimem.capture import archive
from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import (
    CLOCK_SLACK_MS,
    DAY_MS,
    DOUBTED,
    Action,
    Ending,
    Erased,
    Fact,
    Message,
    Record,
    T,
    now_ms,
)
from abhimem.facts import endings, facts, history
from abhimem.instructions import clashes
from abhimem.privacy import echoes, old_copies, tombstones
from abhimem.privacy.redact import GAP
from abhimem.text import words

_LISTED, _FEW = 50, 12  # a word that more records hold is not rare
_WAIT_FOR_MODEL_DAYS, _END_OF_TIME = 7, 1 << 62
_AT_ONCE, _PAGES_AT_ONCE = 50, 500
# The words of a doubt may be another fact's.
_ITS_OWN = f"fact {AMONG} AND (rule != '{DOUBTED}' OR successor IS NULL)"
_SAID_NOWHERE = "NOT EXISTS (SELECT 1 FROM witnesses WHERE fact = r.id)"


def by_id(db: Database, ids: list[int], asked_in: str | None = None, *, until: int = 0) -> Erased:
    """Erase records. A fact takes its history along, the words that it quotes, and their echo.

    `asked_in` is the key of the prompt that asks for this, which may well name the words too.
    `until` is when they were forgotten, if that was on another machine.
    """
    doomed = rows.with_history(db, ids)
    ids = [record.id for record in doomed]
    columns = "key, message, quote, said_at, session"
    said = db.rows(f"SELECT {columns} FROM witnesses WHERE fact {AMONG}", ids)
    said += db.rows(f"SELECT {columns} FROM endings WHERE {_ITS_OWN}", ids)
    phrases = {record.text for record in doomed} | {quote for _, _, quote, *_ in said if quote}
    echo = echoes.Echo(phrases)
    old_copies.blank(db, [*phrases, *echo.rare])
    # Where the words were cut from the prompt, only its answer is left to look at.
    quoted = rows.select_messages(
        db, f"key {AMONG}", [message for _, message, quote, *_ in said if quote]
    )
    prompts = [archive.prompt_at(db, at, session) for *_, quote, at, session in said if not quote]
    prompts += rows.select_messages(db, "key = ?", asked_in)
    answered = [
        one for one in (*quoted, *Message.among(doomed), *prompts) if one and one.role == "user"
    ]
    echoing = [*filter(None, prompts), *(r for one in answered for r in archive.answer_to(db, one))]
    for prompt in answered:
        tombstones.close(db, prompt.key)
    endings.remove_said_in(db, [record.key for record in doomed])
    result = remove(db, doomed)
    tombstones.add(db, [key for key, *_ in said])
    # A transcript's clock may run ahead of ours.
    latest = max([until or now_ms(), *(said_at for *_, said_at, _ in said)])
    tombstones.add(db, [tombstones.of_words(phrase) for phrase in phrases], latest)
    for _, message, quote, *_ in said:
        if quote:
            _cut(db, message, quote)
    for record in rows.get(db, list({one.id for one in echoing})):
        _cut_echo(db, record, echo)
    holders = {n for phrase in phrases for n in _holding(db, phrase)}
    holders.update(n for word in echo.rare if len(few := _holding(db, word)) <= _FEW for n in few)
    quoting = f"SELECT fact FROM witnesses WHERE message {AMONG}"
    holders |= set(db.column(quoting, [record.key for record in doomed]))
    result.still_in = rows.get(db, sorted(holders)[-_LISTED:])
    return result


def exchange(db: Database, key: str) -> None:
    """Erase a prompt, its answer, and what was learned from them alone."""
    for prompt in rows.select_messages(db, "key = ?", key):
        answer = archive.answer_to(db, prompt)
        end = max(one.said_at for one in (prompt, *answer))
        its = "session = ? AND (message = ? OR (message IS NULL AND said_at BETWEEN ? AND ?))"
        place = prompt.session, key, prompt.said_at, end
        for ending in (one for one in endings.said_in(db, prompt.session) if one.message == key):
            facts.undo_ending(db, ending)
        for fact in db.column(f"SELECT DISTINCT fact FROM witnesses WHERE {its}", *place):
            db.run(f"DELETE FROM witnesses WHERE fact = ? AND {its}", fact, *place)
            _remove_if_needless(db, fact, None)
        tombstones.close(db, key)
        remove(db, [prompt, *answer])


def holds_anything_of(db: Database, project: str) -> bool:
    tables = ("records", "witnesses", "endings")
    return any(db.value(f"SELECT 1 FROM {table} WHERE project = ?", project) for table in tables)


def by_place(
    db: Database, *, session: str | None = None, project: str | None = None, until: int = 0
) -> Erased:
    """Erase a session or a project, and the facts that were said nowhere else.

    There may be many, so it goes in short transactions, and asking again finishes it. If it was
    forgotten on another machine, `until` is when, and what was said later stays.
    """
    column, name = ("session", session) if session else ("project", project)
    marks = [tombstones.of_session(session)] if session else tombstones.of_project_anywhere(project)
    with db.writing():
        tombstones.add(db, marks, until)
        _clear_the_copies(db)  # another machine's handoff may be all that is here
    there, place = f"{column} = ? AND said_at <= ?", (name, until or _END_OF_TIME)
    erased = Erased()

    def take_back(fact: int) -> None:
        db.run(f"DELETE FROM witnesses WHERE fact = ? AND {there}", fact, *place)
        erased.facts += _remove_if_needless(db, fact, whole)

    def remove_some(messages: list[int]) -> None:
        removed = remove(db, rows.get(db, messages))
        erased.messages += removed.messages
        erased.actions += removed.actions

    def unsay(ending: Ending) -> None:
        facts.undo_ending(db, ending)
        db.owe("copy now")
        owe_scrub(db)

    old_copies.blank(db, _texts_of(db, column, name))
    if project:
        with db.writing():
            clashes.drop_clashes(db, project)
    db.in_turns(unsay, [e for e in endings.said_in(db, session, project) if e.said_at <= place[1]])
    said = db.column(f"SELECT DISTINCT fact FROM witnesses WHERE {there}", *place)
    # Of another machine's project, `tombstones.covers` tells which facts are meant.
    whole = None if until else project
    own = db.column("SELECT id FROM records WHERE kind = 'fact' AND project = ?", whole)
    db.in_turns(take_back, sorted({*said, *own}))
    messages = db.column(f"SELECT id FROM records WHERE kind != 'fact' AND {there}", *place)
    db.in_turns(remove_some, _groups(messages))
    return erased


def _texts_of(db: Database, column: str, name: str | None) -> Iterator[str]:
    """Lazily, since there is seldom an old copy to take them out of."""
    texts = db.column(f"SELECT text FROM records WHERE {column} = ?", name)
    yield from texts
    yield from {word for text in texts for word in echoes.rare_words(text)}


def _remove_if_needless(db: Database, fact: int, project: str | None) -> int:
    """If it is of this project, or is now said nowhere. Returns how many wordings went."""
    rows.recount(db, [fact])
    needless = f"id = ? AND (project = ? OR {_SAID_NOWHERE})"
    return sum(remove_fact(db, one) for one in rows.select_facts(db, needless, fact, project))


def remove_fact(db: Database, fact: Fact) -> int:
    """With its earlier wordings, which have no mention of their own. Returns how many went."""
    facts.give_back(db, fact, wordings_too=True)
    wordings = rows.select(db, f"{rows.WITH_HISTORY} AND {_SAID_NOWHERE}", [fact.id])
    return remove(db, list({one.id: one for one in [fact, *wordings]}.values())).facts


def expire(db: Database, days: int, now: int) -> None:
    """Drop the conversations that are past `archive_days`, once they have been learned from."""
    today = now // DAY_MS * DAY_MS  # by whole days, so that the file is scrubbed once a day
    waiting = "SELECT session FROM records WHERE learning > 1 AND (NOT ruled OR said_at > ?)"
    old = db.rows(
        f"SELECT id, key FROM records WHERE kind IN ('message', 'action') AND said_at < ?"
        f" AND session NOT IN ({waiting})",
        today - days * DAY_MS if days else _END_OF_TIME,
        today - (days or _WAIT_FOR_MODEL_DAYS) * DAY_MS,
    )

    def drop(group: list[tuple[int, str]]) -> None:
        tombstones.add(db, [key for _, key in group], expired=True)
        rows.delete(db, [number for number, _ in group])
        owe_scrub(db)

    db.in_turns(drop, _groups(old))


def scrub(db: Database) -> bool:
    """Clear what erased text left in the indexes and the log. False if a reader is in the way."""
    owed = db.owed("scrub")
    if not owed:
        return True
    for index in ("fact_words", "message_words", "action_words"):
        _merge_wholly(db, index)
    if not db.empty_log():
        return False
    db.settle("scrub", as_of=owed)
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


def remove(db: Database, doomed: list[Record]) -> Erased:
    tombstones.add(db, [record.key for record in doomed])
    tombstones.add(db, [tombstones.of_note_line(one.text) for one in doomed if one.kind == "fact"])
    endings.remove_caused_by(db, [record.id for record in doomed])
    history.forget_wordings(db, [record.id for record in doomed])
    rows.delete(db, [record.id for record in doomed])
    _clear_the_copies(db)
    counts = Counter(record.kind for record in doomed)
    return Erased(counts["fact"], counts["message"], counts["action"])


def _clear_the_copies(db: Database) -> None:
    # Another machine's handoff may hold the words. The next sync brings what is left of it.
    recent_work.set_work_elsewhere(db, [])
    owe_scrub(db)
    db.owe("copy now")


def owe_scrub(db: Database) -> None:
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


def _cut_echo(db: Database, record: Record, echo: echoes.Echo) -> None:
    others = db.column(
        "SELECT quote FROM witnesses WHERE message = ? AND quote NOT NULL", record.key
    )
    text = record.text
    is_command = isinstance(record, Action) and record.role == "command"
    for part in echo.parts_of(text, is_command=is_command):
        if part in text and not any(part in other or other in part for other in others):
            tombstones.add_cut(db, record.key, text, part)
            text = text.replace(part, GAP)
    if text != record.text:
        rows.update(db, record.id, text=text)


def _holding(db: Database, phrase: str) -> list[int]:
    if not words.words(phrase):
        return []
    found = (rows.matching(db, kind, phrase[:2000]) for kind in ("fact", "message", "action"))
    return [int(number) for number in ",".join(found).split(",") if number]


# --- The time, as far as it can be trusted. A clock may run ahead, and be put right later.

_BELIEVABLE_STEP = 2 * DAY_MS
_UNTIL_BELIEVED, _LONGEST_ABSENCE = DAY_MS, 60 * DAY_MS


def time_for_expiry(db: Database) -> int:
    """Now, unless the clock has jumped. A jump is believed only once it has lasted a day."""
    now = now_ms()
    believed, jumped_at = json.loads(db.get("clock") or json.dumps([now, None]))
    since_the_jump = now - jumped_at if jumped_at else -1
    has_lasted = _UNTIL_BELIEVED <= since_the_jump < _LONGEST_ABSENCE
    if now - believed <= _BELIEVABLE_STEP or has_lasted:
        # Once a day is often enough, and keeps an idle server from writing.
        if not db.get("clock") or jumped_at or now // DAY_MS != believed // DAY_MS:
            _undo_early_expiry(db, now)
            db.set("clock", json.dumps([now, None]))
        return now
    if not 0 <= since_the_jump < _UNTIL_BELIEVED:
        db.set("clock", json.dumps([believed, now]))
    return int(believed)


def _undo_early_expiry(db: Database, now: int) -> None:
    """What expired by a clock that ran ahead is read again, if its transcript is still there."""
    with db.writing():
        if db.run("DELETE FROM marks WHERE expired AND at > ?", now + CLOCK_SLACK_MS):
            db.run(
                "UPDATE cursors SET state = json_set(state, '$.signature', NULL, '$.offset', 0)"
                " WHERE state ->> 'offset'"
            )
