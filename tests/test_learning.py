"""What becomes a fact, where it holds, and what happens while the model is away."""

import os
from datetime import datetime

import pytest

from abhimem import Memory, backlog
from abhimem.text import examples
from tests.fake_ollama import FakeOllama
from tests.helpers import PNPM, ROOT, eventually, run, run_json, say, texts


def test_a_fact_has_a_category_a_quote_and_a_vector(memory, ollama, shop):
    path = say(shop, f"Fix the build. Also, {PNPM}", "Done.")
    memory.ingest(path)
    (fact,) = run_json("list")
    assert (fact["text"], fact["quote"]) == (PNPM, f"Also, {PNPM}")
    assert (fact["category"], fact["session"], fact["origin"]) == ("project", path.stem, "model")
    assert memory.recall("pnpm")[0].similarity > 0
    inputs = [text for body in ollama.sent("embed") for text in body["input"]]
    assert f"search_document: {PNPM}" in inputs and "search_query: pnpm" in inputs
    assert ollama.sent("chat")[0]["model"] == "llama3.2:3b"
    assert all(body["options"]["num_ctx"] for body in ollama.sent("chat") + ollama.sent("embed"))


@pytest.mark.parametrize(
    "text",
    [
        "thanks",
        "continue",
        "```\nWe always use yarn in this repo.\n```",
        "> We always use yarn in this repo.",
        'he wrote "we always use yarn in this repo" in the review',
        "summarise this for me:\n\nWe always use yarn in this repo.",
        "<pasted_content>\nWe always use yarn in this repo.\n</pasted_content>",
        "ERROR build failed\nWe always use yarn in this repo.",
        "# Contributing\n\nWe always use yarn in this repo.",
        "should we always use yarn in this repo?",
        "Imagine a new company. We always use yarn in this repo.",
        "for now we always use yarn in this repo",
        "never do that again",
        "Raj 10:42 AM\nWe always use yarn in this repo.",
        "add these fixtures:\nWe always use yarn in this repo.",
        "We always use yarn in this repo.\ndraft a reply to that",
        "We always use yarn in this repo. Actually, forget that.",
        "my password is tr0ub4dor",
    ],
)
def test_what_is_plainly_no_fact_costs_no_model_call(memory, ollama, shop, text):
    memory.ingest(say(shop, text, "We always use yarn in this repo."))
    assert not memory.list() and not ollama.sent("chat")
    assert memory.status()["backlog"]["to_learn"] == 0


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (["Our rules:\n- We always squash before merging."], ["We always squash before merging."]),
        (["```\nlog\n```\n" + PNPM], [PNPM]),
        (
            ["Our timeout is 5 seconds. Wait no, our timeout is 9 seconds."],
            ["our timeout is 9 seconds."],
        ),
        (
            ["our queue is called alpha", "Ok.", "oops, our queue is called beta"],
            ["our queue is called beta"],
        ),
        (
            ["hm", "I suggest we keep all prices in euros.", "yes, make that the rule"],
            ["Agreed: keep all prices in euros."],
        ),
        (["hm", "I suggest we keep all prices in euros.", "maybe later"], []),
        (["hm", "I suggest we keep all prices in euros.", "Yeah, I don't think so."], []),
        ([PNPM, "Ok.", "Actually scratch that."], []),
        ([f"Remember this: {PNPM}"], [PNPM]),
        ([f"What if it rained? Anyway, {PNPM}"], [PNPM]),
        ([f"Take a look at this bug.\nAlso, {PNPM}"], [PNPM]),
        (["hm", "Want me to rerun the failing test?", "yes please"], []),
        (
            ["why do you keep adding emojis? stop doing that"],
            ["why do you keep adding emojis? stop doing that"],
        ),
    ],
)
def test_facts_read_on_their_own(memory, shop, turns, expected):
    memory.ingest(say(shop, *turns))
    assert texts(memory.list()) == expected


def test_a_model_that_is_sure_overrules_the_wording(memory, ollama, shop):
    ollama.label = lambda _: "chat"
    memory.ingest(say(shop, PNPM))
    assert ollama.sent("chat") and not memory.list()


def test_a_model_without_probabilities_is_taken_at_its_word(memory, ollama, shop):
    ollama.logprobs, ollama.label = False, lambda _: "**Project**"
    memory.ingest(say(shop, PNPM))
    assert memory.list()[0].origin == "model"


def test_a_task_gets_its_date_and_leaves_the_briefing_but_not_the_search(memory, ollama, shop):
    ollama.label = lambda _: "deadline"
    memory.ingest(
        say(shop, "The audit report is due next Friday.", at=datetime(2025, 3, 4, 12).astimezone())
    )
    memory.ingest(say(shop, "The licence renewal is due tomorrow.", days_ago=6))
    memory.ingest(say(shop, "Remind me to write the rollback guide.", days_ago=32))
    assert (
        memory.recall("audit", kind="fact")[0].text
        == "The audit report is due next Friday (2025-03-07)."
    )
    given = memory.briefing(shop)
    assert "licence" in given and "audit" not in given and "rollback" not in given


@pytest.mark.parametrize(
    ("text", "everywhere"),
    [
        ("I'm colour-blind.", True),
        ("I like short answers.", True),
        ("My shell is fish.", True),
        ("Never force-push, in all my projects.", True),
        ("I'm based in the US.", True),
        ("I'm colour-blind, so avoid red in our charts.", True),
        ("I always want Dana copied on release notes.", False),
        ("Every project in this monorepo must have its own tsconfig.", False),
        ("I prefer tabs in this repo.", False),
        ("Never push directly to main.", False),
        ("Priya owns the auth service.", False),
        ("My manager is Devon.", False),
        ("I always ask Priya to review migrations.", False),
        ("I own the billing service.", False),
        ("I want the client's name in every commit message.", False),
    ],
)
def test_only_what_people_say_of_themselves_reaches_another_repo(
    memory, shop, blog, text, everywhere
):
    memory.ingest(say(shop, text))
    assert text in memory.briefing(shop)
    assert (text in memory.briefing(blog)) == everywhere
    assert bool(memory.recall(text, kind="fact", project=blog)) == everywhere


def test_a_rule_said_in_two_projects_spreads_but_people_and_local_rules_stay(
    memory, home, shop, blog
):
    for folder in (shop, blog):
        memory.ingest(
            say(folder, f"Always run the linter before a commit. Priya owns auth. {PNPM}")
        )
    assert texts(memory.list(project=home)) == ["Always run the linter before a commit."]


def test_with_ollama_down_rules_stand_in_and_the_model_then_takes_over(shop):
    with FakeOllama() as unused:
        unused.shutdown()
    os.environ["OLLAMA_HOST"] = unused.host
    kept, dropped, pinned = PNPM, "Our API is written in Go.", "Deploys go out on Thursdays."
    with Memory() as memory:
        memory.ingest(say(shop, f"{kept} {dropped} {pinned}"))
        ids = {fact.text: fact.id for fact in memory.list()}
        assert {fact.origin for fact in memory.list()} == {"rules"} and len(ids) == 3
        assert "Ollama is not answering" in run("status").stdout
        memory.pin(ids[pinned])
        memory.remember("the staging host of the big blue team in the old east wing is heron")
        memory.remember(
            "the staging host of the big blue team in the old east wing is simply heron"
        )
        ollama = FakeOllama(unused.server_port)
        ollama.label = lambda sentence: "project" if sentence == kept else "chat"
        memory.sweep()
        eventually(lambda: not any(memory.status()["backlog"].values()) and len(memory.list()) == 3)
        facts = {fact.id: fact for fact in memory.list()}
        ollama.close()
    assert (facts[ids[kept]].origin, facts[ids[kept]].repeats) == ("model", 0)
    assert ids[pinned] in facts and ids[dropped] not in facts


@pytest.mark.parametrize("reply", ["", "Sure! Here are the facts", "{"])
def test_a_useless_reply_costs_a_bounded_retry_and_blocks_nothing(memory, ollama, shop, reply):
    ollama.label = lambda sentence: reply if "pnpm" in sentence else "project"
    memory.ingest(say(shop, PNPM, "Ok.", "Our API is written in Go."))
    for _ in range(5):
        memory._spool.resolve("learning")
        memory._backlog(background=True).run(lambda *_: None)
    assert sum("pnpm" in body["messages"][-1]["content"] for body in ollama.sent("chat")) == 6
    assert {fact.text: fact.origin for fact in memory.list()} == {
        PNPM: "rules",
        "Our API is written in Go.": "model",
    }
    assert "1 given up" in run("status").stdout
    ollama.label = lambda _: "project"
    memory.work()
    assert {fact.origin for fact in memory.list()} == {"model"}


def test_the_backfill_waits_on_battery_and_live_sessions_go_first(
    memory, ollama, shop, monkeypatch
):
    for days, text in (
        (9, "Our oldest service is written in Perl."),
        (2, "Our API is written in Go."),
    ):
        say(shop, text, days_ago=days)
    live = say(shop, PNPM, days_ago=20, path=shop.parent / "live.jsonl")
    memory._spool.announce(live.stem, str(live), str(shop))
    memory._spool.hand_over()
    for on_battery, expected in ((True, ["pnpm"]), (False, ["pnpm", "Go", "Perl"])):
        monkeypatch.setattr(backlog, "on_battery", lambda answer=on_battery: answer)
        run_once = memory._backlog(background=True)
        run_once.queue_backfill(shop.parent / ".claude")
        run_once.run(lambda *_: None)
        asked = [body["messages"][-1]["content"] for body in ollama.sent("chat")]
        assert len(asked) == len(expected) and all(map(str.__contains__, asked, expected))
        assert len(memory.list()) == 3


def test_the_battery_is_read_from_the_system(tmp_path):
    (tmp_path / "BAT0").mkdir()
    (tmp_path / "BAT0" / "status").write_text("Discharging\n")
    os.environ["PATH"] = str(tmp_path / "bin")
    assert backlog.on_battery(tmp_path)
    (pmset := tmp_path / "bin" / "pmset").write_text(
        "#!/bin/sh\necho \"Now drawing from 'AC Power'\""
    )
    pmset.chmod(0o755)
    assert not backlog.on_battery(tmp_path)


def test_no_sentence_of_a_benchmark_is_among_the_examples():
    cases = "".join(file.read_text().lower() for file in (ROOT / "benchmarks" / "data").iterdir())
    assert not [text for _, text in examples.labelled() if len(text) > 30 and text.lower() in cases]
