"""Later words that may end a fact. They end nothing, but are briefed beside it.

A wrong guess costs a few words, so the test is cheap: a sentence sounds like a change, and shares
the fact's subject. The rules find the others, among the sentences that became facts.
"""

from collections.abc import Iterable
from dataclasses import replace

from abhimem.compare.claims import alternatives_to, parse, role_of, roles_of
from abhimem.compare.rules import Pair, Relation, relate
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import DOUBTED, Ending, Exchange, Fact, Message, believable
from abhimem.facts import endings, facts, mentions, neighbours
from abhimem.learn import again, candidates, classifier, unread
from abhimem.text import words

# The log-odds that a sentence tells of a change, plus a bonus for shared words, must reach _BAR.
_BAR, _FOR_THE_SHARE, _FULL_SHARE = 0.3, 2.0, 0.6
_LEAST_SHARE, _FAIR_SHARE, _HALF = 0.05, 0.2, 0.5
_SOUND_WITH_NO_SUBJECT = 1.5  # or with less than a fair share
_FEWEST_WORDS, _SHORTEST_ABBREVIATION, _MOST_PLAIN_WORDS = 3, 4, 8
_CHARS_READ, _CHARS_HEARD, _MOST_SENTENCES = 20_000, 600, 40
_TERMS, _NEAREST_FACTS, _NEAREST_PROMPTS = 16, 24, 8


def raise_by_words(db: Database, exchange: Exchange) -> None:
    """Each sentence of a prompt may put in doubt the facts that it is most about."""
    message = exchange.message
    if not facts.count_live(db, message.project) + facts.count_live(db, None):
        return
    place = message.key, message.session, message.project, message.said_at
    own = mentions.facts_in(db, message.key)
    # What its own facts have corrected, if only on a branch or in one place, is settled.
    settled = {n for fact in own for n in (fact.id, *facts.set_aside_by(db, fact.id))}
    for quote in _statements(message.text):
        source = next((one.id for one in own if one.quote and one.quote in quote), None)
        for fact in _put_in_doubt(db, exchange, quote):
            if fact.id not in settled:
                said = Ending(message.key, fact.id, source, DOUBTED, *place, quote)
                _add(db, fact, said, message.branch)


def _put_in_doubt(db: Database, exchange: Exchange, quote: str) -> list[Fact]:
    sound = classifier.sounds_like_a_change(quote)
    is_plain = len(parse(quote).content) <= _MOST_PLAIN_WORDS
    if not is_plain and sound + _FOR_THE_SHARE * _FULL_SHARE < _BAR:
        return []
    meant, share = _most_about(db, exchange.message, quote)
    if not meant and exchange.before and sound >= _SOUND_WITH_NO_SUBJECT:
        # "That's no longer true" is about what the assistant has just said.
        meant, share = _most_about(db, exchange.message, exchange.before.text[-_CHARS_HEARD:])
        meant = meant if share >= _HALF else []
    if share < _FAIR_SHARE and sound < _SOUND_WITH_NO_SUBJECT:
        return []
    if sound + _FOR_THE_SHARE * min(share, _FULL_SHARE) >= _BAR:
        # A sentence that sounds hardly more like a change than the fact does is just a repeat.
        return [one for one in meant if sound > classifier.sounds_like_a_change(one.text) + 1]
    return [one for one in meant if is_plain and share >= _HALF and _is_at_odds(one.text, quote)]


def _is_at_odds(fact: str, said: str) -> bool:
    """A plain correction need not sound like one: "The pool size is 50"."""
    pair, relation = Pair(fact, said), relate(fact, said)
    has_other_values = pair.lost_values and pair.gained_values
    return relation is Relation.UPDATE or bool(relation is Relation.DOUBT and has_other_values)


def is_worth_raising(old: Fact, new: Fact) -> bool:
    """The rules read short statements well. In a long one, they see changes that aren't there."""
    is_plain = max(len(parse(one.text).content) for one in (old, new)) <= _MOST_PLAIN_WORDS
    return is_plain and (new.status == "live" or parse(new.text).changes)


def raise_by_fact(db: Database, old: Fact, new: Fact) -> None:
    """Put `old` in doubt, in the project of `new`, or of `old` if `new` holds everywhere."""
    reaches_it = old.project in (None, new.project, *facts.said_in(db, new.id))
    if old.status != "live" or not reaches_it or neighbours.is_of_another_package(old, new):
        return
    for said in mentions.of(db, new.id)[-1:]:
        key = next((one.key for one in rows.get_messages(db, [said.message_id or 0])), None)
        place = key, said.session, new.project or old.project, max(said.said_at, new.affirmed_at)
        later = Ending(key or new.key, old.id, new.id, DOUBTED, *place, said.quote or new.text)
        _add(db, old, later, new.branch)


def later_prompts(db: Database, fact: Fact) -> list[Message]:
    """Related prompts said after the fact. They may have been read before it was learned."""
    terms, until = again.telling_words(fact.text)[:_TERMS], (0, fact.affirmed_at)
    places = facts.said_in(db, fact.id) if fact.status == "live" else ()
    return [
        one for place in places for one in unread.nearest(db, place, terms, until, _NEAREST_PROMPTS)
    ]


def _add(db: Database, fact: Fact, said: Ending, branch: str | None) -> None:
    waits = neighbours.waits_for_merge(fact, str(said.quote), branch)
    endings.add_doubt(db, fact, replace(said, branch=branch if waits else None))


def _statements(text: str) -> Iterable[str]:
    """A sentence that points back comes with the one before."""
    own = candidates.own_sentences(text[:_CHARS_READ])[:_MOST_SENTENCES]
    for before, sentence in zip(["", *own], own, strict=False):
        is_a_sentence = len(words.words(sentence)) >= _FEWEST_WORDS
        if (
            is_a_sentence
            and len(sentence) <= candidates.MAX_CHARS
            and candidates.may_last(sentence)
        ):
            both = f"{before} {sentence}"
            yield both if candidates.refers_back(sentence) and both in text else sentence


def _most_about(db: Database, message: Message, text: str) -> tuple[list[Fact], float]:
    """Of the facts that held where and when it was said, those that `text` shares most with."""
    terms = again.telling_words(text)[:_TERMS]
    terms += alternatives_to(terms)
    near = set(facts.sharing_words(db, terms, message.project, _NEAREST_FACTS))
    shares = [
        (fact, _share(fact.text, text))
        for fact in rows.get_facts(db, near)
        if fact.status == "live"
        and fact.project in (None, message.project)
        and believable(fact.affirmed_at) < message.said_at
        and not neighbours.is_of_another_package(fact, message)
    ]
    best = max([_LEAST_SHARE, *(share for _, share in shares)])
    return [fact for fact, share in shares if share == best], best


def _share(fact: str, text: str) -> float:
    """How much of the fact is in the text, from 0 to 1. Rare words count for more."""
    own, said = parse(fact).content, parse(text).content | words.stems(text)
    roles, long = roles_of(said), [one for one in said if len(one) >= _SHORTEST_ABBREVIATION]
    shared = [w for w in own if w in said or role_of(w) in roles or w.startswith(tuple(long))]
    share = sum(map(classifier.rarity, shared)) / (sum(map(classifier.rarity, own)) or 1)
    return max(share, _FAIR_SHARE) if roles_of(shared) else share  # a tool's name is enough
