"""The review page's changes, and undoing them."""

import secrets
import threading
from collections.abc import Sequence

from starlette.responses import JSONResponse, Response

from abhimem.briefing.news import quoted
from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.core.records import Erased, Fact, FileEdit, Record
from abhimem.facts import render, tend
from abhimem.privacy import forget
from abhimem.projects import projects
from abhimem.server import page_base as base
from abhimem.server.page_base import Asked, Templates

_STEPS_KEPT = 200


class Changes:
    """What it takes to undo them is kept in memory alone, so that forgetting misses no file."""

    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._steps: dict[str, tend.Step] = {}
        self._lock = threading.Lock()

    def act(self, context: Context, asked: Asked) -> Response:
        """Answers with a `message`, the `step` that undoes it, and the facts to `show`."""
        ids = base.numbers(asked, "ids")
        if asked.get("action") == "forget":
            return self._forget(context, ids, give_back=asked.get("history") != "erase")
        step = tend.act(context, asked.get("action", ""), ids, asked)
        token = secrets.token_hex(8)
        with self._lock:
            self._steps[token] = step
            self._steps = dict(list(self._steps.items())[-_STEPS_KEPT:])
        message = done(step.action, step.facts, step.files)
        if step.action == "restore" and (retired := tend.retired_by(context, step)):
            message += f" It replaces {quoted(retired[0], _CHARS)}, which is now out of use."
        return _answer(message, step.warnings, tend.in_use(context, step.touched), token)

    def undo(self, context: Context, asked: Asked) -> Response:
        with self._lock:
            token = asked.get("step", "")
            if not (step := self._steps.get(token)):
                raise BadInput(
                    "That can no longer be undone, as after a restart of the server."
                    " Browse, with history, restores facts."
                )
            warnings = tend.undo(context, step)
            del self._steps[token]
        message = f"Undone: {done(step.action, step.facts, [])}"
        return _answer(message, warnings, tend.in_use(context, step.touched), None)

    def to_forget(self, context: Context, asked: Asked) -> Response:
        found = forget.preview(context, base.numbers(asked, "ids"))
        return self._templates.render("forget", found=found)

    def _forget(self, context: Context, ids: list[int], *, give_back: bool) -> Response:
        erased = forget.records(context, ids, give_back=give_back)
        back = erased.given_back
        message = forgotten(erased)
        return _answer(message, erased.warnings, [one.id for one in back], None)


def _answer(message: str, warnings: Sequence[str], show: list[int], step: str | None) -> Response:
    shown = list(dict.fromkeys(warnings))
    more = [f"And {len(shown) - 2} more."] if len(shown) > 2 else []
    return JSONResponse(
        {"message": " ".join([message, *shown[:2], *more]), "show": show, "step": step}
    )


# --- What the review page says that it has done.

_CHARS, _MOST_NAMED = 60, 5
_VERBS = {
    "keep": "Kept",
    "dismiss": "Dismissed",
    "move": "Moved",
    "restore": "Restored",
    "share": "Shared",
    "unshare": "Stopped sharing",
    "pin": "Pinned",
    "unpin": "Unpinned",
    "edit": "Saved",
    "guard-off": "Switched off the guard of",
    "guard-on": "Switched on the guard of",
    "keep-both": "Also kept",
}


def done(action: str, facts: Sequence[Fact], files: Sequence[FileEdit]) -> str:
    what = quoted(facts[0], _CHARS) if len(facts) == 1 else render.count(len(facts), "fact")
    if action == "move" and facts:
        what += f" to {projects.short_name(to) if (to := facts[0].project) else 'everywhere'}"
    stop = "" if what.endswith('"') else "."
    return " ".join([f"{_VERBS[action]} {what}{stop}", *map(render.shared, files)])


def forgotten(erased: Erased) -> str:
    parts, back = ["Forgotten."], erased.given_back
    parts += [f"Back in its place: {_named(back)}."] if back else []
    parts += (
        [f"The same words still stand in {_named(erased.still_in)}."] if erased.still_in else []
    )
    return " ".join(parts)


def _named(records: Sequence[Record]) -> str:
    more = f" and {len(records) - _MOST_NAMED} more" if len(records) > _MOST_NAMED else ""
    return ", ".join(f"{one.kind} #{one.id}" for one in records[:_MOST_NAMED]) + more
