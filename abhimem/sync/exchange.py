"""One sync: stamp what has changed here, take in each other machine, and write our own files.

Each step notes in the database what is still owed, so after a kill the next sync finishes it.
"""

import contextlib
import json
import time
from functools import partial
from pathlib import Path

import apsw
from pydantic import BaseModel

from abhimem.briefing import handoff, publish, recent_work
from abhimem.core import failures, files, logs, outside, paths, processes, settings
from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.core.records import Tally, digest
from abhimem.facts import facts
from abhimem.facts.neighbours import WordIndex
from abhimem.integrations import export_format
from abhimem.privacy import erase, forget, forgotten_elsewhere
from abhimem.privacy.redact import redact
from abhimem.projects import folders, projects
from abhimem.sync import arrivals, machines, versions
from abhimem.sync.kept_out import KeptOut
from abhimem.sync.machines import FORGOTTEN, Handoff, Machine, Manifest
from abhimem.sync.versions import SESSION, Json

_AT_ONCE = 200  # subjects in one transaction
_MANY_FILES = 40  # from here, an index of this memory's words beats a search for each fact
_WORK_OF_A_PROJECT = 3
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, apsw.ConstraintError
_EVERYTHING = f"""INSERT OR IGNORE INTO owed (job, project)
    SELECT 'sync', iif(kind = 'fact', key, '{SESSION}' || session) FROM records
    UNION SELECT 'sync mark', key FROM marks WHERE NOT expired
    UNION SELECT 'sync file', file FROM synced"""


class _State(BaseModel):
    database: str = ""  # which file it is, since a copy of it is another machine
    settings: str = ""  # those that say what may leave
    ours: Manifest = Manifest()
    signatures: dict[str, str] = {}  # of our files, as we left them
    read: dict[str, Manifest] = {}  # each other machine's, as last taken in


def unasked(context: Context) -> None:
    """Profiles share their settings, so `sync_folder` is only for the one that those name."""
    now, saved = context.settings, settings.read_file(context.settings.home)
    named = paths.profile(now.home, str(saved.get("user_id", "default")), saved.get("agent_id"))
    problems = []
    try:
        if now.sync_folder and now.profile == named:
            problems = Sync(context, now.sync_folder).run().warnings
    except (BadInput, OSError) as error:
        problems = [logs.describe(error)]
    failures.report_first(context.profile, "sync", problems)


class Sync:
    def __init__(self, context: Context, folder: str) -> None:
        if not outside.call(folder, Path(folder).is_dir):
            raise BadInput(f"There is no folder {folder} to sync through. Make it, or mount it.")
        self._context, self._db, self._home = context, context.db, projects.real("~")
        is_default = context.settings.profile == context.settings.home
        self._folder = Path(folder, "abhimem" if is_default else f"abhimem-{context.profile.name}")
        self._kept_out = KeptOut(context)
        self._tally = Tally()
        self.standing: dict[str, str] = {}  # each other machine's

    def run(self, drop: str | None = None) -> Tally:
        context, db = self._context, self._db
        with processes.locked(context.profile, "sync"):
            self._begin()
            if forgotten_elsewhere.spare_what_is_left(db):
                self._count(self._state.ours.forgets)
            others = [one for one in machines.all_in(self._folder) if one.name != self.name]
            if drop and drop not in (names := [one.name for one in others]):
                raise BadInput(
                    f"No other machine is {drop}. These are: {', '.join(names) or 'none'}."
                )
            for machine in others:
                try:
                    self._take_in(machine, others)
                except BadInput as error:
                    self._tally.warnings.append(str(error))
                if machine.name == drop:
                    machine.drop()
            others = [one for one in others if one.name != drop]
            forgotten_elsewhere.spare_what_is_left(db)
            if not self._tally.warnings:  # else some machine's facts may be half here
                forgotten_elsewhere.erase_the_rest(db)
            self._write(others)
        self._tally.warnings += publish.changes(context, copy=True)
        if db.owed("scrub"):
            self._tally.warnings += publish.whole_files(context) + forget.clear_the_vaults(context)
            erase.scrub(db)
        return self._tally

    def _begin(self) -> None:
        db, now = self._db, self._context.settings
        state = self._state = _State.model_validate_json(db.get("sync") or "{}")
        self.name: str = db.get("machine")
        database, theirs = f"{db.path} {db.path.stat().st_ino}", Manifest()
        with contextlib.suppress(BadInput):
            theirs = Machine(self._folder / (self.name or "")).manifest()
        is_ahead = theirs.changes.get(self.name, 0) > state.ours.changes.get(self.name, 0)
        may_leave = digest(now.exclude, now.sync_conversations, self._home)
        with db.writing():
            if state.database != database or is_ahead:  # a copy writes under our name
                self.name, state.database = machines.new_name(), database
                db.set("machine", self.name)
                db.set("renamed", None)
            if state.settings != may_leave:
                state.settings = may_leave
                for manifest in state.read.values():
                    manifest.files = {}
                db.run(_EVERYTHING)
            self._save()

    def _stamp(self) -> None:
        db = self._db
        while owed := db.column("SELECT project FROM owed WHERE job = 'sync' LIMIT ?", _AT_ONCE):
            with db.writing():
                if versions.stamp(db, list(filter(self._carries, owed))):
                    self._count(self._state.ours.changes)
                for subject in owed:
                    db.settle("sync", subject)

    def _count(self, rounds: dict[str, int]) -> None:
        rounds[self.name] = rounds.get(self.name, 0) + 1
        self._save()

    def _take_in(self, machine: Machine, others: list[Machine]) -> None:
        """All that has changed there, or nothing: a correction and its fact are in two files."""
        db, state, theirs = self._db, self._state, machine.manifest()
        before = state.read.get(machine.name, Manifest(renamed=theirs.renamed))
        changed = [one for one in theirs.files if theirs.files[one] != before.files.get(one)]
        for file in changed:
            machine.check(file, theirs.files[file])
        index = WordIndex(db) if len(changed) >= _MANY_FILES else None
        is_empty = not facts.count(db, "all")
        try:
            if FORGOTTEN in changed:
                marks = [export_format.checked(one)[1] for one in machine.lines(FORGOTTEN)]
                forgotten_elsewhere.take(db, {one["key"]: one["at"] for one in marks})
            waiting = [one for one in changed if one != FORGOTTEN]
            for is_last in (False, True):  # by then, all of its facts and mentions are here
                waiting = [one for one in waiting if not self._take(machine.lines(one), is_last)]
        except _MALFORMED as error:
            cause = error if isinstance(error, BadInput) else "it is not of a sync"
            raise BadInput(f"A line in {machine.folder} is passed over: {cause}.") from None
        forgotten_elsewhere.erase_the_rest(db)
        self._follow(theirs.renamed[len(before.renamed) :])
        if is_empty:
            db.run("DELETE FROM owed WHERE job = 'sync compare'")
        arrivals.settle(self._context, index, partial(_have_met, others))
        for ours, seen in (
            (state.ours.changes, theirs.changes),
            (state.ours.forgets, theirs.forgets),
        ):
            ours |= {name: max(count, ours.get(name, 0)) for name, count in seen.items()}
        state.read[machine.name] = theirs.model_copy(update={"work": []})
        self._save()

    def _take(self, lines: list[Json], is_last: bool) -> bool:
        allowed = self._kept_out.others_of(lines)
        self._stamp()
        with self._db.writing():
            self._stamp()  # what was changed a moment ago must not be overwritten unseen
            return arrivals.take(self._db, allowed, self._tally, is_last)

    def _follow(self, renamed: list[tuple[str, str]]) -> None:
        """Its facts have gone to another name, so our folder of the old one must lead there."""
        own = self._db.get("renamed")
        for old, new in (
            [projects.rebased(one, "~", self._home) for one in pair] for pair in renamed
        ):
            if folders.has(self._db, old) and not self._kept_out.has_project(old):
                folders.rename(self._db, old, new)
                self._db.set("renamed", own)

    def _write(self, others: list[Machine]) -> None:
        db, state, here = self._db, self._state, Machine(self._folder / self.name)
        self._stamp()
        for file, _ in here.signatures().items() ^ state.signatures.items():
            db.owe("sync file", file)  # the carrier has lost or changed it, or this is a new one
        owed = db.rows("SELECT project, token FROM owed WHERE job = 'sync file'")
        for file, _ in owed:
            state.ours.files.pop(file, None)
            if checksum := here.write(file, self._lines_of(file)):
                state.ours.files[file] = checksum
        state.signatures = here.signatures()
        with db.writing():
            self._save()
            for file, token in owed:
                db.settle("sync file", file, as_of=token)
        self._look_at(others)
        publish.briefing_files(self._context)
        renamed = [
            pair
            for pair in json.loads(db.get("renamed") or "[]")
            if not any(map(self._kept_out.has_project, pair))
        ]
        renamed = [
            tuple(projects.rebased(one, self._home, "~") for one in pair) for pair in renamed
        ]
        here.write_manifest(
            state.ours.model_copy(update={"work": self._work(), "renamed": renamed})
        )

    def _lines_of(self, file: str) -> list[Json]:
        if file == FORGOTTEN:
            return list(export_format.entries(self._db, "mark", "NOT expired"))
        with self._db.writing():  # so that each entry is as its version says
            self._stamp()
            lines = list(versions.lines_of(self._db, file))
        return self._kept_out.others_of([one for one in lines if self._carries(one["of"])])

    def _carries(self, subject: str) -> bool:
        return self._context.settings.sync_conversations or not subject.startswith(SESSION)

    def _look_at(self, others: list[Machine]) -> None:
        """One that has not heard of all forgetting may have those words in its handoff."""
        ours, work = self._state.ours, []
        for machine in others:
            try:
                theirs = machine.manifest()
            except BadInput:
                self.standing[machine.name] = "can't be read"
                continue
            if _is_behind(theirs.forgets, ours.forgets):
                self.standing[machine.name] = "has not caught up, and may hold what was forgotten"
                continue
            is_behind = _is_behind(theirs.changes, ours.changes)
            self.standing[machine.name] = "has not caught up" if is_behind else "is up to date"
            work += [
                versions.rehomed(one.model_dump(), "~", self._home)
                | {"text": redact(one.text), "machine": machine.name}
                for one in theirs.work
                if not self._kept_out.has_project(one.project)
            ]
        recent_work.set_work_elsewhere(self._db, work)

    def _work(self) -> list[Handoff]:
        found, since, kept_out = [], time.time() - handoff.DAYS * failures.DAY, self._kept_out
        for file in sorted(self._context.profile.glob("handoffs/*.json")):
            work = files.read_json(file)
            if not self._context.settings.handoff or kept_out.has_project(work.get("project")):
                continue
            found += [
                Handoff(project=projects.rebased(work["project"], self._home, "~"), **one)
                for one in work.get("entries", ())
                if one["is_real"] and one["at"] >= since and "machine" not in one
                if not kept_out.has_session(one["session"])
            ][:_WORK_OF_A_PROJECT]
        return found

    def _save(self) -> None:
        if (text := self._state.model_dump_json()) != self._db.get("sync"):
            self._db.set("sync", text)


def _is_behind(theirs: dict[str, int], ours: dict[str, int]) -> bool:
    return any(theirs.get(name, 0) < count for name, count in ours.items())


def _have_met(others: list[Machine], *keys: str) -> bool:
    for machine in others:
        with contextlib.suppress(*_MALFORMED, BadInput):
            if all(key in machine.facts_in_use(versions.file_of(key)) for key in keys):
                return True
    return False
