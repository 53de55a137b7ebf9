"""The review page's changes, and undoing them."""

import secrets
import threading
from collections.abc import Sequence

from starlette.responses import JSONResponse, Response

from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.facts import tend
from abhimem.privacy import forget
from abhimem.server import page_base as base
from abhimem.server.page_base import Asked, Templates
from abhimem.show import actions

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
        message = actions.done(step.action, step.facts, step.files)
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
        message = f"Undone: {actions.done(step.action, step.facts, [])}"
        return _answer(message, warnings, tend.in_use(context, step.touched), None)

    def to_forget(self, context: Context, asked: Asked) -> Response:
        found = forget.preview(context, base.numbers(asked, "ids"))
        return self._templates.render("forget", found=found)

    def _forget(self, context: Context, ids: list[int], *, give_back: bool) -> Response:
        erased = forget.records(context, ids, give_back=give_back)
        back = erased.given_back
        message = actions.forgotten(erased)
        return _answer(message, erased.warnings, [one.id for one in back], None)


def _answer(message: str, warnings: Sequence[str], show: list[int], step: str | None) -> Response:
    shown = list(dict.fromkeys(warnings))
    more = [f"And {len(shown) - 2} more."] if len(shown) > 2 else []
    return JSONResponse(
        {"message": " ".join([message, *shown[:2], *more]), "show": show, "step": step}
    )
