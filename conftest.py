"""Every test, doctests too, runs in a throwaway home with an environment built from scratch."""

import contextlib
import itertools
import os
import pwd
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from abhimem.install import service

OUTSIDE = dict(os.environ)
# The account's own folder, and the one that HOME names: in a container they may differ.
_REAL_HOMES = {Path(pwd.getpwuid(os.getuid()).pw_dir).resolve(), Path.home().resolve()}
_in_test = False
_FIRST_PORT = 20_000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + 500))

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="all the kills and hook calls, not a few")


def _refuse_the_real_home(event, arguments):
    if _in_test and event in ("subprocess.Popen", "os.posix_spawn"):
        given = os.environ if arguments[-1] is None else arguments[-1]
        home = given.get("HOME")
        if not home or Path(home).resolve() in _REAL_HOMES:
            raise RuntimeError(f"{arguments[0]} would run against the real home")
        for name, value in given.items():
            if name.startswith(("CLAUDE_", "ANTHROPIC_", "CODEX_", "OPENAI_")) and len(value) > 1:
                assert OUTSIDE.get(name) != value, f"{name} was inherited"


sys.addaudithook(_refuse_the_real_home)


def _free_port():
    """From this worker's own range: one that the system picks may go to another test meanwhile."""
    for port in _PORTS:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError("no port is free")


@pytest.fixture(autouse=True)
def home(tmp_path):
    """Its path has a space. Ollama is down, and the machine's service manager is out of reach."""
    global _in_test
    folder, tools = tmp_path / "my home", tmp_path / "bin"
    folder.mkdir()
    tools.mkdir()
    for name in ["systemctl", "launchctl"] if sys.platform == "darwin" else ["systemctl"]:
        (tools / name).write_text("#!/bin/sh\nexit 1\n")
        (tools / name).chmod(0o755)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        os.environ.clear()
        os.environ.update(
            HOME=str(folder),
            PATH=os.pathsep.join([str(tools), OUTSIDE["PATH"]]),
            OLLAMA_HOST=f"127.0.0.1:{closed.getsockname()[1]}",
            ABHIMEM_PORT=str(_free_port()),
            OPENBLAS_NUM_THREADS="1",
        )
        _in_test = True
        yield folder
        for lock in tmp_path.rglob("spool/*.lock"):
            if lock.stem in ("server", "worker"):
                service.end(lock.parent.parent, lock.stem)
    _in_test = False
    os.environ.clear()
    os.environ.update(OUTSIDE, PYTEST_CURRENT_TEST="")
