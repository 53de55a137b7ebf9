"""Settings: a flag beats the environment, which beats config.toml."""

import dataclasses
import difflib
import ipaddress
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from abhimem.errors import BadInput
from abhimem.home import briefing, paths, projects


@dataclass(frozen=True)
class Settings:
    home: Path
    ollama_host: str = "http://127.0.0.1:11434"
    extract_model: str | None = "llama3.2:3b"
    embed_model: str | None = "nomic-embed-text"
    review_model: str | None = None
    dedupe_threshold: float = 0.92
    keep_corrections: bool = True
    learn_from_scripts: bool = False
    archive_days: int | None = None
    briefing_chars: int = briefing.DEFAULT_CHARS
    recall_on_prompt: bool = True
    budget: int = 2000
    host: str = "127.0.0.1"
    port: int = 8765
    allowed_hosts: tuple[str, ...] = ()
    token: str | None = dataclasses.field(default=None, repr=False)
    vault: str | None = None
    sources: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    user_id: str = "default"
    agent_id: str | None = None

    @property
    def profile(self) -> Path:
        return Path(paths.profile(self.home, self.user_id, self.agent_id))

    @property
    def briefing_limit(self) -> int:
        return min(self.briefing_chars, briefing.MAX_CHARS)

    @property
    def file(self) -> Path:
        return self.home / "config.toml"

    @property
    def url(self) -> str:
        host = paths.reachable(self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def bearer(self) -> str:
        return self.token or paths.read_token(self.profile)

    def environment(self) -> dict[str, str]:
        """What makes a child process open this same memory."""
        ids = {"ABHIMEM_USER_ID": self.user_id, "ABHIMEM_AGENT_ID": self.agent_id or ""}
        return {"ABHIMEM_HOME": str(self.home), **ids}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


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
    words = ["false", "true", "0", "1", "no", "yes", "off", "on"]
    return bool(words.index(str(value).strip().lower()) % 2)


def _path(value: object) -> str:
    return os.path.abspath(os.path.expanduser(_text(value)))


def _several(parse: Callable[[Any], str], separator: str) -> Callable[[Any], tuple[str, ...]]:
    def items(value: Any) -> Any:
        return filter(None, value.split(separator)) if isinstance(value, str) else value

    return lambda value: tuple(map(parse, items(value)))


def _address(value: object) -> str:
    """Ollama's own forms: a URL, host:port, or a bare host."""
    text = _text(value)
    parts = urlsplit(text if "://" in text else f"//{text}")
    host = parts.hostname or "127.0.0.1"
    if parts.scheme not in ("", "http", "https") or not re.fullmatch(r"[\w.:-]+", host):
        raise ValueError
    host = paths.reachable(host)
    port = parts.port or {"": 11434, "http": 80, "https": 443}[parts.scheme]
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme or 'http'}://{host}:{port}{parts.path.rstrip('/')}"


_MODEL = _optional(_matching(r"\S+")), 'the name of an Ollama model, or "none"'
_SWITCH = _switch, "true or false"
_PATHS = _several(_path, os.pathsep), "a list of paths"
_NAME = _matching(r"[ -~]{1,40}|.{1,10}"), "a name of up to 40 characters"
_HOST = _matching(r"[\w.:-]+")
_ACCEPTED: dict[str, tuple[Callable[[Any], Any], str]] = {
    "ollama_host": (_address, "an address such as http://127.0.0.1:11434"),
    "extract_model": _MODEL,
    "embed_model": _MODEL,
    "review_model": (_MODEL[0], 'the name of an Ollama model, "claude" or "none"'),
    "dedupe_threshold": (_number(float, 0, 1), "a number from 0 to 1"),
    "keep_corrections": _SWITCH,
    "learn_from_scripts": _SWITCH,
    "archive_days": (_optional(_number(int, 0, 100_000)), 'a whole number of days, or "forever"'),
    "briefing_chars": (
        _number(int, briefing.MIN_CHARS, 10**9),
        f"a whole number, at least {briefing.MIN_CHARS}",
    ),
    "recall_on_prompt": _SWITCH,
    "budget": (_number(int, 50, 1_000_000), "a whole number of tokens from 50 to 1000000"),
    "host": (_HOST, "an address or host name, such as 127.0.0.1"),
    "port": (_number(int, 1, 65535), "a whole number from 1 to 65535"),
    "allowed_hosts": (_several(_HOST, ","), "a list of host names"),
    "token": (_optional(_matching("[!-~]+")), "printable ASCII without spaces"),
    "vault": (_optional(_path), "the path of an Obsidian vault"),
    "sources": _PATHS,
    "exclude": _PATHS,
    "user_id": _NAME,
    "agent_id": (lambda value: _NAME[0](value) if value != "" else None, _NAME[1]),
}


def load(home: "paths.AnyPath | None" = None, **flags: object) -> Settings:
    root = Path(_path(home) if home else paths.home())
    file = root / "config.toml"
    try:
        saved = paths.read_config(root)
    except (ValueError, OSError, RecursionError) as error:
        raise BadInput(
            f'{file} can\'t be read: {error}. Write one setting a line, as key = "text",'
            " key = 123 or key = true."
        ) from None
    values = {key: _check(key, value, str(file)) for key, value in saved.items()}
    return Settings(root, **(values | given(saved, **flags)))


def given(saved: Mapping[str, object], **flags: object) -> dict[str, Any]:
    """The settings that the environment and the flags put above those `saved` in the file."""
    values = {}
    if "ollama_host" not in saved and (host := os.environ.get("OLLAMA_HOST")):
        values["ollama_host"] = _check("ollama_host", host, "$OLLAMA_HOST")
    for key in _ACCEPTED:
        if value := os.environ.get(name := f"ABHIMEM_{key.upper()}"):
            values[key] = _check(key, value, f"${name}")
    flags = {key: value for key, value in flags.items() if value is not None}
    return values | {key: _check(key, value, "The arguments") for key, value in flags.items()}


def rewritten(settings: Settings, changes: Mapping[str, object]) -> str:
    """config.toml with `changes`, and with the user's comments and order."""
    import tomlkit

    text = paths.decode(settings.file.read_bytes()) if settings.file.exists() else ""
    document = tomlkit.parse(text)
    for key, value in changes.items():
        if value is None:
            value = "" if key == "agent_id" else "none"
        value = list(value) if isinstance(value, tuple) else value
        if document.get(key) != value:
            document[key] = value
    return tomlkit.dumps(document)


def set_excluded(folder: str, *, excluded: bool) -> str:
    """Returns the folder's real path."""
    settings, path = load(), projects.real(folder)
    saved = _check("exclude", paths.read_config(settings.home).get("exclude", []), "")
    others = [entry for entry in saved if projects.real(entry) != path]
    if (
        excluded
        and not (folder and os.path.isdir(path))
        and not os.path.isabs(os.path.expanduser(folder))
    ):
        raise BadInput(f"There is no folder {path}. Check the path, or give it in full.")
    if not excluded and len(others) == len(saved):
        raise BadInput(f"{path} is not excluded. These are: {', '.join(saved) or 'none'}.")
    paths.write(settings.file, rewritten(settings, {"exclude": others + [path] * excluded}))
    paths.read_config(settings.home, keep=True)  # hooks fall back on it if the file gets broken
    return path


def _check(key: str, value: object, where: str) -> Any:
    if key not in _ACCEPTED:
        close = difflib.get_close_matches(key.lower(), _ACCEPTED, 1)
        hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(_ACCEPTED)}."
        raise BadInput(f"{where}: {key!r} is not a setting. {hint}")
    parse, accepted = _ACCEPTED[key]
    try:
        return parse(value)
    except (ValueError, TypeError):
        shown = "" if key == "token" else f", not {value!r:.80}"
        raise BadInput(f"{where}: {key} must be {accepted}{shown}.") from None


def port_taken(settings: Settings) -> str:
    return (
        f"Port {settings.port} is taken by another program. Stop that, or set `port` in"
        f" {settings.file} (or ABHIMEM_PORT) and run `abhimem install` again."
    )


def check_exposure(settings: Settings) -> None:
    if not is_loopback(settings.host) and not settings.token:
        raise BadInput(
            f"Binding to {settings.host} opens the memory to other machines,"
            " so it needs a token that"
            f" you set: `token` in {settings.file}, or ABHIMEM_TOKEN. Put TLS in front of it too."
        )
