"""Listing facts and reading conversations."""

import dataclasses
import os
from collections.abc import Collection
from datetime import date, timedelta
from functools import partial

from abhimem.briefing import briefing, handoff, publish, recent_work
from abhimem.capture import archive, queue
from abhimem.core import checks, paths, rows
from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.core.records import (
    Filter,
    Guard,
    Message,
    Provenance,
    Record,
    Session,
    Told,
    check_category,
    day_start,
)
from abhimem.facts import endings, facts, render
from abhimem.guards import guards
from abhimem.instructions import other_memories
from abhimem.projects import lookup, scopes
from abhimem.projects.checkout import Checkout
from abhimem.recall import threads
from abhimem.text import words

_FEWEST_TOKENS_OF_A_MESSAGE = 8
_RECENT_SESSIONS = 4


def records(
    context: Context,
    *,
    category: str | None = None,
    kind: str = "fact",
    limit: int = 50,
    offset: int = 0,
    history: bool = False,
    suggested: bool = False,
    project: "paths.AnyPath | None" = None,
) -> list[Record]:
    if suggested and kind != "fact":
        raise BadInput("Only facts are suggested. Leave the kind out.")
    selection = dataclasses.replace(
        select(context, project, category), history=history, suggested=suggested
    )
    return page(context, kind, selection, limit, offset)


def select(
    context: Context, project: "paths.AnyPath | None", category: str | None = None
) -> Filter:
    # A memory from the original abhimem may have categories of its own.
    if category and not (category.isprintable() and count(context, Filter(category=category))):
        category = check_category(category)
    selection = scopes.selection(scopes.of(context, project))
    return dataclasses.replace(selection, category=category or None)


def page(context: Context, kind: str, selection: Filter, limit: int, offset: int) -> list[Record]:
    checks.kind(kind)
    checks.at_least(0, limit=limit, offset=offset)
    found = rows.newest(context.db, kind, selection, limit, offset)
    return threads.with_reversals(
        context.db, endings.with_doubts(context.db, found, selection.project)
    )


def count(context: Context, selection: Filter) -> int:
    """How many facts there are."""
    return rows.count(context.db, "fact", selection)


def learned_per_day(context: Context, days: int) -> dict[date, int]:
    counts = {}
    for day in (date.today() - timedelta(ago) for ago in reversed(range(days))):
        selection = Filter(since=day_start(day), until=day_start(day + timedelta(1)), history=True)
        counts[day] = count(context, selection)
    return counts


def why(context: Context, id: int, project: str | None = None) -> Provenance:
    """With the name of a `project`, it holds nothing that was said in another."""
    fact = lookup.fact(context, id)
    found = facts.provenance(context.db, endings.with_doubts(context.db, [fact], project)[0])
    found = dataclasses.replace(found, guard=guards.of(found.fact, context.profile))
    return found.within(project) if project else found


def guards_in(context: Context, project: "paths.AnyPath | None") -> list[Guard]:
    """The project's, any superproject's, and those for everywhere that it makes no exception to."""
    names = [name for name, _ in scopes.of(context, project)]
    hidden = {fact for name in names for fact in facts.hidden_in(context.db, name)}
    each = (guards.in_scope(context.db, name, context.profile) for name in [*names, None])
    return [guard for found in each for guard in found if guard.fact.id not in hidden]


def session_briefing(context: Context, project: "paths.AnyPath | None") -> str:
    """Exactly what a new session in that folder is given."""
    found = briefed(context, project)
    return found.text if found else ""


def briefed(context: Context, project: "paths.AnyPath | None") -> briefing.Briefing | None:
    """From the database, since the files may be behind. None if abhimem is off there."""
    here, db = scopes.of(context, project), context.db
    if project and lookup.is_project_off(context, project):
        return None
    # A project's name stands for its checkout, wherever that is, and on whatever branch.
    here = [(name, at if at.top else scopes.on_disk(context, name) or at) for name, at in here]
    with db.reading():
        everywhere = publish.shortlist(db, None)
        work = recent_work.entries(context, here[0][0]) if here else []
        own = [(publish.shortlist(db, name), at) for name, at in here]
    at = here[0][1] if here and here[0][1].top else Checkout(os.sep)
    load = partial(other_memories.loaded_at, at)
    return briefing.Briefing(context.settings, everywhere, own, work, load)


def told(context: Context, session: str) -> Told:
    given = queue.Given(context.profile, session)
    later = [number for number in given.ids if number not in given.briefed]
    at_start, stated = (rows.get_facts(context.db, ids) for ids in (given.briefed, given.stated))
    return Told(at_start, rows.get(context.db, later), stated, given.handoff)


def sessions(context: Context, selection: Filter, limit: int, offset: int) -> list[Session]:
    checks.at_least(0, limit=limit, offset=offset)
    return archive.sessions(context.db, selection, limit, offset)


def session(
    context: Context, id: str, limit: int, offset: int, project: str | None = None
) -> tuple[Session, list[Message]]:
    """A session, by its id or a unique start of it, and a page of its messages.

    With `project`, only what was said there.
    """
    checks.at_least(0, limit=limit, offset=offset)
    name = archive.find_session(context.db, id)
    selection = Filter(lookup.project(context, project), session=name)
    found = archive.sessions(context.db, selection)
    if not found and archive.sessions(context.db, Filter(session=name)):
        raise BadInput(f'Session {name} is of another project. Ask with project="all" to read it.')
    if not found:
        raise BadInput(f"The messages of session {name} have expired or were forgotten.")
    messages = archive.messages(context.db, selection, limit or -1, offset)
    return found[0], threads.with_reversals(context.db, messages)


def actions_after(context: Context, messages: list[Message]) -> dict[int, list[Record]]:
    """What Claude did about each prompt, by the prompt's id."""
    answers = {one.id: archive.answer_to(context.db, one) for one in messages if one.role == "user"}
    return {
        prompt.id: [
            one
            for one in answers[prompt.id]
            if (one.kind, one.project) == ("action", prompt.project)
        ]
        for prompt in messages
        if prompt.id in answers
    }


def transcript(
    context: Context, id: str, offset: int, budget: int | None, project: str | None
) -> str:
    tokens = checks.budget(context.settings, budget)
    found, messages = session(context, id, tokens // _FEWEST_TOKENS_OF_A_MESSAGE, offset, project)
    return render.conversation(found, messages, offset, tokens)


def previous_session(
    context: Context, project: str | None, current: Collection[str], budget: int | None
) -> str:
    """How the last real work ended, or else the last session.

    If `current` is empty, the newest session counts as the current one.
    """
    selection = Filter(lookup.project(context, project), with_global=False)
    recent = archive.sessions(context.db, selection, _RECENT_SESSIONS)
    own = tuple(current) or tuple(one.id for one in recent[:1])
    earlier = [one.id for one in recent if not one.id.startswith(own)]
    tokens, summary = checks.budget(context.settings, budget), ""
    for name, at in scopes.of(context, project)[:1]:
        entries = [
            one for one in recent_work.entries(context, name) if not one["session"].startswith(own)
        ]
        if work := handoff.last_work(entries, at.branch):
            earlier, summary = [work["session"]], f"\n{handoff.HEADING}{work['text']}"
            if "machine" in work:  # its conversation stayed there
                return summary.strip()
    if not earlier:
        return "There is no earlier session here."
    summary = summary if 2 * words.tokens(summary) < tokens else ""
    tokens -= words.tokens(summary)
    total = session(context, earlier[0], 1, 0, project)[0].messages
    start = max(0, total - tokens // _FEWEST_TOKENS_OF_A_MESSAGE)
    found, messages = session(context, earlier[0], 0, start, project)
    skipped = render.overflow(messages, tokens)
    return (
        render.conversation(found, messages[skipped:], start + skipped, tokens) + summary.rstrip()
    )


def place_of(context: Context, message: int) -> tuple[str, int]:
    """A message's session, and its offset there."""
    record = lookup.record(context, message)
    if record.kind == "fact":
        raise BadInput(f"#{message} is a fact. Give the id of a message.")
    return str(record.session), archive.position(context.db, record)
