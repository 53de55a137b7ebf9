"""The vault's inbox folder: which notes wait there, and moving them once they are in."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

PROCESSED = "processed"


def notes(inbox: Path) -> Iterator[Path]:
    """Every note, the processed ones too. Editors' hidden and temporary files are not notes."""
    for parent, folders, names in os.walk(inbox):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            is_note = name.lower().endswith(".md") and not name.startswith((".", "~$", "#"))
            if (is_note or name.lower().endswith(".md.icloud")) and Path(parent, name).is_file():
                yield Path(parent, name)


def is_processed(inbox: Path, note: Path) -> bool:
    return note.relative_to(inbox).parts[0].lower() == PROCESSED


def free_place(inbox: Path, note: Path) -> Path:
    """Where a note goes once it is processed. Never where another file is."""
    wanted = inbox / PROCESSED / note.relative_to(inbox)
    numbered = (wanted.with_stem(f"{wanted.stem} ({n})") for n in itertools.count(2))
    return next(path for path in itertools.chain([wanted], numbered) if not os.path.lexists(path))
