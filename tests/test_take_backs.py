"""Talk that ends a fact, and talk that only mentions one."""

import itertools
import json
import os
from collections import Counter

import pytest

from abhimem import Memory
from abhimem.extract import weights
from abhimem.jobs import remember
from abhimem.reconcile.take_backs import aim, model, passages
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


def test_floors_on_a_sample_of_the_model_labelled_cases():
    """Most were trained on, so this guards the way from a message to the model, not its skill."""
    lines = (ROOT / "benchmarks/data/take-backs-tuning.jsonl").read_text(encoding="utf-8")
    ended = Counter()
    for case in map(json.loads, lines.splitlines()[::12]):
        fact = Record(1, "key", "fact", case["fact"], "shop", "cli", None, 0)
        found = passages.find(case["said"])
        ended[case["ends"]] += any(aim.hit(one, case["before"], [fact]) for one in found)
    assert ended[True] >= 19
    assert ended[False] <= 1


def test_the_weights_are_small_and_hold_no_words():
    assert model.FILE.stat().st_size < 7e6
    assert {array.dtype.kind for array in weights.read(model.FILE).values()} == {"i", "u", "f"}


def test_a_turn_costs_only_a_few_readings_however_much_it_is_about(offline, shop):
    tools = "redis kafka nginx vault consul grafana sentry jenkins".split()
    for tool in tools:
        offline.remember(f"The {tool} cluster is in Dublin.", project=shop)
    model.read.cache_clear()
    offline.ingest(say(shop, " ".join(f"We shut down the {tool} cluster." for tool in tools * 3)))
    assert 0 < model.read.cache_info().misses <= 2 * aim.MOST_FACTS


@pytest.mark.parametrize(
    ("fact", "said", "left"),
    [
        ("Usamos Jenkins para el CI.", "ya no usamos jenkins", []),
        ("Usamos Jenkins para el CI.", "¿ya no usamos jenkins?", ["Usamos Jenkins para el CI."]),
        ("Die Demo ist am Freitag.", "die demo wurde abgesagt", []),
        (
            "我们的数据库用的是 MySQL。",
            "数据库已经从 MySQL 换成 PostgreSQL 了。",
            ["数据库已经从 MySQL 换成 PostgreSQL 了。"],
        ),
    ],
)
def test_cues_stand_in_for_the_model_in_other_languages(offline, shop, fact, said, left):
    assert known(offline, shop, said, facts=[fact]) == left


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
