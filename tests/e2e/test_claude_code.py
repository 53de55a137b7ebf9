"""The whole loop, with the real Claude Code client and a real Ollama."""

import os

import pytest

from abhimem.models.ollama import Ollama
from conftest import OUTSIDE
from tests.helpers import ROOT, eventually, run, run_json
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
def claude(real_ollama, home):
    passed = {name: v for name, v in OUTSIDE.items() if name.startswith(("SSL_", "NODE_EXTRA"))}
    os.environ.update(passed)
    client = claude_driver.install_client(ROOT / ".venv" / "claude-client")

    def session(folder, prompt, *replies, args=()):
        done = claude_driver.run_claude(
            client, home=home, cwd=folder, prompt=prompt, replies=replies, args=args
        )
        assert done.returncode == 0, done.stderr
        return done

    return session


def test_say_it_once_and_the_next_session_knows_it(claude, home, shop, blog):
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
    assert str(resumed.requests[0]).count(fact) == 1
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
    assert "Forgot 1 fact" in allowed.tool_results()[0]
    assert not claude(shop, "Hello").saw("pnpm")
