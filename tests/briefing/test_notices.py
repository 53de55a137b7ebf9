"""The person is told, once, what was learned, and can take it back."""

import os
import socket
import time

import pytest

from abhimem.briefing import notices
from abhimem.capture import queue
from abhimem.core import paths, processes
from abhimem.core.records import Decision
from abhimem.facts import change, history, remember
from abhimem.learn import review
from tests.helpers import PNPM, files_holding, hook, run, run_json, say, suggest, texts

YARN, SWITCHED = "In this repo we always use yarn.", "We switched from yarn to pnpm."
EXPORTS = "Never use default exports."


def notice(folder, prompt="go on", **more):
    return hook("UserPromptSubmit", folder, prompt=prompt, notice=True, **more)


def test_what_was_learned_is_told_once_in_its_project_and_not_to_the_model(offline, shop, blog):
    offline.ingest(say(shop, PNPM))
    (fact,) = offline.list()
    assert notice(blog) == notice(shop, "<task-notification>done") == ""
    assert notice(shop) == f'abhimem learned "{PNPM}" Undo: /abhimem undo {fact.id}'
    offline.ingest(say(shop, PNPM))
    assert notice(shop, session="another") == ""
    offline.ingest(say(shop, EXPORTS))
    assert hook("UserPromptSubmit", shop, prompt="go on") == ""


def test_much_news_is_still_one_short_line_and_names_what_was_lost(offline, context, shop):
    offline.ingest(say(shop, YARN, days_ago=2))
    notice(shop)
    offline.ingest(say(shop, SWITCHED, days_ago=1))
    for number in range(3):
        text = f"Host h{number}\nis in rack r{number}, " + "and so on, " * 50
        remember.for_claude(context, text, "project", "claude", str(shop), None)
    told = notice(shop)
    assert told.startswith(f'abhimem replaced "{YARN}" with "{SWITCHED}", and 3 more')
    assert "\n" not in told and notice(shop) == ""


def test_a_fact_for_everywhere_is_told_where_it_was_said(offline, shop, blog):
    offline.ingest(say(shop, "In all my projects, always answer in short sentences."))
    assert notice(blog) == "" and "for every project" in notice(shop)


def test_what_the_person_did_or_only_was_suggested_is_no_news(offline, context, shop):
    offline.ingest(say(shop, YARN, days_ago=1))
    offline.remember(SWITCHED, project=shop)
    kept, _ = suggest(offline, shop, "no mocks pls", "Make the button blue.")
    change.keep(context, [kept.id])
    assert set(texts(offline.list())) == {SWITCHED, "no mocks pls"} and notice(shop) == ""


def test_an_old_fact_that_is_read_after_its_correction_is_no_news(offline, shop):
    offline.ingest(say(shop, SWITCHED))
    notice(shop)
    offline.ingest(say(shop, YARN, days_ago=9))
    assert len(offline.list(history=True)) == 2 and notice(shop) == ""


def test_the_setting_a_script_and_a_stalled_server_use_up_no_notice(offline, shop, monkeypatch):
    offline.ingest(say(shop, PNPM))
    with monkeypatch.context() as patch:
        patch.setenv("ABHIMEM_NOTICES", "false")
        assert notice(shop) == ""
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-" + "cli")
        notice(shop)
    with socket.create_server(("127.0.0.1", int(os.environ["ABHIMEM_PORT"]))):
        assert any("pnpm" in notice(shop) for _ in range(20))  # a busy machine may be too late


def test_forgetting_takes_the_words_out_of_the_news(offline, shop):
    offline.ingest(say(shop, PNPM))
    offline.forget(offline.list()[0].id)
    assert notice(shop) == "" and not files_holding(paths.home(), "pnpm")


def test_many_suggestions_are_told_of_at_most_weekly(offline, shop, blog):
    def start(folder, **more):
        return hook("SessionStart", folder, notice=True, **more)

    many = [f"Make widget{n} colour{n}." for n in range(notices.MANY_SUGGESTIONS)]
    suggest(offline, shop, *many)
    suggest(offline, blog, *many[1:])
    run("work")
    assert start(blog) == start(shop, source="compact") == ""
    assert "10 suggestions" in start(shop) and start(shop) == ""
    long_ago = time.time() - 8 * 86_400
    os.utime(paths.spool(paths.home(), "told", "person-weekly"), (long_ago, long_ago))
    assert "/abhimem tidy" in start(shop)


def test_undo_walks_back_through_this_projects_news(offline, context, shop, blog, monkeypatch):
    for days_ago, text in [(4, EXPORTS), (3, YARN), (2, SWITCHED)]:
        offline.ingest(say(shop, text, days_ago=days_ago))
    exports = Decision([], [offline.list()[-1].id], {})
    review.apply_claudes_verdict(context, str(shop), exports)
    offline.ingest(say(blog, PNPM))
    monkeypatch.chdir(shop)
    assert f'ended "{EXPORTS}"' in notice(shop)
    assert "Brought back" in run("undo").stdout
    assert set(texts(offline.list(project=shop))) == {EXPORTS, SWITCHED}
    wrong = run_json("undo")
    assert set(texts(offline.list(project=shop))) == {EXPORTS, YARN}
    assert "yarn" in hook("SessionStart", shop) and notice(shop) == ""
    assert "Nothing that was learned here" in run("undo", code=1).stderr
    run("ingest")
    assert set(texts(offline.list())) == {EXPORTS, YARN, PNPM}
    run("restore", wrong["id"])
    assert set(texts(offline.list(project=shop))) == {EXPORTS, SWITCHED}


@pytest.mark.parametrize("is_recent", [True, False])
def test_undo_takes_no_old_fact_while_a_message_is_being_read(
    offline, shop, monkeypatch, is_recent
):
    with monkeypatch.context() as patch:
        patch.setattr(history, "now_ms", lambda: (time.time() - (0 if is_recent else 3600)) * 1000)
        offline.ingest(say(shop, PNPM))
    monkeypatch.chdir(shop)
    queue.hand_over(paths.home())
    with processes.locked(paths.home(), "worker"):
        run("undo", code=0 if is_recent else 1)
    assert texts(offline.list()) == ([] if is_recent else [PNPM])
