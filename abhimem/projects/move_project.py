"""Giving one project's whole memory to another, where the disk doesn't show that they are one."""

from collections import defaultdict
from typing import NamedTuple

from abhimem.briefing import publish
from abhimem.core import rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import Fact, Result
from abhimem.facts import facts, reconcile
from abhimem.learn import catch_up
from abhimem.projects import folders, lookup, projects


class Moved(NamedTuple):
    old: str
    project: str
    facts: int
    messages: int
    repeats: int  # those of the facts that the project had already


def move(context: Context, old: str, new: str) -> Result[Moved]:
    """If it is cut short, the same request finishes it."""
    db = context.db
    with catch_up.in_the_workers_place(context):  # which may be filing words under the old name
        source = _source(context, old)
        target = lookup.destination(context, new)
        if not folders.has(db, target):
            raise BadInput(f"No known folder has the remote {target}. Give the project's folder.")
        counts = folders.count(db, source, "fact"), folders.count(db, source, "message")
        if not any(counts) and (now := folders.successor(db, source)) and now != target:
            raise BadInput(
                f"The memory of {source} is part of {now} by now."
                " To move all of that, give it as --from."
            )
        if source == target:
            counts = 0, 0
        else:
            folders.rename(db, source, target)
    before = folders.count(db, target, "fact")
    db.in_turns(lambda twins: _merge(db, twins), _twins(db, target))
    reconcile.compare_waiting(db, context.settings, embedded=False)
    repeats = max(0, before - folders.count(db, target, "fact"))
    return Result(Moved(source, target, *counts, repeats), publish.changes(context, copy=True))


def _source(context: Context, given: str) -> str:
    """The project to move, by stored names: on disk, another folder may have taken the old path."""
    known, names = folders.known(context.db), folders.names(context.db)
    path = projects.real(given.replace("\0", ""))
    for name in (given, path) if given else ():
        if name in names:
            return name
    if given and path in known:
        project = known[path][0]
        above = (one for one in projects.upward(path) if one != path and one in known)
        if any(known[one][0] == project for one in above):
            raise BadInput(f"{given} is only a part of {project}. To move all of it, give that.")
        return project
    if not given.startswith(("/", "~", ".")) and (name := lookup.named(context, given)) in names:
        return name
    hint = lookup.did_you_mean(path, names) or lookup.did_you_mean(given, names)
    raise BadInput(
        f"No project is known as {given}.{hint}"
        " Give the folder or the remote that it had: `abhimem list --json` shows each fact's."
    )


def _twins(db: Database, project: str) -> list[list[int]]:
    """Those with the very same words. The usual comparison drops none that was changed by hand."""
    alike: dict[tuple[str | None, ...], list[int]] = defaultdict(list)
    for fact in rows.select_facts(db, "kind = 'fact' AND status = 'live' AND project = ?", project):
        alike[fact.text, fact.folder, fact.branch].append(fact.id)
    return [twins for twins in alike.values() if len(twins) > 1]


def _merge(db: Database, twins: list[int]) -> None:
    def precedence(fact: Fact) -> tuple[bool, bool, int]:
        return not fact.pinned, not fact.changed_by_hand, fact.id

    found = sorted(rows.get_facts(db, twins), key=precedence)
    for repeat in found[1:]:
        facts.merge(db, repeat, *rows.get_facts(db, [found[0].id]))
