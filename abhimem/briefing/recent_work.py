"""What each of a project's recent sessions did, cut from the archive with no model."""

import json
import math
import re
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from abhimem.briefing import handoff
from abhimem.briefing.briefing import size
from abhimem.capture import archive
from abhimem.core import files, rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import (
    DAY_MS,
    Action,
    Day,
    Filter,
    Message,
    Work,
    believable,
    day_start,
    now_ms,
)
from abhimem.facts import mentions
from abhimem.privacy.echoes import Echo
from abhimem.projects import projects
from abhimem.text import dates, escape, words
from abhimem.text.commands import only_looks

_NEWEST, _REAL, _LOOKED_AT = 4, 12, 60  # sessions
_AT_EACH_END, _MOST_LISTED = 6, 40
_WORDS_OF_A_REQUEST = 2  # besides these:
_CHATTER = words.stems(
    "ok okay yes yeah yep nope no thanks thank great good cool nice perfect looks sounds please"
    " go ahead continue proceed try again works done bye now today tomorrow later"
)
_CHARS_OF_AN_ANSWER = 40
_ENOUGH_PROMPTS, _ENOUGH_COMMANDS, _ENOUGH_CHARS = 3, 4, 1000
_CHARS_READ = 2000


def recent(db: Database, project: str) -> list[Work]:
    """The newest few whatever they did, and then real work alone. The newest first."""
    found: list[Work] = []
    sessions = archive.recent_sessions(db, project, now_ms() - handoff.DAYS * DAY_MS)
    wanted = sessions[:_NEWEST] + [one for one in sessions[_NEWEST:] if one[2]][:_LOOKED_AT]
    for session, ended_at, typed in wanted:
        work = _of(db, Filter(project, with_global=False, session=session), ended_at, typed)
        if work.is_real or len(found) < _NEWEST:
            found.append(work)
        if len(found) == _NEWEST + _REAL:
            break
    return found


def _of(db: Database, selection: Filter, ended_at: int, typed: int) -> Work:
    session, project = str(selection.session), selection.project
    first, last = (
        archive.at_one_end(db, selection, "user", _AT_EACH_END, last=end) for end in (False, True)
    )
    answers = archive.at_one_end(db, selection, "assistant", _AT_EACH_END, last=True)
    todos, files = (
        archive.actions_in_session(db, session, project, role, _MOST_LISTED)
        for role in ("todo", "file")
    )
    commands = archive.actions_in_session(db, session, project, "command", _MOST_LISTED)
    ran = sum(not only_looks(one.text) for one in commands)
    said = sum(len(one.text) for one in [*last, *answers])
    has_talked = typed >= _ENOUGH_PROMPTS or (typed > 1 and said >= _ENOUGH_CHARS)
    has_worked = files or todos or ran >= _ENOUGH_COMMANDS or (has_talked and answers)
    placed = [one for one in [*last, *files, *commands] if one.branch]
    lines = [line for one in reversed(todos) for line in one.text.splitlines()]
    said_there = mentions.facts_in_session(db, session)
    undone = Echo(one.text for one in said_there if one.status == "dismissed" and one.reviewed)
    return Work(
        session,
        ended_at,
        branch=max(placed, key=lambda one: one.said_at).branch if placed else None,
        asked=list(dict.fromkeys(filter(None, (_request(db, end) for end in (first, last))))),
        last_word=undone.taken_out_of(_last_word(last, answers)),
        todos=[line for line in lines if not undone.is_in(line)],
        files=list(dict.fromkeys(one.text for one in files)),
        is_real=bool(typed and has_worked),
    )


def _last_word(prompts: list[Message], answers: list[Message]) -> str:
    """Both are the newest first. A word in reply to thanks is passed over."""
    asked_at = next((one.said_at for one in prompts if _asks_something(one.text)), 0)
    chatter_at = min((one.said_at for one in prompts if one.said_at > asked_at), default=math.inf)
    since = [one for one in answers if one.said_at >= asked_at]
    telling = (
        one for one in since if one.said_at < chatter_at or len(one.text) >= _CHARS_OF_AN_ANSWER
    )
    return next(telling, since[0]).text if since else "none"


def _asks_something(text: str) -> bool:
    return len(words.stems(text[:_CHARS_READ]) - _CHATTER) >= _WORDS_OF_A_REQUEST


def _request(db: Database, prompts: list[Message]) -> str:
    """The first that asks something, without the facts in it that are out of use."""
    for prompt in (one for one in prompts if one.author != "command"):
        text = prompt.text[:_CHARS_READ]
        for fact in mentions.facts_in(db, prompt.key):
            if fact.status in ("replaced", "dismissed") and fact.quote:
                text = text.replace(fact.quote, "")
        if _asks_something(text):
            return text
    return ""


# --- Where a session stopped, in a few hundred characters.

_CHARS_SHOWN_FROM = 4000


def _as_text(work: Work, room: int) -> str:
    """Each part gets an equal share of the room, and what a short one leaves goes to the rest."""
    when = datetime.fromtimestamp(work.ended_at / 1000).strftime("%Y-%m-%d %H:%M")
    branch = f", branch {escape.one_line(work.branch, 50)}" if work.branch else ""
    head = f"{when}{branch}, session {escape.one_line(work.session, 40)}\n"
    parts = {
        **dict(zip(("Asked", "Then"), work.asked, strict=False)),
        "Last answer": work.last_word,
        "Still to do": "; ".join(work.todos),
        "Changed": ", ".join(work.files),
    }
    lines = {
        name: escape.one_line(f"{name}: {_ends(part)}") for name, part in parts.items() if part
    }
    room -= size(head) + len(lines)
    for left, name in enumerate(sorted(lines, key=lambda name: size(lines[name]))):
        share = room // (len(lines) - left)
        lines[name] = _cut(lines[name], share, keeps_end=name == "Last answer")
        room -= size(lines[name])
    return head + "".join(f"{line}\n" for line in lines.values())


def _ends(text: str) -> str:
    return (
        text
        if len(text) <= 2 * _CHARS_SHOWN_FROM
        else text[:_CHARS_SHOWN_FROM] + text[-_CHARS_SHOWN_FROM:]
    )


def _cut(line: str, most: int, *, keeps_end: bool) -> str:
    """An answer starts with what was done, and ends with what is left."""
    cut, kept = line, most
    while size(cut) > most and (kept := kept - 1) > 0:
        end = kept // 2 if keeps_end else 0
        cut = f"{line[: kept - end]}…{line[len(line) - end :]}"
    return cut if size(cut) <= most else ""


# --- Keeping each project's recent work in a file, from which the hook takes the handoff.

_MOST_OF_THE_BRIEFING = 1 / 3


def entries(context: Context, project: str) -> list[dict[str, Any]]:
    most = min(handoff.MOST_CHARS, int(context.settings.briefing_limit * _MOST_OF_THE_BRIEFING))
    room = most - len(handoff.HEADING)
    found = [
        {"session": one.session, "at": one.ended_at / 1000, "branch": one.branch}
        | {"is_real": one.is_real, "text": _as_text(one, room)}
        for one in recent(context.db, project)
    ]
    own = {one["session"] for one in found}
    for one in json.loads(context.db.get("work elsewhere") or "[]"):
        if one["project"] == project and one["session"] not in own:
            lines = f"On the machine {one['machine']}, {one['text']}".splitlines()
            text = _cut("\n".join(map(escape.one_line, lines)), room - 1, keeps_end=False)
            found.append(one | {"is_real": True, "text": f"{text}\n"})
    return sorted(found, key=lambda one: -believable(int(one["at"] * 1000)))


def set_work_elsewhere(db: Database, work: list[dict[str, Any]]) -> None:
    """The other machines' candidates, each with its project and its machine."""
    if (before := json.loads(db.get("work elsewhere") or "[]")) != work:
        with db.writing():
            db.set("work elsewhere", json.dumps(work))
            for project in {one["project"] for one in before + work}:
                db.owe("handoff", project)


def write_files(context: Context) -> None:
    def write(project: str) -> None:
        file = handoff.file(context.profile, project)
        if found := entries(context, project):
            files.write_json(file, {"project": project, "entries": found})
        else:
            files.remove(file)
        context.db.settle("handoff", project)

    context.db.in_turns(write, filter(None, context.db.owed_for("handoff")))


def withdraw_stale_files(context: Context) -> None:
    for project in filter(None, context.db.owed_for("handoff")):
        files.remove(handoff.file(context.profile, project))


# --- The digest of several days' work.

_COMMIT = re.compile(r"""\bgit (?:-C \S+ )?commit\b(?:[^\n;&|]*? -\w*m ?(["'])(.*?)(?:\1|$))?""")
_CHARS_IN_A_DIGEST, _FILES_IN_A_DIGEST = 200, 8
_OF_WORK_DONE = words.stems(
    "work working done get got accomplish happen far recap summary summarize"
)


def digest(context: Context, since: int, until: int | None, project: str | None) -> list[Day]:
    """For each day, what each session did. `project=None`: in all of them. The oldest first."""
    db, found = context.db, []
    for name, session, day, ended_at, typed in archive.days_of_work(db, since, until, project):
        start = day_start(day)
        then = Filter(name, not name, global_only=not name, session=session)
        then = replace(then, since=max(since, start), until=day_start(day + timedelta(1)))
        work = _of(db, then, ended_at, typed)
        ran = Action.among(rows.newest(db, "action", then))[::-1]
        commands = (one.text for one in ran if one.role == "command" and not one.failed)
        commits = [one[2] or "…" for text in commands for one in _COMMIT.finditer(text)]
        paths = list(dict.fromkeys(one.text for one in ran if one.role == "file"))
        if work.asked or paths or commits:
            found.append(Day(day, name, replace(work, files=paths), commits))
    return found


def digest_text(days: list[Day]) -> str:
    lines, last = [], None
    for day, project, work, commits in days:
        if (day, project) != last:
            lines.append(f"## {day:%A %Y-%m-%d}, {projects.short_name(project or 'no project')}")
        last, more = (day, project), len(work.files) - _FILES_IN_A_DIGEST
        parts = {
            "Asked": " Then: ".join(escape.one_line(one, _CHARS_IN_A_DIGEST) for one in work.asked),
            "Ended": _cut(
                escape.one_line(_ends(work.last_word)), _CHARS_IN_A_DIGEST, keeps_end=True
            ),
            "Changed": ", ".join(work.files[:_FILES_IN_A_DIGEST])
            + f" and {more} more" * (more > 0),
            "Commits": "; ".join(commits),
        }
        branch = f", branch {work.branch}" if work.branch else ""
        lines.append(escape.one_line(f"Session {work.session[:8]}{branch}"))
        lines += [f"  {escape.one_line(f'{name}: {part}')}" for name, part in parts.items() if part]
    return "\n".join(lines) or "No work is archived for that time."


def since(typed: str) -> int:
    """The time that "7d", "2w", "12h" or a date stands for."""
    if span := re.fullmatch(r"(\d{1,4}) ?([hdw])\w*", typed.strip().lower()):
        return now_ms() - int(int(span[1]) * DAY_MS * {"h": 1 / 24, "d": 1, "w": 7}[span[2]])
    for period in dates.periods(typed, date.today()):
        return day_start(period.first)
    raise BadInput(f"{typed!r:.40} is not a time. Give one such as 7d, 2w or 2026-03-01.")


def asked_for(query: str) -> tuple[int, int] | None:
    """The time that "what did I do last week?" is about. None for any other kind of question."""
    for period in dates.periods(query := query[:200], date.today()):
        rest = query[: period.start] + query[period.end :]
        if words.words(rest) and not words.stems(rest) - _OF_WORK_DONE:
            return day_start(period.first), day_start(period.last + timedelta(1))
    return None
