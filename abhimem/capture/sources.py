"""Reading many sources. One bad file never stops the others; only a failing database does."""

import contextlib
import random
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from abhimem.capture import queue, source_file
from abhimem.capture.ingest import UnknownFormat, describe, ingest, is_understood, read_again
from abhimem.core import failures, files, logs, outside, paths
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput, StoreError
from abhimem.core.outside import Unreadable
from abhimem.core.records import Learning, Tally, now_ms
from abhimem.core.settings import Settings
from abhimem.learn import review_text
from abhimem.projects import excluded

_DRIFTED = (
    "{} has rows that abhimem can't read, so nothing in them is remembered. Claude Code's format"
    " may have changed: upgrade abhimem, then run `abhimem ingest`."
)
_SECONDS_TO_LIST, _SECONDS_TO_SAMPLE = 30, 2


def announced(db: Database, settings: Settings, tally: Tally) -> None:
    started, problems = time.time(), []
    understood = None  # the newest session that shows anything speaks for the format
    for entry in queue.announced(settings.profile):
        if entry["session"] and excluded.has_session(settings, entry["session"]):
            continue
        path, ended = Path(entry["transcript"]), entry.get("turns_ended_at", ())
        failure = _read(db, settings, path, Learning.LIVE, tally, folder=entry["cwd"])
        if failure and _is_recent(path):
            problems.append(logs.describe(failure))
        if understood is None:
            is_unknown = isinstance(failure, UnknownFormat) and bool(ended)
            understood = False if is_unknown else is_understood(db, path, ended)
            _tell_of_format(settings, path, understood)
    failures.report_first(settings.profile, "capture", problems)
    queue.prune(settings.profile, started)


def _is_recent(path: Path) -> bool:
    """A session that has long been over is no sign of how capture is doing now."""
    return files.modified(path) > time.time() - 2 * failures.DAY


def _tell_of_format(settings: Settings, path: Path, understood: bool | None) -> list[str]:
    problems = [_DRIFTED.format(path)] if understood is False else []
    if understood is not None:
        failures.report_first(settings.profile, "transcripts", problems)
    return problems


def read(
    db: Database, settings: Settings, source: Path, learning: Learning, tally: Tally, thorough: bool
) -> Iterator[tuple[int, int]]:
    """Read a file, or a folder of them, newest first. Yields how many of how many are done."""
    try:
        found = outside.call(source, partial(_oldest_first, source), _SECONDS_TO_LIST)
    except (FileNotFoundError, NotADirectoryError):
        tally.problems.append(f"{source} does not exist. Check the path.")
        return
    except Unreadable as error:
        tally.problems.append(str(error))
        return
    unknown = 0
    for done, path in enumerate(reversed(found), 1):
        failure = _read(db, settings, path, learning, tally, thorough=thorough)
        if isinstance(failure, UnknownFormat):
            unknown += 1  # a folder may hold other things too
        elif failure:
            tally.problems.append(logs.describe(failure))
        elif thorough and done == 1 and _is_recent(path):
            tally.warnings += _tell_of_format(settings, path, is_understood(db, path))
        yield done, len(found)
    if found and unknown == len(found):
        tally.problems.append(str(UnknownFormat(source)))


def _of_subagents(transcript: Path) -> list[Path]:
    return sorted((transcript.parent / transcript.stem / "subagents").glob("*.jsonl"))


def _oldest_first(source: Path) -> list[Path]:
    if stat.S_ISDIR(source.stat().st_mode):
        return sorted(source_file.find(source), key=files.modified)
    return [source]


def survey(source: Path) -> Iterator[tuple[str, str | None]]:
    for path in source_file.find(source) if source.is_dir() else [source]:
        with contextlib.suppress(BadInput, OSError):
            kind, folder = describe(path)
            if kind:
                yield kind, folder


def sample_prompts(source: Path, is_excluded: Callable[[str], bool]) -> tuple[list[int], float]:
    """The sizes of the person's prompts in some of the files, and those files' share of all."""
    found = [path for path in source_file.find(source) if path.parent.name != "subagents"]
    random.Random(0).shuffle(found)
    sizes, deadline, read_so_far = [], time.monotonic() + _SECONDS_TO_SAMPLE, 0
    for path in found:
        with contextlib.suppress(BadInput, OSError):
            prompts = [t for t in read_again(path) if (t.role, t.author) == ("user", "person")]
            if prompts and not (prompts[0].folder and is_excluded(prompts[0].folder)):
                sizes += [len(turn.text) for turn in prompts]
        read_so_far += 1
        if time.monotonic() > deadline:
            break
    return sizes, read_so_far / len(found) if found else 1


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
        for file in _of_subagents(path) if done.files else ():
            with contextlib.suppress(UnknownFormat):  # they give only actions
                ingest(db, settings, file, learning, folder=folder, thorough=thorough)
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


# --- Reading conversations into the archive. No model is needed for that.

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is, and the whole
_BACKFILL = "backfill.json"


def live_sessions(context: Context, tally: Tally) -> None:
    """What the sessions that hooks announced have gained."""
    queue.take_over(context.profile)
    announced(context.db, context.settings, tally)


def open_sessions(context: Context) -> None:
    """The same, in the middle of a turn: a worker that is wanted still comes."""
    announced(context.db, context.settings, Tally())


def followed_sources(context: Context, tally: Tally) -> None:
    """What the paths in the setting `sources` have gained."""
    followed = Tally()
    for source in context.settings.sources:
        for _ in _read_source(context, source, Learning.BACKLOG, followed):
            pass
    tally.messages += followed.messages
    tally.warnings += followed.problems
    failures.report_first(context.profile, "sources", followed.problems)


def read_given(
    context: Context,
    named: Sequence["paths.AnyPath"],
    learning: Learning,
    tally: Tally,
    progress: Progress,
) -> None:
    """Files or folders of conversations; with none, all of Claude Code's."""
    if not named and claude_transcripts().exists():
        named = [claude_transcripts()]
    for source in named:
        for done, total in _read_source(context, source, learning, tally, thorough=True):
            progress("Reading", done, total)


def queue_backfill(context: Context) -> None:
    """Have the worker read the transcripts that Claude Code wrote before we were installed."""
    queued = {"paths": [str(claude_transcripts())]}
    files.write_json(paths.spool(context.profile, _BACKFILL), queued)


def backfill_paths(context: Context) -> list[str]:
    return list(files.read_json(paths.spool(context.profile, _BACKFILL)).get("paths", ()))


def backfill(context: Context) -> Iterator[tuple[int, int]]:
    """One file at each step, so that a live session can go in between."""
    if queued := backfill_paths(context):
        for source in queued:
            yield from _read_source(context, source, Learning.BACKLOG, Tally())
        files.remove(paths.spool(context.profile, _BACKFILL))


def tokens_to_tidy(source: Path, is_excluded: Callable[[str], bool]) -> int:
    """Roughly, before any of it is archived."""
    sizes, share = sample_prompts(source, is_excluded)
    return round(review_text.tokens_to_read(sizes) / share)


def claude_transcripts() -> Path:
    return Path(paths.claude_folder(), "projects")


def _read_source(
    context: Context,
    source: "paths.AnyPath",
    learning: Learning,
    tally: Tally,
    *,
    thorough: bool = False,
) -> Iterator[tuple[int, int]]:
    path = Path(source).expanduser()
    return read(context.db, context.settings, path, learning, tally, thorough)
