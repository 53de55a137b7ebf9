"""The review page's lists: what waits for the person, and pages that skip nothing."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

from abhimem.briefing import briefing, handoff, publish
from abhimem.core import rows
from abhimem.core.context import Context
from abhimem.core.records import Fact, Filter, Record
from abhimem.facts import browse, endings
from abhimem.instructions import clashes, other_memories, share, shares
from abhimem.learn import questions
from abhimem.projects import lookup, scopes
from abhimem.projects.checkout import Checkout
from abhimem.repo import named_files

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
    doubtful |= {*clashes.clashing(db), *questions.in_conflict(db)}
    doubtful |= {
        fact.id
        for place in endings.projects_with_doubts(db)
        for fact in endings.doubts_raised_in(db, place)
    }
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
        offset = offset if offset < total else 0  # past the end, so go back to the first page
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


# --- Whether new sessions are told a fact, as the files stand from which the hook cuts a briefing.

# "stated": its instruction files say the same. "partly": it is briefed in some projects only.
Standing = Literal["briefed", "partly", "stated", "excluded", "searched"]
_MOST_PROJECTS = 30  # that are looked at for a fact that holds everywhere


def briefing_standing(
    context: Context, facts: Sequence[Fact], project: str | None
) -> dict[int, Standing]:
    """For each live fact, where it holds. One for everywhere: in `project`, or in each."""
    profile, everywhere = context.profile, briefing.shortlist(context.profile, None)

    @cache
    def session(name: str | None, folder: str, branch: str) -> dict[int, Standing] | None:
        if name and lookup.is_project_off(context, name):
            return None
        own, disk = briefing.shortlist(profile, name), name and scopes.on_disk(context, name)
        at = (
            Checkout(disk.top, folder, branch or disk.branch)
            if disk
            else Checkout(os.sep, folder, branch)
        )
        scope, work = ([(own, at)], handoff.candidates(profile, name)) if name else ([], [])
        load = partial(other_memories.loaded_at, at)
        told = briefing.Briefing(context.settings, everywhere, scope, work, load)
        return {**dict.fromkeys(told.ids, "briefed"), **dict.fromkeys(told.stated, "stated")}

    projects = [project] if project else [None, *lookup.all_projects(context)[:_MOST_PROJECTS]]

    def standing(fact: Fact) -> Standing:
        places = [fact.project] if fact.project else projects
        sessions = [session(name, fact.folder or "", fact.only_on or "") for name in places]
        found = {one.get(fact.id, "searched") for one in sessions if one is not None}
        if len(found) > 1:
            return "partly" if "searched" in found else "briefed"
        return found.pop() if found else "excluded"

    return {fact.id: standing(fact) for fact in facts if fact.status == "live"}


def share_standing(context: Context, facts: Sequence[Fact]) -> dict[int, bool]:
    """Those that have a line in their project's rules, and whether that is up to date."""
    by_id = {fact.id: fact for fact in facts}
    found = shares.of(context.db, list(by_id))
    outdated = {one.fact for one in found if share.is_outdated(by_id[one.fact], one)}
    return {one.fact: one.fact not in outdated for one in found}


def is_shared_where_it_holds(context: Context, fact: Fact) -> bool:
    """False if a line of it was left behind in another project, where it can only be taken out."""
    return all(one.project == fact.project for one in shares.of(context.db, [fact.id]) if one.top)
