"""One ranking over both kinds of record."""

import dataclasses
import math

from abhimem.recall import facts, messages
from abhimem.recall.query import Query
from abhimem.records import Filter, Record
from abhimem.store.database import Database


def search(db: Database, query: Query, kind: str, scope: Filter, limit: int) -> list[Record]:
    """Best first, with scores from 0 to 1.

    Relevant facts come before messages but take at most half of the places from them, and the
    facts that are merely the nearest come after.
    """
    with db.reading():
        known = facts.search(db, query, scope, limit) if kind != "message" else []
        wanted = kind != "fact" and not scope.category
        said = messages.search(db, query, scope, limit) if wanted else []
    relevant = sum((fact.score or 0) >= facts.RELEVANT for fact in known)
    lead = min(relevant, -(-limit // 2))
    tiers = [known[lead:], said, known[:lead]] if said else [known]
    hits = [
        dataclasses.replace(
            hit,
            score=round((rank + _squashed(hit.score or 0)) / len(tiers), 4),
            similarity=hit.similarity and round(hit.similarity, 4),
        )
        for rank, tier in reversed(list(enumerate(tiers)))
        for hit in tier
    ]
    return hits[:limit]


def _squashed(score: float) -> float:
    return 0.5 + math.atan((score - facts.RELEVANT) / 4) / math.pi
