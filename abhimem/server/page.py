"""The review page: each view calls a job and fills a template."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from abhimem import logs
from abhimem.errors import AbhimemError, BadInput
from abhimem.home import briefing, projects
from abhimem.jobs import browse, change, forget, lookup, search, status
from abhimem.jobs.context import Context
from abhimem.records import CATEGORIES, Filter, Record, day_start, local_day
from abhimem.show import escape, render
from abhimem.text.fit import fit

if TYPE_CHECKING:
    import jinja2

PAGE_SIZE = 25
_DAYS_CHARTED = 30
_EVERYWHERE = "everywhere"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
Asked = Mapping[str, str]
View = Callable[[Context, Asked], Response]


class Page:
    def __init__(self, opener: Callable[[], Context], *, read_only: bool) -> None:
        self._opener, self._read_only = opener, read_only

    def routes(self) -> list[BaseRoute]:
        views: dict[str, View] = {
            "/": self.review,
            "/browse": self.browse,
            "/conversation": self.conversation,
            "/message": self.message,
            "/briefing": self.briefing,
            "/status": self.status,
        }
        return [
            *(self._route(path, view, "GET") for path, view in views.items()),
            self._route("/change", self.change, "POST"),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ]

    def review(self, context: Context, asked: Asked) -> Response:
        selection, offset = Filter(unreviewed=True), _number(asked, "offset")
        found = browse.page(context, "fact", selection, PAGE_SIZE, offset)
        total, missing = browse.count_unreviewed(context), browse.missing(context)
        found = ([] if offset else missing[:PAGE_SIZE]) + [one for one in found if not one.missing]
        return self._render(
            "review",
            **_cards(context, found),
            total=total,
            missing=len(missing),
            is_new=not total and not browse.page(context, "fact", Filter(), 1, 0),
            pages=_pages(asked, offset, offset + PAGE_SIZE < total),
        )

    def browse(self, context: Context, asked: Asked) -> Response:
        query, offset = asked.get("q", "").strip(), _number(asked, "offset")
        kind, project = asked.get("kind") or ("all" if query else "fact"), asked.get("project")
        selection = dataclasses.replace(
            browse.select(
                context, None if project in ("", _EVERYWHERE) else project, asked.get("category")
            ),
            global_only=project == _EVERYWHERE,
            since=_day(asked, "since", 0),
            until=_day(asked, "until", 1),
            history=kind == "history",
        )
        kind = "fact" if selection.history else kind
        found: list[Record] = []
        warnings: list[str] = []
        sessions = []
        if query:
            found, warnings = search.within(context, query, kind, selection, PAGE_SIZE)
        elif kind == "message":
            sessions = browse.sessions(context, selection, PAGE_SIZE + 1, offset)
        else:
            found = browse.page(context, kind, selection, PAGE_SIZE + 1, offset)
        return self._render(
            "browse",
            **_cards(context, found[:PAGE_SIZE], selection.project),
            sessions=sessions[:PAGE_SIZE],
            asked=asked,
            only=selection.project,
            query=query,
            warning=" ".join(warnings),
            pages=_pages(asked, offset, max(len(found), len(sessions)) > PAGE_SIZE),
        )

    def conversation(self, context: Context, asked: Asked) -> Response:
        offset = _number(asked, "offset")
        id, project = asked.get("id", ""), asked.get("project") or None
        session, messages = browse.session(context, id, PAGE_SIZE, offset, project)
        pages = _pages(asked, offset, offset + PAGE_SIZE < session.messages)
        return self._render("conversation", session=session, messages=messages, pages=pages)

    def message(self, context: Context, asked: Asked) -> Response:
        session, position = browse.place_of(context, number := _number(asked, "id"))
        offset = position // PAGE_SIZE * PAGE_SIZE
        return RedirectResponse(f"/conversation?id={quote(session)}&offset={offset}#m{number}", 303)

    def briefing(self, context: Context, asked: Asked) -> Response:
        known = lookup.all_projects(context)
        project = asked.get("project", known[0] if known else "")
        text = browse.session_briefing(context, project or None)
        limit = context.settings.briefing_limit
        return self._render(
            "briefing",
            projects=known,
            project=project,
            text=text,
            size=briefing.size(text),
            limit=limit,
        )

    def status(self, context: Context, asked: Asked) -> Response:
        found = status.summary(context)
        rows, days = render.status_rows(found), browse.learned_per_day(context, _DAYS_CHARTED)
        return self._render("status", rows=rows, problems=found["problems"], days=days)

    def change(self, context: Context, asked: Asked) -> Response:
        """Answers with the card as it now stands."""
        if self._read_only:
            return self._refuse("This server is read-only.", 403)
        number, action = _number(asked, "id"), asked.get("action", "")
        if action == "forget":
            return self._render("forgotten", erased=forget.records(context, [number]))
        actions: dict[str, Callable[[], object]] = {
            "keep": lambda: change.keep(context, [number]),
            "pin": lambda: change.pin(context, number),
            "unpin": lambda: change.pin(context, number, pinned=False),
            "edit": lambda: change.edit(
                context, number, asked.get("text", ""), category=asked.get("category")
            ),
            "move": lambda: change.move(context, number, project=asked.get("project") or None),
            "guard-off": lambda: change.guard(context, number, "off"),
            "guard-on": lambda: change.guard(context, number, "once"),
            "restore": lambda: change.restore(context, number),
            "keep-both": lambda: change.restore(context, number, keep_both=True),
        }
        if action not in actions:
            raise BadInput(f"The action must be one of: forget, {', '.join(actions)}.")
        actions[action]()
        return self._render("card", **_cards(context, [lookup.record(context, number)]))

    def _route(self, path: str, view: View, method: str) -> Route:
        def answer(asked: Asked) -> Response:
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

    def _refuse(self, message: str, status: int) -> Response:
        response = self._render("error", message=message)
        response.status_code = status
        return response

    def _render(self, view: str, **values: Any) -> Response:
        html = self._templates.get_template(f"{view}.html").render(view=view, **values)
        return HTMLResponse(html.encode(errors="replace"), headers=_HEADERS)

    @cached_property
    def _templates(self) -> "jinja2.Environment":
        import jinja2

        folder = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
        templates = jinja2.Environment(loader=folder, autoescape=True, trim_blocks=True)
        templates.globals.update(
            read_only=self._read_only,
            categories=CATEGORIES,
            fit=fit,
            marks=render.marks,
            since=render.since,
            describe_guard=render.guard,
        )
        templates.filters.update(
            short=projects.short_name, day=local_day, text=escape.printable, counted=render.count
        )
        return templates


def _cards(context: Context, found: list[Record], project: str | None = None) -> dict[str, Any]:
    provenances = {
        record.id: browse.why(context, record.id, project)
        for record in found
        if record.kind == "fact"
    }
    return {"records": found, "provenances": provenances, "projects": lookup.all_projects(context)}


def _pages(asked: Asked, offset: int, more: bool) -> dict[str, str | None]:
    def link(to: int) -> str:
        return "?" + urlencode({**asked, "offset": max(0, to)})

    return {
        "previous": link(offset - PAGE_SIZE) if offset else None,
        "next": link(offset + PAGE_SIZE) if more else None,
    }


def _number(asked: Asked, name: str) -> int:
    try:
        return int(asked.get(name) or 0)
    except ValueError:
        raise BadInput(f"{name} must be a whole number.") from None


def _day(asked: Asked, name: str, later: int) -> int | None:
    try:
        day = asked.get(name)
        return day_start(date.fromisoformat(day) + timedelta(later)) if day else None
    except (ValueError, OverflowError):
        raise BadInput(f"{name} must be a date such as 2026-03-01.") from None
