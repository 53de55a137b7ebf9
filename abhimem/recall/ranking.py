"""One ranking over all kinds of record."""

import dataclasses
import math
import re
from collections import Counter
from collections.abc import Sequence

from abhimem.capture import archive
from abhimem.core import rows, vectors
from abhimem.core.database import Database
from abhimem.core.records import Action, Fact, Filter, Message, Record
from abhimem.recall import fact_ranking, message_ranking
from abhimem.recall.query import Query, idf, ids_with
from abhimem.text import words
from abhimem.text.commands import only_looks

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
    known: list[Fact] = []
    done: list[Action] = []
    said: list[Message] = []
    with db.reading():
        if kind == "action":
            return [*_search_actions(db, query, selection, limit)]
        if kind != "message":
            known = fact_ranking.search(db, query, selection, limit)
        if kind != "fact" and not selection.category:
            said = message_ranking.search(db, query, selection, limit)
            done, said = _with_work(
                db, query, selection, said, math.ceil(limit * _SHARE_OF_ACTIONS)
            )
    relevant = [fact for fact in known if (fact.score or 0) >= fact_ranking.RELEVANT]
    lead = min(len(relevant), math.ceil(limit / 2))
    tiers: list[Sequence[Record]] = [known[:lead], said, known[lead:]] if said else [known]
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
    db: Database, query: Query, selection: Filter, said: list[Message], most: int
) -> tuple[list[Action], list[Message]]:
    """The relevant actions, and the messages with those first that led to a file's change."""
    found = _search_actions(db, query, selection, most)
    done = [one for one in found if (one.score or 0) >= RELEVANT]
    top = max((one.score or 0 for one in said), default=0)
    behind = {
        one.id: dataclasses.replace(one, score=top) for one in prompts_behind(db, query, done)
    }
    said = [*behind.values(), *(one for one in said if one.id not in behind)]
    return done or answering(db, query, said[:_BEST_MESSAGES]), said


def _squashed(score: float) -> float:
    """Between 0 and 1, and a half where a fact starts to be relevant."""
    return 0.5 + math.atan((score - fact_ranking.RELEVANT) / _SQUASH_WIDTH) / math.pi


# --- Ranking commands and changed files, by their words.

RELEVANT = 0.6  # the share of the query's weight from which an action is more than the nearest
_USUAL_ACTIONS, _POOL, _FEW_COMMANDS = 5000, 400, 3
_IF_FAILED, _IF_IT_ONLY_LOOKS = 0.7, 0.8
_ASKS_FOR_A_COMMAND = re.compile(r"\b(?:command|run|ran|how (?:do|did|to))\b", re.IGNORECASE)
_ABOUT_ACTIONS = frozenset("command commands run ran used change changed edited file files".split())


def _search_actions(db: Database, query: Query, selection: Filter, limit: int) -> list[Action]:
    """Best first, each command once and each file once for a session. A score is from 0 to 1."""
    terms = [term for term in query.terms if term not in _ABOUT_ACTIONS] or query.terms
    weights: Counter[int] = Counter()
    whole = 0.0
    for term in terms:
        ids = ids_with(db, "action", term).tolist()
        # A word that no action has weighs little: it may be mere phrasing.
        weight = idf(len(ids), max(_USUAL_ACTIONS, 2 * len(ids))) if ids or " " in term else 3
        weights.update(dict.fromkeys(ids, weight))
        whole += weight
    ranked = sorted(weights, key=lambda action: (-weights[action], -action))
    pool: list[int] = []
    for start in range(0, len(ranked), _POOL):
        pool += rows.within(db, "action", selection, ranked[start : start + _POOL])
        if len(pool) >= max(_POOL, limit):
            break
    hits = [_scored(one, weights[one.id] / whole) for one in Action.among(rows.get(db, pool))]
    best: dict[tuple[str, str | None], Action] = {}
    for hit in sorted(hits, key=lambda one: (-(one.score or 0), -one.said_at)):
        best.setdefault((hit.text, hit.session if hit.role == "file" else None), hit)
    return list(best.values())[:limit]


def prompts_behind(db: Database, query: Query, hits: Sequence[Action]) -> list[Message]:
    """The requests for which a file that the query names was changed."""
    named = [
        one for one in hits if one.role == "file" and one.text.rpartition("/")[2] in query.text
    ]
    prompts = (archive.before(db, one, "user") for one in named)
    return list({prompt.id: prompt for prompt in prompts if prompt}.values())


def answering(db: Database, query: Query, messages: Sequence[Message]) -> list[Action]:
    """The commands that worked when the person last asked for it in these words."""
    if not _ASKS_FOR_A_COMMAND.search(query.text):
        return []
    for prompt in (one for one in messages if one.role == "user"):
        done = {
            one.text: one for one in archive.commands_after(db, prompt) if not only_looks(one.text)
        }
        if 0 < len(done) <= _FEW_COMMANDS:  # among more, which did it can't be told
            return list(done.values())
    return []


def _scored(action: Action, share: float) -> Action:
    share *= _IF_FAILED if action.failed else 1
    share *= _IF_IT_ONLY_LOOKS if action.role == "command" and only_looks(action.text) else 1
    return dataclasses.replace(action, score=round(share, 4))
