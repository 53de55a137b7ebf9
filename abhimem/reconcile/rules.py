"""How a later fact stands to an earlier one: named rules in order. The first that applies wins.

Cosine alone can't say: "tabs, not spaces" and its opposite score 0.98. So the words decide. Only a
plain correction replaces. What merely may be one is a doubt, which a reader settles, so a new
rule must be both sure and of use on real prompts. A test runs each rule's example.
"""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from abhimem.reconcile.pair import Pair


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
