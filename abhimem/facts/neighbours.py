"""The known facts that a fact may bear on, and how it stands to each."""

import heapq
import itertools
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from abhimem.compare.claims import rivals_in
from abhimem.compare.rules import Relation, deciding_rule
from abhimem.core import rows, vectors
from abhimem.core.database import Database
from abhimem.core.records import Fact, Message, Record, believable
from abhimem.core.settings import Settings
from abhimem.facts import facts, history
from abhimem.learn import scope
from abhimem.projects.projects import inside
from abhimem.text import words
from abhimem.text.cues import cue, is_standing_rule

_NEIGHBOURS = 12  # from each way of searching
_FROM_THE_INDEX, _LEAST_SHARE, _ANY_PROJECT = 3, 0.4, "*"


class Neighbour(NamedTuple):
    fact: Fact
    relation: Relation
    closeness: float | None  # from 0, as near as unrelated sentences, to 1, the same text
    rule: str  # the name of the rule that gave the relation


class WordIndex:
    """The facts that are here before an import, which brings too many to search for each."""

    def __init__(self, db: Database) -> None:
        self._holders: dict[tuple[str | None, str], list[int]] = defaultdict(list)
        self._sizes: dict[int, int] = {}
        for number, text, project in facts.all_texts(db):
            stems = words.stems(text)
            self._sizes[number] = len(stems)
            for key in itertools.product((project, _ANY_PROJECT), stems):
                self._holders[key].append(number)

    def near(self, fact: Fact) -> list[int]:
        """The few in its reach that share much of its words, or name a rival tool."""
        stems = words.stems(fact.text)
        shared = self._holding(fact.project, stems)
        rivals = self._holding(fact.project, words.stems(" ".join(rivals_in(fact.text))))
        best = [number for number, _ in shared.most_common(_FROM_THE_INDEX)]
        best = [n for n in best if shared[n] >= _LEAST_SHARE * min(len(stems), self._sizes[n])]
        return best + heapq.nlargest(_FROM_THE_INDEX, rivals, key=shared.__getitem__)

    def _holding(self, project: str | None, stems: set[str]) -> Counter[int]:
        keys = itertools.product((project, None) if project else (_ANY_PROJECT,), stems)
        return Counter(number for key in keys for number in self._holders.get(key, ()))


def find(
    db: Database, settings: Settings, fact: Fact, just_said: bool, among: list[int] | None = None
) -> list[Neighbour]:
    """`among` stands in for the search by words."""
    near = facts.with_text(db, fact.text) + (among or [])
    # A fact such as "We moved to MySQL" shares no word with what it corrects.
    for terms in (words.terms(fact.text), rivals_in(fact.text)) if among is None else ():
        near += facts.sharing_words(db, terms, fact.project, _NEIGHBOURS)
    cosines: dict[int, float] = {}
    if vectors.space(db)[0] == settings.embed_model and (own := vectors.load(db, [fact.id]))[0]:
        # Other projects' facts matter only to one that holds everywhere, or may come to.
        for project in {fact.project, None if scope.may_spread(fact) else fact.project}:
            near += vectors.nearest(db, "fact", own[1][0], project, _NEIGHBOURS)
        near += vectors.nearest(db, "fact", own[1][0], fact.project, _NEIGHBOURS, used=False)
        cosines = vectors.cosines(db, near, own[1][0])
    usual = vectors.usual_cosine(db)
    found = []
    for other in rows.get_facts(db, sorted(set(near) - {fact.id, *facts.agreeing(db, fact.id)})):
        if other.in_use or other.project == fact.project:
            cosine, closeness = cosines.get(other.id), None
            if cosine is not None and usual is not None:
                closeness = vectors.closeness(cosine, usual)
            relation, rule = _relation(settings, fact, other, cosine, just_said)
            found.append(Neighbour(other, relation, closeness, rule))
    return found


def _relation(
    settings: Settings, fact: Fact, other: Fact, cosine: float | None, just_said: bool
) -> tuple[Relation, str]:
    """How the two stand, and by which rule."""
    close = cosine is not None and cosine > settings.dedupe_threshold
    loosely = settings.dedupe_threshold <= Settings.dedupe_threshold
    earlier, later = (other, fact) if is_later(fact, other, just_said) else (fact, other)
    claims = claim_of(earlier), claim_of(later)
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


def is_later(fact: Fact, other: Fact, just_said: bool) -> bool:
    ours, theirs = ((believable(one.affirmed_at), one.id) for one in (fact, other))
    if not ours[0] or not theirs[0]:
        return just_said or fact.id > other.id  # with a wrong clock, only their arrival tells
    return just_said or ours > theirs


def can_meet(fact: Fact, other: Fact) -> bool:
    if fact.project == other.project:
        return not are_apart(fact.folder, other.folder)
    return None in (fact.project, other.project)


# --- How far a correction reaches: a package's stays in the package, and a branch's on the branch.

_OF_ONESELF = cue(r"\b(?:i|im|my|me)\b(?![./])")
_OF_THE_TEAM = cue(r"\b(?:we|our)\b")
_CHANGE_MADE = cue(r"\b(?:switched|migrated|moved|ported|replaced|upgraded|rewrote|renamed)\b")
_WHOLE_PROJECT = cue(r"""\b(?:
    (?:this|the|whole|entire)\ (?:mono)?(?:repo|repository|project|codebase)
    | (?:all|every|each|both)\ (?:the\ |our\ )?(?:package|workspace|app|service)s?
    | everywhere | across\ the\ board | (?:repo|project)[ -]wide
)\b""")


def are_apart(first: str | None, second: str | None) -> bool:
    """Whether two folders of a project have no part in common. None is all of it.

    >>> are_apart("web", "api"), are_apart("web", "web/admin"), are_apart("web", None)
    (True, False, False)
    """
    return bool(first and second and not inside(first, second) and not inside(second, first))


def claim_of(fact: Fact) -> str:
    """Its text without the words that name its folder, which would pass for a difference."""
    if not (folder := fact.folder or fact.package):
        return fact.text
    name = re.escape(folder.rpartition("/")[2])
    place = rf"(?:the\ )?[`'\"]?[\w@./-]*?\b{name}\b/?[`'\"]?(?:\ (?:package|app|service|crate))?"
    place += r"|this\ [\w-]+" if fact.folder else ""
    return cue(rf"\ ?\b(?:in|inside|under|for)\ (?:{place}),?").sub("", fact.text, 1).strip()


def kept_to_packages(db: Database, old: Fact, new: Fact) -> bool:
    """Of two facts that conflict, let each hold in its own package. False if `new` is to win."""
    was, now = _package_meant(old), _package_meant(new)
    if not old.project or not new.project or not any((old.folder, now)):
        return False
    if was == now:
        _limit(db, new, old.folder, old)
        return False
    if now is None:
        if _WHOLE_PROJECT.search(new.text):
            return False
        facts.link(db, new.id, old.id, "conflicts")  # the package may still be an exception
        return True
    _limit(db, new, now, new)
    if was is None or inside(now, was):
        facts.link(db, new.id, old.id, "hides")
        return True
    _limit(db, old, was, new)
    if inside(was, now):
        facts.link(db, old.id, new.id, "hides")
    return True


def is_of_another_package(fact: Fact, message: Fact | Message) -> bool:
    """Whether the message's words were said of a part of the project that the fact is not about."""
    return are_apart(_package_meant(fact), _package_meant(message))


def waits_for_merge(
    old: Fact, words: str, branch: str | None, *, tells_of_code: bool = False
) -> bool:
    """Whether words that end `old` tell of the code on their branch, which the rest lacks so far.

    What the person wants or has decided is true at once, on whatever branch they say it.
    """
    if not branch or not old.project or old.branch == branch or not _is_of_code(old):
        return False
    if tells_of_code or _CHANGE_MADE.search(words):
        return True
    is_wish = old.category == "preference" or is_standing_rule(old.text)
    return not _OF_ONESELF.search(words) and (not is_wish or bool(_OF_THE_TEAM.search(words)))


def _package_meant(said: Fact | Message) -> str | None:
    if said.folder:
        return said.folder
    return said.package if _is_of_code(said) and not _WHOLE_PROJECT.search(said.text) else None


def _is_of_code(said: Record) -> bool:
    return said.category not in ("person", "task") and not _OF_ONESELF.search(said.text)


def _limit(db: Database, fact: Fact, folder: str | None, cause: Fact) -> None:
    if folder and not fact.folder:
        history.change(db, fact, "limited", on=cause, folder=folder, named_files=None)
