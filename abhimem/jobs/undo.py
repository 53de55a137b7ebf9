"""Taking back what was learned, replaced or ended without the person's doing."""

import dataclasses

from abhimem.errors import BadInput
from abhimem.home import processes, queue
from abhimem.jobs import lookup, publish, scopes, share
from abhimem.jobs.context import Context
from abhimem.reconcile import edits
from abhimem.records import PARAPHRASED, Record, Result, now_ms
from abhimem.store import backlog, endings, news

_JUST_NOW_MS = 600_000


def undo(
    context: Context, folder: str | None, id: int | None = None, *, only_here: bool = False
) -> Result[Record]:
    """A fact in use is dismissed, and one that has ended comes back. With no id, the last here.

    Returns it, with the `others` that changed places with it.
    """
    db, here = context.db, [None, *dict(scopes.of(context, folder))]
    with db.writing():
        fact = _last(context, here) if id is None else lookup.record(context, id, "fact")
        if fact.status == "replaced" and fact.rule == PARAPHRASED and fact.replaced_by:
            fact = lookup.record(context, fact.replaced_by)  # it was reworded since its notice
        if only_here and fact.project not in here:
            raise BadInput(f"#{id} is of another project. In a terminal, run `abhimem undo {id}`.")
        if fact.status == "dismissed":
            raise BadInput(f"#{id} is dismissed already. `abhimem restore {id}` brings it back.")
        is_ending = any(one.branch and not one.successor for one in endings.of(db, fact.id))
        if fact.status == "replaced" or is_ending:
            others = edits.restore(db, context.settings, fact, keep_both=False)
        else:
            others = edits.unlearn(db, fact)
    changed = dataclasses.replace(lookup.record(context, fact.id), others=others)
    return Result(changed, publish.changes(context) + share.reminders(db, [changed]))


def _last(context: Context, here: list[str | None]) -> Record:
    found = [
        one
        for project in here
        for one in news.of(context.db, project)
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
