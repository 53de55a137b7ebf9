"""Export and import: moving a memory between machines, and recovering a damaged one."""

import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from abhimem.briefing import publish
from abhimem.core import config, database, paths, rows
from abhimem.core.context import Context
from abhimem.core.database import AMONG, Database
from abhimem.core.errors import BadInput
from abhimem.core.outside import Unreadable
from abhimem.core.records import Ending, Tally
from abhimem.facts import endings, facts, reconcile
from abhimem.facts.neighbours import WordIndex
from abhimem.integrations import export_format
from abhimem.integrations.export_format import REFERENCES
from abhimem.learn import catch_up
from abhimem.privacy import erase, forget, old_copies, tombstones
from abhimem.projects import folders, lookup, moves, projects
from abhimem.projects.projects import Seen

# --- What the projects of an export are called here, when it was made under another home.

_USUAL_HOME = re.compile(r"(/Users/(?!Shared/)[^/]+|(/var|/usr)?/home/[^/]+|/root)(?=/)")
_MOST_NAMED = 5


def names_here(
    context: Context, exported: list[Seen], home: str | None
) -> tuple[dict[str, str], list[str]]:
    """The new name of each project that has one, and what the person is to be told.

    A project with no remote is the folder at the same path below this home. Without `home`,
    the export's is told from the look of each path.
    """
    names, notices, unplaced = _moved_before(context.db, exported), [], []
    for seen in exported:
        is_top = seen.path == seen.name and projects.is_named_after(seen.project, seen.path)
        if not is_top or seen.project in names or not (path := _path_here(seen.path, home)):
            continue
        if not (project := _synced(context, seen, path)):
            unplaced.append(seen.project)
        elif project != seen.project:
            names[seen.project] = project
            notices.append(f"The memory of {seen.project} is that of {project} here.")
    if unplaced:
        more = f" and {len(unplaced) - _MOST_NAMED} more" if len(unplaced) > _MOST_NAMED else ""
        notices.append(
            f"No folder here is known to be {', '.join(unplaced[:_MOST_NAMED])}{more}. To have one"
            f" briefed, name it: `abhimem move --from {shlex.quote(unplaced[0])} --project DIR`."
        )
    return names, notices


def _moved_before(db: Database, exported: list[Seen]) -> dict[str, str]:
    """Those whose very folder is known here, and whose memory has gone to another name."""
    known, names = folders.known(db), {}
    for theirs in exported:
        if theirs.path in known and not folders.has(db, theirs.project):
            ours = Seen(theirs.path, *known[theirs.path])
            is_same = (ours.git, ours.birth, ours.name) == (theirs.git, theirs.birth, theirs.name)
            if is_same and projects.is_named_after(theirs.project, theirs.name):
                names[theirs.project] = ours.project
    return names


def _path_here(path: str, home: str | None) -> str | None:
    """None unless the path is in another home."""
    ours = projects.real("~")
    if not home and (usual := _USUAL_HOME.match(path)) and not os.path.exists(usual[0]):
        home = usual[0]
    if not home or path == home or not projects.inside(path, home) or projects.inside(path, ours):
        return None
    return os.path.join(ours, os.path.relpath(path, home))


def _synced(context: Context, theirs: Seen, path: str) -> str | None:
    """The project of the folder at `path`, unless anything speaks against its being theirs."""
    try:
        found = folders.locate(context.db, context.settings, path)
    except (Unreadable, OSError, ValueError):  # the export may hold a path that no disk takes
        return None
    place = found.place
    if not place.exists or found.is_excluded or place.root != place.folder:
        return None
    if theirs.git and place.stamp:
        is_same = moves.were_made_together(theirs.git, place.stamp)
    else:
        is_same = place.name == place.folder  # a sync may leave .git out
    return folders.register(context.db, context.settings, found) if is_same else None


# --- Adding an export to a memory. Of a record's two states the later wins, as does forgetting.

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
            self._db.owe("folders")
        elif kind in ("message", "action"):
            # The export may be older than the forgetting of some of its words.
            fields["text"] = tombstones.with_cuts(self._db, fields["key"], fields["text"])
            self._add_record(kind, fields)
        elif kind == "fact":
            successor = fields.pop("replaced_by")
            if record := self._add_record(kind, fields):
                self._successors.append((record, successor))
            if fields["status"] == "replaced":
                self._db.owe("revive")  # an older release may have guessed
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
        record, successor = pair[0], rows.id_of(self._db, pair[1])
        if successor or not pair[1]:  # else it was merged into another here, which has taken over
            sql = "UPDATE records SET replaced_by = ?1 WHERE id = ?2 AND replaced_by IS NOT ?1"
            self._db.run(sql, successor, record)

    def _add_relation(self, entry: Entry) -> None:
        db, (kind, fields) = self._db, entry
        ends = {
            name: rows.id_of(self._db, fields[name])
            for name in REFERENCES
            if fields.get(name) is not None
        }
        if None in ends.values():
            return
        if kind == "link":
            db.insert("links", fields | ends)
            facts.mark_unpublished(db, [None])  # it may hide a fact in some project
        elif kind in ("verdict", "share", "clash"):
            db.insert(export_format.table_of(kind), fields | ends)
        elif kind == "ending":
            self._add_ending(fields | ends)
        elif not self._is_forgotten_mention(fields) and db.insert("witnesses", fields | ends):
            rows.recount(db, [int(ends["fact"] or 0)])
            if fields["confidence"] is None and fields["to_judge"]:
                db.owe("rescope")  # it was learned by an older release

    def _add_ending(self, fields: dict[str, Any]) -> None:
        ending = Ending(**fields)
        db, place = self._db, {"session": ending.session, "project": ending.project}
        is_gone = self._may_have_forgotten and tombstones.is_forgotten(db, ending.said_at, **place)
        if not is_gone and not tombstones.has(db, ending.message, expired=False):
            endings.add(db, ending)
            db.owe("revive")

    def _is_forgotten_mention(self, fields: dict[str, Any]) -> bool:
        place = {"session": fields["session"], "project": fields["project"]}
        return self._may_have_forgotten and tombstones.is_forgotten(
            self._db, fields["said_at"], **place
        )


# --- Export and import: moving a memory between machines, and recovering a damaged one.


def export(context: Context, project: str | None = None) -> Iterator[str]:
    """The whole memory, or one project of it, as lines of JSON."""
    name = lookup.project(context, project)
    if name and not erase.holds_anything_of(context.db, name):
        raise BadInput(f"Nothing is stored of {name}. `abhimem list` shows each fact's project.")
    return _with_home(export_format.export(context.db, project=name))


def _with_home(lines: Iterator[str]) -> Iterator[str]:
    yield json.dumps(json.loads(next(lines)) | {"home": projects.real("~")}) + "\n"
    yield from lines


def import_file(context: Context, path: "paths.AnyPath") -> Tally:
    """Merge an export in. If one of its lines is bad, nothing is imported."""
    db = context.db
    with _checked(Path(path)) as (entries, seen), catch_up.in_the_workers_place(context):
        names, notices = names_here(context, seen, _home_of(Path(path)))
        index = WordIndex(db)
        tally = Merge(db, names).run(entries)
        tally.warnings += notices
    repeats = reconcile.compare_waiting(db, context.settings, embedded=False, index=index)
    tally.facts = max(0, tally.facts - repeats)
    tally.warnings += publish.changes(context, copy=True)
    if db.owed("scrub"):  # the other side had forgotten something
        tally.warnings += forget.clear_the_vaults(context)
    erase.scrub(db)
    return tally


def recover(copy: "paths.AnyPath") -> Tally:
    """Build a new database from an export, and only then set the damaged one aside."""
    try:
        with Context() as context:
            context.db.check()
            return import_file(context, copy)
    except database.Damaged:
        profile = config.load().profile
    shutil.rmtree(scratch := paths.spool(profile, "recovering"), ignore_errors=True)
    with _checked(Path(copy)) as (entries, _), closing(Database(Path(scratch))) as new:
        tally = Merge(new).run(entries)
        new.owe("copy now")
    database.replace_damaged(Path(profile), new.path)
    shutil.rmtree(scratch)
    with Context() as context:
        old_copies.redact(context.db)
        tally.warnings += publish.changes(context) + context.close()
    return tally


@contextmanager
def _checked(path: Path) -> Iterator[tuple[Iterator[Entry], list[Seen]]]:
    """All the entries, once the last has passed, and the folders among them.

    They wait on disk: an archive can be large.
    """
    seen = []
    with tempfile.TemporaryFile("w+") as waiting:
        for kind, fields in export_format.read(path):
            waiting.write(json.dumps([kind, fields]) + "\n")
            if kind == "folder":
                seen.append(Seen(**fields))
        waiting.seek(0)
        yield map(json.loads, waiting), seen


def _home_of(checked: Path) -> str | None:
    """An older release's export doesn't say, nor does the daily copy."""
    if not checked.is_file():
        return None  # a pipe can't be read twice
    with checked.open(encoding="utf-8-sig") as file:
        home = json.loads(next(filter(str.strip, file))).get("home")
    return home if isinstance(home, str) and home.startswith("/") else None
