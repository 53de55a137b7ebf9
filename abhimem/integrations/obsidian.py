"""The note in the Obsidian vault. Only the section between our markers is ever touched."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from abhimem.core import files, outside, rows
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import CATEGORIES, Fact, Filter
from abhimem.core.settings import Settings
from abhimem.facts import render
from abhimem.privacy import tombstones
from abhimem.projects import projects
from abhimem.text import escape

BEGIN = b"<!-- abhimem:begin. Edits from here to the end marker are overwritten. -->"
END = b"<!-- abhimem:end -->"
_WRITING_SECONDS, _SEARCH_SECONDS = 5, 20
_OUR_LINE = re.compile(
    rb"""^-\ (?P<text>.*)\ \([\d-]+(?:,\ stored\ by\ Claude)?\)
    \ \#(?:everywhere|project/\S+)\ \^m\d+\r?$\n?""",
    re.MULTILINE | re.VERBOSE,
)
_MARKUP = re.compile(
    r"""[\\`*\[\]<^$]
    | (?<![^\W_])_ | _(?![^\W_])       # emphasis, but not snake_case
    | (?<!\w)\#                        # a tag or a heading
    | %(?=%) | (?<=%)%                 # a comment
    | ~(?=~) | =(?==)                  # struck through, highlighted
    | &(?=\#?\w+;)                     # an entity
    | ^[-+>]                           # a list or a quotation
    | (?: (?<=^\d) | (?<=^\d\d) | (?<=^\d{4}) ) [.)] (?=\ )  # a numbered list
    """,
    re.VERBOSE,
)


def write_note(db: Database, note: Path) -> int:
    """Returns how many facts the note holds. The vault may block, so no lock is held."""
    if note not in notes_written(db):
        with db.writing():
            db.set("notes", "\n".join(sorted({*map(str, notes_written(db)), str(note)})))
    while True:
        old = outside.call(note, partial(_read, note))
        if b"\0" in old:
            raise BadInput(f"{note} is not UTF-8 text, and is left alone. Save it as UTF-8.")
        with db.reading():
            token, live = db.owed("note"), rows.newest(db, "fact", Filter())
        new = spliced(old, section(Fact.among(live)).encode())
        outside.call(note, partial(files.write, note, new, durable=True), _WRITING_SECONDS)
        db.set(f"note {note}", token)
        # Else a change came meanwhile, and what we wrote may have landed on a newer note.
        if not note_is_behind(db, note) or new == old:
            return len(live)


def note_is_behind(db: Database, note: Path) -> bool:
    return note not in notes_written(db) or db.get(f"note {note}") != db.owed("note")


def clear_copies(db: Database, vault: Path, in_use: set[Path]) -> list[str]:
    """Take forgotten facts' lines out of notes that were moved or copied. Returns warnings."""

    def unless_forgotten(line: re.Match[bytes]) -> bytes:
        key = tombstones.of_note_line(line["text"].decode(errors="replace"))
        return b"" if tombstones.is_forgotten(db, 0, key) else line[0]

    copies, warnings = outside.call(vault, partial(_find_copies, vault, in_use), _SEARCH_SECONDS)
    for path, old in copies.items():
        if (new := _OUR_LINE.sub(unless_forgotten, old)) != old:
            outside.call(path, partial(files.write, path, new, durable=True), _WRITING_SECONDS)
    return warnings


def _find_copies(vault: Path, in_use: set[Path]) -> tuple[dict[Path, bytes], list[str]]:
    copies, warnings = {}, []
    for parent, folders, names in outside.walk(vault):
        folders[:] = [name for name in folders if name == ".trash" or not name.startswith(".")]
        for path in (Path(parent, name) for name in names if name.endswith((".md", ".md.icloud"))):
            if path in in_use or not path.is_file():
                continue
            if not outside.is_placeholder(path):
                if _OUR_LINE.search(content := path.read_bytes()):
                    copies[path] = content
            elif NOTE in path.name:
                warnings.append(f"{path} is only in iCloud, and may still hold the words.")
    return copies, warnings


def _read(note: Path) -> bytes:
    try:
        return note.read_bytes()
    except FileNotFoundError:
        return b""


def notes_written(db: Database) -> list[Path]:
    """Every note that we ever wrote: forgetting must reach them all."""
    return [Path(line) for line in (db.get("notes") or "").splitlines()]


def spliced(old: bytes, body: bytes) -> bytes:
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    ours = b"\n".join([BEGIN, body, END]).replace(b"\n", newline)
    # From the last opening marker, so that one left without its end swallows no text.
    start = old.rfind(BEGIN)
    end = old.find(END, start)
    if start < 0 or end < 0:
        old = _OUR_LINE.sub(b"", old)  # with a marker lost, forgotten facts must still go
        gap = 2 * newline if old else b""
        return old + gap + ours + newline
    return old[:start] + ours + old[end + len(END) :]


def section(live: Sequence[Fact]) -> str:
    lines = []
    for category in dict.fromkeys([*CATEGORIES, *sorted({str(fact.category) for fact in live})]):
        if group := [_item(fact) for fact in live if fact.category == category]:
            lines += ["", f"## {escaped(category.capitalize())}", "", *group]
    return "\n".join([*(lines or ["", "Nothing is remembered yet."]), ""])


def escaped(text: str) -> str:
    r"""
    >>> print(escaped("- ![x](http://a/b.png) snake_case"))
    \- !\[x\](http://a/b.png) snake_case
    """
    return _MARKUP.sub(r"\\\g<0>", escape.one_line(text))


def _item(fact: Fact) -> str:
    tag = "#everywhere"
    if fact.project:
        tag = "#project/" + re.sub(r"[^\w-]+", "-", projects.short_name(fact.project))
    mark = f", {escaped(whose)}" if (whose := render.whose_words(fact)) else ""
    return f"- {escaped(fact.text)} ({fact.day}{mark}) {tag} ^m{fact.id}"


# --- Finding vaults, and our two places in one. None is used unasked: vaults are often synced.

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
