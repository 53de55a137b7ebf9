"""Putting facts into a project's rules, for the person to commit, and taking them out again."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from abhimem.briefing import publish
from abhimem.core import outside, processes, rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import PERSON, SHARED_FILE, FileEdit, Record, Result
from abhimem.facts import history
from abhimem.home import statements
from abhimem.projects import lookup, scopes
from abhimem.projects.checkout import Checkout
from abhimem.repo import situate, team_rules
from abhimem.repo.team_rules import TeamRules, mark_of
from abhimem.store import other_memories, shares
from abhimem.store.shares import Share
from abhimem.text import escape
from abhimem.text.redact import redact

_SECONDS = 15


def share(context: Context, ids: Sequence[int], here: str | None) -> Result[list[FileEdit]]:
    """All of them, or none. A fact's line takes the place of any that we wrote for it before."""
    db, by_project = context.db, defaultdict(list)
    for fact in (lookup.record(context, number, "fact") for number in dict.fromkeys(ids)):
        _check(fact)
        by_project[str(fact.project)].append(fact)
    with processes.locked(context.profile, "share"):
        opened, notes = [], []
        for project, facts in by_project.items():
            wrote_in = [one.top for fact in facts for one in shares.with_history(db, fact.id)]
            if not (at := next(_checkouts(context, project, [here, *wrote_in]), None)):
                raise BadInput(
                    f"No folder of {project} is there to write in, or it is excluded."
                    " Run `abhimem share` inside a checkout of it."
                )
            opened.append(rules := outside.call(at.top, partial(TeamRules, at.top)))
            notes += [_put(db, rules, fact, at) for fact in facts]
        edits = _save(opened)
        with db.writing():
            for note in notes:
                note()
    ignored = [rules.path for rules in opened if situate.ask_git(rules.top, rules.is_ignored)]
    warnings = [f"Git ignores {path}. Commit it with `git add --force`." for path in ignored]
    return Result(edits, warnings + publish.changes(context))


def unshare(context: Context, ids: Sequence[int], here: str | None) -> Result[list[FileEdit]]:
    """Of a fact that was moved and shared anew, only the line that it left behind."""
    db, by_project, warnings = context.db, defaultdict(list), []
    for fact in (lookup.record(context, number, "fact") for number in dict.fromkeys(ids)):
        if not (found := shares.with_history(db, fact.id)):
            raise BadInput(
                f"No line was written for #{fact.id} on this machine."
                f" If {SHARED_FILE} has one, delete it there."
            )
        for one in [one for one in found if one.top and one.project != fact.project] or found:
            by_project[one.project].append(one)
    with processes.locked(context.profile, "share"):
        opened = []
        for project, found in by_project.items():
            for at in _checkouts(context, project, [here, *(one.top for one in found)]):
                rules = outside.call(at.top, partial(TeamRules, at.top))
                if rules.remove([one.mark for one in found]) is not None:
                    opened.append(rules)
                    break
            else:
                warnings.append(f"No checkout of {project} has the line as it was written.")
        edits = _save(opened)
        with db.writing():
            retired = [one for found in by_project.values() for one in found]
            _note_in_history(db, [one.fact for one in retired])
            shares.retire(db, retired)
    return Result(edits, warnings + publish.changes(context))


def is_outdated(fact: Record, one: Share) -> bool:
    """Whether the team is still told what the fact no longer says."""
    is_ours = fact.status == "live" and fact.project in (one.project, None)
    return not is_ours or mark_of(line_of(fact)) != one.mark


def outdated(db: Database) -> list[Record]:
    facts = {fact.id: fact for fact in shares.facts(db)}
    stale = {one.fact for one in shares.of(db, list(facts)) if is_outdated(facts[one.fact], one)}
    return [facts[number] for number in sorted(stale)]


def reminders(db: Database, changed: Sequence[Record]) -> list[str]:
    """For the person who has just changed these."""
    ids = {one.id for fact in changed for one in (fact, *fact.others)}
    return [
        f"{SHARED_FILE} still has #{fact.id} as it was. {_remedy(db, fact)}"
        for fact in outdated(db)
        if fact.id in ids
    ]


def line_of(fact: Record) -> str:
    text = escape.one_line(redact(f"In {fact.folder}/: {fact.text}" if fact.folder else fact.text))
    # Outside backticks, Claude Code takes `@word` for a file to load.
    return "- " + re.sub(r"`[^`]*`|(?<!\S)(@[^\s`]*\w)", _as_code, text)


def _as_code(found: re.Match[str]) -> str:
    return f"`{found[1]}`" if found[1] else found[0]


def _remedy(db: Database, fact: Record) -> str:
    current = fact.id if fact.status == "live" else fact.replaced_by
    if current and all(one.project == fact.project for one in shares.of(db, [fact.id])):
        return f"`abhimem share {current}` updates it, and `share --undo` takes it out."
    return f"`abhimem share --undo {fact.id}` takes it out."


def _check(fact: Record) -> None:
    if fact.status != "live":
        verb = "keep" if fact.status == "suggested" else "restore"
        raise BadInput(f"#{fact.id} is {fact.status}. First run `abhimem {verb} {fact.id}`.")
    if not fact.project:
        raise BadInput(
            f"#{fact.id} holds everywhere, so it is yours rather than a team's. To share it all the"
            f" same, first run `abhimem move {fact.id} --project DIR`."
        )


def _checkouts(context: Context, project: str, first: list[str | None]) -> Iterator[Checkout]:
    """Those of `first` that are the project's, any that was written in, and its newest clone."""
    for folder in dict.fromkeys(filter(None, [*first, *shares.checkouts(context.db, project)])):
        found = lookup.place(context, folder)
        if found.project == project and found.place.exists and not found.is_excluded:
            yield situate.checkout_of(context, folder)
    if at := scopes.on_disk(context, project, may_ask=True):
        yield at


def _put(db: Database, rules: TeamRules, fact: Record, at: Checkout) -> Callable[[], None]:
    """Returns what notes it in the database, once the file is saved."""
    if fact.only_on not in (None, at.branch):
        raise BadInput(f"#{fact.id} holds only on the branch {fact.only_on}. Share it from there.")
    line = line_of(fact)
    earlier = [one for one in shares.with_history(db, fact.id) if one.project == fact.project]
    place = rules.remove([one.mark for one in earlier], to_rewrite=True)
    is_theirs = place is None and rules.states(line)
    if not is_theirs:
        rules.add(line, place)

    def note() -> None:
        _note_in_history(db, [fact.id, *(one.fact for one in earlier)])
        shares.retire(db, earlier)
        other_memories.add_stating(db, fact.id, fact.text, [statements.key(line[2:])])
        if not is_theirs:
            shares.put(db, [Share(fact.id, str(fact.project), mark_of(line), at.top)])

    return note


def _note_in_history(db: Database, ids: list[int]) -> None:
    for fact in rows.get(db, dict.fromkeys(ids)):
        as_it_is = {"reviewed": fact.reviewed, "affirmed_at": fact.affirmed_at}
        history.change(db, fact, "shared", PERSON, None, **as_it_is)


def _save(opened: list[TeamRules]) -> list[FileEdit]:
    edits = [FileEdit(rules.path, rules.before, rules.after) for rules in opened]
    for done, edit in enumerate(edits):
        try:
            outside.call(edit.path, partial(team_rules.save, edit.path, edit.after), _SECONDS)
        except (BadInput, OSError):
            take_back(edits[:done])
            raise
    return edits


def take_back(edits: Sequence[FileEdit]) -> None:
    for edit in edits:
        outside.call(edit.path, partial(team_rules.save, edit.path, edit.before), _SECONDS)
