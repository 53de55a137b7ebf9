"""Ending a fact: at once, or when the branch on which it was changed is merged."""

import dataclasses

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import AUTOMATIC, DOUBTED, Ending, Exchange, Fact, digest
from abhimem.facts import endings, facts, history, mentions, neighbours
from abhimem.learn import candidates

WITHDRAWN, CHANGED_BACK = "taken back in the next message", "changed back on its branch"


def withdraw(db: Database, exchange: Exchange) -> None:
    """A bare "scratch that" ends what the message before closed with, if that was new."""
    message, earlier = exchange.message, exchange.earlier
    if not earlier or not candidates.withdraws(message.text):
        return
    place = message.key, message.session, message.project, message.said_at
    for old in mentions.facts_in(db, earlier.key):
        is_new = old.status in ("live", "suggested") and not old.repeats and not old.changed_by_hand
        if is_new and earlier.text.endswith(str(old.quote)):
            key = digest("ending", old.key, message.key)
            if endings.add(db, Ending(key, old.id, None, WITHDRAWN, *place, message.text)):
                facts.give_back(db, old)
                facts.replace(db, old, None, WITHDRAWN, words=key)


def replace(db: Database, old: Fact, new: Fact, rule: str) -> bool:
    """Have a fact replace one that it corrects. False if that stays, for now or for good."""
    is_kept_apart = neighbours.kept_to_packages(db, old, new)
    if is_kept_apart and not _is_exception(db, new.id, old.id):
        return False
    tells_of_code = (new.origin, new.category) == ("claude", "project")
    if neighbours.waits_for_merge(old, new.text, new.branch, tells_of_code=tells_of_code):
        key, place = digest("ending", old.key, new.key), (new.session, new.project, new.said_at)
        endings.add(db, Ending(key, old.id, new.id, rule, None, *place, None, new.branch))
        return False
    if not is_kept_apart:
        _retire(db, old, new, rule)
    return not is_kept_apart


def carry_out(db: Database, ending: Ending) -> None:
    """Its branch is merged."""
    if ending.rule == DOUBTED:
        endings.remove(db, ending)
        endings.add(db, dataclasses.replace(ending, branch=None, tip=None))
        return
    for same in endings.of(db, ending.fact):
        if same.branch and same.successor == ending.successor:
            endings.remove(db, same)
    for new in rows.get_facts(db, [ending.successor or 0]):
        rows.update(db, new.id, branch=None)
        for old in rows.get_facts(db, [ending.fact]):
            if old.status != "live" or not new.in_use or _is_exception(db, new.id, old.id):
                continue
            if old.pinned and not new.is_the_persons:  # it was pinned meanwhile
                facts.link(db, new.id, old.id, "conflicts")
            else:
                facts.replace(db, old, new, ending.rule)


def give_up(db: Database, ending: Ending) -> None:
    """With no sign of a merge, the correction becomes a suggestion, which applies if kept."""
    endings.remove(db, ending)
    for new in rows.get_facts(db, [ending.successor or 0]):
        if new.status == "live" and not new.awaits_merge and ending.rule != DOUBTED:
            history.change(db, new, "suggested", status="suggested", branch=None)


def said_again(db: Database, fact: int, branch: str | None, package: str | None) -> None:
    """A fact repeated in another package or on another branch is no longer tied to the first."""
    (known,) = rows.get_facts(db, [fact])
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
            for new in rows.get_facts(db, [ending.successor or 0]):
                facts.replace(db, new, known, CHANGED_BACK)


def _retire(db: Database, old: Fact, new: Fact, rule: str) -> None:
    """If `old` was itself waiting for a merge, its successor now waits in its place."""
    facts.replace(db, old, new, rule, new.worded_by or AUTOMATIC)
    for ending in endings.by(db, old.id) if old.awaits_merge else ():
        endings.remove(db, ending)
        endings.add(db, passed_on := dataclasses.replace(ending, successor=new.id))
        if not new.branch:
            carry_out(db, passed_on)


def _is_exception(db: Database, new: int | None, old: int) -> bool:
    return any(fact.id == new for fact in facts.hiding(db, old))
