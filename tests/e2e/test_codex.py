"""The whole loop, with the real Codex client."""

import os

import pytest

from tests.helpers import PNPM, ROOT, eventually, run, run_json, say, suggest, texts
from tests.integrations.test_codex import trust
from tests.tools import codex_driver
from tests.tools.codex_driver import command, patch, text


@pytest.fixture
def codex(network, offline, home):
    client = codex_driver.install_client(ROOT / ".venv" / "codex-client")

    def session(folder, prompt, *replies, args=()):
        done = codex_driver.run_codex(
            client, home=home, cwd=folder, prompt=prompt, replies=replies, args=args
        )
        assert done.returncode == 0 and " Failed" not in done.stderr, done.stderr
        return done

    return session


def tool(name, **arguments):
    return codex_driver.call(name, arguments, "mcp__abhimem")


def test_a_new_user_installs_trusts_and_is_remembered(codex, offline, home, shop, blog):
    os.environ["ABHIMEM_LEARN_FROM_SCRIPTS"] = "true"  # the client is driven by `codex exec`
    offline.remember("The blog is about owls.", project=blog)
    assert "until you trust them" in run("install", "--codex", "--no-pull").stdout
    calls = [tool("recall", query="owls"), tool("remember", text="The staging host is heron.")]
    untrusted = codex(shop, PNPM, *calls)
    assert ["/hooks" in result for result in untrusted.tool_results()] == [True, True]
    assert not untrusted.saw("about owls") and len(offline.list()) == 1

    trust(home / ".codex")  # Codex runs them only if doctor's digests are its own
    assert {c["state"] for c in run_json("doctor") if "Codex" in c["name"]} == {"ok"}
    codex(shop, PNPM, command("echo built"), patch("*** Add File: cart.js", "+x"), text("Done."))
    (fact,) = eventually(lambda: [one for one in offline.list() if one.source == "codex"])
    assert set(texts(offline.list(kind="action"))) == {"echo built", "cart.js"}
    assert not codex(blog, "Hello").saw("pnpm")

    second = codex(shop, "Hello", *calls, tool("forget", memory_id=fact.id))
    assert PNPM in str(second.requests[0]) and not second.saw("about owls")
    _, stored, refused = second.tool_results()
    assert "| shop |" in stored and "approval" in refused and PNPM in texts(offline.list())

    run("uninstall")
    assert not codex(shop, "Hello").saw("abhimem")
    assert not {"hooks.json", "config.toml"} & set(os.listdir(home / ".codex"))


def test_codex_is_asked_in_the_session_and_has_the_tools_at_hand(codex, offline, home, shop):
    os.environ["ABHIMEM_LEARN_FROM_SCRIPTS"] = "true"
    (unsure,) = suggest(offline, shop, "no mocks pls", source="codex")
    run("install", "--codex", "--no-pull", "--no-backfill")
    trust(home / ".codex")
    asked = codex(shop, "Go on", tool("review", reword={str(unsure.id): "Don't use mocks."}))
    assert f"#{unsure.id} no mocks pls" in str(asked.requests[0])
    assert "Give a verdict on facts" in str(asked.requests[0])
    assert codex(shop, "Hello").saw("worded by Codex] Don")
    assert run_json("status")["asked"] == {"asks": 1, "answered": 1}


def test_guards_stop_a_command_and_a_patch(codex, offline, home, shop):
    offline.ingest(say(shop, "never use cp here"))
    run("guard", offline.remember("The schema is generated.", project=shop).id, "--path", "*.sql")
    run("install", "--codex", "--no-pull", "--no-backfill", "--no-service")
    trust(home / ".codex")
    (shop / "a").touch()
    edit = patch("*** Add File: notes.txt", "+x", "*** Add File: db/schema.sql", "+x")
    copied, patched = codex(shop, "Go", command("cp a b"), edit).tool_results()
    assert "never use cp here" in copied and "The schema is generated." in patched
    assert sorted(os.listdir(shop)) == [".git", "a"]
    codex(shop, "Go", edit, edit)
    assert (shop / "db" / "schema.sql").exists()


def test_each_fact_arrives_once_and_a_long_briefing_whole(codex, offline, home, shop):
    files = [home / ".codex" / "AGENTS.md", shop / "AGENTS.md", shop / "AGENTS.override.md"]
    files += [shop / "web" / "AGENTS.md", shop / "CLAUDE.md"]
    hosts = ["staging host is heron", "queue is Kafka", "logo is teal", "API is v3", "CI is Drone"]
    for file, words in zip(files, hosts, strict=True):
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"- The {words}.\n")
        offline.remember(f"The {words}.", project=shop)
    long = ["".join(chr(0x4E00 + 300 * n + i) for i in range(250)) for n in range(20)]
    for one in long:
        offline.remember(one, project=shop)
    os.environ["ABHIMEM_BRIEFING_CHARS"] = "9000"
    run("install", "--codex", "--no-pull", "--no-service")
    trust(home / ".codex")
    sent = str(codex(shop / "web", "Hello").requests[0])
    assert [words for words in [*hosts, *long] if sent.count(words) != 1] == []
