"""Facts that are handed in, not overheard: by a command, a tool or a note in the vault's inbox."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from abhimem import logs, models
from abhimem.capture import files, inbox, notes
from abhimem.config import Settings
from abhimem.errors import BadInput, ModelError
from abhimem.learn import extract, scope, settle
from abhimem.learn.embed import Embedder
from abhimem.learn.judge import Judge
from abhimem.records import Origin, Record, Statement, Tally, check_category, now_ms
from abhimem.store import archive, facts, marks, rows
from abhimem.store.database import Database

if TYPE_CHECKING:
    from abhimem.models import Vectors

_SPEAKER = re.compile(
    r"^\W{0,3}(user|human|me|assistant|claude|ai|tool|system)\W{0,3}:\W?", re.I | re.M
)
_SECONDS_FOR_THE_MODEL = 60


class Intake:
    def __init__(self, db: Database, settings: Settings, embedder: Embedder | None) -> None:
        self.db, self.settings, self.embedder = db, settings, embedder
        self.warning = ""

    def remember(
        self,
        text: str,
        category: str,
        source: str,
        project: str | None,
        origin: Origin,
        *,
        session: str | None = None,
        by_wording: bool = False,
    ) -> Record:
        """`by_wording`: it holds everywhere if it is about the person, as a learned fact would."""
        holds_in = None if by_wording and scope.holds_everywhere(text, category) else project
        (pieces,) = self._embed([text])
        with self.db.writing():
            said = self._statement(text, category, source, holds_in, origin, project, session)
            fact = settle.file(self.db, self.settings, said, pieces)
        assert fact is not None  # only an overheard statement can have been filed before
        return fact

    def extract(
        self, conversation: str, source: str, project: str | None, judge: Judge | None
    ) -> list[Record]:
        """Nothing shows that the person said these words, so the facts count as Claude's."""
        parts = ["user", *_SPEAKER.split(conversation)]
        deadline = time.monotonic() + _SECONDS_FOR_THE_MODEL
        stored, proposal = [], None
        for speaker, text in zip(parts[::2], parts[1::2], strict=True):
            turn = Record(0, "", "message", text.strip(), project, source, None, now_ms())
            if speaker.lower() not in ("user", "human", "me"):
                proposal = turn if speaker.lower() not in ("tool", "system") else None
                continue
            try:
                found = list(extract.extract(turn, proposal, judge))
            except ModelError as error:
                self.warning, judge = f"The rules picked the facts. {error}", None
                found = list(extract.extract(turn, proposal, None))
            judge, proposal = judge if time.monotonic() < deadline else None, None
            for said, _ in found:
                stored.append(
                    self.remember(said.text, said.category, source, said.project, "claude")
                )
        return stored

    def import_inbox(
        self, folder: Path, project_of: Callable[[str], str | None], quiet_seconds: float
    ) -> tuple[Tally, bool]:
        """Returns what was done, and whether a note is still changing."""
        tally, changing = Tally(), False
        for note in list(inbox.notes(folder)):
            try:
                signature = files.signature(note)
                known = archive.cursor(self.db, str(note))
                processed = inbox.is_processed(folder, note)
                # An editor follows its open file into processed/, and the typing goes on there.
                if processed and known.get("signature", signature) == signature:
                    continue
                if 0 <= time.time() - note.stat().st_mtime < quiet_seconds:
                    changing = True
                    continue
                name = known["name"] if processed else note.name
                tally.facts += self._import(notes.read(note), name, project_of, again=processed)
                if files.signature(note) != signature:
                    changing = True
                    continue
                self._put_away(folder, note, {"signature": signature, "name": name}, processed)
                tally.files += 1
            except FileNotFoundError:
                continue  # moved or deleted meanwhile
            except BadInput as error:
                tally.problems.append(f"{note} stays where it is: {str(error).rstrip('.')}.")
            except OSError as error:
                tally.problems.append(logs.describe(error))
        return tally, changing

    def _import(
        self, note: notes.Note, name: str, project_of: Callable[[str], str | None], *, again: bool
    ) -> int:
        if not note.memories and not again:
            raise BadInput("it holds no text yet")
        category = check_category(note.category or "general")
        project = project_of(note.project) if note.project else None
        source = f"obsidian:{name}".encode(errors="replace").decode()
        earlier = {fact.text: fact for fact in facts.from_source(self.db, source, project)}
        fresh = [text for text in note.memories if text not in earlier]
        fresh = [text for text in fresh if not (again and marks.bars(self.db, 0, text=text))]
        vectors = self._embed(fresh)
        with self.db.writing():
            # A line that was imported half-typed gives way to its finished form.
            gone = [fact for text, fact in earlier.items() if text not in note.memories]
            unfinished = (f for f in gone if any(text.startswith(f.text) for text in fresh))
            rows.delete(self.db, [fact.id for fact in unfinished if not fact.tended])
            siblings, stored = {fact.id for fact in earlier.values()} - {f.id for f in gone}, 0
            for text, pieces in zip(fresh, vectors, strict=True):
                said = self._statement(text, category, source, project, "user", project)
                fact = settle.file(self.db, self.settings, said, pieces)
                if fact and fact.outcome != "duplicate":
                    # What one note lists side by side is meant to hold side by side.
                    facts.reinstate(self.db, fact, siblings)
                    siblings.add(fact.id)
                    stored += 1
        return stored

    def _put_away(self, folder: Path, note: Path, state: dict[str, object], stay: bool) -> None:
        target = note if stay else inbox.free_place(folder, note)
        with self.db.writing():
            archive.set_cursor(self.db, str(target), state)
        if not stay:
            self.db.make_durable()
            target.parent.mkdir(parents=True, exist_ok=True)
            os.rename(note, target)

    def _statement(
        self,
        text: str,
        category: str,
        source: str,
        project: str | None,
        origin: Origin,
        said_in: str | None,
        session: str | None = None,
    ) -> Statement:
        now = now_ms()
        expires_at = extract.expiry(text, category, now)
        return Statement(
            text, category, project, origin, source, now, said_in, session, expires_at=expires_at
        )

    def _embed(self, texts: list[str]) -> list[Vectors | None]:
        """Without the embedder a fact is stored all the same, and compared again later."""
        if texts and self.embedder and not self.embedder.is_stale:
            try:
                seconds = models.WAITING_SECONDS + min(len(texts), 32) / 2
                return list(self.embedder.texts(texts, seconds))
            except ModelError as error:
                self.warning, self.embedder = f"Compared by words alone for now. {error}", None
        return [None] * len(texts)
