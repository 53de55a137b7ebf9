"""What the prompt hook may put to a session's Claude. `home/asks.py` decides when."""

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import LEARNED, Record
from abhimem.extract import prose
from abhimem.show import render
from abhimem.store import doubts, pending, unread
from abhimem.text import escape

_MOST_FACTS, _MOST_LEADS, _MOST_PAIRS = 8, 4, 2
_LINE_CHARS = 300


def of(db: Database, scope: str | None) -> list[dict[str, object]]:
    """The most pressing first: doubts, what is in use, suggestions, then prompts that gave none."""
    found = []
    doubted = [fact for fact in doubts.raised_in(db, scope) if not fact.pinned] if scope else []
    for fact in doubted[:_MOST_PAIRS]:
        assert fact.doubt
        line = f"{_line(fact)} Dismiss it if the later words end it, or else keep it."
        said = next(iter(rows.select(db, "key = ?", fact.doubt.message)), fact)
        found.append(_question(f"{fact.id} {fact.doubt.said_at}", said, scope, line))
    for first, second in pending.pairs(db, scope)[:_MOST_PAIRS] if scope else ():
        if first.source == second.source and all(map(_is_overheard, (first, second))):
            line = f"Dismiss one or keep both: {_line(first)} / later, {_line(second)}"
            found.append(_question(f"{first.id} {second.id}", second, scope, line))
    newest = sorted(pending.newest(db, scope, _MOST_FACTS), key=lambda one: one[0].status != "live")
    for fact, said_in in (one for one in newest if not one[0].doubt):
        found.append(_question(f"{fact.id} {fact.status}", fact, said_in, _line(fact)))
    for message, lead, place in unread.leads(db, scope, _MOST_LEADS) if scope else ():
        sentence = "".join(prose.sentences(message.text)[lead : lead + 1])
        line = f"Said in another session: {escape.one_line(sentence, _LINE_CHARS)}"
        found.append(_question(str(message.id), message, scope, line) | {"place": place})
    return found


def _is_overheard(fact: Record) -> bool:
    return fact.origin in LEARNED and not fact.is_the_persons


def _line(fact: Record) -> str:
    briefed = " (briefed)" if fact.status == "live" else ""
    return f"#{fact.id}{briefed} {escape.one_line(fact.text, _LINE_CHARS)}{render.later(fact)}"


def _question(key: str, about: Record, said_in: str | None, line: str) -> dict[str, object]:
    place = {"source": about.source, "session": about.session, "said_in": said_in}
    return {"key": key, "line": line, **place}
