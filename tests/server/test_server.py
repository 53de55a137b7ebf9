"""The MCP tools, and who gets in."""

import asyncio
import os
import socket
import stat
import sys
import time
from pathlib import Path

import pytest
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from abhimem import Memory
from abhimem.server import access
from tests.helpers import PNPM, hook, opened, run, say

ROUTES = [
    "/",
    "/browse",
    "/briefing",
    "/status",
    "/act",
    "/static/page.js",
    "/mcp",
    "/hook/prompt",
    "/x",
]


def test_the_fact_tools(memory, serve, home, shop, blog):
    server = serve()
    assert "shop | stored by Claude" in server.call(
        "remember", text=PNPM, category="project", cwd=shop
    )
    assert "| shop |" in server.call("remember", text="The user prefers short answers.", cwd=shop)
    assert "everywhere" in server.call(
        "remember", text="Tag releases.", project="everywhere", cwd=shop
    )
    assert PNPM in server.call("recall", query="pnpm", cwd=shop)
    assert PNPM not in server.call("recall", query="pnpm", cwd=blog)
    assert PNPM in server.call("recall", query="pnpm", cwd=blog, project="all")
    assert PNPM in server.call("recall", query="pnpm")
    assert "Facts 2-2 of 3" in server.call("list_memories", limit=1, offset=1)
    assert server.call("list_memories", category="project").endswith(PNPM)
    talk = "User: Our API is written in Go.\nAssistant: We always use yarn."
    assert "written in Go" in server.call("extract_and_remember", conversation=talk, cwd=shop)
    assert len(memory.list()) == 4
    assert "Forgot 1 fact" in server.call("forget", memory_id=memory.list()[0].id)
    assert "preference, task" in server.call("remember", text="x", category="odd", fails=True)
    assert "empty" in server.call("remember", text=" ", fails=True)
    assert "no memory #999" in server.call("forget", memory_id=999, fails=True)
    assert "no Obsidian vault" in server.call("sync_to_obsidian", fails=True)
    (home / "Documents" / "Obsidian Vault").mkdir(parents=True)
    assert "holds 3 facts" in server.call("sync_to_obsidian")
    assert "Imported 0 notes" in server.call("import_from_obsidian")
    assert "[…]" in server.call("fit_context", text="line\n" * 500, budget=30)
    run("exclude", shop)
    assert "turned abhimem off" in server.call("recall", query="pnpm", cwd=shop, fails=True)
    tools = server.rpc("tools/list")["tools"]
    always = {tool["name"] for tool in tools if tool.get("_meta", {}).get("anthropic/alwaysLoad")}
    assert always == {"remember", "recall", "review"}
    assert all(len(t["description"]) < 120 for t in tools)


def test_the_session_tools(offline, serve, shop, blog):
    old = say(shop, *(f"turn {n} about herons {'and so on ' * 9}" for n in range(40)), days_ago=3)
    say(blog, "another project", days_ago=2)
    current = say(shop, "the current one")
    offline.ingest()
    server = serve()
    assert len(server.call("list_sessions", cwd=shop).splitlines()) == 3
    assert old.stem[:8] in server.call("search_sessions", query="heron", cwd=shop)
    page = server.call("get_session", session_id=old.stem[:8], budget=200)
    offset = int(page.split("offset=")[1].split(".")[0])
    assert f"turn {offset - 1} " in page and f"turn {offset} " not in page
    assert f"turn {offset} " in server.call("get_session", session_id=old.stem, offset=offset)
    for told in ({}, {"caller": current.stem}, {"current_session_id": current.stem}):
        assert "turn 39 " in server.call("recall_previous_session", cwd=shop, budget=200, **told)
    assert "turn 39 " in server.call("recall_previous_session", cwd=shop, caller="brand-new")
    assert "another project" in server.call("recall_previous_session", cwd=blog, caller="brand-new")
    assert "no session" in server.call("get_session", session_id="zzz", fails=True)


def test_stdio_read_only_and_another_users_memory(offline):
    offline.remember("The default user likes herons.")
    with Memory(user_id="../Ana", agent_id="bot") as other:
        other.remember("Ana likes herons.")
        assert (
            Path(opened(user_id="../Ana", agent_id="bot").settings.profile).parent.name
            == "profiles"
        )

    async def ask():
        flags = ["--stdio", "--read-only", "--user-id", "../Ana", "--agent-id", "bot"]
        command = ["-m", "abhimem", "serve", *flags]
        transport = StdioTransport(sys.executable, command, dict(os.environ), keep_alive=False)
        async with Client(transport) as client:
            found = await client.call_tool("recall", {"query": "herons", "project": "all"})
            return {tool.name for tool in await client.list_tools()}, found.content[0].text

    names, found = asyncio.run(ask())
    assert "Ana likes" in found and "default user" not in found
    sessions = {"list_sessions", "get_session", "recall_previous_session", "search_sessions"}
    assert names == {"recall", "list_memories", "fit_context"} | sessions


def test_only_the_user_gets_in(offline, serve):
    server = serve()
    http, auth = server.http, server.auth
    assert http.get("/health").json() == {"service": "abhimem", "status": "ok"}
    for route in ROUTES:
        for method in ("GET", "POST"):
            for headers, status in [
                ({}, 401),
                ({"Authorization": auth["Authorization"][:-1]}, 401),
                (auth | {"Host": "evil.example"}, 421),
                (auth | {"Origin": "http://evil.example"}, 403),
                (auth | {"Origin": "http://127.0.0.1:1"}, 403),
            ]:
                assert http.request(method, route, headers=headers).status_code == status
    assert http.post("/mcp", content=b"x" * (17 << 20), headers=auth).status_code == 413
    assert http.post("/hook/prompt", content=b"[" * 99_999, headers=auth).status_code == 400
    link = run("ui", "--no-browser").stdout.strip()
    assert server.settings.bearer() not in link
    assert "HttpOnly" in http.get(link).headers["set-cookie"]
    assert http.get(link).status_code == 401
    assert "default-src 'none'" in http.get("/").headers["content-security-policy"]
    assert http.post("/mcp").status_code == 401  # the cookie opens the page alone
    assert http.post("/act", json={}).status_code == 403


def test_a_sign_in_link_expires(monkeypatch):
    sign_in, later = access.SignIn(), time.time() + access.TICKET_SECONDS + 1
    used, unused = sign_in.ticket(), sign_in.ticket()
    assert sign_in.knows(sign_in.redeem(used))
    monkeypatch.setattr(time, "time", lambda: later)
    assert sign_in.redeem(unused) is None


def test_secrets_are_compared_in_constant_time(monkeypatch):
    monkeypatch.setattr(access.hmac, "compare_digest", lambda *pair: pair)
    assert access.same("a", "b") == (b"a", b"b")


def test_read_only_holds_on_the_page(offline, serve):
    fact, server = offline.remember(PNPM), serve("--read-only")
    sent = {"ids": fact.id, "action": "forget"}
    assert server.http.post("/act", json=sent, headers=server.auth).status_code == 403
    page = server.http.get("/", headers=server.auth).text
    assert PNPM in page and "<button" not in page and offline.list()


def test_binding_beyond_loopback_needs_a_token_that_was_set():
    for command in ("serve", "install"):
        assert "ABHIMEM_TOKEN" in run(command, "--host", "0.0.0.0", code=1).stderr


def test_a_taken_port_is_named_with_its_setting():
    port = int(os.environ["ABHIMEM_PORT"])
    with socket.create_server(("127.0.0.1", port)):
        message = run("serve", code=1).stderr
    assert f"Port {port} is taken" in message and "`port`" in message


@pytest.mark.usefixtures("memory")
def test_files_are_private(home, serve, shop):
    mask = os.umask(0)
    try:
        run("ingest", say(shop, PNPM))
        hook("SessionStart", shop, say(shop))
        serve().call("remember", text="Tag releases.")
    finally:
        os.umask(mask)
    for path in [home / ".abhimem", *(home / ".abhimem").rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
