"""The `abhimem` command. Heavy modules are imported inside the commands that need them."""

from abhimem.cli import data_commands, fact_commands, search_commands, setup_commands
from abhimem.cli.base import cli

for _module in (
    fact_commands,
    fact_commands,
    fact_commands,
    search_commands,
    data_commands,
    setup_commands,
):
    for _command in _module.COMMANDS:
        cli.add_command(_command)


def main() -> None:
    cli(prog_name="abhimem")
