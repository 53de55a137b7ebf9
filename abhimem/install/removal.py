"""`abhimem uninstall`."""

import contextlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from abhimem.core import files, paths
from abhimem.install import claude_code, codex, service

# By name, since ABHIMEM_HOME may point at a folder that holds other things too.
_OURS = (
    "memory.db* memory.damaged-* MEMORY.md .config.json .folders.json .shortlist.json config.toml"
    " token spool kept-out guard-words handoffs backups/facts.jsonl"
    " logs/worker.log* logs/server.log*"
)
_OUR_FOLDERS = ("projects/*/.shortlist.json", "profiles/*/memory.db", "profiles/*/spool")


def uninstall(say: Callable[[str], None], *, purge: bool) -> None:
    home = Path(paths.home())  # not through the settings: broken ones must not stand in the way
    record = files.read_json(paths.install_record(home))
    known: dict[str, claude_code.Json] = {
        str(claude_code.settings_path()): {},
        str(claude_code.state_path()): {},
    }
    known |= record.get("files", {})
    read = [claude_code.File.read(Path(path)) for path in known]
    wirings = codex.planned_removals(record)
    for file in read:
        claude_code.remove_ours(file, known[str(file.path)])
        file.save_or_remove(known[str(file.path)])
    for wiring in wirings:
        wiring.save_after_removal()
        read += wiring.files
    for file in read:
        if file.changed:
            say(f"Removed our entries from {file.path}")
    for path, had_folder in (
        {str(claude_code.skill_path()): True} | record.get("skills", {})
    ).items():
        claude_code.remove_skill(Path(path), keep_folder=had_folder)
    _remove_if_empty(*map(Path, filter(None, [record.get("made_folder")])))
    files.remove(paths.install_record(home))  # first, or a hook would start the server again
    service.stop(record.get("service"), home)
    for profile in [home, *home.glob("profiles/*")]:
        service.end(profile, "server")
        service.end(profile, "worker")
    files.remove(claude_code.script_copy(home))
    if not purge:
        say(f"Uninstalled. Your memory stays in {home}; `abhimem uninstall --purge` deletes it.")
        return
    folders = {found.parent for pattern in _OUR_FOLDERS for found in home.glob(pattern)}
    for path in [*folders, *(path for pattern in _OURS.split() for path in home.glob(pattern))]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    _remove_if_empty(*(home / name for name in ("projects", "profiles", "backups", "logs", "")))
    say("Uninstalled, and the memory is deleted. Ollama's models and any Obsidian note remain.")
    _remove_program()  # last, since nothing can be imported after it


def _remove_program() -> None:
    """Only the environment that install.sh made, and only when it is the one running."""
    folder = Path(sys.prefix).parent
    if (folder / "made-by-install.sh").exists():
        link = Path.home() / ".local" / "bin" / "abhimem"
        if link.is_symlink() and folder.resolve() in link.resolve().parents:
            link.unlink()
        shutil.rmtree(folder)


def _remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.rmdir()
