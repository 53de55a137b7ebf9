"""The worker asks each repository which branches were merged, and which files have gone."""

import os
from dataclasses import replace
from functools import partial

from abhimem.capture import queue
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.outside import Unreadable
from abhimem.core.records import CLOCK_SLACK_MS, DAY_MS, Ending, believable, now_ms
from abhimem.facts import endings, retire
from abhimem.jobs import missing_files, situate
from abhimem.projects import checkout, folders
from abhimem.projects.checkout import Checkout
from abhimem.projects.projects import Place
from abhimem.repo import branches
from abhimem.store import named_files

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
    new_facts = missing_files.to_look_up(db)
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
        missing_files.look_up(db, new_facts.get(found.project, ()), at.top)
        missing_files.check(db, found.project, main)


def _checkouts(place: Place) -> tuple[Checkout, Checkout] | None:
    """The folder's own, and the main one. A bare repository has no main one."""
    if not place.exists:
        return None
    at = checkout.at(place.folder)
    return at, checkout.at(place.root) if os.path.isdir(os.path.join(place.root, ".git")) else at


def _follow_branch(db: Database, top: str, ending: Ending, tried: tuple[str, ...] = ()) -> None:
    since = (ending.said_at - CLOCK_SLACK_MS) // 1000
    fate = situate.ask_git(top, partial(branches.fate, top, str(ending.branch), ending.tip, since))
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
