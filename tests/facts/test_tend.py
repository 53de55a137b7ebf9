"""Undoing what the review page did, after other things have happened."""

import pytest

from abhimem.core.errors import BadInput
from abhimem.facts import tend
from abhimem.privacy import forget
from tests.helpers import PNPM, opened, run, texts

POSTGRES, MYSQL = "We use Postgres.", "We moved from Postgres to MySQL."


def act(memory, action, *facts, **given):
    given = {name: str(value) for name, value in given.items()}
    return tend.act(opened(), action, [fact.id for fact in facts], given)


@pytest.mark.parametrize("since", [MYSQL, POSTGRES])
def test_a_move_that_was_built_on_is_not_undone(offline, context, shop, blog, since):
    step = act(offline, "move", offline.remember(POSTGRES, project=shop), project=blog)
    offline.remember(since, project=blog)
    with pytest.raises(BadInput, match="changed since"):
        tend.undo(context, step)
    assert texts(offline.list(project=blog)) == [since]


@pytest.mark.parametrize(("action", "since"), [("dismiss", MYSQL), ("move", POSTGRES)])
def test_what_comes_back_meets_what_was_said_meanwhile(offline, context, shop, blog, action, since):
    step = act(offline, action, offline.remember(POSTGRES, project=shop), project=blog)
    offline.remember(since, project=shop)
    tend.undo(context, step)
    assert texts(offline.list()) == [since]


def test_of_many_dismissed_those_that_are_left_come_back(offline, context):
    facts = [offline.remember(text) for text in (PNPM, POSTGRES, "Logs rotate weekly.")]
    step = act(offline, "dismiss", *facts)
    offline.forget(facts[1].id)
    assert tend.undo(context, step)
    assert texts(offline.list()) == ["Logs rotate weekly.", PNPM]


def test_an_undone_edit_is_found_by_its_own_meaning_again(memory, context):
    fact = memory.remember("Deploys go out on Fridays.")
    step = act(memory, "edit", fact, text="Logs rotate weekly.")
    run("work")
    tend.undo(context, step)
    run("work")
    assert memory.recall(fact.text, kind="fact")[0].similarity > 0.99


def test_forgetting_spares_what_a_twin_had_replaced(offline, context, shop, blog):
    offline.remember(POSTGRES, project=shop), offline.remember(MYSQL, project=shop)
    act(offline, "move", moved := offline.remember(MYSQL, project=blog), project=shop)
    assert texts(forget.preview(context, [moved.id]).given_back) == [POSTGRES]
    forget.records(context, [moved.id], give_back=True)
    assert texts(offline.list(history=True)) == texts(offline.list()) == [POSTGRES]


def test_of_a_line_of_corrections_one_is_restored(offline):
    line = [offline.remember(text) for text in (POSTGRES, MYSQL, "We moved from MySQL to SQLite.")]
    act(offline, "restore", *line)
    assert texts(offline.list()) == [MYSQL]
