"""Changes by hand."""

import dataclasses

from abhimem.errors import BadInput
from abhimem.extract.statements import expiry
from abhimem.home.settings import Settings
from abhimem.reconcile import neighbours
from abhimem.reconcile.compare import Relation, relate
from abhimem.reconcile.reconcile import compare_with_known
from abhimem.records import PARAPHRASED, PERSON, Ending, Record, now_ms
from abhimem.store import endings, facts, mentions, named_files, other_memories, rows, verdicts
from abhimem.store.database import Database


def edit(db: Database, settings: Settings, fact: Record, text: str, category: str) -> None:
    """The fact keeps its id. Its old wording joins its history, and absorbs repeats there."""
    expires_at = expiry(text, category, now_ms())
    if text == fact.text:
        same = category == fact.category
        facts.affirm(
            db, fact, category=category, expires_at=fact.expires_at if same else expires_at
        )
        return
    facts.keep_wording(db, fact)
    facts.unlink(db, fact.id)
    changes = {"text": text, "category": category, "expires_at": expires_at}
    facts.affirm(db, fact, edited=True, origin="user", worded_by=None, **changes)
    _take_in_twins(db, settings, fact.id)
    compare_with_known(db, settings, fact.id, by_hand=True)


def move(
    db: Database, settings: Settings, fact: Record, project: str | None, folder: str | None = None
) -> None:
    facts.unlink(db, fact.id)
    other_memories.drop_clashes_with(db, fact)
    for ending in endings.of(db, fact.id) + endings.by(db, fact.id):
        if ending.branch:  # of a repository that it is leaving
            endings.remove(db, ending)
    unplaced = dict.fromkeys(("branch", "package", "named_files", "missing"))
    facts.affirm(db, fact, project=project, folder=folder, moved=True, **unplaced)
    _take_in_twins(db, settings, fact.id)
    compare_with_known(db, settings, fact.id, by_hand=True)


def keep(db: Database, settings: Settings, fact: Record) -> list[Record]:
    """Make a suggestion live, or approve of a live fact. Returns the facts that it replaced."""
    if fact.status == "live":
        rows.update(db, fact.id, reviewed=True)
        facts.unlink(db, fact.id, "conflicts")
        named_files.accept_missing(db, fact)
        other_memories.accept_clashes(db, fact)
        return []
    facts.set_status(db, fact, "live", "kept", PERSON)
    is_overdue = fact.expires_at is not None and fact.expires_at < now_ms()
    facts.affirm(
        db, fact, expires_at=expiry("", "task", now_ms()) if is_overdue else fact.expires_at
    )
    _take_in_twins(db, settings, fact.id)
    return compare_with_known(db, settings, fact.id).others


def undo_keep(db: Database, fact: Record) -> None:
    """Make a fact a suggestion again, whoever made it live. What it replaced is live again."""
    if fact.status != "live" or not fact.quote:
        raise BadInput(
            f"#{fact.id} is not a live fact that was learned, so it can't be made a suggestion."
            f" `abhimem why {fact.id}` shows what it is."
        )
    facts.step_aside(db, fact)
    facts.set_status(db, fact, "suggested", "suggested", PERSON)
    rows.update(db, fact.id, reviewed=True)


def dismiss(db: Database, fact: Record) -> None:
    if fact.status == "replaced":
        raise BadInput(f"#{fact.id} was replaced, so it is out of use already.")
    if fact.status != "dismissed" or not fact.reviewed:
        facts.set_status(db, fact, "dismissed", "dismissed", PERSON)
        rows.update(db, fact.id, reviewed=True)


def unlearn(db: Database, fact: Record) -> list[Record]:
    """Dismiss a fact that should never have been learned. Returns those that it gives back."""
    dismiss(db, fact)
    return give_back(db, fact)


def corrected_by(db: Database, fact: Record) -> list[Record]:
    """What it replaced, in this wording or another."""
    history = [old for old in rows.with_history(db, [fact.id]) if old.id != fact.id]
    wordings, found = [fact.id], []
    for number in wordings:  # which grows
        said = facts.replaced_by(db, number)
        for old in (one for one in history if one.replaced_by == number):
            if old.id in said and old.rule != PARAPHRASED:
                found.append(old)
            else:
                wordings.append(old.id)
    return found


def give_back(db: Database, fact: Record) -> list[Record]:
    """What a fact had replaced is in use again, and older words can't end it once more."""
    ids = [old.id for old in corrected_by(db, fact)]
    for old in rows.get(db, ids):
        if fact.status == "replaced":  # what came after it still stands
            rows.update(db, old.id, replaced_by=fact.replaced_by)
        else:
            facts.bring_back(db, old)
    back = [old for old in rows.get(db, ids) if old.status == "live"]
    for old in back:
        facts.affirm(db, old, unsettled=False)
    return back


def restore(db: Database, settings: Settings, fact: Record, *, keep_both: bool) -> list[Record]:
    """Bring a replaced or dismissed fact back. Returns those that make way for it."""
    others = _restore(db, settings, fact, keep_both)
    if not keep_both:
        _take_in_twins(db, settings, fact.id)
    return others


def _take_in_twins(db: Database, settings: Settings, number: int) -> None:
    """Of facts that now say the same in one place, the others go to this one's history."""
    (fact,) = rows.get(db, [number])
    if fact.status != "live":
        return
    near = [one.fact.id for one in neighbours.find(db, settings, fact, False)]
    others = {*near, *facts.with_text(db, fact.text)} - {number, *facts.agreeing(db, number)}
    for twin in rows.get(db, sorted(others)):
        if twin.status not in ("live", "suggested") or not _says_the_same(fact, twin):
            continue
        if (twin.project, twin.folder, twin.only_on) == (fact.project, fact.folder, fact.only_on):
            facts.replace(db, twin, number, PARAPHRASED)
            facts.hand_over(db, twin, number)
        elif twin.status == "live" and (fact.project is None) != (twin.project is None):
            own, general = (fact, twin) if fact.project else (twin, fact)
            facts.link(db, own.id, general.id, "hides")  # so that the project is told once


def _says_the_same(fact: Record, other: Record) -> bool:
    """Both ways round, since a fact also repeats one that says more."""
    pairs = [(fact.text, other.text), (other.text, fact.text)]
    return fact.text == other.text or all(
        relate(*pair, close=False) is Relation.REPEAT for pair in pairs
    )


def _restore(db: Database, settings: Settings, fact: Record, keep_both: bool) -> list[Record]:
    if fact.status == "dismissed":
        return _undo_dismissal(db, settings, fact, keep_both)
    if fact.status == "suggested":
        raise BadInput(f"#{fact.id} is a suggestion. `abhimem keep {fact.id}` makes it live.")
    if fact.status == "live" and (waiting := [e for e in endings.of(db, fact.id) if e.branch]):
        return _call_off(db, fact, waiting, keep_both)
    if fact.status == "live":
        raise BadInput(
            f"#{fact.id} is live already. `abhimem list --history` shows replaced facts."
        )
    current, seen = fact, {fact.id}
    while current.replaced_by is not None and current.replaced_by not in seen:
        seen.add(current.replaced_by)
        (current,) = rows.get(db, [current.replaced_by])
    is_earlier_wording = fact.id in facts.earlier_wordings(db, current.id)
    if fact.id in facts.earlier_wordings(db, fact.replaced_by or 0):
        # A wording belongs wherever its fact has been moved since.
        fact = dataclasses.replace(fact, project=current.project)
        rows.update(db, fact.id, project=current.project, folder=current.folder)
    facts.affirm(db, fact, status="live", replaced_by=None, unsettled=False)
    if current.status == "live" and fact.project and not current.project and not keep_both:
        facts.link(db, fact.id, current.id, "hides")
    if current.status != "live" or current.project != fact.project:
        return []
    # Further down the line there may be a fellow victim, restored before this one.
    relation = relate(fact.text, current.text, close=False)
    if current.id != fact.replaced_by and relation in (Relation.APART, Relation.DOUBT):
        return []
    rows.update(db, current.id, reviewed=True, unsettled=False)
    if keep_both:
        facts.link(db, current.id, fact.id, "agrees")
        return []
    if is_earlier_wording:
        mentions.move(db, current.id, fact.id)  # the quotes go with the wording that is in use
    facts.replace(db, current, fact.id)
    return rows.get(db, [current.id])


def _call_off(db: Database, fact: Record, waiting: list[Ending], keep_both: bool) -> list[Record]:
    """It was to end when a branch is merged."""
    facts.affirm(db, fact)
    for ending in waiting:
        endings.remove(db, ending)
    successors = [one.successor for one in waiting if one.successor]
    rivals = [new for new in rows.get(db, successors) if new.status == "live"]
    for new in rivals:
        if keep_both:
            facts.link(db, new.id, fact.id, "agrees")
        else:
            facts.replace(db, new, fact.id)
    return [] if keep_both else rows.get(db, [new.id for new in rivals])


def _undo_dismissal(
    db: Database, settings: Settings, fact: Record, keep_both: bool
) -> list[Record]:
    """It becomes what it was: a live fact, or a suggestion."""
    before = [one.was for one in verdicts.of(db, fact.id) if one.was != "dismissed"]
    facts.set_status(db, fact, before[-1] if before else "live", "restored", PERSON)
    facts.affirm(db, fact)
    return compare_with_known(db, settings, fact.id, by_hand=keep_both).others
