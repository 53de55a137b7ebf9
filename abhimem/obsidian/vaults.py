"""Finding Obsidian vaults to offer. None is ever used unasked: vaults are often synced."""

from pathlib import Path

from abhimem.home import files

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
    found.append(Path.home() / "Documents" / "Obsidian Vault")
    return [vault for vault in dict.fromkeys(found) if vault.is_dir()]
