"""Facts that are handed in, not overheard: by a command, a tool or a note."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING

from abhimem.config import Settings
from abhimem.errors import ModelError
from abhimem.extract import scope, statements
from abhimem.extract.judge import Judge
from abhimem.models.embedder import Embedder
from abhimem.models.ollama import WAITING_SECONDS
from abhimem.reconcile import reconcile
from abhimem.records import Origin, Record, Statement, now_ms
from abhimem.store.database import Database

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors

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
        (pieces,) = self.embed([text])
        with self.db.writing():
            said = self.statement(text, category, source, holds_in, origin, project, session)
            fact = reconcile.file(self.db, self.settings, said, pieces)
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
                found = list(statements.extract(turn, proposal, judge))
            except ModelError as error:
                self.warning, judge = f"The rules picked the facts. {error}", None
                found = list(statements.extract(turn, proposal, None))
            judge, proposal = judge if time.monotonic() < deadline else None, None
            for said, _ in found:
                stored.append(
                    self.remember(said.text, said.category, source, said.project, "claude")
                )
        return stored

    def statement(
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
        expires_at = statements.expiry(text, category, now)
        return Statement(
            text, category, project, origin, source, now, said_in, session, expires_at=expires_at
        )

    def embed(self, texts: list[str]) -> list[Vectors | None]:
        """Without the embedder a fact is stored all the same, and compared again later."""
        if texts and self.embedder and not self.embedder.is_stale:
            try:
                seconds = WAITING_SECONDS + min(len(texts), 32) / 2
                return list(self.embedder.texts(texts, seconds))
            except ModelError as error:
                self.warning, self.embedder = f"Compared by words alone for now. {error}", None
        return [None] * len(texts)
