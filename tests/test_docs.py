"""The docs name everything that there is, and their examples run."""

import asyncio
import re
import shlex

from abhimem import Memory
from abhimem.cli import cli
from abhimem.core import settings
from abhimem.core.context import Context
from abhimem.core.settings import Settings
from abhimem.install import claude_code
from abhimem.server import tools
from tests.helpers import ROOT, run

REFERENCE = (ROOT / "docs" / "reference.md").read_text()


def test_every_command_and_flag_is_in_the_reference():
    for name, command in cli.commands.items():
        (row,) = re.findall(rf"(?m)^\| (?:`[^`]+`, )*`{name}[ `].*", REFERENCE.split("## MCP")[0])
        flags = {flag for option in command.params for flag in option.opts if flag.startswith("--")}
        assert all(flag in row for flag in flags - {"--json"}), name


def test_every_tool_is_in_the_reference_and_allowed_but_forget():
    offered = asyncio.run(tools.build(Context, read_only=False).list_tools())
    for tool in offered:
        (row,) = re.findall(rf"(?m)^\|[^|]*`{tool.name}`.*", REFERENCE.split("## ")[2])
        assert all(
            f"`{name}`" in row for name in tool.parameters["properties"].keys() - {"cwd", "caller"}
        )
    assert {f"mcp__abhimem__{t.name}" for t in offered if t.name != "forget"} == set(
        claude_code.ALLOWED
    )


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "settings.md").read_text()
    assert settings.ACCEPTED.keys() == Settings.__annotations__.keys()
    assert all(f"`{key}`" in page for key in settings.ACCEPTED)


def test_memory_has_the_documented_methods_and_no_others():
    documented = re.findall(r"`(\w+)\(", REFERENCE.split("| Method |")[1].split("## ")[0])
    with Memory() as memory:
        assert {name for name in dir(memory) if not name.startswith("_")} == set(documented)


def test_the_examples_run(capsys):
    exec(REFERENCE.split("```python")[1].split("```")[0])
    assert "Thursdays" in capsys.readouterr().out
    lines = re.findall(
        r"(?m)^abhimem ((?:recall|briefing|uninstall)[^#\n]*)", (ROOT / "README.md").read_text()
    )
    assert len([run(*shlex.split(line)) for line in lines]) == 3


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), target
