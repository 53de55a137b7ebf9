"""Machines that sync end up with one memory."""

import shutil
import time

import pytest

from abhimem import Memory
from tests.helpers import (
    PNPM,
    eventually,
    files_holding,
    git,
    hook,
    repository,
    run,
    say,
    suggest,
    worker_is_done,
)
from tests.sync.conftest import sync

BILLING, PORT = "Priya owns billing.", "The API runs on port 8080."
TABS = "Indent the templates with tabs."


def stamps(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*.jsonl")}


def test_a_fact_is_briefed_in_another_clone_and_only_there(laptop, desktop):
    laptop.remember(PNPM)
    laptop("remember", "I prefer short answers.")
    laptop.sync()
    assert desktop.sync()["facts"] == 2
    assert "pnpm" in hook("SessionStart", desktop.shop)
    elsewhere = hook("SessionStart", repository(desktop.home / "blog"))
    assert "short answers" in elsewhere and "pnpm" not in elsewhere


def test_a_folder_with_no_remote_is_matched_by_its_path_below_the_home(laptop, desktop):
    laptop.remember(BILLING, repository(laptop.home / "code" / "notes"))
    here, other = (repository(desktop.home / top / "notes") for top in ("code", "other"))
    sync(laptop, desktop)
    assert "Priya" in hook("SessionStart", here) and "Priya" not in hook("SessionStart", other)
    assert not files_holding(laptop.folder, str(laptop.home))


def test_a_project_that_gets_a_remote_is_still_briefed_where_it_has_none_yet(laptop, desktop):
    there, here = (repository(one.home / "notes") for one in (laptop, desktop))
    laptop.remember(BILLING, there)
    desktop.remember(TABS, here)
    sync(laptop, desktop)
    git(there, "remote", "add", "origin", "git@github.com:acme/notes.git")
    laptop.remember(PORT, there)
    sync(laptop, desktop)
    assert set(desktop.facts("--project", here)) == {BILLING, TABS, PORT}
    assert set(laptop.facts("--project", there)) == {BILLING, TABS, PORT}


def test_each_writes_only_its_own_files_and_none_when_nothing_has_changed(laptop, desktop, folder):
    laptop.remember(PNPM)
    sync(laptop, desktop)
    before = stamps(folder)
    sync(laptop, desktop)
    assert stamps(folder) == before
    desktop.remember(BILLING)
    desktop.sync()
    written = {file.parent.name for file, _ in stamps(folder).items() - before.items()}
    assert written == {desktop.name}


def test_status_scope_pins_and_guards_travel(laptop, desktop):
    pnpm, billing, tabs = map(laptop.remember, (PNPM, BILLING, TABS))
    sync(laptop, desktop)
    laptop("pin", pnpm)
    laptop("guard", pnpm, "--command", "yarn add", "--strict")
    laptop("move", billing, "--everywhere")
    laptop("dismiss", tabs)
    sync(laptop, desktop)
    facts = desktop.facts()
    assert set(facts) == {PNPM, BILLING}
    assert facts[PNPM]["pinned"] and facts[BILLING]["project"] is None
    assert "yarn add" in run("guards", "--project", desktop.shop).stdout
    desktop("restore", desktop.id(TABS))
    sync(desktop, laptop)
    assert TABS in laptop.facts()


def test_a_suggestion_stays_one_until_it_is_kept_on_either(laptop, desktop):
    laptop.use()
    with Memory() as memory:
        suggest(memory, laptop.shop, "The seed job is slow.")
    sync(laptop, desktop)
    assert not desktop.facts()
    desktop("keep", desktop.facts("--suggested")["The seed job is slow."]["id"])
    sync(desktop, laptop)
    assert list(laptop.facts()) == ["The seed job is slow."]


def test_a_share_travels_so_an_edit_elsewhere_leaves_one_line(laptop, desktop):
    laptop("share", laptop.remember(BILLING))
    shutil.copytree(laptop.shop / ".claude", desktop.shop / ".claude")
    desktop.remember(TABS)
    sync(laptop, desktop)
    desktop("edit", number := desktop.id(BILLING), "Sam owns billing.")
    desktop("share", number)
    rules = (desktop.shop / ".claude" / "rules" / "abhimem.md").read_text()
    assert "Sam" in rules and "Priya" not in rules


def test_an_export_carries_a_share_too(laptop, desktop, home, monkeypatch):
    laptop("share", laptop.remember(BILLING))
    shutil.copytree(laptop.shop / ".claude", desktop.shop / ".claude")
    run("export", home / "export.jsonl")
    desktop.remember(TABS)
    desktop("import", home / "export.jsonl")
    monkeypatch.chdir(desktop.shop)
    desktop("edit", number := desktop.id(BILLING), "Sam owns billing.")
    desktop("share", number)
    rules = (desktop.shop / ".claude" / "rules" / "abhimem.md").read_text()
    assert "Sam" in rules and "Priya" not in rules


def test_of_two_edits_the_later_wins_and_the_other_is_in_the_history(laptop, desktop):
    number = laptop.remember(BILLING)
    sync(laptop, desktop)
    laptop("edit", number, "Sam owns billing.")
    desktop("edit", desktop.id(BILLING), "Kim owns billing.")
    laptop("pin", number)
    sync(desktop, laptop)  # which of them syncs first does not matter
    for one in (laptop, desktop):
        assert [(text, fact["pinned"]) for text, fact in one.facts().items()] == [
            ("Kim owns billing.", True)
        ]
        assert {BILLING, "Sam owns billing."} < set(one.facts("--history"))


@pytest.mark.parametrize("years", [-5, 5])
def test_an_edit_beats_the_wording_that_it_was_made_on_whatever_the_clocks(
    laptop, desktop, monkeypatch, years
):
    real = time.time
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: real() + years * 365 * 86_400)
        patch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))
        laptop("edit", laptop.remember(BILLING), "Sam owns billing.")
        laptop.sync()
    desktop.sync()
    desktop("edit", desktop.id("Sam owns billing."), "Kim owns billing.")
    desktop.sync()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: real() + years * 365 * 86_400)
        patch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))
        laptop.sync()
        assert list(laptop.facts()) == ["Kim owns billing."]
        laptop("edit", laptop.id("Kim owns billing."), "Lee owns billing.")
        laptop.sync()
    desktop.sync()
    assert list(desktop.facts()) == ["Lee owns billing."] and len(desktop.facts("--history")) == 4


@pytest.mark.parametrize("at_once", [False, True])
def test_the_same_fact_learned_on_both_becomes_one(laptop, desktop, home, at_once):
    laptop.remember(PNPM)
    desktop("pin", desktop.remember(PNPM))
    if at_once:  # neither has seen what the other made of the pair
        laptop.sync()
        desktop.folder = home / "its copy"
        desktop.folder.mkdir()
        desktop.sync()
        for _ in range(3):
            for one, other in ((laptop, desktop), (desktop, laptop)):
                own = f"abhimem/{one.name}"
                shutil.copytree(one.folder / own, other.folder / own, dirs_exist_ok=True)
            laptop.sync(), desktop.sync()
    else:
        sync(laptop, desktop)
    for one in (laptop, desktop):
        (fact,) = one("list")
        assert (fact["pinned"], fact["repeats"]) == (True, 1)


def test_what_was_dismissed_does_not_come_back_as_its_twin_until_it_is_asked_for(laptop, desktop):
    desktop.remember(PNPM)
    laptop("dismiss", laptop.remember(PNPM))
    laptop("dismiss", laptop.remember(TABS))
    desktop.remember(TABS)
    sync(laptop, desktop)
    assert list(laptop.facts()) == list(desktop.facts()) == [TABS]


def test_a_correction_ends_the_fact_everywhere(laptop, desktop):
    laptop.remember(PORT)
    sync(laptop, desktop)
    desktop.remember(later := "The API now runs on port 9090 instead of 8080.")
    sync(desktop, laptop)
    assert list(laptop.facts()) == list(desktop.facts()) == [later]
    assert laptop.facts("--history")[PORT]["replaced_by"] == laptop.id(later)


def test_facts_that_were_learned_apart_meet_as_they_would_on_one_machine(laptop, desktop):
    laptop.remember(PORT)
    desktop.remember(later := "The API now runs on port 9090 instead of 8080.")
    sync(laptop, desktop)
    assert list(laptop.facts()) == list(desktop.facts()) == [later]


@pytest.mark.parametrize("order", [1, -1])
def test_a_restored_fact_meets_what_was_learned_meanwhile(laptop, desktop, order):
    number = laptop.remember(PORT)
    laptop.remember("The API runs on port 9090.")
    sync(laptop, desktop)
    laptop("restore", number)
    desktop.remember(latest := "The API runs on port 7070.")
    sync(*(laptop, desktop)[::order])
    assert list(laptop.facts()) == list(desktop.facts()) == [latest]


def test_repeats_that_were_merged_on_one_stay_merged(laptop, desktop):
    old = repository(laptop.home / "old", "git@github.com:acme/old.git")
    texts = [f"Team {name} owns the {name} service." for name in "red tan sky oak elm fig".split()]
    for text in texts:
        laptop.remember(text)
        laptop.remember(text, old)
    sync(laptop, desktop)
    laptop.use()
    run("move", "--from", old, "--project", laptop.shop)
    sync(laptop, desktop)
    for one in (laptop, desktop):
        assert sorted(fact["text"] for fact in one("list")) == sorted(texts)


def test_a_doubt_travels_and_so_does_its_answer(laptop, desktop):
    laptop.remember(rule := "Never use default exports.")
    run("ingest", say(laptop.shop, doubt := "Forget what I said about default exports."))
    sync(laptop, desktop)
    assert desktop.facts()[rule]["doubt"] == doubt
    desktop("keep", desktop.id(rule))
    sync(desktop, laptop)
    assert laptop.facts()[rule]["doubt"] is None


def test_the_handoff_travels_and_the_conversation_does_not(laptop, desktop):
    laptop.work("Make the checkout retry a failed payment three times.")
    sync(laptop, desktop)
    told = hook("SessionStart", desktop.shop)
    assert f"On the machine {laptop.name}" in told and "checkout retry" in told
    assert desktop("list", "--kind", "message") == []
    assert not list(laptop.folder.rglob("talk-*"))


def test_conversations_travel_while_the_setting_is_on(laptop, desktop):
    laptop.work("Make the checkout retry a failed payment three times.")
    sync(laptop, desktop)
    laptop.configure("sync_conversations = true")
    sync(laptop, desktop)
    here, there = (
        [m["text"] for m in one("list", "--kind", "message")] for one in (laptop, desktop)
    )
    assert len(there) == 6 and here == there
    assert desktop("recall", "failed payment", "--project", desktop.shop)
    laptop.configure("")
    laptop.sync()
    assert not list(laptop.folder.rglob("talk-*"))


def test_with_a_folder_in_the_settings_it_happens_unasked(laptop, desktop, folder):
    for one in (laptop, desktop):
        one.configure(f'sync_folder = "{folder}"')
    laptop.use()
    hook("Stop", laptop.shop, say(laptop.shop, "From now on, always use pnpm here."))
    eventually(lambda: files_holding(folder, "pnpm") and worker_is_done())
    desktop.use()
    run("work")
    assert "pnpm" in "".join(desktop.facts())


def test_the_service_takes_in_what_has_arrived(laptop, desktop, folder, serve):
    laptop.remember(PNPM)
    laptop.sync()
    desktop.configure(f'sync_folder = "{folder}"')
    desktop.remember(BILLING)
    serve()
    eventually(lambda: PNPM in desktop.facts())


def test_a_copied_memory_is_another_machine(laptop, desktop):
    laptop.remember(PNPM)
    laptop.sync()
    shutil.copytree(laptop.memory, desktop.memory)
    desktop.remember(BILLING)
    laptop.remember(TABS)
    sync(desktop, laptop)
    assert laptop.name != desktop.name
    assert set(laptop.facts()) == set(desktop.facts()) == {PNPM, BILLING, TABS}
