"""Claude Code's own auto memory: a folder of notes for each project. We only ever read it."""

import os
import re
from pathlib import Path

from abhimem.core import files, outside, paths
from abhimem.core.records import Note
from abhimem.home import statements
from abhimem.projects.projects import Place
from abhimem.text.redact import redact

_INDEX = "MEMORY.md"
_INDEX_LINE = re.compile(r"(?m)^\s*[-*] .*\]\(([^()\n]+\.md)\).*")
_DESCRIPTION = re.compile(r"(?m)^description:[ \t]*(.*)")
_MOST_NOTES, _MOST_BYTES, _LONGEST_SLUG = 300, 30_000, 200


def notes(place: Place) -> list[Note]:
    """Without any secrets. A file that can't be read is passed over."""
    found = []
    for folder in _folders(place):
        names = sorted(Path(folder).glob("*.md"), key=files.modified, reverse=True)
        found += [note for file in names[:_MOST_NOTES] if (note := _read(file))]
    return found


def _folders(place: Place) -> list[str]:
    # A repository's own settings.json may not move it, nor would we follow one.
    user, local = paths.claude_folder(), os.path.join(place.root, ".claude", "settings.local.json")
    settings = [local] * (not outside.would_ask(local)) + [os.path.join(user, "settings.json")]
    given = (files.read_json(file).get("autoMemoryDirectory") for file in settings)
    moved = next(filter(None, given), None)
    if isinstance(moved, str) and os.path.isabs(moved := os.path.expanduser(moved)):
        return [moved]
    slugs = dict.fromkeys(map(_slug, (place.root, place.folder)))
    # The client ends a longer name with a hash of its own, so we can't tell whose that is.
    return [os.path.join(user, "projects", s, "memory") for s in slugs if len(s) <= _LONGEST_SLUG]


def _slug(folder: str) -> str:
    """
    >>> _slug("/home/dev/my_shop.v2")
    '-home-dev-my-shop-v2'
    """
    return re.sub("[^A-Za-z0-9]", lambda found: "-" * (1 + (ord(found[0]) > 0xFFFF)), folder)


def _read(file: Path) -> Note | None:
    try:
        if not file.is_file():
            return None
        with file.open("rb") as opened:
            data = opened.read(_MOST_BYTES + 1)
    except OSError:
        return None
    if len(data) > _MOST_BYTES:  # whole words, so that no character or secret is cut in two
        data = data[: max(data.rfind(b" "), data.rfind(b"\n"))]
    front, body = statements.front_matter(redact(outside.as_saved(data)).lstrip())
    if file.name == _INDEX:  # it may hold notes of its own, beside its list of the others
        body = re.sub(r"(?m)^#.*", "", _INDEX_LINE.sub("", body))
    title = found[1].strip("\"'>| ") if (found := _DESCRIPTION.search(front)) else ""
    return Note(str(file), title, text) if (text := body.strip() or title) else None
