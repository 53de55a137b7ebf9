"""What the review page does to facts: to many at a time, and so that it can be undone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from abhimem.briefing import publish
from abhimem.core import logs, outside, rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import AbhimemError, BadInput
from abhimem.core.records import Fact, FileEdit, Result, now_ms
from abhimem.facts import change, facts, history
from abhimem.facts.reconcile import compare_with_known
from abhimem.instructions import share

_AT_ONCE = 100  # in one transaction
# Of several facts, those that an action is for. The others are passed over.
_APPLIES_TO = {
    "keep": ("live", "suggested"),
    "dismiss": ("live", "suggested"),
    "move": ("live", "suggested"),
    "restore": ("dismissed", "replaced"),
}


@dataclass
class Step:
    """One action, as it was carried out."""

    action: str
    facts: list[Fact] = field(default_factory=list)  # as they then stood
    warnings: list[str] = field(default_factory=list)
    name: str = ""  # in the history
    files: list[FileEdit] = field(default_factory=list)
    touched: dict[int, int] = field(default_factory=dict)  # each fact, and its repeats by then
    at: int = 0  # the time of its last change
    last_id: int = 0


def act(context: Context, action: str, ids: Sequence[int], given: Mapping[str, str]) -> Step:
    """`given` holds an edit's `text` and `category`, or a move's `project`."""
    jobs = _jobs(context, given)
    if action not in jobs:
        raise BadInput(f"The action must be one of: forget, {', '.join(jobs)}.")
    step, done = Step(action), list[int]()
    with history.one_step(context.db) as step.name:
        for group in _groups(context, action, ids):
            try:
                value, warnings = jobs[action](group)
            except (AbhimemError, OSError) as error:
                if not done:
                    raise
                step.warnings.append(f"The rest was not done. {logs.describe(error)}")
                break
            done += group
            step.warnings += warnings
            step.files += value if action in ("share", "unshare") else []
    step.facts, step.last_id = rows.get_facts(context.db, done), facts.last_id(context.db)
    entries = history.in_step(context.db, step.name)
    changed, step.at = [entry.fact for entry in entries], entries[-1].at if entries else now_ms()
    step.touched = {one.id: one.repeats for one in rows.get_facts(context.db, [*done, *changed])}
    return step


def undo(context: Context, step: Step) -> list[str]:
    """Returns warnings."""
    for edit in step.files:
        if outside.call(edit.path, partial(_content, edit)) != edit.after:
            raise BadInput(f"That can't be undone: {edit.path} has changed since.")
    db = context.db
    with db.writing():
        changed = [number for number in step.touched if _was_built_on(db, step, number)]
        if changed and (step.action != "dismiss" or len(changed) == len(step.touched)):
            raise BadInput(f"That can't be undone: #{changed[0]} has changed since, or has gone.")
        history.revert(db, [e for e in history.in_step(db, step.name) if e.fact not in changed])
    share.take_back(step.files)
    if step.action in (*_APPLIES_TO, "edit"):
        db.in_turns(partial(_compare_again, context), facts.live_after(db, step.last_id))
    left = [f"Left as they now are, since they have changed: {len(changed)}."] if changed else []
    return left + publish.changes(context)


def _was_built_on(db: Database, step: Step, number: int) -> bool:
    found = rows.get_facts(db, [number])
    later = [one for one in history.of(db, number) if one.at > step.at and one.action != "left"]
    # To say a fact again is to agree with its wording and its place.
    is_agreed = (
        step.action in ("edit", "move") and found and found[0].repeats > step.touched[number]
    )
    return not found or bool(is_agreed) or bool(later)


def _compare_again(context: Context, number: int) -> None:
    """What was said meanwhile may repeat or correct a fact that has come back."""
    if rows.get_facts(context.db, [number]):
        compare_with_known(context.db, context.settings, number)


def retired_by(context: Context, step: Step) -> list[Fact]:
    entries = history.in_step(context.db, step.name)
    return rows.get_facts(
        context.db, [e.fact for e in entries if (e.was, e.became) == ("live", "replaced")]
    )


def in_use(context: Context, ids: Iterable[int]) -> list[int]:
    """Those that are live or suggested."""
    return [
        one.id for one in rows.get_facts(context.db, ids) if one.status in ("live", "suggested")
    ]


def _jobs(context: Context, given: Mapping[str, str]) -> dict[str, Callable[..., Result[Any]]]:
    def each(job: Callable[..., Result[Any]], **options: object) -> Callable[..., Result[Any]]:
        return lambda ids: job(context, ids[0], **options)

    return {
        "keep": partial(change.keep, context),
        "dismiss": partial(change.dismiss, context),
        "move": partial(change.move_all, context, project=given.get("project") or None),
        "restore": partial(change.restore_all, context),
        "share": partial(share.share, context, here=None),
        "unshare": partial(share.unshare, context, here=None),
        "pin": each(change.pin),
        "unpin": each(change.pin, pinned=False),
        "edit": each(change.edit, text=given.get("text", ""), category=given.get("category")),
        "guard-off": each(change.guard, mode="off"),
        "guard-on": each(change.guard, mode="on"),
        "keep-both": each(change.restore, keep_both=True),
    }


def _groups(context: Context, action: str, ids: Sequence[int]) -> list[list[int]]:
    if len(ids) == 1 or action in ("share", "unshare"):
        return [list(ids)]
    if action not in _APPLIES_TO:
        raise BadInput(f"Choose one fact to {action}.")
    found = rows.get_facts(context.db, set(ids))
    found.sort(key=lambda fact: (fact.said_at, fact.id))  # of two that conflict, the later stands
    wanted = [fact.id for fact in found if fact.status in _APPLIES_TO[action]]
    if not wanted:
        raise BadInput(f"There is nothing to {action} among those.")
    return [wanted[start : start + _AT_ONCE] for start in range(0, len(wanted), _AT_ONCE)]


def _content(edit: FileEdit) -> bytes | None:
    return edit.path.read_bytes() if edit.path.exists() else None
