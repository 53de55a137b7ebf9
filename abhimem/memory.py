"""The interface for Python programs. docs/reference.md describes it."""

from __future__ import annotations

import builtins
from typing import Self

from abhimem.briefing import publish
from abhimem.core import paths
from abhimem.core.records import Erased, Record, Tally
from abhimem.facts import browse, remember
from abhimem.learn import catch_up
from abhimem.privacy import forget
from abhimem.recall import search


class Memory:
    """One user's memory, with the same settings as the command line.

    Keyword arguments override settings: `Memory(embed_model="none")`. Use one in each thread.
    """

    def __init__(self, home: paths.AnyPath | None = None, **settings: object) -> None:
        self._context = publish.opened(home, **settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.close()

    def remember(
        self,
        text: str,
        category: str = "general",
        source: str = "manual",
        *,
        project: paths.AnyPath | None = None,
    ) -> Record:
        """Store the text as given, but for secrets. Without `project`, it holds everywhere."""
        return remember.remember(self._context, text, category, source, project).value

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
        return search.recall(
            self._context, query, limit, kind, project=project, session=session
        ).value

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
        return browse.records(
            self._context,
            category=category,
            kind=kind,
            limit=limit,
            offset=offset,
            history=history,
            suggested=suggested,
            project=project,
        )

    def briefing(self, project: paths.AnyPath | None = None) -> str:
        """Exactly what a new session in that folder is given."""
        return browse.session_briefing(self._context, project)

    def forget(self, *ids: int) -> Erased:
        """Erase facts or messages from every file of ours. An unknown id erases nothing."""
        return forget.records(self._context, ids)

    def ingest(self, *sources: paths.AnyPath, extract: bool = True) -> Tally:
        """Read files or folders of conversations; with none, all of Claude Code's."""
        return catch_up.ingest(self._context, sources, extract=extract)
