"""The review page's lists: what waits for the person, and pages that skip nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from abhimem.core import rows
from abhimem.core.context import Context
from abhimem.core.records import Filter, Record
from abhimem.jobs import browse, other_memories, publish, share
from abhimem.learn import questions
from abhimem.projects import lookup
from abhimem.store import doubts, named_files
from abhimem.store import other_memories as stored

Place = tuple[float, int]  # in a list: a record's rank and id


@dataclass(frozen=True)
class Listing:
    records: list[Record]
    offset: int
    total: int
    last: Place | None  # where the next page goes on, if there is one


def to_review(context: Context, where: Filter) -> dict[str, Filter]:
    """Three lists, with no fact in two of them."""
    db = context.db
    doubtful = {fact.id for fact in named_files.missing(db) + share.outdated(db)}
    doubtful |= {*stored.clashing(db), *questions.in_conflict(db)}
    doubtful |= {fact.id for place in doubts.projects(db) for fact in doubts.raised_in(db, place)}
    return {
        "doubts": replace(where, among=tuple(doubtful), history=True),
        "new": replace(where, besides=tuple(doubtful), unreviewed=True),
        "suggested": replace(where, suggested=True),
    }


def look_for_clashes(context: Context, project: str | None) -> None:
    """CLAUDE.md may have changed since the worker last ran."""
    names = [project] if project else lookup.all_projects(context)
    other_memories.compare_projects(context, names, in_haste=True)
    publish.briefing_files(context)


def page(context: Context, kind: str, selection: Filter, size: int, start: int | Place) -> Listing:
    """From an offset, or after a place, however many before that have left the list."""
    db = context.db
    with db.reading():
        offset = (
            start if isinstance(start, int) else rows.count_down_to(db, kind, selection, *start)
        )
        total = rows.count(db, kind, selection)
        offset = offset if offset < total else 0  # the rest was dealt with, but not all before it
        found = browse.page(context, kind, selection, size, offset) if size else []
        has_more = found and offset + size < total
        last = (rows.rank_of(db, selection, found[-1].id), found[-1].id) if has_more else None
    return Listing(found, offset, total, last)


def all_ids(context: Context, selection: Filter) -> list[int]:
    return rows.fact_ids(context.db, selection)


def no_longer_in(context: Context, selections: Iterable[Filter], shown: list[Record]) -> set[int]:
    ids = [fact.id for fact in shown]
    return set(ids).difference(*(rows.within(context.db, "fact", one, ids) for one in selections))


def by_id(context: Context, ids: Sequence[int], selection: Filter | None = None) -> list[Record]:
    """Those that exist, and are of the selection's project or of none."""
    found, project = rows.get(context.db, ids), selection and selection.project
    return [one for one in found if not project or one.project in (project, None)]
