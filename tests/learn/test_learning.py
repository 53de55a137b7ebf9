"""What becomes a fact, where it holds, and what happens while the model is away."""

import os
import re
from datetime import datetime

import pytest

from abhimem import Memory
from abhimem.capture import queue, sources
from abhimem.core import failures, paths
from abhimem.facts import change, remember
from abhimem.install import status
from abhimem.learn import catch_up, classifier, pastes, weights
from abhimem.learn.catch_up import Run
from abhimem.text import examples
from tests.fake_ollama import FakeOllama
from tests.helpers import DATA, PNPM, ROOT, eventually, opened, run, run_json, say, texts


def test_a_fact_has_a_category_a_quote_and_a_vector(memory, ollama, shop):
    path = say(shop, f"Fix the build. Also, {PNPM}", "Done.")
    memory.ingest(path)
    (fact,) = run_json("list")
    assert (fact["text"], fact["quote"]) == (PNPM, f"Also, {PNPM}")
    assert (fact["category"], fact["session"], fact["origin"]) == ("project", path.stem, "model")
    assert memory.recall("pnpm")[0].similarity > 0
    inputs = [text for body in ollama.sent("embed") for text in body["input"]]
    assert f"search_document: {PNPM.lower()}" in inputs and "search_query: pnpm" in inputs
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
        "Comment on lines +4 to +9\n\nWe always use yarn in this repo.",
        "kai requested changes 2 days ago\n\nWe always use yarn in this repo.",
        "<pasted_content>\nI saw this:\nWe always use yarn in this repo.\n</pasted_content>",
        *(shape.example for shape in pastes.SHAPES),
    ],
)
def test_what_is_plainly_no_fact_costs_no_model_call(memory, context, ollama, shop, text):
    memory.ingest(say(shop, text, "We always use yarn in this repo."))
    assert not memory.list() + memory.list(suggested=True) and not ollama.sent("chat")
    assert status.summary(context)["backlog"]["to_learn"] == 0


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (["Our rules:\n- We always squash before merging."], ["We always squash before merging."]),
        (["```\nlog\n```\n" + PNPM], [PNPM]),
        (
            ["We deploy to Frankfurt. Wait no, we deploy to Dublin."],
            ["we deploy to Dublin."],
        ),
        (
            ["our queue is called alpha", "Ok.", "oops, our queue is called beta"],
            ["our queue is called beta"],
        ),
        (["hm", "I suggest we keep all prices in euros.", "maybe later"], []),
        (["hm", "I suggest we keep all prices in euros.", "Yeah, I don't think so."], []),
        ([PNPM, "Ok.", "Actually scratch that."], []),
        (["remember to use tabs"], ["use tabs"]),
        (
            ["fix the failing test, and we always use uv for installs"],
            ["we always use uv for installs"],
        ),
        (
            ["If you touch the schema, always add a migration."],
            ["If you touch the schema, always add a migration."],
        ),
        (["hm", "Which file should I open first?", "the parser"], []),
        (
            ["remember that our dashboard defaults to today's orders"],
            ["our dashboard defaults to today's orders"],
        ),
        (["Our reports always cover last week."], ["Our reports always cover last week."]),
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


@pytest.mark.parametrize("shape", pastes.SHAPES, ids=lambda shape: shape.name)
def test_each_shape_of_machine_line_matches_its_example(shape):
    assert re.match(shape.pattern, shape.example)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("image-first", "We always use blue for primary buttons."),
        ("hash-line", "always use tabs in Makefiles"),
        ("long-paste", "From now on always write commit messages in the imperative."),
    ],
)
def test_words_that_only_look_foreign_are_learned(offline, name, expected):
    offline.ingest(DATA / "transcripts" / "forms" / f"{name}.jsonl")
    assert texts(offline.list()) == [expected]


def test_an_option_picked_from_claudes_question_is_suggested(offline):
    offline.ingest(DATA / "transcripts" / "forms" / "question-option.jsonl")
    picked = "Which database should this project use from now on? Postgres"
    assert texts(offline.list(suggested=True)) == [picked]


@pytest.mark.parametrize(
    "rule",
    [
        "В этом репозитории мы всегда используем pnpm.",
        "记住：发布前必须更新变更日志。",
        "このプロジェクトでは常にタブでインデントします。",
        "커밋하기 전에 항상 린터를 실행하세요.",
        "Nie direkt auf main pushen.",
        "Dans ce dépôt, on n'utilise jamais yarn.",
        "Escribe siempre los mensajes de commit en inglés.",
        "Neste projeto usamos sempre o poetry.",
        "Non usare mai any in questo progetto.",
        "W tym repozytorium zawsze używamy pytest.",
        "Bu projede her zaman sekme kullanıyoruz.",
        "इस प्रोजेक्ट में हम हमेशा uv इस्तेमाल करते हैं।",
        "في هذا المشروع نستخدم دائما Docker.",
    ],
)
def test_a_plain_rule_in_another_language_is_at_least_suggested(offline, shop, rule):
    offline.ingest(say(shop, rule))
    assert offline.list() + offline.list(suggested=True)


def test_what_runs_out_is_dated_and_then_leaves_the_briefing(offline, shop):
    offline.ingest(
        say(
            shop,
            "Remember that our TLS certificate expires in 10 days",
            at=datetime(2025, 3, 4, 12).astimezone(),
        )
    )
    offline.ingest(say(shop, "In this project login tokens expire in 30 days.", days_ago=90))
    assert texts(offline.list())[1] == "our TLS certificate expires in 10 days (2025-03-14)"
    assert "TLS" not in offline.briefing(shop) and "in 30 days." in offline.briefing(shop)


def test_the_tool_that_extracts_takes_back_as_ingest_does(offline, context, shop):
    said = ("We use Postgres.", PNPM, "Actually scratch that.")
    talk = "".join(f"User: {text}\nAssistant: Ok.\n" for text in said)
    assert texts(remember.from_conversation(context, talk, "conversation", str(shop)).value) == [
        "We use Postgres."
    ]
    assert [(fact.text, fact.origin) for fact in offline.list()] == [("We use Postgres.", "claude")]


def test_the_weights_are_small_and_hold_no_words():
    assert weights.FILE.stat().st_size < 5 << 20
    assert {array.dtype.kind for array in weights.load().values()} == {"i", "u", "f"}


DOUBTFUL = "I do the deploys by hand."


@pytest.mark.parametrize(
    ("sentence", "chances", "status"),
    [
        (PNPM, None, "live"),
        (PNPM, {"rule": 0.4, "request": 0.6}, "live"),
        (PNPM, {"rule": 0.001, "request": 0.6, "chat": 0.399}, "suggested"),
        (DOUBTFUL, None, "suggested"),
        (DOUBTFUL, {"project": 0.55, "chat": 0.45}, "suggested"),
        (DOUBTFUL, {"project": 0.6, "rule": 0.399, "chat": 0.001}, "live"),
    ],
)
def test_a_model_overrules_the_classifier_only_if_it_is_sure(
    ollama, shop, monkeypatch, sentence, chances, status
):
    monkeypatch.setattr(classifier, "log_odds", lambda text, *_: -0.3 if text == DOUBTFUL else 2)
    ollama.label = lambda _: chances
    with Memory(extract_model="llama3.2:3b" if chances else "none") as memory:
        memory.ingest(say(shop, sentence))
        (fact,) = memory.list() + memory.list(suggested=True)
    assert fact.status == status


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
        ("Never force-push, in all my projects.", True),
        ("In every project I want short answers.", True),
        ("I'm colour-blind.", False),
        ("I like short answers.", False),
        ("My staging box is falcon.acme.internal.", False),
        ("I use the acme-prod-eu AWS profile for deploys.", False),
        ("im learning rust so explain things to me like im a beginner", False),
        ("i'm under nda with northwind so never mention it in commits", False),
        ("I always want Dana copied on release notes, in all my projects.", False),
        ("Every project in this monorepo must have its own tsconfig.", False),
        ("We always use tabs, but not in all my projects.", False),
        ("Priya owns the auth service.", False),
    ],
)
def test_a_fact_reaches_another_repo_only_if_its_words_say_so(
    memory, context, shop, blog, text, everywhere
):
    memory.ingest(say(shop, text))
    (fact,) = memory.list()
    assert fact.text in memory.briefing(shop)
    assert (fact.text in memory.briefing(blog)) == everywhere
    assert bool(memory.recall(text, kind="fact", project=blog)) == everywhere
    stored = remember.for_claude(context, f"Note: {text}", "general", "claude", str(blog), None)
    assert (stored.value.project is None) == everywhere


@pytest.mark.parametrize(
    ("text", "spreads"),
    [
        ("Always run the linter before a commit.", True),
        ("I like short answers.", True),
        ("Priya owns auth.", False),
        (PNPM, False),
        ("never mention northwind in commits", False),
        ("always ask priya before a release", False),
        ("Always ask Mark before a release.", False),
        ("Always deploy to prod.internal first.", False),
    ],
)
def test_only_a_habit_that_names_nothing_spreads_from_two_projects(
    memory, ollama, home, shop, blog, text, spreads
):
    ollama.label = lambda _: "preference"
    for folder in (shop, blog):
        memory.ingest(say(folder, text))
    assert texts(memory.list(project=shop)) == texts(memory.list(project=blog)) == [text]
    assert bool(memory.list(project=home)) == spreads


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
        change.pin(opened(), ids[pinned])
        memory.remember("the staging host of the big blue team in the old east wing is heron")
        memory.remember(
            "the staging host of the big blue team in the old east wing is simply heron"
        )
        ollama = FakeOllama(unused.server_port)
        ollama.label = lambda sentence: "project" if sentence == kept else "chat"
        catch_up.sweep(opened())
        eventually(
            lambda: (
                not any(status.summary(opened())["backlog"].values()) and len(memory.list()) == 3
            )
        )
        facts = {fact.id: fact for fact in memory.list()}
        ollama.close()
    assert (facts[ids[kept]].origin, facts[ids[kept]].repeats) == ("model", 0)
    assert ids[pinned] in facts and ids[dropped] not in facts


@pytest.mark.parametrize("reply", ["", "Sure! Here are the facts", "{"])
def test_a_useless_reply_costs_a_bounded_retry_and_blocks_nothing(
    memory, context, ollama, shop, reply
):
    ollama.label = lambda sentence: reply if "pnpm" in sentence else "project"
    memory.ingest(say(shop, PNPM, "Ok.", "Our API is written in Go."))
    for _ in range(5):
        failures.resolve(paths.home(), "learning")
        catch_up.work_through(Run(context, background=True))
    assert sum("pnpm" in body["messages"][-1]["content"] for body in ollama.sent("chat")) == 6
    assert {fact.text: fact.origin for fact in memory.list()} == {
        PNPM: "rules",
        "Our API is written in Go.": "model",
    }
    assert "1 given up" in run("status").stdout
    ollama.label = lambda _: "project"
    catch_up.work(context)
    assert {fact.origin for fact in memory.list()} == {"model"}


def test_the_backfill_waits_on_battery_and_live_sessions_go_first(
    memory, context, ollama, shop, monkeypatch
):
    for days, text in (
        (9, "Our oldest service is written in Perl."),
        (2, "Our API is written in Go."),
    ):
        say(shop, text, days_ago=days)
    live = say(shop, PNPM, days_ago=20, path=shop.parent / "live.jsonl")
    queue.announce(paths.home(), live.stem, str(live), str(shop))
    queue.hand_over(paths.home())
    for on_battery, expected in ((True, ["pnpm"]), (False, ["pnpm", "Go", "Perl"])):
        monkeypatch.setattr(catch_up, "is_on_battery", lambda answer=on_battery: answer)
        run_once = Run(context, background=True)
        sources.queue_backfill(context)
        catch_up.work_through(run_once)
        asked = [body["messages"][-1]["content"] for body in ollama.sent("chat")]
        assert len(asked) == len(expected) and all(map(str.__contains__, asked, expected))
        assert len(memory.list()) == 3


def test_the_battery_is_read_from_the_system(tmp_path):
    (tmp_path / "BAT0").mkdir()
    (tmp_path / "BAT0" / "status").write_text("Discharging\n")
    os.environ["PATH"] = str(tmp_path / "bin")
    assert catch_up.is_on_battery(tmp_path)
    (pmset := tmp_path / "bin" / "pmset").write_text(
        "#!/bin/sh\necho \"Now drawing from 'AC Power'\""
    )
    pmset.chmod(0o755)
    assert not catch_up.is_on_battery(tmp_path)


def test_no_sentence_of_a_benchmark_is_among_the_examples():
    cases = "".join(file.read_text().lower() for file in (ROOT / "benchmarks/data").glob("[fds]*"))
    files = (ROOT / "training" / "data").glob("sentences-*.tsv")
    labelled = examples.labelled() + [line for file in files for line in examples.read(file)]
    assert not [text for _, text in labelled if len(text) > 30 and text.lower() in cases]
