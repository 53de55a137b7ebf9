"""Ranking commands and changed files, by their words."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence

from abhimem.capture import archive
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import Filter, Record
from abhimem.recall.query import Query, idf, ids_with
from abhimem.text.commands import only_looks

RELEVANT = 0.6  # the share of the query's weight from which an action is more than the nearest
_USUAL_ACTIONS, _POOL, _FEW_COMMANDS = 5000, 400, 3
_IF_FAILED, _IF_IT_ONLY_LOOKS = 0.7, 0.8
_ASKS_FOR_A_COMMAND = re.compile(r"\b(?:command|run|ran|how (?:do|did|to))\b", re.IGNORECASE)
_ABOUT_ACTIONS = frozenset("command commands run ran used change changed edited file files".split())


def search(db: Database, query: Query, selection: Filter, limit: int) -> list[Record]:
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
    hits = [_scored(one, weights[one.id] / whole) for one in rows.get(db, pool)]
    best: dict[tuple[str, str | None], Record] = {}
    for hit in sorted(hits, key=lambda one: (-(one.score or 0), -one.said_at)):
        best.setdefault((hit.text, hit.session if hit.role == "file" else None), hit)
    return list(best.values())[:limit]


def prompts_behind(db: Database, query: Query, hits: Sequence[Record]) -> list[Record]:
    """The requests for which a file that the query names was changed."""
    named = [
        one for one in hits if one.role == "file" and one.text.rpartition("/")[2] in query.text
    ]
    prompts = (archive.before(db, one, "user") for one in named)
    return list({prompt.id: prompt for prompt in prompts if prompt}.values())


def answering(db: Database, query: Query, messages: Sequence[Record]) -> list[Record]:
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


def _scored(action: Record, share: float) -> Record:
    share *= _IF_FAILED if action.failed else 1
    share *= _IF_IT_ONLY_LOOKS if action.role == "command" and only_looks(action.text) else 1
    return dataclasses.replace(action, score=round(share, 4))
