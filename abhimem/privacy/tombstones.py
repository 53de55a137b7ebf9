"""What keeps forgotten things from coming back: keys and hashes, never text.

The table and the export call these marks.
"""

from abhimem.core.database import AMONG, Database
from abhimem.core.records import CLOCK_SLACK_MS, digest, now_ms
from abhimem.privacy.redact import GAP
from abhimem.projects import projects
from abhimem.text import words


def of_words(text: str) -> str:
    return digest("exact words", *words.exact(text))


def _of_bare_words(text: str) -> str:
    """As earlier releases wrote it. It can't tell "C" from "C++", nor vowel signs apart."""
    return digest("words", *words.words(text))


def of_note_line(text: str) -> str:
    """For finding a forgotten fact in a copy of the vault's note, however it is escaped there."""
    return digest("note line", *words.words(text))


def of_session(session: str | None) -> str:
    return digest("session", session)


def of_project(project: str | None) -> str:
    return digest("project", project)


def of_project_anywhere(project: str | None) -> list[str]:
    """On another machine, a folder has the same path below another home."""
    return [
        of_project(project),
        of_project(projects.rebased(project or "", projects.real("~"), "~")),
    ]


def of_spared(fact: str) -> str:
    """That fact is not meant by a tombstone on its words or its project."""
    return digest("spared", fact)


def has(db: Database, *keys: str | None, expired: bool = True) -> bool:
    return bool(
        db.value(f"SELECT 1 FROM marks WHERE key {AMONG} AND expired <= ?", [*keys], expired)
    )


def time_of(db: Database, *keys: str) -> int:
    """The latest of these tombstones', or 0."""
    return min(now_ms(), db.value(f"SELECT max(at) FROM marks WHERE key {AMONG}", [*keys]) or 0)


def covers(db: Database, key: str, text: str, project: str | None, said_at: int) -> bool:
    """Whether its words, its project or a twin that it took in has been forgotten since."""
    sql = f"""SELECT 1 FROM marks WHERE key {AMONG} AND at >= ? UNION ALL SELECT 1 FROM records r
        JOIN witnesses w ON w.fact = r.id JOIN marks ON marks.key = w.key WHERE r.key = ?"""
    is_covered = db.value(sql, [of_words(text), *of_project_anywhere(project)], said_at, key)
    return bool(is_covered) and not has(db, of_spared(key))


def add(db: Database, keys: list[str], at: int | None = None, *, expired: bool = False) -> None:
    for key in keys:
        db.run(
            "INSERT INTO marks VALUES (?, ?, ?) ON CONFLICT DO UPDATE"
            " SET at = max(at, excluded.at), expired = min(expired, excluded.expired)",
            *(key, at or now_ms(), expired),
        )


def close(db: Database, prompt: str) -> None:
    """No more of the answer to this prompt is archived, since it may echo what was forgotten."""
    add(db, [digest("closed", prompt)])


def is_closed(db: Database, prompt: str) -> bool:
    return bool(db.value("SELECT 1 FROM marks WHERE key = ?", digest("closed", prompt)))


def add_cut(db: Database, message: str, text: str, quote: str) -> None:
    """Where words were taken out of a message, in case it is ever archived afresh."""
    add(db, [f"cut {message} {len(text)} {text.index(quote)} {len(quote)}"])


def with_cuts(db: Database, message: str, text: str) -> str:
    keys = db.column("SELECT key FROM marks WHERE key > ?1 AND key < ?1 || '~'", f"cut {message} ")
    cuts = {
        size: (start, length) for size, start, length in (map(int, k.split()[-3:]) for k in keys)
    }
    while cut := cuts.pop(len(text), None):
        text = text.replace(text[cut[0] : sum(cut)], GAP)
    # If no cut fits, a newer redaction has moved the words, and we can't tell which they are.
    return GAP if keys and GAP not in text else text


def is_forgotten(
    db: Database,
    said_at: int,
    key: str | None = None,
    *,
    session: str | None = None,
    project: str | None = None,
    text: str | None = None,
) -> bool:
    """Whether this was forgotten: by its key, or by what it says or where, if said before then."""
    said = (of_words(text), _of_bare_words(text)) if text else (None, None)
    kinds = of_session(session), *of_project_anywhere(project), *said
    sql = "SELECT 1 FROM marks WHERE key = ? OR (key IN (?, ?, ?, ?, ?) AND at >= ?)"
    if not db.value(sql, key, *kinds, said_at):
        return False
    # One that a clock set in the future would swallow all that is said until then.
    now = now_ms()
    ahead = "UPDATE marks SET at = ? WHERE key IN (?, ?, ?, ?, ?) AND at > ?"
    db.run(ahead, now - CLOCK_SLACK_MS, *kinds, now + CLOCK_SLACK_MS)
    return bool(db.value(sql, key, *kinds, said_at))
