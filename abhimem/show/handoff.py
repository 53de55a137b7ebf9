"""Where a session stopped, in a few hundred characters."""

from datetime import datetime

from abhimem.core.records import Work
from abhimem.home.briefing import size
from abhimem.text import escape

_CHARS_READ = 4000


def text(work: Work, room: int) -> str:
    """Each part gets an equal share of the room, and what a short one leaves goes to the rest."""
    when = datetime.fromtimestamp(work.ended_at / 1000).strftime("%Y-%m-%d %H:%M")
    branch = f", branch {escape.one_line(work.branch, 50)}" if work.branch else ""
    head = f"{when}{branch}, session {escape.one_line(work.session, 40)}\n"
    parts = {
        **dict(zip(("Asked", "Then"), work.asked, strict=False)),
        "Last answer": work.last_word,
        "Still to do": "; ".join(work.todos),
        "Changed": ", ".join(work.files),
    }
    lines = {
        name: escape.one_line(f"{name}: {_ends(part)}") for name, part in parts.items() if part
    }
    room -= size(head) + len(lines)
    for left, name in enumerate(sorted(lines, key=lambda name: size(lines[name]))):
        share = room // (len(lines) - left)
        lines[name] = _cut(lines[name], share, keeps_end=name == "Last answer")
        room -= size(lines[name])
    return head + "".join(f"{line}\n" for line in lines.values())


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _CHARS_READ else text[:_CHARS_READ] + text[-_CHARS_READ:]


def _cut(line: str, most: int, *, keeps_end: bool) -> str:
    """An answer starts with what was done, and ends with what is left."""
    cut, kept = line, most
    while size(cut) > most and (kept := kept - 1) > 0:
        end = kept // 2 if keeps_end else 0
        cut = f"{line[: kept - end]}…{line[len(line) - end :]}"
    return cut if size(cut) <= most else ""
