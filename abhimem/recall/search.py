"""One ranking over both kinds of record."""

import dataclasses
import math

from abhimem.recall import facts, messages
from abhimem.recall.query import Query
from abhimem.records import Filter, Record
from abhimem.store.database import Database

_SQUASH_WIDTH = 4  # this far above `facts.RELEVANT`, a score is squashed to 0.75


def search(db: Database, query: Query, kind: str, selection: Filter, limit: int) -> list[Record]:
    """Best first, with scores from 0 to 1.

    Relevant facts come before messages but take at most half of the places from them, and the
    facts that are merely the nearest come after.
    """
    known: list[Record] = []
    said: list[Record] = []
    with db.reading():
        if kind != "message":
            known = facts.search(db, query, selection, limit)
        if kind != "fact" and not selection.category:
            said = messages.search(db, query, selection, limit)
    relevant = [fact for fact in known if (fact.score or 0) >= facts.RELEVANT]
    lead = min(len(relevant), math.ceil(limit / 2))
    tiers = [known[:lead], said, known[lead:]] if said else [known]
    # Each tier has an equal part of the range of scores, so that they fall in the order given.
    hits = [
        dataclasses.replace(
            hit,
            score=round((len(tiers) - place + _squashed(hit.score or 0)) / len(tiers), 4),
            similarity=hit.similarity and round(hit.similarity, 4),
        )
        for place, tier in enumerate(tiers, 1)
        for hit in tier
    ]
    return hits[:limit]


def _squashed(score: float) -> float:
    """Between 0 and 1, and a half where a fact starts to be relevant."""
    return 0.5 + math.atan((score - facts.RELEVANT) / _SQUASH_WIDTH) / math.pi
