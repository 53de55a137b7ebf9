"""The server's round: read what no hook handed over, and wake a worker if one can help."""

from abhimem.capture import queue, sources
from abhimem.core import vectors
from abhimem.core.context import Context
from abhimem.core.errors import ModelError
from abhimem.jobs import background_review, catch_up
from abhimem.jobs.run import Run
from abhimem.migrations import redact_again, rejudge
from abhimem.store import backlog


def sweep(context: Context) -> None:
    run = Run(context, background=True)
    sources.live_sessions(context, run.tally)
    sources.followed_sources(context, run.tally)
    catch_up.tidy(context)
    if _needs_worker(run):
        catch_up.wake_worker(context)


def _needs_worker(run: Run) -> bool:
    context, db = run.context, run.context.db
    waiting = backlog.waiting(db)
    if waiting.unread or queue.handed_over(context.profile) or sources.backfill_paths(context):
        return True
    if redact_again.is_owed(db) or rejudge.is_owed(db) or _review_is_due(run):
        return True
    if run.embedder and not run.embedder.is_stale and vectors.needs_centring(db):
        return True
    wanted = set()
    can_learn = waiting.to_learn > waiting.given_up
    if can_learn and run.extractor and (waiting.live or not run.saves_power()):
        wanted.add(run.extractor)
    if run.embedder and (backlog.to_embed(db, 1) or run.embedder.is_stale):
        wanted.add(run.embedder.model)
    try:
        return bool(wanted and wanted & context.ollama.installed())
    except ModelError:
        return False


def _review_is_due(run: Run) -> bool:
    db, settings = run.context.db, run.context.settings
    if not settings.review_model or not background_review.next_due(db, settings):
        return False
    return not run.saves_power()
