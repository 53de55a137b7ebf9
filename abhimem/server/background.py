"""What the server does unasked: the sweep, and watching the vault's inbox."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from abhimem import logs
from abhimem.errors import AbhimemError
from abhimem.home import processes
from abhimem.memory import Memory

_SWEEP_SECONDS = 10
_QUIET_SECONDS = 3  # Obsidian saves every two seconds while someone types
_CHANGES: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent),
]


def start(opener: Callable[[], Memory], *, read_only: bool) -> None:
    threading.Thread(target=_Rounds(opener).run, args=(read_only,), daemon=True).start()


class _Rounds(events.FileSystemEventHandler):
    def __init__(self, opener: Callable[[], Memory]) -> None:
        self._opener = opener
        self._stirred = threading.Event()
        self._observer: BaseObserver | None = None
        self._watched: tuple[Path, int] | None = None
        self._last_error = ""

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._stirred.set()

    def run(self, read_only: bool) -> None:
        Memory.warm_up()
        costs = [0.0]
        while not read_only:
            started, changing = time.thread_time(), False
            self._stirred.clear()
            try:
                with self._opener() as memory:
                    changing = self._tend_inbox(memory)
                    memory.sweep()
            except Exception as error:
                if (message := logs.describe(error)) != self._last_error:
                    logs.log.error(message)
                self._last_error = message
            processes.reap()
            # A large memory is swept less often, so that idling takes a quarter of a percent.
            costs = [costs[-1], time.thread_time() - started]
            if self._stirred.wait(
                1 if changing else min(60, max(_SWEEP_SECONDS, 400 * min(costs)))
            ):
                time.sleep(0.5)

    def _tend_inbox(self, memory: Memory) -> bool:
        """True if a note is still being written."""
        inbox = None
        with contextlib.suppress(AbhimemError, OSError):  # `status` tells of a missing vault
            if memory.settings.vault:
                memory.inbox().mkdir(exist_ok=True)
                inbox = memory.inbox()
        self._watch(inbox)
        return bool(inbox) and memory.import_inbox(_QUIET_SECONDS)[1]

    def _watch(self, inbox: Path | None) -> None:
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
