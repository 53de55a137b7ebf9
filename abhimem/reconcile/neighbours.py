"""The known facts that a fact may bear on, and how it stands to each."""

from typing import NamedTuple

from abhimem.compare.claims import alternatives_to, parse
from abhimem.compare.rules import Relation, deciding_rule
from abhimem.core import rows, vectors
from abhimem.core.database import Database
from abhimem.core.records import Record, believable
from abhimem.core.settings import Settings
from abhimem.learn import scope
from abhimem.reconcile import reach
from abhimem.store import facts
from abhimem.text import words

_NEIGHBOURS = 12  # from each way of searching


class Neighbour(NamedTuple):
    fact: Record
    relation: Relation
    closeness: float | None  # from 0, as near as unrelated sentences, to 1, the same text
    rule: str  # the name of the rule that gave the relation


def find(db: Database, settings: Settings, fact: Record, just_said: bool) -> list[Neighbour]:
    near = facts.sharing_words(db, words.terms(fact.text), fact.project, _NEIGHBOURS)
    # "We moved to MySQL" shares no word with what it corrects.
    alternatives = alternatives_to(parse(fact.text).content)
    near += facts.sharing_words(db, alternatives, fact.project, _NEIGHBOURS)
    near += facts.with_text(db, fact.text)
    cosines: dict[int, float] = {}
    if vectors.space(db)[0] == settings.embed_model and (own := vectors.load(db, [fact.id]))[0]:
        # Other projects' facts matter only to one that holds everywhere, or may come to.
        for project in {fact.project, None if scope.may_spread(fact) else fact.project}:
            near += vectors.nearest(db, "fact", own[1][0], project, _NEIGHBOURS)
        near += vectors.nearest(db, "fact", own[1][0], fact.project, _NEIGHBOURS, used=False)
        cosines = vectors.cosines(db, near, own[1][0])
    usual = vectors.usual_cosine(db)
    found = []
    for other in rows.get(db, sorted(set(near) - {fact.id, *facts.agreeing(db, fact.id)})):
        if other.in_use or other.project == fact.project:
            cosine, closeness = cosines.get(other.id), None
            if cosine is not None and usual is not None:
                closeness = vectors.closeness(cosine, usual)
            relation, rule = _relation(settings, fact, other, cosine, just_said)
            found.append(Neighbour(other, relation, closeness, rule))
    return found


def _relation(
    settings: Settings, fact: Record, other: Record, cosine: float | None, just_said: bool
) -> tuple[Relation, str]:
    """How the two stand, and by which rule."""
    close = cosine is not None and cosine > settings.dedupe_threshold
    loosely = settings.dedupe_threshold <= Settings.dedupe_threshold
    earlier, later = (other, fact) if is_later(fact, other, just_said) else (fact, other)
    claims = reach.claim_of(earlier), reach.claim_of(later)
    rule = deciding_rule(*claims, close=close, loosely=loosely)
    relation, name = rule.relation, rule.name
    if relation is Relation.REPEAT and later is other:
        # Of the two it is `fact` that would go, so it must add nothing.
        back = deciding_rule(claims[1], claims[0], close=close, loosely=loosely)
        if back.relation is not Relation.REPEAT:
            relation, name = Relation.APART, "an earlier wording that says more"
    if settings.keep_corrections:
        return relation, name
    if cosine is not None:
        return Relation.REPEAT if close else Relation.APART, "the threshold alone"
    return Relation.REPEAT if relation is Relation.REPEAT else Relation.APART, name


def is_later(fact: Record, other: Record, just_said: bool) -> bool:
    ours, theirs = ((believable(one.affirmed_at), one.id) for one in (fact, other))
    if not ours[0] or not theirs[0]:
        return just_said or fact.id > other.id  # with a wrong clock, only their arrival tells
    return just_said or ours > theirs


def can_meet(fact: Record, other: Record) -> bool:
    if fact.project == other.project:
        return not reach.are_apart(fact.folder, other.folder)
    return None in (fact.project, other.project)
