"""Taking back what was learned, replaced or ended without the person's doing."""

import dataclasses

from abhimem.capture import queue
from abhimem.core import processes, rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput, StoreError
from abhimem.core.records import PARAPHRASED, PERSON, Record, Result, now_ms
from abhimem.jobs import publish, share
from abhimem.learn import backlog
from abhimem.projects import lookup, scopes
from abhimem.reconcile import edits
from abhimem.store import facts, history

_JUST_NOW_MS = 600_000


def undo(
    context: Context, folder: str | None, id: int | None = None, *, only_here: bool = False
) -> Result[Record]:
    """With no id, the last here. Returns it, with the `others` that changed places with it."""
    db, here = context.db, [None, *dict(scopes.of(context, folder))]
    with db.writing():
        fact = _last(context, here) if id is None else lookup.record(context, id, "fact")
        if fact.status == "replaced" and fact.rule == PARAPHRASED and fact.replaced_by:
            fact = lookup.record(context, fact.replaced_by)  # it was reworded since its notice
        if only_here and fact.project not in here:
            raise BadInput(f"#{id} is of another project. In a terminal, run `abhimem undo {id}`.")
        others = _undo_last_change(context, fact)
    changed = dataclasses.replace(lookup.record(context, fact.id), others=others)
    try:
        return Result(changed, publish.changes(context) + share.reminders(db, [changed]))
    except StoreError as error:  # it is undone all the same, and the person must hear so
        publish.withdraw_stale_files(context)
        return Result(changed, [f"The briefing follows later. {error}"])


def _undo_last_change(context: Context, fact: Record) -> list[Record]:
    db = context.db
    last = next((one for one in history.of(db, fact.id)[::-1] if one.action != "left"), None)
    is_a_readers = last and last.decider != PERSON
    if last and is_a_readers and last.action == "guarded" and fact.is_the_persons and last.before:
        history.revert(db, [last])
        return []
    if fact.status == "dismissed" and is_a_readers:
        return edits.restore(db, context.settings, fact, keep_both=False)
    if fact.status == "dismissed":
        remedy = f"`abhimem restore {fact.id}` brings it back."
        raise BadInput(f"#{fact.id} is dismissed already. {remedy}")
    if fact.status != "replaced":
        return edits.dismiss(db, fact)
    if new := _overheard_successor(db, fact):
        edits.dismiss(db, new)
        return rows.get(db, [new.id])
    if not fact.replaced_by:
        facts.bring_back(db, fact, PERSON)
        return []
    return edits.restore(db, context.settings, fact, keep_both=False)


def _overheard_successor(db: Database, fact: Record) -> Record | None:
    found = rows.get(db, [fact.replaced_by or 0])
    return next((new for new in found if new.status == "live" and not new.is_the_persons), None)


def _last(context: Context, here: list[str | None]) -> Record:
    found = [
        one
        for project in here
        for one in history.news(context.db, project)
        if project or one.said_in in here
    ]
    last = max(found, key=lambda one: (one.at, one.fact.id), default=None)
    # What the person has in mind may not have been learned yet.
    if (not last or now_ms() - last.at > _JUST_NOW_MS) and _is_learning(context):
        raise BadInput("Your last message is still being read. Try again soon, or give an id.")
    if not last:
        raise BadInput("Nothing that was learned here is left to undo. Give a fact's id.")
    return last.fact


def _is_learning(context: Context) -> bool:
    if processes.holder(context.profile, "worker") is None:
        return False
    return bool(queue.handed_over(context.profile) or backlog.waiting(context.db).live)
