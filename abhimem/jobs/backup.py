"""Export and import: moving a memory between machines, and recovering a damaged one."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from abhimem.briefing import publish
from abhimem.core import config, database, paths
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import Tally
from abhimem.facts import reconcile
from abhimem.jobs import other_home
from abhimem.learn import catch_up
from abhimem.privacy import erase, forget, old_copies
from abhimem.projects import lookup, projects
from abhimem.projects.projects import Seen
from abhimem.store import transfer
from abhimem.store.merge import Entry, Merge


def export(context: Context, project: str | None = None) -> Iterator[str]:
    """The whole memory, or one project of it, as lines of JSON."""
    name = lookup.project(context, project)
    if name and not erase.holds_anything_of(context.db, name):
        raise BadInput(f"Nothing is stored of {name}. `abhimem list` shows each fact's project.")
    return _with_home(transfer.export(context.db, project=name))


def _with_home(lines: Iterator[str]) -> Iterator[str]:
    yield json.dumps(json.loads(next(lines)) | {"home": projects.real("~")}) + "\n"
    yield from lines


def import_file(context: Context, path: "paths.AnyPath") -> Tally:
    """Merge an export in. If one of its lines is bad, nothing is imported."""
    db = context.db
    with _checked(Path(path)) as (entries, seen), catch_up.in_the_workers_place(context):
        names, notices = other_home.names_here(context, seen, _home_of(Path(path)))
        tally = Merge(db, names).run(entries)
        tally.warnings += notices
    repeats = reconcile.compare_waiting(db, context.settings, embedded=False)
    tally.facts = max(0, tally.facts - repeats)
    tally.warnings += publish.changes(context, copy=True)
    if db.get("scrub"):  # the other side had forgotten something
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
        new.owe("copy_owed")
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
        for kind, fields in transfer.read(path):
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
