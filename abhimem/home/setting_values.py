"""What each setting accepts, and the value that it is turned into."""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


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
    "user_id": _NAME,
    "agent_id": (lambda value: _NAME[0](value) if value != "" else None, _NAME[1]),
}
