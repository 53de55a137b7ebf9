"""Codex gets the same hooks and tools, and its files are merged as carefully."""

import json
import os
import plistlib
import subprocess
import sys
import tomllib

import pytest

from abhimem.core import config, files, paths, processes
from abhimem.install import claude_code, codex, doctor, service, upgrade
from tests.helpers import PNPM, hook, run, say, texts
from tests.install.test_install import snapshot

OTHER = {"hooks": [{"type": "command", "command": "other-tool"}]}
CONFIGS = {
    "commented": 'model = "é"  # fast\n\n[mcp_servers.docs]\ncommand = "x"\n\n# Looks\n[tui]\n',
    "windows": '\ufeffmodel = "x"\r\n\r\n[tui]\r\ntheme = "dark"\r\n',
    "no last line break": 'model = "x"',
    "inline": 'mcp_servers = {docs = {command = "x"}}\n',
    "dotted": 'mcp_servers.docs.command = "x"\n',
    "a header in a string": 'notes = """\n[not a table]\n[tui]\n"""\n',
    "only a comment": "# Nothing yet\n",
    "empty": "",
}


@pytest.fixture
def folder(offline, home):
    return home / ".codex"


def install(*flags, code=0):
    return run("install", "--no-service", "--no-backfill", *flags, code=code)


def settings_in(folder):
    return tomllib.loads((folder / "config.toml").read_text("utf-8-sig"))


def trust(folder):
    """Note every hook as Codex does when the person trusts them all."""
    with (folder / "config.toml").open("a") as file:
        file.write("\n[hooks.state]\n")
        for one in codex.Wiring(folder)._all_hooks():
            key = json.dumps(f"{folder}/hooks.json:{one.event}:{one.position}")
            file.write(f'\n[hooks.state.{key}]\ntrusted_hash = "{one.digest()}"\n')


def warnings():
    checks = doctor.at_a_glance(config.load())
    return " ".join(f"{one.name}: {one.detail}" for one in checks if one.state != "ok")


def answer(event, cwd, session="s1", **payload):
    """What Codex gets from the installed hook."""
    claude_code.copy_script(paths.home())
    command = claude_code.lasting_command(paths.home(), event, "codex")
    given = json.dumps({"session_id": session, "cwd": str(cwd), **payload})
    found = json.loads(subprocess.check_output(command, shell=True, input=given.encode()) or "{}")
    return found | found.get("hookSpecificOutput", {})


@pytest.mark.parametrize("name", CONFIGS)
def test_install_twice_then_uninstall_leaves_its_files_as_they_began(folder, home, name):
    files.write(real := home / "dotfiles" / "codex.toml", CONFIGS[name])
    real.chmod(0o640)
    files.write(folder / "hooks.json", json.dumps({"hooks": {"Stop": [OTHER]}}, indent="\t"))
    (folder / "config.toml").symlink_to(real)
    before, theirs = snapshot(folder), settings_in(folder)
    assert f"our hooks to {folder}" in install("--codex", "--dry-run").stdout
    assert snapshot(folder) == before
    install("--codex")
    merged, installed = settings_in(folder), snapshot(folder)
    assert merged["mcp_servers"].pop("abhimem")["tools"] == {"forget": {"approval_mode": "prompt"}}
    assert merged == {"mcp_servers": {}} | theirs and config.load().bearer() not in real.read_text()
    assert name == "inline" or real.read_bytes().startswith(CONFIGS[name].encode())
    assert files.read_json(folder / "hooks.json")["hooks"]["Stop"][0] == OTHER
    install("--codex")
    assert snapshot(folder) == installed
    run("uninstall")
    assert snapshot(folder) == before and (folder / "config.toml").is_symlink()


def test_it_is_wired_only_when_asked_and_then_stays_so(folder, home):
    install()
    assert not folder.exists() and not warnings()
    os.environ["CODEX_HOME"] = str(moved := home / "elsewhere")
    install("--codex")
    agent = plistlib.loads(service.content("launchd", config.load()))
    assert agent["EnvironmentVariables"]["CODEX_HOME"] == os.environ.pop("CODEX_HOME")
    trust(moved)
    assert "trust" not in install("--port", 4321).stdout
    assert ":4321/" in settings_in(moved)["mcp_servers"]["abhimem"]["url"]
    run("uninstall")
    assert not moved.exists() and not folder.exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("hooks.json", "{ // comment\n}"),
        ("hooks.json", '{"hooks": []}'),
        ("config.toml", "model = gpt"),
        ("config.toml", "[a]\nb = 1\nb = 2"),
        ("config.toml", b'name = "Jos\xe9"'),
        ("config.toml", "mcp_servers = 3"),
        ("config.toml", "[[mcp_servers.abhimem]]"),
        ("config.toml", "features = []"),
    ],
)
def test_a_file_that_does_not_parse_changes_nothing_anywhere(home, name, content):
    files.write(home / ".codex" / name, content)
    before = snapshot(home)
    error = install("--codex", code=1).stderr
    assert name in error and "left untouched" in error and snapshot(home) == before
    run("uninstall")
    assert snapshot(home) == before


def test_an_entry_made_by_hand_keeps_its_options_and_comes_back(folder):
    theirs = '[mcp_servers.abhimem]\ncommand = "abhimem"\ntool_timeout_sec = 9  # slow disk\n'
    files.write(folder / "config.toml", theirs)
    install("--codex")
    assert "command" not in settings_in(folder)["mcp_servers"]["abhimem"]
    assert "= 9  # slow disk" in (folder / "config.toml").read_text()
    run("uninstall")
    assert settings_in(folder) == tomllib.loads(theirs)


def test_what_the_user_added_after_ours_keeps_its_comments_and_its_trust(folder):
    install("--codex")
    data = files.read_json(folder / "hooks.json")
    data["hooks"]["Stop"].append(OTHER)
    files.write_json(folder / "hooks.json", data)
    with (folder / "config.toml").open("a") as file:
        file.write("\n# Looks\n[tui]\n")
    trust(folder)
    trusted = settings_in(folder)["hooks"]["state"][f"{folder}/hooks.json:stop:1:0"]
    files.remove(paths.install_record(paths.home()))
    run("uninstall")
    assert files.read_json(folder / "hooks.json") == {"hooks": {"Stop": [OTHER]}}
    state = {f"{folder}/hooks.json:stop:0:0": trusted}
    assert settings_in(folder) == {"tui": {}, "hooks": {"state": state}}
    assert "# Looks\n[tui]" in (folder / "config.toml").read_text()


@pytest.mark.parametrize(
    ("name", "old", "new", "told"),
    [
        ("hooks.json", '"timeout": 3', '"timeout": 2', "until you trust them"),
        ("hooks.json", '"Stop"', '"Other"', "lacks our hook for Stop"),
        ("hooks.json", '{\n  "hooks"', '\ufeff{"hooks"', "without a BOM"),
        ("config.toml", "trusted_hash", "enabled = false\ntrusted_hash", "are off in Codex"),
        ("config.toml", "[hooks.state]", "[features]\nhooks = false", "runs no hooks"),
        ("config.toml", "url =", "enabled = false\nurl =", "`enabled = false`"),
        ("config.toml", "/mcp", "/other", "has no entry"),
        ("config.toml", "url =", "url", "can't be read"),
    ],
)
def test_doctor_warns_until_codex_would_run_it_all(folder, name, old, new, told):
    assert "One step is left" in install("--codex").stdout
    assert "until you trust them" in warnings() and "hooks" not in settings_in(folder)
    trust(folder)
    assert not warnings()
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    assert told in warnings()


def test_an_upgrade_rewrites_only_commands_that_no_longer_work(folder, monkeypatch):
    def upgraded_from(python):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "executable", os.path.join(os.path.dirname(sys.executable), python))
            patch.setattr(service, "program_stamp", lambda: python)
            install("--codex")
        before = snapshot(folder)
        upgrade.mend_hooks(paths.home())
        return before

    assert upgraded_from("python3") == snapshot(folder)
    upgraded_from("python3.0")
    assert not any(b"python3.0" in data for data, _ in snapshot(folder).values())
    assert "lacks" not in warnings()


def test_only_codex_is_sent_allow_and_it_goes_by_its_own_folder(shop, blog):
    os.environ.update(CLAUDE_PROJECT_DIR=str(blog), ABHIMEM_CLIENT="codex")
    call = {"tool_name": "mcp__abhimem__recall", "tool_input": {"query": "q"}}
    found = answer("PreToolUse", shop, **call)
    assert found["updatedInput"] == {"query": "q", "cwd": str(shop), "caller": "s1"}
    assert found["permissionDecision"] == "allow"
    command, given = claude_code.command(paths.home(), "PreToolUse"), json.dumps(call)
    for_claude = subprocess.check_output(command, shell=True, input=given, text=True)
    assert str(blog) in for_claude and "permissionDecision" not in for_claude


def test_a_tool_that_is_told_no_folder_refuses_codex(offline, serve, shop):
    offline.remember(PNPM, project=shop)
    server = serve()
    for headers in (answer("headers", shop), server.auth | {"User-Agent": "codex-mcp-client/1"}):
        server.auth = headers
        assert "/hooks" in server.call("recall", query="pnpm", project="all", fails=True)
        assert "/hooks" in server.call("remember", text="We use tabs.", cwd=".", fails=True)
    assert PNPM in server.call("recall", query="pnpm", cwd=shop)
    server.call("remember", text="The staging host is heron.", cwd=shop)
    assert offline.list()[0].source == "codex"


def test_connecting_starts_a_detached_server_that_is_down(offline, shop):
    files.write_json(paths.install_record(paths.home()), {"service": "detached"})
    assert config.load().bearer() in answer("headers", shop)["Authorization"]
    assert processes.holder(paths.home(), "server")


def test_guards_read_patches_never_ask_and_keep_to_the_sessions_project(offline, shop, blog):
    def decision(cwd, tool, line, session="s1"):
        found = answer("PreToolUse", cwd, session, tool_name=tool, tool_input={"command": line})
        return found.get("permissionDecision")

    fact = offline.remember("The schema is generated.", project=shop)
    run("guard", fact.id, "--path", "db/*.sql", "--strict")
    offline.ingest(say(blog, "never use cp here"))
    for line in ("Update File: db/a.sql", "Delete File: db/a.sql", "Move to: db/a.sql"):
        assert decision(shop, "apply_patch", f"*** Add File: b\n+x\n*** {line}\r\n") == "deny"
    assert not decision(shop, "apply_patch", "*** Add File: b\n+*** Add File: db/a.sql\n")
    answer("SessionStart", shop)
    assert not decision(blog, "Bash", "cp a b") and decision(blog, "Bash", "cp a b", "s2") == "deny"


def test_a_script_does_not_use_up_the_notice_which_names_a_shell_command(offline, home, shop):
    offline.ingest(say(shop, PNPM))
    for source in ("exec", "cli"):
        (file := home / source).write_text(json.dumps({"payload": {"source": source}}))
        found = answer("UserPromptSubmit", shop, source, prompt="Go", transcript_path=str(file))
        assert found["systemMessage"].endswith(f"Undo: abhimem undo {offline.list()[0].id}")


@pytest.mark.parametrize(
    ("name", "others", "is_loaded"),
    [
        ("shop/AGENTS.md", {"shop/CLAUDE.md": "x"}, True),
        ("shop/web/AGENTS.override.md", {}, True),
        (".codex/AGENTS.md", {}, True),
        ("shop/AGENTS.md", {"shop/AGENTS.override.md": "x"}, False),
        ("shop/web/AGENTS.md", {"shop/AGENTS.md": "é" * 17_000}, False),
        ("shop/AGENTS.md", {".codex/config.toml": "project_doc_max_bytes = 9"}, False),
        ("shop/AGENTS.md", {".codex/config.toml": 'projects.x.trust_level = "untrusted"'}, False),
        ("shop/CLAUDE.md", {"shop/AGENTS.md": "@CLAUDE.md"}, False),
        ("shop/.claude/rules/abhimem.md", {}, False),
        ("AGENTS.md", {}, False),
    ],
)
def test_a_fact_is_left_out_only_if_codex_loads_it(offline, home, shop, name, others, is_loaded):
    offline.remember(PNPM, project=shop)
    (shop / "web").mkdir()
    for file, content in {name: f"- {PNPM}\n", **others}.items():
        files.write(home / file, content)
    assert (PNPM in str(answer("SessionStart", shop / "web"))) != is_loaded


def test_a_rollout_gives_its_actions_and_follows_a_resume_elsewhere(offline, home, shop, blog):
    def done(kind, id, **item):
        return "event_msg", {"type": "item_completed", "item": {"type": kind, "id": id, **item}}

    def ran(line, status, **more):
        return done("CommandExecution", line, command=["sh", "-c", line], status=status, **more)

    rows = [("session_meta", {"id": "t", "cwd": str(shop)}), done("UserMessage", "1", content="Go")]
    rows += [ran("make", "failed"), ran("rm x", "declined")]
    rows += [ran("cat diary", "completed", source="user_shell")]
    rows += [done("FileChange", "2", changes={f"{shop}/a.py": {}}, status="completed")]
    rows += [("turn_context", {"cwd": str(blog)}), done("UserMessage", "3", content=PNPM)]
    lines = (json.dumps({"type": kind, "payload": payload}) + "\n" for kind, payload in rows)
    (home / "rollout.jsonl").write_text("".join(lines))
    offline.ingest(home / "rollout.jsonl")
    assert sorted(texts(offline.list(kind="action"))) == ["a.py", "make"]
    assert PNPM in hook("SessionStart", blog) and PNPM not in hook("SessionStart", shop)
