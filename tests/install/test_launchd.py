"""The LaunchAgent, against a launchctl that behaves as its users report, on a clock of our own."""

import os
import plistlib
from types import SimpleNamespace

import pytest

from abhimem.core import files, paths, processes
from abhimem.install import service, steps
from tests.helpers import run

# Each state is a file. `busy` holds the seconds for which a label is not yet released.
LAUNCHCTL = """#!/bin/sh
cd "$(dirname "$0")"
echo "$1" >>calls
[ ! -e no-desktop ] || exit 125
case $1 in
enable) rm -f disabled ;;
bootout) rm loaded || exit 3; echo 12 >busy ;;
bootstrap) for state in busy disabled loaded; do [ ! -e $state ] || exit 5; done; cp "$3" loaded ;;
kickstart) [ -e loaded ] || exit 113 ;;
esac
"""


class Launchd:
    def __init__(self, folder):
        self.folder, self.waited = folder, 0

    def sleep(self, seconds):
        self.waited += seconds
        if (busy := self.folder / "busy").exists() and self.waited >= int(busy.read_text()):
            busy.unlink()

    def install(self):
        """What it asks of launchctl. No server answers here, so each install restarts it."""
        files.remove(self.folder / "calls")
        run("install")
        return (self.folder / "calls").read_text().split()

    def loaded(self):
        return plistlib.loads((self.folder / "loaded").read_bytes())


@pytest.fixture
def launchd(tmp_path, monkeypatch):
    (tool := tmp_path / "bin" / "launchctl").write_text(LAUNCHCTL)
    tool.chmod(0o755)
    fake = Launchd(tool.parent)
    monkeypatch.setattr(
        service, "time", SimpleNamespace(**vars(service.time) | {"sleep": fake.sleep})
    )
    monkeypatch.setattr(steps, "_wait", lambda condition, _: condition())
    monkeypatch.setattr(processes, "start", lambda *_: None)
    return fake


def test_an_unchanged_agent_is_restarted_where_it_is(launchd):
    launchd.install()
    calls = launchd.install()
    assert "kickstart" in calls and "bootout" not in calls and launchd.loaded()


def test_an_unchanged_agent_that_is_not_loaded_is_loaded(launchd):
    launchd.install()
    (launchd.folder / "loaded").unlink()
    launchd.install()
    assert launchd.loaded()


def test_a_changed_agent_is_loaded_once_its_label_is_released(launchd):
    launchd.install()
    older = plistlib.dumps(launchd.loaded() | {"ProcessType": "Background"})
    for file in (service.definition("launchd"), launchd.folder / "loaded"):
        file.write_bytes(older)
    launchd.install()
    assert launchd.loaded()["ProcessType"] == "Interactive"


def test_a_disabled_label_is_enabled(launchd):
    (launchd.folder / "disabled").touch()
    launchd.install()
    assert launchd.loaded()


@pytest.mark.parametrize(("state", "waited"), [("no-desktop", 0), ("busy", 15)])
def test_the_server_runs_detached_if_launchd_will_not_have_it(launchd, state, waited):
    (launchd.folder / state).write_text("1000")
    launchd.install()
    assert files.read_json(paths.install_record(paths.home()))["service"] == "detached"
    assert launchd.waited == waited and not os.path.exists(service.definition("launchd"))
