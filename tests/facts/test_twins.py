"""A change by hand never leaves two live facts that say the same."""

import pytest

from tests.helpers import PNPM, run, run_json, texts

pytestmark = pytest.mark.usefixtures("offline")


def test_an_earlier_wording_comes_back_where_the_fact_now_is(memory, shop, blog):
    fact = memory.remember("Logs rotate weekly.", project=shop)
    run("edit", fact.id, "Logs are rotated on Sundays.")
    run("move", fact.id, "--project", blog)
    run("restore", run_json("why", fact.id)["replaces"][0]["id"])
    assert texts(memory.list()) == texts(memory.list(project=blog)) == ["Logs rotate weekly."]


@pytest.mark.parametrize("how", ["move", "edit", "restore"])
def test_a_fact_that_lands_on_its_twin_takes_its_place(memory, shop, blog, how):
    text = "Logs rotate weekly." if how == "edit" else PNPM
    fact = memory.remember(text, project=blog if how == "move" else shop)
    if how == "restore":
        run("dismiss", fact.id)
    twin = memory.remember("We use pnpm in this repo, never npm.", project=shop)
    run("pin", twin.id)
    run("guard", twin.id, "--strict")
    run(how, fact.id, *{"move": ["--project", shop], "edit": [PNPM], "restore": []}[how])
    (left,) = memory.list()
    assert (left.id, left.pinned, left.guard_mode) == (fact.id, True, "strict")


def test_one_that_says_more_or_holds_elsewhere_is_no_twin(memory, shop, blog):
    fact = memory.remember("Logs rotate weekly.", project=blog)
    memory.remember("Logs rotate weekly, and are kept for a year.", project=shop)
    run("move", fact.id, "--project", shop)
    assert len(memory.list()) == 2
    memory.remember(PNPM)
    run("edit", fact.id, PNPM)
    assert memory.briefing(shop).count(PNPM) == memory.briefing(blog).count(PNPM) == 1
