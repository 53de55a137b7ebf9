"""Keeping the files that show the memory in step with the database."""

from __future__ import annotations

import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING

from abhimem import logs
from abhimem.errors import BadInput
from abhimem.home import briefing, failures, files, paths
from abhimem.obsidian import note, vaults
from abhimem.records import Filter, Record
from abhimem.show import render
from abhimem.store import facts, folders, rows, transfer, vectors
from abhimem.store.database import DAILY_COPY, Database
from abhimem.text import cues

if TYPE_CHECKING:
    from abhimem.jobs.context import Context

_SHORTLIST_FACTS = 250


def changes(context: Context, *, copy: bool = False) -> list[str]:
    """Rewrite the files that are behind, and with `copy` the daily one too. Returns warnings."""
    briefing_files(context)
    _daily_copy(context.db, context.profile, now=copy)
    warnings = []
    try:
        if context.settings.vault:
            path = vaults.note_path(context.settings)
            if context.db.get("note_behind") or path not in note.written(context.db):
                note.sync(context.db, path)
    except (BadInput, OSError) as error:  # the vault may be on a disk that is unplugged
        warnings.append(logs.describe(error))
    failures.report_first(context.profile, "vault", warnings)
    return warnings


def vault_note(context: Context) -> tuple[Path, int]:
    """Write the note in the vault, asked for. Returns it, and how many facts it holds."""
    path = vaults.note_path(context.settings)
    return path, note.sync(context.db, path)


def briefing_files(context: Context) -> None:
    """Each MEMORY.md, and the shortlists that the hooks cut briefings from."""
    db, profile, limit = context.db, context.profile, context.settings.briefing_limit
    intact = all((profile / name).exists() for name in ("MEMORY.md", briefing.SHORTLIST))
    if not facts.unpublished(db) and intact and db.get("briefing_chars") == limit:
        return
    with db.writing():  # so that an older state is never written over a newer one
        behind, totals = facts.unpublished(db), facts.per_project(db)
        # What holds everywhere sets how much room each project has, and what it hides.
        if None in behind or not intact or db.get("briefing_chars") != limit:
            behind = {None, *totals}
        for project in sorted(behind & {None, *totals}, key=lambda name: name or ""):
            _write_scope(db, profile, project, totals.get(project, 0), limit)
        live = {Path(briefing.folder_of(profile, project)) for project in totals}
        for folder in set((profile / "projects").glob("*/" + briefing.SHORTLIST)):
            if folder.parent not in live:
                shutil.rmtree(folder.parent)
        files.write_json(paths.known_folders(profile), folders.known(db))
        vectors.refresh_graph(db)
        facts.mark_published(db)
        db.set("briefing_chars", limit)
        db.set("copy_behind", True)
        db.set("note_behind", True)


def _daily_copy(db: Database, profile: Path, *, now: bool) -> None:
    """Copy the facts: daily, and at once after forgetting or when asked."""
    copy = profile / DAILY_COPY
    due = now or files.modified(copy) < time.time() - failures.DAY
    if not db.get("copy_owed") and not (due and db.get("copy_behind")):
        return
    with db.writing():
        if copy.exists() or rows.count(db, "fact", Filter()):
            files.write(copy, "".join(transfer.export(db, archive=False)), durable=True)
        db.set("copy_owed", False)
        db.set("copy_behind", False)


def _write_scope(db: Database, profile: Path, project: str | None, total: int, limit: int) -> None:
    folder = Path(briefing.folder_of(profile, project))
    shortlist = {
        "project": project,
        "total": total,
        "hides": facts.hidden_in(db, project),
        "facts": [_entry(fact) for fact in facts.most_important(db, project, _SHORTLIST_FACTS)],
    }
    files.write_json(folder / briefing.SHORTLIST, shortlist)
    files.write(folder / "MEMORY.md", briefing.memory_file(profile, project, limit))


def _entry(fact: Record) -> dict[str, object]:
    is_rule = fact.category == "preference" or (
        fact.category != "task" and cues.is_standing_rule(fact.text)
    )
    return {
        "id": fact.id,
        "line": render.note(fact),
        "said_at": fact.said_at,
        "pinned": fact.pinned,
        "standing": bool(fact.pinned or is_rule),
        "until": fact.expires_at / 1000 if fact.expires_at and not fact.pinned else None,
    }
