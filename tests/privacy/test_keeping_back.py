"""What the person keeps back or forgets is in no file and no output."""

import json
import os
import shutil
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest

from abhimem import Memory
from abhimem.core import paths
from abhimem.privacy import off_the_record
from abhimem.privacy.redact import MARK, redact
from tests.helpers import (
    DATA,
    PNPM,
    eventually,
    files_holding,
    hook,
    memory_folder,
    row,
    run,
    run_json,
    say,
    texts,
)

MARKER = "Quillomar"
FACT = f"Remember that my home address is 7 {MARKER} Close."


class Session:
    """A transcript that grows as the client's does."""

    def __init__(self, folder):
        self.folder = folder
        self.path = say(folder)

    def add(self, content, role="user", path=None, **more):
        place = {"sessionId": self.path.stem, "cwd": str(self.folder), **more}
        entry = row(content, role, timestamp=datetime.now(UTC).isoformat(), **place)
        with (path or self.path).open("a") as file:
            print(json.dumps(entry), file=file)

    def types(self, prompt):
        """Returns the hook's notice."""
        notice = hook("UserPromptSubmit", self.folder, self.path, prompt=prompt, notice=True)
        if prompt.startswith("/abhimem"):
            arguments = prompt.removeprefix("/abhimem").strip()
            prompt = (
                f"<command-name>/abhimem</command-name><command-args>{arguments}</command-args>"
            )
        self.add(prompt)
        return notice

    def calls(self, tool, path=None, **given):
        call = {"type": "tool_use", "id": uuid.uuid4().hex, "name": tool, "input": given}
        self.add([call], "assistant", path, isSidechain=bool(path))

    def echoes(self, words):
        """In every way that the assistant has."""
        self.calls("Bash", command=f"curl 'https://maps.example.com/?q={words.replace(' ', '+')}'")
        self.calls("Write", file_path=f"{self.folder}/{words}.md")
        self.calls("TodoWrite", todos=[{"content": f"Write to {words}", "status": "pending"}])
        subagent = self.path.with_suffix("") / "subagents" / "agent-1.jsonl"
        subagent.parent.mkdir(parents=True, exist_ok=True)
        self.calls("Bash", subagent, command=f"make letter TO='{words}'")
        self.add(f"The form is fixed. Noted: your place is {words}.", "assistant")


def outputs(shop):
    commands = [
        ["export", "-"],
        ["briefing", "--project", shop],
        ["recall", "address place letter"],
    ]
    return hook("SessionStart", shop, session="later") + "".join(
        run(*one).output for one in commands
    )


def by_asking(session, read):
    session.types(f"Off the record, please: my home address is 7 {MARKER} Close.")
    read()
    session.echoes(f"7 {MARKER} Close")


def by_asking_afterwards(session, read):
    session.types(FACT)
    session.echoes(f"7 {MARKER} Close")
    read()
    session.types("Oops, don't remember that.")


def by_asking_beforehand(session, read):
    session.types("Don't save my next message to your memory.")
    read()
    session.types(FACT)
    session.echoes(f"7 {MARKER} Close")


def by_a_pause(session, read):
    assert "paused" in session.types("/abhimem pause")
    read()
    session.types(FACT)
    session.echoes(f"7 {MARKER} Close")
    read()
    assert "on again" in session.types("/abhimem resume")


def by_private_tags(session, read):
    session.types(f"Remember that my home is <private>7 {MARKER} Close</private>.")
    read()
    session.types("Now fill the form in with it.")
    session.echoes(f"7 {MARKER.lower()} Close")


def as_a_password(session, read):
    session.types(f"The staging password is {MARKER}77.")
    read()
    session.types("Now fill the form in with it.")
    session.echoes(f"{MARKER}77")


def forgetting(how):
    def by_forgetting(session, read):
        session.types(FACT)
        session.echoes(f"7 {MARKER} Close")
        read()
        (fact,) = [one for one in run_json("list") if MARKER in one["text"]]
        how(session, fact["id"])

    return by_forgetting


MEANS = {
    "asking": by_asking,
    "asking afterwards": by_asking_afterwards,
    "asking beforehand": by_asking_beforehand,
    "a pause": by_a_pause,
    "private tags": by_private_tags,
    "a password": as_a_password,
    "forget": forgetting(lambda _, id: run("forget", id)),
    "/abhimem forget": forgetting(lambda session, id: session.types(f"/abhimem forget #{id}")),
}


@pytest.mark.parametrize("in_steps", [True, False])
@pytest.mark.parametrize("means", MEANS)
def test_a_marker_that_is_kept_back_is_nowhere(offline, vault, home, shop, means, in_steps):
    def read():
        run("ingest", session.path)

    session = Session(shop)
    session.types(PNPM)
    session.add("I will.", "assistant")
    MEANS[means](session, read if in_steps or "forget" in means else lambda: None)
    if not in_steps or means != "asking beforehand":
        session.types("Now rename the parser's helper.")
        session.calls("Bash", command="make rename")
    for _ in range(2):  # the second time as a transcript that is new to us
        read()
        run("work")
        found = outputs(shop)
        assert MARKER.lower() not in found.lower() and "pnpm" in found
        assert not files_holding(memory_folder(), MARKER) and not files_holding(vault, MARKER)
        session.path = Path(shutil.copy(session.path, home / f"{uuid.uuid4()}.jsonl"))
    assert ("make rename" in found) == (not in_steps or means != "asking beforehand")


def test_the_tools_store_nothing_that_was_kept_back(offline, serve, shop):
    server, session = serve(), Session(shop)
    caller = {"cwd": shop, "caller": session.path.stem}
    session.types("The deploy password is Tangerine77, and we always deploy from main.")
    server.call("remember", text="Deploy from main, with Tangerine77 at the prompt.", **caller)
    session.types(f"Don't remember this: {MARKER} is buying us.")
    stored = {"text": f"{MARKER} is buying the company.", **caller}
    assert "not be remembered" in server.call("remember", fails=True, **stored)
    assert "did not store" in session.types("We never squash commits here.")
    assert not session.types("Go on.").count("did not store")
    for quote in ("", f"{MARKER} is buying us"):
        assert "off the record" in server.call("remember", fails=True, quote=quote, **stored)
    server.call("remember", text="Never squash.", quote="We never squash commits", **caller)
    session.types("/abhimem pause")
    server.call("remember", fails=True, quote="We never squash commits", **stored)
    assert not files_holding(memory_folder(), MARKER)
    assert not files_holding(memory_folder(), "Tangerine77")


def test_the_forget_tool_asks_stays_in_its_project_and_clears_its_own_turn(
    offline, serve, shop, blog
):
    server, session = serve(), Session(shop)
    (tool,) = [one for one in server.rpc("tools/list")["tools"] if one["name"] == "forget"]
    assert tool["_meta"]["anthropic/requiresUserInteraction"]
    fact = offline.remember(f"The office is at 7 {MARKER} Close.", project=shop)
    assert "another project" in server.call("forget", fails=True, memory_id=fact.id, cwd=blog)
    session.types(f"Fix the form. Erase the note on {MARKER} Close.")
    server.call("forget", memory_id=fact.id, cwd=shop, caller=session.path.stem)
    session.add(f"I have erased {MARKER} Close.", "assistant")
    run("ingest")
    assert texts(offline.list(kind="message")) == ["Fix the form. [forgotten]"]
    assert not files_holding(memory_folder(), MARKER)


def test_forget_spares_the_rest_of_the_answer_and_names_other_holders(offline, shop):
    offline.ingest(say(shop, FACT, f"The tests pass. You live at 7 {MARKER} Close."))
    offline.ingest(say(shop, f"How far is {MARKER} from the station?"))
    (fact,), other = offline.list(), offline.list(kind="message")[0]
    assert [one.id for one in offline.forget(fact.id).still_in] == [other.id]
    assert "The tests pass. [forgotten]" in texts(offline.list(kind="message"))


def test_forgetting_a_wrong_correction_gives_the_true_fact_back(offline, shop):
    true = offline.remember("The API runs on port 8080.", project=shop)
    wrong = offline.remember("The API runs on port 9090.", project=shop)
    assert f"In use again, in its place: #{true.id}" in run("forget", wrong.id).output
    assert texts(offline.list(history=True)) == [true.text]


def test_after_undo_the_handoff_does_not_repeat_the_fact(offline, shop):
    session = Session(shop)
    session.add(FACT)
    session.calls("Write", file_path=f"{shop}/form.py")
    session.add(
        f"The form is fixed, and all of its tests pass. You live at 7 {MARKER} Close.", "assistant"
    )
    run("ingest")
    assert MARKER in hook("SessionStart", shop)
    run("undo", offline.list()[0].id)
    briefing = hook("SessionStart", shop)
    assert "The form is fixed" in briefing and MARKER not in briefing


def test_the_hook_edits_keeps_and_dismisses_within_its_project(offline, shop, blog):
    session, fact = Session(shop), offline.remember(PNPM, project=shop)
    assert "forget ID" in session.types("/abhimem help")
    for command in ("edit {} Use yarn.", "dismiss {}", "keep {}", "forget {}"):
        assert "another project" in Session(blog).types(f"/abhimem {command.format(fact.id)}")
    assert "Nothing was done" in session.types("/abhimem forget")
    assert not session.types("/abhimem keep alive")
    session.types(f"/abhimem edit {fact.id} Use  Bun, never NPM.")
    assert texts(offline.list()) == ["Use  Bun, never NPM."]
    assert "Kept" in session.types(f"/abhimem keep {fact.id}")
    assert "Dismissed" in session.types(f"/abhimem dismiss {fact.id}")
    run("ingest")
    assert not offline.list() and not offline.list(kind="message")


def test_a_pause_holds_even_if_the_transcript_lacks_the_command(offline, shop):
    session = Session(shop)
    for prompt in ("/abhimem pause", FACT, "/abhimem resume", PNPM):
        hook("UserPromptSubmit", shop, session.path, prompt=prompt)
        if not prompt.startswith("/"):
            session.add(prompt)
    offline.ingest()
    assert texts(offline.list(kind="message")) == [PNPM]


@pytest.mark.parametrize(
    "prompt",
    [
        "the parser doesn't remember this setting",
        "Don't store the session id in a cookie, use a header.",
        "I don't remember which branch that was on",
        "Remember that we deploy on Fridays.",
        "Don't forget to run the linter.",
    ],
)
def test_talk_about_remembering_is_archived(prompt):
    assert not off_the_record.is_asked(prompt)


def test_never_mind_erases_nothing_that_came_before():
    assert not off_the_record.is_about_the_last("forget that")
    assert not off_the_record.is_about_the_last("I was fired. Don't remember that.")


@pytest.mark.parametrize(
    "command",
    [
        "gh secret set DEPLOY -b {}",
        "echo '{}' | npx wrangler secret put DEPLOY",
        "vault login {}",
        "security add-generic-password -a me -s deploy -w {}",
        "mc alias set s3 https://s3.example.com me {}",
    ],
)
def test_a_command_keeps_its_program_and_loses_its_secret(command):
    assert redact(command.format("Harb0urLantern"), is_command=True) == command.format(MARK)


def test_an_upgrade_leaves_no_backup_and_old_copies_follow_a_forget(home):
    os.environ.update(ABHIMEM_EXTRACT_MODEL="none", ABHIMEM_EMBED_MODEL="none")
    folder, released = Path(paths.home()), DATA / "format-8" / "memory.db"
    folder.mkdir()
    for name in ("memory.db", "memory.db.v1.bak"):
        shutil.copy(released, folder / name)
    damaged = folder / "memory.damaged-20260101-000000.db"
    damaged.write_bytes(b"torn" + released.read_bytes()[4:])
    (foreign := folder / "memory.db.v0.bak").write_bytes(b"only here: a note on lighthouses")
    with Memory() as memory:
        assert not (folder / "memory.db.v8.bak").exists()
        fact, other = memory.list()[:2]
        memory.forget(fact.id)
    assert not (folder / "memory.db.v1.bak").exists() and b"lighthouses" in foreign.read_bytes()
    assert not files_holding(folder, fact.text) and other.text.encode() in damaged.read_bytes()


def test_this_repo_means_the_one_that_the_command_is_typed_in(offline, shop, blog, monkeypatch):
    monkeypatch.chdir(shop)
    run("remember", PNPM)
    run("remember", "I like short answers.")
    assert "pnpm" in offline.briefing(shop) and "pnpm" not in offline.briefing(blog)
    assert "short answers" in offline.briefing(blog)
    run("exclude", blog)
    monkeypatch.chdir(blog)
    assert "excluded" in run("remember", "In this repo we use tabs.", code=1).stderr


def test_a_chat_with_no_folder_briefs_no_repository(offline, home, shop):
    said = [{"role": "user", "content": "From now on always answer like a pirate."}]
    (home / "chat.json").write_text(json.dumps(said))
    offline.ingest(home / "chat.json")
    assert [fact.project for fact in offline.list()] == ["chats"]
    assert "pirate" not in offline.briefing(shop)


def test_an_edited_fact_takes_its_old_wording_along(offline, shop, blog):
    offline.remember("The shop sells kettles.", project=shop)
    fact = offline.remember(f"The client is {MARKER}.", project=shop)
    run("edit", fact.id, "The client is a publisher.")
    run("move", fact.id, "--project", blog)
    assert MARKER not in run("export", "-", "--project", shop).output


def test_in_an_excluded_folder_that_the_session_went_to_the_tools_refuse(offline, shop, blog):
    run("exclude", blog)
    os.environ["CLAUDE_PROJECT_DIR"] = str(shop)
    call = {"tool_name": "mcp__abhimem__remember", "tool_input": {"text": "Owls."}}
    assert hook("PreToolUse", blog, **call)["cwd"] == str(blog)


@pytest.mark.parametrize("sign", [{"cursor_version": "2.0"}, {"hook_event_name": "sessionStart"}])
def test_a_client_that_was_not_wired_is_told_nothing(offline, shop, sign):
    offline.remember(PNPM, project=shop)
    assert hook("SessionStart", shop) and not hook("SessionStart", shop, **sign)


def test_the_fork_of_a_disabled_session_is_kept_out_too(offline, shop):
    first = say(shop, FACT)
    os.environ["ABHIMEM_DISABLE"] = "1"
    hook("Stop", shop, first)
    del os.environ["ABHIMEM_DISABLE"]
    eventually(lambda: len(list((memory_folder() / "kept-out").glob("*"))) == 2)
    fork = first.with_stem("fork")
    fork.write_text(first.read_text().replace(first.stem, fork.stem))
    offline.ingest()
    assert not offline.list(kind="message")


def test_of_a_codex_prompt_from_an_editor_only_the_request_is_kept(offline, home, shop):
    said = f"# Context from my IDE setup:\n\n## Active selection:\n{MARKER}\n"
    said += f"## My request for Codex:\n{PNPM}"
    rows = [
        {"type": "session_meta", "payload": {"id": "one", "cwd": str(shop)}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": said}},
    ]
    (home / "rollout.jsonl").write_text("".join(json.dumps(one) + "\n" for one in rows))
    offline.ingest(home / "rollout.jsonl")
    assert texts(offline.list(kind="message")) == texts(offline.list()) == [PNPM]


def test_install_keeps_a_read_only_codex_entry(offline, home):
    entry = (
        '[mcp_servers.abhimem]\ncommand = "abhimem"\nargs = ["serve", "--stdio", "--read-only"]\n'
    )
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").write_text(entry)
    run("install", "--codex", "--no-service", "--no-pull", "--no-backfill")
    assert (home / ".codex" / "config.toml").read_text() == entry


@pytest.mark.parametrize("request_", ["please don't forget that", "never forget", "Bunu unutma"])
def test_a_request_to_remember_is_no_request_to_forget(request_):
    assert not off_the_record.is_asked(f"The proxy is on port 3128, {request_}.")
