"""After an upgrade, what the last release learned is judged again, and nothing is erased.

learned.db was written by the release of format 1, from the conversations in learned.jsonl.
guessed.db was written by the release of format 8.
"""

import os
import shutil

import pytest

from abhimem import Memory
from abhimem.facts import browse
from abhimem.learn import catch_up
from tests.helpers import DATA, PNPM, eventually, hook, opened, run, run_json, texts

SHOP, BLOG = "/home/dev/shop", "/home/dev/blog"
JUNK = {"❯ our build uses node 20", "Mar  3 10:01:02 box cron: jobs are always retried"}
PINNED_JUNK = "[  812.0042] our usb driver is always reloaded on resume"
PRIVATE, HABIT = "My staging box is falcon.acme.internal.", "Always run the linter before a commit."
SCRIPTED = "We moved to MySQL."


@pytest.fixture
def upgraded(home):
    os.environ.update(ABHIMEM_EXTRACT_MODEL="none", ABHIMEM_EMBED_MODEL="none")
    (home / ".abhimem").mkdir()
    shutil.copy(DATA / "format-1" / "learned.db", home / ".abhimem" / "memory.db")
    with Memory() as memory:
        yield memory


def everything(memory):
    found = memory.list(history=True, limit=0) + memory.list(suggested=True, limit=0)
    return {(fact.id, fact.text) for fact in found}


def test_junk_becomes_a_suggestion_and_what_was_touched_stays(upgraded):
    before, live = everything(upgraded), texts(upgraded.list())
    catch_up.work(opened())
    assert everything(upgraded) >= before
    demoted = upgraded.list(suggested=True)
    assert set(texts(demoted)) == JUNK <= set(live)
    assert {PNPM, PINNED_JUNK} <= set(texts(upgraded.list()))
    assert "Judged again" in run("why", demoted[0].id).stdout
    run("keep", demoted[0].id)
    catch_up.work(opened())
    assert f"[#{demoted[0].id}, " in upgraded.briefing(SHOP)


def test_what_spread_goes_back_to_each_project_that_said_it(upgraded):
    assert PRIVATE in upgraded.briefing("/home/dev/third")
    catch_up.sweep(opened())  # unasked, as the server does
    eventually(lambda: PRIVATE not in upgraded.briefing("/home/dev/third"))
    catch_up.work(opened())
    assert PRIVATE in upgraded.briefing(SHOP) and PRIVATE not in upgraded.briefing(BLOG)
    assert all("northwind" in upgraded.briefing(folder) for folder in (SHOP, BLOG))
    assert set(texts(upgraded.list(project="/home/dev/third"))) == {HABIT, "My shell is fish."}


def test_a_scripts_rule_gives_way_to_the_one_that_it_had_retired(upgraded):
    opened().db.run("UPDATE cursors SET path = ?", str(DATA / "format-1" / "learned.jsonl"))
    assert SCRIPTED in upgraded.briefing(SHOP)
    catch_up.work(opened())
    assert "Postgres" in upgraded.briefing(SHOP) and SCRIPTED not in upgraded.briefing(SHOP)


def test_the_model_has_its_say_and_an_outage_stops_nothing(upgraded, ollama):
    ollama.label = lambda sentence: "chat" if sentence == PNPM else ""
    with Memory(extract_model="llama3.2:3b") as memory:
        assert catch_up.work(opened(extract_model="llama3.2:3b")).warnings
        assert JUNK | {PNPM} == set(texts(memory.list(suggested=True)))


def test_a_fact_that_another_clients_had_replaced_is_live_again_at_home(upgraded):
    ids = {fact.text: fact.id for fact in upgraded.list()}
    theirs = ids["never mention northwind in commits"]
    opened().db.run("UPDATE witnesses SET project = ? WHERE fact = ?", BLOG, theirs)
    sql = "UPDATE records SET status = 'replaced', replaced_by = ? WHERE id = ?"
    opened().db.run(sql, theirs, ids[PRIVATE])
    catch_up.work(opened())
    assert PRIVATE in upgraded.briefing(SHOP) and not browse.why(opened(), ids[PRIVATE]).replaced_by


def test_what_a_guess_ended_is_back_and_in_doubt_and_a_passing_ban_has_no_guard(offline, home):
    offline.close()
    shutil.copy(DATA / "format-8" / "guessed.db", home / ".abhimem" / "memory.db")
    run("work")
    live = {fact["text"]: fact["doubt"] for fact in run_json("list")}
    assert live["we deploy with Docker."] == "docker is not running anymore"
    assert live["Never use default exports in this repo."].startswith("Forget what I said")
    assert "as text" in live["Always send the report as slides."]
    # A plain correction stands, and so does one that the person has seen and kept.
    assert not {"CI runs on Python 3.11.", "Always write the summary as bullets."} & live.keys()
    assert not run_json("guards", "--project", SHOP)
    assert "brought back" in hook("UserPromptSubmit", SHOP, prompt="hello", notice=True)
    run("work")
    assert {fact["text"]: fact["doubt"] for fact in run_json("list")} == live
