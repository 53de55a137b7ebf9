"""Commands that set abhimem up, run it and check it."""

from __future__ import annotations

import sys

import click

from abhimem.cli.base import as_json, cli, opened, progress, say, show, warn

_PORT = click.option("--port", type=click.IntRange(1, 65535), help="The server's port.")
_HOST = click.option("--host", help="The address that the server binds to.")


@cli.command()
@click.option("--codex", is_flag=True, help="Also wire OpenAI's Codex CLI.")
@click.option("--no-service", is_flag=True, help="Register the server, but don't start it.")
@click.option("--no-pull", is_flag=True, help="Download no models.")
@click.option("--no-backfill", is_flag=True, help="Leave the transcripts already on disk unread.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--vault", metavar="DIR", help="An Obsidian vault to keep in step.")
@_HOST
@_PORT
def install(
    codex: bool, no_service: bool, no_pull: bool, no_backfill: bool, dry_run: bool, **flags: object
) -> None:
    """Set up the hooks, the MCP entry, the models and the service."""
    from abhimem.install import program
    from abhimem.install.steps import Installer

    program.leave_a_cache(sys.argv[2:])

    def ask(question: str, default: bool) -> bool:
        return click.confirm(question, default, err=True)

    on_terminal = sys.stdin.isatty() and sys.stderr.isatty()
    installer = Installer(flags, say, ask if on_terminal else None, progress, with_codex=codex)
    if not installer.install(
        service=not no_service, pull=not no_pull, backfill=not no_backfill, dry_run=dry_run
    ):
        raise SystemExit(1)


@cli.command()
def upgrade() -> None:
    """Install the newest from wherever this one came from."""
    from abhimem.install import program

    program.upgrade(say)


@cli.command()
@click.option("--purge", is_flag=True, help="Also delete the memory, and this program.")
def uninstall(purge: bool) -> None:
    """Remove what install added. The memory stays."""
    from abhimem.install import removal

    removal.uninstall(say, purge=purge)


@cli.command()
@as_json
def doctor(as_json: bool) -> None:
    """Try each link, and say how to mend the broken ones."""
    from abhimem.install.doctor import examine

    checks = list(examine())
    lines = (f"{check.state:5} {check.name}: {check.detail}" for check in checks)
    kept = all(check.state != "FAIL" for check in checks)
    verdict = "Memory is being kept." if kept else "Memory is NOT being kept."
    show(as_json, [check._asdict() for check in checks], "\n".join([*lines, verdict]))
    if not kept:
        raise SystemExit(1)


@cli.command()
@as_json
def status(as_json: bool) -> None:
    """Show counts, the backlog and what is failing."""
    from abhimem.facts import render
    from abhimem.install import upgrade
    from abhimem.install.status import summary

    with opened() as context:
        found = summary(context)
    if gone := upgrade.missing_program():
        found["problems"]["hooks"] = gone
    rows = [
        *render.status_rows(found),
        *((f"! {job}", text) for job, text in found["problems"].items()),
    ]
    show(as_json, found, "\n".join(f"{name + ':':14}{value}" for name, value in rows))


@cli.command()
def demo() -> None:
    """Show the whole loop in a throwaway home."""
    from abhimem.install.doctor import run_demo

    run_demo(say)


@cli.command()
@click.option("--stdio", is_flag=True, help="Speak MCP on standard input and output.")
@_HOST
@_PORT
@click.option("--read-only", is_flag=True, help="Offer nothing that writes.")
@click.option("--user-id", help="Whose memory to serve.")
@click.option("--agent-id", help="Which agent's memory to serve.")
def serve(stdio: bool, read_only: bool, **flags: object) -> None:
    """Run the server in the foreground."""
    from abhimem.server import app

    app.serve(flags, stdio=stdio, read_only=read_only, announce=warn)


@cli.command()
@click.option("--no-browser", is_flag=True, help="Only print the sign-in URL.")
@as_json
def ui(no_browser: bool, as_json: bool) -> None:
    """Open the review page."""
    import webbrowser

    from abhimem.core import config
    from abhimem.install import service

    url = service.sign_in_url(config.load())
    show(as_json, {"url": url}, url)
    if not no_browser:
        webbrowser.open(url)


@cli.command()
@click.argument("folder", metavar="DIR")
@click.option("--undo", is_flag=True, help="Let it back in.")
def exclude(folder: str, undo: bool) -> None:
    """Keep a folder, its subfolders and its worktrees out."""
    from abhimem.projects import exclude

    if undo:
        say(f"{exclude.undo(folder)} is no longer excluded.")
    else:
        path = exclude.add(folder)
        say(f"{path} is excluded. `abhimem forget --project DIR` erases what is stored of it.")
