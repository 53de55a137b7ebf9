"""`/abhimem` and `/abhimem undo`, as the prompt's hook runs them: FOLDER SESSION COMMAND [ID]."""

import json
import os
import sys

from abhimem import logs
from abhimem.errors import AbhimemError, BadInput
from abhimem.jobs import browse
from abhimem.jobs.context import Context
from abhimem.show import news, told

_SECONDS_TO_WAIT = 2.5
_FOR_THE_MODEL = "abhimem has done this, and has shown the user the result: {}"


def answer(folder: str, session: str, command: str, id: str = "") -> dict[str, str]:
    """What the person is shown, and what the model is told."""
    try:
        with Context() as context:
            if command == "show":
                shown = told.text(browse.told(context, session))
                return {"person": shown, "model": _FOR_THE_MODEL.format("what you were told.")}
            result = _undo(context, folder, id)
    except (AbhimemError, OSError) as error:
        result = logs.describe(error)
    return {"person": f"abhimem: {result}", "model": _FOR_THE_MODEL.format(result)}


def _undo(context: Context, folder: str, id: str) -> str:
    from abhimem.jobs.undo import undo

    digits = id.removeprefix("#")
    if id and not (digits.isdecimal() and len(digits) < 20):
        raise BadInput("Nothing was undone. Give `undo` alone, or with a fact's id.")
    fact, warnings = undo(context, folder, int(digits) if id else None, only_here=True)
    return " ".join([news.undone(fact), *warnings])


if __name__ == "__main__":
    os.umask(0o077)
    # The hook gives up soon after, and nothing may be changed that it can't tell of.
    Context.wait_for_no_lock_after(_SECONDS_TO_WAIT)
    print(json.dumps(answer(*sys.argv[1:])))
