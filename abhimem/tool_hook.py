"""The hook before each tool call. Most calls are innocent, and end before any further import."""

from __future__ import annotations

import os
import sys

from abhimem.core import paths
from abhimem.guards import first_test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from abhimem.hook_call import Call, Json
    from abhimem.projects.checkout import Checkout


def main(event: str) -> None:
    try:
        payload = sys.stdin.buffer.read()
        is_for_us = b"mcp__abhimem__" in payload or first_test.starts_a_subagent(payload)
        if is_for_us or first_test.may_break_a_guard(paths.home(), payload):
            from abhimem import hook_call

            hook_call.run(event, answer, payload)
    finally:
        os._exit(0)


def answer(event: str, payload: Json) -> Json:
    from abhimem.hook_call import PROMPT_SECONDS, Call, for_the_model, give_up_in

    tool = str(payload.get("tool_name"))
    if tool in ("Agent", "Task"):
        give_up_in(PROMPT_SECONDS)
        return for_the_model(event, _with_what_bears_on_the_task(Call(event, payload)))
    if not tool.startswith("mcp__"):
        return for_the_model(event, _guard(Call(event, payload)))
    return (
        {} if tool.endswith("__fit_context") else for_the_model(event, _with_caller(event, payload))
    )


def _with_caller(event: str, payload: Json) -> Json:
    from abhimem.core import clients
    from abhimem.core.light import suppress
    from abhimem.hook_call import Call

    # Before all that could fail: a tool that is told no folder reads every project.
    found = clients.calling(payload).with_caller()
    with suppress(Exception):
        call = Call(event, payload)
        if folder := call.excluded_folder():
            found["updatedInput"]["cwd"] = folder  # where the tool refuses
        if payload["tool_name"].endswith(("remember", "review")):
            clients.note_script(call.profile, call.client)
            call.look_around()  # the branch may have changed during this turn
    return found


def _guard(call: Call) -> Json:
    from abhimem.briefing import briefing
    from abhimem.capture import queue
    from abhimem.core import clients
    from abhimem.guards import verdict
    from abhimem.projects import checkout, excluded, projects

    if isinstance(call.client, clients.Codex):
        # Its cwd is the command's, which may be in another project than the session's.
        if excluded.has_session(call.settings, call.session):
            return {}
        call.folder = queue.Given(call.profile, call.session).folder or call.folder
    if not call.settings.guards or not (places := call.look_around()):
        return {}
    (place, _), found = places[0], {"": call.shortlists(places)}

    def scopes_at(folder: str | None) -> list[tuple[Json, Checkout]]:
        """A session in the folder above its repositories works in each of them."""
        is_below = folder and not place.stamp and projects.inside(folder, place.folder)
        top = projects.top_of(folder) if folder and is_below else ""
        if top not in found:
            inner = projects.identify(top)
            is_out = excluded.entry_for(call.settings, inner)
            own = [] if is_out else call.shortlists([(inner, checkout.at(top))])
            found[top] = own + found[""]
        return found[top]

    everywhere = briefing.shortlist(call.profile, None)
    return verdict.on(call.payload, call.profile, everywhere, scopes_at, call.client.can_ask)


def _with_what_bears_on_the_task(call: Call) -> Json:
    """SubagentStart is not told the task, so the notes go at the end of it."""
    from abhimem.privacy import pauses

    task = call.payload["tool_input"]
    is_on = call.settings.recall_on_prompt and not pauses.is_on(call.settings, call.session)
    if not is_on or not call.look_around():
        return {}
    notes = call.ask_the_server(task["prompt"], [])()["context"]
    return {"updatedInput": task | {"prompt": f"{task['prompt']}\n\n{notes}"}} if notes else {}
