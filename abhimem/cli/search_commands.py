"""Commands that read the memory."""

from __future__ import annotations

import sys
from typing import BinaryIO

import click

from abhimem.cli import base
from abhimem.cli.base import BUDGET, COUNT, KIND, as_json, cli, dicts, opened, show, warn


@cli.command()
@click.argument("query")
@click.option("--limit", type=click.IntRange(1, 1 << 30), default=10, show_default=True)
@click.option("--budget", type=BUDGET, help="The most tokens to print.")
@click.option("--kind", type=KIND, default="all", show_default=True)
@click.option("--session", metavar="ID", help="Search one conversation.")
@base.project
@click.option("--all-projects", is_flag=True, help="Search every project.")
@as_json
def recall(
    query: str,
    limit: int,
    budget: int | None,
    kind: str,
    session: str | None,
    project: str | None,
    all_projects: bool,
    as_json: bool,
) -> None:
    """Search this folder's project and what holds everywhere."""
    from abhimem.recall import search

    if project and all_projects:
        raise click.UsageError("Give --project or --all-projects, not both.")
    with opened() as context:
        # To name a session is to ask for it, whichever project it is of.
        folder = project or (None if all_projects or session else base.here())
        is_plain = kind == "all" and not as_json and not session
        if is_plain and (work := search.work_asked_for(context, query, folder, budget)):
            show(as_json, None, work)
            return
        hits = search.recall(
            context,
            query,
            limit,
            kind,
            project=folder,
            session=session,
            with_actions=kind == "all" and not as_json,
        )
        notes = search.notes(context, query, folder) if is_plain else []
        show(as_json, dicts(hits.value), search.as_text(context, hits, query, budget, notes))
    warn(*hits.warnings)


@cli.command("list")
@click.option("--category", help=base.CATEGORY_HELP)
@click.option("--kind", type=KIND, default="fact", show_default=True)
@click.option("--limit", type=COUNT, default=50, show_default=True, help="0 is everything.")
@click.option("--offset", type=COUNT, default=0)
@click.option("--history", is_flag=True, help="Add replaced and dismissed facts.")
@click.option("--suggested", is_flag=True, help="The suggestions instead, likeliest first.")
@base.project
@as_json
def list_(
    category: str | None,
    kind: str,
    limit: int,
    offset: int,
    history: bool,
    suggested: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """List facts, newest first."""
    from abhimem.facts import browse, render

    with opened() as context:
        found = browse.records(
            context,
            category=category,
            kind=kind,
            limit=limit,
            offset=offset,
            history=history,
            suggested=suggested,
            project=project,
        )
    show(as_json, dicts(found), "\n".join(map(render.line, found)))
    if not as_json and not found:
        warn("Nothing to list.")
    elif not as_json and len(found) == limit:
        warn(f"There may be more: --offset {offset + limit}")


@cli.command()
@base.project
@as_json
def briefing(project: str | None, as_json: bool) -> None:
    """Print what a new session here is given."""
    from abhimem.facts import browse

    with opened() as context:
        text = browse.session_briefing(context, project or base.here())
    show(as_json, {"text": text, "limit": context.settings.briefing_chars}, text)
    if not text:
        warn("A new session here is given nothing.")


@cli.command()
@click.argument("id", required=False)
@click.option(
    "--limit", type=COUNT, help="0 is everything. By default 20 sessions, or all messages."
)
@click.option("--offset", type=COUNT, default=0)
@click.option("--since", metavar="WHEN", help="A digest of the work since 7d, or since a date.")
@base.project
@as_json
def sessions(
    id: str | None,
    since: str | None,
    limit: int | None,
    offset: int,
    project: str | None,
    as_json: bool,
) -> None:
    """List past conversations, print one, or sum up the last days."""
    from abhimem.briefing import recent_work
    from abhimem.facts import browse, render
    from abhimem.projects import lookup

    with opened() as context:
        if since and not id:
            start, name = recent_work.since(since), lookup.project(context, project)
            days = recent_work.digest(context, start, None, name)
            show(as_json, [day.as_dict() for day in days], recent_work.digest_text(days))
            return
        if id:
            session, messages = browse.session(context, id, limit or 0, offset, project)
            show(
                as_json,
                dicts(messages),
                render.conversation(session, messages, offset, sys.maxsize),
            )
            return
        selection = browse.select(context, project)
        found = browse.sessions(context, selection, 20 if limit is None else limit, offset)
    show(as_json, [one.as_dict() for one in found], "\n".join(map(render.session_line, found)))
    if not found and not as_json:
        warn("No conversations are archived.")


@cli.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--budget", type=BUDGET, required=True, help="The most tokens to print.")
@click.option("--query", default="", help="Keep what answers this.")
@as_json
def fit(file: BinaryIO, budget: int, query: str, as_json: bool) -> None:
    """Cut a long document or log to a budget."""
    from abhimem.core import outside
    from abhimem.core.errors import BadInput
    from abhimem.core.records import MAX_TEXT_CHARS
    from abhimem.recall import search

    data = file.read(4 * MAX_TEXT_CHARS + 1)
    if len(data) > 4 * MAX_TEXT_CHARS:
        raise BadInput(f"The most that fit takes is {MAX_TEXT_CHARS:,} characters: split the file.")
    text = search.fit(outside.as_saved(data), budget, query)
    show(as_json, {"text": text}, text)
