"""Working through all that waits: transcripts to read, turns to learn from, texts to embed."""

from __future__ import annotations

import contextlib
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from abhimem import logs
from abhimem.capture import sources
from abhimem.errors import (
    BadInput,
    BadReply,
    ModelError,
    ModelStalled,
    ModelUnavailable,
    StoreError,
)
from abhimem.home import failures, files, paths, queue
from abhimem.home.settings import Settings
from abhimem.models.embedder import Embedder
from abhimem.models.ollama import BATCH_SECONDS, Ollama
from abhimem.records import Learning, Tally
from abhimem.store import archive, erase, facts, mentions
from abhimem.store.database import Database

if TYPE_CHECKING:
    from abhimem.jobs.rejudge import Rejudging
    from abhimem.models.ollama import Vectors

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is, and the whole
_BAD_REPLIES_IN_A_ROW = 4
_RULES_BATCH = 100


class Backlog:
    """One run. A model that fails is left alone for the rest of it.

    In the background, a run also respects the pause after a failure, and the battery.
    """

    def __init__(
        self, db: Database, settings: Settings, publish: Callable[[], None], *, background: bool
    ) -> None:
        self.db, self.settings, self.publish, self.background = db, settings, publish, background
        self.ollama = Ollama(settings.ollama_host)
        self.tally = Tally()
        self._extractor = self._usable("learning", settings.extract_model)
        name = self._usable("embedding", settings.embed_model)
        self._embedder = Embedder(db, self.ollama, name) if name else None
        if not settings.review_model:
            failures.resolve(self.settings.profile, "review")
        self._passed_over: list[int] = []
        self._bad_replies = 0
        self._rejudging: Rejudging | None = None

    def _usable(self, job: str, model: str | None) -> str | None:
        if model is None:
            failures.resolve(self.settings.profile, job)
        return (
            None if self.background and not failures.may_try(self.settings.profile, job) else model
        )

    def take_live(self) -> None:
        """Read what the sessions that hooks announced have gained."""
        queue.take_over(self.settings.profile)
        sources.announced(self.db, self.settings, self.tally)

    def follow_sources(self) -> None:
        followed = Tally()
        for _ in self._reading(self.settings.sources, Learning.BACKLOG, followed, thorough=False):
            pass
        self.tally.messages += followed.messages
        self.tally.warnings += followed.problems
        if followed.problems:
            failures.report(self.settings.profile, "sources", followed.problems[0])
        else:
            failures.resolve(self.settings.profile, "sources")

    def read(self, given: Sequence[Path], learning: Learning, progress: Progress) -> None:
        for done, total in self._reading(given, learning, self.tally, thorough=True):
            progress("Reading", done, total)

    def run(self, progress: Progress, *, learn: bool = True) -> None:
        """Until nothing more can be done. Live sessions go ahead of everything at each step."""
        if not self.background:
            archive.retry_all(self.db)
        backfill = self._backfill() if learn else iter(())
        to_learn, to_embed = archive.backlog(self.db)["to_learn"], archive.count_unembedded(self.db)
        steps = {"Learning": 0, "Embedding": 0}
        while True:
            if queue.handed_over(self.settings.profile):
                self.take_live()
            if learn and self._learn(Learning.LIVE):
                steps["Learning"] += 1
            elif (learn and self._rejudge()) or next(backfill, None):
                continue
            elif count := self._embed():
                steps["Embedding"] += count
                progress("Embedding", steps["Embedding"], to_embed)
            elif learn and not self._saves_power() and self._learn(Learning.BACKLOG):
                steps["Learning"] += 1
                progress("Learning", steps["Learning"], to_learn)
            elif not (learn and self._apply_rules()):
                break
        if learn and self.settings.review_model and not self._saves_power():
            self._review()
        self.tidy()

    def tidy(self) -> None:
        if self.settings.archive_days is not None:
            erase.expire(self.db, self.settings.archive_days)
        self.publish()
        erase.scrub(self.db)

    def needs_worker(self) -> bool:
        """Whether a run could get anything done now."""
        waiting = archive.backlog(self.db)
        if waiting["unread"] or queue.handed_over(self.settings.profile) or self._backfill_paths():
            return True
        if self._owes_rejudging() or (self._review_is_due() and not self._saves_power()):
            return True
        wanted = set()
        learnable = waiting["to_learn"] > waiting["given_up"]
        if learnable and self._extractor and (waiting["live"] or not self._saves_power()):
            wanted.add(self._extractor)
        if self._embedder and (archive.to_embed(self.db, 1) or self._embedder.is_stale):
            wanted.add(self._embedder.model)
        try:
            return bool(wanted and wanted & self.ollama.installed())
        except ModelError:
            return False

    def queue_backfill(self, folder: Path) -> None:
        files.write_json(
            paths.spool(self.settings.profile, "backfill.json"), {"paths": [str(folder)]}
        )

    def _backfill_paths(self) -> list[str]:
        return list(
            files.read_json(paths.spool(self.settings.profile, "backfill.json")).get("paths", ())
        )

    def _backfill(self) -> Iterator[tuple[int, int]]:
        if queued := self._backfill_paths():
            yield from self._reading(queued, Learning.BACKLOG, Tally(), thorough=False)
            files.remove(paths.spool(self.settings.profile, "backfill.json"))

    def _reading(
        self, given: Sequence[str | Path], learning: Learning, tally: Tally, *, thorough: bool
    ) -> Iterator[tuple[int, int]]:
        for source in given:
            yield from sources.read(self.db, self.settings, Path(source), learning, tally, thorough)

    def _embed(self) -> int:
        try:
            count = self._embedder.catch_up() if self._embedder else 0
        except ModelError as error:
            self._embedder = None
            self._failed("embedding", error)
            return 0
        if count:
            from abhimem.reconcile.reconcile import settle_waiting

            failures.resolve(self.settings.profile, "embedding")
            self._measure_embedder()
            settle_waiting(self.db, self.settings)
            self.publish()
        return count

    def _learn(self, least: Learning) -> bool:
        """Have the model read one message. False if none is left for it."""
        message = self._extractor and archive.to_learn(self.db, least, self._passed_over)
        if not message or not self._extractor:
            return least == Learning.LIVE and self._apply_rules(live_only=True)
        from abhimem.extract.judge import Judge
        from abhimem.jobs import learn

        judge = Judge(self.db, self.ollama, self._extractor)
        try:
            self.tally.facts += learn.learn(self.db, self.settings, message, judge, self._vectors)
        except StoreError:
            raise
        except Exception as error:
            self._passed_over.append(message.id)
            self._bad_replies += 1
            is_outage = isinstance(error, ModelError) and not isinstance(error, BadReply)
            if not is_outage:
                archive.count_attempt(self.db, message.id)
            # One 500 may be this message's doing, so the next one still gets its turn.
            if isinstance(error, ModelUnavailable | ModelStalled) or (
                self._bad_replies >= _BAD_REPLIES_IN_A_ROW
            ):
                self._extractor = None
            self._failed("learning", error)
        else:
            if judge.answered and not self._passed_over:
                failures.resolve(self.settings.profile, "learning")
            self._bad_replies *= not judge.answered
            self.publish()
        return True

    def _apply_rules(self, *, live_only: bool = False) -> bool:
        """The classifier reads what the model could not. With no model set, its word is final."""
        final = self.settings.extract_model is None
        least = Learning.LIVE if live_only else Learning.BACKLOG
        batch = archive.to_rule(self.db, least, _RULES_BATCH, again=final)
        if not batch:
            return False
        from abhimem.jobs import learn

        # No transaction around the batch: the classifier is too slow to hold the lock for.
        for message in batch:
            try:
                self.tally.facts += learn.learn(self.db, self.settings, message, None, None)
            except StoreError:
                raise
            except Exception as error:
                archive.mark_read(self.db, message, final=final)
                failures.note_error(self.settings.profile, logs.describe(error))
        self.publish()
        return True

    def _owes_rejudging(self) -> bool:
        return bool(self.db.get("scopes_owed") or mentions.not_judged(self.db, 1))

    def _rejudge(self) -> bool:
        """One step over what an older release learned. False if all is done."""
        if not self._owes_rejudging():
            return False
        from abhimem.extract.judge import Judge
        from abhimem.jobs import rejudge

        if self.db.get("scopes_owed"):
            rejudge.send_home(self.db)
        self._rejudging = self._rejudging or rejudge.Rejudging(self.db, self.settings)
        model = None if self._saves_power() else self._extractor
        try:
            self._rejudging.step(Judge(self.db, self.ollama, model) if model else None)
        except ModelError as error:
            self._extractor = None  # the classifier goes on alone: junk must not wait for Ollama
            self._failed("learning", error)
        self.publish()
        return True

    def _review_is_due(self) -> bool:
        if not self.settings.review_model:
            return False
        from abhimem.jobs import background_review

        return bool(background_review.next_due(self.db, self.settings))

    def _review(self) -> None:
        from abhimem.jobs import background_review

        try:
            if background_review.run(self.db, self.settings):
                failures.resolve(self.settings.profile, "review")
        except (ModelError, BadInput) as error:
            self._failed("review", error)

    def _measure_embedder(self) -> None:
        if self._embedder and facts.count(self.db, "suggested"):
            with contextlib.suppress(ModelError):  # words alone then tell what was said again
                self._embedder.measure_usual_cosine()

    def _vectors(self, texts: list[str]) -> list[Vectors] | None:
        self._measure_embedder()
        try:
            return self._embedder.texts(texts, BATCH_SECONDS) if self._embedder else None
        except ModelError:
            return None  # the embedding step finds out why

    def _failed(self, job: str, error: Exception) -> None:
        message = logs.describe(error)
        logs.log.warning("%s: %s", job, message)
        failures.report(
            self.settings.profile, job, message, back_off=not isinstance(error, ModelUnavailable)
        )
        if message not in self.tally.warnings:
            self.tally.warnings.append(message)

    def _saves_power(self) -> bool:
        return self.background and on_battery()


def on_battery(supplies: Path = Path("/sys/class/power_supply")) -> bool:
    try:
        if pmset := shutil.which("pmset"):
            asked = subprocess.run([pmset, "-g", "batt"], capture_output=True, timeout=5)
            return b"Battery Power" in asked.stdout
        # A mouse has a battery too, but not under this name.
        return any("Discharging" in path.read_text() for path in supplies.glob("BAT*/status"))
    except (OSError, subprocess.TimeoutExpired):
        return False
