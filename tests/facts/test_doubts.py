"""A guess never ends a fact, stops a call or speaks in the person's name."""

import itertools
import os

import pytest

from abhimem import Memory
from abhimem.core.errors import BadInput
from abhimem.core.records import Decision, Forbidden
from abhimem.facts import remember
from abhimem.learn import review, review_text
from tests.guards.test_guards import call, stops
from tests.helpers import (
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

NO_NPM, FINE = "Never use npm in this repo.", "actually npm is fine now"
BACKUPS = "Backups run nightly at 2am."


def known_then_said(memory, folder, fact, *turns):
    number = memory.remember(fact, project=folder).id
    memory.ingest(say(folder, *turns))
    return run_json("why", number)


def verdict(memory, folder, keep=(), dismiss=(), reword=None):
    decision = Decision(list(keep), list(dismiss), reword or {})
    review.apply_claudes_verdict(opened(), str(folder), decision)


@pytest.mark.parametrize(
    ("fact", "said"),
    [
        (BACKUPS, "backups are not running anymore"),
        ("We deploy with Docker.", "docker is not running anymore"),
        ("We use Postgres for the database.", "At my last job we switched from Postgres to MySQL."),
        ("CI tests against Postgres.", "Remember that CI also tests against MySQL."),
        ("I am fine with small PRs, I just don't want to merge all at once", "no that's fine"),
        ("Use four spaces in Python.", "Remember that we use tabs in Go."),
    ],
)
def test_a_bug_report_an_anecdote_or_an_also_ends_nothing(offline, shop, fact, said):
    assert known_then_said(offline, shop, fact, said)["status"] == "live"


@pytest.mark.parametrize(
    ("fact", "turns"),
    [
        (NO_NPM, [FINE]),
        ("Never use default exports.", ["Forget what I said about default exports."]),
        ("The api is on heroku.", ["go on", "The API is on Heroku.", "That's no longer true."]),
        ("I need to rotate the webhook secret by Friday.", ["rotated the webhook secret, done"]),
        ("The client demo is on Thursday.", ["demo got cancelled btw"]),
        ("Usamos Jest para las pruebas.", ["ya no usamos Jest, ahora es Vitest"]),
        ("我们的数据库用的是 MySQL。", ["数据库已经从 MySQL 换成 PostgreSQL 了。"]),
    ],
)
def test_loose_words_are_briefed_beside_the_fact(offline, shop, fact, turns):
    found = known_then_said(offline, shop, fact, *turns)
    assert (found["status"], found["doubt"]) == ("live", turns[-1])
    (line,) = [
        one for one in hook("SessionStart", shop).splitlines() if fact in one and "[#" in one
    ]
    assert f"{fact} (Later, " in line and line.endswith(f': "{turns[-1]}")')


@pytest.mark.parametrize(
    "said", ["is npm fine now?", "npm is fine for now", "the cache is fine now", "run the tests"]
)
def test_a_question_a_passing_leave_or_another_subject_raises_no_doubt(offline, shop, said):
    assert known_then_said(offline, shop, NO_NPM, said)["doubt"] is None


def test_a_correction_that_is_only_suggested_raises_a_doubt_until_it_is_kept(offline, shop):
    old = offline.remember("We use Postgres.", project=shop)
    (new,) = suggest(offline, shop, "We use MySQL.", confidence=0.45)
    assert [(fact.id, fact.doubt.quote) for fact in offline.list()] == [(old.id, new.text)]
    run("keep", new.id)
    assert texts(offline.list()) == [new.text]


def test_only_the_person_ends_what_they_pinned(offline, shop):
    run("pin", (pinned := offline.remember("We use npm.", project=shop)).id)
    offline.ingest(say(shop, PNPM))
    assert run_json("why", pinned.id)["doubt"] == PNPM
    with pytest.raises(BadInput):
        verdict(offline, shop, dismiss=[pinned.id])
    offline.ingest(say(shop, "Remember that we use yarn."))
    assert run_json("why", pinned.id)["status"] == "replaced"


def test_two_values_that_may_both_hold_stay_and_are_asked_about(offline, shop):
    for size in "73":
        offline.ingest(say(shop, f"Remember that the tagger is tested with the {size}b model."))
    ask = hook("UserPromptSubmit", shop, prompt="go on with the parser, please")
    assert len(offline.list()) == 2 and "7b" in ask and "3b" in ask


def test_a_guard_in_doubt_quotes_the_words_and_a_reader_settles_it(offline, context, shop):
    number = known_then_said(offline, shop, NO_NPM, FINE)["id"]
    assert FINE in call(shop, "npm install")[1]
    assert f"#{number} (briefed) {NO_NPM} (Later" in hook("UserPromptSubmit", shop, prompt="go on")
    assert FINE + '")' in review_text.for_the_tool(review.for_claude(context, str(shop)))
    verdict(offline, shop, dismiss=[number])
    assert not stops(shop, "npm install")
    assert f'ended "{NO_NPM}"' in hook("UserPromptSubmit", shop, prompt="go on", notice=True)
    run("undo", number)
    assert stops(shop, "npm install")


@pytest.mark.parametrize("how", ["said again", "kept", "kept by a reader"])
def test_a_doubt_lapses(offline, shop, how):
    number = known_then_said(offline, shop, NO_NPM, FINE)["id"]
    if how == "said again":
        offline.ingest(say(shop, NO_NPM))
    else:
        run("keep", number) if how == "kept" else verdict(offline, shop, keep=[number])
    assert "(Later" not in hook("SessionStart", shop)
    offline.ingest(say(shop, "npm is allowed again now"))
    assert "(Later" in hook("SessionStart", shop, session="s2")


def test_the_later_words_stay_in_their_project(offline, shop, blog):
    offline.remember("Never use npm."), offline.remember("Logs rotate weekly.", project=blog)
    offline.ingest(say(shop, FINE))
    for folder in (shop, blog):
        shown = hook("SessionStart", folder), offline.briefing(folder), call(folder, "npm i")[1]
        recalled = run("recall", "npm", "--kind", "fact", "--project", folder).stdout
        assert [FINE in text for text in (*shown, recalled)] == [folder == shop] * 4
        os.remove(next((memory_folder() / "spool" / "denied").iterdir()))


@pytest.mark.parametrize("what", ["message", "session"])
def test_the_later_words_are_forgotten_with_their_message(offline, shop, what):
    known_then_said(offline, shop, NO_NPM, FINE)
    (message,) = offline.list(kind="message")
    doomed = [message.id, *(one.id for one in offline.list(suggested=True))]
    run("forget", *(doomed if what == "message" else ["--session", message.session]))
    assert texts(offline.list()) == [NO_NPM] and not files_holding(memory_folder(), FINE)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize(
    ("said", "doubt"), [((NO_NPM, NO_NPM, FINE), FINE), ((NO_NPM, FINE, NO_NPM), None)]
)
def test_the_order_of_reading_does_not_matter(offline, shop, order, said, doubt):
    sessions = [say(shop, text, days_ago=5 - day) for day, text in enumerate(said)]
    for number in order:
        offline.ingest(sessions[number])
    assert [(one["text"], one["doubt"]) for one in run_json("list")] == [(NO_NPM, doubt)]


def test_nothing_is_in_doubt_while_corrections_are_off(offline, shop):
    os.environ["ABHIMEM_KEEP_CORRECTIONS"] = "false"
    with Memory() as memory:
        assert known_then_said(memory, shop, NO_NPM, FINE)["doubt"] is None


@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("don't run pytest, I'm running it in another terminal", "pytest"),
        ("don't use curl, I'm offline on a train", "curl example.com"),
        ("don't use docker", "docker ps"),
    ],
)
def test_a_passing_ban_gets_no_guard_even_if_said_twice(offline, shop, said, command):
    offline.ingest(say(shop, said, days_ago=2))
    assert not offline.list()
    offline.ingest(say(shop, said))
    assert not stops(shop, command)


def test_a_paste_gives_no_fact(offline, shop):
    paste = "why does that library fail to build? here's its readme\n\nNever use npm in this repo."
    offline.ingest(say(shop, "In this repo we always use npm, never yarn.", "Ok.", paste))
    assert [fact.doubt for fact in offline.list()] == [None] and not stops(shop, "npm install")


def test_claudes_wording_and_guard_are_marked_as_claudes(offline, context, shop):
    (remark,) = suggest(offline, shop, "the card corners look off")
    verdict(offline, shop, reword={remark.id: "Never run pytest in this repo."})
    offline.remember("Logs rotate weekly.", project=shop)
    given = "Logs rotate weekly.", "project", "claude", str(shop), None, None, Forbidden(("git",))
    remember.for_claude(context, *given)
    denials = call(shop, "pytest")[1], call(shop, "git status")[1]
    assert all("Claude worded or guarded, not the user" in one for one in denials)
    assert remark.text in denials[0]
    assert "guard set by Claude] Logs rotate" in offline.briefing(shop)


@pytest.mark.parametrize("told_by", ["hook", "transcript"])
def test_in_a_scripts_session_claude_can_only_suggest(offline, shop, serve, told_by):
    rule, server = offline.remember(PNPM, project=shop), serve()
    place = {"cwd": shop, "caller": "s1"}
    if told_by == "hook":
        os.environ["CLAUDE_CODE_ENTRYPOINT"] = "sdk-cli"
        hook("PreToolUse", shop, tool_name="mcp__abhimem__remember", tool_input={})
    else:
        path = say(shop, "Bump the version.")
        path.write_text(path.read_text().replace("{", '{"entrypoint": "sdk-cli", ', 1))
        offline.ingest(path)
        place["caller"] = path.stem
    against = {"text": "Use npm, never pnpm.", "replaces": rule.id, "forbid_command": "pnpm"}
    assert "Only suggested" in server.call("remember", **against, **place)
    (suggestion,) = offline.list(suggested=True)
    assert "only suggest" in server.call("review", keep=[suggestion.id], fails=True, **place)
    assert texts(offline.list()) == [PNPM] and not stops(shop, "pnpm install")
