"""Asking the session's own Claude about what abhimem is unsure of.

`publish` leaves the questions in the shortlists, so the hook only decides whether it is time.
Each prompt earns a little credit and each ask spends some, which bounds how often and how much.
"""

from __future__ import annotations

import os

from abhimem.core import files, paths, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

OPENING = (
    "<abhimem-ask>\nFrom the user's memory tool. Don't reply to this or leave your task. Look back"
    " over what they have said since the last such note, this prompt too. If they would mind saying"
    " some of it again next week (a standing rule, habit, taste, setup fact or binding decision;"
    " no one-off request or feature spec, nothing off the record),"
    " `remember` it in one short sentence with their `quote`,"
    " beside your next tool call. Any #ID below is a guess: with `review`, keep or reword one that"
    " lasts, and dismiss one that doesn't if it is marked as briefed."
    " Most prompts hold nothing that lasts: then make no call.\n"
)
CLOSING = "</abhimem-ask>"
# Credit is counted in prompts.
_LEAST_COST, _BYTES_FOR_A_PROMPT, _MOST_CREDIT = 3.5, 220, 10
_MOST_LINES, _MOST_BYTES = 6, 1200
_LOOK_BACK_AFTER = 5  # prompts, even if the classifier saw nothing in them
_SHORTEST_PROMPT = 20  # in characters; "go on" is not worth looking back over
# Silence mostly means that nothing lasted, so only a long run of it slows the asking.
_PATIENCE, _SLOWEST = 15, 4
_SESSIONS_KEPT, _QUESTIONS_KEPT = 50, 300
_NEW_SESSION = {"prompts": 0, "asked_at": 0, "unseen": 0, "is_open": False}


def for_prompt(
    profile: paths.AnyPath, client: str, session: str, prompt: str, questions: Sequence[Any]
) -> str:
    """Counts the prompt, and returns the ask if one is due."""
    ask = ""

    def count(state: dict[str, Any], own: dict[str, Any]) -> None:
        nonlocal ask
        own["prompts"] += 1
        own["unseen"] += len(prompt) >= _SHORTEST_PROMPT
        slowness = min(_SLOWEST, max(1, state["unanswered"] / _PATIENCE))
        state["credit"] = min(_MOST_CREDIT, state["credit"] + 1 / slowness)
        fresh = [one for one in questions if one["source"] == client and _is_fresh(state, one)]
        has_just_asked = own["asked_at"] and own["prompts"] - own["asked_at"] < 2
        is_wanted = fresh or own["unseen"] >= _LOOK_BACK_AFTER
        if not is_wanted or has_just_asked or state["credit"] < _LEAST_COST:
            return
        # This session's own prompts are before Claude already.
        shown = _fitting([one for one in fresh if "place" not in one or one["session"] != session])
        ask = OPENING + "".join(one["line"] + "\n" for one in shown) + CLOSING
        state["credit"] -= max(_LEAST_COST, len(ask.encode(errors="replace")) / _BYTES_FOR_A_PROMPT)
        state["shown"] = [*state["shown"], *(one["key"] for one in shown)][-_QUESTIONS_KEPT:]
        state["asks"] += 1
        state["unanswered"] += 1
        own.update(asked_at=own["prompts"], unseen=0, is_open=True)

    _change(profile, client, session, count)
    return ask


def note_answer(profile: paths.AnyPath, client: str, session: str) -> None:
    def count(state: dict[str, Any], own: dict[str, Any]) -> None:
        state["answered"] += own["is_open"]
        state["unanswered"], own["is_open"] = 0, False

    _change(profile, client, session, count)


def totals(profile: paths.AnyPath, clients: Sequence[str]) -> dict[str, int]:
    states = [files.read_json(paths.spool(profile, "asked", client)) for client in clients]
    return {name: sum(one.get(name, 0) for one in states) for name in ("asks", "answered")}


def _is_fresh(state: dict[str, Any], question: dict[str, Any]) -> bool:
    """Whether the question was never shown and, for a lead, its session had no ask since then."""
    asked_at = state["sessions"].get(question["session"], _NEW_SESSION)["asked_at"]
    return question["key"] not in state["shown"] and question.get("place", asked_at + 1) > asked_at


def _fitting(questions: list[Any]) -> list[Any]:
    chosen: list[Any] = []
    room = _MOST_BYTES
    for one in questions[:_MOST_LINES]:
        if (room := room - len(one["line"].encode(errors="replace"))) >= 0 or not chosen:
            chosen.append(one)
    return chosen


def _change(
    profile: paths.AnyPath,
    client: str,
    session: str,
    action: Callable[[dict[str, Any], dict[str, Any]], None],
) -> None:
    """Never waits: if another session is at it, this one goes uncounted."""
    if (lock := processes.lock(profile, "asks")) is None:
        return
    try:
        file = paths.spool(profile, "asked", client)
        state: dict[str, Any] = {"credit": _LEAST_COST, "shown": [], "sessions": {}}
        state |= {"asks": 0, "answered": 0, "unanswered": 0} | files.read_json(file)
        own = state["sessions"][session] = state["sessions"].pop(session, dict(_NEW_SESSION))
        action(state, own)
        state["sessions"] = dict(list(state["sessions"].items())[-_SESSIONS_KEPT:])
        files.write_json(file, state)
    finally:
        os.close(lock)
