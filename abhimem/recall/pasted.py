"""Telling a pasted log from something that was said."""

from abhimem.core.records import Record
from abhimem.extract.machine_lines import is_machine_line

_FEWEST_LINES, _READ_CHARS = 3, 3000


def is_log(message: Record) -> bool:
    """Whether it is a prompt in which most lines are a program's."""
    if message.role != "user":
        return False
    lines = [line for line in message.text[:_READ_CHARS].splitlines() if line.strip()]
    return sum(map(is_machine_line, lines)) >= max(_FEWEST_LINES, len(lines) / 2)
