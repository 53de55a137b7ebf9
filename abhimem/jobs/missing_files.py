"""Noting the files and scripts that a fact names, and marking the fact once they have gone."""

from collections.abc import Sequence
from functools import cache, partial

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import Record
from abhimem.jobs import situate
from abhimem.projects.checkout import Checkout
from abhimem.repo import branches
from abhimem.repo.named_files import PastTree, Tree, commit_at
from abhimem.store import named_files
from abhimem.text.cues import cue, names_in

_TELLS_OF_REMOVAL = cue(r"\b(?:delet|remov|renam|replac|dropp|mov(?:ed|ing)|gone|no\ longer)")


def to_look_up(db: Database) -> dict[str, list[int]]:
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


def look_up(db: Database, ids: Sequence[int], top: str) -> None:
    """Note which of their names existed when each was said."""
    tree, past = Tree(top), cache(partial(PastTree, top))

    def existing(fact: Record) -> dict[str, str]:
        near = fact.folder or fact.package
        found = {name: tree.find(name, near) for name in names_in(fact.text)}
        lacking = [name for name, path in found.items() if not path]
        # It may have gone before we came to look, unless that is what the fact tells.
        if lacking and not _TELLS_OF_REMOVAL.search(fact.text):
            commit = commit_at(top, fact.said_at // 1000)
            found |= {name: past(commit).find(name, near) for name in lacking if commit}
        found |= {f"{fact.folder}/": f"./{fact.folder}"} if fact.folder else {}
        return {name: path for name, path in found.items() if path}

    for fact in rows.get(db, ids):
        if (paths := situate.ask_git(top, partial(existing, fact))) is None:
            return
        with db.writing():
            named_files.set_found(db, fact.id, fact.text, paths)


def check(db: Database, project: str, main: Checkout) -> None:
    """The main checkout decides: what a branch adds or deletes counts once it is merged."""
    naming = named_files.in_project(db, project)
    tree, is_unmerged = Tree(main.top), cache(partial(branches.is_unmerged, main.top))

    @cache
    def main_line() -> list[PastTree]:
        return [PastTree(main.top, one) for one in branches.main_line(main.top, main.branch)]

    def has_gone(name: str, path: str) -> bool:
        return not tree.still_has(name, path) and not any(
            one.still_has(name, path) for one in main_line()
        )

    def changed() -> list[tuple[Record, list[str]]]:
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
