"""The package's shape: no import cycle, and hooks that load little."""

import ast
import graphlib
import json
import subprocess
import sys

import pytest

from abhimem.cli import base, cli
from tests.helpers import PNPM, ROOT, run

FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "abhimem").rglob("*.py")
}
# What runs in a hook's place: it tells what was loaded, just before the hook would end.
TELLS_ITS_MODULES = """import os, sys
sys.path.append(sys.argv[1])
end = os._exit
os._exit = lambda code: (print(*sys.modules, file=sys.stderr, flush=True), end(code))
from importlib import import_module
hook = import_module("abhimem.tool_hook" if sys.argv[2] == "PreToolUse" else "abhimem.hook")
hook.main(sys.argv[2])"""


def imports_of(file):
    """In functions, and for types alone, too."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module in FILES:
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in FILES else node.module


def test_there_is_no_import_cycle():
    graph = {name: set(imports_of(file)) for name, file in FILES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


def test_no_two_files_share_a_name():
    names = [file.name for file in FILES.values() if not file.name.startswith("__")]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "PreToolUse"])
def test_a_hook_loads_only_the_light_parts_of_the_standard_library(offline, shop, event):
    offline.remember(PNPM, project=shop)
    payload = {"session_id": "s", "cwd": str(shop), "prompt": "Hello", "tool_name": "Bash"}
    payload["tool_input"] = {"command": "echo npm"}
    command = [sys.executable, "-IS", "-c", TELLS_ITS_MODULES, ROOT, event]
    done = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True)
    loaded = set(done.stderr.split())
    assert "abhimem.briefing.briefing" in loaded
    packages = {name.split(".")[0] for name in loaded}
    assert packages <= {
        "abhimem",
        "__main__",
        "tree_sitter",
        "tree_sitter_bash",
        *sys.stdlib_module_names,
    }
    loaded -= {"re"} if event == "PreToolUse" else set()  # the shell's parser imports it
    assert not loaded & {"re", "json", "contextlib", "typing", "pathlib", "abhimem.core.records"}


def test_the_help_has_every_command_in_a_group_and_points_to_recall():
    assert sorted(" ".join(base.GROUPS.values()).split()) == sorted(cli.commands)
    assert "..." not in run("--help").output.partition("Every day:")[2]
    assert "abhimem recall" in run("search", "pnpm", code=2).stderr
