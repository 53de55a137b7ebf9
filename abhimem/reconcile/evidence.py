"""Whether what is known of a fact is enough to tell it to a session."""

import itertools

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import PARAPHRASED, PERSON, SURE, Origin, Record, believable, local_day
from abhimem.learn import again
from abhimem.store import facts, history, mentions


def is_convincing(db: Database, fact: Record) -> bool:
    """It was sure, or handed in, or is a rule that was said on two days."""
    said = [one for one in mentions.of(db, fact.id) if one.confidence != 0]
    if any(one.confidence is None or one.confidence >= SURE for one in said):
        return True
    replaced = rows.get(db, facts.replaced_by(db, fact.id)) if said else []
    said += [m for old in replaced if old.rule == PARAPHRASED for m in mentions.of(db, old.id)]
    best_of_day = {
        local_day(one.said_at): (one.quote, one.confidence)
        for one in sorted(said, key=lambda one: one.confidence or 0)
        if one.quote and one.confidence and one.origin != "claude"
    }
    pairs = itertools.combinations(best_of_day.values(), 2)
    return not fact.worded_by and any(again.convince(*two) for two in pairs)


def is_undecided(db: Database, fact: Record) -> bool:
    """Neither the person nor a reviewer has had their say on it."""
    return not fact.is_the_persons and not history.has_reviewers(db, fact.id)


def comes_into_use(db: Database, known: Record, origin: Origin, said_at: int, sure: bool) -> bool:
    """Whether a suggested or dismissed fact goes live, now that it was said again."""
    if known.status not in ("suggested", "dismissed"):
        return False
    if origin == "user":
        return True
    decided = history.verdicts(db, known.id)
    if decided and said_at <= believable(decided[-1].at):
        return False  # older words, read late
    if decided and (decided[-1].decider, decided[-1].action) == (PERSON, "dismissed"):
        return False  # what they type every day must not come back every day
    if origin == "claude":
        return sure and not known.changed_by_hand
    return is_convincing(db, known)
