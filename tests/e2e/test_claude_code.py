"""The whole loop, with the real Claude Code client and a real Ollama."""

import json
import os
import threading

import pytest

from abhimem.core.ollama import Ollama
from conftest import OUTSIDE
from tests.helpers import PNPM, ROOT, commit, eventually, run, run_json, say, suggest, texts
from tests.tools import claude_driver
from tests.tools.claude_driver import text, tool_use


@pytest.fixture
def real_ollama(need):
    host = need(OUTSIDE.get("OLLAMA_HOST"), "it needs a real Ollama: set OLLAMA_HOST")
    os.environ["OLLAMA_HOST"] = host
    present = Ollama(host if "://" in host else f"http://{host}").installed()
    choices = {
        "EXTRACT": ("llama3.2:3b", "smollm2:1.7b"),
        "EMBED": ("nomic-embed-text", "all-minilm"),
    }
    for job, names in choices.items():
        found = [name for name in names if name in present]
        os.environ[f"ABHIMEM_{job}_MODEL"] = need(found, f"Ollama needs one of {names}")[0]


@pytest.fixture
def client(need):
    need(OUTSIDE.get("ABHIMEM_TEST_ALL") or OUTSIDE.get("OLLAMA_HOST"), "it needs the real client")
    passed = {name: v for name, v in OUTSIDE.items() if name.startswith(("SSL_", "NODE_EXTRA"))}
    os.environ.update(passed)
    return claude_driver.install_client(ROOT / ".venv" / "claude-client")


@pytest.fixture
def claude(client, home):
    def session(folder, prompt, *replies, args=(), env=None):
        done = claude_driver.run_claude(
            client, home=home, cwd=folder, prompt=prompt, replies=replies, args=args, env=env
        )
        assert done.returncode == 0, done.stderr
        return done

    return session


def test_say_it_once_and_the_next_session_knows_it(real_ollama, claude, home, shop, blog):
    (vault := home / "vault").mkdir()
    os.environ["ABHIMEM_LEARN_FROM_SCRIPTS"] = "true"  # the client is driven in print mode
    run("install", "--no-pull", "--vault", vault)
    (shop / "log").write_text("a line of tool output, and we always use yarn\n" * 450)
    fact = "in this repo we use pnpm, never npm"
    reading = [tool_use("Bash", {"command": "cat log"})]
    first = claude(
        shop,
        f"Look at the log. By the way, {fact}.",
        reading,
        [text("Done.")],
        args=["--allowedTools", "Bash"],
    )
    assert len(first.tool_results()[0]) > 20_000
    eventually(lambda: [f for f in run_json("list") if f["origin"] == "model"], 240)
    (learned,) = run_json("list")

    second = claude(shop, "Hello")
    assert f"{fact}." in str(second.requests[0])
    assert {"mcp__abhimem__recall", "mcp__abhimem__remember"} <= set(second.tools())
    resumed = claude(shop, "Again", args=["--resume", second.session_id])
    assert str(resumed.requests[0]).count(f"] {fact}") == 1
    assert not claude(blog, "Hello").saw("pnpm")

    calls = {
        "recall": ({"query": "which package manager?"}, fact),
        "remember": ({"text": "The staging host is heron.", "category": "project"}, "| shop |"),
        "list_memories": ({}, "heron"),
        "extract_and_remember": (
            {"conversation": "User: I always prefer short answers."},
            "Stored",
        ),
        "sync_to_obsidian": ({}, "holds 3 facts"),
        "import_from_obsidian": ({}, "Imported 0"),
        "list_sessions": ({}, first.session_id[:8]),
        "get_session": ({"session_id": first.session_id[:8]}, "Done."),
        "recall_previous_session": ({}, second.session_id[:8]),
        "search_sessions": ({"query": "pnpm"}, first.session_id[:8]),
        "fit_context": ({"text": "line\n" * 999, "budget": 50}, "[…]"),
        "forget": ({"memory_id": learned["id"]}, "permission"),
    }
    replies = [[tool_use(f"mcp__abhimem__{name}", given)] for name, (given, _) in calls.items()]
    results = claude(shop, "Go", *replies).tool_results()
    for (name, (_, expected)), result in zip(calls.items(), results, strict=True):
        assert expected in result, name
    allowed = claude(shop, "Go", replies[-1], args=["--allowedTools", "mcp__abhimem__forget"])
    assert "requires permission" in allowed.tool_results()[0]  # even with a rule that allows it
    run("forget", learned["id"])
    assert not claude(shop, "Hello").saw("pnpm")


def test_a_guard_stops_a_call_once_in_the_session_and_in_a_subagent(claude, offline, shop):
    offline.ingest(say(shop, "never use cp here"))
    run("install", "--no-pull", "--no-backfill", "--no-service")
    (shop / "a").touch()
    copy = [tool_use("Bash", {"command": "cd . && cp a b && echo copied"})]
    allowed = ["--allowedTools", "Bash"]
    (stopped,) = claude(shop, "Go", copy, args=allowed).tool_results()
    assert "never use cp here" in stopped and not (shop / "b").exists()
    task = {"description": "Copy", "prompt": "Copy it", "run_in_background": False}
    delegated = claude(shop, "Go", [tool_use("Agent", task)], copy, args=allowed)
    assert delegated.saw("Stopped by a rule") and not (shop / "b").exists()
    again = [tool_use("Bash", {"command": "cp a b && echo copied"})]
    stopped, repeated = claude(shop, "Go", copy, again, args=allowed).tool_results()
    assert "Stopped by a rule" in stopped and "copied" in repeated and (shop / "b").exists()


def test_tidy_has_claude_review_this_projects_suggestions(claude, offline, shop, blog):
    os.environ["ABHIMEM_LEARN_FROM_SCRIPTS"] = "true"  # the client is driven in print mode
    kept, dismissed = suggest(offline, shop, "no mocks pls", "Make the button blue.")
    suggest(offline, blog, "The blog is about owls.")
    run("install", "--no-pull", "--no-backfill")
    verdict = {"dismiss": [dismissed.id], "reword": {str(kept.id): "Don't use mocks."}}
    calls = [[tool_use("mcp__abhimem__review", arguments)] for arguments in ({}, verdict)]
    tidied = claude(shop, "/abhimem tidy", *calls)
    assert tidied.saw("The user typed: /abhimem tidy") and not tidied.saw("owls")
    shown, applied = tidied.tool_results()
    assert "no mocks pls" in shown and "Kept 1 and dismissed 1" in applied
    next_session = claude(shop, "Hello")
    assert next_session.saw("Don't use mocks.") and not next_session.saw("button")
    assert not next_session.saw("Show what abhimem")


def test_claude_is_asked_in_the_session_and_needs_no_permission_or_search(claude, offline, shop):
    os.environ["ABHIMEM_LEARN_FROM_SCRIPTS"] = "true"  # the client is driven in print mode
    (unsure,) = suggest(offline, shop, "no mocks pls")
    run("install", "--no-pull", "--no-backfill")
    quote = "the ledger wants plain Zulu strings"
    answer = [
        tool_use("mcp__abhimem__review", {"keep": [unsure.id]}),
        tool_use("mcp__abhimem__remember", {"text": "Ledger times are in Zulu.", "quote": quote}),
    ]
    asked = claude(
        shop, f"ugh, fix the date, {quote}", answer, args=["--permission-mode", "default"]
    )
    assert f"#{unsure.id} no mocks pls" in str(asked.requests[0])
    assert {"mcp__abhimem__review", "mcp__abhimem__remember"} <= set(asked.tools())
    assert not any("permission" in result for result in asked.tool_results())
    assert run_json("status")["asked"] == {"asks": 1, "answered": 1}
    eventually(lambda: not run_json("status")["backlog"]["to_learn"])
    following = claude(shop, "Hello")
    assert following.saw("] no mocks pls") and following.saw("worded by Claude] Ledger times")
    assert len(offline.list() + offline.list(suggested=True)) == 2


def test_the_command_undoes_shows_and_searches(claude, offline, shop):
    offline.ingest(say(shop, PNPM, days_ago=1), say(shop, "Never use default exports."))
    run("install", "--no-pull", "--no-backfill")
    told = claude(shop, "Hello")
    assert "abhimem learned" in told.transcript.read_text() and not told.saw("abhimem learned")
    undone = claude(shop, "/abhimem undo")
    assert undone.saw("Dismissed #") and texts(offline.list()) == [PNPM]
    shown = claude(shop, "/abhimem")
    assert "abhimem told this session" in shown.transcript.read_text()
    search = [tool_use("mcp__abhimem__recall", {"query": "pnpm"})]
    assert PNPM in claude(shop, "/abhimem we always use tabs", search).tool_results()[0]
    os.environ["ABHIMEM_LEARN_FROM_SCRIPTS"] = "true"
    run("ingest")
    assert texts(offline.list()) == [PNPM] and not offline.list(suggested=True)


def test_a_shared_fact_reaches_a_teammate_who_has_nothing_installed(claude, offline, shop):
    run("share", offline.remember(PNPM, project=shop).id)
    (shop / "web").mkdir()
    assert str(claude(shop / "web", "Hello").requests[0]).count(PNPM) == 1
    run("install", "--no-pull", "--no-service", "--no-backfill")
    assert str(claude(shop / "web", "Hello").requests[0]).count(PNPM) == 1


def test_claude_reviews_in_the_background_with_no_tools_hooks_or_session(
    client, offline, home, shop, tmp_path
):
    kept, dismissed = suggest(offline, shop, "no mocks pls", "Make the button blue.")
    (home / ".claude" / "CLAUDE.md").write_text("A private instruction.")
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/ran"}]}]}
    (home / ".claude" / "settings.json").write_text(json.dumps({"hooks": hooks}))
    run("install", "--no-pull", "--no-backfill")
    (tmp_path / "bin" / "claude").symlink_to(client)
    transcripts, requests = set(home.rglob("projects/*/*.jsonl")), []

    class Reviewer(claude_driver._Mock):
        def answer(self, request):
            requests.append(request)
            reply = json.dumps({"keep": [kept.id], "dismiss": [dismissed.id]})
            return super().answer(request) | {"content": [text(f"```json\n{reply}\n```")]}

    with Reviewer([]) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        os.environ.update(claude_driver._OFFLINE, ABHIMEM_REVIEW_MODEL="claude")
        os.environ["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{api.server_port}"
        done = run("work")
        api.shutdown()
    assert texts(offline.list()) == ["no mocks pls"], done.stderr
    assert "Dismissed by Claude" in run("why", dismissed.id).stdout
    assert requests and not any(request.get("tools") for request in requests)
    assert all("haiku" in request["model"] for request in requests)
    assert "private instruction" not in str(requests) and not (tmp_path / "ran").exists()
    assert set(home.rglob("projects/*/*.jsonl")) == transcripts


def test_an_edit_by_sed_is_guarded_and_archived(claude, offline, shop):
    commit(shop, "generated/api.ts", "a")
    commit(shop, "src/app.ts", "a")
    offline.remember("Never edit anything in generated/ by hand.", project=shop)
    run("install", "--no-pull", "--no-backfill", "--no-service")
    edits = [
        [tool_use("Bash", {"command": f"sed -i s/a/b/ {file}"})]
        for file in ("generated/api.ts", "src/app.ts")
    ]
    as_in_auto_mode = {"CLAUDE_CODE_BASH_EDIT_DIFF": "1"}
    done = claude(shop, "Go", *edits, args=["--allowedTools", "Bash"], env=as_in_auto_mode)
    assert "Stopped by a rule" in done.tool_results()[0]
    assert (shop / "generated/api.ts").read_text() == "a"
    offline.ingest()
    assert "src/app.ts" in texts(offline.list(kind="action"))


def test_a_monitors_command_is_guarded(claude, offline, shop):
    offline.remember("Never use cp here.", project=shop)
    run("install", "--no-pull", "--no-backfill", "--no-service")
    given = {"command": "cp a b", "description": "Copy", "timeout_ms": 1000}
    done = claude(shop, "Go", [tool_use("Monitor", given)], args=["--allowedTools", "Monitor"])
    assert "Stopped by a rule" in done.tool_results()[0]


def test_the_tools_follow_the_session_into_a_worktree(claude, offline, shop):
    os.environ["ABHIMEM_LEARN_FROM_SCRIPTS"] = "true"  # the client is driven in print mode
    commit(shop, "a")
    old = offline.remember("The API runs on port 8080.", project=shop)
    run("install", "--no-pull", "--no-backfill")
    who = "-c user.name=dev -c user.email=dev@example.com"
    steps = [
        tool_use("EnterWorktree", {"name": "ports"}),
        tool_use(
            "Bash",
            {"command": f"git {who} commit --allow-empty -m Ports"},
        ),
        tool_use(
            "mcp__abhimem__remember", {"text": "The API runs on port 9090.", "replaces": old.id}
        ),
    ]
    done = claude(
        shop, "Go", *([one] for one in steps), args=["--allowedTools", "Bash,EnterWorktree"]
    )
    assert "is merged" in done.tool_results()[-1]
    assert "8080" in offline.briefing(shop) and "9090" not in offline.briefing(shop)


def test_a_subagents_task_brings_what_bears_on_it(claude, offline, shop):
    offline.remember("Invoices are rounded with the bankers method.", project=shop)
    run("install", "--no-pull", "--no-backfill")
    task = {
        "description": "Look",
        "prompt": "why are the invoices rounded wrongly",
        "run_in_background": False,
    }
    assert claude(shop, "Go", [tool_use("Agent", task)]).saw("perhaps relevant")


def test_the_briefing_the_tools_and_the_guards_follow_cd(client, offline, home, shop, blog):
    offline.remember("Never use cp here.", project=blog)
    run("install", "--no-pull", "--no-backfill")
    steps = [
        tool_use("mcp__abhimem__remember", {"text": "The blog is built with Hugo."}),
        tool_use("Bash", {"command": "cp a b"}),
    ]
    done = claude_driver.type_into_claude(
        client,
        home=home,
        trusted=[shop, blog],
        lines=["Hello", "/cd ../blog", "Go"],
        replies=[[text("Hi.")], *([one] for one in steps)],
    )
    assert len(done.requests) == 4, done.stdout[-3000:]
    assert ["Never use cp" in str(one) for one in done.requests[:2]] == [False, True]
    assert "| blog |" in done.tool_results()[0] and "Stopped by a rule" in done.tool_results()[1]
