"""The skill that gives `/abhimem`. A skill of that name that we didn't write is left alone."""

import contextlib
from pathlib import Path

from abhimem.core import files, paths

_OUR_MARK = b"<!-- Written by abhimem install"


def path() -> Path:
    return Path(paths.claude_folder(), "skills", "abhimem", "SKILL.md")


def is_foreign(file: Path) -> bool:
    return file.exists() and _OUR_MARK not in file.read_bytes()


def is_current() -> bool:
    return path().exists() and path().read_bytes() == _text()


def install() -> None:
    files.write(path(), _text(), durable=True)


def refresh(file: Path) -> None:
    """One that the user has removed stays removed."""
    if file.exists() and not is_foreign(file):
        files.write(file, _text(), durable=True)


def remove(file: Path, *, keep_folder: bool) -> None:
    """`keep_folder`: the user had a skills folder before we came."""
    if file.exists() and not is_foreign(file):
        file.unlink()
        with contextlib.suppress(OSError):  # they hold other things too
            file.parent.rmdir()
            if not keep_folder:
                file.parent.parent.rmdir()


def _text() -> bytes:
    return Path(paths.bundled("skills", "abhimem", "SKILL.md")).read_bytes()
