"""Asking the session's own Claude: what is shown, how seldom, and what an answer does."""

import itertools
import json
import os
import subprocess

import pytest

from abhimem.core import paths
from abhimem.install import claude_code
from abhimem.learn import asks
from tests.helpers import PNPM, files_holding, hook, memory_folder, run, run_json, say, suggest

PROMPT = "now have a look at the cart page"
UNSURE = "its on the heron box"


def prompt(folder, session="s1", **more):
    return hook("UserPromptSubmit", folder, session=session, prompt=PROMPT, **more)


def published(memory, folder, *texts, **more):
    found = suggest(memory, folder, *texts, **more)
    run("work")
    return found


def asks_among(count, questions=(), answered=False):
    """For each of so many prompts of one session, what it was asked."""
    found = []
    for number in range(count):
        waiting = [make(number) for make in questions]
        found.append(asks.for_prompt(paths.home(), "claude-code", "s1", PROMPT, waiting))
        if found[-1] and answered:
            asks.note_answer(paths.home(), "claude-code", "s1")
    return found


def question(size):
    return lambda n: {
        "key": f"{size} {n}",
        "line": "x" * size,
        "source": "claude-code",
        "session": "",
    }


def test_a_suggestion_is_put_to_claude_once_and_silence_changes_nothing(offline, shop):
    (fact,) = published(offline, shop, UNSURE)
    ask = prompt(shop)
    assert f"#{fact.id} {UNSURE}" in ask and "`review`" in ask and "make no call" in ask
    assert not any(UNSURE in prompt(shop, session) for session in ("s1", "s2", "s2", "s2", "s2"))
    assert [one.id for one in offline.list(suggested=True)] == [fact.id]
    assert run_json("status")["asked"] == {"asks": 1, "answered": 0}


def test_an_answer_reaches_the_next_briefing_and_is_counted(offline, serve, shop):
    (fact,) = published(offline, shop, UNSURE)
    assert prompt(shop)
    server, wording = serve(), {fact.id: "Staging is on the heron box."}
    server.call("review", cwd=shop, caller="s1", reword=wording)
    server.call("remember", cwd=shop, caller="s1", text=PNPM)
    assert "worded by Claude] Staging is on" in hook("SessionStart", shop, session="s2")
    assert "1, of which 1 answered" in run("status").stdout


def test_a_line_in_use_that_nobody_confirmed_is_asked_about(offline, shop):
    offline.ingest(say(shop, PNPM))
    own = offline.remember("Logs rotate weekly.", project=shop)
    ask = prompt(shop)
    assert f"(briefed) {PNPM}" in ask and f"#{own.id}" not in ask


def test_only_what_was_typed_into_this_client_and_project_is_shown(offline, shop, blog):
    published(offline, blog, "The blog is about owls.")
    published(offline, shop, "Typed into Codex.", source="codex")
    assert prompt(shop) == ""
    command = claude_code.lasting_command(paths.home(), "UserPromptSubmit", "codex")
    claude_code.copy_script(paths.home())
    payload = json.dumps({"session_id": "c1", "cwd": str(shop), "prompt": PROMPT})
    told = subprocess.run(command, shell=True, input=payload, capture_output=True, text=True).stdout
    assert "Typed into Codex." in told and "owls" not in told


def test_a_sessions_last_words_get_their_turn_though_they_gave_no_suggestion(
    offline, shop, monkeypatch
):
    monkeypatch.setattr("abhimem.learn.learn._LEAST_FOR_A_LEAD", 0)
    monkeypatch.setattr("abhimem.learn.candidates.FAINT", -99)
    offline.ingest(say(shop, "ok now open the zebrafish page"))
    assert not offline.list() + offline.list(suggested=True)
    assert "Said in another session: ok now open the zebrafish page" in prompt(shop)
    offline.forget(offline.list(kind="message")[0].id)
    assert not files_holding(memory_folder(), "zebrafish")


@pytest.mark.parametrize(
    ("variables", "payload"),
    [
        ({"ABHIMEM_ASK_IN_SESSION": "false"}, {}),
        ({"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}, {}),
        ({}, {"permission_mode": "plan"}),
    ],
)
def test_nothing_is_asked_when_off_in_a_script_or_while_planning(offline, shop, variables, payload):
    published(offline, shop, UNSURE)
    os.environ.update(variables)
    assert prompt(shop, **payload) == ""
    for name in variables:
        del os.environ[name]
    assert UNSURE in prompt(shop)


def test_a_long_session_is_looked_back_over_though_nothing_waits():
    assert [bool(ask) for ask in asks_among(10)] == ([False] * 4 + [True]) * 2


@pytest.mark.parametrize("sizes", [[40], [300, 290, 280, 270, 260]])
def test_however_much_waits_the_asks_stay_few_and_short(sizes):
    found = asks_among(200, [*map(question, sizes)], answered=True)
    assert 20 <= sum(map(bool, found)) <= 60 and sum(map(len, found)) <= 200 * 240
    assert not any(first and second for first, second in itertools.pairwise(found))


def test_asking_backs_off_while_it_goes_unanswered_and_an_answer_ends_that():
    ignored = list(map(bool, asks_among(400, [question(40)])))
    assert 0 < 2 * sum(ignored[-100:]) < sum(ignored[:100])
    assert sum(map(bool, asks_among(100, [question(41)], answered=True))) >= 20
