"""The one reader of settings: a flag beats the environment, which beats config.toml."""

from __future__ import annotations

import os

from abhimem.core import files, paths
from abhimem.core.light import re, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Mapping
    from typing import Any

_MOST_BRIEFING_CHARS = 10_000  # past this, Claude Code gives the model a preview instead


# Not a dataclass: importing that module, or pathlib, would double the time of every hook.
class Settings:
    ollama_host: str = "http://127.0.0.1:11434"
    extract_model: str | None = "llama3.2:3b"
    embed_model: str | None = "nomic-embed-text"
    review_model: str | None = None
    claude_model: str = "haiku"
    ask_in_session: bool = True
    dedupe_threshold: float = 0.92
    keep_corrections: bool = True
    learn_from_scripts: bool = False
    archive_days: int | None = None
    briefing_chars: int = 4000
    recall_on_prompt: bool = True
    guards: bool = True
    handoff: bool = True
    notices: bool = True
    budget: int = 2000
    host: str = "127.0.0.1"
    port: int = 8765
    allowed_hosts: tuple[str, ...] = ()
    token: str | None = None
    vault: str | None = None
    sources: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    sync_folder: str | None = None
    sync_conversations: bool = False
    user_id: str = "default"
    agent_id: str | None = None

    def __init__(self, home: paths.AnyPath, **checked: Any) -> None:
        self.home = os.fspath(home)
        vars(self).update(checked)

    @property
    def profile(self) -> str:
        return paths.profile(self.home, self.user_id, self.agent_id)

    @property
    def briefing_limit(self) -> int:
        return min(self.briefing_chars, _MOST_BRIEFING_CHARS)

    @property
    def file(self) -> str:
        return os.path.join(self.home, "config.toml")

    @property
    def address(self) -> tuple[str, int]:
        """Where this machine reaches the server."""
        return reachable(self.host), self.port

    @property
    def url(self) -> str:
        host, port = self.address
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def bearer(self) -> str:
        return self.token or files.read_token(self.profile)

    def environment(self) -> dict[str, str]:
        """What makes a child process open this same memory."""
        ids = {"ABHIMEM_USER_ID": self.user_id, "ABHIMEM_AGENT_ID": self.agent_id or ""}
        return {"ABHIMEM_HOME": self.home, **ids}


def load(home: paths.AnyPath | None = None, **flags: object) -> Settings:
    root = path(home) if home else paths.home()
    saved, file = read_file(root), Settings(root).file
    values = {key: check(key, value, file) for key, value in saved.items()}
    return Settings(root, **(values | overrides(saved, **flags)))


def load_for_hook(keys: Collection[str]) -> Settings:
    """Only `keys`, and as far as they are usable: reporting the bad ones is the worker's job."""
    root = paths.home()
    try:
        saved = read_file(root, keep=True)
    except BadSetting:
        # The last settings that parsed still say which folders are excluded.
        saved = files.read_json(_parsed_copy(root)).get("keys", {})
        if not saved:
            raise
    values = {}
    for key, value, where in [*((key, saved[key], "") for key in saved), *_environment(saved)]:
        try:
            if key in keys:
                values[key] = check(key, value, where)
        except BadSetting:
            if key in ("exclude", "user_id", "agent_id"):
                raise  # a default would show a memory where it doesn't belong
    return Settings(root, **values)


def overrides(saved: Mapping[str, object], **flags: object) -> dict[str, Any]:
    """The settings that the environment and the flags put above those `saved` in the file."""
    given = [(key, value, "The arguments") for key, value in flags.items() if value is not None]
    return {key: check(key, value, where) for key, value, where in [*_environment(saved), *given]}


def is_disabled() -> bool:
    """Whether ABHIMEM_DISABLE keeps this session out."""
    return (os.environ.get("ABHIMEM_DISABLE") or "0").strip().lower() not in OFF


def read_text(root: paths.AnyPath) -> str:
    try:
        with open(Settings(root).file, encoding="utf-8") as file:
            return file.read().removeprefix("\ufeff")
    except FileNotFoundError:
        return ""


def read_file(root: paths.AnyPath, *, keep: bool = False) -> dict[str, Any]:
    """The keys in config.toml, unchecked.

    Importing tomllib would double a hook's time, so hooks `keep` a copy of the parsed form.
    """
    try:
        if not (text := read_text(root)):
            return {}
        copy = files.read_json(_parsed_copy(root))
        if copy.get("text") == text:
            return dict(copy["keys"])
        import tomllib

        keys = tomllib.loads(text)
    except (ValueError, OSError, RecursionError) as error:
        raise BadSetting(
            f"{Settings(root).file} can't be read: {error}. Save it as UTF-8, with one setting a"
            ' line, as key = "text", key = 123 or key = true.'
        ) from None
    if keep:
        with suppress(OSError):
            files.write_json(_parsed_copy(root), {"text": text, "keys": keys})
    return keys


def _parsed_copy(root: paths.AnyPath) -> str:
    return os.path.join(root, ".config.json")


def _environment(saved: Mapping[str, object]) -> Iterator[tuple[str, str, str]]:
    """Each key that a variable sets, with its value and the variable."""
    if "ollama_host" not in saved and (host := os.environ.get("OLLAMA_HOST")):
        yield "ollama_host", host, "$OLLAMA_HOST"
    for key in ACCEPTED:
        if value := os.environ.get(name := f"ABHIMEM_{key.upper()}"):
            yield key, value, f"${name}"


# --- What each setting accepts, and the value that it is turned into.

OFF = ("false", "0", "no", "off")
_LEAST_BRIEFING_CHARS = 600
_HIGHEST_PORT = 65535


class BadSetting(ValueError):
    """Its message names the cause and the remedy."""


def check(key: str, value: object, where: str) -> Any:
    if key not in ACCEPTED:
        import difflib

        close = difflib.get_close_matches(key.lower(), ACCEPTED, 1)
        hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(ACCEPTED)}."
        raise BadSetting(f"{where}: {key!r} is not a setting. {hint}")
    parse, accepted = ACCEPTED[key]
    try:
        return parse(value)
    except (ValueError, TypeError):
        shown = "" if key == "token" else f", not {value!r:.80}"
        raise BadSetting(f"{where}: {key} must be {accepted}{shown}.") from None


def reachable(host: str) -> str:
    """The address at which this machine reaches a server bound to `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1", "localhost": "127.0.0.1"}.get(host, host)


def _text(value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip() or "\0" in str(value):
        raise ValueError
    return str(value).strip()


def _optional(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    nothing = ("", "none", "forever", "for ever")
    return lambda value: None if str(value).strip().lower() in nothing else parse(value)


def _matching(pattern: str) -> Callable[[Any], str]:
    def parse(value: object) -> str:
        if not re.fullmatch(pattern, text := _text(str(value) if type(value) is int else value)):
            raise ValueError
        return text

    return parse


def _number(kind: type, low: float, high: float) -> Callable[[Any], Any]:
    def parse(value: object) -> object:
        if not low <= (number := kind(str(value))) <= high:
            raise ValueError
        return number

    return parse


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "yes", "on", *OFF):
        raise ValueError
    return word not in OFF


def path(value: object) -> str:
    return os.path.abspath(os.path.expanduser(_text(value)))


def _several(parse: Callable[[Any], str], separator: str) -> Callable[[Any], tuple[str, ...]]:
    def items(value: Any) -> Any:
        return filter(None, value.split(separator)) if isinstance(value, str) else value

    return lambda value: tuple(map(parse, items(value)))


def _address(value: object) -> str:
    """Whatever Ollama makes of OLLAMA_HOST, as a URL that reaches it."""
    import ipaddress

    text = _text(value).strip("\"'").strip() if str(value).strip() else ""
    if text == "ollama.com":
        text = f"https://{text}"
    scheme, rest = text.split("://", 1) if "://" in text else ("", text)
    scheme = scheme.lower().removeprefix("tcp")
    usual_port = {"": 11434, "http": 80, "https": 443}.get(scheme)
    place, _, folder = rest.partition("/")
    place = place.rpartition("@")[2]  # a password would be shown in every message
    # Without brackets, an IPv6 address has no port.
    with_port = re.fullmatch(r"(\[.*\]|[^:]*):([^:]*)", place)
    host, port = with_port.groups() if with_port else (place, "")
    host = host.strip("[]").lower() or "127.0.0.1"
    if not usual_port or not re.fullmatch(r"[\w.:%-]+", host):
        raise ValueError
    if ":" in host:
        host = f"[{reachable(str(ipaddress.IPv6Address(host)))}]"
    is_port = re.fullmatch(r"\+?[0-9]+", port) and 0 < int(port) <= _HIGHEST_PORT
    place = f"{reachable(host)}:{int(port) if is_port else usual_port}"
    return f"{scheme or 'http'}://{place}/{folder}".rstrip("/")


_MODEL = _optional(_matching(r"\S+")), 'the name of an Ollama model, or "none"'
_SWITCH = _switch, "true or false"
_PATHS = _several(path, os.pathsep), "a list of paths"
_NAME = _matching(r"[ -~]{1,40}|.{1,10}"), "a name of up to 40 characters"
_HOST = _matching(r"[\w.:-]+")
ACCEPTED: dict[str, tuple[Callable[[Any], Any], str]] = {
    "ollama_host": (_address, "an address such as http://127.0.0.1:11434"),
    "extract_model": _MODEL,
    "embed_model": _MODEL,
    "review_model": (_MODEL[0], 'the name of an Ollama model, "claude" or "none"'),
    "claude_model": (_matching(r"\w\S*"), 'a model that `claude --model` takes, such as "sonnet"'),
    "ask_in_session": _SWITCH,
    "dedupe_threshold": (_number(float, 0, 1), "a number from 0 to 1"),
    "keep_corrections": _SWITCH,
    "learn_from_scripts": _SWITCH,
    "archive_days": (_optional(_number(int, 0, 100_000)), 'a whole number of days, or "forever"'),
    "briefing_chars": (
        _number(int, _LEAST_BRIEFING_CHARS, 10**9),
        f"a whole number, at least {_LEAST_BRIEFING_CHARS}",
    ),
    "recall_on_prompt": _SWITCH,
    "guards": _SWITCH,
    "handoff": _SWITCH,
    "notices": _SWITCH,
    "budget": (_number(int, 50, 1_000_000), "a whole number of tokens from 50 to 1000000"),
    "host": (_HOST, "an address or host name, such as 127.0.0.1"),
    "port": (_number(int, 1, 65535), "a whole number from 1 to 65535"),
    "allowed_hosts": (_several(_HOST, ","), "a list of host names"),
    "token": (_optional(_matching("[!-~]+")), "printable ASCII without spaces"),
    "vault": (_optional(path), "the path of an Obsidian vault"),
    "sources": _PATHS,
    "exclude": _PATHS,
    "sync_folder": (_optional(path), "the path of a folder"),
    "sync_conversations": _SWITCH,
    "user_id": _NAME,
    "agent_id": (lambda value: _NAME[0](value) if value != "" else None, _NAME[1]),
}
