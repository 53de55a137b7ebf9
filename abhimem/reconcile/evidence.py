"""Whether what is known of a fact is enough to tell it to a session."""

from abhimem.records import AUTOMATIC, PERSON, SURE, Origin, Record, believable, local_day
from abhimem.store import facts, mentions, verdicts
from abhimem.store.database import Database

# Words that plainly correct a known fact are about something that lasts, so less will do. And a
# correction that is passed over leaves a stale fact in every session.
_ENOUGH_FOR_A_CORRECTION = 0.2


def is_convincing(db: Database, fact: Record) -> bool:
    """It was sure, or handed in, or said on two days, or it has corrected another."""
    said = [one for one in mentions.of(db, fact.id) if one.confidence != 0]
    if any(one.confidence is None or one.confidence >= SURE for one in said):
        return True
    replaced = facts.replaced_by(db, fact.id) if said else []
    said += [one for old in replaced for one in mentions.of(db, old) if one.confidence != 0]
    if len({local_day(one.said_at) for one in said if one.origin != "claude"}) > 1:
        return True
    return bool(replaced) and may_correct(db, fact)


def may_correct(db: Database, suggestion: Record) -> bool:
    confidences = (one.confidence or 0 for one in mentions.of(db, suggestion.id))
    return max(confidences, default=0) >= _ENOUGH_FOR_A_CORRECTION


def is_undecided(db: Database, fact: Record) -> bool:
    """Neither the person nor a reviewer has had their say on it."""
    return not fact.is_the_persons and not verdicts.has_reviewers(db, fact.id)


def comes_into_use(db: Database, known: Record, origin: Origin, said_at: int, sure: bool) -> bool:
    """Whether a suggested or dismissed fact goes live, now that it was said again."""
    if known.status not in ("suggested", "dismissed"):
        return False
    if origin == "user":
        return True
    decided = [
        v for v in verdicts.of(db, known.id) if v.decider != AUTOMATIC and v.action != "left"
    ]
    if decided and said_at <= believable(decided[-1].at):
        return False  # older words, read late
    if decided and (decided[-1].decider, decided[-1].action) == (PERSON, "dismissed"):
        return False  # what they type every day must not come back every day
    if origin == "claude":
        return sure and not known.changed_by_hand
    return is_convincing(db, known)
