"""Passing what is stored through a newer redaction, a batch at a time."""

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.privacy import old_copies
from abhimem.privacy.redact import VERSION, redact

PASSED = "redacted"  # in meta: the version that all stored text has passed
_REACHED = f"redacting {VERSION}"  # in meta: the last record that is done
_BATCH_RECORDS, _BATCH_CHARS = 200, 1_000_000
_RECORDS = "SELECT id, text, source, changed_at, role FROM records WHERE id > ? AND id <= ?"
_QUOTES = """SELECT * FROM (
    SELECT 'witnesses', key, quote FROM witnesses WHERE fact > ?1 AND fact <= ?2
    UNION ALL SELECT 'endings', key, quote FROM endings WHERE fact > ?1 AND fact <= ?2
) WHERE quote NOT NULL"""


def is_owed(db: Database) -> bool:
    return (db.get(PASSED) or 0) < VERSION and bool(db.value("SELECT 1 FROM records LIMIT 1"))


def step(db: Database) -> None:
    """Redact the next batch of records, with their quotes."""
    after = db.get(_REACHED) or 0
    last = _end_of_batch(db, after)
    if not after:
        old_copies.redact(db)
    texts = [text for row in db.rows(_RECORDS, after, last) for text in row[1:3]]
    texts += [quote for *_, quote in db.rows(_QUOTES, after, last)]
    ready = {text: redact(text) for text in set(texts)}
    with db.writing():
        if _write(db, after, last, ready):
            rows.archive_changed(db)
            db.owe("scrub")
            db.owe("copy now")
        if db.value("SELECT 1 FROM records WHERE id > ? LIMIT 1", last):
            db.set(_REACHED, last)
        else:
            db.run("DELETE FROM meta WHERE name LIKE 'redacting %'")
            db.set(PASSED, VERSION)


def _end_of_batch(db: Database, after: int) -> int:
    chars, last = 0, after
    sql = "SELECT id, size FROM records WHERE id > ? ORDER BY id LIMIT ?"
    for record, size in db.rows(sql, after, _BATCH_RECORDS):
        chars, last = chars + size, record
        if chars >= _BATCH_CHARS:
            break
    return last


def _write(db: Database, after: int, last: int, ready: dict[str, str]) -> bool:
    """Rows are read again, since one may have been edited or cut meanwhile. True if any changed."""

    def clean(text: str) -> str:
        return ready.get(text) or redact(text)

    changed = False
    for record, text, source, changed_at, role in db.rows(_RECORDS, after, last):
        fields = {"text": text, "source": source}
        cleaned = {name: clean(old) for name, old in fields.items()}
        if role == "command":
            cleaned["text"] = redact(text, is_command=True)
        if changes := {name: new for name, new in cleaned.items() if new != fields[name]}:
            # With a later time, this would beat a real change when two memories are merged.
            rows.update(db, record, changed_at=changed_at, **changes)
            changed = True
    for table, key, quote in db.rows(_QUOTES, after, last):
        if clean(quote) != quote:
            db.run(f"UPDATE {table} SET quote = ? WHERE key = ?", clean(quote), key)
            changed = True
    return changed
