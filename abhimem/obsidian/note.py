"""The note in the Obsidian vault. Only the section between our markers is ever touched."""

import re
from collections.abc import Sequence
from pathlib import Path

from abhimem.errors import BadInput
from abhimem.home import files, projects
from abhimem.records import CATEGORIES, Filter, Record
from abhimem.show import escape
from abhimem.store import rows
from abhimem.store.database import Database

BEGIN = b"<!-- abhimem:begin. Edits from here to the end marker are overwritten. -->"
END = b"<!-- abhimem:end -->"
_OUR_LINE = re.compile(rb"(?m)^- .* #(?:everywhere|project/\S+) \^m\d+\r?$\n?")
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


def sync(db: Database, note: Path) -> int:
    """Returns how many facts the note holds."""
    with db.writing():
        live = rows.newest(db, "fact", Filter())
        old = note.read_bytes() if note.exists() else b""
        if b"\0" in old:
            raise BadInput(f"{note} is not UTF-8 text, and is left alone. Save it as UTF-8.")
        files.write(note, spliced(old, section(live).encode()), durable=True)
        db.set("note_behind", False)
        db.set("notes", "\n".join(sorted({*map(str, written(db)), str(note)})))
    return len(live)


def written(db: Database) -> list[Path]:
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


def section(live: Sequence[Record]) -> str:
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


def _item(fact: Record) -> str:
    tag = "#everywhere"
    if fact.project:
        tag = "#project/" + re.sub(r"[^\w-]+", "-", projects.short_name(fact.project))
    mark = ", stored by Claude" if fact.origin == "claude" else ""
    return f"- {escaped(fact.text)} ({fact.day}{mark}) {tag} ^m{fact.id}"
