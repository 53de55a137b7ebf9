"""What the prompt's hook does of `/abhimem`. It is sent the folder, the session and the words."""

import json
import os
import sys

from abhimem.briefing import news, recent_work
from abhimem.core import logs
from abhimem.core.context import Context
from abhimem.core.errors import AbhimemError, BadInput
from abhimem.facts import browse, render
from abhimem.projects import lookup, scopes

_SECONDS_TO_WAIT = 2.5
_FOR_THE_MODEL = "abhimem has done this, and has shown the user the result: {}"
_HELP = """/abhimem               what this session was told
/abhimem WORDS         search
/abhimem undo [ID]     take back the last thing learned here, or that fact
/abhimem keep ID       make a suggestion a fact
/abhimem dismiss ID    take a fact out of use
/abhimem edit ID TEXT  reword a fact
/abhimem forget ID     erase a fact or a message for good
/abhimem week          what you did in the last seven days
/abhimem pause         store nothing more of this session
/abhimem resume        end the pause
/abhimem tidy          have Claude read your earlier prompts here"""


def answer(folder: str, session: str, typed: str) -> dict[str, str]:
    """What the person is shown, and what the model is told."""
    command, *rest = typed.split(maxsplit=1)
    command = command.lower()
    if command == "help":
        return {"person": _HELP, "model": _FOR_THE_MODEL.format("the list of its commands.")}
    try:
        with Context() as context:
            if command == "show":
                shown = news.told(browse.told(context, session))
                return {"person": shown, "model": _FOR_THE_MODEL.format("what you were told.")}
            if command == "week":  # of all projects, so only the person sees it
                days = recent_work.digest(context, recent_work.since("7d"), None, None)
                shown = recent_work.digest_text(days)
                return {"person": shown, "model": _FOR_THE_MODEL.format("the week's work.")}
            result = " ".join(_change(context, folder, command, "".join(rest)))
    except (AbhimemError, OSError) as error:
        result = logs.describe(error)
    return {"person": f"abhimem: {result}", "model": _FOR_THE_MODEL.format(result)}


def _change(context: Context, folder: str, command: str, arguments: str) -> list[str]:
    from abhimem.facts import change
    from abhimem.privacy import forget

    if command == "undo":
        id = _ids(arguments, "undo")[0] if arguments else None
        fact, warnings = change.undo(context, folder, id, only_here=True)
        return [news.undone(fact), *warnings]
    named, *text = arguments.split(maxsplit=1) if command == "edit" and arguments else [arguments]
    ids = _ids(named, command)
    if command == "forget":
        erased = forget.in_session(context, ids, folder, "")
        return [render.erased(erased, lookup.project(context, folder)), *erased.warnings]
    scopes.check_ids(context, ids, folder, command)
    if command == "edit":
        fact, warnings = change.edit(context, ids[0], "".join(text))
        return [f"#{fact.id} is now {news.quoted(fact)}", *warnings]
    if command == "dismiss":
        facts, warnings = change.dismiss(context, ids)
        return [*map(news.undone, facts), *warnings]
    facts, warnings = change.keep(context, ids)
    return [*(f"Kept #{fact.id} {news.quoted(fact)}" for fact in facts), *warnings]


def _ids(typed: str, command: str) -> list[int]:
    each = [word.removeprefix("#") for word in typed.replace(",", " ").split()]
    if not each or not all(word.isdecimal() and len(word) < 20 for word in each):
        raise BadInput(f"Nothing was done. Give `{command}` a fact's id, as `/abhimem` shows it.")
    return list(map(int, each))


if __name__ == "__main__":
    os.umask(0o077)
    # The hook gives up soon after, and nothing may be changed that it can't tell of.
    Context.wait_for_no_lock_after(_SECONDS_TO_WAIT)
    print(json.dumps(answer(*json.load(sys.stdin))))
