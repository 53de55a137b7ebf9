"""How a later fact stands to an earlier one: named rules in order. The first that applies wins.

Cosine alone can't say: "tabs, not spaces" and its opposite score 0.98. So the words decide. Only a
plain correction replaces. What merely may be one is a doubt, which a reader settles, so a new
rule must be both sure and of use on real prompts. A test runs each rule's example.
"""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from abhimem.compare import sameness, wording
from abhimem.compare.claims import Claim, is_value, parse, role_of, roles_of
from abhimem.text import words

# --- What two facts share and where they differ, in the terms that the rules use.

Words = frozenset[str]

_MOST_REWORDED, _A_PHRASE = 4, 2  # in words that one has and the other lacks
_MOST_SWAPPED = 3  # words in each of two parts that trade places
_SYMMETRIC = set(parse("and or is are with").sequence)  # "A and B" says the same as "B and A"
# Verbs that say little.
_LIGHT = parse(
    "need come keep kept store held make made built build written write based run handle manage "
    "prefer due live located done called named set put follow happen take place scheduled"
).content
# Words of degree, number and place that a claim keeps, and that turn one statement into its twin.
_SMALL = parse(
    "most many few several none only sometimes usually often rarely may shall need before after "
    "until since or above below under over within inside outside during unless"
).content
# Nouns for a role, or for all of a project, as against one part of it.
_WHOLE = parse(
    "database everything stack package manager test runner ci hosting queue framework editor shell "
    "bundler app code whole entire new main default provider tooling over"
).content
_PURPOSES = parse("test ci app code").content  # of those, what a tool may be used for alone
# If A does this to B, then B doesn't to A.
_ONE_WAY = {*parse("report mentor manage than above over before override follow").sequence}
_HEDGE = re.compile(r"(?i)\b(?:might|may|could|maybe|perhaps|without|was|were)\b")
_IS_A_MOVE = re.compile(
    r"(?i)\b(?:is|are|live|work)s? (?!(?:now )?(?:avail|supp|used|with))"
    r"|ed (?:\w+ ){0,3}to |instead"
)
_NAME, _END = r"[A-Z][\w.]*\w(?: [A-Z]\w+)?", r"(?: now)?\.?$"
_HOLDER = re.compile(
    rf"{_NAME} (?:is (?:now )?the|(?:now )?(?=owns|leads)) ?(?P<role>.{{1,80}}?){_END}"
)
_ROLE = re.compile(rf"(?i:the|our|my) (?P<role>.{{1,80}}?) is (?:now )?(?:an? )?{_NAME}{_END}")
_ATTRIBUTE = re.compile(
    r"(?i:the |our |my )?(?P<role>.{0,60}(?:default \w+|\b(?:level|mode|format|name|URL|zone)))"
    rf" is (?:now )?(?!\w+(?:ed|ing)\b)\S+?{_END}"
)


@dataclass(frozen=True)
class Pair:
    earlier: str
    later: str
    close: bool = False  # their cosine is above the threshold for a repeat
    loosely: bool = True  # the same words are a repeat even below that threshold

    @cached_property
    def old(self) -> Claim:
        return parse(self.earlier)

    @cached_property
    def new(self) -> Claim:
        return parse(self.later)

    @cached_property
    def lost(self) -> Words:
        return self.old.content - self.new.content

    @cached_property
    def gained(self) -> Words:
        return self.new.content - self.old.content

    @cached_property
    def shared(self) -> Words:
        return self.old.content & self.new.content

    @cached_property
    def flipped(self) -> Words:
        """What one only affirms and the other only denies."""
        old, new = self.old, self.new
        now_denied = (old.affirmed - old.denied) & (new.denied - new.affirmed)
        return now_denied | (old.denied - old.affirmed) & (new.affirmed - new.denied)

    @cached_property
    def lost_values(self) -> Words:
        return frozenset(filter(is_value, self.lost))

    @cached_property
    def gained_values(self) -> Words:
        return frozenset(filter(is_value, self.gained))

    @cached_property
    def leaving(self) -> Words:
        """The names in the earlier whose role, by alternatives.txt, another fills in the later."""
        return frozenset(word for word in self.lost if role_of(word) in roles_of(self.gained))

    @cached_property
    def coming(self) -> Words:
        return frozenset(word for word in self.gained if role_of(word) in roles_of(self.lost))

    # Repeats

    @property
    def _may_be_the_same(self) -> bool:
        """A cheap test, which spares most pairs the costly ones."""
        is_opposed = self.flipped and not (self.old.denied and self.new.denied)
        return not is_opposed and max(len(self.lost), len(self.gained)) <= _MOST_REWORDED

    @property
    def same_text(self) -> bool:
        return self._may_be_the_same and sameness.is_same_text(self.earlier, self.later)

    @cached_property
    def same_statement_recast(self) -> bool:
        return self._may_be_the_same and sameness.is_same_statement(self.earlier, self.later)

    @cached_property
    def is_reworded(self) -> bool:
        return self._may_be_the_same and sameness.is_reworded(self.earlier, self.later)

    @property
    def is_near_twin(self) -> bool:
        """So alike that one may be a slip for the other, or its correction, or the same again."""
        if self.shared and (self.lost | self.gained) <= _SMALL:
            return True
        # "Shard 7" and "shard 8" embed alike, but are plainly two things.
        are_siblings = (
            self.later.isascii() and self.lost & self.old.names and self.gained & self.new.names
        )
        is_one_value = self._only_values_differ and not self._is_another_ban
        is_one_value = is_one_value and not self.lost_values & self.old.subject
        return self._is_mostly_shared and (is_one_value or (self.close and not are_siblings))

    @property
    def is_swapped(self) -> bool:
        """Whether the earlier reads A-x-B where the later reads B-x-A."""
        old, new = self.old.sequence, self.new.sequence
        if old == new or sorted(old) != sorted(new):
            return False
        differing = [index for index, word in enumerate(old) if new[index] != word]
        was, now = (said[differing[0] : differing[-1] + 1] for said in (old, new))
        sizes = itertools.product(range(1, _MOST_SWAPPED + 1), repeat=2)
        return any(
            now == was[-b:] + was[a:-b] + was[:a] and set(was[a:-b]) - _SYMMETRIC for a, b in sizes
        )

    @cached_property
    def has_look_alikes(self) -> bool:
        """Whether two of their words share only a stem, as "internal" and "international" do."""
        old, new = set(words.words(self.earlier)), set(words.words(self.later))
        only_new = {words.stem(word): word for word in new - old}
        alike = ((word, only_new.get(words.stem(word))) for word in old - new)
        return any(
            other and not wording.roots(word) & wording.roots(other) for word, other in alike
        )

    # Plain corrections

    @cached_property
    def is_plain(self) -> bool:
        """The later is about all that the earlier is, and doesn't just add to it."""
        part = ((self.new.subject - _WHOLE) | self.new.setting) & self.gained
        part -= self.coming | self.new.denied
        return not (part or self.new.open_ended or self._topics_differ or self.has_look_alikes)

    @property
    def only_a_negation_differs(self) -> bool:
        is_hedged = _HEDGE.findall(self.later) != _HEDGE.findall(self.earlier)
        if self.lost or self.gained or self.has_look_alikes or is_hedged:
            return False
        # With a "never" in each, it has only moved, unless the two sides have traded places.
        have_traded = self.flipped & self.old.denied and self.flipped & self.new.denied
        is_one_denial = bool(self.old.denied) != bool(self.new.denied)
        return bool(self.flipped and (is_one_denial or (have_traded and self._contrasts)))

    @property
    def only_the_holder_differs(self) -> bool:
        """Of a role that has one at a time: "Ana is the release manager", "The CDN is Fastly"."""
        old, new = (
            _HOLDER.match(t) or _ROLE.match(t) or _ATTRIBUTE.match(t)
            for t in (self.earlier, self.later)
        )
        if not old or not new or self.old.denied or self.new.denied:
            return False
        is_one_role = parse(old["role"]).content == parse(new["role"]).content
        return is_one_role and bool(self.lost and self.gained)

    @property
    def rules_out_the_earlier(self) -> bool:
        """The later denies the earlier, affirms what the earlier denied, or drops its tool."""
        if not self._is_wholly_flipped or self.new.denied & self.new.setting & self.gained:
            return False
        is_announced = self.new.changes or (self._contrasts and self.shared - self.flipped)
        is_given_up = is_announced and self.flipped & self.new.denied & self.old.names
        if is_given_up and not self.flipped & self.old.subject:
            return len(self.lost - _LIGHT) <= _A_PHRASE
        is_all_of_it = (self.lost or self.gained) and not self.lost - self.old.denied
        return bool(self._contrasts and is_all_of_it) and self.gained <= self.new.names

    @property
    def only_a_value_differs(self) -> bool:
        is_a_name = self.lost_values & self.old.subject  # in "shard 7" the number names the thing
        if is_a_name or self._is_another_ban or self.flipped:
            return False
        # Of several, one may say which thing is meant: "Map lane 1 to gate 5".
        runs = itertools.groupby(self.old.sequence, lambda w: is_value(w) or w in ("at", "to"))
        places = [run for is_one, run in runs if is_one and self.lost_values & set(run)]
        # And "I'm off on Friday" leaves Monday as it was.
        is_a_setting = self.old.subject or all(value[0].isdigit() for value in self.lost_values)
        return self._only_values_differ and (
            self.new.changes or (len(places) == 1 and bool(is_a_setting))
        )

    @property
    def only_the_choice_differs(self) -> bool:
        rest = (self.lost - self.leaving - self.old.denied) | (self.gained - self.coming)
        if not self._has_other_choice or rest - self.new.denied - _LIGHT - (_WHOLE - _PURPOSES):
            return False
        # A project has one package manager, but several languages.
        is_of_one_thing = self.old.subject and self.old.subject == self.new.subject
        return self._is_exclusive_choice or bool(is_of_one_thing and self.new.changes)

    @property
    def is_turned_round(self) -> bool:
        return self.is_swapped and not _ONE_WAY.isdisjoint(self.old.sequence)

    @property
    def announces_another_name(self) -> bool:
        """For the same subject and statement: "Secrets are now kept in Doppler"."""
        if self.old.subject != self.new.subject or not self.new.changes or not self.shared:
            return False
        lost, gained = self.lost - _LIGHT, self.gained - _LIGHT
        are_names = lost & self.old.names - self.old.denied and gained & self.new.names
        is_all = len(lost - self.old.names) <= 1 and not gained - self.new.names
        # "It now runs on Android" may add to iOS, but nothing is kept or hosted in two places.
        is_a_move = _IS_A_MOVE.search(self.later) and not self.new.open_ended and not self.flipped
        return bool(are_names and is_all and is_a_move)

    # Doubts

    @property
    def may_contradict(self) -> bool:
        is_near = roles_of(self.flipped) or 2 * len(self.shared) >= len(self.old.content)
        is_at_stake = self._is_wholly_flipped or (self.flipped and self.new.changes)
        return bool(is_near and is_at_stake and not self._topics_differ)

    @property
    def may_change(self) -> bool:
        if not (self.lost and self.gained) or self.new.open_ended or self._is_another_ban:
            return False
        if self._topics_differ:
            return self.new.changes and len(self.shared) > 1 and self._is_mostly_shared
        if self._has_other_choice:
            return self._is_exclusive_choice or self.new.changes or self._is_mostly_shared
        names_differ = self.later.isascii() and (
            self.lost & self.old.names - self.old.subject and self.gained & self.new.names
        )
        is_of_one_thing = self.old.subject and self.old.subject == self.new.subject
        return bool(
            (self._is_mostly_shared or is_of_one_thing) and (names_differ or self.new.changes)
        )

    @property
    def _is_mostly_shared(self) -> bool:
        return len(self.shared) >= max(len(self.lost), len(self.gained), 1)

    @cached_property
    def _topics_differ(self) -> bool:
        """Each is about something that the other doesn't mention."""
        if self.old.subject and self.old.subject == self.new.subject:
            return False
        lost, gained = self.old.topic & self.lost, self.new.topic & self.gained
        return bool(lost - self.leaving and gained - self.coming)

    @property
    def _is_wholly_flipped(self) -> bool:
        """One fact affirms all that the other denies, not just a word that they happen to share."""
        denials = (claim.denied - claim.setting - {"prefer"} for claim in (self.old, self.new))
        return any(denied and denied <= self.flipped for denied in denials)

    @property
    def _contrasts(self) -> bool:
        """One of them reads "this, not that"."""
        return any(one.affirmed - one.subject and one.denied for one in (self.old, self.new))

    @property
    def _is_another_ban(self) -> bool:
        return self.lost <= self.old.denied or self.gained <= self.new.denied

    @property
    def _only_values_differ(self) -> bool:
        rest = (self.lost - self.lost_values) | (self.gained - self.gained_values)
        return bool(self.lost_values and self.gained_values and self.shared) and rest <= _LIGHT

    @property
    def _has_other_choice(self) -> bool:
        given_up, chosen = self.leaving - self.old.denied, self.coming - self.new.denied
        # "The Windows port…" and "The Linux port…" are two things, not two choices.
        are_subjects = given_up & self.old.subject and chosen & self.new.subject
        return bool(given_up and chosen and not are_subjects)

    @property
    def _is_exclusive_choice(self) -> bool:
        return any(role.is_exclusive for role in roles_of(self.coming - self.new.denied))


# --- How a later fact stands to an earlier one: named rules in order. The first that applies wins.


class Relation(Enum):
    REPEAT = "repeat"
    UPDATE = "update"
    DOUBT = "doubt"  # the later may have ended the earlier
    TWIN = "twin"  # so alike that a reader should see both
    APART = "apart"


REPEAT, UPDATE, DOUBT, TWIN, APART = Relation
UNSURE_REWORDING = "a rewording, below the threshold"


class Rule(NamedTuple):
    name: str  # it must fit the sentence "Replaced by the rule: …"
    relation: Relation
    applies: Callable[[Pair], object]
    example: Pair


# A table: the name and the verdict, then when it applies, then an example.
# fmt: off
RULES = [
    Rule("the same words", REPEAT,
         lambda p: p.same_text or ((p.close or p.loosely) and p.same_statement_recast),
         Pair("Ana owns the importer.", "The importer is owned by Ana.")),
    Rule("a rewording", REPEAT,
         lambda p: p.close and p.is_reworded,
         Pair("Tag each release.", "Always tag the releases, please.", close=True)),
    Rule(UNSURE_REWORDING, TWIN,
         lambda p: p.is_reworded,
         Pair("Tag each release.", "Always tag the releases, please.")),
    Rule("swapped roles", UPDATE,
         lambda p: p.is_turned_round,
         Pair("Ana mentors Bo.", "Bo mentors Ana.")),
    Rule("a flipped negation", UPDATE,
         lambda p: p.only_a_negation_differs,
         Pair("The wiki is public.", "The wiki isn't public.")),
    Rule("the opposite of what was said", UPDATE,
         lambda p: p.rules_out_the_earlier and p.is_plain,
         Pair("We use npm.", "We use pnpm, never npm.")),
    Rule("a changed value", UPDATE,
         lambda p: p.only_a_value_differs and p.is_plain,
         Pair("CI runs on Python 3.11.", "CI runs on Python 3.12.")),
    Rule("an alternative in the same role", UPDATE,
         lambda p: p.only_the_choice_differs and p.is_plain,
         Pair("We use npm.", "We use pnpm.")),
    Rule("a new holder of a role", UPDATE,
         lambda p: p.only_the_holder_differs,
         Pair("Ana is the release manager.", "Bo is the release manager.")),
    Rule("an announced change of name", UPDATE,
         lambda p: p.announces_another_name,
         Pair("Secrets are kept in Vault.", "Secrets are now kept in Doppler.")),
    Rule("a possible contradiction", DOUBT,
         lambda p: p.may_contradict,
         Pair("Use mocks.", "Never use mocks in payment tests.")),
    Rule("a possible change", DOUBT,
         lambda p: p.may_change or p.is_swapped,
         Pair("CI runs the tests.", "CI now runs the linter.")),
    Rule("near twins", TWIN,
         lambda p: p.is_near_twin,
         Pair("Scan uploads over 5 MB.", "Scan uploads under 5 MB.")),
    Rule("different statements", APART,
         lambda _: True,
         Pair("Log every request.", "Never log passwords.")),
]
# fmt: on


def deciding_rule(earlier: str, later: str, *, close: bool, loosely: bool = True) -> Rule:
    """`close`: the cosine is above the threshold. `loosely`: the same words repeat even below."""
    pair = Pair(earlier, later, close, loosely)
    return next(rule for rule in RULES if rule.applies(pair))


def relate(earlier: str, later: str, *, close: bool = False) -> Relation:
    return deciding_rule(earlier, later, close=close).relation
