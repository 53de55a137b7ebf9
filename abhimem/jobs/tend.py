"""What the review page does to facts: to many at a time, and so that it can be undone."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from abhimem import logs, outside
from abhimem.errors import AbhimemError, BadInput
from abhimem.jobs import change, publish, share
from abhimem.jobs.context import Context
from abhimem.reconcile import edits
from abhimem.reconcile.reconcile import compare_with_known
from abhimem.records import FileEdit, Record, Result
from abhimem.store import changesets, facts, rows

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
    facts: list[Record] = field(default_factory=list)  # as they then stood
    warnings: list[str] = field(default_factory=list)
    changes: bytes = b""
    files: list[FileEdit] = field(default_factory=list)
    states: dict[int, str] = field(default_factory=dict)  # in which it left what it touched
    last_id: int = 0

    @property
    def touched(self) -> list[int]:
        return list(dict.fromkeys([*(f.id for f in self.facts), *changesets.touched(self.changes)]))


def act(context: Context, action: str, ids: Sequence[int], given: Mapping[str, str]) -> Step:
    """`given` holds an edit's `text` and `category`, or a move's `project`."""
    jobs = _jobs(context, given)
    if action not in jobs:
        raise BadInput(f"The action must be one of: forget, {', '.join(jobs)}.")
    step, done = Step(action), list[int]()
    with contextlib.closing(context.db.record_changes(changesets.TABLES)) as recording:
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
        step.changes = recording.changeset()
    step.facts, step.last_id = rows.get(context.db, done), facts.last_id(context.db)
    step.states = _states(context, step)
    if action in ("dismiss", "move") and len(done) == 1:
        step.warnings += [
            f"What it had replaced, #{old.id}, stays out of use: Browse, with history, restores it."
            for old in edits.corrected_by(context.db, step.facts[0])[:1]
        ]
    return step


def undo(context: Context, step: Step) -> list[str]:
    """Returns warnings."""
    for edit in step.files:
        if outside.call(edit.path, partial(_content, edit)) != edit.after:
            raise BadInput(f"That can't be undone: {edit.path} has changed since.")
    db = context.db
    with db.writing():
        now = _states(context, step)
        changed = [number for number, state in step.states.items() if now.get(number) != state]
        if changed and (step.action != "dismiss" or len(changed) == len(step.states)):
            raise BadInput(f"That can't be undone: #{changed[0]} has changed since, or has gone.")
        changesets.reverse(db, step.changes, but_for=changed)
    share.take_back(step.files)
    if step.action in (*_APPLIES_TO, "edit"):
        db.in_turns(partial(_compare_again, context), facts.live_after(db, step.last_id))
    left = [f"Left as they now are, since they have changed: {len(changed)}."] if changed else []
    return left + publish.changes(context)


def _states(context: Context, step: Step) -> dict[int, str]:
    # To say a fact again is to agree with its wording and its place.
    with_repeats = step.action in ("edit", "move")
    return changesets.states(context.db, step.touched, with_repeats=with_repeats)


def _compare_again(context: Context, number: int) -> None:
    """What was said meanwhile may repeat or correct a fact that has come back."""
    if rows.get(context.db, [number]):
        compare_with_known(context.db, context.settings, number)


def in_use(context: Context, ids: Sequence[int]) -> list[int]:
    """Those that are live or suggested."""
    return [one.id for one in rows.get(context.db, ids) if one.status in ("live", "suggested")]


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
        "guard-on": each(change.guard, mode="once"),
        "keep-both": each(change.restore, keep_both=True),
    }


def _groups(context: Context, action: str, ids: Sequence[int]) -> list[list[int]]:
    if len(ids) == 1 or action in ("share", "unshare"):
        return [list(ids)]
    if action not in _APPLIES_TO:
        raise BadInput(f"Choose one fact to {action}.")
    found = [one for one in rows.get(context.db, set(ids)) if one.kind == "fact"]
    found.sort(key=lambda fact: (fact.said_at, fact.id))  # of two that conflict, the later stands
    wanted = [fact.id for fact in found if fact.status in _APPLIES_TO[action]]
    if not wanted:
        raise BadInput(f"There is nothing to {action} among those.")
    return [wanted[start : start + _AT_ONCE] for start in range(0, len(wanted), _AT_ONCE)]


def _content(edit: FileEdit) -> bytes | None:
    return edit.path.read_bytes() if edit.path.exists() else None
