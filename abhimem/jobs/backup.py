"""Export and import: moving a memory between machines, and recovering a damaged one."""

from collections.abc import Iterator
from pathlib import Path

from abhimem import config
from abhimem.home import paths
from abhimem.jobs import publish
from abhimem.jobs.context import Context
from abhimem.reconcile import reconcile
from abhimem.records import Tally
from abhimem.store import database, erase, transfer


def export(context: Context) -> Iterator[str]:
    """The whole memory, as lines of JSON."""
    return transfer.export(context.db)


def import_file(context: Context, path: "paths.AnyPath") -> Tally:
    """Merge an export in: all of it, or none."""
    db = context.db
    with db.writing():
        tally = transfer.merge(db, transfer.read(Path(path)))
        repeats = reconcile.compare_waiting(db, context.settings, embedded=False)
    tally.facts = max(0, tally.facts - repeats)
    tally.warnings += publish.changes(context, copy=True)
    erase.scrub(db)
    return tally


def recover(copy: "paths.AnyPath") -> Tally:
    """Set a damaged database aside, and start a new one from an export."""
    entries = list(transfer.read(Path(copy)))
    try:
        with Context() as context:
            context.db.check()
            return import_file(context, copy)
    except database.Damaged:
        database.set_aside(Path(config.load().profile))
    with Context() as context:
        with context.db.writing():
            tally = transfer.merge(context.db, entries)
        tally.warnings += publish.changes(context, copy=True)
    return tally
