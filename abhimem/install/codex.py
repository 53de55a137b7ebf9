"""Our entries in the files of OpenAI's Codex CLI: hooks.json, and the server in config.toml."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from abhimem.core import clients, files, paths
from abhimem.core.errors import BadInput
from abhimem.core.settings import Settings
from abhimem.install import claude_code
from abhimem.install.claude_code import File, Json
from abhimem.instructions import instructions

EVENTS = tuple(event for event in claude_code.EVENTS if event != "StopFailure")
_TOOLS = "^(mcp__abhimem__.*|Bash|apply_patch)$"
_GIVE_CONTEXT = ("SessionStart", "SubagentStart", "UserPromptSubmit")
# Codex takes four bytes for a token, and by default cuts context at 2,500: too few for Chinese.
_CONTEXT_TOKENS = 8000
# Those of an entry made by hand that would clash with ours.
_OTHER_WAYS_IN = "command args env env_vars cwd bearer_token_env_var http_headers env_http_headers"


class Hook(NamedTuple):
    event: str  # as Codex spells it in its keys
    position: str
    matcher: object
    entry: Json

    def digest(self) -> str:
        """What Codex notes once the person trusts it. Any change to the hook changes it."""
        described: Json = {"event_name": self.event, "hooks": [{"async": False} | self.entry]}
        described |= {"matcher": self.matcher} if self.matcher else {}
        text = json.dumps(described, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


class Wiring:
    """The two files in one of Codex's folders. `before` is their `inventory` at first install."""

    def __init__(self, folder: Path, before: Json | None = None) -> None:
        self.folder, self.before = folder, before or {}
        self.hooks = File.read(folder / "hooks.json")
        self.config = TomlFile.read(folder / "config.toml")
        self.files = [self.hooks, self.config]
        self.server = self.config.table("mcp_servers", "abhimem")  # as it was read
        self.runs_hooks = self.config.table("features").get("hooks") is not False

    def inventory(self) -> Json:
        return {
            "had_folder": self.folder.exists(),
            "hooks": claude_code.inventory(self.hooks),
            "config": {"existed": self.config.text is not None, "had": [*self.config.original]},
            "server": None if _is_ours(self.server) else self.server,
        }

    def add(self, settings: Settings) -> None:
        with self._trust_following():
            for event in EVENTS:
                options = {"timeout": 3 if event == "SessionEnd" else 5}  # its most, there
                if event in _GIVE_CONTEXT:
                    options["additionalContextLimit"] = _CONTEXT_TOKENS
                command = claude_code.lasting_command(settings.home, event, clients.CODEX)
                claude_code.add_hook(self.hooks.data, event, command, _TOOLS, **options)
        if self.has_a_limited_server():
            return
        entry = {key: one for key, one in self.server.items() if key not in _OTHER_WAYS_IN.split()}
        entry["url"] = f"{settings.url}/mcp"
        helper = claude_code.lasting_command(settings.home, "headers", clients.CODEX)
        entry["http_headers_helper"] = helper
        entry.setdefault("omit_tools_from", ["deferred"])  # or an ask would cost a tool search
        if "default_tools_approval_mode" not in entry:  # as in Claude Code, only `forget` asks
            entry["default_tools_approval_mode"] = "approve"
            tools = self.config.table("mcp_servers", "abhimem", "tools")
            entry["tools"] = {"forget": {"approval_mode": "prompt"}} | tools
        self.config.data.setdefault("mcp_servers", {})["abhimem"] = entry
        self.config.new_text()  # if it can't be written, that is told before anything is

    def has_a_limited_server(self) -> bool:
        """Whether the person's own entry is read-only or for another profile, as ours can't be."""
        given = f"{self.server.get('args')} {self.server.get('env')}"
        return bool(re.search(r"(?i)--read-only|(?:user|agent)[-_]id|ABHIMEM_HOME", given))

    def remove(self) -> None:
        with self._trust_following():
            claude_code.remove_ours(self.hooks, self.before.get("hooks", {}))
        servers = self.config.table("mcp_servers")
        if _is_ours(self.server):
            del servers["abhimem"]
            servers |= {"abhimem": self.before["server"]} if self.before.get("server") else {}
        had = self.before.get("config", {}).get("had", [])
        if self.config.data.get("hooks") == {"state": {}} and "hooks" not in had:
            del self.config.data["hooks"]
        self.config.new_text()

    def save_after_removal(self) -> None:
        self.hooks.save_or_remove(self.before.get("hooks", {}))
        self.config.save_or_remove(self.before.get("config", {}))
        if not self.before.get("had_folder", True):
            with suppress(OSError):  # Codex has put its own files there
                self.folder.rmdir()

    def obstacle(self) -> str | None:
        """Why Codex would skip our hooks, and the remedy. To trust them is the person's to do."""
        if not self.runs_hooks:
            return f"Codex runs no hooks. Take `hooks = false` out of {self.config.path}."
        if self.hooks.has_byte_order_mark():
            return f"Codex can't read {self.hooks.path}. Save it as UTF-8 without a BOM."
        ours = [entry for entry, _ in claude_code.our_entries(self.hooks.data)]
        for hook in (hook for hook in self._all_hooks() if hook.entry in ours):
            states = [self.config.table("hooks", "state", key) for key in self._keys(hook)]
            if any(state.get("enabled") is False for state in states):
                return "Some of abhimem's hooks are off in Codex. Turn them on there, under /hooks."
            if all(state.get("trusted_hash") != hook.digest() for state in states):
                return (
                    "Codex skips abhimem's hooks until you trust them: start `codex` and do so when"
                    " it asks, or under /hooks. Until then it has no memory."
                )
        return None

    def _all_hooks(self) -> Iterator[Hook]:
        for event in EVENTS:
            name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
            for outer, group in enumerate(self.hooks.data.get("hooks", {}).get(event, [])):
                for inner, entry in enumerate(claude_code.entries_of(group)):
                    yield Hook(name, f"{outer}:{inner}", group.get("matcher"), entry)

    def _keys(self, hook: Hook) -> list[str]:
        """Those in `hooks.state`, which name the file by whichever path Codex came to it."""
        end, file = f":{hook.event}:{hook.position}", os.path.realpath(self.hooks.path)
        keys = (key for key in self.config.table("hooks", "state") if key.endswith(end))
        return [key for key in keys if os.path.realpath(key.removesuffix(end)) == file]

    @contextmanager
    def _trust_following(self) -> Iterator[None]:
        """Codex knows a hook by its position. When ours goes, those after it keep their trust."""
        state = self.config.table("hooks", "state")
        noted = {key: hook for hook in self._all_hooks() for key in self._keys(hook)}
        yield
        now = {id(hook.entry): hook.position for hook in self._all_hooks()}
        taken = {key: state.pop(key) for key in noted}
        for key, hook in noted.items():
            if position := now.get(id(hook.entry)):
                state[key.removesuffix(hook.position) + position] = taken[key]


def _is_ours(server: Json) -> bool:
    return claude_code.SCRIPT in str(server.get("http_headers_helper"))


def wired(record: Json) -> list[Path]:
    """The folders that an install has wired. One that has gone since is not made again."""
    return [Path(folder) for folder in record.get("codex", {}) if os.path.isdir(folder)]


def planned_removals(record: Json) -> list[Wiring]:
    known = {folder: record["codex"][str(folder)] for folder in wired(record)}
    # The record may have been lost. Files that hold nothing of ours are not even parsed.
    usual = Path(paths.codex_folder())
    if claude_code.SCRIPT in instructions.read(str(usual / "hooks.json")):
        known.setdefault(usual, {})
    wirings = [Wiring(folder, before) for folder, before in known.items()]
    for wiring in wirings:
        wiring.remove()
    return wirings


# --- A TOML file of the user's, changed in memory and written back with its comments and layout.

Place = tuple[str, ...]
_BEFORE_A_HEADER = re.compile(r"(?m)(?=^[ \t]*\[.+\][ \t]*(?:#.*)?\r?$)")
_LAST_COMMENTS = re.compile(r"(?m)(?:^[ \t]*(?:#.*)?\r?(?:\n|\Z))*\Z")


class TomlFile(File):
    @staticmethod
    def parse(text: str) -> Json:
        try:
            return tomlkit.parse(text).unwrap()
        except TOMLKitError as error:
            raise ValueError(error) from None

    def table(self, *place: str) -> Json:
        """An empty one, which is not in the file, if there is none."""
        found = self.data
        for depth, key in enumerate(place, 1):
            if not isinstance(found := found.get(key, {}), dict):
                raise self._refusal(f"{'.'.join(place[:depth])} is not a table")
        return found

    def save(self) -> None:
        if self.changed:
            mark = "\ufeff" if self.has_byte_order_mark() else ""
            files.write(self.path, mark + self.new_text(), durable=True)

    def save_or_remove(self, before: Json) -> None:
        if not self.new_text().strip() and not before.get("existed", True):
            self.data = {}
            super().save_or_remove(before)
        else:
            self.save()

    def new_text(self) -> str:
        text = self.text or ""
        # tomlkit takes the comments above a header for part of the table before, and would move
        # or delete them. So whole tables are appended and cut as text, wherever that is right.
        for place, value in _differences(self.original, self.data):
            with contextlib.suppress(ValueError, TOMLKitError):  # it is refused below
                _put(wanted := self.parse(text), place, value)
                edited = _without(text, place) if value is None else _with(text, place, value)
                text = edited if _holds(edited, wanted) else _in_place(text, place, value)
        if not _holds(text, self.data):
            raise self._refusal("its layout is one that abhimem can't edit safely")
        return text

    def _refusal(self, cause: str) -> BadInput:
        return BadInput(f"{self.path} is left untouched: {cause}. Mend it, and run this again.")


def _differences(old: Json, new: Json, above: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each place that has changed, and its value, which is None if it has gone."""
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _differences(before, after, (*above, key))
        elif before != after:
            yield (*above, key), after


def _put(data: Any, place: Place, value: object) -> None:
    for key in place[:-1]:
        data = data.setdefault(key, {})
    if value is None:
        data.pop(place[-1], None)
    else:
        data[place[-1]] = value


def _in_place(text: str, place: Place, value: object) -> str:
    document = tomlkit.parse(text)
    _put(document, place, value)
    return document.as_string()


def _with(text: str, place: Place, value: Any) -> str:
    """After a blank line, and ending as the text did."""
    table = tomlkit.dumps(reduce(lambda inner, key: {key: inner}, reversed(place), value))
    added = f"\n{table}" if text.endswith("\n") else f"\n\n{table.rstrip()}"
    return text + added.replace("\n", "\r\n" if "\r\n" in text else "\n") if text else table


def _without(text: str, place: Place) -> str:
    kept, *sections = _BEFORE_A_HEADER.split(text)
    for section in sections:
        if _is_under(section.partition("\n")[0].strip(), place):
            kept = re.sub(r"(?m)^\r?\n\Z", "", kept) + "".join(_LAST_COMMENTS.findall(section))
        else:
            kept += section
    return kept if text.endswith("\n") else re.sub(r"\r?\n\Z", "", kept)


def _holds(text: str, wanted: Json) -> bool:
    try:
        return _filled(TomlFile.parse(text)) == _filled(wanted)
    except ValueError:
        return False


def _is_under(header: str, place: Place) -> bool:
    try:
        found = TomlFile.parse(header)
        for key in place:
            found = found[key]
    except (ValueError, LookupError, TypeError):  # another table, or a line in a string or a list
        return False
    return True


def _filled(data: Json) -> Json:
    """Without empty tables, which need no header."""
    inner = {key: _filled(one) if isinstance(one, dict) else one for key, one in data.items()}
    return {key: one for key, one in inner.items() if one != {}}
