"""What was installed goes on working when the package is upgraded or moved, or says why not."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import venv

import pytest

from abhimem.core import config, files, paths, processes
from abhimem.install import claude_code, service, upgrade
from tests.helpers import PNPM, ROOT, eventually, hook, run, say, worker_is_done

# As that release wrote them into Claude Code's settings, and into the LaunchAgent or the unit.
HOOK = (
    "/bin/sh {site}/abhimem/bundled/hooks/abhimem-hook.sh {python} {site} {event}"
    " 2>/dev/null || true"
)
SERVICE = [sys.executable, "-E", "-P", "-m", "abhimem.server"]


@pytest.fixture
def old_hook(tmp_path):
    """Runs that command against today's package, laid out as a wheel lays it out."""
    site = tmp_path / "site"
    shutil.copytree(ROOT / "abhimem", site / "abhimem", copy_function=os.symlink)
    shutil.copytree(ROOT / "hooks", site / "abhimem" / "bundled" / "hooks")

    def call(event, **payload):
        command = HOOK.format(
            site=shlex.quote(str(site)), python=shlex.quote(sys.executable), event=event
        )
        return subprocess.check_output(command, shell=True, input=json.dumps(payload), text=True)

    return call


def test_its_hooks_and_its_service_capture_brief_and_recall(offline, shop, old_hook):
    old_hook("Stop", session_id="one", cwd=str(shop), transcript_path=str(say(shop, PNPM)))
    assert eventually(lambda: "pnpm" in old_hook("SessionStart", session_id="two", cwd=str(shop)))
    assert config.load().bearer() in old_hook("headers")
    with subprocess.Popen(SERVICE) as server:
        try:
            prompt = {"session_id": "three", "cwd": str(shop), "prompt": "pnpm or npm in this repo"}
            assert eventually(lambda: "never npm" in old_hook("UserPromptSubmit", **prompt))
        finally:
            server.kill()


def test_a_server_that_was_running_is_restarted_once(offline, shop):
    files.write_json(paths.install_record(paths.home()), {"service": "detached", "version": "1"})
    processes.start(paths.home(), "server")
    before = processes.holder(paths.home(), "server")
    hook("Stop", shop, say(shop, PNPM))
    eventually(lambda: processes.holder(paths.home(), "server") not in (None, 0, before))
    eventually(worker_is_done)
    after = processes.holder(paths.home(), "server")
    service.restart_after_upgrade(paths.home(), paths.home())
    assert processes.holder(paths.home(), "server") == after


@pytest.mark.parametrize(
    ("kind", "tool", "asked"),
    [("launchd", "launchctl", "kickstart -k gui/"), ("systemd", "systemctl", "--user restart")],
)
def test_a_service_manager_is_asked_to_restart_it(tmp_path, kind, tool, asked):
    (fake := tmp_path / "bin" / tool).write_text(f'#!/bin/sh\necho "$@" >>"{tmp_path}/calls"\n')
    fake.chmod(0o755)
    files.write_json(paths.install_record(paths.home()), {"service": kind})
    for _ in range(2):
        service.restart_after_upgrade(paths.home(), paths.home())
    (call,) = (tmp_path / "calls").read_text().splitlines()
    assert call.startswith(asked)


def claude_files():
    return [claude_code.settings_path(), claude_code.state_path()]


def commands():
    """What Claude Code would run, by event."""
    hooks, state = map(files.read_json, claude_files())
    found = {event: groups[-1]["hooks"][0]["command"] for event, groups in hooks["hooks"].items()}
    return found | {"headers": state["mcpServers"]["abhimem"]["headersHelper"]}


@pytest.fixture
def environment(offline, tmp_path, monkeypatch):
    """Installed from an environment of its own, which has all that a hook needs."""
    venv.create(folder := tmp_path / "tool", symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    # Under another Python's name, so that the environment's own does not know of it.
    package = folder / "lib" / "python3.0" / "site-packages" / "abhimem"
    shutil.copytree(ROOT / "abhimem", package, copy_function=os.symlink)
    shutil.copytree(ROOT / "hooks", package / "bundled" / "hooks")
    shutil.copytree(ROOT / "skills", package / "bundled" / "skills")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(folder / "bin" / "python"))
        patch.setattr(paths, "package", lambda: str(package))
        run("install", "--no-service")
    return folder, package, site


def test_the_hooks_follow_the_package_to_another_pythons_folder(offline, environment):
    _, package, site = environment
    offline.remember(PNPM)
    package.rename(site / "abhimem")
    assert "pnpm" in service.run_hook(commands()["SessionStart"], {}, {"cwd": "/"})
    assert config.load().bearer() in service.run_hook(commands()["headers"], {}, {})
    assert upgrade.missing_program() is None


@pytest.mark.parametrize("part", ["python", "package", "script"])
def test_only_a_sessions_start_tells_that_the_program_has_gone(home, environment, part):
    folder, package, _ = environment
    assert upgrade.missing_program() is None
    assert service.run_hook(commands()["SessionStart"], {}, {"cwd": "/"}) == ""
    script = home / ".abhimem" / "abhimem-hook.sh"
    gone = {"python": folder / "bin" / "python", "package": package, "script": script}[part]
    gone.rename(gone.with_name("elsewhere"))
    for event, command in commands().items():
        done = subprocess.run(command, shell=True, input=b"{}", capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        if event == "SessionStart" and part != "script":  # without it, abhimem was never here
            assert "install.sh" in json.loads(done.stdout)["systemMessage"]
        else:
            assert not done.stdout
    assert str(gone) in upgrade.missing_program()


@pytest.mark.parametrize("memory", [".abhimem", "my memory"])
def test_one_settings_file_serves_two_homes_and_is_silent_in_a_third(offline, machines, memory):
    def go_to(name):
        os.environ["ABHIMEM_HOME"] = str(machines(name) / memory)

    texts = set()
    for name in ("laptop", "desktop"):
        go_to(name)
        run("install", "--no-service")
        run("remember", f"I am at the {name}.")
        texts.add(claude_code.settings_path().read_text())
    assert len(texts) == 1
    synced = commands()
    for name in ("laptop", "desktop"):
        go_to(name)
        del os.environ["ABHIMEM_HOME"]
        assert f"at the {name}" in service.run_hook(synced["SessionStart"], {}, {"cwd": "/"})
    bare = machines("box")
    for command in synced.values():
        done = subprocess.run(command, shell=True, input=b"{}", capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(bare.iterdir())


def test_a_command_that_ended_in_a_notice_is_still_ours():
    old = HOOK.format(site="/gone", python="/gone/python", event="SessionStart")
    start = old.removesuffix("true")
    assert claude_code.Call.parse(start + """echo '{"systemMessage": "abhimem is off: gone."}'""")
    assert not claude_code.Call.parse(start + "echo mine")


@pytest.fixture
def first_release(offline):
    """Puts that release's commands in place of today's, and returns today's."""
    run("install", "--no-service")
    today = commands()
    for file in claude_files():
        text = file.read_text()
        for event, command in today.items():
            old = HOOK.format(site="/gone", python=shlex.quote(sys.executable), event=event)
            text = text.replace(json.dumps(command), json.dumps(old))
        file.write_text(text)
    claude_code.script_copy(paths.home()).unlink()
    record = paths.install_record(paths.home())
    files.write_json(record, {"files": files.read_json(record)["files"]})
    return today


@pytest.mark.parametrize("name", ["worker", "server"])
def test_its_commands_are_rewritten_by_the_worker_or_the_server(first_release, name):
    assert "/gone" in upgrade.missing_program()
    processes.start(paths.home(), name)
    eventually(lambda: commands() == first_release)
    assert upgrade.missing_program() is None


def test_rewriting_keeps_all_that_the_user_changed(first_release):
    file = claude_code.settings_path()
    data = files.read_json(file)
    ours = {event: groups[0]["hooks"][0] for event, groups in data["hooks"].items()}
    del data["hooks"]["UserPromptSubmit"], data["permissions"]
    data["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "other-tool"}]})
    ours["Stop"]["timeout"] = 9
    ours["PreCompact"]["command"] = f"nice {ours['PreCompact']['command']}"
    ours["PreToolUse"]["command"] += "; other-tool"
    ours["SessionEnd"]["command"] = f"ABHIMEM_HOME=/another {ours['SessionEnd']['command']}"
    ours["StopFailure"]["command"] = HOOK.format(site="/b", python="/b/python", event="StopFailure")
    file.write_text(json.dumps(data, indent="\t"))
    claude_code.state_path().write_text("{}")
    upgrade.mend_hooks(paths.home())
    for event in ("Stop", "SessionStart", "SubagentStart"):
        ours[event]["command"] = first_release[event]
    assert file.read_text() == json.dumps(data, indent="\t")
    assert claude_code.state_path().read_text() == "{}"


def test_nothing_is_rewritten_while_a_file_does_not_parse(first_release):
    file = claude_code.state_path()
    whole = file.read_text()
    file.write_text(whole[:-5])
    upgrade.mend_hooks(paths.home())
    assert file.read_text() == whole[:-5]
    file.write_text(whole)
    upgrade.mend_hooks(paths.home())
    assert commands() == first_release
