"""A message's take-backs among the known facts: what they end, and what is stored instead."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from abhimem.extract import candidates, scope
from abhimem.home.settings import Settings
from abhimem.reconcile import endings, evidence, reach, reconcile
from abhimem.reconcile.take_backs import aim, read, topics
from abhimem.reconcile.take_backs.forms import I_SAID, Kind, phrases
from abhimem.reconcile.take_backs.read import TakeBack
from abhimem.records import (
    AUTOMATIC,
    LEARNED,
    SURE,
    Exchange,
    Origin,
    Record,
    Statement,
    believable,
)
from abhimem.store import archive, facts, mentions, rows
from abhimem.store import endings as stored_endings
from abhimem.store import take_backs as later_messages
from abhimem.store.database import Database
from abhimem.text.cues import is_standing_rule

_MOST_TERMS, _NEAREST_FACTS = 16, 24
_MOST_TERMS_OF_A_FACT, _NEAREST_MESSAGES = 8, 16
_MOST_CLAUSES = 8  # of one message
_OF_ONESELF = phrases("i|im|ive")
_REMINDER = phrases(f"what {I_SAID} about")


class Hit(NamedTuple):
    said: TakeBack
    facts: list[Record]  # those that it ends, or has ended


def hits(db: Database, exchange: Exchange, *, from_claude: bool = False) -> list[Hit]:
    """For each clause that ends a known fact, the first reading by which it does."""
    message, heard = exchange.message, exchange.before.text if exchange.before else ""
    readings = read.take_backs(message.text)
    found = []
    for clause in list(dict.fromkeys(said.clause for said in readings))[:_MOST_CLAUSES]:
        for said in (said for said in readings if said.clause == clause):
            meant = aim.ended(said, heard, _known(db, message, aim.subject_matter(said, heard)))
            if ended := [fact for fact in meant if _may_end(said, message, fact, from_claude)]:
                found.append(Hit(said, ended))
                break
    return found


def _known(db: Database, message: Record, subject_matter: str) -> list[Record]:
    """The facts about it that stood when the message was said."""
    terms = topics.terms(subject_matter)[:_MOST_TERMS]
    near = dict.fromkeys(facts.sharing_words(db, terms, message.project, _NEAREST_FACTS))
    own = {fact.id for fact in mentions.facts_in(db, message.key)}

    def stood(fact: Record) -> bool:
        if fact.status != "replaced":
            return fact.status != "dismissed"
        # What this message has ended counts, so that a second reading decides as the first did.
        said_by = [ending.message for ending in stored_endings.of(db, fact.id)]
        return fact.replaced_by in own or message.key in said_by

    return [
        fact
        for fact in rows.get(db, near)
        if fact.project in (None, message.project)
        and fact.id not in own
        and believable(fact.said_at) <= message.said_at
        and not reach.is_of_another_package(fact, message)
        and stood(fact)
    ]


def _may_end(said: TakeBack, message: Record, fact: Record, from_claude: bool) -> bool:
    if believable(fact.affirmed_at) > message.said_at:
        return False
    if from_claude and (fact.pinned or fact.edited):
        return False
    if fact.project != message.project:
        # "CI runs on Jenkins" is about one thing, even if it was given with no project.
        is_habit = fact.category == "preference" or is_standing_rule(fact.text)
        is_general = is_habit or scope.holds_everywhere(fact.text)
        return not said.is_for_here and (not is_general or _reaches_further(said))
    is_said_of_a_part = message.package and not (fact.folder or fact.package)
    return not is_said_of_a_part or said.is_for_here or _reaches_further(said)


def _reaches_further(said: TakeBack) -> bool:
    """What one project or package drops, the others may keep. A note or a task is just one."""
    if said.kind not in (Kind.ALLOWED, Kind.GIVEN_UP, Kind.CEASED):
        return True
    return bool(_OF_ONESELF.search(said.clause)) or scope.holds_everywhere(said.quote)


def statements(
    message: Record, found: Sequence[Statement], ending: Sequence[Hit], origin: Origin
) -> list[Statement]:
    """What the message gives to store: the new states, and `found` less the bare take-backs."""
    kept = []
    for said in (said for said in found if not _is_mere_mention(message, said)):
        if text := _beyond_take_backs(message, said.text, said.is_sure, ending):
            kept.append(dataclasses.replace(said, text=text))
    new_states = {hit.said.new_state: hit.facts[0] for hit in ending if _has_new_state(hit.said)}
    return kept + [_successor(message, text, old, origin) for text, old in new_states.items()]


def _is_mere_mention(message: Record, said: Statement) -> bool:
    """If it were stored, it would pass for a correction of the fact that it speaks of."""
    if _REMINDER.match(said.text):
        return True
    quote = said.quote or said.text
    if said.is_sure and not read.TROUBLE.search(read.plain(quote)):
        return False
    return any(clause in quote for clause in read.false_alarms(message.text))


def _has_new_state(said: TakeBack) -> bool:
    return said.kind is not Kind.DONE and candidates.is_storable(said.new_state)


def _successor(message: Record, quote: str, old: Record, origin: Origin) -> Statement:
    """It is sure: what takes the place of a fact lasts as that did."""
    return Statement(
        candidates.without_lead_in(quote),
        old.category if old.category in ("person", "preference") else "project",
        None if scope.holds_everywhere(quote) else message.project,
        origin,
        message.source,
        message.said_at,
        said_in=message.project,
        session=message.session,
        quote=quote,
        message=message.key,
        confidence=SURE,
        branch=message.branch,
        package=message.package,
        folder=old.folder,
    )


def _beyond_take_backs(message: Record, text: str, is_sure: bool, ending: Sequence[Hit]) -> str:
    """What a statement says besides. Words that speak of a note never last, even of one unknown."""
    cuts = [said.clause for said in read.take_backs(message.text) if said.kind is Kind.RETRACTED]
    for said, ended in ending:
        if not topics.telling(said.topic) and topics.meet(said.lead_up, ended[0].text).shared:
            cuts.append(said.lead_up)  # "I said to use tabs, but I've changed my mind"
        if _has_new_state(said):
            cuts += [said.clause, said.new_state]
        elif not (said.kind is Kind.GIVEN_UP and is_sure):  # "we don't support IE" is a fact too
            cuts.append(said.clause)
    rest = text
    for cut in cuts:
        as_stored = cut if cut in rest else candidates.without_lead_in(cut)
        rest = "" if rest in cut else rest.replace(as_stored, "")
    if rest == text:
        return text
    return next((one.text for one in candidates.find(rest.strip(" ,;:-"))), "")


def carry_out(
    db: Database, message: Record, ending: Sequence[Hit], *, from_claude: bool = False
) -> None:
    """End the facts, once the message's statements are filed. They may have changed meanwhile."""
    for said, meant in ending:
        successor = _stored_successor(db, message, said)
        for fact in rows.get(db, [fact.id for fact in meant]):
            stands = fact.status in ("live", "suggested")
            if stands and _may_end(said, message, fact, from_claude):
                endings.end(db, fact, message, said.quote, said.form.name, successor)


def _stored_successor(db: Database, message: Record, said: TakeBack) -> Record | None:
    for fact in mentions.facts_in(db, message.key):
        quotes = [mention.quote or "" for mention in mentions.of(db, fact.id)]
        if said.new_state in quotes or (fact.in_use and said.clause in fact.text):
            return fact
    return None


def later_exchanges(db: Database, older: Sequence[Statement]) -> list[Exchange]:
    """The turns that may take these back, but were read first: the backlog starts at its end."""
    found: dict[int, Record] = {}
    for said in older:
        terms = topics.terms(said.text)[:_MOST_TERMS_OF_A_FACT]
        later = later_messages.later_about(db, terms, said.project, said.said_at, _NEAREST_MESSAGES)
        found |= {message.id: message for message in later if read.take_backs(message.text)}
    in_order = sorted(found.values(), key=lambda message: message.said_at)
    return [archive.exchange(db, message) for message in in_order]


def read_again(
    db: Database, settings: Settings, exchange: Exchange, filed: Sequence[Record]
) -> None:
    """Leave all as if the message had been read after the older facts that were just `filed`."""
    message = exchange.message
    if not later_messages.is_still_read(db, message):
        return
    found = hits(db, exchange)
    _undo_what_is_now_in_doubt(db, message, found)
    new = {fact.id for fact in filed}
    if not (ending := [hit for hit in found if new & {fact.id for fact in hit.facts}]):
        return
    for fact in mentions.facts_in(db, message.key):
        is_successor = any(fact.quote == said.new_state for said, _ in ending)
        if fact.origin not in LEARNED or fact.repeats or not evidence.is_undecided(db, fact):
            continue
        if is_successor and fact.status == "suggested":
            facts.set_status(db, fact, "live", "promoted", AUTOMATIC)
        elif not is_successor and not _beyond_take_backs(message, fact.text, fact.in_use, ending):
            facts.step_aside(db, fact)
            rows.delete(db, [fact.id])
    for said in statements(message, [], ending, "rules"):
        reconcile.file(db, settings, said)
    carry_out(db, message, ending)


def _undo_what_is_now_in_doubt(db: Database, message: Record, found: Sequence[Hit]) -> None:
    """A fact that seemed the only one meant may have got a rival, or a better match."""
    meant = {fact.id for hit in found for fact in hit.facts}
    forms = {said.form.name for said in read.take_backs(message.text)}
    for ending in stored_endings.said_in(db, message.session):
        if ending.message == message.key and ending.rule in forms and ending.fact not in meant:
            facts.undo_ending(db, ending)
