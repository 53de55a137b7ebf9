"""Each way of getting the package, run outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from abhimem.home import paths, processes
from tests.helpers import ROOT, git, repository

UV = Path(sys.executable).with_name("uv")


def shell(*command, cwd="/"):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(home, network):
    copy = shutil.copytree(
        ROOT, home / "the clone", ignore=shutil.ignore_patterns(".*", "__pycache__", "tests")
    )
    git(repository(copy), "add", ".")
    git(copy, "commit", "-m", "all")
    return copy


def test_install_sh_upgrades_outlives_its_clone_and_leaves_no_trace(clone, home):
    (home.parent / "bin" / "python3").symlink_to(Path(sys.executable).resolve())
    os.environ["PATH"] = f"{home.parent / 'bin'}:/usr/bin:/bin"  # with no uv on it
    command = home / ".local" / "bin" / "abhimem"
    assert "Server: running" in shell(clone / "install.sh", "--no-pull")
    before = processes.holder(paths.home(), "server")
    with (clone / "abhimem" / "errors.py").open("a") as file:
        file.write("# a new version\n")
    shell(clone / "install.sh", "--no-pull")
    assert processes.holder(paths.home(), "server") not in (None, before)
    shutil.rmtree(clone)
    assert "Memory is being kept" in shell(command, "doctor")
    shell(command, "uninstall", "--purge")
    assert not [path for path in home.rglob("*") if not path.is_dir()]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_a_wheel_and_a_tool_install_from_git_both_work(clone, home, way):
    source = f"git+{clone.as_uri()}"
    if way == "wheel":
        shell(UV, "build", "--wheel", cwd=clone)
        (source,) = clone.glob("dist/*.whl")
    shell(UV, "tool", "install", "--python", sys.executable, source)
    shutil.rmtree(clone)
    command = home / ".local" / "bin" / "abhimem"
    assert "Server: running" in shell(command, "install")
    assert "pnpm" in shell(command, "demo").split("<remembered-notes>")[1]
