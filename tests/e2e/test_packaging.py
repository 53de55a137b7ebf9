"""Each way of getting the package, run outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from abhimem.core import files, paths, processes
from abhimem.install import claude_code, service
from tests.helpers import PNPM, ROOT, eventually, git, repository, say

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
    shell(command, "uninstall")
    assert "deleted" in shell(command, "uninstall", "--purge")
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


def release(clone):
    """A newer one, whose command says something else."""
    for name, old, new in (
        ("CHANGELOG.md", "## ", "## Next\n\n- It hums.\n\n## "),
        ("abhimem/cli/setup_commands.py", "Show the whole loop", "Hum the whole loop"),
        ("pyproject.toml", 'version = "1.0.0"', 'version = "1.1.0"'),
    ):
        (clone / name).write_text((clone / name).read_text().replace(old, new, 1))
    git(clone, "commit", "--all", "-m", "next")


@pytest.mark.parametrize("way", ["uvx from git", "script from a wheel", "deleted clone", "uv tool"])
def test_one_command_installs_with_the_pins_and_upgrade_goes_back_there(clone, home, way):
    def wheel():
        shell(UV, "build", "--wheel", "--out-dir", home / "wheels", cwd=clone)
        return max(home.glob("wheels/*.whl"))

    (home.parent / "bin" / "uv").symlink_to(UV)
    os.environ.update(UV_CACHE_DIR=str(home.parent / "uv"), UV_PYTHON=sys.executable)
    command, flags = home / ".local" / "bin" / "abhimem", ("--no-service", "--no-pull")
    pin = "idna==3.20"  # which no resolver would choose today
    pins = re.sub(r"(?m)^idna==\S+", pin, (clone / "constraints.txt").read_text())
    (clone / "constraints.txt").write_text(pins)
    git(clone, "commit", "--all", "-m", "pin")
    if way == "uvx from git":
        shell(UV, "tool", "run", "--from", f"git+{clone.as_uri()}", "abhimem", "install", *flags)
    elif way == "script from a wheel":
        shell("sh", shutil.copy(clone / "install.sh", home), "--from", wheel(), *flags)
    else:
        git(home, "clone", clone, own := home / "my clone")
        if way == "uv tool":
            shell(UV, "tool", "install", "-c", "constraints.txt", ".", cwd=own)
            shell(command, "install", *flags)
        else:
            shell(own / "install.sh", *flags)
            shutil.rmtree(own)
    python = command.resolve().with_name("python")
    assert pin in shell(UV, "pip", "freeze", "--python", python)
    release(clone)
    if "wheel" in way:
        wheel()
    said = shell(command, "upgrade")
    assert said.endswith("\n\n## Next\n- It hums.\n") and "server was not started" in said
    assert "Hum the whole" in shell(command, "--help")
    assert pin in shell(UV, "pip", "freeze", "--python", python)
    shutil.rmtree(home.parent / "uv")
    assert "Memory is being kept" in shell(command, "doctor")


@pytest.fixture
def another_python(need):
    """From beside this one, where pyenv and uv keep theirs, or from the usual folders."""
    beside = map(str, Path(sys.base_prefix).parent.glob("*/bin"))
    folders = os.pathsep.join([*beside, "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"])
    names = [f"python3.{minor}" for minor in range(11, 16) if minor != sys.version_info.minor]
    found = [path for name in names if (path := shutil.which(name, path=folders))]
    return need(found, "it needs a second version of Python")[-1]


def test_the_hooks_outlive_a_change_of_python_and_tell_of_its_loss(
    another_python, clone, home, shop
):
    def hook(event, **payload):
        settings = files.read_json(claude_code.settings_path())
        (command,) = claude_code.installed_commands(settings, event)
        return service.run_hook(command, {}, {"session_id": "s", "cwd": str(shop), **payload})

    os.environ.update(ABHIMEM_EXTRACT_MODEL="none", ABHIMEM_EMBED_MODEL="none")
    shell(UV, "tool", "install", "--python", sys.executable, clone)
    shell(home / ".local" / "bin" / "abhimem", "install", "--no-service")
    old_folder = f"python3.{sys.version_info.minor}/"
    assert old_folder in claude_code.script_copy(paths.home()).read_text()
    shell(UV, "tool", "upgrade", "--python", another_python, "abhimem")
    hook("Stop", transcript_path=str(say(shop, PNPM)))
    eventually(lambda: "pnpm" in hook("SessionStart"), 120)
    assert old_folder not in claude_code.script_copy(paths.home()).read_text()
    shell(UV, "tool", "uninstall", "abhimem")
    assert "has gone" in json.loads(hook("SessionStart"))["systemMessage"]
