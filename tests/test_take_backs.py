"""Talk that ends a fact, and talk that only mentions one."""

import itertools
import json
import os
from collections import Counter

import pytest

from abhimem import Memory
from abhimem.jobs import remember
from abhimem.reconcile.take_backs import aim, read
from abhimem.reconcile.take_backs.forms import FORMS
from abhimem.records import Record
from abhimem.store import endings
from tests.helpers import PNPM, ROOT, run, say, texts

EXPORTS = "Never use default exports."
FORGET = "Forget what I said about default exports."
HEROKU = "The api is deployed on heroku."
FLY = "the heroku thing is no longer true, were on fly now"


def known(memory, folder, *turns, facts):
    for fact in facts:
        memory.remember(fact, project=folder)
    memory.ingest(say(folder, *turns))
    return texts(memory.list())


@pytest.mark.parametrize(("name", "example"), {form.name: form.example for form in FORMS}.items())
def test_each_form_reads_its_example(name, example):
    assert name in [said.form.name for said in read.take_backs(example)]


def test_floors_on_the_model_labelled_cases():
    lines = (ROOT / "benchmarks/data/take-backs-tuning.jsonl").read_text(encoding="utf-8")
    ended = Counter()
    for case in map(json.loads, lines.splitlines()):
        fact = Record(1, "key", "fact", case["fact"], "shop", "cli", None, 0)
        readings = read.take_backs(case["said"])
        ended[case["ends"]] += any(aim.ended(said, case["before"], [fact]) for said in readings)
    assert ended[True] >= 285
    assert ended[False] <= 1


@pytest.mark.parametrize(
    ("fact", "turns", "left"),
    [
        (EXPORTS, [FORGET], []),
        (HEROKU, ["go on", "The API is deployed on Heroku.", "That's no longer true."], []),
        (
            "I need to rotate the stripe webhook secret by Friday.",
            ["ok i rotated the stripe webhook secret, thats done"],
            [],
        ),
        ("The client demo is on Thursday.", ["demo got cancelled btw"], []),
        (HEROKU, [FLY], ["were on fly now"]),
        ("priya owns billing", ["priya left, tomas has billing now"], ["tomas has billing now"]),
    ],
)
def test_talk_ends_a_fact_and_leaves_only_its_successor(offline, shop, fact, turns, left):
    old = offline.remember(fact, project=shop)
    offline.ingest(say(shop, *turns))
    assert texts(offline.list()) == left
    (ending,) = endings.of(offline._context.db, old.id)
    assert ending.quote == turns[-1]
    assert [ending.successor] == ([new.id for new in offline.list()] or [None])


@pytest.mark.parametrize(
    ("fact", "said"),
    [
        (EXPORTS, "remember what I said about default exports"),
        ("Always run the linter before committing.", "you dont run the linter anymore, why"),
        ("Always sign commits with GPG.", "commits are no longer signed, something broke"),
        ("We use Redis for caching.", "we never dropped redis"),
    ],
)
def test_a_reminder_or_a_complaint_is_not_stored_as_a_correction(offline, shop, fact, said):
    assert known(offline, shop, said, facts=[fact]) == [fact]


def test_a_rule_that_is_recalled_to_take_it_back_is_not_learned_again(offline, shop):
    said = "I know I told you to put tests next to the source files, but I've changed my mind."
    assert known(offline, shop, said, facts=["Put tests next to the source files."]) == []


def test_words_that_fit_two_facts_end_neither(offline, shop):
    facts = ["The client demo is on Thursday.", "The board demo is on Monday."]
    assert len(known(offline, shop, "demo got cancelled", facts=facts)) == 2


def test_a_fact_that_the_person_restores_stays_when_older_sessions_are_read(offline, shop):
    offline.ingest(say(shop, PNPM, days_ago=3))
    (fact,) = offline.list()
    offline.ingest(say(shop, "forget what i said about pnpm", days_ago=1))
    run("restore", fact.id)
    offline.ingest(say(shop, PNPM, days_ago=5))
    assert texts(offline.list()) == [PNPM]


def test_talk_in_one_project_ends_nothing_in_another(offline, shop, blog):
    offline.remember(EXPORTS, project=blog)
    assert known(offline, shop, FORGET, facts=[]) == [EXPORTS]


@pytest.mark.parametrize(
    ("said", "ends"),
    [
        ("we got rid of prettier", False),
        ("forget the prettier rule in this repo", False),
        ("i got rid of prettier", True),
        ("forget what i said about prettier", True),
    ],
)
def test_what_one_project_drops_still_holds_in_the_others(offline, shop, said, ends):
    fact = offline.remember("Always format with prettier.")
    offline.ingest(say(shop, said))
    assert (fact.text not in texts(offline.list())) == ends


def test_a_fact_that_was_given_with_no_project_can_be_ended_in_one(offline, shop):
    offline.remember("CI runs on Jenkins.")
    assert known(offline, shop, "jenkins is gone", facts=[]) == []


def test_nothing_ends_while_corrections_are_off(offline, shop):
    os.environ["ABHIMEM_KEEP_CORRECTIONS"] = "false"
    with Memory() as memory:
        assert EXPORTS in known(memory, shop, FORGET, facts=[EXPORTS])


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize(
    ("said", "left"),
    [
        ((PNPM, PNPM, "forget what i said about pnpm"), []),
        ((PNPM, "forget what i said about pnpm", PNPM), [PNPM]),
    ],
)
def test_the_order_of_reading_does_not_matter(offline, shop, order, said, left):
    sessions = [say(shop, text, days_ago=5 - day) for day, text in enumerate(said)]
    for number in order:
        offline.ingest(sessions[number])
    assert texts(offline.list()) == left


def test_the_backlog_finds_the_successor_of_a_fact_that_it_reads_later(memory, shop):
    say(shop, "We always deploy the api on heroku.", days_ago=3)
    say(shop, FLY)
    memory.ingest()
    assert texts(memory.list()) == ["were on fly now"]


def test_a_conversation_that_claude_hands_in_ends_a_fact_unless_pinned(offline, shop):
    offline.remember(EXPORTS, project=shop)
    run("pin", offline.remember(HEROKU, project=shop).id)
    conversation = f"user: {FORGET}\nassistant: Ok.\nuser: {FLY}"
    remember.from_conversation(offline._context, conversation, "claude-code", str(shop))
    assert [fact.text for fact in offline.list() if fact.origin == "user"] == [HEROKU]
