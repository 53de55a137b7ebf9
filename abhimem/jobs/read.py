"""Reading conversations into the archive. No model is needed for that."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from abhimem.capture import sources
from abhimem.core import failures, files, paths
from abhimem.core.context import Context
from abhimem.core.records import Learning, Tally
from abhimem.home import queue
from abhimem.show import review_text

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is, and the whole
_BACKFILL = "backfill.json"


def live_sessions(context: Context, tally: Tally) -> None:
    """What the sessions that hooks announced have gained."""
    queue.take_over(context.profile)
    sources.announced(context.db, context.settings, tally)


def open_sessions(context: Context) -> None:
    """The same, in the middle of a turn: a worker that is wanted still comes."""
    sources.announced(context.db, context.settings, Tally())


def followed_sources(context: Context, tally: Tally) -> None:
    """What the paths in the setting `sources` have gained."""
    followed = Tally()
    for source in context.settings.sources:
        for _ in _read(context, source, Learning.BACKLOG, followed):
            pass
    tally.messages += followed.messages
    tally.warnings += followed.problems
    failures.report_first(context.profile, "sources", followed.problems)


def given(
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
        for done, total in _read(context, source, learning, tally, thorough=True):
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
            yield from _read(context, source, Learning.BACKLOG, Tally())
        files.remove(paths.spool(context.profile, _BACKFILL))


def tokens_to_tidy(source: Path, is_excluded: Callable[[str], bool]) -> int:
    """Roughly, before any of it is archived."""
    sizes, share = sources.sample_prompts(source, is_excluded)
    return round(review_text.tokens_to_read(sizes) / share)


def claude_transcripts() -> Path:
    return Path(paths.claude_folder(), "projects")


def _read(
    context: Context,
    source: "paths.AnyPath",
    learning: Learning,
    tally: Tally,
    *,
    thorough: bool = False,
) -> Iterator[tuple[int, int]]:
    path = Path(source).expanduser()
    return sources.read(context.db, context.settings, path, learning, tally, thorough)
