"""What the review page's views share: reading a request, and filling a template."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.responses import HTMLResponse, Response

from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.core.records import (
    CATEGORIES,
    PARAPHRASED,
    SHARED_FILE,
    Fact,
    Record,
    assistant,
    day_start,
    local_day,
)
from abhimem.facts import browse, listing, render
from abhimem.projects import lookup, projects
from abhimem.text import escape
from abhimem.text.fit import fit

if TYPE_CHECKING:
    import jinja2

EVERYWHERE = "everywhere"
FACTS_ON_A_PAGE = 100
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_MOST_DIGITS = 18  # SQLite's numbers end soon after
Asked = Mapping[str, str]


class Templates:
    def __init__(self, *, read_only: bool) -> None:
        self.read_only = read_only

    def render(self, view: str, status: int = 200, **values: Any) -> Response:
        html = self._environment.get_template(f"{view}.html").render(view=view, **values)
        return HTMLResponse(html.encode(errors="replace"), status, _HEADERS)

    @cached_property
    def _environment(self) -> "jinja2.Environment":
        import jinja2

        folder = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
        templates = jinja2.Environment(
            loader=folder, autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        templates.globals.update(
            read_only=self.read_only,
            categories=CATEGORIES,
            shared_file=SHARED_FILE,
            paraphrased=PARAPHRASED,
            page_size=FACTS_ON_A_PAGE,
            fit=fit,
            marks=render.marks,
            later=render.later,
            assistant=assistant,
            since=render.since,
            describe_guard=render.guard,
        )
        templates.filters.update(
            short=projects.short_name,
            day=local_day,
            text=escape.printable,
            counted=render.count,
            number="{:,}".format,
        )
        return templates


def cards(context: Context, found: Sequence[Record], project: str | None = None) -> dict[str, Any]:
    """All that the facts' cards show. With a `project`, nothing that was said in another."""
    facts = Fact.among(found)
    about = {
        "provenance": {fact.id: browse.why(context, fact.id, project) for fact in facts},
        "briefed": listing.briefing_standing(context, facts, project),
        "shared_here": {fact.id: listing.is_shared_where_it_holds(context, fact) for fact in facts},
        "shared": listing.share_standing(context, facts),
    }
    return {"about": about, "projects": lookup.all_projects(context)}


def number(asked: Asked, name: str) -> int:
    return _whole(asked.get(name) or "0", name)


def numbers(asked: Asked, name: str) -> list[int]:
    return [_whole(one, name) for one in asked.get(name, "").split(",") if one]


def day(asked: Asked, name: str, later: int) -> int | None:
    try:
        given = asked.get(name)
        return day_start(date.fromisoformat(given) + timedelta(later)) if given else None
    except (ValueError, OverflowError):
        raise BadInput(f"{name} must be a date such as 2026-03-01.") from None


def _whole(text: str, name: str) -> int:
    if not text.strip().isdecimal() or len(text) > _MOST_DIGITS:
        raise BadInput(f"{name} must be a whole number.")
    return int(text)
