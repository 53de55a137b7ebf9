"""A message's take-backs among the known facts: what they end, in any order of reading."""

from collections.abc import Sequence

from abhimem.extract import scope
from abhimem.home.settings import Settings
from abhimem.reconcile import endings, evidence, reach, reconcile
from abhimem.reconcile.take_backs import aim, keeping, passages, topics
from abhimem.reconcile.take_backs.aim import Hit
from abhimem.reconcile.take_backs.passages import Passage
from abhimem.records import AUTOMATIC, LEARNED, Exchange, Record, Statement, believable
from abhimem.store import archive, facts, mentions, rows
from abhimem.store import endings as stored_endings
from abhimem.store import take_backs as later_messages
from abhimem.store.database import Database
from abhimem.text.cues import cue, is_standing_rule

RULE = "said to be over"
_MOST_TERMS, _NEAREST_FACTS = 16, 24
_MOST_TERMS_OF_A_FACT, _NEAREST_MESSAGES = 8, 16
_OF_ONESELF = cue(r"\b(?:i|im|ive)\b")
_HERE_ONLY = cue(r"\b(?:here|(?:in|for|on)\ this\ (?:repo|repository|project|codebase))\b")


def hits(db: Database, exchange: Exchange, *, from_claude: bool = False) -> list[Hit]:
    """The passages that end known facts."""
    message = exchange.message
    heard = exchange.before.text[-aim.CHARS_HEARD :] if exchange.before else ""
    found = []
    for passage in passages.find(message.text):
        terms = [
            term for text in (passage.text, heard) for term in topics.terms(text)[:_MOST_TERMS]
        ]
        if hit := aim.hit(passage, heard, _known(db, message, terms)):
            ended = [fact for fact in hit.facts if _may_end(passage, message, fact, from_claude)]
            found += [hit._replace(facts=ended)] if ended else []
    return found


def _known(db: Database, message: Record, terms: list[str]) -> list[Record]:
    """The facts with these words that stood when the message was said."""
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


def _may_end(said: Passage, message: Record, fact: Record, from_claude: bool) -> bool:
    if believable(fact.affirmed_at) > message.said_at:
        return False
    if from_claude and (fact.pinned or fact.edited):
        return False
    is_for_here = bool(_HERE_ONLY.search(said.sentence))
    if fact.project != message.project:
        # "CI runs on Jenkins" is about one thing, even if it was given with no project.
        is_habit = fact.category == "preference" or is_standing_rule(fact.text)
        is_general = is_habit or scope.holds_everywhere(fact.text)
        return not is_for_here and (not is_general or _reaches_further(said, fact))
    is_said_of_a_part = message.package and not (fact.folder or fact.package)
    return not is_said_of_a_part or is_for_here or _reaches_further(said, fact)


def _reaches_further(said: Passage, fact: Record) -> bool:
    """What one project or package drops, the others may keep. A note or a task is just one."""
    if fact.category in ("task", "person") or keeping.speaks_of_a_note(said.text):
        return True
    return bool(_OF_ONESELF.search(said.sentence)) or scope.holds_everywhere(said.text)


def carry_out(
    db: Database, message: Record, ending: Sequence[Hit], *, from_claude: bool = False
) -> None:
    """End the facts, once the message's statements are filed. They may have changed meanwhile."""
    for hit in ending:
        own = mentions.facts_in(db, message.key)
        successor = next((fact for fact in own if _succeeds(db, fact, hit)), None)
        for fact in rows.get(db, [fact.id for fact in hit.facts]):
            is_said_again = any(fact.id == one.id for one in own)
            # A project that has come to differ from what holds everywhere only makes an exception.
            is_hidden = fact.id in facts.hidden_in(db, message.project)
            stands = fact.status in ("live", "suggested") and not is_said_again and not is_hidden
            if stands and _may_end(hit.passage, message, fact, from_claude):
                endings.end(db, fact, message, hit.quote(message.text), RULE, successor)


def _succeeds(db: Database, fact: Record, hit: Hit) -> bool:
    quotes = [mention.quote or "" for mention in mentions.of(db, fact.id)]
    is_quoted = any((hit.new_state or hit.passage.sentence) in quote for quote in quotes)
    return is_quoted and fact.in_use


def later_exchanges(db: Database, older: Sequence[Statement]) -> list[Exchange]:
    """The turns that may take these back, but were read first: the backlog starts at its end."""
    found: dict[int, Record] = {}
    for said in older:
        terms = topics.terms(said.text)[:_MOST_TERMS_OF_A_FACT]
        later = later_messages.later_about(db, terms, said.project, said.said_at, _NEAREST_MESSAGES)
        found |= {message.id: message for message in later if passages.find(message.text)}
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
    stored = set()
    for fact in mentions.facts_in(db, message.key):
        is_successor = any(keeping.is_same(fact.text, hit.new_state) for hit in ending)
        stored |= {fact.text} if is_successor else set()
        if fact.origin not in LEARNED or fact.repeats or not evidence.is_undecided(db, fact):
            continue
        if is_successor and fact.status == "suggested":
            facts.set_status(db, fact, "live", "promoted", AUTOMATIC)
        elif not is_successor and not keeping.beyond_take_backs(fact.text, fact.in_use, ending):
            facts.step_aside(db, fact)
            rows.delete(db, [fact.id])
    for said in keeping.statements(message, [], ending, "rules"):
        if not any(keeping.is_same(said.text, text) for text in stored):
            reconcile.file(db, settings, said)
    carry_out(db, message, ending)


def _undo_what_is_now_in_doubt(db: Database, message: Record, found: Sequence[Hit]) -> None:
    """A fact that seemed the only one meant may have got a rival, or a better match."""
    meant = {fact.id for hit in found for fact in hit.facts}
    for ending in stored_endings.said_in(db, message.session):
        if ending.message == message.key and ending.rule == RULE and ending.fact not in meant:
            facts.undo_ending(db, ending)
