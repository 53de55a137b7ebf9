"""Erasing facts and messages from every file of ours."""

from collections.abc import Sequence

from abhimem import logs
from abhimem.errors import BadInput
from abhimem.home import paths
from abhimem.jobs import lookup, publish
from abhimem.jobs.context import Context
from abhimem.obsidian import note
from abhimem.records import Erased
from abhimem.store import archive, erase
from abhimem.store.database import Database


def records(context: Context, ids: Sequence[int]) -> Erased:
    """An unknown id erases nothing."""
    with context.db.writing():
        erased = erase.by_id(context.db, [lookup.record(context, number).id for number in ids])
    return _clear_the_files(context, erased)


def session(context: Context, id: str) -> Erased:
    with context.db.writing():
        erased = erase.by_place(context.db, session=archive.find_session(context.db, id))
    return _clear_the_files(context, erased)


def project(context: Context, given: "paths.AnyPath") -> Erased:
    name = lookup.project(context, given)
    with context.db.writing():
        erased = erase.by_place(context.db, project=name)
    return _clear_the_files(context, erased)


def _clear_the_files(context: Context, erased: Erased) -> Erased:
    erased.warnings += publish.changes(context) + _rewrite_old_notes(context.db)
    if not erase.scrub(context.db):
        erased.warnings.append(
            "Another program is reading memory.db, so the words are still in its log."
            " They go at the next `abhimem work`, once that program has closed it."
        )
    return erased


def _rewrite_old_notes(db: Database) -> list[str]:
    """The notes in vaults that are no longer in use hold the words too."""
    warnings = []
    for path in note.written(db):
        try:
            if path.exists():
                note.sync(db, path)
            elif not path.parent.is_dir():
                warnings.append(f"{path} can't be reached, and may still hold the words.")
        except (BadInput, OSError) as error:
            warnings.append(logs.describe(error))
    return warnings
