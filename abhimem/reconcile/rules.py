"""How a later fact stands to an earlier one: named rules in order. The first that applies wins.

Cosine alone can't say: "tabs, not spaces" and its opposite score 0.98. So the words decide what
differs, and a fact is replaced only on a clear sign. In doubt, both stay. It is a repeat only if
every difference is known to be harmless, which sameness.py decides.

To add a rule, put it above those that it should overrule, and name it to fit the sentence
"Replaced by the rule: …". A test checks that its example is decided by it and by no earlier rule.
"""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from abhimem.reconcile.pair import Pair


class Relation(Enum):
    REPEAT = "repeat"
    UPDATE = "update"
    LIKELY = "likely"  # an update, unless other facts could as well be the one meant
    DOUBT = "doubt"  # they may conflict
    APART = "apart"


REPEAT, UPDATE, LIKELY = Relation.REPEAT, Relation.UPDATE, Relation.LIKELY
DOUBT, APART = Relation.DOUBT, Relation.APART

Condition = Callable[[Pair], object]  # it holds if the result is true, as a set with words is

# How many words may differ. The more that do, the likelier that the later is about something else.
_A_WORD, _A_PHRASE, _A_CLAUSE = 1, 2, 3

UNSURE_REWORDING = "a rewording, below the threshold"


class Rule(NamedTuple):
    name: str
    relation: Relation
    applies: Condition
    example: Pair


def first_that_applies(rules: list[Rule], pair: Pair) -> Rule:
    return next(rule for rule in rules if rule.applies(pair))


def _where(condition: Condition, *rules: Rule) -> list[Rule]:
    """The rules, each applying only where `condition` holds as well."""

    def narrowed(rule: Rule) -> Rule:
        return rule._replace(applies=lambda p: condition(p) and rule.applies(p))

    return [narrowed(rule) for rule in rules]


def _otherwise(_: Pair) -> bool:
    return True


# A table: the name and the verdict, then when it applies, then an example.
# fmt: off
_PLAIN_CASES = [
    Rule("the same text", REPEAT,
         lambda p: p.same_text,
         Pair("Ana wrote the importer.", "ana wrote the importer")),
    Rule("nothing to compare", APART,
         lambda p: not p.old.content or not p.new.content,
         Pair("We use pnpm.", "That is it.")),
    *_where(
        lambda p: p.has_look_alikes and not p.is_reworded,
        Rule("the same but for an ending", DOUBT,
             lambda p: p.same_words,
             Pair("Back up the product database.", "Back up the production database.")),
        Rule("words that only share a stem", APART,
             _otherwise,
             Pair("Log internal orders.", "Never log international orders.")),
    ),
    Rule("swapped roles, which may go both ways", DOUBT,
         lambda p: p.is_swapped and p.may_be_mutual,
         Pair("The shop calls the ledger.", "The ledger calls the shop.")),
    Rule("swapped roles", UPDATE,
         lambda p: p.is_swapped,
         Pair("Ana mentors Bo.", "Bo mentors Ana.")),
    Rule("the same words", REPEAT,
         lambda p: (p.close or p.loosely) and p.same_statement_recast,
         Pair("Ana owns the importer.", "The importer is owned by Ana.")),
    Rule("the same words, below a strict threshold", APART,
         lambda p: p.same_statement_recast,
         Pair("Ana owns the importer.", "The importer is owned by Ana.", loosely=False)),
    Rule("a rewording", REPEAT,
         lambda p: p.close and p.is_reworded,
         Pair("Tag each release.", "Always tag the releases, please.", close=True)),
    Rule(UNSURE_REWORDING, DOUBT,
         lambda p: p.is_reworded,
         Pair("Tag each release.", "Always tag the releases, please.")),
    Rule("the same but for a small word or the order", DOUBT,
         lambda p: p.same_words,
         Pair("All endpoints need auth.", "Some endpoints need auth.")),
    *_where(
        lambda p: p.switch,
        Rule("a switch that may be for something else", DOUBT,
             lambda p: p.switch and not p.switch.is_about(p.earlier),
             Pair("商店用的是 MySQL。", "博客已经从 MySQL 换成 PostgreSQL 了。")),
        Rule("a switch from one thing to another", UPDATE,
             lambda p: p.switch and p.switch.about,
             Pair("缓存用的是 Redis。", "缓存已经从 Redis 换成 Valkey 了。")),
        Rule("a switch away from it", LIKELY,
             _otherwise,
             Pair("Wir nutzen npm.", "Wir sind von npm auf pnpm umgestiegen.")),
    ),
    Rule("a new holder of a role", UPDATE,
         lambda p: p.has_new_holder,
         Pair("Ana is the release manager.", "Bo is the release manager.")),
]

# One denies something that the other affirms.
_NEGATIONS = _where(
    lambda p: p.flipped,
    Rule("a flipped negation", UPDATE,
         lambda p: not p.lost and not p.gained,
         Pair("The wiki is public.", "The wiki isn't public.")),
    Rule("a change that may not happen", DOUBT,
         lambda p: p.new.open_ended and p.new.changes,
         Pair("We use Postgres.", "We might switch to MySQL instead of Postgres.")),
    Rule("a negation about something else", APART,
         lambda p: p.topics_differ,
         Pair("The shop uses Redis.", "The blog does not use Redis.")),
    Rule("a negation for one part", DOUBT,
         lambda p: p.has_new_subject,
         Pair("We use Redis.", "The blog does not use Redis.")),
    *_where(
        lambda p: p.withdraws,
        Rule("something given up", UPDATE,
             lambda p: p.is_wholly_flipped and len(p.lost) <= _A_CLAUSE
             and (p.unflipped or not p.is_narrower),
             Pair("We use Redis for caching.", "We dropped Redis.")),
        Rule("something that no longer holds", UPDATE,
             lambda p: p.unflipped and len(p.lost) <= _A_WORD,
             Pair("Guests sign the form.", "Guests no longer have to sign a paper form.")),
        Rule("something partly given up", DOUBT,
             _otherwise,
             Pair("We use Redis.", "We stopped using Redis for sessions.")),
    ),
    *_where(
        lambda p: p.settings_differ,
        Rule("a possible exception", DOUBT,
             lambda p: p.is_wholly_flipped,
             Pair("Use mocks.", "Never use mocks in payment tests.")),
        Rule("a negation for another setting", APART,
             _otherwise,
             Pair("Log every request.", "Never log passwords in production.")),
    ),
    *_where(
        lambda p: p.is_wholly_flipped,
        Rule("a negation with more to it", DOUBT,
             lambda p: not p.lost and not p.contrasts and len(p.gained) > _A_WORD,
             Pair("Never force push.", "Force push your own draft branches.")),
        Rule("the opposite of what was said", UPDATE,
             lambda p: not p.lost,
             Pair("We use npm.", "We use pnpm, never npm.")),
        Rule("the side that was ruled out", UPDATE,
             lambda p: not p.gained and p.contrasts and len(p.lost) <= _A_PHRASE,
             Pair("Indent with tabs, not spaces.", "Indent with spaces.")),
        Rule("a change to what was ruled out", UPDATE,
             lambda p: p.new.changes and (p.unflipped or p.coming or len(p.flipped) > _A_WORD),
             Pair("Lint by hand, never with Ruff.", "From now on, lint scripts with Ruff.")),
    ),
    Rule("a reversed preference", UPDATE,
         lambda p: p.flipped & p.old.denied and p.flipped & p.new.denied,
         Pair("Write classes, not loose functions.", "Write functions, not heavy classes.")),
    Rule("a possible contradiction", DOUBT,
         lambda p: p.is_wholly_flipped,
         Pair("Mock the clock.", "Never mock.")),
    Rule("a negation of another thing", APART,
         _otherwise,
         Pair("Log every request.", "Never log passwords.")),
)

# Nothing is flipped, but some words are gone or have come.
_OTHER_WORDS = [
    Rule("more or less detail", APART,
         lambda p: not p.lost or not p.gained,
         Pair("Never commit secrets.", "Never commit secrets or binaries.")),
    Rule("another ban", APART,
         lambda p: p.lost <= p.old.denied or p.gained <= p.new.denied,
         Pair("Never deploy on Fridays.", "Never deploy on Mondays.")),
    Rule("one more of several", APART,
         lambda p: p.new.open_ended,
         Pair("We support Python 3.11.", "We also support Python 3.12.")),
    *_where(
        lambda p: p.announces_whereabouts,
        Rule("new whereabouts", UPDATE,
             lambda p: p.lost <= p.old.setting and p.gained <= p.new.setting,
             Pair("I live in Oslo.", "I live in Porto now.")),
        Rule("more than whereabouts", APART,
             _otherwise,
             Pair("I live in Oslo.", "I live alone now.")),
    ),
    Rule("another topic", APART,
         lambda p: p.topics_differ,
         Pair("The shop uses Postgres.", "The blog moved to MySQL.")),
    *_where(
        lambda p: p.has_new_subject,
        Rule("another choice for one part", DOUBT,
             lambda p: p.coming,
             Pair("We use Postgres.", "We moved analytics to MySQL.")),
        Rule("another subject", APART,
             _otherwise,
             Pair("Wait 5 seconds.", "The importer waits 9 seconds.")),
    ),
    *_where(
        lambda p: p.has_other_values,
        # One of the values may say which thing is meant.
        Rule("several other values", APART,
             lambda p: p.several_values_differ and not p.new.changes,
             Pair("Map lane 1 to gate 5.", "Map lane 2 to gate 6.")),
        Rule("a changed value", UPDATE,
             lambda p: not p.lost_beside_values and not p.gained_beside_values,
             Pair("CI runs on Python 3.11.", "CI runs on Python 3.12.")),
        Rule("an announced change of value", UPDATE,
             lambda p: p.new.changes and len(p.lost_beside_values) <= _A_PHRASE
             and not p.gained_beside_values & p.new.setting,
             Pair("The launch is planned for Monday.", "The launch slipped to Friday.")),
        Rule("a value for something else", APART,
             lambda p: p.values_are_for_other_things,
             Pair("Give uploads 30 seconds.", "Give queries 5 seconds.")),
        Rule("a changed value, in other words", UPDATE,
             lambda p: p.is_alike_beside_values,
             Pair("The upload limit is 10 MB.", "The upload limit is set to 25 MB.")),
        Rule("a value that may be for something else", DOUBT,
             _otherwise,
             Pair("Set the timeout to 30 seconds.", "Set the upload timeout to 90 seconds.")),
    ),
    *_where(
        lambda p: p.has_other_choice,
        *_where(
            lambda p: p.gained_beside_choice & p.new.setting,
            Rule("a choice for another purpose", APART,
                 lambda p: p.lost_beside_choice & p.old.topic,
                 Pair("The shop uses Postgres for orders.", "The shop uses SQLite for tests.")),
            Rule("a choice for one purpose", DOUBT,
                 _otherwise,
                 Pair("We use Postgres.", "We use SQLite for tests.")),
        ),
        *_where(
            lambda p: p.new.changes,
            Rule("a switch that doesn't say what for", LIKELY,
                 lambda p: p.is_exclusive_choice and p.lost_beside_choice & p.old.topic,
                 Pair("We use Postgres for orders.", "We moved to MySQL.")),
            Rule("a switch to an alternative", UPDATE,
                 lambda p: p.is_exclusive_choice or p.shared or not p.lost_beside_choice,
                 Pair("We use Postgres.", "We moved to MySQL.")),
            Rule("a switch that may be elsewhere", DOUBT,
                 _otherwise,
                 Pair("We script deploys with Python.", "We moved to Rust.")),
        ),
        Rule("an alternative in the same role", UPDATE,
             lambda p: p.only_the_choice_differs and p.is_exclusive_choice,
             Pair("We use npm.", "We use pnpm.")),
        Rule("another choice for the same thing", UPDATE,
             lambda p: p.only_the_choice_differs and p.shared and not p.choice_is_a_setting,
             Pair("The importer is written in Python.", "The importer is written in Rust.")),
        Rule("an alternative, with other differences", DOUBT,
             lambda p: p.is_exclusive_choice,
             Pair("Install packages with npm.", "Publish with pnpm.")),
        Rule("choices that can stand together", APART,
             _otherwise,
             Pair("We use Python.", "We use Rust.")),
    ),
    Rule("an announced change of name", UPDATE,
         lambda p: p.new.surely_changes and p.has_other_name
         and len(p.lost) <= _A_PHRASE and len(p.gained) <= _A_PHRASE,
         Pair("Faxes are sent through Alfa.", "We migrated faxes over to Bravo.")),
    *_where(
        lambda p: p.same_statement and len(p.lost) <= _A_PHRASE,
        Rule("a move to another place", UPDATE,
             lambda p: p.new.changes and p.has_other_place,
             Pair("I work at Initech.", "I work at Hooli now.")),
        Rule("a word of change", UPDATE,
             lambda p: p.new.surely_changes and len(p.shared) > _A_WORD,
             Pair("Send the report as slides.", "From now on, send the report as text.")),
        Rule("a changed path", UPDATE,
             lambda p: p.old.subject and p.has_other_place and p.only_paths_differ,
             Pair("Fixtures live in tests/data.", "Fixtures live in tests/samples.")),
        Rule("a change, or an addition", DOUBT,
             lambda p: p.new.changes and len(p.shared) > _A_WORD,
             Pair("CI runs the tests.", "CI now runs the linter.")),
    ),
    Rule("different statements", APART,
         _otherwise,
         Pair("Lint the inbound hook.", "Lint the outbound hook.")),
]

RULES = [
    *_PLAIN_CASES,
    *_NEGATIONS,
    Rule("near twins", DOUBT,
         lambda p: p.is_near_twin and first_that_applies(_OTHER_WORDS, p).relation is APART,
         Pair("Scan uploads over 5 MB.", "Scan uploads under 5 MB.")),
    *_OTHER_WORDS,
]
# fmt: on
