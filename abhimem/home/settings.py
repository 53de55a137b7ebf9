"""The one reader of settings: a flag beats the environment, which beats config.toml."""

from __future__ import annotations

import contextlib
import os

from abhimem.home import files, paths, setting_values
from abhimem.home.setting_values import BadSetting, check, reachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Mapping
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
    root = setting_values.path(home) if home else paths.home()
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
    return (os.environ.get("ABHIMEM_DISABLE") or "0").strip().lower() not in setting_values.OFF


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
        with contextlib.suppress(OSError):
            files.write_json(_parsed_copy(root), {"text": text, "keys": keys})
    return keys


def _parsed_copy(root: paths.AnyPath) -> str:
    return os.path.join(root, ".config.json")


def _environment(saved: Mapping[str, object]) -> Iterator[tuple[str, str, str]]:
    """Each key that a variable sets, with its value and the variable."""
    if "ollama_host" not in saved and (host := os.environ.get("OLLAMA_HOST")):
        yield "ollama_host", host, "$OLLAMA_HOST"
    for key in setting_values.ACCEPTED:
        if value := os.environ.get(name := f"ABHIMEM_{key.upper()}"):
            yield key, value, f"${name}"
