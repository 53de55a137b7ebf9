"""A prompt's way from the Stop hook to the briefing.

The hook announces the session and starts the worker, which calls `after_hand_over`:

1. `read.live_sessions` archives what the transcript has gained.
2. `learn.from_exchange` picks each prompt's facts, and files them as new, repeats or corrections.
3. `ask_repo` sees whether a branch was merged, or a file that a fact names has gone.
   `other_memories` sees which facts CLAUDE.md states too, or contradicts.
4. `publish.changes` writes the files that the SessionStart hook cuts the briefing from.

Steps 2 to 4 work through backlogs in the database, so a crash or a missing model loses nothing.
"""

import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from abhimem.briefing import publish, recent_work
from abhimem.capture import archive, queue, sources
from abhimem.capture.sources import Progress
from abhimem.core import failures, logs, paths, processes, vectors
from abhimem.core.context import Context
from abhimem.core.embedder import Embedder
from abhimem.core.errors import (
    BadInput,
    BadReply,
    ModelError,
    ModelStalled,
    ModelUnavailable,
    StoreError,
)
from abhimem.core.records import Learning, Message, Tally
from abhimem.facts import reconcile
from abhimem.instructions import other_memories
from abhimem.learn import background_review, backlog, learn
from abhimem.learn.judge import Judge
from abhimem.migrations import redact_again, rejudge
from abhimem.migrations.rejudge import Rejudging
from abhimem.privacy import erase
from abhimem.projects import lookup
from abhimem.repo import ask_repo

# --- Whether the machine runs on its battery, when the backlog can wait.


def is_on_battery(supplies: Path = Path("/sys/class/power_supply")) -> bool:
    try:
        if pmset := shutil.which("pmset"):
            asked = subprocess.run([pmset, "-g", "batt"], capture_output=True, timeout=5)
            return b"Battery Power" in asked.stdout
        # A mouse has a battery too, but not under this name.
        return any("Discharging" in path.read_text() for path in supplies.glob("BAT*/status"))
    except (OSError, subprocess.TimeoutExpired):
        return False


# --- One run over the backlog. A model that fails is left alone for the rest of it.

_BAD_REPLIES_IN_A_ROW = 4
_SECONDS_BETWEEN_BATTERY_CHECKS = 30  # on a Mac, each check starts a program
_SECONDS_BETWEEN_WHOLE_FILES = 60


class Run:
    """In the `background`, a run also respects the pause after a failure, and the battery."""

    def __init__(self, context: Context, *, background: bool) -> None:
        self.context, self.background = context, background
        self.tally = Tally()
        self.extractor = self._usable("learning", context.settings.extract_model)
        can_embed = self._usable("embedding", context.settings.embed_model)
        self.embedder = context.embedder if can_embed else None
        if not context.settings.review_model:
            failures.resolve(context.profile, "review")
        self.passed_over: list[int] = []  # the messages that the model failed on
        self._bad_replies = 0
        self._on_battery, self._next_battery_check = False, 0.0
        self._next_whole_files = time.monotonic() + _SECONDS_BETWEEN_WHOLE_FILES

    def _usable(self, job: str, model: str | None) -> str | None:
        if model is None:
            failures.resolve(self.context.profile, job)
        is_pausing = self.background and not failures.may_try(self.context.profile, job)
        return None if is_pausing else model

    def judge(self) -> Judge | None:
        model = self.extractor
        return Judge(self.context.db, self.context.ollama, model) if model else None

    def saves_power(self) -> bool:
        if self.background and time.monotonic() >= self._next_battery_check:
            self._on_battery = is_on_battery()
            self._next_battery_check = time.monotonic() + _SECONDS_BETWEEN_BATTERY_CHECKS
        return self._on_battery

    def publish(self) -> None:
        """The briefing at once. The files that hold every fact only now and then."""
        publish.briefing_files(self.context)
        if time.monotonic() > self._next_whole_files:
            publish.whole_files(self.context)
            self._next_whole_files = time.monotonic() + _SECONDS_BETWEEN_WHOLE_FILES

    def extractor_answered(self) -> None:
        self._bad_replies = 0
        if not self.passed_over:
            failures.resolve(self.context.profile, "learning")

    def extractor_failed(self, message: Message, error: Exception) -> None:
        self.passed_over.append(message.id)
        self._bad_replies += 1
        is_outage = isinstance(error, ModelError) and not isinstance(error, BadReply)
        if not is_outage:
            backlog.count_attempt(self.context.db, message.id)
        # One status 500 may be this message's doing, so the next one still gets its turn.
        is_down = isinstance(error, ModelUnavailable | ModelStalled)
        if is_down or self._bad_replies >= _BAD_REPLIES_IN_A_ROW:
            self.extractor = None
        self.failed("learning", error)

    def failed(self, job: str, error: Exception) -> None:
        message = logs.describe(error)
        logs.log.warning("%s: %s", job, message)
        back_off = not isinstance(error, ModelUnavailable)
        failures.report(self.context.profile, job, message, back_off=back_off)
        if message not in self.tally.warnings:
            self.tally.warnings.append(message)


# --- A prompt's way from the Stop hook to the briefing.

_QUIET_SECONDS, _MOST_WAITS = 2.0, 8
_CLASSIFIED_AT_ONCE = 100


def no_progress(*_: object) -> None:
    pass


def after_hand_over(context: Context) -> None:
    """The detached worker's run, under the lock that it holds."""
    run = Run(context, background=True)
    sources.live_sessions(context, run.tally)
    recent_work.write_files(context)  # now: a compacted session is about to need its handoff
    # Archive at once, but learn in a batch. Reading again also catches a late last line.
    for _ in range(_MOST_WAITS):
        time.sleep(_QUIET_SECONDS)
        is_busy = queue.handed_over(context.profile)
        sources.live_sessions(context, run.tally)
        if not is_busy:
            break
    work_through(run)


def work(context: Context, *, reembed: bool = False, progress: Progress = no_progress) -> Tally:
    """Wait for a running worker, then finish everything that is pending."""
    with in_the_workers_place(context):
        if reembed:
            vectors.start_over(context.db)
        run = Run(context, background=False)
        sources.live_sessions(context, run.tally)
        sources.followed_sources(context, run.tally)
        work_through(run, progress)
    return run.tally


def ingest(
    context: Context,
    named: Sequence["paths.AnyPath"],
    *,
    extract: bool = True,
    progress: Progress = no_progress,
) -> Tally:
    """Read files or folders of conversations, and work through them."""
    run = Run(context, background=False)
    sources.read_given(
        context, named, Learning.BACKLOG if extract else Learning.DECLINED, run.tally, progress
    )
    with in_the_workers_place(context):
        work_through(run, progress, learns=extract)
    return run.tally


def work_through(run: Run, progress: Progress = no_progress, *, learns: bool = True) -> None:
    """Take the most urgent step that is possible, until none is. Live sessions go first."""
    context, db = run.context, run.context.db
    context.situations.clear()
    if not run.background:
        backlog.retry_all(db)
    backfill = sources.backfill(context)
    rejudging = Rejudging(db, context.settings)
    to_learn = to_embed = 0
    if progress is not no_progress:  # counting takes longer, the more there is
        to_learn, to_embed = backlog.waiting(db).to_learn, backlog.count_unembedded(db)
    learned = embedded = 0
    while True:
        if queue.handed_over(context.profile):
            sources.live_sessions(context, run.tally)
        if learns and (_ask_the_model(run, Learning.LIVE) or _classify(run, Learning.LIVE)):
            learned += 1
        elif redact_again.is_owed(db):
            redact_again.step(db)
            run.publish()
        elif learns and (_rejudge(run, rejudging) or next(backfill, None)):
            continue
        elif count := _embed(run):
            embedded += count
            progress("Embedding", embedded, to_embed)
        elif learns and not run.saves_power() and _ask_the_model(run, Learning.BACKLOG):
            learned += 1
            progress("Learning", learned, to_learn)
        elif not (learns and _classify(run, Learning.BACKLOG)):
            break
    if run.background:
        ask_repo.about_recent_projects(context)
        other_memories.compare_recent_projects(context)
    else:
        ask_repo.about_all_projects(context)
        other_memories.compare_projects(context, lookup.all_projects(context))
    if learns and context.settings.review_model and not run.saves_power():
        _review(run)
    run.tally.warnings += tidy(context, copy=True)


def tidy(context: Context, *, copy: bool = False) -> list[str]:
    """Drop what has expired, bring our files up to date, and sync. Returns warnings."""
    now = erase.time_for_expiry(context.db)
    if context.settings.archive_days is not None:
        erase.expire(context.db, context.settings.archive_days, now)
    warnings = publish.changes(context, copy=copy)
    erase.scrub(context.db)
    if context.settings.sync_folder or "sync" in failures.current(context.profile):
        from abhimem.sync import exchange

        exchange.unasked(context)
    return warnings


def wake_worker(context: Context) -> None:
    processes.start(context.profile, "worker", context.settings.environment())


def _ask_the_model(run: Run, least: Learning) -> bool:
    """Learn from one message that is at `least` this urgent. False if none is left."""
    judge = run.judge()
    message = backlog.to_learn(run.context.db, least, run.passed_over) if judge else None
    if not judge or not message:
        return False
    try:
        _learn(run, message, judge, run.embedder)
    except StoreError:
        raise
    except Exception as error:
        run.extractor_failed(message, error)
    else:
        if judge.answered:
            run.extractor_answered()
        run.publish()
    return True


def _classify(run: Run, least: Learning) -> bool:
    """The classifier alone reads what the model could not. With no model set, its word is final."""
    db, is_final = run.context.db, run.context.settings.extract_model is None
    batch = backlog.to_classify(db, least, _CLASSIFIED_AT_ONCE, again=is_final)
    for message in batch:
        try:
            _learn(run, message, None, None)
        except StoreError:
            raise
        except Exception as error:
            backlog.mark_read(db, message, final=is_final)
            failures.note_error(run.context.profile, logs.describe(error))
    if batch:
        run.publish()
    return bool(batch)


def _learn(run: Run, message: Message, judge: Judge | None, embedder: Embedder | None) -> None:
    exchange = archive.exchange(run.context.db, message)
    # If the embedder fails here, `_embed` finds out why, and reports it.
    filed = learn.from_exchange(run.context, exchange, judge, embedder).value
    new = [fact for fact in filed if fact.outcome != "duplicate" and fact.status == "live"]
    run.tally.facts += len(new)


def _embed(run: Run) -> int:
    """Embed a batch of what waits. Returns how many texts that was."""
    if not run.embedder:
        return 0
    try:
        count = run.embedder.catch_up()
    except ModelError as error:
        run.embedder = None
        run.failed("embedding", error)
        return 0
    if count:
        failures.resolve(run.context.profile, "embedding")
        learn.prepare_for_paraphrases(run.context.db, run.embedder)
        reconcile.compare_waiting(run.context.db, run.context.settings)
        run.publish()
    return count


def _rejudge(run: Run, rejudging: Rejudging) -> bool:
    """One step over what an older release learned. False if all is done."""
    if not rejudge.is_owed(run.context.db):
        return False
    try:
        rejudging.step(None if run.saves_power() else run.judge())
    except ModelError as error:
        run.extractor = None  # the classifier goes on alone: junk must not wait for Ollama
        run.failed("learning", error)
    run.publish()
    return True


def _review(run: Run) -> None:
    try:
        if background_review.run(run.context):
            failures.resolve(run.context.profile, "review")
    except (ModelError, BadInput) as error:
        run.failed("review", error)


@contextmanager
def in_the_workers_place(context: Context) -> Iterator[None]:
    with processes.locked(context.profile, "worker"):
        yield
    if queue.handed_over(context.profile):  # a hook came while we held the lock
        wake_worker(context)


# --- The server's round: read what no hook handed over, and wake a worker if one can help.


def sweep(context: Context) -> None:
    run = Run(context, background=True)
    sources.live_sessions(context, run.tally)
    sources.followed_sources(context, run.tally)
    tidy(context)
    if _needs_worker(run):
        wake_worker(context)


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
