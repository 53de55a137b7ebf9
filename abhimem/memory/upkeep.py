"""The calls that read conversations in, keep the memory up, and move it between machines."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abhimem import config
from abhimem.home import paths, processes, queue
from abhimem.jobs import status
from abhimem.memory.base import Base
from abhimem.records import Learning, Tally
from abhimem.store import database, erase, transfer, vectors

if TYPE_CHECKING:
    from abhimem.jobs.catch_up import Backlog, Progress

_QUIET_SECONDS, _MOST_WAITS = 2.0, 8


def _silent(*_: object) -> None:
    pass


class Upkeep(Base):
    def ingest(
        self, *sources: paths.AnyPath, extract: bool = True, progress: Progress = _silent
    ) -> Tally:
        """Read files or folders of conversations; with none, all of Claude Code's."""
        given = [Path(source).expanduser() for source in sources]
        given = given or [
            path for path in [Path(paths.claude_folder(), "projects")] if path.exists()
        ]
        backlog = self._backlog(background=False)
        backlog.read(given, Learning.BACKLOG if extract else Learning.DECLINED, progress)
        with self._as_worker():
            backlog.run(progress, learn=extract)
        return backlog.tally

    def work(self, *, reembed: bool = False, progress: Progress = _silent) -> Tally:
        """Wait for a running worker, then finish everything that is pending."""
        with self._as_worker():
            if reembed:
                with self._db.writing():
                    vectors.start_over(self._db)
            backlog = self._backlog(background=False)
            backlog.take_live()
            backlog.follow_sources()
            backlog.run(progress)
        return backlog.tally

    def work_quietly(self) -> None:
        """The detached worker's run, under the lock that it holds."""
        backlog = self._backlog(background=True)
        backlog.take_live()
        # Archive at once, but learn in a batch. Reading again also catches a late last line.
        for _ in range(_MOST_WAITS):
            time.sleep(_QUIET_SECONDS)
            busy = queue.handed_over(self.settings.profile)
            backlog.take_live()
            if not busy:
                break
        backlog.run(_silent)
        self._publish(copy=True)

    def sweep(self) -> None:
        """The server's round: read what no hook handed over, and wake a worker if one can help."""
        backlog = self._backlog(background=True)
        backlog.take_live()
        backlog.follow_sources()
        backlog.tidy()
        if backlog.needs_worker():
            self._wake_worker()

    def start_backfill(self) -> None:
        self._backlog(background=True).queue_backfill(Path(paths.claude_folder(), "projects"))
        self._wake_worker()

    @staticmethod
    def survey(source: Path) -> Iterator[tuple[str, str | None]]:
        """The format and the folder of each conversation file at a path. Nothing is stored."""
        from abhimem.capture import sources

        return sources.survey(source)

    def status(self) -> dict[str, Any]:
        return status.status(self._db, self.settings)

    def check(self) -> None:
        """Raises if the database is damaged or can't be written."""
        self._db.check()
        self._db.set("checked_at", int(time.time()))

    def try_model(self, job: str) -> None:
        """Raises if the model for "learning" or "embedding" gives no usable answer."""
        from abhimem.extract.judge import Judge

        if job == "embedding" and self._embedder:
            self._embedder.probe()
        elif model := self.settings.extract_model:
            Judge(self._db, self._ollama, model).label_odds("thanks, that works")

    def export(self) -> Iterator[str]:
        """The whole memory, as lines of JSON."""
        return transfer.export(self._db)

    def import_file(self, path: paths.AnyPath) -> Tally:
        """Merge an export in: all of it, or none."""
        from abhimem.reconcile.reconcile import settle_waiting

        with self._db.writing():
            tally = transfer.merge(self._db, transfer.read(Path(path)))
            tally.facts -= settle_waiting(self._db, self.settings, embedded=False)
        self._publish(copy=True)
        erase.scrub(self._db)
        tally.facts = max(0, tally.facts)
        return tally

    @classmethod
    def recover(cls, copy: paths.AnyPath) -> Tally:
        """Set a damaged database aside, and start a new one from an export."""
        entries = list(transfer.read(Path(copy)))
        try:
            with cls() as memory:
                memory.check()
                return memory.import_file(copy)
        except database.Damaged:
            database.set_aside(Path(config.load().profile))
        with cls() as memory:
            with memory._db.writing():
                tally = transfer.merge(memory._db, entries)
            memory._publish(copy=True)
        return tally

    def _backlog(self, *, background: bool) -> Backlog:
        from abhimem.jobs.catch_up import Backlog

        return Backlog(self._db, self.settings, self._publish, background=background)

    @contextmanager
    def _as_worker(self) -> Iterator[None]:
        with processes.locked(self.settings.profile, "worker"):
            yield
            self._publish(copy=True)
        if queue.handed_over(self.settings.profile):  # a hook came while we held the lock
            self._wake_worker()

    def _wake_worker(self) -> None:
        processes.start(self.settings.profile, "worker", self.settings.environment())
