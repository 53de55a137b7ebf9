"""What the commands share: opening the memory, output, and errors without a traceback."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from abhimem.core.context import Context
    from abhimem.core.records import Record, Result, T, Tally

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project = click.option("--project", metavar="DIR", help="A project's folder, or its name.")
CATEGORY_HELP = "preference, task, project, person or general."
KIND = click.Choice(["fact", "message", "action", "all"])
COUNT = click.IntRange(0, 1 << 30)
BUDGET = click.IntRange(20, 1 << 30)
GROUPS = {
    "Every day": "ui recall remember undo forget list briefing sessions",
    "One fact": "why keep dismiss restore edit pin move share guard guards",
    "In and out": "sync ingest export import obsidian exclude fit",
    "Setting up": "install upgrade doctor status demo serve work uninstall",
}


class _Id(click.ParamType[int]):
    name = "id"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        digits = str(value).removeprefix("#")
        if not digits.isdecimal() or len(digits) > 100:
            self.fail(f"{value!r} is not an id. Give a number that `abhimem list` shows.")
        return int(digits)


ID = _Id()


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in GROUPS.items():
            lines = [(name, self.commands[name].get_short_help_str(200)) for name in names.split()]
            with formatter.section(heading):
                formatter.write_dl(lines)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in ("search", "find") and not ctx.resilient_parsing:
            ctx.fail(f"No such command {cmd_name!r}. To search, run `abhimem recall WORDS`.")
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        from abhimem.core.errors import AbhimemError

        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (AbhimemError, OSError) as error:
            from abhimem.core import logs
            from abhimem.text.escape import printable

            raise click.ClickException(printable(logs.describe(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="abhimem")
def cli() -> None:
    """A local memory for Claude Code."""


@contextlib.contextmanager
def opened() -> Iterator[Context]:
    from abhimem.briefing import publish

    with publish.opened() as context:
        yield context
        warn(*context.close())


def after_warning(result: Result[T]) -> T:
    """What a job gave, once its warnings are shown."""
    warn(*result.warnings)
    return result.value


def say(text: str) -> None:
    from abhimem.text.escape import printable

    if text:
        click.echo(printable(text))


def warn(*messages: str) -> None:
    from abhimem.text.escape import printable

    for message in dict.fromkeys(messages):
        click.echo(printable(message), err=True)


def show(as_json: bool, data: object, text: str) -> None:
    import json

    if as_json:
        click.echo(json.dumps(data, indent=2))
    else:
        say(text)


def dicts(records: Iterable[Record]) -> list[dict[str, Any]]:
    return [record.as_dict() for record in records]


def conclude(as_json: bool, tally: Tally, text: str) -> None:
    """Report a run. Anything left undone makes it a failure."""
    warn(*tally.warnings, *tally.problems)
    show(as_json, vars(tally), text)
    if tally.problems:
        raise SystemExit(1)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal. Anywhere else, a line for each quarter of a long job."""
    last: tuple[str, int] | None = None
    on_terminal = sys.stderr.isatty()

    def update(label: str, done: int, total: int) -> None:
        nonlocal last
        share = min(1, done / max(total, 1))
        step = label, int(share * (100 if on_terminal else 4))
        if step != last and on_terminal:
            click.echo(
                f"\r{label} [{'#' * int(30 * share):30}] {share:4.0%}\x1b[K", nl=False, err=True
            )
        elif step != last and total > 20:
            click.echo(f"{label}: {share:.0%}", err=True)
        last = step

    try:
        yield update
    finally:
        if last and on_terminal:
            click.echo(err=True)


def here() -> str | None:
    with contextlib.suppress(FileNotFoundError):  # the folder may have been deleted
        return os.getcwd()
    return None
