"""Each time that a fact was said. The table and the export call these witnesses."""

from typing import NamedTuple

from abhimem.core import rows
from abhimem.core.database import AMONG, Database
from abhimem.core.records import Fact, Mention, Statement
from abhimem.facts import endings, facts

_LEARNED = "quote NOT NULL AND origin IN ('model', 'rules')"
_QUOTE = "key, fact, message, quote, coalesce(confidence, 1)"
_NOT_JUDGED = "witnesses INDEXED BY witnesses_to_judge WHERE to_judge"


class Quote(NamedTuple):
    key: str
    fact: int
    message: str
    quote: str
    confidence: float


def of(db: Database, fact: int) -> list[Mention]:
    return facts.mentions_of(db, fact, limit=-1)


def last_session(db: Database, fact: int) -> str | None:
    sql = "SELECT session FROM witnesses WHERE fact = ? ORDER BY said_at DESC LIMIT 1"
    return next(iter(db.column(sql, fact)), None)


def facts_in(db: Database, message: str) -> list[Fact]:
    return rows.select_facts(db, "id IN (SELECT fact FROM witnesses WHERE message = ?)", message)


def facts_in_session(db: Database, session: str) -> list[Fact]:
    return rows.select_facts(db, "id IN (SELECT fact FROM witnesses WHERE session = ?)", session)


def said_around(db: Database, fact: Fact, within_ms: int) -> list[Fact]:
    """The other facts of its scope that were said near that time, unless they were replaced."""
    clause = """id IN (
        SELECT id FROM records INDEXED BY by_time WHERE kind = 'fact' AND said_at BETWEEN ?1 AND ?2
            AND (origin = 'claude') != (?5 = 'claude')
        UNION SELECT fact FROM witnesses
            WHERE message IN (SELECT message FROM witnesses WHERE fact = ?3)
    ) AND id != ?3 AND (project IS ?4 OR project IS NULL OR ?4 IS NULL) AND status != 'replaced'"""
    times = fact.said_at - within_ms, fact.said_at + within_ms
    return rows.select_facts(db, clause, *times, fact.id, fact.project, fact.origin)


def messages_with_facts(db: Database, keys: list[str]) -> set[str]:
    return set(db.column(f"SELECT message FROM witnesses WHERE message {AMONG}", keys))


def learned_from(db: Database, message: str) -> list[Quote]:
    sql = f"SELECT {_QUOTE} FROM witnesses WHERE message = ? AND {_LEARNED}"
    return [Quote(*row) for row in db.each(sql, message)]


def not_judged(db: Database) -> list[Quote]:
    """Those of one fact that an older release learned, in the order of learning."""
    sql = f"SELECT {_QUOTE} FROM {_NOT_JUDGED} AND fact = (SELECT min(fact) FROM {_NOT_JUDGED})"
    return [Quote(*row) for row in db.each(sql)]


def sessions_not_judged(db: Database) -> list[str]:
    return db.column(f"SELECT DISTINCT session FROM {_NOT_JUDGED}")


def set_judgement(db: Database, mention: Quote, said: Statement | None) -> None:
    """`said` is what the quote gives now. None: it would not even be suggested."""
    sql = "UPDATE witnesses SET confidence = ?, to_judge = NULL WHERE key = ?"
    db.run(sql, said.confidence if said else 0, mention.key)
    if said and said.origin == "model":
        db.run("UPDATE witnesses SET origin = 'model' WHERE key = ?", mention.key)
        db.run(
            "UPDATE records SET origin = 'model' WHERE id = ? AND origin = 'rules'", mention.fact
        )


def move(db: Database, source: int, target: int, said_in: str | None = None) -> None:
    """Give one fact's mentions to another: all, or those from one project."""
    sql = "UPDATE witnesses SET fact = ?1 WHERE fact = ?2 AND (?3 IS NULL OR project = ?3)"
    db.run(sql, target, source, said_in)
    rows.recount(db, [source, target])


def unlearn(db: Database, session: str, since: int, until: int) -> None:
    """As if a stretch of a session had never been, with what Claude stored during it.

    What was changed by hand stays.
    """
    stretch = "session = ? AND said_at >= ? AND said_at < ?"
    place = session, since, until
    for ending in endings.said_in(db, session):
        if since <= ending.said_at < until:
            facts.undo_ending(db, ending)
    for fact in rows.select_facts(
        db, f"id IN (SELECT fact FROM witnesses WHERE {stretch})", *place
    ):
        if fact.changed_by_hand:
            continue
        db.run(f"DELETE FROM witnesses WHERE fact = ? AND {stretch}", fact.id, *place)
        rows.recount(db, [fact.id])
        if not of(db, fact.id):
            facts.give_back(db, rows.get_facts(db, [fact.id])[0], wordings_too=True)
            rows.delete(db, [fact.id, *facts.earlier_wordings(db, fact.id)])
