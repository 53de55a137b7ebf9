"""The views that list facts: Review and Browse.

After a change, the script asks for the same address with `shown`, the ids of its cards, and gets
those as they now stand. With `ids`, it gets those of all pages, to select them.
"""

import dataclasses
import re
from urllib.parse import urlencode

from starlette.responses import JSONResponse, Response

from abhimem.core import checks
from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.core.records import Filter, Record, Result
from abhimem.facts import browse, listing
from abhimem.facts.listing import Listing, Place
from abhimem.projects import lookup
from abhimem.recall import search
from abhimem.server import page_base as base
from abhimem.server.page_base import EVERYWHERE, FACTS_ON_A_PAGE, Asked, Templates

OTHERS_ON_A_PAGE = 25
_OF_ONE_REQUEST = ("after", "offset", "shown", "ids")


def review(templates: Templates, context: Context, asked: Asked) -> Response:
    where, show = _in_project(context, asked), asked.get("show", "")
    if not templates.read_only and not {"shown", "ids"} & set(asked):
        listing.look_for_clashes(context, where.project)
    selections = listing.to_review(context, where)
    if show not in ("", *selections):
        raise BadInput(f"show must be one of: {', '.join(selections)}.")
    if "ids" in asked:
        return JSONResponse(listing.all_ids(context, selections[show or "new"]))
    lists = {
        name: _page(context, "fact", selection, asked, is_shown=show in ("", name))
        for name, selection in selections.items()
    }
    found = [fact for one in lists.values() for fact in one.records]
    shown = listing.by_id(context, base.numbers(asked, "shown"))
    return templates.render(
        "review",
        **base.cards(context, found + shown, where.project),
        lists=lists,
        shown=shown,
        left=listing.no_longer_in(
            context, [selections[show]] if show else selections.values(), shown
        ),
        show=show,
        asked=asked,
        link=lambda **changes: link(asked, **changes),
        is_new=not found and not browse.page(context, "fact", Filter(history=True), 1, 0),
    )


def browse_(templates: Templates, context: Context, asked: Asked) -> Response:
    query = asked.get("q", "").strip()
    kind = asked.get("kind") or ("all" if query else "fact")
    selection = dataclasses.replace(
        _in_project(context, asked),
        category=browse.select(context, None, asked.get("category")).category,
        since=base.day(asked, "since", 0),
        until=base.day(asked, "until", 1),
        history=kind == "history",
        suggested=kind == "suggested",
    )
    kind = "fact" if selection.history or selection.suggested else kind
    checks.kind(kind)
    if "ids" in asked:
        return JSONResponse(listing.all_ids(context, selection))
    offset, sessions, warnings = base.number(asked, "offset"), [], list[str]()
    if query:
        hits, warnings = _search(context, query, kind, selection, is_asked="shown" not in asked)
        found = Listing(hits, 0, len(hits), None)
    elif kind == "message":
        sessions = browse.sessions(context, selection, OTHERS_ON_A_PAGE + 1, offset)
        found = Listing([], 0, 0, None)
    else:
        found = _page(context, kind, selection, asked, is_shown=True)
    shown = listing.by_id(context, base.numbers(asked, "shown"))
    return templates.render(
        "browse",
        **base.cards(context, found.records + shown, selection.project),
        found=found,
        shown=shown,
        left=listing.no_longer_in(context, [selection], shown),
        sessions=sessions[:OTHERS_ON_A_PAGE],
        asked=asked,
        link=lambda **changes: link(asked, **changes),
        only=selection.project,
        query=query,
        warning=" ".join(warnings),
        pages=sessions and pages(asked, offset, len(sessions) > OTHERS_ON_A_PAGE),
    )


def link(asked: Asked, **changes: object) -> str:
    kept = {name: value for name, value in asked.items() if name not in _OF_ONE_REQUEST}
    return "?" + urlencode({name: value for name, value in (kept | changes).items() if value})


def pages(asked: Asked, offset: int, has_more: bool) -> dict[str, str | None]:
    """For conversations and their messages."""
    return {
        "previous": link(asked, offset=max(0, offset - OTHERS_ON_A_PAGE)) if offset else None,
        "next": link(asked, offset=offset + OTHERS_ON_A_PAGE) if has_more else None,
    }


def _in_project(context: Context, asked: Asked) -> Filter:
    """Without those for everywhere, or selecting all of a project's facts would take them too."""
    project = asked.get("project") or None
    if project == EVERYWHERE:
        return Filter(global_only=True)
    return Filter(lookup.project(context, project), with_global=False)


def _page(
    context: Context, kind: str, selection: Filter, asked: Asked, *, is_shown: bool
) -> Listing:
    size = FACTS_ON_A_PAGE if is_shown and "shown" not in asked else 0
    return listing.page(context, kind, selection, size, _start(asked) if size else 0)


def _start(asked: Asked) -> int | Place:
    if not asked.get("after"):
        return base.number(asked, "offset")
    if not (found := re.fullmatch(r"(\d+\.?\d*(?:e-\d+)?),(\d{1,18})", asked["after"])):
        raise BadInput("That is not a place in the list. Start from its first page.")
    return float(found[1]), int(found[2])


def _search(
    context: Context, query: str, kind: str, selection: Filter, *, is_asked: bool
) -> Result[list[Record]]:
    if not is_asked:
        return Result([], [])
    number = re.fullmatch(r"(#?)\s*(\d{1,18})", query)
    named = listing.by_id(context, [int(number[2])] if number else [], selection)
    if number and number[1] and named:
        return Result(named, [])
    hits, warnings = search.relevant(context, query, kind, selection, FACTS_ON_A_PAGE // 2)
    if kind == "all":  # "Everything"
        guesses = dataclasses.replace(selection, suggested=True)
        hits += search.relevant(context, query, "fact", guesses, FACTS_ON_A_PAGE // 2).value
    named = [one for one in named if one.kind == "fact"]
    return Result(list({one.id: one for one in named + hits}.values()), warnings)
