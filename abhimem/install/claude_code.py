"""Our entries in Claude Code's files. The files are the user's: we add ours and remove ours."""

import codecs
import contextlib
import copy
import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from abhimem.core import clients, files, paths
from abhimem.core.errors import BadInput
from abhimem.core.settings import Settings
from abhimem.hook_call import HAND_OVERS

Json = dict[str, Any]
EVENTS = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", *HAND_OVERS)
# All but `forget`, which the user should approve each time.
ALLOWED = [
    f"mcp__abhimem__{tool}"
    for tool in "remember recall list_memories extract_and_remember sync_to_obsidian"
    " import_from_obsidian list_sessions get_session recall_previous_session search_sessions"
    " fit_context review".split()
]
_TOOLS = "^(mcp__abhimem__.*|Bash|Monitor|Edit|MultiEdit|Write|NotebookEdit|Agent|Task)$"
SCRIPT = "abhimem-hook.sh"
# If the script is ever deleted, sh exits 2, and that would drop the user's prompt.
_OTHERWISE = " 2>/dev/null || "
_BLANK_PROGRAM = "python='' package_parent=''"  # the script's line that its copy has filled in
_CONTAINERS = [("hooks",), *(("hooks", event) for event in EVENTS)]
_CONTAINERS += [("permissions",), ("permissions", "allow"), ("mcpServers",)]


@dataclass
class File:
    """A JSON file, changed in memory and written back in the style that it had."""

    path: Path
    text: str | None
    data: Json
    original: Json

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            text = path.read_bytes().decode("utf-8-sig") if path.exists() else None
            data = cls.parse(text) if text and text.strip() else {}
        except (ValueError, RecursionError) as error:
            raise BadInput(
                f"{path} can't be read ({error}), and is left untouched. Mend"
                " it, and run this again."
            ) from None
        return cls(path, text, data, copy.deepcopy(data))

    @staticmethod
    def parse(text: str) -> Json:
        data: Json = json.loads(text)
        _check_shape(data)
        return data

    @property
    def changed(self) -> bool:
        return self.data != self.original

    def has_byte_order_mark(self) -> bool:
        return self.text is not None and self.path.read_bytes().startswith(codecs.BOM_UTF8)

    def save(self) -> None:
        if not self.changed:
            return
        old = self.text or "\n"
        indent = re.search(r'\n([ \t]+)"', old)
        is_on_one_line = not indent and '"' in old
        step = indent[1] if indent else "  "
        text = json.dumps(self.data, indent=None if is_on_one_line else step, ensure_ascii=False)
        if old.endswith("\n"):
            text += "\n"
        files.write(self.path, text.replace("\n", "\r\n") if "\r\n" in old else text, durable=True)

    def save_or_remove(self, before: Json) -> None:
        """It goes if we made it, as its `inventory` tells, and it holds nothing else."""
        if not self.data and not before.get("existed", True) and not self.path.is_symlink():
            files.remove(self.path)
        else:
            self.save()


def _check_shape(data: Any) -> None:
    if not isinstance(data, dict):
        raise ValueError("it is not a JSON object")
    for place in _CONTAINERS:
        kind = dict if len(place) == 1 else list
        if not isinstance(_parent(data, place).get(place[-1], kind()), kind):
            raise ValueError(
                f"{'.'.join(place)} is not {'an object' if kind is dict else 'a list'}"
            )


def _parent(data: Json, place: tuple[str, ...]) -> Json:
    parent: Json = data.get(place[0], {}) if len(place) > 1 else data
    return parent


def settings_path() -> Path:
    return Path(paths.claude_folder(), "settings.json")


def state_path() -> Path:
    """Where user-scope MCP servers live."""
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    return Path(paths.claude_folder() if moved else Path.home(), ".claude.json")


class Call(NamedTuple):
    """What a hook's command runs."""

    home: str
    script: str
    python: str
    package_parent: str
    event: str
    client: str = ""  # none for Claude Code

    @classmethod
    def parse(cls, command: str) -> "Call | None":
        """None unless it is just as some release wrote it."""
        run, _, otherwise = command.rpartition(_OTHERWISE)
        try:
            words = shlex.split(run)
            client = words.pop() if words[-1:] == [clients.CODEX] else ""
            *start, script, event = words
            if script.endswith(SCRIPT):
                home = os.path.dirname(re.sub(r"^\$HOME", lambda _: str(Path.home()), script))
                call = cls(home, str(script_copy(home)), *_program_of(home), event, client)
                return call if command == lasting_command(home, event, client) else None
            *settings, _, script, python, package_parent = *start, script
        except ValueError:
            return None
        home = settings[0].removeprefix("ABHIMEM_HOME=") if settings else _usual_home()
        call = cls(home, script, python, package_parent, event, client)
        is_ours = re.fullmatch(r"true|echo '[^']*abhimem is off[^']*'", otherwise)
        return call if is_ours and command == call.text(otherwise) else None

    def text(self, otherwise: str = "true") -> str:
        elsewhere = "" if self.home == _usual_home() else f"ABHIMEM_HOME={shlex.quote(self.home)} "
        words = ["/bin/sh", self.script, self.python, self.package_parent, self.event]
        words += [self.client] if self.client else []
        return f"{elsewhere}{shlex.join(words)}{_OTHERWISE}{otherwise}"


def command(home: "paths.AnyPath", event: str) -> str:
    """Runs a hook straight from the package, so it needs no install."""
    return Call(str(home), paths.bundled("hooks", SCRIPT), *_this_program(), event).text()


def lasting_command(home: "paths.AnyPath", event: str, client: str = "") -> str:
    """As it is installed. It is the same under any home, and silent where abhimem is not."""
    elsewhere = "" if str(home) == _usual_home() else f"ABHIMEM_HOME={_below_home(Path(home))} "
    words = filter(None, ["/bin/sh", _below_home(script_copy(home)), event, client])
    return f"{elsewhere}{' '.join(words)}{_OTHERWISE}true"


def script_copy(home: "paths.AnyPath") -> Path:
    return Path(home, SCRIPT)


def copy_script(home: "paths.AnyPath") -> None:
    program = "python={} package_parent={}".format(*map(shlex.quote, _this_program()))
    script = Path(paths.bundled("hooks", SCRIPT)).read_text().replace(_BLANK_PROGRAM, program)
    files.write(script_copy(home), os.fsencode(script), durable=True)


def _this_program() -> tuple[str, str]:
    return sys.executable, str(Path(paths.package()).parent)


def _program_of(home: str) -> tuple[str, str]:
    """As its copy of the script has them, or blank."""
    with contextlib.suppress(OSError):
        if line := re.search(r"(?m)^python=.*", os.fsdecode(script_copy(home).read_bytes())):
            python, package_parent = (word.partition("=")[2] for word in shlex.split(line[0]))
            return python, package_parent
    return "", ""


def _below_home(path: Path) -> str:
    if not path.is_relative_to(Path.home()):
        return shlex.quote(str(path))
    return f'"$HOME"/{shlex.quote(str(path.relative_to(Path.home())))}'


def _usual_home() -> str:
    return str(Path.home() / ".abhimem")


def our_entries(data: Json) -> Iterator[tuple[Json, str]]:
    """Each object in a client's file that holds a command of ours, and that command's key."""
    for event in EVENTS:
        for group in data.get("hooks", {}).get(event, []):
            yield from ((entry, "command") for entry in entries_of(group) if _runs(entry, SCRIPT))
    for servers, key in (("mcpServers", "headersHelper"), ("mcp_servers", "http_headers_helper")):
        server = data.get(servers, {}).get("abhimem")
        if isinstance(server, dict) and SCRIPT in str(server.get(key)):
            yield server, key


def installed_commands(settings: Json, event: str) -> list[str]:
    groups = settings.get("hooks", {}).get(event, [])
    return [
        entry["command"] for group in groups for entry in entries_of(group) if _runs(entry, SCRIPT)
    ]


def add_hooks(settings: Json, home: "paths.AnyPath") -> None:
    for event in EVENTS:
        add_hook(settings, event, lasting_command(home, event), _TOOLS, timeout=5)
    allowed = settings.setdefault("permissions", {}).setdefault("allow", [])
    allowed += [rule for rule in ALLOWED if rule not in allowed]


def add_hook(settings: Json, event: str, wanted: str, tools: str, **options: int) -> None:
    groups = settings.get("hooks", {}).get(event, [])
    ours = [one for one in groups if all(_runs(entry, SCRIPT) for entry in entries_of(one) or [{}])]
    is_behind = event == "PreToolUse" and any(one.get("matcher") != tools for one in ours)
    if is_behind or installed_commands(settings, event) != [wanted]:
        _remove_hooks(settings, event, SCRIPT)
        matcher = {"matcher": tools} if event == "PreToolUse" else {}
        group = matcher | {"hooks": [{"type": "command", "command": wanted, **options}]}
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)


def add_server(state: Json, settings: Settings) -> None:
    # The helper prints the token, which so stays out of this file.
    entry = {"type": "http", "url": f"{settings.url}/mcp"}
    entry["headersHelper"] = lasting_command(settings.home, "headers")
    state.setdefault("mcpServers", {})["abhimem"] = entry


def retire_original(settings: Json) -> bool:
    return _remove_hooks(settings, "Stop", ".claude/hooks/extract-memories.py")


def inventory(file: File) -> Json:
    """What the file had of its own, so that uninstalling leaves exactly that."""
    had = [".".join(place) for place in _CONTAINERS if place[-1] in _parent(file.original, place)]
    allowed = file.original.get("permissions", {}).get("allow", [])
    return {"existed": file.text is not None, "had": had + [r for r in ALLOWED if r in allowed]}


def remove_ours(file: File, before: Json) -> None:
    data, had = file.data, before.get("had", [])
    hooked = [event for event in EVENTS if _remove_hooks(data, event, SCRIPT)]
    if hooked or before:  # otherwise we are not installed, and any such rule is the user's
        allowed = data.get("permissions", {}).get("allow", [])
        allowed[:] = [rule for rule in allowed if rule not in ALLOWED or rule in had]
    data.get("mcpServers", {}).pop("abhimem", None)
    for place in reversed(_CONTAINERS) if file.changed else ():
        parent = _parent(data, place)
        if not parent.get(place[-1], True) and ".".join(place) not in had:
            del parent[place[-1]]


def entries_of(group: Any) -> list[Any]:
    entries = group.get("hooks") if isinstance(group, dict) else None
    return entries if isinstance(entries, list) else []


def _runs(entry: Any, script: str) -> bool:
    return isinstance(entry, dict) and script in str(entry.get("command"))


def _remove_hooks(settings: Json, event: str, script: str) -> bool:
    groups, found = settings.get("hooks", {}).get(event, []), False
    for group in list(groups):
        entries = entries_of(group)
        if any(_runs(entry, script) for entry in entries):
            found = True
            entries[:] = [entry for entry in entries if not _runs(entry, script)]
            if not entries:
                groups.remove(group)
    return found


# --- The skill that gives `/abhimem`. A skill of that name that we didn't write is left alone.

_OUR_MARK = b"<!-- Written by abhimem install"


def skill_path() -> Path:
    return Path(paths.claude_folder(), "skills", "abhimem", "SKILL.md")


def is_foreign_skill(file: Path) -> bool:
    return file.exists() and _OUR_MARK not in file.read_bytes()


def skill_is_current() -> bool:
    return skill_path().exists() and skill_path().read_bytes() == _skill_text()


def install_skill() -> None:
    files.write(skill_path(), _skill_text(), durable=True)


def refresh_skill(file: Path) -> None:
    """One that the user has removed stays removed."""
    if file.exists() and not is_foreign_skill(file):
        files.write(file, _skill_text(), durable=True)


def remove_skill(file: Path, *, keep_folder: bool) -> None:
    """`keep_folder`: the user had a skills folder before we came."""
    if file.exists() and not is_foreign_skill(file):
        file.unlink()
        with contextlib.suppress(OSError):  # they hold other things too
            file.parent.rmdir()
            if not keep_folder:
                file.parent.parent.rmdir()


def _skill_text() -> bytes:
    return Path(paths.bundled("skills", "abhimem", "SKILL.md")).read_bytes()
