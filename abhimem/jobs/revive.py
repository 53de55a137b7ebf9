"""Bringing back the facts that an older release ended on a guess. Each is then in doubt."""

from abhimem.reconcile import doubts, endings, reach, reconcile
from abhimem.reconcile.rules import Relation, relate
from abhimem.records import DOUBTED, PARAPHRASED, Ending, Record
from abhimem.store import doubts as stored_doubts
from abhimem.store import endings as stored_endings
from abhimem.store import facts, history, rows
from abhimem.store.database import Database

_SURE = (
    *(DOUBTED, PARAPHRASED, reconcile.NAMED, reconcile.SAID_AGAIN, endings.CHANGED_BACK),
    "a later draft in the same note",
)


def what_guesses_ended(db: Database) -> None:
    db.in_turns(lambda old: _revive(db, old), facts.once_in_use(db))
    with db.writing():
        for ending in stored_endings.waiting(db):
            (old,) = rows.get(db, [ending.fact])
            successors = rows.get(db, [ending.successor or 0])
            if ending.rule not in _SURE and not any(_corrects(new, old) for new in successors):
                stored_endings.remove(db, ending)
                _doubt(db, old, [ending], ending.successor)
        db.set("endings_owed", False)


def _revive(db: Database, old: Record) -> None:
    ended = stored_endings.of(db, old.id)
    new = next(iter(rows.get(db, [old.replaced_by or 0])), None)
    is_sure = old.rule in _SURE or (old.rule == endings.WITHDRAWN and not new)
    # What this release decided has its words in the history.
    is_of_today = any(one.action == "replaced" and one.words for one in history.of(db, old.id))
    if is_sure or is_of_today or (new and (new.changed_by_hand or _corrects(new, old))):
        return
    for ending in ended:
        stored_endings.remove(db, ending)
    _doubt(db, facts.bring_back(db, old, words=old.key), ended, old.replaced_by)


def _doubt(db: Database, old: Record, ended: list[Ending], successor: int | None) -> None:
    for ending in (spoken := [one for one in ended if one.quote]):
        stored_doubts.add(db, old, ending)
    for new in rows.get(db, [successor] if successor and not spoken else []):
        doubts.raise_by_fact(db, old, new)


def _corrects(new: Record, old: Record) -> bool:
    """Whether it would end the old fact today."""
    may_end = (new.is_sure or new.confirmed) and (not old.pinned or new.is_the_persons)
    return may_end and relate(reach.claim_of(old), reach.claim_of(new)) is Relation.UPDATE
