"""The programs that a shell command would run, each with its arguments and its folder."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

from abhimem.core.light import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from tree_sitter import Node

_UNKNOWN = "$"  # stands for what only the running shell could tell
_REDIRECT, _WRITING = ">", (">", ">>", "&>", "&>>", ">|")
_HERE_DOCUMENT = r"""(?s)<<-?[ ]*(['"]?)(\w+)\1([^\n]*)\n.*?(?<=\n)\s*\2(?=\n|$)"""
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_INTERPRETERS = ("python", "py", "node", "ruby", "php", "tsx", "source", ".", *_SHELLS)
# Those that run the rest of their line, each with its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "nice": "-n",
    "timeout": "-s -k --signal --kill-after",
    "xargs": "-I -n -P -L -d -E -s -a",
    "watch": "-n --interval",
    "dotenv": "-e -c",
    "npx": "-p --package",
    "uvx": "--from --with --python -p",
    "uv run": "--with --python -p --project --directory --extra --group --package --env-file",
    **dict.fromkeys("time nohup exec command setsid stdbuf caffeinate xcrun corepack".split(), ""),
    **dict.fromkeys("cross-env bunx pnpx rtk".split(), ""),
    "rtk proxy": "",
    **{f"{tool} run": "" for tool in "poetry pipenv pdm hatch pipx rye op doppler".split()},
    **{f"{tool} exec": "" for tool in "bundle npm pnpm yarn mise asdf".split()},
    **dict.fromkeys(("pnpm dlx", "yarn dlx", "bun x"), ""),
}
_RUN_LOCAL_PROGRAMS = ("pnpm", "yarn", "bun")  # as in `pnpm jest`
_OWN_COMMANDS = "add install i remove rm run update up why list ls info init create link".split()


class Run:
    def __init__(self, words: list[str], folder: str, through: tuple[str, ...] = ()) -> None:
        self.program, self.arguments = os.path.basename(words[0]), words[1:]
        elsewhere = _after(words[1:3], ("-C", "--prefix", "--dir", "--cwd").__contains__)
        self.folder = os.path.join(folder, *map(os.path.expanduser, elsewhere))
        self.through = through  # the programs that run it, such as `uv`


def runs(command: str, folder: str) -> Iterator[Run]:
    """None, if it doesn't parse: what the parser then makes of it may be mere text."""
    yield from _parsed(command, [folder])


def family(program: str) -> str:
    """
    >>> family("pip3.12"), family("e2e")
    ('pip', 'e2e')
    """
    return bare if (bare := program.rstrip("0123456789.")) in ("pip", "python") else program


def _parsed(command: str, folder: list[str]) -> Iterator[Run]:
    parsing, bash = _compiled_part("tree_sitter"), _compiled_part("tree_sitter_bash")
    tree = parsing.Parser(parsing.Language(bash.language())).parse(command.encode(errors="replace"))
    if not tree.root_node.has_error:
        yield from _walk(tree.root_node, folder)
    elif (shorter := re.sub(_HERE_DOCUMENT, r"\3", command)) != command:
        yield from _parsed(shorter, folder)  # the parser trips over `<<EOF;`


def _compiled_part(package: str) -> Any:
    """Without the package's own Python, whose imports would double the hook's time."""
    if (name := f"{package}._binding") not in sys.modules:
        # The hook starts without `site`. From a clone, the packages don't lie beside ours.
        environment = os.path.dirname(os.path.dirname(sys.executable))
        places = [*sys.path, f"{environment}/lib/python3.{sys.version_info.minor}/site-packages"]
        spec = PathFinder.find_spec(name, [os.path.join(one, package) for one in places])
        assert spec and spec.loader
        module = spec.loader.create_module(spec)
        assert module
        spec.loader.exec_module(module)
        sys.modules[name] = module
    return sys.modules[name]


def _walk(root: Node, start: list[str]) -> Iterator[Run]:
    """Each node after its children. A folder's list holds the shell's own, and the one before."""
    waiting = [(root, start, False)]
    while waiting:  # not by recursion: each && is a level
        node, folder, is_due = waiting.pop()
        if is_due:
            yield from _of(node, folder)
            continue
        folder = [*folder] if node.type in ("subshell", "command_substitution") else folder
        waiting.append((node, folder, True))
        waiting += [(child, folder, False) for child in reversed(node.named_children)]


def _of(node: Node, folder: list[str]) -> Iterator[Run]:
    if node.type == "command" and (name := node.child_by_field_name("name")):
        words = [_text(one) for one in (name, *node.children_by_field_name("argument"))]
        if words in (["cd", "-"], ["popd"]):
            folder[:] = folder[-1], folder[0]
        elif words[0] in ("cd", "pushd") and not words[-1].startswith((_UNKNOWN, "-")):
            target = os.path.expanduser(words[-1] if words[1:] else "~")
            folder[:] = os.path.normpath(os.path.join(folder[0], target)), folder[0]
        yield from _unwrapped(words, folder[0], ())
    elif node.type == "file_redirect" and any(one.type in _WRITING for one in node.children):
        yield Run([_REDIRECT, *map(_text, node.children_by_field_name("destination"))], folder[0])
    elif node.type == "heredoc_body" and _feeds_a_shell(node):
        yield from _parsed((node.text or b"").decode(errors="replace"), [folder[0]])


def _feeds_a_shell(body: Node) -> bool:
    statement = body.parent and body.parent.parent
    command = statement.child_by_field_name("body") if statement else None
    while command and command.type in ("list", "pipeline"):
        command = command.named_children[-1]
    words = list(map(_text, command.named_children)) if command else []
    return bool(words) and os.path.basename(words[0]) in _SHELLS and not _operands(words[1:])


def written_by(run: Run) -> list[str]:
    """The files that it plainly writes."""
    operands = [word for word in run.arguments if word and not word.startswith(("-", _UNKNOWN))]
    flags = [word for word in run.arguments if word.startswith("-")]
    if run.program in ("sed", "gsed", "perl"):
        is_in_place = any(re.match(r"-[a-zA-Z]*i|--in-place", flag) for flag in flags)
        return operands[1:] if is_in_place else []  # the first is the script
    if run.program in ("cp", "mv", "install", "rsync"):
        return operands[-1:]
    return operands if run.program in (_REDIRECT, "tee", "touch", "truncate") else []


def _text(node: Node) -> str:
    """A word without its quotes."""
    written = (node.text or b"").decode(errors="replace")
    if node.type in ("command_name", "concatenation", "string"):
        return "".join(map(_text, node.named_children))
    if node.type == "raw_string":
        return written[1:-1]
    if node.type == "string_content":
        return written.replace('\\"', '"')
    return written.replace("\\", "") if node.type in ("word", "number") else _UNKNOWN


def _unwrapped(words: list[str], folder: str, through: tuple[str, ...]) -> Iterator[Run]:
    if not words:
        return
    yield (run := Run(words, folder, through))
    program, rest = family(run.program), run.arguments
    if program == "eval":
        yield from _parsed(" ".join(rest), [folder])
    elif program in _SHELLS and (script := _after(rest, lambda one: _is_cluster_with(one, "c"))):
        yield from _parsed(script[0], [folder])
    elif program == "find":
        yield from _unwrapped(_after(rest, lambda one: one.startswith("-exec")), folder, through)
    elif program in ("python", "py") and "-m" in rest[: len(rest) - len(_operands(rest))]:
        yield from _unwrapped(_after(rest, "-m".__eq__), folder, (*through, "python -m"))
    elif inner := _inner(program, rest):
        yield from _unwrapped(inner, folder, (*through, program))


def _inner(program: str, rest: list[str]) -> list[str]:
    """The command that a wrapper, a runner or an interpreter is given."""
    first = _operands(rest, "--filter -F -C --dir --cwd")
    if first and (runner := f"{program} {first[0]}") in _WRAPPERS:
        return _operands(first[1:], _WRAPPERS[runner])
    if program in _WRAPPERS and not (program == "command" and rest[:1] in (["-v"], ["-V"])):
        inner = _operands(rest, _WRAPPERS[program])
        inner = inner[1:] if program == "timeout" else inner
        # As in `npx prisma@latest`.
        return [inner[0].rpartition("/")[2].partition("@")[0], *inner[1:]] if inner else []
    if program in _INTERPRETERS and not {"-c", "-e", "-n"} & set(rest[:1]):
        return first
    return (
        first
        if program in _RUN_LOCAL_PROGRAMS and first[:1] and first[0] not in _OWN_COMMANDS
        else []
    )


def _operands(words: list[str], with_values: str = "") -> list[str]:
    """What follows the leading options and assignments."""
    at = 0
    while at < len(words) and (words[at].startswith("-") or "=" in words[at]):
        at += 2 if words[at] in with_values.split() else 1
    return words[at:]


def _after(words: list[str], is_mark: Callable[[str], bool]) -> list[str]:
    return next((words[at + 1 :] for at, word in enumerate(words) if is_mark(word)), [])


def _is_cluster_with(word: str, letter: str) -> bool:
    return word.startswith("-") and word[1:].isalpha() and letter in word
