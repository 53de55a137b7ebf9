"""Every change to a fact is in its history, and can be undone."""

import contextlib
import random
import sqlite3
import time

import pytest

from abhimem.core import rows
from abhimem.core.errors import BadInput
from abhimem.core.records import Decision, Forbidden
from abhimem.facts import history, remember, tend
from abhimem.facts.change import undo
from abhimem.learn import review
from tests.helpers import PNPM, hook, memory_folder, opened, run, run_json, say, suggest, texts

SAYINGS = [
    *("We use Postgres.", "We use MySQL.", "We moved from MySQL to SQLite.", PNPM, "We use npm."),
    *("CI runs on Python 3.11.", "CI runs on Python 3.12.", "Never run git push --force."),
    *("The wiki is public.", "The wiki isn't public.", "Use mocks.", "Never use mocks in tests."),
]
ON_THE_PAGE = "keep dismiss move restore pin unpin edit guard-off guard-on keep-both".split()
WHAT_IT_IS = "status", "text", "project", "folder"


def state(memory):
    """All that is stored of the facts, but for when each last changed."""
    db = opened().db
    tables = ("links", "endings", "witnesses", "history")
    return {name: sorted(db.rows(f"SELECT * FROM {name}"), key=repr) for name in tables} | {
        "facts": {fact.id: fact for fact in rows.select(db, "kind = 'fact'")}
    }


def in_use(facts):
    current = (fact for fact in facts.values() if fact.status in ("live", "suggested"))
    return {(f.id, f.pinned, *(getattr(f, name) for name in WHAT_IT_IS)) for f in current}


def something_happens(memory, rng, places):
    """Returns how to undo it, if that is to give back the very state before."""
    context, text, place = opened(), rng.choice(SAYINGS), rng.choice(places)
    known = list(state(memory)["facts"])
    kind = rng.choice(["page"] * 5 + ["give", "suggest", "claude", "reader"]) if known else "give"
    if kind == "page":
        given = {"text": text, "project": str(rng.choice([*places, ""]))}
        step = tend.act(context, rng.choice(ON_THE_PAGE), [rng.choice(known)], given)
        return lambda: tend.undo(context, step)
    if kind == "give":
        memory.remember(text, project=rng.choice([place, None]))
    elif kind == "suggest":
        suggest(memory, place, text)
    elif kind == "claude":
        remember.for_claude(context, text, "project", "claude", str(place), None)
    else:
        one = rng.choice(known)
        verdicts = Decision([one], [], {}), Decision([], [one], {}), Decision([], [], {one: text})
        review.apply_claudes_verdict(context, str(place), rng.choice(verdicts))
    return None


@pytest.mark.parametrize("seed", range(6))
def test_undoing_an_action_gives_back_the_state_before_it(offline, shop, blog, seed, scale):
    rng, undone = random.Random(seed), 0
    for _ in range(60 * scale):
        time.sleep(0.003)  # the order of two changes is told by their milliseconds
        before, take_back = state(offline), None
        with contextlib.suppress(BadInput):  # such as to keep what was replaced
            take_back = something_happens(offline, rng, [shop, blog])
        after = state(offline)
        noted = {entry[1] for entry in set(after["history"]) - set(before["history"])}
        for number in before["facts"].keys() & after["facts"].keys() - noted:
            was, now = before["facts"][number], after["facts"][number]
            assert all(getattr(was, name) == getattr(now, name) for name in WHAT_IT_IS)
        if take_back and rng.random() < 0.5:
            take_back()
            assert state(offline) == before
            undone += 1
    assert undone > 3


@pytest.mark.parametrize("seed", range(4))
def test_undoing_what_claude_stored_gives_back_the_facts_before_it(offline, context, shop, seed):
    rng, context, undone = random.Random(seed), context, 0
    for number in range(25):
        with contextlib.suppress(BadInput):
            something_happens(offline, rng, [shop])
        before = state(offline)["facts"]
        outdated = rng.choice([None, *before.values()])
        text = f"Gate {number} opens on port {seed}."
        remember.for_claude(context, text, "project", "claude", str(shop), None, outdated)
        undone += len(undo(context, str(shop)).value.others)
        assert in_use(state(offline)["facts"]) == in_use(before)
    assert undone


def test_a_suggestion_that_claude_replaced_comes_back_as_a_suggestion(offline, context, shop):
    offline.ingest(say(shop, PNPM))
    (fact,) = offline.list()
    run("keep", "--undo", fact.id)
    named = rows.get(context.db, [fact.id])[0]
    remember.for_claude(context, "Use bun.", "project", "claude", str(shop), None, named)
    undo(context, str(shop))
    assert (offline.list(), texts(offline.list(suggested=True))) == ([], [PNPM])


def test_to_dismiss_a_correction_brings_back_what_it_replaced(offline):
    old, new = offline.remember("We use Postgres."), offline.remember("We use MySQL.")
    assert f"In use again: [#{old.id}" in run("dismiss", new.id).stdout
    assert texts(offline.list()) == [old.text]
    run("restore", new.id)
    assert texts(offline.list()) == [new.text]


def test_to_forget_the_second_saying_takes_back_its_promotion(offline, shop):
    suggest(offline, shop, "Squash commits before merging.", days_ago=2, confidence=0.45)
    suggest(offline, shop, "Squash commits before merging.", confidence=0.4)
    (fact,) = offline.list()
    run("forget", "--session", run_json("why", fact.id)["said"][-1]["session"])
    assert (offline.list(), texts(offline.list(suggested=True))) == ([], [fact.text])


def test_why_tells_what_it_was_who_changed_it_and_on_what_words(offline, context, shop):
    old = offline.remember("We use Postgres.", project=shop)
    new = remember.for_claude(context, "We use MySQL.", "project", "claude", str(shop), None)
    (entry,) = run_json("why", old.id)["history"]
    assert (entry["was"], entry["by"], entry["words"]) == ("live", "Claude", "We use MySQL.")
    assert 'on the words "We use MySQL."' in run("why", old.id).stdout
    run("restore", old.id, "--keep-both")
    offline.forget(new.value.id)
    assert "MySQL" not in run("why", old.id).stdout
    assert [one.action for one in history.of(context.db, old.id)] == [
        "replaced",
        "restored",
    ]


def test_a_strict_guard_that_is_switched_off_and_on_is_strict(offline):
    fact = offline.remember(PNPM)
    modes = [run_json("guard", fact.id, flag)["mode"] for flag in ("--strict", "--off", "--on")]
    assert modes == ["strict", "off", "strict"]


def test_a_guard_that_claude_gave_the_persons_fact_is_undone_alone(offline, context, shop):
    fact, git = offline.remember("Logs rotate weekly.", project=shop), Forbidden(("git",))
    remember.for_claude(context, fact.text, "project", "claude", str(shop), None, None, git)
    undo(context, str(shop), fact.id)
    assert [(one.text, one.forbidden_commands) for one in offline.list()] == [(fact.text, [])]


def test_undo_in_a_session_does_nothing_and_says_so_while_the_database_is_busy(offline, shop):
    offline.ingest(say(shop, PNPM))
    offline.close()
    with contextlib.closing(sqlite3.connect(memory_folder() / "memory.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "is locked" in hook("UserPromptSubmit", shop, prompt="/abhimem undo", notice=True)
    assert [fact["text"] for fact in run_json("list")] == [PNPM]
