"""Forgetting: taking records out, and then their bytes."""

from abhimem.errors import BadInput
from abhimem.records import DAY_MS, Erased, Record, now_ms
from abhimem.store import facts, rows, tombstones
from abhimem.store.database import AMONG, Database
from abhimem.text import words
from abhimem.text.redact import GAP

_LISTED = 50
_WAIT_FOR_MODEL_DAYS = 7
_WITH_HISTORY = """id IN (
    WITH RECURSIVE line(id) AS (
        SELECT value FROM json_each(?)
        UNION SELECT older.id FROM records older JOIN line ON older.replaced_by = line.id
    ) SELECT id FROM line
)"""


def by_id(db: Database, ids: list[int]) -> Erased:
    """Erase records. A fact takes its history along, and the words that it quotes."""
    doomed = rows.select(db, _WITH_HISTORY, ids)
    ids = [record.id for record in doomed]
    said = db.rows(f"SELECT key, message, quote, said_at FROM witnesses WHERE fact {AMONG}", ids)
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


def by_place(db: Database, *, session: str | None = None, project: str | None = None) -> Erased:
    """Erase a session or a project, and the facts that were said nowhere else."""
    column, name = ("session", session) if session else ("project", project)
    tombstones.add(
        db, [tombstones.of_session(session) if session else tombstones.of_project(project)]
    )
    said = db.rows(f"DELETE FROM witnesses WHERE {column} = ? RETURNING key, fact", name)
    touched = [fact for _, fact in said]
    facts.recount(db, touched)
    own = "kind = 'message' AND session = ?" if session else "project = ?"
    said_nowhere = f"id {AMONG} AND NOT EXISTS (SELECT 1 FROM witnesses WHERE fact = r.id)"
    doomed = rows.select(db, f"({own}) OR ({said_nowhere})", name, touched)
    # An edit's earlier wordings have no witness of their own.
    wordings = "NOT EXISTS (SELECT 1 FROM witnesses WHERE fact = r.id)"
    doomed += rows.select(db, f"{_WITH_HISTORY} AND {wordings}", [record.id for record in doomed])
    if project and not doomed and not said:
        raise BadInput(f"Nothing is stored of {project}. `abhimem list` shows each fact's project.")
    for fact in (record for record in doomed if record.kind == "fact"):
        facts.step_aside(db, rows.get(db, [fact.id])[0])
    return _remove(db, list({record.id: record for record in doomed}.values()))


def expire(db: Database, days: int) -> None:
    """Drop the conversations that are past `archive_days`, once they have been learned from."""
    today = now_ms() // DAY_MS * DAY_MS  # by whole days, so that the file is scrubbed once a day
    waiting = "SELECT session FROM records WHERE learning > 1 AND (NOT ruled OR said_at > ?)"
    old = db.rows(
        f"SELECT id, key FROM records WHERE kind = 'message' AND said_at < ?"
        f" AND session NOT IN ({waiting})",
        today - days * DAY_MS if days else 1 << 62,
        today - (days or _WAIT_FOR_MODEL_DAYS) * DAY_MS,
    )
    if old:
        with db.writing():
            tombstones.add(db, [key for _, key in old], expired=True)
            rows.delete(db, [number for number, _ in old])
            _owe_scrub(db)


def scrub(db: Database) -> bool:
    """Clear what erased text left in the indexes and the log. False if a reader is in the way."""
    owed = db.get("scrub")
    if not owed:
        return True
    with db.writing():
        for index in ("fact_words", "message_words"):
            db.run(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
    if not db.empty_log():
        return False
    db.run("DELETE FROM meta WHERE name = 'scrub' AND value = ?", owed)
    return True


def _remove(db: Database, doomed: list[Record]) -> Erased:
    tombstones.add(db, [record.key for record in doomed])
    rows.delete(db, [record.id for record in doomed])
    _owe_scrub(db)
    db.set("copy_owed", True)
    db.insert("unpublished", {"project": ""})
    count = sum(record.kind == "fact" for record in doomed)
    return Erased(facts=count, messages=len(doomed) - count)


def _owe_scrub(db: Database) -> None:
    rows.archive_changed(db)
    db.set("scrub", db.get("archive_stamp"))


def _cut(db: Database, message: str, quote: str) -> None:
    others = db.column("SELECT quote FROM witnesses WHERE message = ?", message)
    if not any(quote in other for other in others):
        for record in rows.select(db, "key = ?", message):
            if quote in record.text:
                tombstones.add_cut(db, message, record.text, quote)
                rows.update(db, record.id, text=record.text.replace(quote, GAP))


def _holding(db: Database, phrase: str) -> list[str]:
    if not words.words(phrase):
        return []
    found = (rows.matching(db, kind, phrase[:2000]) for kind in ("fact", "message"))
    return ",".join(found).split(",")
