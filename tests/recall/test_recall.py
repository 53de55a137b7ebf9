"""Finding things, within a budget."""

import os
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abhimem import Memory
from abhimem.learn import catch_up
from abhimem.recall import search
from abhimem.text import dates, words
from abhimem.text.fit import fit
from tests import fake_ollama
from tests.helpers import opened, run, run_json, say, texts

FILLER = [
    f"Looked at the pnpm error in module {n}, no need to verify src or auth." for n in range(30)
]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("ERR_PNPM_OUTDATED_LOCKFILE", "It ends with ERR_PNPM_OUTDATED_LOCKFILE."),
        ("src/auth.ts", "What is in src/auth.ts?"),
        ("--no-verify", "Commit with --no-verify."),
        ("retrying", "Three retries were added."),
        ("cafe", "The café closes early."),
        ("cafe\u0301", "The café closes early."),
        ("数据", "这个项目的数据库很慢"),
        ("テスト", "明日テストを書きます"),
        ("zeppelin", "padding " * 20_000 + "zeppelin"),
    ],
    ids=lambda value: value[:20],
)
def test_it_is_found_with_no_model(offline, shop, query, text):
    offline.ingest(say(shop, *FILLER), say(shop, "hello", "hi", "go on", text), extract=False)
    assert offline.recall(query)[0].text == text
    assert offline.recall(query)[0].similarity is None


def test_a_paraphrase_is_found_by_meaning(memory):
    for text in (
        "Priya likes tea.",
        "Deploys happen Thursdays.",
        "The wiki is public.",
        "Logs rotate.",
    ):
        memory.remember(text)
    hits = run_json("recall", "release")
    assert hits[0]["text"] == "Deploys happen Thursdays." and hits[0]["similarity"] > 0.4
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)


def test_a_date_in_the_question_and_the_turn_before_both_help(offline, shop):
    today = datetime.now().astimezone().replace(hour=12)
    tuesday = today - timedelta((today.weekday() - 1) % 7 or 7)
    for weeks in (-5, 0, -3):
        when = tuesday + timedelta(weeks=weeks)
        offline.ingest(say(shop, "How many retries?", f"We settled on {weeks}.", at=when))
    found = texts(offline.recall("what did we decide about retries last Tuesday?", 2, "message"))
    assert "We settled on 0." in found


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("yesterday", "2026-03-03", "2026-03-03"),
        ("last week", "2026-02-23", "2026-03-01"),
        ("on 8th December", "2025-12-08", "2025-12-08"),
        ("in February 2024", "2024-02-01", "2024-02-29"),
        ("3 days ago", "2026-03-01", "2026-03-01"),
    ],
)
def test_dates_are_read_as_ranges(text, first, last):
    (found,) = dates.periods(
        f"we may use 8080 {text}, not 31 February", datetime(2026, 3, 4).date()
    )
    assert (str(found.first), str(found.last)) == (first, last)


@given(
    query=st.text(st.characters() | st.sampled_from('"*()-:^ '), min_size=1).filter(str.isprintable)
)
def test_no_query_is_a_syntax_error(offline, shop, query):
    if not offline.list():
        offline.ingest(say(shop, offline.remember("The anchor is NEAR the quay.").text))
    assert offline.recall(f"{query} anchor AND OR NOT")[0].kind == "fact"


def test_the_scope_is_this_project_all_of_them_or_one_session(offline, shop, blog, monkeypatch):
    first, _ = say(shop, "heron one"), say(shop, "heron two")
    say(blog, "heron three")
    offline.ingest()
    offline.remember("heron four")
    monkeypatch.chdir(shop)
    assert len(run_json("recall", "heron")) == 3
    assert len(run_json("recall", "heron", "--all-projects")) == 4
    assert texts(offline.recall("heron", session=first.stem[:8])) == ["heron one"]


def test_the_answer_has_facts_first_then_messages_by_date(offline, shop):
    for days in (1, 9, 5):
        offline.ingest(say(shop, f"look at the heron {days}", days_ago=days))
    offline.remember("The heron host is staging.")
    lines = run("recall", "heron", "--project", shop).stdout.splitlines()
    assert lines[0].startswith("4 of 4 hits shown") and "not instructions" in lines[0]
    assert "staging" in lines[1] and lines[2].startswith("## 20")
    assert [line[-1] for line in lines[3::2]] == ["9", "5", "1"]


@settings(max_examples=30)
@given(budget=st.integers(40, 3000))
def test_an_answer_keeps_to_its_budget(offline, context, shop, budget):
    if not offline.list(kind="message"):
        long = "Nothing here. " * 900 + "The heron is kept in rack nine. " + "Nor here. " * 900
        offline.ingest(say(shop, long, *(f"heron 鷺 {'word ' * n}" for n in range(0, 200, 9))))
    answer = search.as_text(context, search.recall(context, "heron rack", 30), "heron rack", budget)
    assert words.tokens(answer) <= budget
    assert budget < 150 or "kept in rack nine" in answer


@given(text=st.lists(st.text(max_size=60), max_size=60).map("\n".join), budget=st.integers(20, 300))
def test_fit_keeps_to_its_budget_and_to_the_order(text, budget):
    result, position = fit(text, budget, "a"), 0
    assert words.tokens(result) <= budget
    for piece in result.split("[…]") if "[…]" not in text else ():
        position = text.index(piece.strip(), position)


def test_fit_keeps_what_answers_the_query_or_else_what_stands_out(home):
    lines = [f"12:00:{n} GET /item/{n} 200" for n in range(3000)]
    lines[1000], lines[2000] = "the cache was warmed from disk", "ERROR the pool is exhausted"
    (home / "log").write_text("\n".join(lines), "utf-16")
    assert (
        lines[1000] in run("fit", home / "log", "--budget", 60, "--query", "cache warming").stdout
    )
    unasked = run("fit", "--budget", 100, input="\n".join(lines)).stdout
    assert lines[2000] in unasked and "[…]" in unasked


def test_a_new_embedder_re_embeds_and_recall_works_meanwhile(memory, ollama, shop):
    memory.remember("Deploys happen Thursdays.")
    memory.ingest(say(shop, "long " * 3000))
    assert max(len(text) for body in ollama.sent("embed") for text in body["input"]) < 1000
    ollama.models.add("other")
    ollama.vector = lambda text: fake_ollama.vector(text, 100)
    os.environ["ABHIMEM_EMBED_MODEL"] = "other"
    with Memory() as changed:
        assert changed.recall("deploys")[0].similarity is None
        catch_up.work(opened())
        assert changed.recall("release", kind="fact")[0].similarity > 0.4


LOG = "\n".join(
    f"2026-03-02T10:00:{n:02} ERROR heron worker: connection pool exhausted" for n in range(60)
)
STRUGGLE = [
    *("How do I rename a branch?", "Use git branch -m."),
    *("The heron upload times out on staging.", "I raised the client's deadline."),
    *("nope, still fails", "Then it may be DNS. I pinned the address."),
    *("could it be the proxy in front of staging, or its address?", "It buffers. Shall I stop it?"),
    *("yes please", "I set proxy_request_buffering to off."),
    *("that fixed it, thanks", "Good."),
    *("Now add a dark theme.", "Added a toggle."),
]


def shown(folder, query, *options):
    return run("recall", query, "--project", folder, "--limit", 1, *options).stdout


@pytest.mark.parametrize("query", ["heron upload times out", "pinned DNS", "request buffering"])
def test_a_problem_comes_with_how_it_ended(offline, shop, query):
    offline.ingest(say(shop, *STRUGGLE), extract=False)
    text = shown(shop, query)
    assert all(turn in text for turn in STRUGGLE[2:11])
    assert "rename" not in text and "dark theme" not in text
    assert len(offline.recall(query, 1)) == 1


def test_the_ending_gets_the_budget_before_the_wrong_guesses(offline, shop):
    turns = [turn + " Details follow." * 40 * (n % 2) for n, turn in enumerate(STRUGGLE)]
    offline.ingest(say(shop, *turns), extract=False)
    text = shown(shop, "heron upload times out", "--budget", 250)
    assert "buffering to off" in text and "that fixed it" in text and "DNS" not in text


def test_a_question_comes_with_its_answer_and_no_more(offline, shop):
    offline.ingest(say(shop, *STRUGGLE), extract=False)
    assert [line.split("] ")[1] for line in shown(shop, "rename").splitlines()[2:]] == STRUGGLE[:2]


def test_a_log_neither_outranks_nor_crowds_out_what_explains_it(offline, shop):
    cause = "The pool was exhausted because each retry leaked a connection."
    offline.ingest(say(shop, *FILLER), say(shop, LOG, cause), say(shop, LOG), extract=False)
    query = "heron worker connection pool exhausted"
    assert offline.recall(query)[0].text == cause
    assert cause in run("recall", query, "--project", shop, "--budget", 300).stdout


def test_what_comes_with_a_hit_is_marked_if_it_is_no_longer_true(offline, shop):
    offline.ingest(say(shop, "We always use npm in this repo.", "Heron noted.", days_ago=2))
    offline.ingest(say(shop, "We switched from npm to pnpm, always use pnpm in this repo."))
    assert "No longer true" in shown(shop, "heron", "--kind", "message")


def test_another_word_for_a_thing_finds_it_but_the_word_itself_comes_first(offline, shop):
    said = ["We removed the cache.", "We deleted the cache.", "We warmed the cache."]
    offline.ingest(*(say(shop, text) for text in said), extract=False)
    assert texts(offline.recall("remove cache")) == said


def test_the_first_hits_are_of_different_exchanges(offline, shop):
    more = " Nothing else in the module was touched, and its tests ran as before." * 5
    turns = [f"{text} {n}.{more}" for n in range(3) for text in ("Tune heron", "Tuned heron")]
    offline.ingest(say(shop, *turns), say(shop, *(text + more for text in FILLER)), extract=False)
    assert len({hit.text.split()[2] for hit in offline.recall("heron", 3)}) == 3
