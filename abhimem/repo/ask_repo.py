"""The worker asks each repository which branches were merged, and which files have gone."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from abhimem.capture import queue
from abhimem.core import rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.outside import Unreadable
from abhimem.core.records import (
    CLOCK_SLACK_MS,
    DAY_MS,
    Ending,
    Fact,
    believable,
    now_ms,
)
from abhimem.facts import endings, retire
from abhimem.projects import checkout, folders
from abhimem.projects.checkout import Checkout
from abhimem.projects.projects import Place
from abhimem.repo import git, named_files, situate
from abhimem.text.cues import cue, is_script, names_in

_DAYS_TO_PULL_A_MERGE = 7  # after its branch was deleted, or if that never gets a commit


def about_recent_projects(context: Context) -> None:
    """Only where a session has been since we last asked: other folders may be closed to us."""
    since, now = believable(context.db.get("repos_asked_at") or 0), now_ms()
    if recent := queue.folders_since(context.profile, since / 1000):
        _ask(context, recent)
        context.db.set("repos_asked_at", now)


def about_all_projects(context: Context) -> None:
    _ask(context, [*queue.folders_since(context.profile, 0), *reversed(folders.known(context.db))])


def _ask(context: Context, candidates: list[str]) -> None:
    """Each project is asked in the first of its folders that is still there."""
    db, known = context.db, folders.known(context.db)
    new_facts = facts_to_look_up(db)
    unasked = {*new_facts, *named_files.projects(db)}
    unasked |= {str(ending.project) for ending in endings.waiting(db)}
    for folder in dict.fromkeys(candidates):
        if not unasked or (folder in known and known[folder][0] not in unasked):
            continue
        try:
            found = folders.locate(db, context.settings, folder)
        except (Unreadable, OSError):
            continue
        if found.project not in unasked or found.is_excluded or not found.is_fresh:
            continue
        if not (checkouts := situate.look(folder, partial(_checkouts, found.place))):
            continue
        at, main = checkouts
        unasked.remove(found.project)
        for ending in endings.waiting(db, found.project):
            _follow_branch(db, at.top, ending)
        look_up_named_files(db, new_facts.get(found.project, ()), at.top)
        check_named_files(db, found.project, main)


def _checkouts(place: Place) -> tuple[Checkout, Checkout] | None:
    """The folder's own, and the main one. A bare repository has no main one."""
    if not place.exists:
        return None
    at = checkout.at(place.folder)
    return at, checkout.at(place.root) if os.path.isdir(os.path.join(place.root, ".git")) else at


def _follow_branch(db: Database, top: str, ending: Ending, tried: tuple[str, ...] = ()) -> None:
    since = (ending.said_at - CLOCK_SLACK_MS) // 1000
    fate = situate.ask_git(top, partial(git.fate, top, str(ending.branch), ending.tip, since))
    with db.writing():
        if not fate or ending not in endings.waiting(db, ending.project):  # the person was quicker
            return
        if fate.is_merged:
            retire.carry_out(db, ending)
        elif fate.new_name:
            endings.rename_branch(db, ending, fate.new_name)
        elif fate.tip:
            endings.note_branch(db, ending, fate.tip)
        elif now_ms() - (ending.seen_at or ending.said_at) > _DAYS_TO_PULL_A_MERGE * DAY_MS:
            retire.give_up(db, ending)
    if fate.new_name and fate.new_name not in tried:
        _follow_branch(db, top, replace(ending, branch=fate.new_name), (*tried, fate.new_name))


# --- Whether a checkout has the files and scripts that a fact names.

_MANIFESTS = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}


class Tree:
    """A checkout's files as they are. Those that git ignores come and go, so they don't count."""

    def __init__(self, top: str) -> None:
        self.top = top

    def find(self, name: str, near: str | None = None) -> str | None:
        """The path of a file with that name, or of the one that defines that script.

        It starts with "./" if that very one is meant, so that no other can stand in for it.
        """
        name = name.removeprefix(self.top + "/")
        ends = _manifests(name) or [name.rstrip("/")]
        found = [path for end in ends for path in self._ending_in(end) if self.has(name, path)]
        for path in (os.path.join(start, end) for start in (near or "", "") for end in ends):
            if path in found and (len(found) > 1 or "/" in name):
                return f"./{path}"
        return min(found, key=len, default=None)

    def has(self, name: str, path: str) -> bool:
        if not _manifests(name):
            return self._exists(path)
        script, text = name.rpartition(" ")[2], self._read(path)
        if not path.endswith(".json"):
            return bool(
                re.search(rf"^(?:[\w.-]+ +)*@?{re.escape(script)}(?: [^:\n]*)?:(?!=)", text, re.M)
            )
        try:
            return script in json.loads(text or "{}").get("scripts", ())
        except (ValueError, AttributeError, TypeError):  # it is halfway through an edit or a merge
            return f'"{script}"' in text

    def still_has(self, name: str, path: str) -> bool:
        """What was named without its folder may have moved."""
        return self.has(name, path) or (not path.startswith("./") and bool(self.find(name)))

    def _ending_in(self, end: str) -> list[str]:
        if end.startswith(("/", "..")):
            return []
        if self._listing is None:
            return [end]
        pattern = rf"^((?:.*/)?{re.escape(end)})(?:/|$)"
        is_there = end in self._listing  # a pattern is slow over a large repository
        return list(set(re.findall(pattern, self._listing, re.M))) if is_there else []

    @cached_property
    def _listing(self) -> str | None:
        """A path on each line. None if there is no git."""
        listed = git.ask(self.top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return listed and listed.replace("\0", "\n")

    def _exists(self, path: str) -> bool:
        try:
            os.lstat(os.path.join(self.top, path))
        except (FileNotFoundError, NotADirectoryError):  # any other error is no sign of absence
            return self._is_left_out(path)
        return True

    def _is_left_out(self, path: str) -> bool:
        """By a sparse checkout."""
        listed = git.ask(self.top, "--literal-pathspecs", "ls-files", "-t", "--", path) or ""
        return listed.startswith("S ")

    def _read(self, path: str) -> str:
        file = Path(self.top, path)
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


class PastTree(Tree):
    """Its files in one commit."""

    def __init__(self, top: str, commit: str) -> None:
        super().__init__(top)
        self._commit = commit

    @cached_property
    def _listing(self) -> str:
        listed = git.ask(self.top, "ls-tree", "-rz", "--name-only", self._commit) or ""
        return listed.replace("\0", "\n")

    def _exists(self, path: str) -> bool:
        return git.ask(self.top, "cat-file", "-e", f"{self._commit}:{path}") is not None

    def _read(self, path: str) -> str:
        return git.ask(self.top, "cat-file", "blob", f"{self._commit}:{path}") or ""


def commit_at(top: str, seconds: int) -> str | None:
    """The main line's last commit at that Unix time."""
    found = git.ask(top, "rev-list", "-1", "--first-parent", f"--min-age={seconds}", "HEAD", "--")
    return found.strip() if found else None


def _manifests(name: str) -> tuple[str, ...]:
    """Where a script is defined. None of them for a file."""
    if not is_script(name):
        return ()
    return _MANIFESTS.get(name.split()[0], ("package.json",))


# --- Noting the files and scripts that a fact names, and marking the fact once they have gone.

_TELLS_OF_REMOVAL = cue(r"\b(?:delet|remov|renam|replac|dropp|mov(?:ed|ing)|gone|no\ longer)")


def facts_to_look_up(db: Database) -> dict[str, list[int]]:
    """The facts of each project that may name a file. Those that name none are marked so."""
    waiting: dict[str, list[int]] = {}

    def sort(row: tuple[int, str, str, str | None]) -> None:
        fact, project, text, folder = row
        if folder or names_in(text):
            waiting.setdefault(project, []).append(fact)
        else:
            named_files.set_found(db, fact, text, {})

    db.in_turns(sort, named_files.to_look_up(db))
    return waiting


def look_up_named_files(db: Database, ids: Sequence[int], top: str) -> None:
    """Note which of their names existed when each was said."""
    tree, past = Tree(top), cache(partial(PastTree, top))

    def existing(fact: Fact) -> dict[str, str]:
        near = fact.folder or fact.package
        found = {name: tree.find(name, near) for name in names_in(fact.text)}
        lacking = [name for name, path in found.items() if not path]
        # It may have gone before we came to look, unless that is what the fact tells.
        if lacking and not _TELLS_OF_REMOVAL.search(fact.text):
            commit = commit_at(top, fact.said_at // 1000)
            found |= {name: past(commit).find(name, near) for name in lacking if commit}
        found |= {f"{fact.folder}/": f"./{fact.folder}"} if fact.folder else {}
        return {name: path for name, path in found.items() if path}

    for fact in rows.get_facts(db, ids):
        if (paths := situate.ask_git(top, partial(existing, fact))) is None:
            return
        with db.writing():
            named_files.set_found(db, fact.id, fact.text, paths)


def check_named_files(db: Database, project: str, main: Checkout) -> None:
    """The main checkout decides: what a branch adds or deletes counts once it is merged."""
    naming = named_files.in_project(db, project)
    tree, is_unmerged = Tree(main.top), cache(partial(git.is_unmerged, main.top))

    @cache
    def main_line() -> list[PastTree]:
        return [PastTree(main.top, one) for one in git.main_line(main.top, main.branch)]

    def has_gone(name: str, path: str) -> bool:
        return not tree.still_has(name, path) and not any(
            one.still_has(name, path) for one in main_line()
        )

    def changed() -> list[tuple[Fact, list[str]]]:
        found = []
        for fact, paths in naming:
            gone = [name for name, path in paths.items() if has_gone(name, path)]
            if gone and fact.branch not in (None, main.branch) and is_unmerged(fact.branch):
                continue  # they are on its own branch, for all we know
            if gone != fact.missing:
                found.append((fact, gone))
        return found

    if naming and (news := situate.ask_git(main.top, changed)):
        db.in_turns(lambda one: named_files.set_missing(db, *one), news)
