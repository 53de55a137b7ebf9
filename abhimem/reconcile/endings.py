"""Ending a fact: at once, or when the branch on which it was changed is merged."""

from abhimem.reconcile import reach
from abhimem.records import AUTOMATIC, Ending, Record, digest
from abhimem.store import endings, facts, rows
from abhimem.store.database import Database

_CHANGED_BACK = "changed back on its branch"


def end(
    db: Database,
    fact: Record,
    message: Record,
    quote: str,
    rule: str,
    successor: Record | None = None,
) -> bool:
    """End a fact by some words of a message. False if it stays, for now or for good."""
    if reach.is_of_another_package(fact, message):
        return False
    waits = fact.status == "live" and reach.waits_for_merge(fact, quote, message.branch)
    ending = Ending(
        digest("ending", fact.key, message.key),
        fact.id,
        successor.id if successor else None,
        rule,
        *(message.key, message.session, message.project, message.said_at, quote),
        branch=message.branch if waits else None,
    )
    if not endings.add(db, ending) or waits:
        return False
    facts.replace(db, fact, ending.successor, rule)
    return True


def replace(db: Database, old: Record, new: Record, rule: str) -> bool:
    """Have a fact replace one that it corrects. False if that stays, for now or for good."""
    if reach.kept_to_packages(db, old, new):
        return False
    if not reach.waits_for_merge(old, new.text, new.branch):
        facts.replace(db, old, new.id, rule)
        return True
    key, place = digest("ending", old.key, new.key), (new.session, new.project, new.said_at)
    endings.add(db, Ending(key, old.id, new.id, rule, None, *place, None, new.branch))
    return False


def carry_out(db: Database, ending: Ending) -> None:
    """Its branch is merged."""
    endings.stop_waiting(db, ending)
    successors = rows.get(db, [ending.successor or 0])
    for new in successors:
        rows.update(db, new.id, branch=None)
    for old in rows.get(db, [ending.fact]):
        if old.status == "live" and all(new.in_use for new in successors):
            facts.replace(db, old, ending.successor, ending.rule)


def give_up(db: Database, ending: Ending) -> None:
    """Its branch has gone, with no sign of a merge. To keep the suggestion is to carry it out."""
    endings.remove(db, ending)
    for new in rows.get(db, [ending.successor or 0]):
        rows.update(db, new.id, branch=None)
        if new.status == "live":
            facts.set_status(db, new, "suggested", "suggested", AUTOMATIC)


def said_again(db: Database, fact: int, branch: str | None, package: str | None) -> None:
    """What is said in a second place is no longer only of the first."""
    (known,) = rows.get(db, [fact])
    if known.package not in (None, package):
        rows.update(db, known.id, package=None)
    if known.branch not in (None, branch):
        rows.update(db, known.id, branch=None)
        for ending in endings.by(db, known.id):
            if ending.branch:
                carry_out(db, ending)
    for ending in endings.of(db, known.id):
        if branch and ending.branch == branch and ending.said_at < known.affirmed_at:
            endings.remove(db, ending)
            for new in rows.get(db, [ending.successor or 0]):
                facts.replace(db, new, known.id, _CHANGED_BACK)
