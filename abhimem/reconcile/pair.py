"""What two facts share and where they differ, in the terms that the rules use."""

import os
import re
from dataclasses import dataclass
from functools import cached_property

from abhimem.reconcile import holders, sameness, word_order
from abhimem.reconcile.alternatives import role_of, roles_of
from abhimem.reconcile.claims import Claim, is_value, parse
from abhimem.reconcile.switches import Switch, switch_in
from abhimem.text import words

Words = frozenset[str]

_MOST_REWORDED = 4  # words that one has and the other lacks
# Verbs that say little.
_LIGHT = parse(
    "need come keep kept store held make made built build written write based run handle manage "
    "prefer due live located done called named set put follow happen take place scheduled"
).content
_WHEREABOUTS = parse("live based located host").content  # here "in" gives the value, not a setting
_EXCHANGES = parse("call talk send notify ping query poll trust link listen help").content
_PLACES = {"in", "on", "at", "to", "from", "with", "via", "through", "by"}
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
_INFLECTION = re.compile(r"[ey]?|i?e?[sd]|[a-z]?(?:ed|ing)|ly")


def _is_inflection(first: str, second: str) -> bool:
    common = len(os.path.commonprefix([first, second]))  # noqa: RUF071 (these are words)
    return all(_INFLECTION.fullmatch(word[common:]) for word in (first, second))


@dataclass(frozen=True)
class Pair:
    earlier: str
    later: str
    close: bool = False  # their cosine is above the threshold for a repeat
    loosely: bool = True  # the same words are a repeat even below that threshold

    # The words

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

    @property
    def _may_be_the_same(self) -> bool:
        """A cheap test, which spares most pairs the costly ones."""
        return not self.flipped and max(len(self.lost), len(self.gained)) <= _MOST_REWORDED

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
    def same_words(self) -> bool:
        return not (self.lost or self.gained or self.flipped)

    @cached_property
    def has_look_alikes(self) -> bool:
        """Whether two of their words share a stem, but differ by more than grammar.

        Porter gives "internal" and "international" one stem. A search can afford that.
        """
        old, new = set(words.words(self.earlier)), set(words.words(self.later))
        only_new = {words.stem(word): word for word in new - old}
        return any(
            not _is_inflection(word, only_new[stem])
            for word in old - new
            if (stem := words.stem(word)) in only_new
        )

    @property
    def is_swapped(self) -> bool:
        return word_order.is_swapped(self.old.sequence, self.new.sequence)

    @property
    def may_be_mutual(self) -> bool:
        return bool(self.shared & _EXCHANGES)

    @property
    def is_near_twin(self) -> bool:
        """So alike that one may be a slip for the other, or its correction, or the same again."""
        if (self.lost | self.gained) <= _SMALL or words.words(self.earlier) == words.words(
            self.later
        ):
            return True
        # "Shard 7" and "shard 8" embed alike, but are plainly two things.
        are_siblings = self.lost & self.old.names and self.gained & self.new.names
        is_mostly_shared = len(self.shared) >= max(len(self.lost), len(self.gained))
        return self.close and is_mostly_shared and not are_siblings

    # A change from one thing to another, in a language other than English

    @cached_property
    def switch(self) -> Switch | None:
        """The change that the later announces, if it is away from what the earlier has."""
        found = switch_in(self.later)
        return found if found and found.leaves(self.earlier) else None

    # What they are about

    @property
    def same_subject(self) -> bool:
        return self.old.subject | self.new.subject <= self.shared

    @cached_property
    def lost_topic(self) -> Words:
        return (self.old.topic & self.lost) - self.leaving

    @property
    def topics_differ(self) -> bool:
        """Each is about something that the other doesn't mention."""
        subject = self.new.subject
        if not subject and self.new.changes:  # "We moved to…" goes on about the earlier subject
            subject = self.old.subject
        if subject and subject <= self.shared:
            return False
        return bool(self.lost_topic and (self.new.topic & self.gained) - self.coming)

    @property
    def has_new_subject(self) -> bool:
        """The later is about some part, for which it may be only an exception."""
        part = (self.new.subject & self.gained) - self.coming
        return bool(part if self.lost_topic else part - _WHOLE)

    @property
    def is_narrower(self) -> bool:
        """The later says where it holds, and the earlier doesn't mention that place."""
        return bool((self.new.setting & self.gained) - self.coming)

    @property
    def settings_differ(self) -> bool:
        return self.is_narrower or bool(self.old.setting & self.lost and not self.new.changes)

    # Negation

    @cached_property
    def flipped(self) -> Words:
        """What one only affirms and the other only denies."""
        old, new = self.old, self.new
        now_denied = (old.affirmed - old.denied) & (new.denied - new.affirmed)
        now_affirmed = (old.denied - old.affirmed) & (new.affirmed - new.denied)
        return now_denied | now_affirmed

    @property
    def unflipped(self) -> Words:
        return self.shared - self.flipped

    @property
    def is_wholly_flipped(self) -> bool:
        """All that one denies is at stake, not just a word that the two happen to share."""
        return any(
            claim.denied and claim.denied - claim.setting - {"prefer"} <= self.flipped
            for claim in (self.old, self.new)
        )

    @property
    def withdraws(self) -> bool:
        """The later announces the end of something that the earlier affirms."""
        return self.new.changes and bool(self.flipped & self.new.denied)

    @property
    def contrasts(self) -> bool:
        """One of them reads "this, not that"."""
        return any(one.affirmed - one.subject and one.denied for one in (self.old, self.new))

    # Values: numbers, versions, dates and units

    @cached_property
    def lost_values(self) -> Words:
        return frozenset(filter(is_value, self.lost))

    @cached_property
    def gained_values(self) -> Words:
        return frozenset(filter(is_value, self.gained))

    @property
    def has_other_values(self) -> bool:
        if self.lost_values & self.old.subject:  # in "shard 7" the number names the thing
            return False
        return bool(self.lost_values and self.gained_values and self.shared)

    @property
    def several_values_differ(self) -> bool:
        old_places = word_order.places_of(self.old, self.lost_values)
        return old_places > 1 and word_order.places_of(self.new, self.gained_values) > 1

    @property
    def lost_beside_values(self) -> Words:
        return self.lost - self.lost_values

    @property
    def gained_beside_values(self) -> Words:
        return self.gained - self.gained_values

    @property
    def values_are_for_other_things(self) -> bool:
        lost, gained = self.lost_beside_values, self.gained_beside_values
        return bool((lost and gained) or gained & self.new.setting or lost & self.old.topic)

    @property
    def is_alike_beside_values(self) -> bool:
        """Most of the words stay, and any new ones are light verbs."""
        lost, gained = self.lost_beside_values, self.gained_beside_values
        return gained <= _LIGHT and len(self.shared) > max(len(lost), len(gained))

    # Choices: names that alternatives.txt gives the same role

    @cached_property
    def leaving(self) -> Words:
        """The names in the earlier whose role another name fills in the later."""
        roles = roles_of(self.gained)
        return frozenset(word for word in self.lost if role_of(word) in roles)

    @cached_property
    def coming(self) -> Words:
        """The names in the later whose role another name fills in the earlier."""
        roles = roles_of(self.lost)
        return frozenset(word for word in self.gained if role_of(word) in roles)

    @property
    def chosen(self) -> Words:
        return self.coming - self.new.denied

    @property
    def has_other_choice(self) -> bool:
        given_up = self.leaving - self.old.denied
        # "The Windows port…" and "The Linux port…" are two things, not two choices.
        are_subjects = given_up & self.old.subject and self.chosen & self.new.subject
        return bool(given_up and self.chosen and not are_subjects)

    @property
    def is_exclusive_choice(self) -> bool:
        return any(role.is_exclusive for role in roles_of(self.chosen))

    @property
    def lost_beside_choice(self) -> Words:
        return self.lost - self.leaving - self.old.denied - _LIGHT

    @property
    def gained_beside_choice(self) -> Words:
        return self.gained - self.coming - self.new.denied - _LIGHT

    @property
    def only_the_choice_differs(self) -> bool:
        return not self.lost_beside_choice and not self.gained_beside_choice

    @property
    def choice_is_a_setting(self) -> bool:
        """In "four spaces in Go" it says where a rule holds, unlike in "it is written in Go"."""
        if self.new.subject or "answer" in self.new.content:
            return False
        return bool(self.chosen & self.new.setting)

    # Other names and places

    @property
    def has_new_holder(self) -> bool:
        return not self.new.open_ended and holders.has_new_holder(self.earlier, self.later)

    @property
    def is_comparable(self) -> bool:
        """The subject is the same, and the names that differ aren't known to be of two kinds."""
        return self.same_subject and not (roles_of(self.lost) and roles_of(self.gained))

    @property
    def has_other_name(self) -> bool:
        """The same subject goes with one name in the earlier, and with another in the later."""
        named = (self.lost & self.old.names) - self.old.denied and self.gained & self.new.names
        return bool(named and self.old.subject) and self.is_comparable

    @property
    def same_statement(self) -> bool:
        """They share some of what they say of their subject, and no ban is among what is lost."""
        said = self.shared - self.old.subject - self.new.subject
        return self.is_comparable and bool(said) and not self.lost & self.old.denied

    @property
    def has_other_place(self) -> bool:
        """Such as "lives in" or "hosted on", of which there is one at a time."""
        left = word_order.follows(self.old, self.lost, _PLACES)
        return left and word_order.follows(self.new, self.gained, _PLACES)

    @property
    def only_paths_differ(self) -> bool:
        return all("/" in word for word in self.lost | self.gained)

    @property
    def announces_whereabouts(self) -> bool:
        """The later announces a change, and all that the two share is a word such as "live"."""
        if self.old.subject or self.new.subject:
            return False
        return self.new.changes and bool(self.shared) and self.shared <= _WHEREABOUTS
