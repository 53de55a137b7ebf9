"""Putting facts into a project's rules, for the person to commit, and taking them out again."""

import itertools
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from abhimem.briefing import publish
from abhimem.core import outside, paths, processes, rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import (
    PERSON,
    SHARED_FILE,
    Fact,
    FileEdit,
    Result,
    digest,
)
from abhimem.facts import history
from abhimem.instructions import clashes, shares, stated
from abhimem.instructions.shares import Share
from abhimem.privacy.redact import redact
from abhimem.projects import lookup, projects, scopes
from abhimem.projects.checkout import Checkout
from abhimem.repo import git, situate
from abhimem.text import escape

# --- The one file that we write in a repository, and only when the person shares a fact.

_HEADING = "# Rules and facts that the team has shared"
_BOM = "\ufeff"
_QUIET_SECONDS = 0.1


class TeamRules:
    """Every byte that isn't one of our own lines stays as it is."""

    def __init__(self, top: str) -> None:
        self.top, self.path = top, Path(top, SHARED_FILE)
        self._check_place()
        self.before = self.path.read_bytes() if self.path.exists() else None
        if b"\0" in (self.before or b""):
            raise BadInput(f"{self.path} is not UTF-8, so Claude Code can't read it. Save it so.")
        text = (self.before or b"").decode(errors="surrogateescape")
        self._bom = _BOM * text.startswith(_BOM)
        self._lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text.removeprefix(_BOM))
        self._newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"

    def states(self, line: str) -> bool:
        prose = stated.prose_of("\n".join(one.rstrip() for one in self._lines))
        wanted = stated.key(line.removeprefix("- "))
        return line in prose.splitlines() or wanted in map(stated.key, stated.of(prose))

    def remove(self, marks: Collection[str], *, to_rewrite: bool = False) -> int | None:
        """One line for each mark, from under our heading. Returns where the first stood."""
        plain = [one.strip() for one in self._lines]
        start = plain.index(_HEADING) + 1 if _HEADING in plain else 0
        own = itertools.takewhile(
            lambda n: not start or not plain[n].startswith("#"), range(start, len(plain))
        )
        firsts = {mark_of(plain[n]): n for n in reversed(list(own))}
        places = {firsts[mark] for mark in marks if mark in firsts}
        for n in () if to_rewrite else places:
            if re.match(r"[ \t]+\S", "".join(self._lines[n + 1 : n + 2])):
                raise BadInput(f"Someone has added to line {n + 1} of {self.path}. Edit it there.")
        self._lines = [line for n, line in enumerate(self._lines) if n not in places]
        return min(places, default=None)

    def add(self, line: str, place: int | None = None) -> None:
        """By default under our own heading, since another's may limit or negate it."""
        plain = [one.strip() for one in self._lines]
        if place is None and _HEADING not in plain:
            return self._insert(len(plain), [*[""] * any(plain[-1:]), _HEADING, "", line])
        if place is None:
            place = plain.index(_HEADING) + 1
            place += plain[place : place + 1] == [""]
            while place < len(plain) and re.match(r"- |\s+\S", self._lines[place]):
                place += 1
        return self._insert(place, [line])

    @property
    def after(self) -> bytes | None:
        """None if nothing but our heading is left."""
        text = "".join(self._lines)
        if text.strip() == _HEADING or (not text and self.before is None):
            return None
        return (self._bom + text).encode(errors="surrogateescape")

    def is_ignored(self) -> bool:
        return git.ask(self.top, "check-ignore", SHARED_FILE) is not None

    def _insert(self, place: int, lines: Sequence[str]) -> None:
        if place and not self._lines[place - 1].endswith(("\n", "\r")):
            self._lines[place - 1] += self._newline
        self._lines[place:place] = [line + self._newline for line in lines]

    def _check_place(self) -> None:
        real, top = os.path.realpath(self.path), os.path.realpath(self.top)
        if projects.inside(real, os.path.realpath(os.path.join(paths.claude_folder(), "rules"))):
            raise BadInput(
                f"{self.path} would be loaded in all of your projects, and by no teammate."
                " Move the fact to a repository first."
            )
        if self.path.is_symlink() or not projects.inside(real, top):
            raise BadInput(f"{self.path} is a link to {real}. Make it a file of this repository.")
        if self.path.exists() and not (self.path.is_file() and os.access(real, os.W_OK)):
            raise BadInput(f"{self.path} is not a file that can be written. Make it one.")


def mark_of(line: str) -> str:
    """By this we know a line of ours again, unless someone has changed it."""
    return digest(line.strip())


def _save_rules(path: Path, before: bytes | None, after: bytes | None) -> None:
    """In place, so that what another program appends meanwhile follows it, whole."""
    old, new = before or b"", after or b""
    if before == after or (after is None and not path.exists()):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as end, path.open("r+b", buffering=0) as file:
        if not file.read().startswith(old):
            raise BadInput(f"{path} has just been changed by something else. Try again.")
        # The room is taken at the end first, where no appender can then write.
        room = b"\n" * max(0, len(new) - len(old))
        if end.write(room) != len(room):
            raise BadInput(f"The disk of {path} is full. Free some space, and try again.")
        size = end.tell() if room else len(old)
        appended = os.pread(file.fileno(), size - len(old) - len(room), len(old))
        os.pwrite(file.fileno(), new.ljust(len(old), b"\n") + appended, 0)
        if len(new) < len(old):  # cutting would race an appender, so with one the blank lines stay
            time.sleep(_QUIET_SECONDS)
            if os.fstat(file.fileno()).st_size == len(old):
                file.truncate(len(new))
                if after is None:
                    path.unlink()


# --- Putting facts into a project's rules, for the person to commit, and taking them out again.

_SECONDS = 15


def share(context: Context, ids: Sequence[int], here: str | None) -> Result[list[FileEdit]]:
    """All of them, or none. A fact's line takes the place of any that we wrote for it before."""
    db, by_project = context.db, defaultdict(list)
    for fact in (lookup.fact(context, number) for number in dict.fromkeys(ids)):
        _check(fact)
        by_project[str(fact.project)].append(fact)
    with processes.locked(context.profile, "share"):
        opened, notes = [], []
        for project, facts in by_project.items():
            wrote_in = [one.top for fact in facts for one in shares.with_history(db, fact.id)]
            if not (at := next(_checkouts(context, project, [here, *wrote_in]), None)):
                raise BadInput(
                    f"No folder of {project} is there to write in, or it is excluded."
                    " Run `abhimem share` inside a checkout of it."
                )
            opened.append(rules := outside.call(at.top, partial(TeamRules, at.top)))
            notes += [_put(db, rules, fact, at) for fact in facts]
        edits = _save(opened)
        with db.writing():
            for note in notes:
                note()
    ignored = [rules.path for rules in opened if situate.ask_git(rules.top, rules.is_ignored)]
    warnings = [f"Git ignores {path}. Commit it with `git add --force`." for path in ignored]
    return Result(edits, warnings + publish.changes(context))


def unshare(context: Context, ids: Sequence[int], here: str | None) -> Result[list[FileEdit]]:
    """Of a fact that was moved and shared anew, only the line that it left behind."""
    db, by_project, warnings = context.db, defaultdict(list), []
    for fact in (lookup.fact(context, number) for number in dict.fromkeys(ids)):
        if not (found := shares.with_history(db, fact.id)):
            raise BadInput(
                f"abhimem wrote no line for #{fact.id}. If {SHARED_FILE} has one, delete it there."
            )
        for one in [one for one in found if one.top and one.project != fact.project] or found:
            by_project[one.project].append(one)
    with processes.locked(context.profile, "share"):
        opened = []
        for project, found in by_project.items():
            for at in _checkouts(context, project, [here, *(one.top for one in found)]):
                rules = outside.call(at.top, partial(TeamRules, at.top))
                if rules.remove([one.mark for one in found]) is not None:
                    opened.append(rules)
                    break
            else:
                warnings.append(f"No checkout of {project} has the line as it was written.")
        edits = _save(opened)
        with db.writing():
            retired = [one for found in by_project.values() for one in found]
            _note_in_history(db, [one.fact for one in retired])
            shares.retire(db, retired)
    return Result(edits, warnings + publish.changes(context))


def is_outdated(fact: Fact, one: Share) -> bool:
    """Whether the team is still told what the fact no longer says."""
    is_ours = fact.status == "live" and fact.project in (one.project, None)
    return not is_ours or mark_of(line_of(fact)) != one.mark


def outdated(db: Database) -> list[Fact]:
    facts = {fact.id: fact for fact in shares.facts(db)}
    stale = {one.fact for one in shares.of(db, list(facts)) if is_outdated(facts[one.fact], one)}
    return [facts[number] for number in sorted(stale)]


def reminders(db: Database, changed: Sequence[Fact]) -> list[str]:
    """For the person who has just changed these."""
    ids = {one.id for fact in changed for one in (fact, *fact.others)}
    return [
        f"{SHARED_FILE} still has #{fact.id} as it was. {_remedy(db, fact)}"
        for fact in outdated(db)
        if fact.id in ids
    ]


def line_of(fact: Fact) -> str:
    text = escape.one_line(redact(f"In {fact.folder}/: {fact.text}" if fact.folder else fact.text))
    # Outside backticks, Claude Code takes `@word` for a file to load.
    return "- " + re.sub(r"`[^`]*`|(?<!\S)(@[^\s`]*\w)", _as_code, text)


def _as_code(found: re.Match[str]) -> str:
    return f"`{found[1]}`" if found[1] else found[0]


def _remedy(db: Database, fact: Fact) -> str:
    current = fact.id if fact.status == "live" else fact.replaced_by
    if current and all(one.project == fact.project for one in shares.of(db, [fact.id])):
        return f"`abhimem share {current}` updates it, and `share --undo` takes it out."
    return f"`abhimem share --undo {fact.id}` takes it out."


def _check(fact: Fact) -> None:
    if fact.status != "live":
        verb = "keep" if fact.status == "suggested" else "restore"
        raise BadInput(f"#{fact.id} is {fact.status}. First run `abhimem {verb} {fact.id}`.")
    if not fact.project:
        raise BadInput(
            f"#{fact.id} holds everywhere, so it is yours rather than a team's. To share it all the"
            f" same, first run `abhimem move {fact.id} --project DIR`."
        )


def _checkouts(context: Context, project: str, first: list[str | None]) -> Iterator[Checkout]:
    """Those of `first` that are the project's, any that was written in, and its newest clone."""
    for folder in dict.fromkeys(filter(None, [*first, *shares.checkouts(context.db, project)])):
        found = lookup.place(context, folder)
        if found.project == project and found.place.exists and not found.is_excluded:
            yield situate.checkout_of(context, folder)
    if at := scopes.on_disk(context, project, may_ask=True):
        yield at


def _put(db: Database, rules: TeamRules, fact: Fact, at: Checkout) -> Callable[[], None]:
    """Returns what notes it in the database, once the file is saved."""
    if fact.only_on not in (None, at.branch):
        raise BadInput(f"#{fact.id} holds only on the branch {fact.only_on}. Share it from there.")
    line = line_of(fact)
    earlier = [one for one in shares.with_history(db, fact.id) if one.project == fact.project]
    place = rules.remove([one.mark for one in earlier], to_rewrite=True)
    is_theirs = place is None and rules.states(line)
    if not is_theirs:
        rules.add(line, place)

    def note() -> None:
        _note_in_history(db, [fact.id, *(one.fact for one in earlier)])
        shares.retire(db, earlier)
        clashes.add_stating(db, fact.id, fact.text, [stated.key(line[2:])])
        if not is_theirs:
            shares.put(db, [Share(fact.id, str(fact.project), mark_of(line), at.top)])

    return note


def _note_in_history(db: Database, ids: list[int]) -> None:
    for fact in rows.get_facts(db, dict.fromkeys(ids)):
        as_it_is = {"reviewed": fact.reviewed, "affirmed_at": fact.affirmed_at}
        history.change(db, fact, "shared", PERSON, None, **as_it_is)


def _save(opened: list[TeamRules]) -> list[FileEdit]:
    edits = [FileEdit(rules.path, rules.before, rules.after) for rules in opened]
    for done, edit in enumerate(edits):
        try:
            outside.call(edit.path, partial(_save_rules, **vars(edit)), _SECONDS)
        except (BadInput, OSError):
            take_back(edits[:done])
            raise
    return edits


def take_back(edits: Sequence[FileEdit]) -> None:
    for edit in edits:
        outside.call(edit.path, partial(_save_rules, edit.path, edit.after, edit.before), _SECONDS)
