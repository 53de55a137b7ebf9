"""Keeping the files that show the memory in step with the database."""

import json
import shutil
import time
from functools import partial
from pathlib import Path
from typing import Any

from abhimem.briefing import briefing, recent_work
from abhimem.briefing.news import headline
from abhimem.core import failures, files, logs, paths, processes, vectors
from abhimem.core.context import Context
from abhimem.core.database import DAILY_COPY, Database
from abhimem.core.errors import BadInput
from abhimem.core.records import Fact, News
from abhimem.facts import endings, facts, history, mentions, render
from abhimem.guards import guards
from abhimem.instructions import clashes, shares, stated
from abhimem.integrations import export_format, obsidian
from abhimem.learn import questions
from abhimem.projects import folders
from abhimem.text import cues

_SHORTLIST_FACTS = 250
_FEW_FACTS = 300  # up to here, writing out every fact costs less than the change itself


def opened(home: "paths.AnyPath | None" = None, **settings: object) -> Context:
    """The memory, with the hooks' files brought up to date if it had to be migrated."""
    context = Context(home, **settings)
    if context.db.migrated:
        briefing_files(context)
    return context


def changes(context: Context, *, copy: bool = False) -> list[str]:
    """Rewrite the files that are behind, and with `copy` the daily one too. Returns warnings.

    In a large memory, the files that hold every fact wait until the context is closed.
    """
    briefing_files(context)
    if copy and context.db.owed("copy"):
        context.db.owe("copy now")
    if facts.count(context.db, "all") <= _FEW_FACTS:
        return whole_files(context)
    context.put_off = whole_files
    return []


def whole_files(context: Context) -> list[str]:
    """The daily copy and the vault's note. Returns warnings."""
    context.put_off = None
    _daily_copy(context.db, context.profile)
    warnings = []
    try:
        if context.settings.vault:
            path = obsidian.note_path(context.settings)
            if obsidian.note_is_behind(context.db, path):
                obsidian.write_note(context.db, path)
    except (BadInput, OSError) as error:  # the vault may be on a disk that is unplugged
        warnings.append(logs.describe(error))
    failures.report_first(context.profile, "vault", warnings)
    return warnings


def vault_note(context: Context) -> tuple[Path, int]:
    """Write the note in the vault, asked for. Returns it, and how many facts it holds."""
    path = obsidian.note_path(context.settings)
    return path, obsidian.write_note(context.db, path)


def briefing_files(context: Context) -> None:
    """Each MEMORY.md, and the shortlists that the hooks cut briefings from."""
    db, profile, limit = context.db, context.profile, context.settings.briefing_limit
    intact = all((profile / name).exists() for name in ("MEMORY.md", briefing.SHORTLIST))
    # Each is written under the lock, so that an older state never lands on a newer one.
    is_current = (db.get("briefing_chars"), db.get("guards_version")) == (limit, guards.VERSION)
    if not intact or not is_current or db.get("project_room") is None:
        with db.writing():
            written = (
                files.read_json(file) for file in profile.glob(f"projects/*/{briefing.SHORTLIST}")
            )
            facts.mark_unpublished(
                db, [None, *facts.per_project(db), *(one.get("project") for one in written)]
            )
            for project, _ in folders.known(db).values():
                db.owe("handoff", project)
            db.owe("folders")
            db.set("briefing_chars", limit)
            db.set("guards_version", guards.VERSION)
    if None in db.owed_for("briefing"):
        with db.writing():
            _write_everywhere(context)
    db.in_turns(partial(_write_project, context), filter(None, db.owed_for("briefing")))
    recent_work.write_files(context)
    if db.owed("folders"):
        with db.writing():
            files.write_json(paths.known_folders(profile), folders.known(db))
            db.settle("folders")
    if db.owed("graph"):
        with db.writing():
            vectors.refresh_graph(db)
            db.settle("graph")


def withdraw_stale_files(context: Context) -> None:
    """When they can't be rewritten, as on a full disk, no briefing is better than a wrong one."""
    recent_work.withdraw_stale_files(context)
    for project in context.db.owed_for("briefing"):
        for name in ("MEMORY.md", briefing.SHORTLIST):
            files.remove(Path(briefing.folder_of(context.profile, project), name))


def shortlist(db: Database, project: str | None) -> dict[str, Any]:
    best = facts.most_important(db, project, _SHORTLIST_FACTS)
    lines = clashes.stating_lines(db, [fact.id for fact in best])
    replaced = facts.replaced_by_each(db, [fact.id for fact in best])
    return {
        "project": project,
        "total": facts.count_live(db, project),
        "hides": facts.hidden_in(db, project),
        "limits": endings.limits_of(db, project),
        # Those that a fact's own line can't show: on what holds everywhere, or on one branch.
        "doubts": [
            {"id": fact.id, "branch": branch, "later": render.later(fact)}
            for branch in ([None, *endings.branches_with_doubts(db, project)] if project else ())
            for fact in endings.doubts_raised_in(db, project, branch)
            if branch or not fact.project
        ],
        "facts": [_entry(fact, lines[fact.id]) | {"replaces": replaced[fact.id]} for fact in best],
    }


def _for_the_hook(context: Context, project: str | None) -> dict[str, Any]:
    db, entries = context.db, guards.for_the_hook(context.db, project)
    guards.write_first_test(context.settings, project, entries)
    return shortlist(db, project) | {
        "guards": entries,
        "news": [_news_entry(db, one) for one in history.news(db, project)],
        "questions": questions.of(db, project),
        "suggested": facts.count_suggested(db, project),
    }


def _write_everywhere(context: Context) -> None:
    db, profile, limit = context.db, context.profile, context.settings.briefing_limit
    found = _for_the_hook(context, None)
    text, room = briefing.everywhere_file(found, limit)
    files.write_json(profile / briefing.SHORTLIST, found)
    files.write(profile / "MEMORY.md", text)
    # A project's files depend on these facts only for their room, and for those that it hides.
    if room != db.get("project_room"):
        facts.mark_unpublished(db, facts.per_project(db))
        db.set("project_room", room)
    hiding = facts.projects_that_hide(db)
    facts.mark_unpublished(db, [*hiding, *json.loads(db.get("projects_that_hide") or "[]")])
    db.set("projects_that_hide", json.dumps(hiding))
    _mark_written(db, None)


def _write_project(context: Context, project: str) -> None:
    db, found = context.db, _for_the_hook(context, project)
    folder = Path(briefing.folder_of(context.profile, project))
    if found["total"]:
        files.write_json(folder / briefing.SHORTLIST, found)
        files.write(folder / "MEMORY.md", briefing.project_file(found, db.get("project_room")))
    elif any(found[name] for name in ("news", "suggested", "questions", "doubts")):
        files.write_json(folder / briefing.SHORTLIST, found)
        files.remove(folder / "MEMORY.md")
    elif folder.exists():
        shutil.rmtree(folder)
    if found["hides"]:
        db.set("projects_that_hide", json.dumps(facts.projects_that_hide(db)))
    _mark_written(db, project)


def _mark_written(db: Database, project: str | None) -> None:
    db.settle("briefing", project)
    for job in ("copy", "note", "graph"):
        db.owe(job)


def _daily_copy(db: Database, profile: Path) -> None:
    """Copy the facts: daily, and at once when that is owed, as after forgetting."""
    copy = profile / DAILY_COPY
    is_old = abs(time.time() - files.modified(copy)) > failures.DAY
    if not db.owed("copy now") and not (is_old and db.owed("copy")):
        return
    with processes.locked(profile, "copy"):  # not the database's lock: this takes too long
        at_once, daily = db.owed("copy now"), db.owed("copy")
        if copy.exists() or facts.per_project(db):
            files.write(copy, "".join(export_format.export(db, archive=False)), durable=True)
        db.settle("copy now", as_of=at_once)
        db.settle("copy", as_of=daily)


def _news_entry(db: Database, one: News) -> dict[str, object]:
    ended = one.replaced if one.fact.status == "live" else [one.fact]
    return {
        "id": one.fact.id,
        "at": one.at / 1000,
        "said_in": one.said_in,
        "session": mentions.last_session(db, one.fact.replaced_by or one.fact.id),
        "retires": bool(ended) or one.action == "restored",
        "headline": headline(one, was_shared=bool(shares.of(db, [old.id for old in ended]))),
    }


def _entry(fact: Fact, stating_lines: list[str]) -> dict[str, object]:
    is_rule = fact.category == "preference" or (
        fact.category != "task" and cues.is_standing_rule(fact.text)
    )
    return {
        "id": fact.id,
        "session": fact.session,
        "line": render.note(fact),
        # CLAUDE.md may say the fact, but not that it is in doubt.
        "keys": [] if fact.doubt else sorted({stated.key(fact.text), *stating_lines}),
        "said_at": fact.said_at,
        "pinned": fact.pinned,
        "confirmed": fact.confirmed,
        "standing": bool(fact.pinned or is_rule),
        "until": fact.expires_at / 1000 if fact.expires_at and not fact.pinned else None,
    }
