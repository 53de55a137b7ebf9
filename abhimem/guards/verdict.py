"""The answer to a tool call: deny it once, ask the person, or say nothing. Never `allow`."""

from __future__ import annotations

import os
import time

from abhimem.briefing import briefing
from abhimem.core import files, paths
from abhimem.core.light import re, suppress
from abhimem.guards import patterns, shell
from abhimem.projects import checkout, projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from abhimem.projects.checkout import Checkout

    Json = dict[str, Any]
    Scope = tuple[Json, Checkout]  # a project's shortlist, and the session's place in it
    ScopesAt = Callable[[str | None], Sequence[Scope]]  # for a folder, or for the session's own

_WRITERS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_PATCHED = r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
_ALWAYS = "Don't work around it. If they want this very call, ask them to make it themselves."
_ONCE = (
    "Do it their way. If they have asked for this very call, repeat it: abhimem stops it only once"
    " in a session."
)
_IN_DOUBT = (
    "If their later words lifted the rule, repeat the call, and dismiss the rule with `review`."
    " Otherwise do it their way."
)


def on(payload: Json, profile: str, everywhere: Json, scopes_at: ScopesAt, can_ask: bool) -> Json:
    scopes = scopes_at(None)
    now, found = time.time(), _broken(payload, everywhere, scopes_at)
    broken = {guard["id"]: guard for guard in found if (guard["until"] or now) >= now}.values()
    # A subagent has its parent's session, but has not read what that was told.
    session = f"{payload.get('session_id') or ''}-{payload.get('agent_id') or ''}"
    firing = [
        one for one in broken if one["strict"] or is_first_firing(profile, session, one["key"])
    ]
    if not firing:
        return {}
    for guard in firing:
        count_firing(profile, guard["key"])
    doubts = briefing.doubts_at(*scopes[0])
    rules = "".join(f"\n{_line(briefing.with_doubt(guard, doubts))}" for guard in firing)
    readers = " and ".join(sorted({guard.get("by") or "" for guard in firing} - {""}))
    is_strict = any(guard["strict"] for guard in firing)
    if is_strict and can_ask:
        whose = f"that {readers} worded or guarded" if readers else "of yours"
        decision, reason = "ask", f"abhimem: this call goes against a rule {whose}.{rules}"
    else:
        advice = _ALWAYS if is_strict else _ONCE
        whose = f"{readers} worded or guarded, not the user" if readers else "the user gave earlier"
        if "(Later, " in rules and not is_strict:
            advice = _IN_DOUBT
        decision, reason = "deny", f"Stopped by a rule that {whose}:{rules}\n{advice}"
    return {"permissionDecision": decision, "permissionDecisionReason": reason}


def _line(guard: Json) -> str:
    is_backed = guard.get("by") and guard["quote"]
    return str(guard["line"]) + (f' The user\'s own words: "{guard["quote"]}"' if is_backed else "")


def _broken(payload: Json, everywhere: Json, scopes_at: ScopesAt) -> Iterator[Json]:
    tool, given, scopes = payload.get("tool_name"), payload["tool_input"], scopes_at(None)
    changed = _changed(tool, given)
    cwd = projects.real(payload.get("cwd") or scopes[0][1].top)
    if tool in ("Bash", "Monitor") and given.get("command"):
        runs = list(shell.runs(given["command"], cwd))
        may_switch = any({"checkout", "switch"} & set(run.arguments) for run in runs)
        for run in runs:
            if not may_switch:
                _name_the_branch(run)
            folder = projects.real(run.folder)
            changed += [
                os.path.join(folder, os.path.expanduser(one)) for one in shell.written_by(run)
            ]
            for guard, _ in _holding_in(folder, everywhere, scopes_at(folder)):
                is_their_way = {run.program, *run.through} & set(guard["instead"])
                if not is_their_way and any(
                    patterns.matches_command(one, run) for one in guard["commands"]
                ):
                    yield guard
    for file in dict.fromkeys(changed):
        path = projects.real(os.path.join(cwd, file))
        folder = os.path.dirname(path)
        for guard, top in _holding_in(folder, everywhere, scopes_at(folder)):
            if any(patterns.matches_path(one, path, top) for one in guard["paths"]):
                yield guard
        # A project may forbid a file outside it by its whole path.
        for guard in scopes[0][0].get("guards", ()):
            if any(
                patterns.matches_path(one, path, "/")
                for one in guard["paths"]
                if patterns.is_whole_path(one)
            ):
                yield guard


def _changed(tool: object, given: Json) -> list[str]:
    if tool == "apply_patch":  # Codex's
        return re.findall(_PATCHED, given["command"])
    return [given.get("file_path") or given["notebook_path"]] if tool in _WRITERS else []


def _name_the_branch(run: shell.Run) -> None:
    """A push that names none is of the one that is checked out."""
    operands = [word for word in run.arguments if not word.startswith("-")]
    if run.program == "git" and operands[:1] == ["push"] and operands[2:] in ([], ["HEAD"]):
        run.arguments += [] if "--tags" in run.arguments else [checkout.at(run.folder).branch]


def _holding_in(
    folder: str, everywhere: Json, scopes: Sequence[Scope]
) -> Iterator[tuple[Json, str]]:
    """The guards for what is done in a folder, each with the top of its checkout."""
    hidden: set[int] = set()
    for shortlist, session in scopes:
        if at := _in_project(folder, session):
            hidden |= {
                *shortlist.get("hides", ()),
                *briefing.left_out(shortlist.get("limits", ()), at),
            }
            for guard in shortlist.get("guards", ()):
                if guard["id"] not in hidden and projects.inside(
                    at.part, guard["folder"] or at.part
                ):
                    yield guard, at.top
    top = scopes[0][1].top
    for guard in everywhere.get("guards", ()):
        if guard["id"] not in hidden:
            yield guard, top


def _in_project(folder: str, session: Checkout) -> Checkout | None:
    """Where a folder stands in the session's project. None if the call has left that."""
    at = checkout.at(folder)
    if at.top == session.top:
        return at
    if projects.identify(folder).root == projects.identify(session.top).root:  # a worktree
        return at
    return checkout.superproject(at, session) if projects.inside(folder, session.top) else None


# --- When guards have fired. The hook notes it in files, since it opens no database.


def is_first_firing(profile: paths.AnyPath, session: str, key: str) -> bool:
    """True once for each session. Never, if that can't be noted: the guard would be a wall."""
    name = paths.session_file_name(f"{session}-{key}")
    try:
        files.make_private_folder(paths.spool(profile, "denied"))
        os.close(os.open(paths.spool(profile, "denied", name), os.O_CREAT | os.O_EXCL, 0o600))
    except OSError:
        return False
    return True


def forget_firings(profile: paths.AnyPath, session: str) -> None:
    """After a compaction, Claude no longer knows what it was told."""
    folder, start = paths.spool(profile, "denied"), paths.session_file_name(f"{session}--")
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if name.startswith(start):
            files.remove(os.path.join(folder, name))


def count_firing(profile: paths.AnyPath, key: str) -> None:
    """A byte for each time, so that two hooks at once need no lock."""
    with suppress(OSError):
        files.make_private_folder(os.path.dirname(file := _file(profile, key)))
        with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as tally:
            tally.write(b".")


def firing_times(profile: paths.AnyPath, key: str) -> int:
    file = _file(profile, key)
    return os.path.getsize(file) if os.path.exists(file) else 0


def _file(profile: paths.AnyPath, key: str) -> str:
    return paths.spool(profile, "fired", paths.session_file_name(key))
