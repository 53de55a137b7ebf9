"""Opening the file, transactions, and SQLite's failures as messages with a remedy."""

import itertools
import json
import math
import os
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import apsw

from abhimem.core import files
from abhimem.core.errors import StoreError
from abhimem.core.records import T
from abhimem.migrations import schema

Job = Literal[
    "briefing",  # write a project's MEMORY.md and shortlist
    "handoff",  # write a project's candidates for the handoff
    "folders",  # write the known folders for the hook
    "copy",  # write the daily copy, once it is a day old
    "copy now",
    "note",  # write the Obsidian note. It stays owed: each note keeps the token that it has seen
    "graph",  # choose the vectors that notesgraph sees
    "scrub",  # clear erased words from the indexes and the log
    "rescope",  # these two are of migrations/rejudge.py
    "revive",
    "sync",  # give a fact's or a session's changes a version. All of these name that, not a project
    "sync mark",  # see which facts a new tombstone spares
    "sync file",  # write one of our files in the sync folder
    "sync erase",  # erase what another machine's tombstones cover
    "sync compare",  # compare a fact that has arrived with this machine's
    "sync circle",  # see that a changed fact has not replaced its own replacement
]
DAILY_COPY = Path("backups", "facts.jsonl")
AMONG = "IN (SELECT value FROM json_each(?))"
_BUSY_SECONDS = 30
_TURN_SECONDS = 0.2  # of writing, before a gap that is long enough for a waiting writer to see
_GAP_SECONDS, _POLL_SECONDS = 0.012, 0.004
_WAIT_FOR_READERS_SECONDS = 1


class Damaged(StoreError):
    pass


class Unwritable(StoreError):
    pass


class Database:
    deadline = math.inf  # after which this process waits for no lock

    def __init__(self, folder: Path) -> None:
        self.path = folder / "memory.db"
        self.migrated = False
        self.step: str | None = None  # see `history.one_step`
        self._turn_began = self._released_at = 0.0
        files.make_private_folder(folder)
        if not self.path.exists():
            # SQLite gives its other files this one's mode. Never opened here once it exists:
            # closing any descriptor of a file drops all of a process's locks on it.
            self.path.touch(0o600)
        try:
            self._open(self.path.absolute().as_uri())
        except Unwritable:
            # Even reading a WAL database makes a file beside it. With no log, the main file is all.
            log = self.path.with_name("memory.db-wal")
            if log.exists() and log.stat().st_size:
                raise
            self._open(f"{self.path.absolute().as_uri()}?immutable=1")

    def _open(self, address: str) -> None:
        with self._explained():
            flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
            self._connection = apsw.Connection(address, flags)
            try:
                self._prepare()
            except BaseException:
                self._connection.close()
                raise

    def close(self) -> None:
        self._connection.close()

    def each(self, sql: str, *values: Any) -> Iterator[Any]:
        """Rows, one by one. A list or a set is bound as JSON, for `json_each(?)`."""
        bound = [json.dumps(list(v)) if isinstance(v, list | set) else v for v in values]
        with self._explained():
            yield from self._connection.execute(sql, bound)

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return list(self.each(sql, *values))

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.each(sql, *values)]

    def value(self, sql: str, *values: Any) -> Any:
        return next(iter(self.column(sql, *values)), None)

    def run(self, sql: str, *values: Any) -> int:
        """Returns how many rows changed."""
        self.rows(sql, *values)
        return self._connection.changes()

    def insert(self, table: str, row: Mapping[str, Any], *, or_update: bool = False) -> int | None:
        """Returns the new row's id, or None if its key is taken."""
        names, slots = ", ".join(row), ", ".join(f"?{n + 1}" for n in range(len(row)))
        otherwise = f"UPDATE SET ({names}) = ({slots})" if or_update else "NOTHING"
        sql = f"INSERT INTO {table} ({names}) VALUES ({slots}) ON CONFLICT DO {otherwise}"
        return self._connection.last_insert_rowid() if self.run(sql, *row.values()) else None

    def get(self, name: str) -> Any:
        return self.value("SELECT value FROM meta WHERE name = ?", name)

    def set(self, name: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, value)

    def owe(self, job: Job, project: str | None = None) -> None:
        """Note that it is to be done, under a new token."""
        self.run("REPLACE INTO owed VALUES (?, ?, ?)", job, project or "", os.urandom(8).hex())

    def owed(self, job: Job) -> Any:
        """Its token, or None."""
        return self.value("SELECT token FROM owed WHERE job = ?", job)

    def owed_for(self, job: Job) -> list[str | None]:
        """The projects. None stands for what holds everywhere."""
        return self.column("SELECT nullif(project, '') FROM owed WHERE job = ?", job)

    def settle(self, job: Job, project: str | None = None, *, as_of: object = ...) -> None:
        """It is done, unless it has been owed anew since the token `as_of`."""
        done = "DELETE FROM owed WHERE job = ? AND project = ?"
        if as_of is ...:
            self.run(done, job, project or "")
        else:
            self.run(f"{done} AND token = ?", job, project or "", as_of)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction, or a savepoint inside one. Never hold it across a call to the outside."""
        is_outermost = not self._connection.in_transaction
        if is_outermost:
            self._take_turns()
        try:
            with self._explained(), self._connection:
                yield
        finally:
            if is_outermost:
                self._released_at = time.monotonic()

    def in_turns(self, action: Callable[[T], object], items: Iterable[T]) -> None:
        """Do much writing in short transactions, so that no other writer waits long."""
        remaining = iter(items)
        for first in remaining:
            with self.writing():
                end = time.monotonic() + _TURN_SECONDS
                for item in itertools.chain([first], remaining):
                    action(item)
                    if time.monotonic() > end:
                        break

    def _take_turns(self) -> None:
        """SQLite has no queue: a writer that comes straight back would starve all the others."""
        now = time.monotonic()
        if now - self._released_at > _GAP_SECONDS:
            self._turn_began = now
        elif now - self._turn_began > _TURN_SECONDS:
            time.sleep(_GAP_SECONDS)
            self._turn_began = time.monotonic()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One consistent view for several queries."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN")
        try:
            yield
        finally:
            if self._connection.in_transaction:
                self.run("COMMIT")

    def empty_log(self) -> bool:
        """Fold the write-ahead log into the file and cut it to nothing. A reader can prevent it."""
        self._wait_when_busy(_WAIT_FOR_READERS_SECONDS)  # meanwhile it holds off the writers
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self._wait_when_busy(_BUSY_SECONDS)

    def make_durable(self) -> None:
        """Have what is committed reach the disk, before its only other copy is moved."""
        self.rows("PRAGMA wal_checkpoint(PASSIVE)")

    def check(self) -> None:
        if self.value("PRAGMA quick_check(1)") != "ok":
            raise self._damaged("it fails SQLite's check")

    def _prepare(self) -> None:
        connection = self._connection
        self._wait_when_busy(_BUSY_SECONDS)
        connection.transaction_mode = "IMMEDIATE"
        version = self._version()
        connection.enable_load_extension(True)
        connection.load_extension(_vec0())
        connection.enable_load_extension(False)
        self.run(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;"
            " PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8000000"
        )
        if version < max(schema.MIGRATIONS):
            self._migrate()
        for _ in _patiently():
            try:
                connection.pragma("journal_mode", "wal")
                break
            except apsw.BusyError:  # changing the mode ignores the busy timeout
                continue

    def _wait_when_busy(self, seconds: float) -> None:
        """SQLite's own waiting soon looks only every 100 ms, and would miss the gaps."""

        def wait(tries: int) -> bool:
            time.sleep(_POLL_SECONDS)
            return tries * _POLL_SECONDS < seconds and time.monotonic() < self.deadline

        self._connection.set_busy_handler(wait)

    def _version(self) -> int:
        version = int(self.value("PRAGMA user_version"))
        if version > max(schema.MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer abhimem, and is left untouched."
                " Run `abhimem upgrade`."
            )
        if version and version not in schema.MIGRATIONS:
            raise StoreError(
                f"{self.path} is of format {version}, which was never released, and is left"
                " untouched. Open it once with abhimem at the commit 8f1e13e."
            )
        return version

    def _migrate(self) -> None:
        with self.writing():
            version = self._version()  # another process may have got here first
            tables = self.column("SELECT name FROM sqlite_schema")
            if version == max(schema.MIGRATIONS):
                return
            if not version and tables and "memories" not in tables:
                raise self._damaged("it is another program's database")
            if not tables and (self.path.parent / DAILY_COPY).exists():
                raise self._damaged("it is empty or was missing, though it once held facts")
            backup = self.path.with_name(f"memory.db.v{version}.bak")
            if tables:
                self._back_up(backup)
            for later in (one for one in schema.MIGRATIONS if one > version):
                schema.MIGRATIONS[later](self._connection)
            self.run(f"PRAGMA user_version = {max(schema.MIGRATIONS)}")
        self.migrated = True
        if tables:
            # The original abhimem left its files open to all, and deleted text in free pages.
            self.path.chmod(0o600)
            self.path.parent.chmod(0o700)
            self.run("VACUUM")
            self.check()
            self.make_durable()
            files.remove(backup)  # it would keep what is later forgotten

    def _back_up(self, backup: Path) -> None:
        files.remove(backup)
        backup.touch(0o600)
        # From a second connection: SQLite won't copy one that holds the write lock.
        with (
            closing(apsw.Connection(str(self.path))) as source,
            closing(apsw.Connection(str(backup))) as target,
            target.backup("main", source, "main") as copying,
        ):
            copying.step()

    def _damaged(self, cause: str) -> StoreError:
        copy = self.path.parent / DAILY_COPY
        remedy = "There is no daily copy yet. Move the file away, then run `abhimem ingest`."
        if copy.exists():
            remedy = (
                "To set it aside and restore the facts from the daily copy, run"
                f" `abhimem import --recover {shlex.quote(str(copy))}`."
                " To start afresh, delete both files."
            )
        return Damaged(f"{self.path} is damaged ({cause}), and is left untouched. {remedy}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (apsw.CorruptError, apsw.NotADBError) as error:
            raise self._damaged(str(error)) from None
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError) as error:
            raise Unwritable(
                f"{self.path} can't be written ({error}). Free some disk space and check its"
                " permissions; waiting conversations are read then."
            ) from None
        except apsw.BusyError:
            raise StoreError(
                f"{self.path} is locked by another program. Close that, and try again."
            ) from None


def replace_damaged(folder: Path, new: Path) -> None:
    """Put a finished database in place. Cut short at any point, it can be done again."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    if (folder / DAILY_COPY).exists():
        files.write(folder / f"memory.damaged-{stamp}.jsonl", (folder / DAILY_COPY).read_bytes())
    for name in ("memory.db-wal", "memory.db-shm"):
        if (folder / name).exists():
            os.replace(folder / name, folder / name.replace(".db", f".damaged-{stamp}.db"))
    if (damaged := folder / "memory.db").exists():
        os.replace(damaged, folder / f"memory.damaged-{stamp}.db")
    os.replace(new, damaged)


def _patiently() -> Iterable[None]:
    for _ in range(_BUSY_SECONDS * 20):
        yield
        time.sleep(0.05)


@cache
def _vec0() -> str:
    # Importing sqlite_vec would import numpy, which light commands can do without.
    spec = find_spec("sqlite_vec")
    if not spec or not spec.origin:
        raise StoreError("The sqlite-vec package is missing. Run ./install.sh again.")
    return str(Path(spec.origin).with_name("vec0"))
