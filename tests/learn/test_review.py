"""The second opinion: the `review` tool, and `review_model` in the background."""

import json
import os

import pytest

from abhimem import Memory
from abhimem.core.records import Decision
from abhimem.facts import change, remember
from abhimem.install import status
from abhimem.integrations import backup
from abhimem.learn import background_review, catch_up, review
from tests.helpers import opened, repository, run, run_json, say, suggest, texts

SAID = ["no mocks pls", "Make the button blue.", "its on the heron box"]
REWORDED = "Staging runs on the heron box."


def verdict(keep, dismiss, reword):
    return {"keep": [keep.id], "dismiss": [dismiss.id], "reword": {str(reword.id): REWORDED}}


def facts(memory):
    return [line for line in backup.export(opened()) if '"type": "message"' not in line]


@pytest.fixture
def reviewed(ollama):
    """A memory whose only model is the reviewer."""
    ollama.models.add("big")
    with Memory(extract_model="none", embed_model="none", review_model="big") as memory:
        yield memory


@pytest.fixture
def client(tmp_path):
    """A `claude` that records what it is given, and decides nothing."""
    log, program = tmp_path / "asked", tmp_path / "bin" / "claude"
    program.write_text(
        f"#!/bin/sh\n(echo $*; cat) >>'{log}'\necho '{json.dumps({'result': '{}'})}'\n"
    )
    program.chmod(0o755)
    return log


def test_the_tool_shows_one_project_and_each_verdict_can_be_undone(offline, serve, shop, blog):
    kept, dismissed, reworded = suggest(offline, shop, *SAID)
    (foreign,) = suggest(offline, blog, "The blog is about owls.")
    server = serve()
    shown = server.call("review", cwd=shop)
    assert all(f"#{fact.id} " in shown for fact in (kept, dismissed, reworded))
    assert "owls" not in shown
    before = facts(offline)
    for bad in (
        {"keep": [kept.id, foreign.id]},
        {"keep": [kept.id], "dismiss": [kept.id]},
        {"keep": [kept.id], "reword": {reworded.id: " "}},
    ):
        assert "nothing was changed" in server.call("review", cwd=shop, fails=True, **bad)
    assert facts(offline) == before

    server.call("review", cwd=shop, **verdict(kept, dismissed, reworded))
    assert {(f.text, f.quote) for f in offline.list()} == {(SAID[0],) * 2, (REWORDED, SAID[2])}
    assert REWORDED in offline.briefing(shop)
    assert "Nothing waits" in server.call("review", cwd=shop)
    for fact, word in ((kept, "Kept"), (dismissed, "Dismissed"), (reworded, "Reworded")):
        assert f"{word} by Claude" in run("why", fact.id).stdout

    run("keep", "--undo", kept.id)
    run("restore", dismissed.id)
    run("restore", run_json("why", reworded.id)["replaces"][0]["id"])
    assert texts(offline.list(suggested=True, project=shop)) == SAID[:2]
    assert [(fact.text, fact.quote) for fact in offline.list()] == [(SAID[2], SAID[2])]
    assert "Nothing waits" in server.call("review", cwd=shop)  # the person has had their say


def test_a_reader_ends_what_the_person_gave_only_by_settling_a_doubt(offline, context, shop):
    own = offline.remember("We use Postgres.", project=shop)
    (later,) = suggest(offline, shop, "We moved to MySQL.")
    review.apply_claudes_verdict(context, str(shop), Decision([later.id], [], {}))
    assert len(offline.list()) == 2
    assert texts(review.for_claude(context, str(shop)).doubted) == [own.text]
    with pytest.raises(ValueError, match="not waiting"):
        review.apply_claudes_verdict(context, str(shop), Decision([], [], {own.id: "No."}))
    review.apply_claudes_verdict(context, str(shop), Decision([], [own.id], {}))
    assert texts(offline.list()) == [later.text]


@pytest.mark.parametrize("both_hold", [True, False])
def test_a_doubtful_pair_is_settled_once(offline, context, shop, both_hold):
    for text in ("Scan files over 5 MB.", "Scan files under 5 MB.", "Logs rotate weekly."):
        remember.for_claude(context, text, "project", "claude", str(shop), None)
    waiting = review.for_claude(context, str(shop))
    assert len(waiting.pairs) == 1
    outdated = [] if both_hold else [earlier.id for earlier, _ in waiting.pairs]
    kept = {fact.id for fact in waiting.undecided} - set(outdated)
    review.apply_claudes_verdict(context, str(shop), Decision([*kept], outdated, {}))
    assert not review.for_claude(context, str(shop)).pairs
    assert len(offline.list()) == 3 - len(outdated)


def test_what_a_reviewer_dismissed_goes_live_when_the_person_says_it_again(offline, context, shop):
    (fact,) = suggest(offline, shop, SAID[0], days_ago=2, confidence=0.4)
    review.apply_claudes_verdict(context, str(shop), Decision([], [fact.id], {}))
    suggest(offline, shop, SAID[0], confidence=0.4)
    assert texts(offline.list()) == SAID[:1]


def test_what_the_person_remembers_is_theirs_though_it_was_overheard_first(offline, shop):
    suggest(offline, shop, SAID[0])
    assert offline.remember(SAID[0], project=shop).is_the_persons


def test_a_new_wording_is_redacted_and_stays_one_line(offline, context, shop):
    (fact,) = suggest(offline, shop, SAID[2])
    review.apply_claudes_verdict(
        context, str(shop), Decision([], [], {fact.id: "Use\nDB_PASSWORD=hunter2xyz"})
    )
    assert texts(offline.list()) == ["Use DB_PASSWORD=[redacted]"]


def test_it_is_off_by_default(memory, context, ollama, shop, client):
    suggest(memory, shop, *SAID)
    catch_up.work(context)
    assert not ollama.sent("chat") and not client.exists()


def test_an_ollama_model_reviews_in_the_background(reviewed, ollama, shop):
    suggested = suggest(reviewed, shop, *SAID)
    ollama.review = lambda _: json.dumps(verdict(*suggested))
    assert not catch_up.work(
        opened(extract_model="none", embed_model="none", review_model="big")
    ).warnings
    assert set(texts(reviewed.list())) == {SAID[0], REWORDED}
    assert "Dismissed by big" in run("why", suggested[1].id).stdout


@pytest.mark.parametrize(
    "reply",
    [
        "Sure!",
        "[]",
        '{"keep": "2"}',
        '{"keep": [2, 99]}',
        '{"keep": [2.0]}',
        '{"reword": {"2": 5}}',
    ],
)
def test_a_malformed_reply_changes_nothing_and_is_not_asked_for_at_once(
    reviewed, ollama, shop, reply
):
    assert suggest(reviewed, shop, *SAID)[0].id == 2
    ollama.review, before = lambda _: reply, facts(reviewed)
    assert (
        "nothing was changed"
        in catch_up.work(
            opened(extract_model="none", embed_model="none", review_model="big")
        ).warnings[0]
    )
    catch_up.work(opened(extract_model="none", embed_model="none", review_model="big"))
    assert facts(reviewed) == before and len(ollama.sent("chat")) == 1
    assert (
        "review"
        in status.summary(opened(extract_model="none", embed_model="none", review_model="big"))[
            "problems"
        ]
    )


def test_the_person_wins_a_race_with_the_reviewer(reviewed, ollama, shop):
    (fact,) = suggest(reviewed, shop, SAID[0])

    def slow_reviewer(_):
        change.dismiss(opened(), [fact.id])
        return json.dumps({"keep": [fact.id]})

    ollama.review = slow_reviewer
    catch_up.work(opened(extract_model="none", embed_model="none", review_model="big"))
    assert [one.status for one in reviewed.list(history=True)] == ["dismissed"]


def test_calls_are_rationed_and_hold_one_project_each(reviewed, ollama, home, monkeypatch):
    for number in range(6):
        suggest(reviewed, repository(home / f"app{number}"), f"The owl has {number} eggs.")
    for _ in range(2):
        catch_up.work(opened(extract_model="none", embed_model="none", review_model="big"))
    assert len(ollama.sent("chat")) == background_review.CALLS_A_DAY
    tomorrow = background_review.now_ms() + 86_400_001
    monkeypatch.setattr(background_review, "now_ms", lambda: tomorrow)
    catch_up.work(opened(extract_model="none", embed_model="none", review_model="big"))
    batches = [body["messages"][-1]["content"] for body in ollama.sent("chat")]
    assert len(set(batches)) == len(batches) == 6 and all(b.count("owl") == 1 for b in batches)


def test_claude_gets_only_what_was_typed_into_claude_code(offline, home, shop, blog, client):
    typed = "Hello there. We never cache the index. Then rerun the job. My far remark."
    offline.ingest(say(shop, f"```\npasted log\n```\n{typed}", "The assistant's answer."))
    offline.remember("Given by hand.", project=shop)
    suggest(offline, shop, "Typed into Codex.", source="codex")
    suggest(offline, blog, "Said before it was excluded.")
    run("exclude", blog)
    os.environ["ABHIMEM_REVIEW_MODEL"] = "claude"
    run("work")
    sent = client.read_text()
    assert typed in sent and "--model haiku" in sent
    assert not any(word in sent for word in ("pasted", "hand.", "s answer", "Codex", "excluded"))
    assert "sent to Claude's API" in run("doctor", code=1).stdout


def test_install_adds_the_skill_and_spares_the_users_own(offline, home):
    skill = home / ".claude" / "skills" / "abhimem" / "SKILL.md"
    assert "review_model" in run("install", "--no-service").stdout
    assert "mcp__abhimem__review" in skill.read_text()
    run("uninstall")
    assert not (home / ".claude").exists()
    skill.parent.mkdir(parents=True)
    skill.write_text("mine")
    assert "is your own" in run("install", "--no-service").stdout
    run("uninstall")
    assert skill.read_text() == "mine"
