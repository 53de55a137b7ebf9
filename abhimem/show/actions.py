"""What the review page says that it has done."""

from collections.abc import Sequence

from abhimem.briefing.news import quoted
from abhimem.core.records import Erased, FileEdit, Record
from abhimem.facts import render
from abhimem.projects import projects

_CHARS, _MOST_NAMED = 60, 5
_VERBS = {
    "keep": "Kept",
    "dismiss": "Dismissed",
    "move": "Moved",
    "restore": "Restored",
    "share": "Shared",
    "unshare": "Stopped sharing",
    "pin": "Pinned",
    "unpin": "Unpinned",
    "edit": "Saved",
    "guard-off": "Switched off the guard of",
    "guard-on": "Switched on the guard of",
    "keep-both": "Also kept",
}


def done(action: str, facts: Sequence[Record], files: Sequence[FileEdit]) -> str:
    what = quoted(facts[0], _CHARS) if len(facts) == 1 else render.count(len(facts), "fact")
    if action == "move" and facts:
        what += f" to {projects.short_name(to) if (to := facts[0].project) else 'everywhere'}"
    stop = "" if what.endswith('"') else "."
    return " ".join([f"{_VERBS[action]} {what}{stop}", *map(render.shared, files)])


def forgotten(erased: Erased) -> str:
    parts, back = ["Forgotten."], erased.given_back
    parts += [f"Back in its place: {_named(back)}."] if back else []
    parts += (
        [f"The same words still stand in {_named(erased.still_in)}."] if erased.still_in else []
    )
    return " ".join(parts)


def _named(records: Sequence[Record]) -> str:
    more = f" and {len(records) - _MOST_NAMED} more" if len(records) > _MOST_NAMED else ""
    return ", ".join(f"{one.kind} #{one.id}" for one in records[:_MOST_NAMED]) + more
