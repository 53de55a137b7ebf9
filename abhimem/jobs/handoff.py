"""Keeping each project's recent work in a file, from which the hook takes the handoff."""

from typing import Any

from abhimem.capture import archive
from abhimem.core import files
from abhimem.core.context import Context
from abhimem.home import handoff
from abhimem.recall import work
from abhimem.show import handoff as shown

_MOST_OF_THE_BRIEFING = 1 / 3


def entries(context: Context, project: str) -> list[dict[str, Any]]:
    most = min(handoff.MOST_CHARS, int(context.settings.briefing_limit * _MOST_OF_THE_BRIEFING))
    return [
        {"session": one.session, "at": one.ended_at / 1000, "branch": one.branch}
        | {"is_real": one.is_real, "text": shown.text(one, most - len(handoff.HEADING))}
        for one in work.recent(context.db, project)
    ]


def write_files(context: Context) -> None:
    def write(project: str) -> None:
        file = handoff.file(context.profile, project)
        if found := entries(context, project):
            files.write_json(file, {"project": project, "entries": found})
        else:
            files.remove(file)
        archive.mark_handoff(context.db, project, is_stale=False)

    context.db.in_turns(write, archive.stale_handoffs(context.db))


def withdraw_stale_files(context: Context) -> None:
    for project in archive.stale_handoffs(context.db):
        files.remove(handoff.file(context.profile, project))
