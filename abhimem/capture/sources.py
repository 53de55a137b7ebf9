"""Reading many sources. One bad file never stops the others; only a failing database does."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from abhimem import logs
from abhimem.capture import source_file
from abhimem.capture.ingest import UnknownFormat, describe, ingest
from abhimem.errors import BadInput, StoreError
from abhimem.home import excluded, failures, files, queue
from abhimem.home.settings import Settings
from abhimem.records import Learning, Tally, now_ms
from abhimem.store.database import Database


def announced(db: Database, settings: Settings, tally: Tally) -> None:
    started, problems = time.time(), []
    for entry in queue.announced(settings.profile):
        if not excluded.has_session(settings, entry["session"]):
            path = Path(entry["transcript"])
            failure = _read(db, settings, path, Learning.LIVE, tally, folder=entry["cwd"])
            # A session that has long been over is no sign of how capture is doing now.
            if failure and files.modified(path) > started - 2 * failures.DAY:
                problems.append(logs.describe(failure))
    failures.report_first(settings.profile, "capture", problems)
    queue.prune(settings.profile, started)


def read(
    db: Database, settings: Settings, source: Path, learning: Learning, tally: Tally, thorough: bool
) -> Iterator[tuple[int, int]]:
    """Read a file, or a folder of them, newest first. Yields how many of how many are done."""
    if not source.exists():
        tally.problems.append(f"{source} does not exist. Check the path.")
        return
    found = sorted(source_file.find(source), key=files.modified) if source.is_dir() else [source]
    unknown = 0
    for done, path in enumerate(reversed(found), 1):
        failure = _read(db, settings, path, learning, tally, thorough=thorough)
        if isinstance(failure, UnknownFormat):
            unknown += 1  # a folder may hold other things too
        elif failure:
            tally.problems.append(logs.describe(failure))
        yield done, len(found)
    if found and unknown == len(found):
        tally.problems.append(str(UnknownFormat(source)))


def survey(source: Path) -> Iterator[tuple[str, str | None]]:
    for path in source_file.find(source) if source.is_dir() else [source]:
        with contextlib.suppress(BadInput, OSError):
            kind, folder = describe(path)
            if kind:
                yield kind, folder


def _read(
    db: Database,
    settings: Settings,
    path: Path,
    learning: Learning,
    tally: Tally,
    *,
    folder: str | None = None,
    thorough: bool = False,
) -> Exception | None:
    try:
        done = ingest(db, settings, path, learning, folder=folder, thorough=thorough)
    except (FileNotFoundError, NotADirectoryError):
        return None  # not written yet, or deleted since
    except StoreError:
        raise
    except Exception as error:
        return error
    tally.files += done.files
    tally.messages += done.messages
    tally.warnings += done.warnings
    if done.messages:
        db.set("captured_at", now_ms())
    return None
