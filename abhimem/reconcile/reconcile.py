"""Filing a fact among the known ones: as a repeat, a correction, or something new."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from abhimem.config import Settings
from abhimem.extract import scope
from abhimem.reconcile import claims
from abhimem.reconcile.compare import Relation, relate
from abhimem.records import Record, Statement
from abhimem.store import facts, marks, rows, vectors
from abhimem.store.database import Database
from abhimem.text import words

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors

_NEIGHBOURS = 12


def file(
    db: Database, settings: Settings, said: Statement, pieces: Vectors | None = None
) -> Record | None:
    """Returns the fact that now stands for `said`, with the outcome. None if nothing is new."""
    with db.writing():
        if said.message and any(
            marks.bars(db, said.said_at, text=text) for text in (said.text, said.quote)
        ):
            return None
        if facts.is_heard(db, said):
            return None
        if twin := facts.twin_of(db, said):  # word for word: there is nothing to weigh
            facts.add_repeat(db, said, twin)
            return dataclasses.replace(rows.get(db, [twin.id])[0], outcome="duplicate")
        if (number := facts.add(db, said)) is None:
            return None
        if pieces is not None and vectors.space(db) == (settings.embed_model, pieces.shape[1]):
            vectors.put(db, number, said.text, pieces)
        return settle(db, settings, number, just_said=said.message is None)


def settle(
    db: Database, settings: Settings, number: int, *, just_said: bool = False, by_hand: bool = False
) -> Record:
    """Compare a stored fact with its neighbours, and merge, replace or link as follows.

    A change `by_hand` is to this fact alone, so it retires no other.
    """
    (fact,) = rows.get(db, [number])
    facts.mark_settled(db, number)
    places = {fact.project, *facts.said_in(db, number)}
    related = _related(db, settings, fact, just_said)
    hidden = facts.hidden_in(db, fact.project)
    repeats = [other for other, relation in related if relation is Relation.REPEAT]
    twins = [other for other in repeats if _stands_for(other, fact, just_said)]
    if not twins and not fact.tended and scope.may_spread(fact):
        twins = [other for other in repeats if _may_join(other)]
        for twin in twins[:1]:
            rows.update(db, twin.id, project=None)
    if twins and not fact.tended and fact.status == "live":
        twin = min(twins, key=lambda other: (other.status != "live", other.project is None))
        facts.merge(db, fact, twin)
        if twin.id in hidden:  # the project has come round to what holds everywhere
            for other, relation in related:
                if relation is Relation.UPDATE and other.project == fact.project:
                    _correct(db, other, dataclasses.replace(fact, id=twin.id), places, just_said)
        (twin,) = rows.get(db, [twin.id])
        return dataclasses.replace(twin, outcome="duplicate")
    replaced = []
    # Newest first: if this fact is itself out of date, it retires nothing.
    for other, relation in sorted(related, key=lambda pair: -pair[0].affirmed_at):
        if fact.status != "live" or not _can_meet(fact, other):
            continue
        held_back = by_hand and relation is Relation.UPDATE and other.project == fact.project
        if relation is Relation.DOUBT or held_back:
            facts.link(db, fact.id, other.id, "conflicts")
        elif relation is Relation.UPDATE:
            replaced += [other.id] * _correct(db, other, fact, places, just_said)
            (fact,) = rows.get(db, [number])
    outcome = "replaced" if replaced else "stored"
    return dataclasses.replace(fact, outcome=outcome, others=rows.get(db, replaced))


def _related(
    db: Database, settings: Settings, fact: Record, just_said: bool
) -> list[tuple[Record, Relation]]:
    near = facts.sharing_words(db, words.terms(fact.text), fact.project, _NEIGHBOURS)
    # "We moved to MySQL" shares no word with what it corrects.
    rivals = claims.rivals_of(claims.parse(fact.text))
    near += facts.sharing_words(db, rivals, fact.project, _NEIGHBOURS)
    near += facts.with_text(db, fact.text)
    cosines: dict[int, float] = {}
    if vectors.space(db)[0] == settings.embed_model and (own := vectors.load(db, [fact.id]))[0]:
        for project in {None, fact.project}:
            near += vectors.nearest(db, "fact", own[1][0], project, _NEIGHBOURS)
        cosines = vectors.cosines(db, near, own[1][0])
    loosely = settings.dedupe_threshold <= Settings.dedupe_threshold
    found = []
    for other in rows.get(db, sorted(set(near) - {fact.id, *facts.agreeing(db, fact.id)})):
        close = cosines.get(other.id, -1) > settings.dedupe_threshold
        earlier, later = (other, fact) if _is_later(fact, other, just_said) else (fact, other)
        relation = relate(earlier.text, later.text, close=close, loosely=loosely)
        if relation is Relation.REPEAT and later is other:
            # Of the two it is `fact` that would go, so it must add nothing.
            again = relate(other.text, fact.text, close=close, loosely=loosely)
            relation = relation if again is Relation.REPEAT else Relation.APART
        if not settings.keep_corrections:
            same = close if other.id in cosines else relation is Relation.REPEAT
            relation = Relation.REPEAT if same else Relation.APART
        found.append((other, relation))
    updates = (Relation.UPDATE, Relation.LIKELY)
    meant = [o for o, r in found if r in updates and o.status == "live" and _can_meet(fact, o)]
    verdict = Relation.UPDATE if len(meant) <= 1 else Relation.DOUBT
    return [(other, verdict if r is Relation.LIKELY else r) for other, r in found]


def _is_later(fact: Record, other: Record, just_said: bool) -> bool:
    return just_said or (fact.affirmed_at, fact.id) > (other.affirmed_at, other.id)


def _can_meet(fact: Record, other: Record) -> bool:
    return fact.project == other.project or None in (fact.project, other.project)


def _stands_for(other: Record, fact: Record, just_said: bool) -> bool:
    """Whether a fact that says the same makes this one needless."""
    is_old_news = not _is_later(fact, other, just_said)
    if other.moved and is_old_news:
        return True
    # A replaced fact blocks nothing that is said after it was replaced.
    return other.project in (None, fact.project) and (other.status == "live" or is_old_news)


def _may_join(other: Record) -> bool:
    return other.status == "live" and not other.moved and scope.may_spread(other)


def _correct(
    db: Database, other: Record, fact: Record, places: set[str | None], just_said: bool
) -> bool:
    """Of two facts that conflict, the later wins. True if `other` was replaced."""
    later = _is_later(fact, other, just_said)
    old, new = (other, fact) if later else (fact, other)
    # Words said in a project reach its facts, and no words there reach beyond it.
    reach = places if later else {other.project, *facts.said_in(db, other.id)}
    if new.origin == "claude" and (old.pinned or old.edited):
        facts.link(db, new.id, old.id, "conflicts")
    elif old.project not in reach:
        own, general = (fact, other) if fact.project else (other, fact)
        facts.link(db, own.id, general.id, "hides")
    elif old.status == "live" and new.replaced_by != old.id:
        facts.replace(db, old, new.id)
        return later
    return False


def settle_waiting(db: Database, settings: Settings, *, embedded: bool = True) -> int:
    """Compare the facts that were stored without a vector, now that they have one.

    Returns how many turned out to be repeats.
    """
    repeats = 0
    for number in reversed(facts.unsettled(db, embedded=embedded)):
        with db.writing():
            if rows.get(db, [number]):
                repeats += settle(db, settings, number).outcome == "duplicate"
    return repeats
