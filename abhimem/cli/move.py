"""The command that changes where facts hold."""

import click

from abhimem.cli import base
from abhimem.cli.base import ID, after_warning, as_json, opened, show


@click.command()
@click.argument("id", type=ID)
@base.project
@click.option("--everywhere", is_flag=True, help="Make it hold in every project.")
@as_json
def move(id: int, project: str | None, everywhere: bool, as_json: bool) -> None:
    """Move a fact to a project, or everywhere."""
    from abhimem.jobs import change
    from abhimem.show import render

    if bool(project) == everywhere:
        raise click.UsageError("Give either --project DIR or --everywhere.")
    with opened() as context:
        fact = after_warning(change.move(context, id, project or None))
    show(as_json, fact.as_dict(), f"Moved {render.line(fact)}")


COMMANDS = [move]
