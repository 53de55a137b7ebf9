"""What Claude stored and what the worker learned are one fact, if they rest on the same words."""

from abhimem.compare.rules import Pair, Relation, relate
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import DAY_MS, LEARNED, PARAPHRASED, Record, Statement
from abhimem.learn import prose
from abhimem.store import facts, mentions
from abhimem.text import words

_FEWEST_SHARED_WORDS, _LEAST_SHARE = 2, 0.5
_ENDS = " .,!?。"


def settled(db: Database, said: Statement) -> Record | None:
    """The fact from the words that Claude quotes, if the person or later words have settled it."""
    if said.origin != "claude" or not said.message:
        return None
    for fact in mentions.facts_in(db, said.message):
        is_outdated = fact.status == "replaced" and fact.rule != PARAPHRASED
        is_settled = fact.is_the_persons or is_outdated
        if is_settled and _is_within(str(fact.quote), str(said.quote), fact):
            return fact
    return None


def join(db: Database, number: int) -> Record | None:
    """For a fact that was just stored. Returns Claude's, if the new one has become part of that."""
    (new,) = rows.get(db, [number])
    if new.origin == "user":
        return None
    for other in mentions.said_around(db, new, DAY_MS // 2):
        claudes, learned = (new, other) if new.origin == "claude" else (other, new)
        if claudes.origin != "claude" or learned.origin not in LEARNED or learned.confirmed:
            continue
        if claudes.status != "suggested" and _are_one(db, claudes, learned):
            # The person's wording stays in its history, as after any rewording.
            mentions.move(db, learned.id, claudes.id)
            facts.replace(db, learned, claudes, PARAPHRASED)
            if learned is new:
                return rows.get(db, [claudes.id])[0]
            (new,) = rows.get(db, [number])
    return None


def _are_one(db: Database, claudes: Record, learned: Record) -> bool:
    theirs = [one for one in mentions.of(db, claudes.id) if one.quote]
    for said in (one for one in mentions.of(db, learned.id) if one.quote and one.message_id):
        quotes = [str(one.quote) for one in theirs if one.message_id == said.message_id]
        if any(_is_within(str(said.quote), quote, learned) for quote in quotes):
            return True
        is_there = claudes.project in (None, said.project)
        is_there = is_there and claudes.session in (None, said.session)
        if quotes or (is_there and not theirs):
            (message,) = rows.get(db, [int(said.message_id or 0)])
            if _restates(claudes.text, learned, message.text):
                return True
    return False


def _is_within(sentence: str, quote: str, fact: Record) -> bool:
    """A quote of less than half of a fact in use may leave out a second rule."""
    sentence, quote = sentence.strip(_ENDS), quote.strip(_ENDS)
    is_most = fact.status != "live" or 2 * len(quote) >= min(len(fact.text), len(sentence))
    return sentence in quote or fact.text.strip(_ENDS) in quote or (quote in sentence and is_most)


def _restates(text: str, learned: Record, message: str) -> bool:
    """Where no quote tells: it is near these words, and nearer than to the prompt's others."""
    pair = Pair(learned.text, text)
    if len(pair.shared) < _FEWEST_SHARED_WORDS or (pair.lost_values and pair.gained_values):
        return False
    # A plain repeat is merged as any other is.
    if relate(learned.text, text) in (Relation.REPEAT, Relation.UPDATE):
        return False
    stems = words.stems(text)
    nearest = max(
        prose.sentences(message), key=lambda one: len(stems & words.stems(one)), default=""
    )
    is_nearest = nearest in str(learned.quote) or str(learned.quote) in nearest
    return is_nearest and len(pair.shared) >= _LEAST_SHARE * len(pair.old.content)
