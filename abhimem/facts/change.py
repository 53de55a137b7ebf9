"""Changes by hand. An unknown id changes nothing."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence

from abhimem.briefing import publish
from abhimem.capture import queue
from abhimem.core import checks, paths, processes, rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput, StoreError
from abhimem.core.records import (
    PARAPHRASED,
    PERSON,
    Fact,
    Guard,
    Result,
    T,
    check_category,
    now_ms,
)
from abhimem.facts import edits, facts, history
from abhimem.guards import guards
from abhimem.instructions import share
from abhimem.learn import backlog
from abhimem.projects import lookup, scopes
from abhimem.repo import situate


def edit(context: Context, id: int, text: str, category: str | None = None) -> Result[Fact]:
    with context.db.writing():
        fact = _kept(context, id)
        # A memory from the original abhimem may have categories of its own.
        is_same = category in (None, fact.category)
        category = str(fact.category) if is_same else check_category(str(category))
        edits.edit(context.db, context.settings, fact, checks.fact_text(text), category)
    return _published(context, lookup.fact(context, id))


def pin(context: Context, id: int, *, pinned: bool = True) -> Result[Fact]:
    with context.db.writing():
        history.change(context.db, _kept(context, id), "pinned", PERSON, pinned=pinned)
    return _published(context, lookup.fact(context, id))


def move(context: Context, id: int, project: "paths.AnyPath | None") -> Result[Fact]:
    """`project=None`: everywhere."""
    (moved,), warnings = move_all(context, [id], project)
    return Result(moved, warnings)


def move_all(
    context: Context, ids: Sequence[int], project: "paths.AnyPath | None"
) -> Result[list[Fact]]:
    name = lookup.project(context, project, register=True)
    folder = situate.folder_named(project)
    part = situate.checkout_of(context, folder).part if folder else None
    with context.db.writing():
        for one in _still_current(context, [_current(context, number) for number in ids]):
            fact = _kept(context, one.id)
            # One that is of a package goes to the package that is named.
            folder = part if part and fact.folder else None
            edits.move(context.db, context.settings, fact, name, folder)
    return _published(context, _facts(context, ids))


def guard(
    context: Context, id: int, mode: str, commands: Sequence[str] = (), files: Sequence[str] = ()
) -> Result[Guard]:
    """`mode` is "once", "strict", "off", or "on" as it was. With no patterns, its own stay."""
    given = checks.forbidden(commands, files)
    with context.db.writing():
        fact = _current(context, id) if mode == "off" else _kept(context, id)
        if not (known := guards.of(fact)) and not given:
            raise BadInput(f"#{id} has no guard. Give it one with --command WORDS or --path GLOB.")
        # The person's patterns stand alone, so Claude's are joined with those of the words first.
        if not given and known and (fact.forbidden_commands or fact.forbidden_paths):
            given = known.forbidden
        both = {"forbidden_commands": given.commands, "forbidden_paths": given.paths}
        lines = {name: "\n".join(patterns) or None for name, patterns in both.items()}
        when_on = "strict" if "strict" in (fact.guard_mode or "") else "once"
        mode = {"off": f"off {when_on}", "on": when_on}.get(mode, mode)
        # Switching it off or on doesn't make Claude's patterns the person's.
        reader = None if commands or files else fact.guarded_by
        columns = {"guard_mode": mode, "guarded_by": reader, **lines}
        history.change(context.db, fact, "guarded", PERSON, None, **columns)
    found = guards.of(lookup.fact(context, id), context.profile)
    assert found
    return _published(context, found)


def keep(context: Context, ids: Sequence[int]) -> Result[list[Fact]]:
    """Make suggestions live, and mark live facts as reviewed."""
    with context.db.writing():
        given = [_current(context, number) for number in dict.fromkeys(ids)]
        replaced: dict[int, list[Fact]] = defaultdict(list)
        # Oldest first, so that of two that conflict the later one stands.
        for fact in _still_current(context, sorted(given, key=lambda fact: fact.said_at)):
            replaced[fact.id] = edits.keep(context.db, context.settings, fact)
    kept = [dataclasses.replace(fact, others=replaced[fact.id]) for fact in _facts(context, ids)]
    return _published(context, kept)


def undo_keep(context: Context, ids: Sequence[int]) -> Result[list[Fact]]:
    with context.db.writing():
        for fact in sorted(_facts(context, ids), key=lambda fact: fact.said_at):
            edits.undo_keep(context.db, lookup.fact(context, fact.id))
    return _published(context, _facts(context, ids))


def dismiss(context: Context, ids: Sequence[int]) -> Result[list[Fact]]:
    """Take facts or suggestions out of use, and bring back what they replaced."""
    with context.db.writing():
        back = {fact.id: edits.dismiss(context.db, fact) for fact in _facts(context, ids)}
    done = [dataclasses.replace(fact, others=back[fact.id]) for fact in _facts(context, ids)]
    return _published(context, done)


def restore(context: Context, id: int, *, keep_both: bool = False) -> Result[Fact]:
    """Undo a replacement or a dismissal. What conflicts goes to history, unless `keep_both`."""
    with context.db.writing():
        fact = lookup.fact(context, id)
        others = edits.restore(context.db, context.settings, fact, keep_both=keep_both)
    return _published(context, dataclasses.replace(lookup.fact(context, id), others=others))


def restore_all(context: Context, ids: Sequence[int]) -> Result[list[Fact]]:
    """Restore the facts. Where one of them replaced another, restore only the later."""
    db = context.db
    with db.writing():
        earlier = {old.id for n in ids for old in rows.with_history(db, [n]) if old.id != n}
        for fact in _facts(context, ids := [number for number in ids if number not in earlier]):
            edits.restore(db, context.settings, fact, keep_both=False)
    return _published(context, _facts(context, ids))


def _published(context: Context, changed: T) -> Result[T]:
    each: Sequence[object] = changed if isinstance(changed, list) else [changed]
    reminders = share.reminders(context.db, [one for one in each if isinstance(one, Fact)])
    return Result(changed, publish.changes(context) + reminders)


def _kept(context: Context, id: int) -> Fact:
    """To edit, pin or move a suggestion is to keep it."""
    if (fact := _current(context, id)).status == "suggested":
        edits.keep(context.db, context.settings, fact)
    return lookup.fact(context, id)


def _current(context: Context, id: int) -> Fact:
    fact = lookup.fact(context, id)
    if fact.status in ("replaced", "dismissed"):
        raise BadInput(f"#{id} was {fact.status}. Bring it back first: `abhimem restore {id}`.")
    return fact


def _still_current(context: Context, given: list[Fact]) -> Iterator[Fact]:
    """Each as it stands when its turn comes, unless one before it has replaced it."""
    fresh = (lookup.fact(context, fact.id) for fact in given)
    return (fact for fact in fresh if fact.status != "replaced")


def _facts(context: Context, ids: Sequence[int]) -> list[Fact]:
    return [lookup.fact(context, number) for number in dict.fromkeys(ids)]


# --- Taking back what was learned, replaced or ended without the person's doing.

_JUST_NOW_MS = 600_000


def undo(
    context: Context, folder: str | None, id: int | None = None, *, only_here: bool = False
) -> Result[Fact]:
    """With no id, the last here. Returns it, with the `others` that changed places with it."""
    db, here = context.db, [None, *dict(scopes.of(context, folder))]
    with db.writing():
        fact = _last(context, here) if id is None else lookup.fact(context, id)
        if fact.status == "replaced" and fact.rule == PARAPHRASED and fact.replaced_by:
            fact = lookup.fact(context, fact.replaced_by)  # it was reworded since its notice
        if only_here and fact.project not in here:
            raise BadInput(f"#{id} is of another project. In a terminal, run `abhimem undo {id}`.")
        others = _undo_last_change(context, fact)
    changed = dataclasses.replace(lookup.fact(context, fact.id), others=others)
    try:
        return Result(changed, publish.changes(context) + share.reminders(db, [changed]))
    except StoreError as error:  # it is undone all the same, and the person must hear so
        publish.withdraw_stale_files(context)
        return Result(changed, [f"The briefing follows later. {error}"])


def _undo_last_change(context: Context, fact: Fact) -> list[Fact]:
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
        return rows.get_facts(db, [new.id])
    if not fact.replaced_by:
        facts.bring_back(db, fact, PERSON)
        return []
    return edits.restore(db, context.settings, fact, keep_both=False)


def _overheard_successor(db: Database, fact: Fact) -> Fact | None:
    found = rows.get_facts(db, [fact.replaced_by or 0])
    return next((new for new in found if new.status == "live" and not new.is_the_persons), None)


def _last(context: Context, here: list[str | None]) -> Fact:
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
