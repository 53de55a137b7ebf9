"""The settings for all but the hook: loaded with our own errors, and written back."""

from collections.abc import Mapping

from abhimem.errors import BadInput
from abhimem.home import files, paths
from abhimem.home import settings as reader
from abhimem.home.setting_values import BadSetting
from abhimem.home.settings import Settings


def load(home: "paths.AnyPath | None" = None, **flags: object) -> Settings:
    try:
        return reader.load(home, **flags)
    except BadSetting as error:
        raise BadInput(str(error)) from None


def rewritten(home: "paths.AnyPath", changes: Mapping[str, object]) -> str:
    """config.toml with `changes`, and with the user's comments and order."""
    import tomlkit

    document = tomlkit.parse(reader.read_text(home))
    for key, value in changes.items():
        if value is None:
            value = "" if key == "agent_id" else "none"
        value = list(value) if isinstance(value, tuple) else value
        if document.get(key) != value:
            document[key] = value
    return tomlkit.dumps(document)


def save(home: "paths.AnyPath", changes: Mapping[str, object]) -> None:
    files.write(Settings(home).file, rewritten(home, changes), durable=True)
    reader.read_file(home, keep=True)  # hooks fall back on that copy if the file gets broken
