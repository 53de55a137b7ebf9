"""Facts that are handed in, not overheard: by a command, a tool or a note."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from abhimem.errors import ModelError
from abhimem.extract import scope, statements
from abhimem.extract.judge import Judge
from abhimem.home.settings import Settings
from abhimem.jobs import learn
from abhimem.models.embedder import Embedder
from abhimem.models.ollama import WAITING_SECONDS
from abhimem.reconcile import reconcile
from abhimem.records import Exchange, Origin, Record, Statement, now_ms
from abhimem.store import rows
from abhimem.store.database import Database

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors

_SPEAKER = re.compile(
    r"^\W{0,3}(user|human|me|assistant|claude|ai|tool|system)\W{0,3}:\W?", re.I | re.M
)
_ROLES = {"user": "user", "human": "user", "me": "user", "tool": "tool", "system": "tool"}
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
        """`by_wording`: it holds everywhere if its words say so, as a learned fact would."""
        holds_in = None if by_wording and scope.holds_everywhere(text) else project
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
        deadline = time.monotonic() + _SECONDS_FOR_THE_MODEL
        filed: dict[int, Record] = {}
        for exchange in _exchanges(conversation, source, project):
            try:
                found = statements.extract(exchange, judge if time.monotonic() < deadline else None)
            except ModelError as error:
                self.warning, judge = f"The classifier picked the facts alone. {error}", None
                found = statements.extract(exchange, None)
            found = [replace(said, origin="claude") for said in found]
            vectors = self.embed([said.text for said in found])
            with self.db.writing():
                for fact in learn.store(self.db, self.settings, exchange, found, vectors):
                    filed[fact.id] = fact
        standing = (fact for fact in rows.get(self.db, filed) if fact.status != "replaced")
        return [filed[fact.id] for fact in standing]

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


def _exchanges(conversation: str, source: str, project: str | None) -> Iterator[Exchange]:
    parts = ["user", *_SPEAKER.split(conversation)]
    turns = []
    for speaker, text in zip(parts[::2], parts[1::2], strict=True):
        role = _ROLES.get(speaker.lower(), "assistant")
        key = os.urandom(16).hex()
        if text.strip():
            turns.append(
                Record(0, key, "message", text.strip(), project, source, None, now_ms(), role)
            )
    earlier = None
    for before, turn, after in zip([None, *turns], turns, [*turns[1:], None], strict=False):
        if turn.role == "user":
            answer = after.text if after and after.role == "assistant" else ""
            yield Exchange(
                turn, before if before and before.role == "assistant" else None, answer, earlier
            )
            earlier = turn
