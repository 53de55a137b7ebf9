"""A version for each part of each entry of the export. The higher one wins, on every machine.

A fact with all that hangs on it, or a session, is a *subject*. Triggers note which subjects change,
and `stamp` gives each changed part a new [rank, time, checksum]. A change always outranks the state
that it was made on, so clocks only decide between changes that were made apart.
"""

import json
import zlib
from collections.abc import Collection, Iterator
from typing import Any

from abhimem.core.database import AMONG, Database
from abhimem.core.records import PERSON, digest, now_ms
from abhimem.integrations import export_format
from abhimem.privacy import tombstones
from abhimem.projects import projects

Json = dict[str, Any]
Versions = dict[str, list[Any]]

SESSION = "session "  # starts a session's subject. A fact's is its key
WHOLE, GONE, NEVER = "entry", "", [-1, 0, ""]
# These change apart, so a pin on one machine and an edit on another both last.
PARTS = {
    "wording": ("text", "category", "expires_at", "edited", "origin", "worded_by"),
    "status": ("status", "replaced_by", "rule"),
    "scope": ("project", "folder", "package", "branch", "moved"),
    "pin": ("pinned",),
    "guard": ("forbidden_commands", "forbidden_paths", "guard_mode", "guarded_by"),
    "seen": ("reviewed", "affirmed_at"),
}
# What each machine works out for itself. A conversation teaches only where it was held.
LOCAL = ("id", "changed_at", "learning", "ruled", "unread", "named_files", "missing")
KEYS = {"link": ("fact", "other"), "share": ("fact", "project", "line"), "clash": ("fact", "line")}
_FILES = 256  # of facts, and of sessions, so that one change rewrites little
_OF_FACTS = f"fact IN (SELECT id FROM records WHERE key {AMONG})"
_WORDINGS = "SELECT text FROM records WHERE replaced_by = (SELECT id FROM records WHERE key = ?)"


def file_of(subject: str) -> str:
    kind = "talk" if subject.startswith(SESSION) else "facts"
    return f"{kind}-{zlib.crc32(subject.encode()) % _FILES:02x}.jsonl"


def entries(db: Database, subjects: Collection[str]) -> dict[str, tuple[str, Json]]:
    """By its name, each entry that those subjects have now, with its subject."""
    sessions = [one.removeprefix(SESSION) for one in subjects if one.startswith(SESSION)]
    keys = [one for one in subjects if not one.startswith(SESSION)]
    found: dict[str, tuple[str, Json]] = {}
    home = projects.real("~")
    wanted = dict.fromkeys(("message", "action"), (f"session {AMONG}", sessions))
    wanted |= {"fact": (f"id IN (SELECT id FROM records WHERE key {AMONG})", keys)}
    wanted |= dict.fromkeys(("witness", "ending", "verdict", *KEYS), (_OF_FACTS, keys))
    for kind, (clause, values) in wanted.items():
        for row in export_format.entries(db, kind, clause, values) if values else ():
            entry = rehomed({name: row[name] for name in row if name not in LOCAL}, home, "~")
            key = entry.get("key") or digest(*(entry[name] for name in KEYS[kind]))
            subject: Any = SESSION + entry["session"] if "role" in entry else entry.get("fact", key)
            found[f"{kind} {key}"] = subject, entry
    return found


def lines_of(db: Database, file: str) -> Iterator[Json]:
    """What the file is to hold. The line of something that was removed has no entry."""
    known = db.rows("SELECT subject, name, versions FROM synced WHERE file = ? ORDER BY 1, 2", file)
    present = entries(db, {subject for subject, *_ in known})
    places = {name: place for place, name in enumerate(present)}  # turns may share a millisecond
    for subject, name, versions in sorted(known, key=lambda one: places.get(one[1], -1)):
        entry = present[name][1] if name in present else None
        line = {"of": subject, "name": name, "versions": json.loads(versions), "entry": entry}
        if name == f"fact {subject}":
            line["wordings"] = sorted(map(digest, db.column(_WORDINGS, subject)))
        yield line


def stamp(db: Database, subjects: list[str]) -> bool:
    """Inside a transaction. True if one of them has changed on this machine."""
    present, has_changed = entries(db, subjects), False
    for name, (subject, entry) in present.items():
        old, new = of(db, name), {}
        for part, checksum in checksums(entry).items():
            if checksum != (was := old.get(part, NEVER))[2]:
                # What the person did outranks what has happened by itself meanwhile.
                rank = max(was[0] + 1, _changed_by_hand_at(db, subject, PARTS.get(part, ())))
                new[part] = [rank, now_ms(), checksum]
        if new:
            save(db, name, subject, old | new)
            has_changed = True
    known = db.rows(f"SELECT name, subject FROM synced WHERE subject {AMONG}", subjects)
    for name, subject in (one for one in known if one[0] not in present):
        # What is forgotten travels as a tombstone, and what expires here may stay elsewhere.
        if is_dead(db, name, subject):
            db.run("DELETE FROM synced WHERE name = ?", name)
            db.owe("sync file", file_of(subject))
        elif (old := of(db, name))[WHOLE][2] != GONE:
            save(db, name, subject, old | {WHOLE: [old[WHOLE][0] + 1, now_ms(), GONE]})
            has_changed = True
    return has_changed


def of(db: Database, name: str) -> Versions:
    return dict(json.loads(db.value("SELECT versions FROM synced WHERE name = ?", name) or "{}"))


def save(db: Database, name: str, subject: str, versions: Versions) -> None:
    file = file_of(subject)
    for changed in {file, *db.column("SELECT file FROM synced WHERE name = ?", name)}:
        db.owe("sync file", changed)
    db.run("REPLACE INTO synced VALUES (?, ?, ?, ?)", name, subject, file, json.dumps(versions))


def is_dead(db: Database, name: str, subject: str) -> bool:
    return tombstones.has(db, subject, name.partition(" ")[2])


def checksums(entry: Json) -> dict[str, str]:
    parts = {WHOLE: ["key"], **PARTS} if entry["type"] == "fact" else {WHOLE: sorted(entry)}
    return {part: digest(*map(entry.get, names))[:12] for part, names in parts.items()}


def rehomed(entry: Json, old: str, new: str) -> Json:
    """A folder is matched by its path below the home, which travels as "~"."""
    named = (name for name in ("project", "cwd", "top") if isinstance(entry.get(name), str))
    return entry | {name: projects.rebased(entry[name], old, new) for name in named}


def _changed_by_hand_at(db: Database, fact: str, columns: Collection[str]) -> int:
    sql = f"""SELECT max(at) FROM history, json_each(before, '$.columns') changed
        WHERE {_OF_FACTS} AND decider = ? AND changed.key {AMONG}"""
    return (db.value(sql, [fact], PERSON, list(columns)) or 0) if columns else 0
