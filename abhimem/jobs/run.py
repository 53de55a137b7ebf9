"""One run over the backlog. A model that fails is left alone for the rest of it."""

import time

from abhimem.core import failures, logs
from abhimem.core.context import Context
from abhimem.core.errors import BadReply, ModelError, ModelStalled, ModelUnavailable
from abhimem.core.records import Record, Tally
from abhimem.extract.judge import Judge
from abhimem.jobs import battery, publish
from abhimem.store import backlog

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
            self._on_battery = battery.is_in_use()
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

    def extractor_failed(self, message: Record, error: Exception) -> None:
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
