"""Commands that move conversations and memories in and out."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from abhimem.cli import base
from abhimem.cli.base import as_json, cli, conclude, opened, progress, show, warn
from abhimem.core import files

if TYPE_CHECKING:
    from abhimem.core.records import Tally


def _added(tally: Tally) -> str:
    from abhimem.facts.render import count

    return f"Added {count(tally.messages, 'message')} and {count(tally.facts, 'fact')}."


@cli.command()
@click.argument("sources", metavar="[PATH]...", nargs=-1)
@click.option("--no-extract", is_flag=True, help="Archive and embed, but learn no facts.")
@as_json
def ingest(sources: tuple[str, ...], no_extract: bool, as_json: bool) -> None:
    """Read conversations; with no path, all of Claude Code's."""
    from abhimem.learn import catch_up

    try:
        with opened() as context, progress() as update:
            tally = catch_up.ingest(context, sources, extract=not no_extract, progress=update)
    except KeyboardInterrupt:
        raise click.ClickException("Stopped. Run it again to go on from here.") from None
    conclude(as_json, tally, _added(tally))


@cli.command()
@click.option("--reembed", is_flag=True, help="Make every vector again.")
@as_json
def work(reembed: bool, as_json: bool) -> None:
    """Finish everything that is pending, now."""
    from abhimem.learn import catch_up

    with opened() as context, progress() as update:
        tally = catch_up.work(context, reembed=reembed, progress=update)
    conclude(as_json, tally, _added(tally))


@cli.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@base.project
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def export(file: str, project: str | None) -> None:
    """Write the whole memory, or one project's, as JSON Lines."""
    from abhimem.integrations import backup

    with opened() as context:
        lines = backup.export(context, project)
        if file == "-":
            sys.stdout.writelines(lines)
            return
        if os.path.realpath(file).startswith(
            os.path.realpath(Path(context.settings.profile, "memory.db"))
        ):
            raise click.UsageError("That is the memory itself. Export to another file.")
        if os.path.exists(file) and not os.path.isfile(file):  # a device or a pipe
            with open(file, "w") as target:
                target.writelines(lines)
            return
        if not os.path.isdir(os.path.dirname(file) or "."):
            raise click.ClickException(f"There is no folder for {file}. Make it first.")
        files.replace(file, map(str.encode, lines), durable=True)  # a failure keeps the last one
    warn(f"Wrote {file}. `abhimem forget` does not reach it.")


@cli.command("import")
@click.argument("file")
@click.option("--recover", is_flag=True, help="First set a damaged database aside.")
@as_json
def import_(file: str, recover: bool, as_json: bool) -> None:
    """Merge an export into this memory."""
    from abhimem.integrations import backup

    if recover:
        tally = backup.recover(file)
        warn("`abhimem ingest` reads the conversations again that are still on disk.")
    else:
        with opened() as context:
            tally = backup.import_file(context, file)
    conclude(as_json, tally, _added(tally))


@cli.command()
@click.argument("folder", required=False)
@click.option(
    "--drop", metavar="MACHINE", help="Take in a machine that is gone, and delete its files."
)
@as_json
def sync(folder: str | None, drop: str | None, as_json: bool) -> None:
    """Exchange memory with your other machines, through a folder that they share."""
    from abhimem.sync.exchange import Sync

    with opened() as context:
        if not (folder := folder or context.settings.sync_folder):
            raise click.UsageError("Give a FOLDER that your machines share, or set `sync_folder`.")
        is_first = not context.db.get("machine")
        tally = (done := Sync(context, os.path.abspath(os.path.expanduser(folder)))).run(drop)
    lines = [f"{_added(tally)} This machine is {done.name}."]
    lines += [f"{name} {standing}." for name, standing in done.standing.items()]
    if set(done.standing.values()) - {"is up to date"}:
        lines.append("If one is gone for good: `abhimem sync FOLDER --drop MACHINE`.")
    if is_first:
        warn(f"What is in {folder} is not encrypted, and its carrier may keep old versions of it.")
    warn(*tally.warnings)
    show(as_json, vars(tally) | {"machine": done.name, "others": done.standing}, "\n".join(lines))


@cli.group()
def obsidian() -> None:
    """Exchange notes with an Obsidian vault."""


@obsidian.command("sync")
@as_json
def write_note(as_json: bool) -> None:
    """Write Claude Memory.md in the vault."""
    from abhimem.briefing import publish
    from abhimem.facts import render

    with opened() as context:
        note, facts = publish.vault_note(context)
    show(as_json, {"note": str(note), "facts": facts}, render.synced(note, facts))


@obsidian.command("import")
@as_json
def take_in(as_json: bool) -> None:
    """Take in the notes in the vault's Memory Inbox."""
    from abhimem.facts import render
    from abhimem.integrations import obsidian, obsidian_inbox

    with opened() as context:
        tally, _ = obsidian_inbox.from_inbox(context)
        conclude(as_json, tally, render.imported(tally, obsidian.inbox_path(context.settings)))
