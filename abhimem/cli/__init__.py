"""The `abhimem` command. Heavy modules are imported inside the commands that need them."""

from abhimem.cli import data, facts, guards, move, search, setup
from abhimem.cli.base import cli

for _module in (facts, guards, move, search, data, setup):
    for _command in _module.COMMANDS:
        cli.add_command(_command)


def main() -> None:
    cli(prog_name="abhimem")
