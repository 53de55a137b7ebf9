"""What the prompt hook may put to a session's Claude. `home/asks.py` decides when."""

from abhimem.extract import prose
from abhimem.records import LEARNED, Record
from abhimem.show import escape
from abhimem.store import pending, unread
from abhimem.store.database import Database

_MOST_FACTS, _MOST_LEADS, _MOST_PAIRS = 8, 4, 2
_LINE_CHARS = 300


def of(db: Database, scope: str | None) -> list[dict[str, object]]:
    """The most pressing first: what is in use, then suggestions, then prompts that gave none."""
    found = []
    for first, second in pending.pairs(db, scope)[:_MOST_PAIRS] if scope else ():
        if first.source == second.source and all(map(_is_overheard, (first, second))):
            line = f"Dismiss one or keep both: {_line(first)} / later, {_line(second)}"
            found.append(_question(f"{first.id} {second.id}", second, scope, line))
    newest = sorted(pending.newest(db, scope, _MOST_FACTS), key=lambda one: one[0].status != "live")
    for fact, said_in in newest:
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
    return f"#{fact.id}{briefed} {escape.one_line(fact.text, _LINE_CHARS)}"


def _question(key: str, about: Record, said_in: str | None, line: str) -> dict[str, object]:
    place = {"source": about.source, "session": about.session, "said_in": said_in}
    return {"key": key, "line": line, **place}
