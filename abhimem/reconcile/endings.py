"""Ending a fact: at once, or when the branch on which it was changed is merged."""

import dataclasses

from abhimem.reconcile import reach
from abhimem.records import AUTOMATIC, Ending, Record, digest
from abhimem.store import endings, facts, news, rows
from abhimem.store.database import Database

_CHANGED_BACK = "changed back on its branch"


def end(
    db: Database,
    fact: Record,
    message: Record,
    quote: str,
    rule: str,
    successor: Record | None = None,
) -> None:
    """End a fact by some words of a message, unless they don't reach it."""
    if reach.is_of_another_package(fact, message):
        return
    waits = fact.status == "live" and reach.waits_for_merge(fact, quote, message.branch)
    ending = Ending(
        digest("ending", fact.key, message.key),
        fact.id,
        successor.id if successor else None,
        rule,
        *(message.key, message.session, message.project, message.said_at, quote),
        branch=message.branch if waits else None,
    )
    if not endings.add(db, ending):
        return
    if not waits:
        _retire(db, fact, ending.successor, rule)
    elif not successor:
        news.note(db, fact.id)


def replace(db: Database, old: Record, new: Record, rule: str) -> bool:
    """Have a fact replace one that it corrects. False if that stays, for now or for good."""
    is_kept_apart = reach.kept_to_packages(db, old, new)
    if is_kept_apart and not _is_exception(db, new.id, old.id):
        return False
    tells_of_code = (new.origin, new.category) == ("claude", "project")
    if reach.waits_for_merge(old, new.text, new.branch, tells_of_code=tells_of_code):
        key, place = digest("ending", old.key, new.key), (new.session, new.project, new.said_at)
        endings.add(db, Ending(key, old.id, new.id, rule, None, *place, None, new.branch))
        return False
    if not is_kept_apart:
        _retire(db, old, new.id, rule)
    return not is_kept_apart


def carry_out(db: Database, ending: Ending) -> None:
    """Its branch is merged."""
    for same in endings.of(db, ending.fact):
        if same.branch and same.successor == ending.successor:
            endings.stop_waiting(db, same)
    successors = rows.get(db, [ending.successor or 0])
    for new in successors:
        rows.update(db, new.id, branch=None)
    for old in rows.get(db, [ending.fact]):
        stands = all(new.in_use for new in successors)
        if old.status == "live" and stands and not _is_exception(db, ending.successor, old.id):
            facts.replace(db, old, ending.successor, ending.rule)


def give_up(db: Database, ending: Ending) -> None:
    """Nothing shows that its branch was merged. To keep the suggestion is to carry it out."""
    endings.remove(db, ending)
    for new in rows.get(db, [ending.successor or 0]):
        if not new.awaits_merge:
            rows.update(db, new.id, branch=None)
            if new.status == "live":
                facts.set_status(db, new, "suggested", "suggested", AUTOMATIC)


def said_again(db: Database, fact: int, branch: str | None, package: str | None) -> None:
    """What is said in a second place is no longer only of the first."""
    (known,) = rows.get(db, [fact])
    if known.package not in (None, package):
        rows.update(db, known.id, package=None)
    if known.branch not in (None, branch):
        rows.update(db, known.id, branch=branch)
        for ending in endings.by(db, known.id):
            if ending.branch and not branch:
                carry_out(db, ending)
            elif ending.branch and ending.branch != branch:
                key = digest(ending.fact, known.key, branch)
                endings.add(db, dataclasses.replace(ending, key=key, branch=branch, tip=None))
    for ending in endings.of(db, known.id):
        if branch and ending.branch == branch and ending.said_at < known.affirmed_at:
            endings.remove(db, ending)
            for new in rows.get(db, [ending.successor or 0]):
                facts.replace(db, new, known.id, _CHANGED_BACK)


def _retire(db: Database, old: Record, successor: int | None, rule: str) -> None:
    """If `old` was itself waiting for a merge, its successor now waits in its place."""
    facts.replace(db, old, successor, rule)
    for ending in endings.by(db, old.id) if old.awaits_merge else ():
        endings.remove(db, ending)
        for new in rows.get(db, [successor or 0]):
            endings.add(db, passed_on := dataclasses.replace(ending, successor=new.id))
            if not new.branch:
                carry_out(db, passed_on)


def _is_exception(db: Database, new: int | None, old: int) -> bool:
    return any(fact.id == new for fact in facts.hiding(db, old))
