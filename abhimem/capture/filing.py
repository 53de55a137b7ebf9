"""Deciding each turn's project and time, and whether it may be kept at all."""

import dataclasses
import os
import re
from functools import cache
from typing import NamedTuple

from abhimem.capture import claude
from abhimem.capture.reader import State
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.outside import Unreadable
from abhimem.core.records import CLOCK_SLACK_MS, Learning, Turn, now_ms
from abhimem.core.settings import Settings
from abhimem.home import notices
from abhimem.privacy.kept_back import Exchange, Exchanges
from abhimem.projects import excluded, folders, projects
from abhimem.projects.projects import Place
from abhimem.store import actions, archive, backlog, erase, mentions, tombstones
from abhimem.text import cues


class Filed(NamedTuple):
    turn: Turn
    project: str | None
    is_kept_out: bool
    answers: str | None = None  # the key of its prompt


class Filing:
    """For one read of one source. `hooked`: a hook has announced it.

    `parent` is the state of the session that a subagent's file belongs to.
    """

    def __init__(
        self,
        db: Database,
        settings: Settings,
        state: State,
        learning: Learning,
        parent: State,
        *,
        hooked: bool,
    ) -> None:
        self._db, self._settings, self._state, self._learning = db, settings, state, learning
        hooks_folder = state["folder"] if hooked else None  # not one that the session went on to
        self._locate = cache(
            lambda folder: folders.locate(db, settings, folder, hooked=folder == hooks_folder)
        )
        self._project = cache(lambda folder: folders.register(db, settings, self._locate(folder)))
        self._is_kept_out = cache(lambda session: excluded.has_session(settings, session))
        self._exchanges = Exchanges(settings, state, parent)

    def decide(self, batch: list[Turn], written_at: int) -> list[Filed]:
        """All that looks at the person's folders, and so must not hold the database's lock."""
        decided = []
        for turn in _without_future_times(batch, written_at):
            exchange = self._exchanges.follow(turn)
            if exchange.is_left_out:
                self._tell_of(turn, exchange)
                blank = dataclasses.replace(turn, role="assistant", text="", outcome=None)
                decided.append(Filed(blank, None, is_kept_out=False))  # it may still rewind
            else:
                decided.append(self._decide(turn)._replace(answers=exchange.prompt))
        return decided

    def _tell_of(self, turn: Turn, exchange: Exchange) -> None:
        if exchange.asked_by == turn.key and self._learning == Learning.LIVE:
            folder = self._folder(turn)
            if folder and not self._decide(dataclasses.replace(turn, text="")).is_kept_out:
                notices.note_left_out(self._settings.profile, self._locate(folder).project)

    def store(self, batch: list[Filed]) -> int:
        """Returns how many messages are new."""
        added = [filed for filed in batch if self._store(*filed)]
        while self._exchanges.taken_back:
            erase.exchange(self._db, self._exchanges.taken_back.pop())
        if added:
            rows.archive_changed(self._db)
        return len(added)

    def _decide(self, turn: Turn) -> Filed:
        names = turn.session, self._state["session"], self._state.get("first_row")
        if any(map(self._is_kept_out, filter(None, names))):
            return Filed(turn, None, is_kept_out=True)
        folder = self._folder(turn)
        if self._is_excluded(turn.folder, folder) or self._is_excluded(folder, None):
            return Filed(turn, None, is_kept_out=True)
        if turn.role == "command" and self._names_an_excluded_folder(turn.text):
            return Filed(turn, None, is_kept_out=True)
        if turn.role == "file" and turn.text:
            if excluded.entry_for(
                self._settings, Place(turn.text, "", turn.text, ""), on_disk=False
            ):
                return Filed(turn, None, is_kept_out=True)
            turn = dataclasses.replace(turn, text=self._from_the_top(turn.text, folder))
        # Where Claude's shell has wandered to tells nothing, unless the words point at it.
        if not cues.points_at_package(turn.text):
            turn = dataclasses.replace(turn, folder=folder)
        return Filed(turn, self._project(folder) if folder and turn.text else None, False)

    def _names_an_excluded_folder(self, command: str) -> bool:
        spelled_out = command.replace("~/", os.path.expanduser("~/"))
        entries = map(re.escape, self._settings.exclude)
        return any(re.search(rf"{entry}(?![\w.-])", spelled_out) for entry in entries)

    def _from_the_top(self, path: str, folder: str | None) -> str:
        """A file has one name in every checkout."""
        tops = (self._locate(folder).place.root, folder) if folder else ()
        # In a worktree below the main checkout, the session's own folder is the top.
        tops = tops[::-1] if "/.claude/worktrees/" in path else tops
        return next(
            (path.removeprefix(f"{top}/") for top in tops if path.startswith(f"{top}/")), path
        )

    def _is_excluded(self, folder: str | None, start: str | None) -> bool:
        if not folder or not self._settings.exclude:
            return False
        try:
            return self._locate(folder).is_excluded
        except Unreadable:
            if not start or folder == start or not projects.inside(folder, start):
                raise
        # No hook has seen this subfolder, but its real path follows from one that it has.
        real = self._locate(start).place.folder + folder.removeprefix(start)
        return bool(excluded.entry_for(self._settings, Place(real, "", real, ""), on_disk=False))

    def _folder(self, turn: Turn) -> str | None:
        if self._state["source"] != claude.SOURCE:
            return turn.folder
        # A `cd` into a subfolder doesn't change the project; moving to another folder does.
        start: str | None = self._state["folder"] or turn.folder
        self._state["folder"] = start
        if not start or not turn.folder or projects.inside(turn.folder, start):
            return start
        here, there = self._locate(turn.folder).place, self._locate(start).place
        has_left = here.exists and not projects.inside(here.folder, there.folder)
        return turn.folder if has_left else start

    def _store(
        self, turn: Turn, project: str | None, is_kept_out: bool, answers: str | None
    ) -> bool:
        is_answer = turn.role != "user" and not turn.outcome
        if is_answer and answers and tombstones.is_closed(self._db, answers):
            return False
        if turn.is_action and not is_kept_out:
            actions.add(self._db, turn, project, self._state["source"])
            return False
        learning = self._learning_of(turn)
        if is_kept_out or learning == Learning.DECLINED:
            self._state["partial"] = True
        if turn.rewinds_to is not None:
            backlog.abandon(self._db, turn.session, turn.rewinds_to, turn.said_at)
            mentions.unlearn(self._db, turn.session, turn.rewinds_to, turn.said_at)
        if is_kept_out or not turn.text:
            return False
        return archive.add(self._db, turn, project, self._state["source"], learning)

    def _learning_of(self, turn: Turn) -> Learning:
        if turn.role != "user" or turn.author == "command":
            return Learning.DONE
        if turn.author == "script" and not self._settings.learn_from_scripts:
            return Learning.DECLINED  # `ingest` comes back for it, should the setting change
        return self._learning


def _without_future_times(batch: list[Turn], written_at: int) -> list[Turn]:
    """A turn was said no later than the next one, nor than its file was written."""
    latest, clamped = min(written_at, now_ms()), []
    for turn in reversed(batch):
        if turn.said_at > now_ms() + CLOCK_SLACK_MS:
            turn = dataclasses.replace(turn, said_at=latest)
        latest = min(latest, turn.said_at)
        clamped.append(turn)
    return clamped[::-1]
