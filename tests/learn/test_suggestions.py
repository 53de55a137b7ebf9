"""What is not sure is suggested and told to no one, until it is kept or said again."""

import sqlite3
from contextlib import closing

import pytest

from abhimem import Memory
from abhimem.core.embedder import folded
from abhimem.facts import change, remember
from abhimem.install import status
from abhimem.integrations import backup
from abhimem.learn import catch_up
from abhimem.privacy import forget
from abhimem.recall import search
from tests.helpers import (
    ERRANDS,
    PNPM,
    files_holding,
    hook,
    memory_folder,
    opened,
    run,
    run_json,
    say,
    suggest,
    texts,
)

SERVER = "I start the dev server myself."
POSTGRES, MYSQL = "We use Postgres.", "We moved to MySQL."


def statuses(memory):
    everything = memory.list(history=True) + memory.list(suggested=True)
    return {fact.text: fact.status for fact in everything}


def test_a_suggestion_is_told_to_no_one(vault, memory, context, ollama, shop):
    ollama.label = lambda _: "chat"
    memory.ingest(say(shop, PNPM))
    (found,) = run_json("list", "--suggested")
    assert (found["status"], found["quote"]) == ("suggested", PNPM)
    assert not memory.list(history=True) and not memory.recall(PNPM, kind="fact")
    assert "pnpm" not in hook("SessionStart", shop)
    assert found["id"] not in search.for_prompt(context, PNPM, str(shop), ())[1]
    assert "pnpm" not in (vault / "Claude Memory.md").read_text()
    assert "MEMORY.md" not in files_holding(memory_folder(), "pnpm")
    with closing(sqlite3.connect(memory_folder() / "memory.db")) as plain:
        assert not plain.execute("SELECT * FROM memories").fetchall()
    assert status.summary(context)["suggested"] == 1


def test_suggestions_are_listed_likeliest_first(offline, shop):
    said = ["Bravo is tidy.", "Alfa is noisy.", "Zulu has owls."]
    suggest(offline, shop, *said)
    assert [fact["text"] for fact in run_json("list", "--suggested")] == said


@pytest.mark.parametrize("days", [(3, 1), (1, 3)])
@pytest.mark.parametrize("again", [SERVER, "i start the dev server myself"])
def test_said_again_on_another_day_it_goes_live_with_both_wordings(offline, shop, days, again):
    (first,) = suggest(offline, shop, SERVER, days_ago=days[0], confidence=0.45)
    suggest(offline, shop, again, days_ago=days[1], confidence=0.4)
    assert [fact.id for fact in offline.list()] == [first.id] and not offline.list(suggested=True)
    story = run("why", first.id).stdout
    assert SERVER in story and again in story


@pytest.mark.parametrize("forgotten", [0, 1])
def test_forgetting_one_of_the_two_days_takes_its_words_along(offline, context, shop, forgotten):
    said = [f"keep the glossary updated for {name}" for name in ("Alfa", "Zulu")]
    for days, text in zip((2, 0), said, strict=True):
        offline.ingest(say(shop, ERRANDS + text, days_ago=days))
    assert len(offline.list()) == 1
    forget.session(context, offline.list(kind="message")[1 - forgotten].session)
    assert list(statuses(offline)) == [said[1 - forgotten]]


def test_an_import_of_an_automatic_change_undoes_no_edit(offline, home, shop):
    (fact,) = suggest(offline, shop, SERVER, days_ago=2)
    run("export", home / "all.jsonl")
    with Memory(home / "second") as second:
        backup.import_file(opened(home / "second"), home / "all.jsonl")
        change.edit(opened(home / "second"), fact.id, "Never start the server.")
        suggest(offline, shop, SERVER)
        run("export", home / "all.jsonl")
        backup.import_file(opened(home / "second"), home / "all.jsonl")
        assert texts(second.list()) == ["Never start the server."]


@pytest.mark.parametrize(
    ("again", "live"),
    [
        ("Leave launching of that process to me.", 1),
        ("ログの色を変えたいです。", 0),
        ("Reformat tools/dev/launch.py a bit.", 0),
    ],
)
def test_the_embedder_finds_it_in_other_words_where_it_can_be_trusted(
    memory, context, ollama, shop, again, live
):
    words_alone = ollama.vector
    ollama.vector = lambda text: words_alone(SERVER if folded(again) in text else text)
    suggest(memory, shop, SERVER, days_ago=2, confidence=0.4)
    suggest(memory, shop, again, confidence=0.4)
    catch_up.work(context)
    assert len(memory.list()) == live


@pytest.mark.parametrize(
    ("first", "second", "days_between"),
    [
        (SERVER, SERVER, 0),
        ("Always squash the commits.", "Never squash the commits.", 2),
        ("Start on phase 2 of the billing plan.", "Start on phase 3 of the billing plan.", 2),
        (SERVER, "The server room has a new door.", 2),
    ],
)
def test_the_same_day_the_opposite_or_a_look_alike_promotes_nothing(
    offline, shop, first, second, days_between
):
    suggest(offline, shop, first, days_ago=days_between, confidence=0.4)
    suggest(offline, shop, second, confidence=0.4)
    assert not offline.list()


def test_another_project_promotes_nothing(offline, shop, blog):
    suggest(offline, shop, SERVER, days_ago=2, confidence=0.4)
    suggest(offline, blog, SERVER, confidence=0.4)
    assert not offline.list() and len(offline.list(suggested=True)) == 2


def test_keep_and_its_undo_also_undo_what_it_replaced(offline, shop):
    offline.ingest(say(shop, POSTGRES, days_ago=2))
    (new,) = suggest(offline, shop, MYSQL)
    before = statuses(offline)
    assert before == {POSTGRES: "live", MYSQL: "suggested"}
    assert "It replaced" in run("keep", new.id).stdout
    assert statuses(offline) == {POSTGRES: "replaced", MYSQL: "live"}
    assert MYSQL in offline.briefing(shop) and "Kept by you" in run("why", new.id).stdout
    run("keep", "--undo", new.id)
    assert statuses(offline) == before


def test_an_unsure_correction_of_a_live_fact_goes_live(memory, ollama, shop):
    memory.ingest(say(shop, POSTGRES, days_ago=2))
    ollama.label = lambda _: "chat"
    memory.ingest(say(shop, "From now on we use MySQL, not Postgres."))
    assert texts(memory.list()) == ["From now on we use MySQL, not Postgres."]


def test_dismiss_erases_nothing_and_restore_brings_back_what_was(offline, shop):
    live = offline.remember(PNPM, project=shop)
    (suggested,) = suggest(offline, shop, SERVER)
    before = statuses(offline)
    run("dismiss", live.id, suggested.id)
    assert [fact["status"] for fact in run_json("list", "--history")] == ["dismissed"] * 2
    assert not offline.list() and not offline.list(suggested=True)
    assert "pnpm" not in offline.briefing(shop)
    assert "restore" in run("keep", live.id, code=1).stderr
    for fact in (live, suggested):
        run("restore", fact.id)
    assert statuses(offline) == before


@pytest.mark.parametrize("command", ["keep", "dismiss"])
def test_an_unknown_id_changes_nothing(offline, shop, command):
    (fact,) = suggest(offline, shop, SERVER)
    assert "no memory #99" in run(command, fact.id, 99, code=1).stderr
    assert statuses(offline) == {SERVER: "suggested"}


def test_what_the_person_dismissed_comes_back_only_when_they_ask(offline, context, shop):
    offline.ingest(say(shop, PNPM, days_ago=2))
    run("dismiss", offline.list()[0].id)
    offline.ingest(say(shop, PNPM))
    remember.for_claude(context, PNPM, "project", "claude", str(shop), None)
    assert statuses(offline) == {PNPM: "dismissed"}
    assert offline.remember(PNPM, project=shop).outcome == "stored"
    assert statuses(offline) == {PNPM: "live"}


@pytest.mark.parametrize("text", [SERVER, SERVER.lower()])
def test_remember_takes_a_suggestions_place(offline, context, shop, text):
    suggest(offline, shop, SERVER)
    assert (
        remember.for_claude(context, text, "project", "claude", str(shop), None).value.status
        == "live"
    )
    assert statuses(offline) == {text: "live"}


def test_forget_erases_a_suggestion(offline, shop):
    (fact,) = suggest(offline, shop, "The zebrafish box is flaky.")
    offline.forget(fact.id)
    assert not files_holding(memory_folder(), "zebrafish")


def test_suggestions_and_verdicts_travel_in_an_export(offline, home, shop):
    kept, dismissed, _ = suggest(offline, shop, SERVER, "Alfa is noisy.", "Zulu has owls.")
    run("keep", kept.id)
    run("dismiss", dismissed.id)
    run("export", home / "all.jsonl")
    backup.import_file(opened(home / "second"), home / "all.jsonl")
    assert "".join(backup.export(opened(home / "second"))) == (home / "all.jsonl").read_text()
    assert change.restore(opened(home / "second"), dismissed.id).value.status == "suggested"
