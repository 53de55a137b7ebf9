"""What hooks, worker and server tell each other through small files. None holds conversation text.

A hook announces a session (its transcript and folder). The worker and the server's sweep read
whatever an announced transcript has gained, so a hand-over can be repeated or missed at no cost.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
import time

from abhimem.home import paths, projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

DAY = 86_400
SESSIONS_KEPT = 200


class Spool:
    def __init__(self, profile: paths.AnyPath) -> None:
        self.profile = os.fspath(profile)

    def path(self, *names: str) -> str:
        return os.path.join(self.profile, "spool", *names)

    def announce(self, session: str, transcript: str, folder: str) -> None:
        entry = self.path("sessions", _name(transcript[-120:]))
        # The first folder stands: the shell of a session may wander.
        if paths.read_json(entry).get("transcript") == transcript:
            os.utime(entry)
        else:
            paths.write_json(entry, {"session": session, "transcript": transcript, "cwd": folder})

    def announced(self) -> list[dict[str, Any]]:
        entries = map(paths.read_json, self._newest_first("sessions"))
        return [entry for entry in entries if "transcript" in entry]

    def prune(self, before: float) -> None:
        """Drop the notes on old sessions, all of which had been read at the time `before`."""
        for kind in ("sessions", "given"):
            for entry in self._newest_first(kind)[SESSIONS_KEPT:]:
                if modified(entry) < before:
                    paths.remove(entry)

    def _newest_first(self, kind: str) -> list[str]:
        try:
            names = [name for name in os.listdir(self.path(kind)) if not name.startswith(".")]
        except FileNotFoundError:
            return []
        return sorted((self.path(kind, name) for name in names), key=modified, reverse=True)

    def hand_over(self) -> None:
        """Flag that there is work. The flag's age tells when no worker ever comes."""
        if not self.handed_over():
            paths.write(self.path("waiting"), "")

    def handed_over(self) -> float:
        return modified(self.path("waiting"))

    def take_over(self) -> None:
        paths.remove(self.path("waiting"))

    def given(self, session: str) -> list[int] | None:
        """The ids of the facts in a session's context, or None if it never had a briefing."""
        return paths.read_json(self.path("given", _name(session))).get("ids")

    def set_given(self, session: str, ids: Iterable[int]) -> None:
        paths.write_json(self.path("given", _name(session)), {"ids": sorted(set(ids))})

    def lock(self, name: str, *, wait: bool = False) -> int | None:
        """Take a lock that the kernel frees when its holder ends. None if it is taken."""
        paths.make_private_folder(self.path())
        descriptor = os.open(self.path(f"{name}.lock"), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            os.close(descriptor)
            return None
        os.ftruncate(descriptor, 0)
        return descriptor

    @contextlib.contextmanager
    def locked(self, name: str) -> Iterator[None]:
        lock = self.lock(name, wait=True)
        try:
            yield
        finally:
            os.close(lock or -1)

    def start(self, name: str, environment: dict[str, str] | None = None) -> bool:
        """Start the worker or the server in a session of its own, unless it is running.

        The child inherits the lock, so a second one is never even started.
        """
        lock = self.lock(name)
        if lock is None:
            return False
        try:
            os.set_inheritable(lock, True)
            child = os.posix_spawn(
                sys.executable,
                [*python_command(f"abhimem.{name}"), str(lock), self.profile],
                {**os.environ, **(environment or {})},
                file_actions=[(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_RDWR, 0) for n in range(3)],
                setsid=True,
            )
            os.write(lock, str(child).encode())
            _children.append(child)
        finally:
            os.close(lock)
        return True

    def holder(self, name: str) -> int | None:
        """The id of the process that holds a lock: 0 if it left none, None if the lock is free."""
        if not os.path.exists(self.path(f"{name}.lock")):
            return None
        if (lock := self.lock(name)) is not None:
            os.close(lock)
            return None
        with open(self.path(f"{name}.lock")) as file:
            return int(file.read() or 0)

    def troubles(self) -> dict[str, dict[str, Any]]:
        """What is failing now, by job. A file, since the database may be what fails."""
        return paths.read_json(self.path("troubles.json"))

    def report(self, job: str, message: str, *, back_off: bool = True) -> None:
        now, troubles = time.time(), self.troubles()
        earlier = troubles.get(job, {"since": now, "count": 0})
        count = earlier["count"] + back_off
        troubles[job] = {
            "message": message,
            "since": earlier["since"],
            "at": now,
            "count": count,
            "retry_at": now + back_off * min(600, 5 * 2 ** min(count, 10)),
        }
        with contextlib.suppress(OSError):  # the trouble may be a full disk
            paths.write_json(self.path("troubles.json"), troubles)
            self.note_error(message)

    def note_error(self, message: str) -> None:
        paths.write_json(self.path("last-error.json"), {"message": message, "at": time.time()})

    def resolve(self, job: str) -> None:
        troubles = self.troubles()
        if troubles.pop(job, None):
            paths.write_json(self.path("troubles.json"), troubles)

    def may_try(self, job: str) -> bool:
        return bool(self.troubles().get(job, {}).get("retry_at", 0) <= time.time())

    def failing_for_a_day(self) -> str | None:
        since = {job: trouble["since"] for job, trouble in self.troubles().items()}
        since.setdefault("capture", self.handed_over() or time.time())
        overdue = (job for job in ("capture", "learning") if job in since)
        return next((job for job in overdue if since[job] < time.time() - DAY), None)


def keep_out(home: paths.AnyPath, session: str, repository: str | None = None) -> None:
    """Mark a session as never to be read, or not while `repository` is excluded."""
    mark = os.path.join(home, "kept-out", _name(session))
    if repository is None or not os.path.exists(mark):
        paths.write_json(mark, {"repository": repository})


def is_kept_out(home: paths.AnyPath, session: str, excluded: Iterable[str]) -> bool:
    mark = os.path.join(home, "kept-out", _name(session))
    if not os.path.exists(mark):
        return False
    repository = paths.read_json(mark).get("repository")
    return repository is None or projects.is_excluded(repository, excluded)


def python_command(module: str) -> list[str]:
    # -E and -P: neither a project's PYTHONPATH nor its folder may shadow our modules.
    return [sys.executable, "-E", "-P", "-m", module]


_children: list[int] = []


def reap() -> None:
    """Collect the workers that this process started and that have ended."""
    for child in list(_children):
        with contextlib.suppress(ChildProcessError):
            if not os.waitpid(child, os.WNOHANG)[0]:
                continue
        _children.remove(child)


def modified(path: paths.AnyPath) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0


def _name(text: str) -> str:
    return paths.file_name(text)[-200:] or "none"
