"""What `exclude` keeps from leaving this machine, and from arriving."""

from functools import cache, cached_property, partial
from pathlib import Path

from abhimem.core import outside
from abhimem.core.context import Context
from abhimem.projects import folders, lookup, projects
from abhimem.sync.versions import Json

_CLONES = (".git", "*/.git", "*/*/.git", "*/*/*/.git")


class KeptOut:
    """For one sync, since it remembers its answers."""

    def __init__(self, context: Context) -> None:
        self._context, self._tops = context, list(map(projects.real, context.settings.exclude))
        self.has_project, self.has_session = cache(self._has_project), cache(self._has_session)

    def others_of(self, lines: list[Json]) -> list[Json]:
        """Without an excluded folder's facts, nor what was said there of any other."""
        withheld = set()
        for line in (one for one in lines if one["entry"]):
            entry, is_fact = line["entry"], "wordings" in line
            was_said_there = self.has_session(entry.get("session")) and not entry.get("moved")
            if was_said_there or self.has_project(entry.get("project")):
                withheld.add(line["of"] if is_fact else line["name"])
        return [one for one in lines if not withheld & {one["of"], one["name"]}]

    def _has_project(self, project: str | None) -> bool:
        if not project or not self._tops:
            return False
        name = projects.rebased(project, "~", projects.real("~"))
        if name.startswith("/") or folders.has(self._context.db, name):
            return lookup.is_project_off(self._context, name)
        return name in self._never_seen

    def _has_session(self, session: str | None) -> bool:
        """It may have been held in an excluded part of a project."""
        sql = "SELECT DISTINCT cwd FROM records WHERE session = ? AND kind = 'message'"
        held_in = self._context.db.column(sql, session) if session and self._tops else ()
        return any(projects.inside(cwd or "", top) for cwd in held_in for top in self._tops)

    @cached_property
    def _never_seen(self) -> set[str]:
        """A clone that was excluded from the start is in no record, so the disk must name it."""

        def clones_in(top: str) -> list[str]:
            found = (git.parent for pattern in _CLONES for git in Path(top).glob(pattern))
            return [projects.identify(str(folder)).name for folder in found]

        return {name for top in self._tops for name in outside.call(top, partial(clones_in, top))}
