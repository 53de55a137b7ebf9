"""The command that changes where facts hold."""

import click

from abhimem.cli import base
from abhimem.cli.base import ID, after_warning, as_json, opened, show


@click.command()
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


COMMANDS = [move]
