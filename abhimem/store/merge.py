"""Adding an export to a memory. Of a record's two states the later wins, as does forgetting."""

from collections.abc import Iterable, Mapping
from typing import Any

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import Ending, Tally
from abhimem.facts import endings, facts
from abhimem.privacy import erase, tombstones
from abhimem.projects import folders
from abhimem.store.transfer import REFERENCES

Entry = tuple[str, dict[str, Any]]


class Merge:
    """It goes in short transactions. If it is cut short, the same export finishes it."""

    def __init__(self, db: Database, names: Mapping[str, str] | None = None) -> None:
        """`names`: what the export's projects are called here, where that differs."""
        self._db, self._tally, self._names = db, Tally(), names or {}
        self._in_use = bool(db.value("SELECT seq FROM sqlite_sequence WHERE name = 'records'"))
        # An export's own tombstones say nothing against its own records.
        self._may_have_forgotten = self._in_use or bool(db.value("SELECT 1 FROM marks LIMIT 1"))
        self._successors: list[tuple[int, str | None]] = []
        self._relations: list[Entry] = []
        self._forgotten: list[str] = []

    def run(self, entries: Iterable[Entry]) -> Tally:
        db = self._db
        db.in_turns(self._add, entries)
        db.in_turns(self._set_successor, self._successors)
        db.in_turns(self._add_relation, self._relations)
        if self._in_use:
            doomed = db.column(f"SELECT id FROM records WHERE key {AMONG}", self._forgotten)
            db.in_turns(lambda record: erase.by_id(db, [record]), doomed)
        # For their folders and tombstones, and for what an earlier import left under those names.
        for theirs, ours in self._names.items():
            folders.rename(db, theirs, ours)
        rows.archive_changed(db)
        return self._tally

    def _add(self, entry: Entry) -> None:
        kind, fields = entry
        if kind != "folder" and fields.get("project") in self._names:
            fields["project"] = self._names[fields["project"]]
        if kind == "mark":
            tombstones.add(self._db, [fields["key"]], fields["at"], expired=fields["expired"])
            if not fields["expired"]:
                self._forgotten.append(fields["key"])
        elif kind == "folder":
            self._db.insert("folders", fields)
            self._db.owe("folders_behind")
        elif kind in ("message", "action"):
            # The export may be older than the forgetting of some of its words.
            fields["text"] = tombstones.with_cuts(self._db, fields["key"], fields["text"])
            self._add_record(kind, fields)
        elif kind == "fact":
            successor = fields.pop("replaced_by")
            if record := self._add_record(kind, fields):
                self._successors.append((record, successor))
            if fields["status"] == "replaced":
                self._db.set("endings_owed", True)  # an older release may have guessed
        else:
            self._relations.append(entry)

    def _add_record(self, kind: str, fields: dict[str, Any]) -> int | None:
        """Returns the record's id if it now has the imported state."""
        db, key, wanted_id = self._db, fields["key"], fields.pop("id")
        columns = f"id, {rows.IS_CHANGED_BY_HAND}, changed_at, status"
        if known := db.rows(f"SELECT {columns} FROM records WHERE key = ? AND kind = ?", key, kind):
            record, by_hand, changed_at, status = known[0]
            # What the person did on one machine beats what happened by itself on the other.
            theirs = any(map(fields.get, rows.BY_HAND_FLAGS)), fields["changed_at"]
            if theirs > (by_hand, changed_at):
                rows.update(db, record, **fields)
                return int(record)
            is_same = theirs == (by_hand, changed_at) and status == fields.get("status")
            return record if is_same else None
        if self._may_have_forgotten and self._is_unwanted(kind, fields):
            return None
        # Ids are kept in an empty memory, where notes may link to them.
        if not self._in_use and not db.value("SELECT 1 FROM records WHERE id = ?", wanted_id):
            fields["id"] = wanted_id
        if kind == "fact":
            self._tally.facts += 1
        elif kind == "message":
            self._tally.messages += 1
        return rows.add(db, kind=kind, unsettled=self._in_use and kind == "fact", **fields)

    def _is_unwanted(self, kind: str, fields: dict[str, Any]) -> bool:
        """It was forgotten here, or is a fact that has been counted as another's repeat."""
        db, key, said_at = self._db, fields["key"], fields["said_at"]
        if kind != "fact":
            place = {"session": fields["session"], "project": fields["project"]}
            return tombstones.is_forgotten(db, said_at, key, **place)
        if db.value("SELECT 1 FROM witnesses WHERE key = ?", key):
            return True
        return tombstones.is_forgotten(db, said_at, key, text=fields["text"])

    def _set_successor(self, pair: tuple[int, str | None]) -> None:
        record, successor = pair[0], self._id_of(pair[1])
        if successor or not pair[1]:  # else it was merged into another here, which has taken over
            sql = "UPDATE records SET replaced_by = ?1 WHERE id = ?2 AND replaced_by IS NOT ?1"
            self._db.run(sql, successor, record)

    def _add_relation(self, entry: Entry) -> None:
        db, (kind, fields) = self._db, entry
        ends = {
            name: self._id_of(fields[name]) for name in REFERENCES if fields.get(name) is not None
        }
        if None in ends.values():
            return
        if kind == "link":
            db.insert("links", fields | ends)
            facts.mark_unpublished(db, [None])  # it may hide a fact in some project
        elif kind == "verdict":
            db.insert("history", fields | ends)
        elif kind == "ending":
            self._add_ending(fields | ends)
        elif not self._is_forgotten_mention(fields) and db.insert("witnesses", fields | ends):
            rows.recount(db, [int(ends["fact"] or 0)])
            if fields["confidence"] is None and fields["to_judge"]:
                db.set("scopes_owed", True)  # it was learned by an older release

    def _add_ending(self, fields: dict[str, Any]) -> None:
        ending = Ending(**fields)
        db, place = self._db, {"session": ending.session, "project": ending.project}
        erased = "SELECT 1 FROM marks WHERE key = ? AND NOT expired"
        is_gone = self._may_have_forgotten and tombstones.is_forgotten(db, ending.said_at, **place)
        if not is_gone and not db.value(erased, ending.message):
            endings.add(db, ending)
            db.set("endings_owed", True)

    def _is_forgotten_mention(self, fields: dict[str, Any]) -> bool:
        place = {"session": fields["session"], "project": fields["project"]}
        return self._may_have_forgotten and tombstones.is_forgotten(
            self._db, fields["said_at"], **place
        )

    def _id_of(self, key: str | None) -> int | None:
        sql = "SELECT id FROM records WHERE key = ? AND kind = 'fact'"
        found: int | None = self._db.value(sql, key)
        return found
