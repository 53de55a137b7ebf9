"""What the first release installed goes on working when only the package is upgraded."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from abhimem import config
from abhimem.home import files, paths, processes
from abhimem.install import service
from tests.helpers import PNPM, ROOT, eventually, hook, say, worker_is_done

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
