"""A rule that is said again on another day goes live, in its clearest wording.

The other saying is looked for in the archive, since it may not even have been suggested.
"""

from functools import partial

from abhimem.capture import archive
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import DAY_MS, PARAPHRASED, Exchange, Record, Statement, day_start
from abhimem.core.settings import Settings
from abhimem.extract import again, classifier, prose, statements
from abhimem.reconcile import reconcile
from abhimem.reconcile.pair import Pair
from abhimem.reconcile.rules import Relation, relate
from abhimem.store import facts, mentions, tombstones, unread

_WORDS_LOOKED_UP, _PROMPTS_READ, _MOST_SAYINGS = 6, 6, 16
_AT_ODDS = Relation.UPDATE, Relation.DOUBT


def find(
    db: Database, exchange: Exchange, own: list[Statement]
) -> list[tuple[Statement, Statement]]:
    """For each of a prompt's sayings, the best one of another day that makes it sure."""
    found, today = [], day_start(exchange.message.day)
    for said in sorted(own, key=lambda one: -(one.confidence or 0))[:_MOST_SAYINGS]:
        terms = again.telling_words(said.text)[:_WORDS_LOOKED_UP]
        is_alike, others = partial(again.are_alike, said.text), []
        for prompt in unread.nearest(
            db, said.said_in, terms, (today, today + DAY_MS), _PROMPTS_READ
        ):
            if any(map(is_alike, prose.sentences(prompt.text[: prose.CHARS_READ]))):
                others += statements.sayings(archive.exchange(db, prompt), is_alike)
        if others := [other for other in others if _are_one_rule(said, other)]:
            found.append((said, max(others, key=_clarity)))
    return found


def join(db: Database, settings: Settings, first: Statement, second: Statement) -> None:
    """The other wording goes to the history, so that each can be forgotten by itself."""
    if any(_is_forgotten(db, said) for said in (first, second)):
        return
    known = {said: _fact_of(db, said) for said in (first, second)}
    if any(fact and fact.status in ("replaced", "dismissed") for fact in known.values()):
        return
    in_use = [said for said, fact in known.items() if fact and fact.status == "live"]
    best = in_use[0] if in_use else max(known, key=_clarity)
    other = second if best is first else first
    rule = known[best] or _stored(db, best)
    echo = known[other] or (None if in_use else _stored(db, other))
    if not rule or not echo:
        return
    if echo.id != rule.id and echo.status == "suggested" and not echo.confirmed:
        facts.replace(db, echo, rule, PARAPHRASED)
        rows.update(db, rule.id, affirmed_at=max(rule.affirmed_at, echo.affirmed_at))
    reconcile.reconsider(db, settings, rule.id)


def _are_one_rule(first: Statement, second: Statement) -> bool:
    texts = first.text, second.text
    pair = Pair(*texts)
    if not again.are_alike(*texts) or (pair.lost_values and pair.gained_values):
        return False  # with other values, it is the next step of a plan, or the next ticket
    # "You used npm again" looks like the opposite of "never use npm", and is not.
    if not any(map(classifier.is_reminder, texts)) and relate(*texts) in _AT_ODDS:
        return False
    return again.convince(*((str(one.quote), one.confidence or 0) for one in (first, second)))


def _clarity(said: Statement) -> tuple[bool, float]:
    return again.clarity(str(said.quote), said.confidence or 0)


def _is_forgotten(db: Database, said: Statement) -> bool:
    is_gone = not rows.select(db, "key = ?", said.message)
    texts = said.text, said.quote
    return is_gone or any(tombstones.is_forgotten(db, said.said_at, text=one) for one in texts)


def _fact_of(db: Database, said: Statement) -> Record | None:
    """The one that stands for this saying now."""
    quoted = [
        one for one in mentions.learned_from(db, str(said.message)) if one.quote == said.quote
    ]
    fact = next(iter(rows.get(db, [one.fact for one in quoted])), None)
    if fact and fact.status == "replaced" and fact.rule == PARAPHRASED:
        return next(iter(rows.get(db, [fact.replaced_by or 0])), fact)
    return fact or facts.twin_of(db, said)


def _stored(db: Database, said: Statement) -> Record | None:
    """As a suggestion, which is compared with nothing until it goes live."""
    if twin := facts.twin_of(db, said):
        facts.add_repeat(db, said, twin)
        return twin
    number = facts.add(db, said)
    return rows.get(db, [number])[0] if number else None
