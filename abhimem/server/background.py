"""What the server does unasked: the sweep, and watching the vault's inbox."""

import contextlib
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from abhimem.core import logs, outside, processes
from abhimem.core.context import Context
from abhimem.core.errors import AbhimemError
from abhimem.integrations import obsidian, obsidian_inbox
from abhimem.learn import catch_up
from abhimem.recall import search

_SWEEP_SECONDS, _LONGEST_PAUSE = 10, 60
_IDLE_SHARE = 0.0025  # of a core: a large memory is swept less often, to stay within it
_QUIET_SECONDS = 3  # Obsidian saves every two seconds while someone types
_CHANGES: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent),
]


def start(opener: Callable[[], Context], *, read_only: bool) -> None:
    threading.Thread(target=_Rounds(opener).run, args=(read_only,), daemon=True).start()


class _Rounds(events.FileSystemEventHandler):
    def __init__(self, opener: Callable[[], Context]) -> None:
        self._opener = opener
        self._stirred = threading.Event()
        self._observer: BaseObserver | None = None
        self._watched: tuple[Path, int] | None = None
        self._last_error = ""

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._stirred.set()

    def run(self, read_only: bool) -> None:
        search.warm_up()
        costs = [0.0]
        while not read_only:
            started, changing = time.thread_time(), False
            self._stirred.clear()
            try:
                with self._opener() as context:
                    changing = self._import_notes(context)
                    catch_up.sweep(context)
            except Exception as error:
                if (message := logs.describe(error)) != self._last_error:
                    logs.log.error(message)
                self._last_error = message
            processes.reap()
            costs = [costs[-1], time.thread_time() - started]
            pause = min(_LONGEST_PAUSE, max(_SWEEP_SECONDS, min(costs) / _IDLE_SHARE))
            if self._stirred.wait(1 if changing else pause):
                time.sleep(0.5)  # one save gives several events

    def _import_notes(self, context: Context) -> bool:
        """True if a note is still being written."""
        inbox = None
        with contextlib.suppress(AbhimemError, OSError):  # `status` tells of a missing vault
            if context.settings.vault:
                inbox = obsidian.inbox_path(context.settings)
                outside.call(inbox, partial(self._watch, inbox))
        if not inbox:
            self._watch(None)
        return bool(inbox) and obsidian_inbox.from_inbox(context, _QUIET_SECONDS)[1]

    def _watch(self, inbox: Path | None) -> None:
        if inbox:
            inbox.mkdir(exist_ok=True)
        wanted = (inbox, inbox.stat().st_ino) if inbox else None
        if wanted == self._watched:
            return
        if self._observer:
            self._observer.stop()
        self._observer, self._watched = None, wanted
        if inbox:
            with contextlib.suppress(OSError):  # out of watches: each round looks anyway
                observer = Observer()
                observer.schedule(self, str(inbox), recursive=True, event_filter=_CHANGES)
                observer.start()
                self._observer = observer
