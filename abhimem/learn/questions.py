"""What the prompt hook may put to a session's Claude. `learn/asks.py` decides when."""

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import LEARNED, Fact, Record, now_ms
from abhimem.facts import endings, render
from abhimem.learn import prose, unread
from abhimem.text import escape

_MOST_FACTS, _MOST_LEADS, _MOST_PAIRS = 8, 4, 2
_LINE_CHARS = 300


def of(db: Database, scope: str | None) -> list[dict[str, object]]:
    """The most pressing first: doubts, what is in use, suggestions, then prompts that gave none."""
    found = []
    doubted = (
        [fact for fact in endings.doubts_raised_in(db, scope) if not fact.pinned] if scope else []
    )
    for fact in doubted[:_MOST_PAIRS]:
        assert fact.doubt
        line = f"{_line(fact)} Dismiss it if the later words end it, or else keep it."
        said = next(iter(rows.select_messages(db, "key = ?", fact.doubt.message)), fact)
        found.append(_question(f"{fact.id} {fact.doubt.said_at}", said, scope, line))
    for first, second in doubtful_pairs(db, scope)[:_MOST_PAIRS] if scope else ():
        if first.source == second.source and all(map(_is_overheard, (first, second))):
            line = f"Dismiss one or keep both: {_line(first)} / later, {_line(second)}"
            found.append(_question(f"{first.id} {second.id}", second, scope, line))
    newest = sorted(newest_guesses(db, scope, _MOST_FACTS), key=lambda one: one[0].status != "live")
    for fact, said_in in (one for one in newest if not one[0].doubt):
        found.append(_question(f"{fact.id} {fact.status}", fact, said_in, _line(fact)))
    for message, lead, place in unread.leads(db, scope, _MOST_LEADS) if scope else ():
        sentence = "".join(prose.sentences(message.text)[lead : lead + 1])
        line = f"Said in another session: {escape.one_line(sentence, _LINE_CHARS)}"
        found.append(_question(str(message.id), message, scope, line) | {"place": place})
    return found


def _is_overheard(fact: Fact) -> bool:
    return fact.origin in LEARNED and not fact.is_the_persons


def _line(fact: Fact) -> str:
    briefed = " (briefed)" if fact.status == "live" else ""
    return f"#{fact.id}{briefed} {escape.one_line(fact.text, _LINE_CHARS)}{render.later(fact)}"


def _question(key: str, about: Record, said_in: str | None, line: str) -> dict[str, object]:
    place = {"source": about.source, "session": about.session, "said_in": said_in}
    return {"key": key, "line": line, **place}


# --- What waits for a reader: facts that nobody has confirmed, and pairs that may conflict.

# One that is to hold everywhere is reviewed where it was said, since its neighbours are from there.
_SAID_IN = (
    "coalesce(project, (SELECT w.project FROM witnesses w WHERE fact = r.id ORDER BY w.said_at))"
)
_HERE = f"kind = 'fact' AND (project IS ?1 OR project IS NULL) AND {_SAID_IN} IS ?1"
_OPEN = f"NOT {rows.IS_CONFIRMED} AND coalesce(expires_at, ?2) >= ?2"


def suggestions(db: Database, project: str | None) -> list[Fact]:
    """Likeliest first, without those that the person has decided on, or that are overdue."""
    clause = f"{_HERE} AND status = 'suggested' AND {_OPEN} ORDER BY {rows.LIKELIEST_FIRST}"
    return rows.select_facts(db, clause, project, now_ms())


def said_here(db: Database, project: str | None, ids: list[int]) -> list[Fact]:
    return rows.select_facts(db, f"{_HERE} AND id {AMONG.replace('?', '?2')}", project, ids)


def newest_guesses(db: Database, scope: str | None, count: int) -> list[tuple[Fact, str | None]]:
    """The learned facts that nobody has confirmed, each with the project in which it was said."""
    found = db.rows(
        f"SELECT id, {_SAID_IN} FROM records r INDEXED BY overheard WHERE kind = 'fact'"
        " AND origin IN ('model', 'rules') AND status IN ('live', 'suggested')"
        f" AND project IS ?1 AND {_OPEN} ORDER BY affirmed_at DESC LIMIT ?3",
        *(scope, now_ms(), count),
    )
    return [(rows.get_facts(db, [number])[0], said_in) for number, said_in in found]


def doubtful_pairs(db: Database, project: str | None) -> list[tuple[Fact, Fact]]:
    """The project's conflicting pairs, earlier fact first, unless that one is already in doubt."""
    found = db.rows(
        "SELECT DISTINCT min(a.id, b.id), max(a.id, b.id) FROM links"
        " JOIN records a ON a.id = fact JOIN records b ON b.id = other"
        " WHERE links.kind = 'conflicts' AND a.status = 'live' AND b.status = 'live'"
        " AND a.project IS ?1 AND b.project IS ?1 ORDER BY 2 DESC",
        project,
    )
    ordered = (sorted(rows.get_facts(db, ids), key=lambda fact: fact.said_at) for ids in found)
    return [(earlier, later) for earlier, later in ordered if not earlier.doubt]


def in_conflict(db: Database) -> list[int]:
    """Of each two live facts that may conflict, in whichever projects, the one that came later."""
    return db.column(
        "SELECT max(a.id, b.id) FROM links JOIN records a ON a.id = fact"
        " JOIN records b ON b.id = other"
        " WHERE links.kind = 'conflicts' AND a.status = 'live' AND b.status = 'live'"
    )


def projects_with_suggestions(db: Database) -> list[str | None]:
    """Those where something may wait."""
    return endings.projects_with_doubts(db) + db.column(
        "SELECT nullif(project, '') FROM tallies WHERE suggested > 0 UNION"
        f" SELECT {_SAID_IN} FROM records r"
        " WHERE kind = 'fact' AND project IS NULL AND status = 'suggested' UNION"
        " SELECT project FROM links JOIN records ON id = fact WHERE links.kind = 'conflicts'"
    )
