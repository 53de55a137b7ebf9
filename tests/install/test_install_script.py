"""install.sh's choices, with fakes for uv and for what a Mac has. tests/e2e runs it for real."""

import os
import subprocess
import sys
import tomllib

import pytest
from packaging.specifiers import SpecifierSet

from tests.helpers import ROOT

ACCEPTED = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
# As the real one does, it runs each Python on PATH, and patches one that it has downloaded.
UV = """
echo "$@" >>"$HOME/calls"
case $1 in
venv) python3 -V; install_name_tool; exit 0 ;;
pip) echo "$UV_SAYS" >&2; exit 1 ;;
esac
"""


def program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def install(tmp_path, home):
    """Goes as far as `uv pip install`, which fails with these words."""
    program(tmp_path / "bin" / "uv", UV)
    for tool in ("python3", "install_name_tool"):
        program(tmp_path / "usr-bin" / tool, f'echo {tool} >>"$HOME/run"; exit 1')
    os.environ["PATH"] = f"{tmp_path}/usr-bin:{tmp_path}/bin:/usr/bin:/bin"

    def run(words="error"):
        environment = os.environ | {"UV_SAYS": words}
        done = subprocess.run(ROOT / "install.sh", env=environment, capture_output=True, text=True)
        assert done.returncode == 1
        return done.stderr, (home / "calls").read_text()

    return run


def test_it_asks_for_an_accepted_python_and_for_wheels_only(install):
    _, calls = install()
    assert f"--python cpython{ACCEPTED} " in calls and "--only-binary :all:" in calls


@pytest.mark.parametrize("minor", [10, 11, 15, 16])
def test_an_environment_is_kept_only_if_its_python_is_accepted(install, home, minor):
    posing = f"import sys; sys.version_info = (3, {minor}, 1)"
    python = home / ".local" / "share" / "abhimem" / "venv" / "bin" / "python"
    program(python, f'exec "{sys.executable}" -S -c "{posing}; $2"')
    install()
    assert python.exists() == (f"3.{minor}.1" in SpecifierSet(ACCEPTED))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("cause: Because numpy==2.4.6 has no usable wheels", "no wheel for Python"),
        ("error: Failed to fetch: the index", "Check the network"),
        ("cause: Failed to download `numpy`\ncause: No space left on device", "disk is full"),
        ("error: Permission denied", "uv's reason is above"),
    ],
)
def test_a_failure_names_its_cause(install, words, cause):
    said, _ = install(words)
    assert words in said and cause in said.splitlines()[-1]


@pytest.mark.parametrize("has_developer_tools", [True, False])
def test_a_macs_stubs_are_never_run(install, tmp_path, home, has_developer_tools):
    program(tmp_path / "usr-bin" / "xcode-select", "exit 0" if has_developer_tools else "exit 2")
    if not has_developer_tools:  # nor uv, whose installer then comes from a fake curl
        uv = (tmp_path / "bin" / "uv").rename(tmp_path / "uv")
        script = f'mkdir "$UV_UNMANAGED_INSTALL" && cp "{uv}" "$UV_UNMANAGED_INSTALL"'
        program(tmp_path / "bin" / "curl", f"echo '{script}'")
        program(tmp_path / "bin" / "python3", "exit 1")  # hides this machine's
    assert "pip install" in install()[1]
    assert (home / "run").exists() == has_developer_tools
