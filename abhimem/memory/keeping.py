"""The calls that add, change and forget facts."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from abhimem import logs
from abhimem.errors import BadInput
from abhimem.home import failures, paths, processes
from abhimem.memory.base import Base, clean
from abhimem.obsidian import note as obsidian_note
from abhimem.records import (
    CLAUDE,
    MAX_FACT_CHARS,
    MAX_TEXT_CHARS,
    Batch,
    Decision,
    Erased,
    Record,
    Tally,
    check_category,
)
from abhimem.store import archive, erase, facts
from abhimem.text.redact import MARK

if TYPE_CHECKING:
    from abhimem.jobs.remember import Intake


class Keeping(Base):
    def remember(
        self,
        text: str,
        category: str = "general",
        source: str = "manual",
        *,
        project: paths.AnyPath | None = None,
    ) -> Record:
        """Store the text as given, but for secrets. Without `project`, it holds everywhere."""
        checked = _fact_text(text), check_category(category), _source(source)
        intake = self._intake()
        fact = intake.remember(*checked, self._project(project, register=True), "user")
        self._finish(intake)
        return fact

    def remember_for_claude(
        self, text: str, category: str, source: str, project: str | None, session: str | None
    ) -> Record:
        """Filed as a learned fact would be, and marked as Claude's."""
        checked = _fact_text(text), check_category(category), _source(source)
        intake, name = self._intake(), self._project(project, register=True)
        fact = intake.remember(*checked, name, "claude", session=session, by_wording=bool(name))
        self._finish(intake)
        return fact

    def extract(self, conversation: str, source: str, project: str | None) -> list[Record]:
        from abhimem.extract.judge import Judge

        text, model = (
            clean(conversation, "conversation", MAX_TEXT_CHARS),
            self.settings.extract_model,
        )
        judge = Judge(self._db, self._ollama, model) if model else None
        intake = self._intake()
        found = intake.extract(text, _source(source), self._project(project, register=True), judge)
        self._finish(intake)
        return found

    def import_inbox(self, quiet_seconds: float = 0) -> tuple[Tally, bool]:
        """Also returns whether a note changed within `quiet_seconds`, and so still waits."""
        from abhimem.jobs.import_notes import Inbox

        def project_of(name: str) -> str | None:
            return None if name.lower() == "everywhere" else self._project(name, register=True)

        inbox, intake = self.inbox(), self._intake()
        with processes.locked(self.settings.profile, "inbox"):
            tally, changing = Inbox(inbox, intake, project_of).take_in(quiet_seconds)
        if tally.problems:
            failures.report(self.settings.profile, "inbox", tally.problems[0])
        else:
            failures.resolve(self.settings.profile, "inbox")
        self._finish(intake)
        return tally, changing

    def inbox(self) -> Path:
        return self._vault("Memory Inbox")

    def sync_note(self) -> tuple[Path, int]:
        """Write the note in the vault. Returns it, and how many facts it holds."""
        note = self._vault("Claude Memory").with_suffix(".md")
        return note, obsidian_note.sync(self._db, note)

    def edit(self, id: int, text: str, *, category: str | None = None) -> Record:
        from abhimem.reconcile import edits

        with self._tending(id) as fact:
            kept = category in (None, fact.category)
            new = str(fact.category) if kept else check_category(str(category))
            edits.edit(self._db, self.settings, fact, _fact_text(text), new)
        return self._record(id)

    def pin(self, id: int, *, pinned: bool = True) -> Record:
        with self._tending(id) as fact:
            facts.affirm(self._db, fact, pinned=pinned)
        return self._record(id)

    def keep(self, id: int) -> Record:
        return self.keep_all([id])[0]

    def keep_all(self, ids: Sequence[int], *, undo: bool = False) -> list[Record]:
        """Make suggestions live, and mark live facts as reviewed. An unknown id changes nothing."""
        from abhimem.reconcile import edits

        others: dict[int, list[Record]] = {}
        with self._db.writing():
            # Oldest first, so that of two that conflict the later one stands.
            for fact in sorted(self._facts(ids), key=lambda fact: fact.said_at):
                if undo:
                    edits.undo_keep(self._db, self._record(fact.id))
                else:
                    others[fact.id] = edits.keep(self._db, self.settings, self._current(fact.id))
        self._publish()
        return [dataclasses.replace(f, others=others.get(f.id, [])) for f in self._facts(ids)]

    def dismiss(self, *ids: int) -> list[Record]:
        """Take facts or suggestions out of use. `restore` brings each back."""
        from abhimem.reconcile import edits

        with self._db.writing():
            for fact in self._facts(ids):
                edits.dismiss(self._db, fact)
        self._publish()
        return self._facts(ids)

    def to_review(self, project: str | None) -> Batch:
        from abhimem.jobs import review

        return review.next_batch(self._db, self._project(project))

    def apply_review(self, project: str | None, decision: Decision) -> list[Record]:
        """Claude's verdict on what waits in a project: all of it, or none."""
        from abhimem.jobs import review

        with self._db.writing():
            waiting = review.next_batch(self._db, self._project(project), everything=True)
            changed = review.apply(self._db, self.settings, waiting, decision, CLAUDE)
        self._publish()
        return changed

    def move(self, id: int, *, project: paths.AnyPath | None) -> Record:
        """`project=None`: everywhere."""
        from abhimem.reconcile import edits

        with self._tending(id) as fact:
            edits.move(self._db, self.settings, fact, self._project(project, register=True))
        return self._record(id)

    def restore(self, id: int, *, keep_both: bool = False) -> Record:
        """Undo a replacement or a dismissal. What conflicts goes to history, unless `keep_both`."""
        from abhimem.reconcile import edits

        with self._db.writing():
            fact = self._record(id, "fact")
            others = edits.restore(self._db, self.settings, fact, keep_both=keep_both)
        self._publish()
        return dataclasses.replace(self._record(id), others=others)

    def forget(self, *ids: int) -> Erased:
        """Erase facts or messages from every file of ours. An unknown id erases nothing."""
        with self._db.writing():
            erased = erase.by_id(self._db, [self._record(number).id for number in ids])
        return self._after_erasing(erased)

    def forget_session(self, session: str) -> Erased:
        with self._db.writing():
            erased = erase.by_place(self._db, session=archive.find_session(self._db, session))
        return self._after_erasing(erased)

    def forget_project(self, project: paths.AnyPath) -> Erased:
        with self._db.writing():
            erased = erase.by_place(self._db, project=self._project(project))
        return self._after_erasing(erased)

    def _after_erasing(self, erased: Erased) -> Erased:
        self._publish()
        erased.warnings += self._refresh_old_notes()
        if not erase.scrub(self._db):
            erased.warnings.append(
                "Another program is reading memory.db, so the words are still in its log."
                " They go at the next `abhimem work`, once that program has closed it."
            )
        return erased

    def _refresh_old_notes(self) -> list[str]:
        warnings = []
        for note in obsidian_note.written(self._db):
            try:
                if note.exists():
                    obsidian_note.sync(self._db, note)
                elif not note.parent.is_dir():
                    warnings.append(f"{note} can't be reached, and may still hold the words.")
            except (BadInput, OSError) as error:
                warnings.append(logs.describe(error))
        return warnings

    @contextmanager
    def _tending(self, id: int) -> Iterator[Record]:
        """To edit, pin or move a suggestion is to keep it."""
        from abhimem.reconcile import edits

        with self._db.writing():
            if (fact := self._current(id)).status == "suggested":
                edits.keep(self._db, self.settings, fact)
            yield self._record(id)
        self._publish()

    def _current(self, id: int) -> Record:
        fact = self._record(id, "fact")
        if fact.status in ("replaced", "dismissed"):
            raise BadInput(f"#{id} was {fact.status}. Bring it back first: `abhimem restore {id}`.")
        return fact

    def _facts(self, ids: Sequence[int]) -> list[Record]:
        return [self._record(number, "fact") for number in dict.fromkeys(ids)]

    def _intake(self) -> Intake:
        from abhimem.jobs.remember import Intake

        return Intake(self._db, self.settings, self._embedder)

    def _finish(self, intake: Intake) -> None:
        self.warning = intake.warning
        self._publish()


def _fact_text(text: str) -> str:
    cleaned = clean(text, "text", MAX_FACT_CHARS)
    if not cleaned.replace(MARK, "").strip():
        raise BadInput("The text is all secret or private, so nothing was stored.")
    return cleaned


def _source(source: str) -> str:
    return clean(source or "manual", "source", 300)
