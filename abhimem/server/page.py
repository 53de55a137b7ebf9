"""The review page: its routes, and the views that only show something."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from abhimem.briefing import briefing
from abhimem.core import logs
from abhimem.core.context import Context
from abhimem.core.errors import AbhimemError, BadInput
from abhimem.facts import browse, listing, render
from abhimem.install import doctor, status
from abhimem.projects import lookup
from abhimem.server import page_lists
from abhimem.server.page_base import Asked, Templates, number
from abhimem.server.page_changes import Changes
from abhimem.server.page_lists import OTHERS_ON_A_PAGE
from abhimem.text import escape

_DAYS_CHARTED = 30
_CHARS_OF_A_MESSAGE = 20_000
View = Callable[[Context, Asked], Response]


class Page:
    def __init__(self, opener: Callable[[], Context], *, read_only: bool) -> None:
        self._opener, self._templates = opener, Templates(read_only=read_only)

    def routes(self) -> list[BaseRoute]:
        changes = Changes(self._templates)
        views: dict[str, View] = {
            "/": partial(page_lists.review, self._templates),
            "/browse": partial(page_lists.browse_, self._templates),
            "/conversation": self.conversation,
            "/message": self.message,
            "/briefing": self.briefing,
            "/status": self.status,
        }
        posts: dict[str, View] = {
            "/act": changes.act,
            "/undo": changes.undo,
            "/to-forget": changes.to_forget,
        }
        return [
            *(self._route(path, view, "GET") for path, view in views.items()),
            *(self._route(path, view, "POST") for path, view in posts.items()),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            Route("/{unknown:path}", self._not_found),
        ]

    def conversation(self, context: Context, asked: Asked) -> Response:
        """With `fact`, the words that it was learned from are marked."""
        offset = number(asked, "offset")
        id, project = asked.get("id", ""), asked.get("project") or None
        session, messages = browse.session(context, id, OTHERS_ON_A_PAGE, offset, project)
        facts = [f for f in listing.by_id(context, [number(asked, "fact")]) if f.kind == "fact"]
        said = [one for fact in facts for one in browse.why(context, fact.id).mentions]
        quotes = {one.message_id: one.quote or "" for one in reversed(said)}
        return self._templates.render(
            "conversation",
            session=session,
            messages=[(one, *_around(one.text, quotes.get(one.id, ""))) for one in messages],
            actions=browse.actions_after(context, messages),
            pages=page_lists.pages(asked, offset, offset + OTHERS_ON_A_PAGE < session.messages),
        )

    def message(self, context: Context, asked: Asked) -> Response:
        session, position = browse.place_of(context, id := number(asked, "id"))
        place = {"id": session, "offset": position // OTHERS_ON_A_PAGE * OTHERS_ON_A_PAGE}
        place |= {"fact": number(asked, "fact")} if "fact" in asked else {}
        return RedirectResponse(f"/conversation?{urlencode(place)}#m{id}", 303)

    def briefing(self, context: Context, asked: Asked) -> Response:
        known = lookup.all_projects(context)
        project = asked.get("project", known[0] if known else "")
        found = browse.briefed(context, project or None)
        return self._templates.render(
            "briefing",
            projects=known,
            project=project,
            found=found,
            stated=listing.by_id(context, found.stated if found else []),
            size=briefing.size(found.text) if found else 0,
            limit=context.settings.briefing_limit,
        )

    def status(self, context: Context, asked: Asked) -> Response:
        found, checks = status.summary(context), doctor.at_a_glance(context.settings)
        problems = [(one.name, one.detail) for one in checks if one.state != "ok"]
        return self._templates.render(
            "status",
            rows=render.status_rows(found),
            problems=[*problems, *found["problems"].items()],
            days=browse.learned_per_day(context, _DAYS_CHARTED),
        )

    def _route(self, path: str, view: View, method: str) -> Route:
        def answer(asked: Asked) -> Response:
            if method == "POST" and self._templates.read_only:
                return self._refuse("This server is read-only.", 403)
            try:
                with self._opener() as context:
                    return view(context, asked)
            except (AbhimemError, OSError) as error:
                return self._refuse(
                    logs.describe(error), 400 if isinstance(error, BadInput) else 500
                )

        async def endpoint(request: Request) -> Response:
            try:
                sent = (
                    json.loads(await request.body()) if method == "POST" else request.query_params
                )
                asked = {name: str(value) for name, value in sent.items()}
            except (ValueError, AttributeError, RecursionError):
                return self._refuse("Send a JSON object.", 400)
            return await run_in_threadpool(answer, asked)

        return Route(path, endpoint, methods=[method])

    def _not_found(self, _: Request) -> Response:
        return self._refuse("There is no such page. Choose a view above.", 404)

    def _refuse(self, message: str, status: int) -> Response:
        return self._templates.render("error", status, message=message)


def _around(message: str, quote: str) -> tuple[str, str, str, bool]:
    """What is shown before a quote, the quote, what comes after, and whether any was cut."""
    text, words = escape.printable(message), escape.printable(quote).split()
    # A quote has lost its line breaks, and maybe the marks of Markdown between its words.
    found = re.search(r"[\s*_>`-]+".join(map(re.escape, words)), text) if words else None
    start, end = found.span() if found else (0, 0)
    first = max(0, end - _CHARS_OF_A_MESSAGE // 2) if len(text) > _CHARS_OF_A_MESSAGE else 0
    before, after = text[first:start], text[end : first + _CHARS_OF_A_MESSAGE]
    return before, text[start:end], after, len(text) > _CHARS_OF_A_MESSAGE
