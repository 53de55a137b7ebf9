"""What is forgotten on one machine goes from all, and what is kept back never leaves."""

import pytest

from tests.helpers import PNPM, files_holding, hook, run
from tests.sync.conftest import sync

SECRET = "The launch is codenamed Zanzibar."
RULE = "In this repo we always call the launch Zanzibar."


def holders(home, word="zanzibar"):
    """But for Claude Code's own transcripts."""
    places = [home / "carried", *home.glob("*/.abhimem")]
    return [name for place in places for name in files_holding(place, word)]


def test_the_words_leave_every_memory_and_the_folder(laptop, desktop, home):
    laptop.remember(PNPM)
    number = laptop.remember(SECRET)
    sync(laptop, desktop)
    assert files_holding(desktop.memory, "zanzibar")
    assert "each of them has synced" in laptop("forget", number)["warnings"][0]
    assert "may hold what was forgotten" in laptop.sync()["others"][desktop.name]
    desktop.sync()
    assert not holders(home) and list(desktop.facts()) == [PNPM]
    assert laptop.sync()["others"] == {desktop.name: "is up to date"}


def test_forgetting_beats_an_edit_made_meanwhile(laptop, desktop, home):
    number = laptop.remember(SECRET)
    sync(laptop, desktop)
    laptop("forget", number)
    desktop("edit", desktop.id(SECRET), "The launch is codenamed Zanzibar Two.")
    sync(desktop, laptop)
    assert not holders(home)


def test_the_same_words_learned_there_before_any_sync_go_too(laptop, desktop, home):
    desktop.remember(SECRET)
    laptop("forget", laptop.remember(SECRET))
    sync(desktop, laptop)
    assert not holders(home)


def test_a_twin_in_other_words_that_took_it_in_goes_too(laptop, desktop, home):
    number = laptop.remember(SECRET)
    desktop.remember(SECRET)
    laptop.sync()
    desktop.sync()
    desktop("edit", desktop.facts()[SECRET]["id"], "Zanzibar is the name of the launch.")
    laptop("forget", number)
    sync(desktop, laptop)
    assert not holders(home)


def test_the_same_words_go_from_the_history_of_another_fact(laptop, desktop, home):
    desktop("edit", desktop.remember(SECRET), later := "The launch has a codename.")
    laptop.remember(SECRET)
    sync(desktop, laptop)
    laptop("forget", laptop.facts()[SECRET]["id"])
    sync(laptop, desktop)
    assert not holders(home) and list(desktop.facts()) == [later]


def test_what_is_said_anew_afterwards_stays(laptop, desktop):
    number = laptop.remember(SECRET)
    sync(laptop, desktop)
    laptop("forget", number)
    laptop.remember(SECRET)
    sync(laptop, desktop)
    assert list(laptop.facts()) == list(desktop.facts()) == [SECRET]


@pytest.mark.parametrize("by", ["id", "project"])
@pytest.mark.parametrize("how", ["by hand", "in a session"])
def test_what_is_said_anew_on_a_machine_that_has_not_heard_stays_too(laptop, desktop, by, how):
    number = laptop.remember(RULE)
    sync(laptop, desktop)
    laptop("forget", *([number] if by == "id" else ["--project", laptop.shop]))
    desktop.remember(RULE) if how == "by hand" else desktop.work(RULE)
    sync(laptop, desktop)
    assert list(laptop.facts()) == list(desktop.facts()) == [RULE]
    assert not any("forgotten" in one["text"] for one in desktop("list", "--kind", "message"))


def test_forgetting_a_session_spares_what_another_machine_was_told_too(laptop, desktop):
    path = laptop.work(RULE)
    sync(laptop, desktop)
    desktop.work(RULE)
    desktop("pin", next(iter(desktop.facts().values()))["id"])
    laptop("forget", "--session", path.stem)
    sync(laptop, desktop)
    for one in (laptop, desktop):
        (fact,) = one("list")
        assert fact["pinned"] and fact["repeats"] == 0 and fact["session"] != path.stem


@pytest.mark.parametrize("by", ["--session", "--project"])
def test_a_handoff_can_be_forgotten_where_it_is_shown(laptop, desktop, home, by):
    path = laptop.work("Rename the launch page to Zanzibar.")
    sync(laptop, desktop)
    assert "Zanzibar" in hook("SessionStart", desktop.shop)
    desktop("forget", by, path.stem if by == "--session" else desktop.shop)
    assert not files_holding(desktop.memory, "zanzibar")
    sync(desktop, laptop)
    assert not holders(home)


def test_an_old_wording_goes_and_its_fact_stays(laptop, desktop, home):
    number = laptop.remember(SECRET)
    sync(laptop, desktop)
    laptop("edit", number, later := "The launch has a codename.")
    laptop("forget", laptop.id(SECRET))
    sync(laptop, desktop)
    assert not holders(home) and list(desktop.facts()) == [later]


@pytest.mark.parametrize("by", ["id", "--session", "--project"])
@pytest.mark.parametrize("conversations", ["true", "false"])
def test_it_leaves_the_conversation_and_the_handoff_on_the_machine_where_it_was_said(
    laptop, desktop, home, by, conversations
):
    laptop.configure(f"sync_conversations = {conversations}")
    path = laptop.work(RULE)
    laptop("remember", "I prefer short answers.")
    sync(laptop, desktop)
    (fact,) = (one for text, one in desktop.facts().items() if "Zanzibar" in text)
    assert "On the machine" in hook("SessionStart", desktop.shop) or conversations == "true"
    what = {"id": [fact["id"]], "--session": [by, path.stem], "--project": [by, desktop.shop]}[by]
    desktop("forget", *what)
    sync(desktop, laptop)
    assert not holders(home)
    assert list(laptop.facts()) == ["I prefer short answers."]


def test_a_forgotten_project_goes_with_what_was_never_synced_and_can_start_again(laptop, desktop):
    laptop.remember(PNPM)
    sync(laptop, desktop)
    desktop.remember(SECRET)
    laptop("forget", "--project", laptop.shop)
    laptop.remember("Priya owns billing.")
    sync(laptop, desktop)
    assert list(laptop.facts()) == list(desktop.facts()) == ["Priya owns billing."]


def test_a_machine_that_is_gone_is_dropped_and_brings_nothing_back(laptop, desktop, home):
    number = laptop.remember(SECRET)
    sync(laptop, desktop)
    desktop.remember(PNPM)
    desktop.sync()
    laptop("forget", number)
    assert desktop.name in run("sync", laptop.folder, "--drop", "other", code=1).stderr
    assert laptop.sync("--drop", desktop.name)["others"] == {}
    assert not files_holding(laptop.folder, "zanzibar") and list(laptop.facts()) == [PNPM]
    sync(desktop, laptop)
    assert not holders(home)


def test_an_excluded_project_neither_leaves_nor_arrives(laptop, desktop, home):
    laptop.remember(SECRET)
    laptop("remember", "I prefer short answers.")
    laptop.exclude()
    desktop.remember(PNPM)
    sync(laptop, desktop)
    assert not files_holding(laptop.folder, "zanzibar")
    assert not files_holding(laptop.memory, "pnpm")
    assert "I prefer short answers." in desktop.facts()
    laptop.exclude("--undo")
    sync(laptop, desktop)
    assert {SECRET, PNPM} < set(laptop.facts()) == set(desktop.facts())


@pytest.mark.parametrize("excluded", ["laptop-shop", "."])
def test_nor_does_one_arrive_that_was_excluded_before_it_was_ever_seen(laptop, desktop, excluded):
    laptop.use()
    run("exclude", laptop.home / excluded)
    desktop.work(RULE)
    sync(laptop, desktop)
    assert not files_holding(laptop.memory, "zanzibar")


def test_what_was_said_in_an_excluded_part_of_a_project_stays(laptop, desktop):
    laptop.configure("sync_conversations = true")
    laptop.remember(PNPM)
    laptop.shop /= "private"
    laptop.shop.mkdir()
    laptop.work(RULE)
    laptop.exclude()
    sync(laptop, desktop)
    assert not files_holding(laptop.folder, "zanzibar") and list(desktop.facts()) == [PNPM]


def test_excluding_takes_a_project_out_of_our_files_and_erases_it_nowhere(laptop, desktop):
    laptop.remember(SECRET)
    sync(laptop, desktop)
    laptop.exclude()
    sync(laptop, desktop)
    assert not files_holding(laptop.folder / "abhimem" / laptop.name, "zanzibar")
    assert list(desktop.facts()) == [SECRET]


def test_another_profile_does_not_leave_unasked(laptop, desktop, folder, monkeypatch):
    laptop.configure(f'sync_folder = "{folder}"')
    monkeypatch.setenv("ABHIMEM_USER_ID", "work")
    laptop.remember(SECRET)
    run("work")
    assert not files_holding(folder, "zanzibar")
    laptop.sync()
    monkeypatch.delenv("ABHIMEM_USER_ID")
    sync(laptop, desktop)
    assert not desktop.facts() and not laptop.facts()


def test_the_first_sync_says_that_the_folder_is_not_encrypted(laptop, folder):
    said = run("sync", folder).stderr
    assert "not encrypted" in said and "old versions" in said
