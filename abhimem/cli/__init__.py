"""The `abhimem` command. Heavy modules are imported inside the commands that need them."""

import os

from abhimem.cli import data_commands, fact_commands, search_commands, setup_commands
from abhimem.cli.base import cli
from abhimem.core import processes

__all__ = ["cli", "data_commands", "fact_commands", "main", "search_commands", "setup_commands"]


def main() -> None:
    os.environ.update(processes.ONE_CORE)
    cli(prog_name="abhimem")
