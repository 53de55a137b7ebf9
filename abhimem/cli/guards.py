"""The commands that list and set guards."""

import click

from abhimem.cli import base
from abhimem.cli.base import ID, after_warning, as_json, opened, show, warn


@click.command()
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


@click.command()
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


COMMANDS = [guards, guard]
