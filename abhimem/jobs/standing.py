"""Whether new sessions are told a fact, as the files stand from which the hook cuts a briefing."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Literal

from abhimem.core import failures, files
from abhimem.core.context import Context
from abhimem.core.records import Record
from abhimem.home import briefing, handoff
from abhimem.jobs import other_memories, share
from abhimem.projects import lookup, scopes
from abhimem.projects.checkout import Checkout
from abhimem.store import shares

# "stated": its instruction files say the same. "partly": it is briefed in some projects only.
Standing = Literal["briefed", "partly", "stated", "excluded", "searched"]
_MOST_PROJECTS = 30  # that are looked at for a fact that holds everywhere


def briefed(context: Context, facts: Sequence[Record], project: str | None) -> dict[int, Standing]:
    """For each live fact, where it holds. One for everywhere: in `project`, or in each."""
    profile, settings = context.profile, context.settings
    everywhere, failing = briefing.shortlist(profile, None), failures.to_tell(profile)

    @cache
    def session(name: str | None, folder: str, branch: str) -> dict[int, Standing] | None:
        if name and lookup.is_project_off(context, name):
            return None
        own, disk = briefing.shortlist(profile, name), name and scopes.on_disk(context, name)
        at = Checkout(disk.top if disk else os.sep, folder, branch)
        stated = other_memories.facts_stated([everywhere, own], at)
        work = files.read_json(handoff.file(profile, name)) if name and settings.handoff else {}
        told = handoff.section(work.get("entries", []), branch)[0]
        lists = everywhere, [(own, at)] if name else []
        _, ids = briefing.compose(
            *lists, settings.briefing_limit, failing, stated=stated, handoff=told
        )
        return {**dict.fromkeys(ids, "briefed"), **dict.fromkeys(stated, "stated")}

    projects = [project] if project else [None, *lookup.all_projects(context)[:_MOST_PROJECTS]]

    def standing(fact: Record) -> Standing:
        places = [fact.project] if fact.project else projects
        sessions = [session(name, fact.folder or "", fact.only_on or "") for name in places]
        found = {one.get(fact.id, "searched") for one in sessions if one is not None}
        if len(found) > 1:
            return "partly" if "searched" in found else "briefed"
        return found.pop() if found else "excluded"

    return {fact.id: standing(fact) for fact in facts if fact.status == "live"}


def shared(context: Context, facts: Sequence[Record]) -> dict[int, bool]:
    """Those that have a line in their project's rules, and whether that is up to date."""
    by_id = {fact.id: fact for fact in facts}
    found = shares.of(context.db, list(by_id))
    outdated = {one.fact for one in found if share.is_outdated(by_id[one.fact], one)}
    return {one.fact: one.fact not in outdated for one in found}
