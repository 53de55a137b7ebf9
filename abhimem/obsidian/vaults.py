"""Finding vaults, and our two places in one. None is used unasked: vaults are often synced."""

from pathlib import Path

from abhimem.core import files, outside
from abhimem.core.errors import BadInput
from abhimem.core.settings import Settings

NOTE = "Claude Memory"
_USUAL_VAULT = "~/Documents/Obsidian Vault"
_REGISTRIES = (
    "Library/Application Support/obsidian",
    ".config/obsidian",
    ".var/app/md.obsidian.Obsidian/config/obsidian",
    "snap/obsidian/current/.config/obsidian",
)


def find() -> list[Path]:
    found = []
    for registry in _REGISTRIES:
        vaults = files.read_json(Path.home() / registry / "obsidian.json").get("vaults")
        entries = vaults.values() if isinstance(vaults, dict) else ()
        found += [Path(str(entry.get("path"))) for entry in entries if isinstance(entry, dict)]
    found.append(Path(_USUAL_VAULT).expanduser())
    return [vault for vault in dict.fromkeys(found) if vault.is_dir()]


def note_path(settings: Settings) -> Path:
    return Path(f"{_place(settings, NOTE)}.md")


def inbox_path(settings: Settings) -> Path:
    return _place(settings, "Memory Inbox")


def _place(settings: Settings, name: str) -> Path:
    """Each profile has places of its own."""
    vault = Path(settings.vault or _USUAL_VAULT).expanduser()
    if not outside.call(vault, vault.is_dir):
        raise BadInput(f"There is no Obsidian vault at {vault}. Set `vault` in {settings.file}.")
    if settings.profile == settings.home:
        return vault / name
    return vault / f"{name} ({Path(settings.profile).name})"


def notes_of_all_profiles(settings: Settings, vault: Path) -> set[Path]:
    names = [f"{NOTE} ({profile.name})" for profile in Path(settings.home).glob("profiles/*")]
    return {vault / f"{name}.md" for name in (NOTE, *names)}
