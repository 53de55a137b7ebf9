"""Installing, checking and uninstalling."""

import json
import os
import plistlib
import shutil
import signal
import socket
import stat
import sys
from contextlib import nullcontext

import pytest

from abhimem import Memory
from abhimem.core import config, files, paths, processes
from abhimem.install import service, steps
from abhimem.learn import catch_up
from tests.helpers import PNPM, eventually, hook, opened, run, run_json, say, texts

THEIRS = {
    "model": "é",
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "other-tool"}]}],
        "PreCompact": [],
    },
    "permissions": {"allow": ["Bash(ls)", "mcp__abhimem__recall"]},
}


def snapshot(home):
    return {p: (p.read_bytes(), p.stat().st_mode) for p in home.rglob("*") if p.is_file()}


@pytest.fixture
def recording(tmp_path, monkeypatch):
    """A service manager that only writes down what it is asked."""

    def make(name):
        (tool := tmp_path / "bin" / name).write_text(f'#!/bin/sh\necho "$@" >>"{tmp_path}/calls"\n')
        tool.chmod(0o755)
        return lambda: (tmp_path / "calls").read_text().splitlines()

    monkeypatch.setattr(steps, "_wait", lambda condition, _: condition())
    return make


def test_install_twice_then_uninstall_leaves_the_users_files_as_they_began(home, ollama):
    (home / ".claude").mkdir()
    (real := home / "dotfiles.json").write_text(
        json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    )
    real.chmod(0o640)
    (home / ".claude" / "settings.json").symlink_to(real)
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"other": {"command": "x"}}}))
    before, ollama.models = snapshot(home), set()
    assert "Would add our hooks" in run("install", "--dry-run").stdout and snapshot(home) == before
    run("install", "--no-service")
    assert [body["model"] for body in ollama.sent("pull")] == ["nomic-embed-text", "llama3.2:3b"]
    merged, installed = json.loads(real.read_text()), snapshot(home)
    assert (
        merged["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
        and len(merged["hooks"]["Stop"]) == 2
    )
    assert "mcp__abhimem__forget" not in merged["permissions"]["allow"]
    assert config.load().bearer() not in (home / ".claude.json").read_text()
    assert ollama.host in (home / ".abhimem" / "config.toml").read_text()
    run("install", "--no-service")
    assert snapshot(home) == installed
    run("remember", PNPM)
    run("uninstall")
    assert run_json("list") and (home / ".claude" / "settings.json").is_symlink()
    run("uninstall", "--purge")
    assert snapshot(home) == before and stat.S_IMODE(real.stat().st_mode) == 0o640


def test_a_fresh_home_ends_empty_and_claude_config_dir_is_honoured(home):
    os.environ["CLAUDE_CONFIG_DIR"] = str(home / "elsewhere")
    assert "classifier picks the facts" in run("install", "--no-service").stdout
    assert sorted(os.listdir(home / "elsewhere")) == [".claude.json", "settings.json", "skills"]
    del os.environ["CLAUDE_CONFIG_DIR"]
    run("uninstall", "--purge")
    assert not os.listdir(home)


def test_purge_deletes_only_our_files(home):
    os.environ["ABHIMEM_HOME"] = str(home)
    files.write(home / "projects" / "thesis-20260101" / "draft", "mine")
    files.write(home / "profiles" / "browser" / "cookies", "mine")
    before = snapshot(home)
    run("remember", PNPM, "--project", home)
    run("uninstall", "--purge")
    assert snapshot(home) == before


@pytest.mark.parametrize(
    "content",
    ["{ // comment\n}", "[]", '{"hooks": {"Stop": 3}}', '{"a": "José'.encode() + b'\xff"}'],
)
def test_a_settings_file_that_does_not_parse_is_left_untouched(home, content):
    files.write(home / ".claude" / "settings.json", content)
    before = snapshot(home)
    assert "settings.json can't be read" in run("install", code=1).stderr
    assert snapshot(home) == before


def test_a_launch_agent_takes_over_from_the_originals(home, recording):
    calls, domain = recording("launchctl"), f"gui/{os.getuid()}"
    files.write(service.original_agent(), "old")
    old_hook = {"type": "command", "command": "python3 ~/.claude/hooks/extract-memories.py"}
    files.write_json(
        home / ".claude" / "settings.json", {"hooks": {"Stop": [{"hooks": [old_hook]}]}}
    )
    run("install")
    (file,) = (home / "Library" / "LaunchAgents").iterdir()
    agent = plistlib.loads(file.read_bytes())
    assert (
        agent["ProgramArguments"][0] == sys.executable
        and agent["ProgramArguments"][-1] == "abhimem.server"
    )
    assert agent["KeepAlive"] is True and agent["ProcessType"] == "Interactive"
    assert calls() == [
        f"bootout {domain}/com.abhiram.abhimem",
        f"enable {domain}/{agent['Label']}",
        f"bootstrap {domain} {file}",
    ]
    assert "extract-memories" not in (home / ".claude" / "settings.json").read_text()
    run("uninstall")
    assert calls()[-1] == f"bootout {domain}/{agent['Label']}" and not file.exists()


@pytest.mark.skipif(sys.platform == "darwin", reason="launchd comes first")
def test_a_systemd_unit(home, recording):
    calls = recording("systemctl")
    run("install")
    unit = home / ".config" / "systemd" / "user" / "abhimem.service"
    assert f'ExecStart="{sys.executable}" ' in unit.read_text()
    assert f'"ABHIMEM_HOME={home}/.abhimem"' in unit.read_text()
    assert "Nice=" not in unit.read_text()
    assert "--user enable --now abhimem.service" in calls()
    run("uninstall")
    assert "--user disable --now abhimem.service" in calls() and not unit.exists()


def test_a_detached_server_is_restarted_checked_and_stopped(home, ollama):
    settings = config.load()
    assert "Server: running" in run("install").stdout
    first = processes.holder(paths.home(), "server")
    run("install")
    assert processes.holder(paths.home(), "server") == first
    checks = {check["name"]: check["state"] for check in run_json("doctor")}
    links = [
        "database",
        "hook",
        "worker",
        "Ollama",
        "extractor",
        "embedder",
        "server",
        "token",
        "MCP entry",
        "server's access",
        "git",
        "skill",
        "vault",
    ]
    assert checks == dict.fromkeys(links, "ok") and not (home / ".abhimem" / "profiles").exists()
    os.kill(first, signal.SIGKILL)
    eventually(lambda: processes.holder(paths.home(), "server") is None)
    hook("SessionStart")
    eventually(lambda: service.is_ours(settings))
    run("uninstall")
    assert not service.is_taken(settings)


def test_doctor_tries_the_installed_hook_for_real(home):
    assert "FAIL  hook" in run("doctor", code=1).stdout
    run("install", "--no-service")
    file = home / ".abhimem" / "abhimem-hook.sh"
    file.write_text(file.read_text().replace(sys.executable, "/gone/python"))
    report = run("doctor", code=1).stdout
    assert "/gone/python has gone. Run `abhimem install`" in report and "ollama serve" in report
    assert "has gone" in run_json("status")["problems"]["hooks"]
    file.write_text(file.read_text().replace("/gone/python", shutil.which("true")))
    assert "hands nothing over. Run `abhimem install`" in run("doctor", code=1).stdout


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", int(os.environ["ABHIMEM_PORT"]))):
        assert f"Port {os.environ['ABHIMEM_PORT']} is taken" in run("install", code=1).stdout


@pytest.mark.parametrize("answer", [True, False, None])
def test_the_backfill_and_the_vault_are_asked_about_on_a_terminal(home, shop, answer):
    say(shop, PNPM)
    (vault := home / "Documents" / "Obsidian Vault").mkdir(parents=True)
    said, ask = [], None if answer is None else lambda *_: answer
    installer = steps.Installer({}, said.append, ask, nullcontext)
    assert installer.install(service=False, pull=False, backfill=True, dry_run=False)
    assert "will be archived" in "".join(said) and (str(shop) in "".join(said)) == (
        answer is not None
    )
    with Memory() as memory:
        catch_up.work(opened())
        assert texts(memory.list()) == ([] if answer is False else [PNPM])
    assert (vault / "Claude Memory.md").exists() == bool(answer)


def test_no_backfill_declines(shop):
    say(shop, PNPM)
    run("install", "--no-service", "--no-backfill")
    assert run_json("work")["messages"] == 0


def test_the_demo_needs_nothing_and_touches_nothing(home):
    shown = run("demo").stdout
    assert "] Deploys go out on Thursdays." in shown
    assert "never npm" in shown.partition("Stopped by a rule")[2]
    briefing = shown[shown.index("<remembered-notes>") : shown.index("</remembered-notes>")]
    assert "pnpm" in briefing and "MySQL" in briefing and "is Postgres" not in briefing
    assert "200 ms" in shown.split("recall(")[1] and not os.listdir(home)
