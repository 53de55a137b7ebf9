"""The settings for all but the hook: loaded with our own errors, and written back."""

import ipaddress
from collections.abc import Mapping

from abhimem.core import files, paths, settings
from abhimem.core.errors import BadInput
from abhimem.core.settings import BadSetting, Settings


def load(home: "paths.AnyPath | None" = None, **flags: object) -> Settings:
    try:
        return settings.load(home, **flags)
    except BadSetting as error:
        raise BadInput(str(error)) from None


def rewritten(home: "paths.AnyPath", changes: Mapping[str, object]) -> str:
    """config.toml with `changes`, and with the user's comments and order."""
    import tomlkit

    document = tomlkit.parse(settings.read_text(home))
    for key, value in changes.items():
        if value is None:
            value = "" if key == "agent_id" else "none"
        value = list(value) if isinstance(value, tuple) else value
        if document.get(key) != value:
            document[key] = value
    return tomlkit.dumps(document)


def save(home: "paths.AnyPath", changes: Mapping[str, object]) -> None:
    files.write(Settings(home).file, rewritten(home, changes), durable=True)
    settings.read_file(home, keep=True)  # hooks fall back on that copy if the file gets broken


# --- Whether the server may listen where the settings say.


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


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
