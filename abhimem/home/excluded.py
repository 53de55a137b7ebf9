"""The folders and the sessions that the person keeps out of the memory."""

from __future__ import annotations

import os

from abhimem.home import files, paths, projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from abhimem.home.settings import Settings


def has_folder(settings: Settings, folder: str) -> bool:
    """Whether a folder, or the repository that it is a worktree of, lies in an excluded one."""
    tops = [projects.real(top) for top in settings.exclude]
    if not tops:
        return False
    folder = projects.real(folder)
    places = folder, projects.identify(folder).root
    return any(projects.inside(place, top) for place in places for top in tops)


def has_session(settings: Settings, session: str) -> bool:
    mark = _mark(settings, session)
    if not os.path.exists(mark):
        return False
    repository = files.read_json(mark).get("repository")
    return repository is None or has_folder(settings, repository)


def add_session(settings: Settings, session: str, repository: str | None = None) -> None:
    """Mark a session as never to be read, or not while `repository` is excluded."""
    mark = _mark(settings, session)
    if repository is None or not os.path.exists(mark):
        files.write_json(mark, {"repository": repository})


def _mark(settings: Settings, session: str) -> str:
    return os.path.join(settings.home, "kept-out", paths.session_file_name(session))
