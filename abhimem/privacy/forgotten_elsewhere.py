"""Carrying out what was forgotten on another machine, of which only the tombstones arrive.

One on words or on a project also covers the facts that its machine never saw. So each machine
marks as spared those that it has knowingly kept, or has been told anew.
"""

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import Fact, digest
from abhimem.facts import facts
from abhimem.integrations import export_format
from abhimem.privacy import erase, tombstones

_FACTS = "SELECT key, text, project, said_at FROM records WHERE kind = 'fact'"
_FORGOTTEN = "SELECT key FROM marks WHERE NOT expired"
_CHANGED_FACTS = """SELECT key, text, r.project, said_at
    FROM owed CROSS JOIN records r ON key = owed.project WHERE job = 'sync'"""


def spare_what_is_left(db: Database) -> bool:
    """Before any tombstone arrives. True if this machine has made new ones."""
    with db.writing():
        has_forgotten = bool(db.owed("sync mark"))
        # With no new tombstone, only a fact that has changed can have come under an old one.
        suspects = _FACTS if has_forgotten else _CHANGED_FACTS
        if not db.owed("sync erase"):
            covered = [one[0] for one in db.rows(suspects) if tombstones.covers(db, *one)]
            # Out of sight, in some fact's history or dismissed, words are not knowingly kept.
            kept = [
                tombstones.of_spared(fact.key)
                for fact in rows.select_facts(db, f"key {AMONG}", covered)
                if fact.status in ("live", "suggested")
                or tombstones.time_of(db, tombstones.of_words(fact.text)) < fact.said_at
            ]
            tombstones.add(db, kept)
            if len(kept) < len(covered):
                db.owe("sync erase")
            if has_forgotten:
                _drop_mentions(db, _FORGOTTEN)
        if db.run("DELETE FROM owed WHERE job = 'sync mark'"):
            db.owe("sync file", "forgotten.jsonl")
    return has_forgotten


def take(db: Database, marks: dict[str, int]) -> None:
    """Each is a key and its time. What they name is erased at once."""
    with db.writing():
        known = dict(db.rows("SELECT key, at FROM marks WHERE NOT expired"))
        new = {key: at for key, at in marks.items() if at > known.get(key, -1)}
        for key, at in new.items():
            tombstones.add(db, [key], at)
            db.settle("sync mark", key)
        if new:
            db.owe("sync erase")
            db.owe("sync file", "forgotten.jsonl")
        for number in db.column(f"SELECT id FROM records WHERE key {AMONG}", list(new)):
            for record in rows.get(db, [number]):
                if not isinstance(record, Fact):
                    erase.remove(db, [record])
                elif until := tombstones.time_of(db, *_of_its_words(db, record)):
                    _erase(db, record, until)
                else:  # it went with a session, so its words may stay
                    _save_what_was_not_meant(db, record, 0)
                    erase.remove_fact(db, record)
                    _drop_mentions(db, "?", record.key)  # a twin may have taken it in


def erase_the_rest(db: Database) -> None:
    """Once that machine's facts are here too, since it may have reworded one before it forgot."""
    if not db.owed("sync erase"):
        return
    said = db.rows(
        "SELECT DISTINCT session, project FROM records UNION SELECT session, project FROM witnesses"
    )
    for session in {session for session, _ in said if session}:
        if until := tombstones.time_of(db, tombstones.of_session(session)):
            erase.by_place(db, session=session, until=until)
    for project in {project for _, project in said if project}:
        if until := tombstones.time_of(db, *tombstones.of_project_anywhere(project)):
            erase.by_place(db, project=project, until=until)

    def erase_fact(key: str) -> None:
        for fact in rows.select_facts(db, "key = ?", key):
            twins = db.column("SELECT key FROM witnesses WHERE fact = ?", fact.id)
            marks = [*_of_its_words(db, fact), *twins]
            if until := tombstones.time_of(db, *marks):
                _erase(db, fact, until)
            else:
                until = tombstones.time_of(db, *tombstones.of_project_anywhere(fact.project))
                _save_what_was_not_meant(db, fact, until)
                erase.remove_fact(db, fact)

    db.in_turns(erase_fact, [one[0] for one in db.rows(_FACTS) if tombstones.covers(db, *one)])
    with db.writing():
        _drop_mentions(db, _FORGOTTEN)
    erase.owe_scrub(db)  # a wording that an edit has just overwritten may be among them
    db.settle("sync erase")


def _drop_mentions(db: Database, keys: str, *values: str) -> None:
    sql = f"DELETE FROM witnesses WHERE key IN ({keys}) RETURNING fact"
    if holders := db.column(sql, *values):
        rows.recount(db, holders)
        erase.owe_scrub(db)


def _of_its_words(db: Database, fact: Fact) -> list[str]:
    return [tombstones.of_words(one.text) for one in rows.with_history(db, [fact.id])]


def _erase(db: Database, fact: Fact, until: int) -> None:
    """With its quotes and their echo."""
    _save_what_was_not_meant(db, fact, until)
    facts.give_back(db, fact)
    erase.by_id(db, [fact.id], until=until)


def _save_what_was_not_meant(db: Database, fact: Fact, until: int) -> None:
    """What was said of it here, later or in another place, lives on under a new key."""
    said = [
        one
        for one in export_format.entries(db, "witness", "fact = ? AND said_at > ?", fact.id, until)
        if not tombstones.has(db, one["key"], one["message"], expired=False)
        and not tombstones.is_forgotten(
            db, one["said_at"], session=one["session"], project=one["project"]
        )
    ]
    if said and fact.status != "replaced":
        first = min(said, key=lambda one: (one["said_at"], one["key"]))
        (fields,) = export_format.entries(db, "fact", "id = ?", fact.id)
        fields |= {name: first[name] for name in ("said_at", "session")}
        fields |= {"kind": fields.pop("type"), "id": None, "key": digest(fact.key, first["key"])}
        if number := rows.add(db, **fields):
            keys = [one["key"] for one in said]
            db.run(f"UPDATE witnesses SET fact = ? WHERE key {AMONG}", number, keys)
            rows.recount(db, [number])
            db.owe("sync compare", fields["key"])
