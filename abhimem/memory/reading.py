"""The calls that only read."""

from __future__ import annotations

import builtins
import dataclasses
import importlib
from collections.abc import Collection
from datetime import date, timedelta
from typing import TYPE_CHECKING

from abhimem.errors import BadInput, ModelError
from abhimem.home import briefing, paths
from abhimem.memory.base import Base, at_least, clean
from abhimem.models.ollama import WAITING_SECONDS
from abhimem.records import (
    KINDS,
    MAX_TEXT_CHARS,
    Filter,
    Provenance,
    Record,
    Session,
    check_category,
    day_start,
    now_ms,
)
from abhimem.show import render
from abhimem.store import archive, facts, rows
from abhimem.text import examples
from abhimem.text.fit import fit

if TYPE_CHECKING:
    from abhimem.recall.query import Query

MIN_BUDGET = 20
_PROMPT_FACTS = 5
_PROMPT_SECONDS = 0.12  # for the embedder; if it is cold, keywords have to do


class Reading(Base):
    def recall(
        self,
        query: str,
        limit: int = 10,
        kind: str = "all",
        *,
        project: paths.AnyPath | None = None,
        session: str | None = None,
    ) -> builtins.list[Record]:
        """Best first. In `project` and what holds everywhere, or in all projects."""
        if session:
            scope = Filter(session=archive.find_session(self._db, session))
        else:
            scope = Filter(self._project(project))
        return self.search(query, kind, scope, limit)

    def search(self, query: str, kind: str, scope: Filter, limit: int) -> builtins.list[Record]:
        from abhimem.recall import search

        _check_kind(kind)
        at_least(1, limit=limit)
        asked = self._query(clean(query, "query", MAX_TEXT_CHARS), WAITING_SECONDS)
        return search.search(self._db, asked, kind, scope, limit)

    def answer(self, hits: builtins.list[Record], query: str, budget: int | None) -> str:
        """The hits of the last `recall` as text, within the budget."""
        remark = " By keywords alone." if self.warning or not self._embedder else ""
        return render.answer(hits, query[:4000], self._budget(budget), remark)

    def for_prompt(
        self, prompt: str, folder: str, given: Collection[int]
    ) -> tuple[str, builtins.list[int]]:
        """What to add to a prompt, and the ids of the facts in it."""
        from abhimem.recall.facts import for_prompt, is_worth_a_search

        if not is_worth_a_search(prompt) or self.is_off(folder):
            return "", []
        asked = self._query(clean(prompt, "prompt", MAX_TEXT_CHARS), _PROMPT_SECONDS)
        found = for_prompt(self._db, asked, self._project(folder))
        current = (fact for fact in found if fact.pinned or (fact.expires_at or 1 << 62) > now_ms())
        fresh = [fact for fact in current if fact.id not in given][:_PROMPT_FACTS]
        return render.prompt_notes(fresh), [fact.id for fact in fresh]

    def _query(self, text: str, seconds: float) -> Query:
        from abhimem.recall.query import Query

        self.warning, vector = "", None
        try:
            vector = self._embedder.query(text, seconds) if self._embedder else None
        except ModelError as error:
            self.warning = f"Searched by keywords alone. {error}"
        return Query.parse(text, vector)

    def list(
        self,
        *,
        category: str | None = None,
        kind: str = "fact",
        limit: int = 50,
        offset: int = 0,
        history: bool = False,
        suggested: bool = False,
        project: paths.AnyPath | None = None,
    ) -> builtins.list[Record]:
        """Newest first. `limit=0` is everything; `history` adds replaced and dismissed facts.

        `suggested` gives the suggestions instead, likeliest first.
        """
        if suggested and kind != "fact":
            raise BadInput("Only facts are suggested. Leave the kind out.")
        scope = dataclasses.replace(
            self.scope(project, category), history=history, suggested=suggested
        )
        return self.page(kind, scope, limit, offset)

    def scope(self, project: paths.AnyPath | None, category: str | None = None) -> Filter:
        # A memory from the original abhimem may have categories of its own.
        if category and not (
            category.isprintable() and self.page("fact", Filter(category=category), 1, 0)
        ):
            category = check_category(category)
        return Filter(self._project(project), category=category or None)

    def page(self, kind: str, scope: Filter, limit: int, offset: int) -> builtins.list[Record]:
        _check_kind(kind)
        at_least(0, limit=limit, offset=offset)
        return rows.newest(self._db, kind, scope, limit, offset)

    def count(self, kind: str, scope: Filter) -> int:
        return rows.count(self._db, kind, scope)

    def count_unreviewed(self) -> int:
        return facts.count(self._db, "unreviewed")

    def why(self, id: int) -> Provenance:
        return facts.provenance(self._db, self._record(id, "fact"))

    def briefing(self, project: paths.AnyPath | None = None) -> str:
        """Exactly what a new session in that folder is given."""
        if project and self.is_off(str(project)):
            return ""
        self._publish()
        limit = self.settings.briefing_limit
        return briefing.compose(self.settings.profile, self._project(project), limit)[0]

    def projects(self) -> builtins.list[str]:
        named = {project for project, _ in archive.folders(self._db).values()}
        return sorted(named | set(filter(None, facts.per_project(self._db))))

    def learned_per_day(self, days: int) -> dict[date, int]:
        span = [date.today() - timedelta(ago) for ago in reversed(range(days))]
        return {
            day: self.count(
                "fact",
                Filter(since=day_start(day), until=day_start(day + timedelta(1)), history=True),
            )
            for day in span
        }

    def sessions(
        self, limit: int = 20, offset: int = 0, *, project: paths.AnyPath | None = None
    ) -> builtins.list[Session]:
        return self.sessions_in(Filter(self._project(project)), limit, offset)

    def sessions_in(self, scope: Filter, limit: int, offset: int) -> builtins.list[Session]:
        at_least(0, limit=limit, offset=offset)
        return archive.sessions(self._db, scope, limit, offset)

    def session(self, id: str, limit: int, offset: int) -> tuple[Session, builtins.list[Record]]:
        """A session, by its id or a unique start of it, and a page of its messages."""
        at_least(0, limit=limit, offset=offset)
        name = archive.find_session(self._db, id)
        found = archive.sessions(self._db, Filter(session=name))
        if not found:
            raise BadInput(f"The messages of session {name} have expired or were forgotten.")
        return found[0], archive.messages(self._db, name, limit or -1, offset)

    def transcript(self, id: str, offset: int, budget: int | None) -> str:
        tokens = self._budget(budget)
        return render.conversation(*self.session(id, tokens // 8, offset), offset, tokens)

    def previous_session(
        self, project: str | None, current: Collection[str], budget: int | None
    ) -> str:
        """How the last session ended. Where nothing names the current one, the newest is it."""
        recent = archive.sessions(self._db, Filter(self._project(project), with_global=False), 4)
        earlier = (
            [s for s in recent if not s.id.startswith(tuple(current))] if current else recent[1:]
        )
        if not earlier:
            return "There is no earlier session here."
        tokens = self._budget(budget)
        start = max(0, earlier[0].messages - tokens // 8)
        session, messages = self.session(earlier[0].id, 0, start)
        skipped = render.overflow(messages, tokens)
        return render.conversation(session, messages[skipped:], start + skipped, tokens)

    def search_sessions(
        self, query: str, limit: int, project: str | None
    ) -> builtins.list[tuple[Session, Record]]:
        """The best sessions, each with its best message."""
        at_least(1, limit=limit)
        best: dict[str | None, Record] = {}
        for hit in self.recall(query, min(limit * 20, 1000), "message", project=project):
            best.setdefault(hit.session, hit)
        return [(self.session(str(name), 1, 0)[0], hit) for name, hit in [*best.items()][:limit]]

    def place_of(self, message: int) -> tuple[str, int]:
        """A message's session, and its offset there."""
        record = self._record(message, "message")
        return str(record.session), archive.position(self._db, record)

    @staticmethod
    def warm_up() -> None:
        """Load what a search needs, so that the first prompt doesn't wait for it."""
        for module in ("abhimem.recall.search", "ollama", "httpcore"):
            importlib.import_module(module)
        examples.everyday_stems()

    @staticmethod
    def fit(text: str, budget: int, query: str = "") -> str:
        """Needs no model, and stores nothing."""
        at_least(MIN_BUDGET, budget=budget)
        return fit(clean(text, "text", MAX_TEXT_CHARS), budget, query[:4000])

    def _budget(self, budget: int | None) -> int:
        tokens = self.settings.budget if budget is None else budget
        at_least(MIN_BUDGET, budget=tokens)
        return tokens


def _check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise BadInput(f"{kind!r:.60} is not a kind. Use one of: {', '.join(KINDS)}.")
