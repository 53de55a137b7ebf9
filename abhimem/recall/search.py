"""One ranking over all kinds of record."""

import dataclasses
import math

from abhimem.core import vectors
from abhimem.core.database import Database
from abhimem.core.records import Filter, Record
from abhimem.recall import actions, facts, messages
from abhimem.recall.query import Query
from abhimem.text import words

_SHARE_OF_ACTIONS, _BEST_MESSAGES = 0.3, 2
_CLOSE = 0.35  # with all-minilm, no nonsense came this close to anything
_CHARS_COMPARED = 200_000
_SQUASH_WIDTH = 4  # this far above `facts.RELEVANT`, a score is squashed to 0.75


def search(
    db: Database,
    query: Query,
    kind: str,
    selection: Filter,
    limit: int,
    *,
    with_actions: bool = False,
) -> list[Record]:
    """Best first, with scores from 0 to 1.

    Relevant facts come before messages but take at most half of the places from them, and the
    facts that are merely the nearest come after. A few relevant actions go in between.
    """
    known: list[Record] = []
    done: list[Record] = []
    said: list[Record] = []
    with db.reading():
        if kind == "action":
            return actions.search(db, query, selection, limit)
        if kind != "message":
            known = facts.search(db, query, selection, limit)
        if kind != "fact" and not selection.category:
            said = messages.search(db, query, selection, limit)
            done, said = _with_work(
                db, query, selection, said, math.ceil(limit * _SHARE_OF_ACTIONS)
            )
    relevant = [fact for fact in known if (fact.score or 0) >= facts.RELEVANT]
    lead = min(len(relevant), math.ceil(limit / 2))
    tiers = [known[:lead], said, known[lead:]] if said else [known]
    if done and with_actions:
        tiers = [known[:lead], done, said, known[lead:]]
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


def is_relevant(hit: Record, query: Query, usual_cosine: float | None) -> bool:
    """It has a word of the query, is from a time that it names, or is well above chance."""
    if hit.similarity is None or any(start <= hit.said_at < end for start, end in query.spans):
        return True
    wanted = [word for term in query.terms for word in (term, *query.other_words(term))]
    held = set(map(words.stem, words.words(hit.text[:_CHARS_COMPARED])))
    if held.intersection(map(words.stem, wanted)) or len(hit.text) > _CHARS_COMPARED:
        return True
    return usual_cosine is not None and vectors.closeness(hit.similarity, usual_cosine) >= _CLOSE


def _with_work(
    db: Database, query: Query, selection: Filter, said: list[Record], most: int
) -> tuple[list[Record], list[Record]]:
    """The relevant actions, and the messages with those first that led to a file's change."""
    found = actions.search(db, query, selection, most)
    done = [one for one in found if (one.score or 0) >= actions.RELEVANT]
    top = max((one.score or 0 for one in said), default=0)
    behind = {
        one.id: dataclasses.replace(one, score=top)
        for one in actions.prompts_behind(db, query, done)
    }
    said = [*behind.values(), *(one for one in said if one.id not in behind)]
    return done or actions.answering(db, query, said[:_BEST_MESSAGES]), said


def _squashed(score: float) -> float:
    """Between 0 and 1, and a half where a fact starts to be relevant."""
    return 0.5 + math.atan((score - facts.RELEVANT) / _SQUASH_WIDTH) / math.pi
