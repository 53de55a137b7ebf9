"""Comparing facts with CLAUDE.md, AGENTS.md, rules and auto memory. We write to none of those.

A hook only compares hashes. Here we find the lines that say the same in other words, which the hook
then knows by their hash, and the lines that may say the opposite.
"""

import itertools
import json
import math
import os
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from abhimem.capture import auto_memory, queue
from abhimem.core import outside
from abhimem.core.context import Context
from abhimem.core.outside import Unreadable
from abhimem.core.records import Clash, believable, digest, now_ms
from abhimem.facts import facts
from abhimem.home import instructions, statements
from abhimem.projects import folders, projects, scopes
from abhimem.projects.checkout import Checkout
from abhimem.reconcile.other_memories import Lines
from abhimem.repo import situate
from abhimem.store import other_memories
from abhimem.text.redact import redact

_SECONDS_WHILE_SOMEONE_WAITS = 1


def compare_recent_projects(context: Context) -> None:
    """Only where a session has been since the last time: other folders may be closed to us."""
    since, now = believable(context.db.get("files_compared_at") or 0), now_ms()
    if not (recent := queue.folders_since(context.profile, since / 1000)):
        return
    newest: dict[str, str] = {}
    for folder in itertools.filterfalse(outside.would_ask, dict.fromkeys(recent)):
        try:
            found = folders.locate(context.db, context.settings, folder)
        except (Unreadable, OSError):
            continue
        if found.is_fresh and found.place.exists and not found.is_excluded:
            newest.setdefault(found.project, folder)
    for project, folder in newest.items():
        _compare(context, project, situate.checkout_of(context, folder), math.inf)
    context.db.set("files_compared_at", now)


def compare_projects(context: Context, names: Sequence[str], *, in_haste: bool = False) -> None:
    deadline = time.monotonic() + (_SECONDS_WHILE_SOMEONE_WAITS if in_haste else math.inf)
    for name in names:
        if time.monotonic() < deadline and (at := scopes.on_disk(context, name)):
            _compare(context, name, at, deadline)


def facts_stated(shortlists: list[dict[str, Any]], at: Checkout) -> list[int]:
    """As the hook finds them."""
    at = Checkout(os.sep) if outside.would_ask(at.top) else at
    load = partial(instructions.of_claude, at)
    return situate.look(at.top, partial(instructions.facts_stated, shortlists, load)) or []


def _compare(context: Context, project: str, at: Checkout, deadline: float) -> None:
    """All the facts if the lines have changed, and else those that have."""
    db, name, started = context.db, f"compared {digest(project)}", now_ms()
    if (file_of := situate.look(at.top, partial(_lines, at))) is None:
        return
    state, last = digest(*file_of.items()), facts.last_id(db)
    before, since, after_id = json.loads(db.get(name) or '["", 0, 0]')
    since = believable(since) if before == state else 0
    waiting = [
        fact
        for scope in ((project, None) if file_of else ())
        for fact in facts.live_since(db, scope, since, after_id)
    ]
    if before == state and not waiting:
        return
    lines, excepted, found = Lines(file_of), facts.hidden_in(db, project), []
    for fact, text in waiting:
        if time.monotonic() > deadline:
            break
        found.append((fact, text, *lines.compare(text)))

    def note(one: tuple[int, str, list[str], list[str]]) -> None:
        fact, text, stating, clashing = one
        other_memories.add_stating(db, fact, text, map(statements.key, stating))
        # Of one file, the first such line will do.
        firsts = {file_of[line]: line for line in reversed(file_of) if line in clashing}
        for line in firsts.values() if fact not in excepted else ():
            clash = Clash(project, statements.key(line), file_of[line], redact(line))
            other_memories.add_clash(db, fact, text, clash)

    db.in_turns(note, [one for one in found if any(one[2:])])
    with db.writing():
        other_memories.drop_clashes(db, project, but_with=map(statements.key, file_of))
        if len(found) == len(waiting):
            db.set(name, json.dumps([state, started, last]))


def _lines(at: Checkout) -> dict[str, str]:
    """Each statement, and the file that holds it."""
    loaded = instructions.of_claude(at)
    agents = os.path.join(at.top, "AGENTS.md")  # beside a CLAUDE.md, only other tools load it
    loaded.setdefault(agents, statements.prose_of(instructions.read(agents)))
    for note in auto_memory.notes(projects.identify(os.path.join(at.top, at.part))):
        loaded[note.file] = statements.prose_of(note.text)
    each = reversed(loaded.items())
    return {line: _short(file, at) for file, prose in each for line in statements.of(prose)}


def _short(file: str, at: Checkout) -> str:
    for folder, start in ((at.top, ""), (os.path.expanduser("~"), "~")):
        if projects.inside(file, folder):
            file = os.path.join(start, os.path.relpath(file, folder))
            break
    return file.encode(errors="replace").decode()
