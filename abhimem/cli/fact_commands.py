"""Commands that store and change facts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from abhimem.cli import base
from abhimem.cli.base import ID, after_warning, as_json, cli, dicts, opened, show, warn

if TYPE_CHECKING:
    from abhimem.core.records import Fact


def _changed(as_json: bool, verb: str, fact: Fact) -> None:
    show(as_json, fact.as_dict(), _change(verb, fact))


def _change(verb: str, fact: Fact) -> str:
    from abhimem.facts import render

    retired = "".join(f"\nIt replaced {render.line(old)}" for old in fact.others)
    return f"{verb} {render.line(fact)}{retired}"


@cli.command()
@click.argument("text")
@click.option("--category", default="general", help=base.CATEGORY_HELP)
@click.option("--source", default="manual", help="Where it comes from.")
@base.project
@as_json
def remember(text: str, category: str, source: str, project: str | None, as_json: bool) -> None:
    """Store a fact. Without --project, it holds everywhere, unless it says "this repo"."""
    from abhimem.facts import remember, render

    with opened() as context:
        project = project or remember.meant_by(context, text, base.here())
        fact = after_warning(remember.remember(context, text, category, source, project))
    show(as_json, fact.as_dict(), render.outcome(fact))


@cli.command()
@click.argument("id", type=ID)
@as_json
def why(id: int, as_json: bool) -> None:
    """Show where a fact came from, and what it replaced."""
    from abhimem.facts import browse
    from abhimem.facts.render import provenance

    with opened() as context:
        found = browse.why(context, id)
    show(as_json, found.as_dict(), provenance(found))


@cli.command()
@click.argument("id", type=ID)
@click.argument("text")
@click.option("--category", help=base.CATEGORY_HELP)
@as_json
def edit(id: int, text: str, category: str | None, as_json: bool) -> None:
    """Reword a fact. The old wording stays in its history."""
    from abhimem.facts import change

    with opened() as context:
        _changed(as_json, "Edited", after_warning(change.edit(context, id, text, category)))


@cli.command()
@click.argument("id", type=ID)
@click.option("--undo", is_flag=True, help="Unpin it.")
@as_json
def pin(id: int, undo: bool, as_json: bool) -> None:
    """Put a fact first in the briefing."""
    from abhimem.facts import change

    with opened() as context:
        _changed(
            as_json,
            "Unpinned" if undo else "Pinned",
            after_warning(change.pin(context, id, pinned=not undo)),
        )


@cli.command()
@click.argument("ids", metavar="ID...", type=ID, nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Make them suggestions again.")
@as_json
def keep(ids: tuple[int, ...], undo: bool, as_json: bool) -> None:
    """Make suggestions live."""
    from abhimem.facts import change

    with opened() as context:
        facts = after_warning(change.undo_keep(context, ids) if undo else change.keep(context, ids))
    verb = "Only suggested:" if undo else "Kept"
    show(as_json, dicts(facts), "\n".join(_change(verb, fact) for fact in facts))


@cli.command()
@click.argument("ids", metavar="ID...", type=ID, nargs=-1, required=True)
@as_json
def dismiss(ids: tuple[int, ...], as_json: bool) -> None:
    """Take facts or suggestions out of use. `restore` brings them back."""
    from abhimem.facts import change, render

    with opened() as context:
        facts, lines = after_warning(change.dismiss(context, ids)), []
    for fact in facts:
        lines.append(f"Dismissed {render.line(fact, 300)}")
        lines += [f"  In use again: {render.line(old, 300)}" for old in fact.others]
    show(as_json, dicts(facts), "\n".join(lines))


@cli.command()
@click.argument("id", type=ID)
@click.option("--keep-both", is_flag=True, help="Leave the fact that replaced it live too.")
@as_json
def restore(id: int, keep_both: bool, as_json: bool) -> None:
    """Bring a replaced or dismissed fact back."""
    from abhimem.facts import change

    with opened() as context:
        _changed(
            as_json, "Restored", after_warning(change.restore(context, id, keep_both=keep_both))
        )


@cli.command()
@click.argument("id", type=ID, required=False)
@as_json
def undo(id: int | None, as_json: bool) -> None:
    """Take back the last thing learned here, or the one that a notice names."""
    from abhimem.briefing.news import undone
    from abhimem.facts.change import undo

    with opened() as context:
        fact = after_warning(undo(context, base.here(), id))
    show(as_json, fact.as_dict(), undone(fact))


@cli.command()
@click.argument("ids", metavar="[ID]...", type=ID, nargs=-1)
@click.option("--session", metavar="ID", help="A whole conversation, and its facts.")
@base.project
@as_json
def forget(ids: tuple[int, ...], session: str | None, project: str | None, as_json: bool) -> None:
    """Erase facts or messages for good."""
    from abhimem.facts import render
    from abhimem.privacy import forget

    if len([given for given in (ids, session, project) if given]) != 1:
        raise click.UsageError("Give ids, or --session ID, or --project DIR.")
    with opened() as context:
        if session:
            erased = forget.session(context, session)
        elif project:
            erased = forget.project(context, project)
        else:
            erased = forget.records(context, ids)
    named = {"still_in": dicts(erased.still_in), "given_back": dicts(erased.given_back)}
    show(as_json, vars(erased) | named, render.erased(erased))
    base.warn(*erased.warnings)


@cli.command()
@click.argument("ids", metavar="ID...", type=ID, nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Take their lines out again.")
@as_json
def share(ids: tuple[int, ...], undo: bool, as_json: bool) -> None:
    """Put project facts into .claude/rules/abhimem.md, for you to commit."""
    from abhimem.facts import render
    from abhimem.instructions import share

    with opened() as context:
        edits = after_warning((share.unshare if undo else share.share)(context, ids, base.here()))
    found = [{"file": str(edit.path), "changed": edit.before != edit.after} for edit in edits]
    show(as_json, found, "\n".join(map(render.shared, edits)))


# --- The command that changes where facts hold.


@cli.command()
@click.argument("id", type=ID, required=False)
@click.option("--from", "old", metavar="OLD", help="A project's name, or the folder that it had.")
@base.project
@click.option("--everywhere", is_flag=True, help="Make it hold in every project.")
@as_json
def move(
    id: int | None, old: str | None, project: str | None, everywhere: bool, as_json: bool
) -> None:
    """Move a fact, or a project's whole memory.

    With --from, all of OLD's facts and conversations go to the project, and any folder that OLD
    still has is part of that project from then on.

    \b
    abhimem move 12 --everywhere
    abhimem move --from ~/code/old-name --project ~/code/shop
    """
    if id is not None and old is None:
        _move_fact(id, project, everywhere, as_json)
    elif id is not None or not old:
        raise click.UsageError("Give either a fact's ID, or --from OLD for a whole project.")
    elif everywhere or not project:
        raise click.UsageError("A whole project can only go to another one. Give --project DIR.")
    else:
        _move_project(old, project, as_json)


def _move_fact(id: int, project: str | None, everywhere: bool, as_json: bool) -> None:
    from abhimem.facts import change, render

    if bool(project) == everywhere:
        raise click.UsageError("Give either --project DIR or --everywhere.")
    with opened() as context:
        fact = after_warning(change.move(context, id, project or None))
    show(as_json, fact.as_dict(), f"Moved {render.line(fact)}")


def _move_project(old: str, new: str, as_json: bool) -> None:
    from abhimem.projects import move_project

    with opened() as context:
        moved = after_warning(move_project.move(context, old, new))
    text = (
        f"Moved {moved.old} to {moved.project}. Facts: {moved.facts:,}, of which"
        f" {moved.repeats:,} merged as repeats. Messages: {moved.messages:,}."
    )
    if not moved.facts and not moved.messages:
        text = f"Nothing was left to move: {old} is part of {moved.project}."
    show(as_json, moved._asdict(), text)


# --- The commands that list and set guards.


@cli.command()
@base.project
@as_json
def guards(project: str | None, as_json: bool) -> None:
    """List the rules here that stop a tool call."""
    from abhimem.facts import browse, render

    with opened() as context:
        found = browse.guards_in(context, project or base.here())
    lines = (f"{render.line(one.fact, 300)}\n  {render.guard(one)}" for one in found)
    show(as_json, [one.as_dict() for one in found], "\n".join(lines))
    if not context.settings.guards:
        warn("None of them fires, since the setting `guards` is false.")
    elif not found and not as_json:
        warn("No fact here forbids a command or a path. `abhimem guard ID` gives one a guard.")


@cli.command()
@click.argument("id", type=ID)
@click.option("--command", "commands", metavar="WORDS", multiple=True, help='As "git push -f".')
@click.option(
    "--path", "paths", metavar="GLOB", multiple=True, help="Files that are not to be edited."
)
@click.option("--off", is_flag=True, help="Switch it off. The fact stays.")
@click.option("--on", is_flag=True, help="Switch it on again.")
@click.option("--strict", is_flag=True, help="Ask you each time, instead of stopping Claude once.")
@as_json
def guard(
    id: int,
    commands: tuple[str, ...],
    paths: tuple[str, ...],
    off: bool,
    on: bool,
    strict: bool,
    as_json: bool,
) -> None:
    """Set what a fact's guard stops."""
    from abhimem.facts import change, render

    if off == bool(commands or paths or on or strict):
        raise click.UsageError(
            "Give --command WORDS, --path GLOB, --strict or --on, or else --off."
        )
    mode = "off" if off else "strict" if strict else "on"
    with opened() as context:
        found = after_warning(change.guard(context, id, mode, commands, paths))
    show(as_json, found.as_dict(), f"{render.line(found.fact, 300)}\n  {render.guard(found)}")
