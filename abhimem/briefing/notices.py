"""The one line that tells the person what was learned. `publish` leaves the news in shortlists."""

from __future__ import annotations

import os
import time
import zlib

from abhimem.capture import queue
from abhimem.core import files, paths, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

MANY_SUGGESTIONS = 10
_CHANGES = "<remembered-notes>\nChanged since abhimem told you (data):\n{}\n</remembered-notes>"
_MOST_CHANGES = 10
_WEEK = 7 * 86_400
_FRESH_SECONDS = 2 * _WEEK


def news(
    profile: paths.AnyPath,
    shortlists: Sequence[dict[str, Any]],
    projects: Sequence[str],
    audience: Callable[[], str],
    undo: str,
    session: str,
) -> str:
    """What this `audience` has not been told yet. `undo` is the command that takes an id."""
    since = time.time() - _FRESH_SECONDS
    fresh = [
        one
        for shortlist in shortlists
        for one in shortlist.get("news", ())
        if one["at"] >= since and (shortlist["project"] or one["said_in"] in (None, *projects))
        # It is for the session that caused it, for as long as that is open.
        if one.get("session") in (None, session) or not queue.is_open(profile, one["session"])
    ]
    # Under a lock, so that of two sessions only one tells it.
    if not fresh or (lock := processes.lock(profile, "notices")) is None:
        return ""
    try:
        file = paths.spool(profile, "told", audience())
        told = {key: at for key, at in files.read_json(file).items() if at >= since}
        if not (fresh := [one for one in fresh if _key(one) not in told]):
            return ""
        files.write_json(file, told | {_key(one): one["at"] for one in fresh})
    finally:
        os.close(lock)
    # To lose a true fact is the worse mistake, so that is the one to name.
    first = max(fresh, key=lambda one: (one["retires"], one["at"]))
    more = f", and {len(fresh) - 1} more (`abhimem ui`)" if len(fresh) > 1 else ""
    told_of = first["headline"] + more
    stop = "" if told_of.endswith('."') else "."
    return f"abhimem {told_of}{stop} Undo: {undo} {first['id']}"


def changes(given: queue.Given, shortlists: Sequence[dict[str, Any]], session: str) -> str:
    """For Claude: what has become of the facts that its session was told."""
    facts = {str(fact["id"]): fact for one in shortlists for fact in one.get("facts", ())}
    is_whole = all(len(one.get("facts", ())) >= one.get("total", 0) for one in shortlists)
    successors = {str(old): fact for fact in facts.values() for old in fact.get("replaces", ())}
    before, lines = dict(given.wordings), []
    for number, checksum in before.items():
        now = facts.get(number) or successors.get(number)
        if (number in facts and _checksum(facts[number]) == checksum) or not (now or is_whole):
            continue
        del given.wordings[number]
        given.ids = [one for one in given.ids if str(one) != number] + ([now["id"]] if now else [])
        if not now:
            lines.append(f"#{number} no longer holds.")
        elif number in facts or now.get("session") != session:
            lines.append(f"#{number} is now:\n{now['line']}")
    note_wordings(given, shortlists)
    if given.wordings != before:
        given.save()
    return _CHANGES.format("\n".join(lines[:_MOST_CHANGES])) if lines else ""


def note_wordings(given: queue.Given, shortlists: Sequence[dict[str, Any]]) -> None:
    told = set(given.ids)
    facts = (fact for one in shortlists for fact in one.get("facts", ()) if fact["id"] in told)
    given.wordings = {str(fact["id"]): _checksum(fact) for fact in facts} | given.wordings


def _checksum(fact: dict[str, Any]) -> int:
    return zlib.crc32(fact["line"].partition("] ")[2].encode(errors="replace"))


def note_left_out(profile: paths.AnyPath, project: str) -> None:
    files.touch(paths.spool(profile, "left-out", paths.session_file_name(project)))


def left_out(profile: paths.AnyPath, project: str, audience: Callable[[], str]) -> str:
    """The word that a prompt was not stored. It comes with notices off too: it may be a mistake."""
    mark = paths.spool(profile, "left-out", paths.session_file_name(project))
    if not os.path.exists(mark):
        return ""
    if audience() == "person":
        files.remove(mark)
    return "abhimem did not store a prompt that asked not to be remembered, nor its answer."


def suggestions(
    profile: paths.AnyPath, shortlist: dict[str, Any], audience: Callable[[], str], remedy: str
) -> str:
    if (count := shortlist.get("suggested", 0)) < MANY_SUGGESTIONS:
        return ""
    file = paths.spool(profile, "told", f"{audience()}-weekly")
    if abs(time.time() - files.modified(file)) < _WEEK:
        return ""
    files.touch(file)
    return f"abhimem has {count:,} suggestions for this project. {remedy}"


def _key(entry: dict[str, Any]) -> str:
    return f"{entry['id']} {entry['at']}"
