"""A reader reads whole prompts, and what it words rests on the person's own words."""

import json
import re

import pytest

from abhimem import Memory
from abhimem.capture import queue
from abhimem.core import paths
from abhimem.core.records import Decision
from abhimem.facts import remember
from abhimem.learn import catch_up, review, review_text
from tests.helpers import DATA, PNPM, hook, opened, run, say, suggest, texts

ASIDE = "ugh, timestamps again. the ledger wants them as plain Zulu strings, fix it"
QUOTE, WORDING = (
    "the ledger wants them as plain Zulu strings",
    "Ledger timestamps are Zulu strings.",
)


def round_of(memory, folder, session="s1"):
    return review_text.for_the_tool(review.for_claude(opened(), str(folder), session))


def verdict(memory, folder, keep=(), dismiss=(), reword=None):
    decision = Decision(list(keep), list(dismiss), reword or {})
    done = review.apply_claudes_verdict(opened(), str(folder), decision, "s1")
    return review_text.applied(*done.value)


def store(memory, folder, text, quote="", session=None):
    place = str(folder), session
    return remember.for_claude(opened(), text, "project", "claude", *place, quote=quote)


def current(memory):
    return memory.list() + memory.list(suggested=True)


def test_prompts_come_whole_and_in_order_without_pastes_and_with_what_is_known(offline, shop, blog):
    offline.remember("Logs rotate weekly.", project=shop)
    offline.ingest(
        say(shop, "why is it red?\n```\na pasted log\n```\nand be quick", "Claude's answer."),
        say(shop, ASIDE, days_ago=2),
        say(blog, "feed the owls"),
        DATA / "transcripts" / "forms" / "print-mode.jsonl",
    )
    shown = round_of(offline, shop)
    assert re.search(f"(?s)Logs rotate weekly.*> {ASIDE}.*> why is it red.\n  and be quick", shown)
    assert not any(words in shown for words in ("pasted log", "Claude's answer", "owls"))


@pytest.mark.parametrize("name", ["print-mode", "compact-args"])
def test_a_scripts_or_a_commands_words_are_not_for_a_reader(offline, name):
    offline.ingest(DATA / "transcripts" / "forms" / f"{name}.jsonl")
    project = offline.list(kind="message")[0].project
    assert round_of(offline, project).startswith("Nothing waits")


def test_each_round_says_what_is_left_and_one_that_was_cut_short_comes_again(
    offline, shop, monkeypatch
):
    monkeypatch.setattr(review, "ROUND_TOKENS", 1)
    offline.ingest(say(shop, "open page one", "Ok.", "open page two", "Ok.", "open page three"))
    assert re.search("(?s)page one.*Left: 2 unread prompts", round_of(offline, shop, "cut short"))
    assert "page one" in round_of(offline, shop)
    assert re.search("(?s)page two.*Left: 1 unread prompt ", round_of(offline, shop))
    assert re.search("(?s)page three.*the last round", round_of(offline, shop))
    assert round_of(offline, shop).startswith("Nothing waits")


def test_a_verdict_says_how_many_suggestions_are_left(offline, shop):
    first, second, _ = suggest(offline, shop, "Alfa is noisy.", "Zulu has owls.", "Bravo is tidy.")
    assert verdict(offline, shop, dismiss=[first.id]) == "Kept 0 and dismissed 1."  # in mid-task
    round_of(offline, shop)
    assert "Left: 1 suggestion." in verdict(offline, shop, dismiss=[second.id])


def test_a_reader_dismisses_or_rewords_a_line_in_use_but_not_the_persons(offline, shop):
    offline.ingest(say(shop, PNPM, "Ok.", "Our API is written in Go."))
    api, pnpm = offline.list()
    assert f"#{pnpm.id} ? (briefed) {PNPM}" in round_of(offline, shop)
    verdict(offline, shop, dismiss=[pnpm.id], reword={api.id: "The API is in Go."})
    assert [(f.text, f.quote) for f in offline.list()] == [("The API is in Go.", api.text)]
    assert "worded by Claude] The API is in Go." in offline.briefing(shop)
    run("edit", api.id, "The API is in Go 1.24.")
    assert "Claude] " not in offline.briefing(shop)
    with pytest.raises(ValueError, match="the developer's own"):
        verdict(offline, shop, dismiss=[api.id])


def test_the_persons_words_said_again_count_for_the_readers_wording(offline, shop):
    offline.ingest(say(shop, PNPM, days_ago=2))
    verdict(offline, shop, reword={offline.list()[0].id: "Install packages with pnpm only."})
    offline.ingest(say(shop, PNPM))
    assert [(f.text, f.repeats) for f in current(offline)] == [
        ("Install packages with pnpm only.", 1)
    ]


@pytest.mark.parametrize("quote", [QUOTE, "The ledger wants them  as plain zulu strings."])
def test_a_quote_that_they_said_becomes_the_facts_own(offline, shop, quote):
    offline.ingest(say(shop, ASIDE, days_ago=9))
    fact, warnings = store(offline, shop, WORDING, quote)
    (message,) = offline.list(kind="message")
    assert (fact.quote, fact.day, warnings) == (QUOTE, message.day, [])
    assert f"worded by Claude] {WORDING}" in offline.briefing(shop)
    offline.forget(fact.id)
    assert "Zulu" not in offline.list(kind="message")[0].text


def test_a_quote_is_found_in_a_turn_that_has_not_ended(offline, shop):
    path = say(shop, ASIDE)
    queue.announce(paths.home(), path.stem, str(path), str(shop))
    assert store(offline, shop, WORDING, QUOTE).value.quote == QUOTE


@pytest.mark.parametrize("whose", ["nobody", "a paste", "Claude", "another project"])
def test_words_that_are_not_the_persons_here_are_no_quote(offline, shop, blog, whose):
    turns = {"a paste": [f"```\n{ASIDE}\n```"], "Claude": ["hm", ASIDE], "nobody": ["hm"]}
    offline.ingest(say(shop, *turns[whose]) if whose in turns else say(blog, ASIDE))
    fact, warnings = store(offline, shop, WORDING, QUOTE)
    assert fact.quote is None and "not among the user's own words" in warnings[0]
    assert f"stored by Claude] {WORDING}" in offline.briefing(shop)


@pytest.mark.parametrize("worker_first", [True, False])
@pytest.mark.parametrize("quote", ["", "we use pnpm, never npm"])
def test_what_claude_stored_and_the_worker_learned_is_one_fact(offline, shop, worker_first, quote):
    path, wording = say(shop, PNPM), "Install this repo's packages with pnpm and never with npm."
    queue.announce(paths.home(), path.stem, str(path), str(shop))
    if worker_first:
        run("work")
    store(offline, shop, wording, quote, path.stem)
    run("work")
    (fact,) = current(offline)
    assert fact.text == wording and fact.quote in PNPM


def test_another_rule_of_the_same_prompt_stays_a_fact_of_its_own(offline, shop):
    said = "We use Postgres for the orders.", "We use Postgres for the audit log."
    path = say(shop, " ".join(said))
    store(offline, shop, "Orders are kept in Postgres, which we use.", session=path.stem)
    offline.ingest(path)
    assert said[1] in texts(current(offline)) and len(current(offline)) == 2


def test_a_quote_does_not_bring_back_what_the_person_dismissed(offline, shop):
    offline.ingest(say(shop, PNPM))
    run("dismiss", offline.list()[0].id)
    assert store(offline, shop, "Install with pnpm.", PNPM).value.status == "dismissed"
    assert not current(offline)


def test_confirmed_facts_come_first_and_keep_their_place_in_a_full_briefing(offline, shop):
    (kept,) = suggest(offline, shop, "its on the heron box", days_ago=60)
    said = PNPM, "Our API is written in Go.", "Never use default exports.", "I like short answers."
    for text in (*said, "Deploys go out on Thursdays.", "We always squash before merging."):
        offline.ingest(say(shop, text))
    verdict(offline, shop, keep=[kept.id])
    with Memory(briefing_chars=600) as small:
        lines = re.findall(r"- \[#(\d+), ", small.briefing(shop))
    assert lines[0] == str(kept.id) and 1 < len(lines) < len(offline.list())
    assert "heron" in hook("SessionStart", shop)


def test_a_background_reader_adds_only_what_has_a_quote(ollama, shop):
    ollama.models.add("big")
    added = [{"text": WORDING, "quote": QUOTE}, {"text": "Push freely.", "quote": "push at will"}]
    ollama.review = lambda _: json.dumps({"add": added})
    with Memory(extract_model="none", embed_model="none", review_model="big") as memory:
        memory.ingest(say(shop, ASIDE))
        catch_up.work(opened(extract_model="none", embed_model="none", review_model="big"))
        assert [(f.text, f.quote, f.worded_by) for f in memory.list()] == [(WORDING, QUOTE, "big")]
        assert "> " not in round_of(memory, shop).partition("\n\n")[2]
    assert ASIDE in ollama.sent("chat")[0]["messages"][-1]["content"]


def test_after_a_backfill_install_offers_tidy_with_its_cost(offline, shop):
    say(shop, *[f"{'word ' * 59}{number}" for number in range(200)])
    told = run("install", "--no-service").stdout
    assert re.search(r"/abhimem tidy.* about 1?\d,\d00 tokens", told)
