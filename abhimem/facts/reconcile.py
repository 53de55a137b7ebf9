"""Filing a fact among the known ones: as a repeat, a correction, or something new."""

from __future__ import annotations

import dataclasses
import itertools
from typing import TYPE_CHECKING

from abhimem.compare.rules import UNSURE_REWORDING, Pair, Relation, relate
from abhimem.core import rows, vectors
from abhimem.core.database import Database
from abhimem.core.records import (
    AUTOMATIC,
    CLAUDE,
    DAY_MS,
    LEARNED,
    PARAPHRASED,
    PERSON,
    SURE,
    Fact,
    Origin,
    Statement,
    believable,
    local_day,
)
from abhimem.core.settings import Settings
from abhimem.facts import doubts, facts, history, mentions, neighbours, retire
from abhimem.facts.neighbours import Neighbour, WordIndex, can_meet, is_later
from abhimem.learn import again, classifier, features, prose, scope
from abhimem.privacy import tombstones
from abhimem.text import words

if TYPE_CHECKING:
    from abhimem.core.ollama import Vectors

SAID_AGAIN = "what it had replaced was said again"
# A cosine, rescaled so that unrelated sentences score 0 and identical ones 1.
_MEANS_THE_SAME = 0.7
NAMED = "Claude named it as outdated"
_CURRENT = "live", "suggested"
_ASKED_FOR = 0.999  # the confidence of "remember that…", which is the person's own command


def file(
    db: Database,
    settings: Settings,
    said: Statement,
    pieces: Vectors | None = None,
    *,
    besides: int | None = None,
) -> Fact | None:
    """Returns the fact that now stands for `said`, with the outcome. None if nothing is new.

    It is not compared with the fact `besides`, unless it has the very same text.
    """
    with db.writing():
        if said.origin in LEARNED and any(
            tombstones.is_forgotten(db, said.said_at, text=text) for text in (said.text, said.quote)
        ):
            return None
        if facts.is_stored(db, said):
            return None
        if settled := _settled_by_same_saying(db, said):
            return dataclasses.replace(settled, outcome="duplicate")
        if twin := facts.twin_of(db, said):  # word for word: there is nothing to weigh
            facts.add_repeat(db, said, twin)
            retire.said_again(db, twin.id, said.branch, said.package)
            return _said_again(db, settings, twin, said.origin, said.said_at, said.is_sure)
        if (number := facts.add(db, said)) is None:
            return None
        if pieces is not None and vectors.space(db) == (settings.embed_model, pieces.shape[1]):
            vectors.put(db, number, said.text, pieces)
        if claudes := _join_same_saying(db, number):
            return dataclasses.replace(claudes, outcome="duplicate")
        just_said = not said.message  # a quote has a time of its own
        return compare_with_known(db, settings, number, just_said=just_said, besides=besides)


def file_in_place_of(
    db: Database, settings: Settings, number: int, said: Statement, pieces: Vectors | None
) -> Fact | None:
    """As `file`, for a caller who knows which fact it corrects, whatever their words."""
    with db.writing():
        new = file(db, settings, said, pieces, besides=number)
        for old in rows.get_facts(db, [number]):
            if new and new.status == "suggested" and new.id != old.id:
                doubts.raise_by_fact(db, old, new)
            if not new or new.status != "live" or new.id == old.id:
                break
            if old.folder and not new.folder and new.project == old.project:
                limited = history.change(db, new, "limited", on=old, folder=old.folder)
                new = dataclasses.replace(new, folder=limited.folder)
            if old.status == "suggested":
                facts.replace(db, old, new, NAMED, said.worded_by or AUTOMATIC)
            elif old.status == "live":
                # The caller named the old fact, so correct it even from another package.
                meant = dataclasses.replace(new, package=old.package, origin=said.origin)
                _correct(db, old, meant, NAMED, {new.project or old.project, new.project}, True)
            now, was = rows.get_facts(db, [new.id, old.id])
            others = [*new.others, was] if was.status != old.status else new.others
            outcome = "replaced" if others else new.outcome
            return dataclasses.replace(now, outcome=outcome, others=others)
        return new


def compare_with_known(
    db: Database,
    settings: Settings,
    number: int,
    *,
    just_said: bool = False,
    by_hand: bool = False,
    besides: int | None = None,
    among: list[int] | None = None,
) -> Fact:
    """Compare a stored fact with its neighbours, and merge, replace or link as follows.

    A change `by_hand` is to this fact alone, so it retires no other.
    """
    (fact,) = rows.get_facts(db, [number])
    facts.mark_settled(db, number)
    places = {fact.project, *facts.said_in(db, number)}
    near = neighbours.find(db, settings, fact, just_said, among)
    near = [one for one in near if one.fact.id != besides]
    may_go = not fact.changed_by_hand and not history.has_reviewers(db, number)
    if may_go and fact.status in _CURRENT:
        if twin := _twin(db, fact, near, just_said):
            return _merge(db, settings, fact, twin, near, places, just_said)
        if fact.status == "live" and fact.origin not in LEARNED:
            _absorb_suggestions(db, fact, near)
        elif earlier := next((one.fact for one in near if _says_it_again(fact, one)), None):
            if fact.status == "suggested":
                return _join_wordings(db, settings, earlier, fact)
            facts.replace(db, earlier, fact, PARAPHRASED)
    return meet(db, fact, near, places, just_said=just_said, by_hand=by_hand)


def meet(
    db: Database,
    fact: Fact,
    near: list[Neighbour],
    places: set[str | None],
    *,
    just_said: bool = False,
    by_hand: bool = False,
) -> Fact:
    """Replace, doubt or link those of its neighbours that it is at odds with. It merges none."""
    number, near, replaced = fact.id, _with_changes_back(db, fact, near, just_said), []
    # Newest first: if this fact is itself out of date, it retires nothing.
    for known, relation, _, rule in sorted(near, key=lambda one: -one.fact.affirmed_at):
        if relation in (Relation.REPEAT, Relation.APART) or not can_meet(fact, known):
            continue
        fact, other = rows.get_facts(db, [number, known.id])
        is_sure = relation is Relation.UPDATE and fact.status == "live" and other.in_use
        if is_sure and not (by_hand and other.project == fact.project):
            replaced += [other.id] if _correct(db, other, fact, rule, places, just_said) else []
            continue
        old, new = (other, fact) if is_later(fact, other, just_said) else (fact, other)
        if (old.status, new.status) == ("live", "live"):
            facts.link(db, fact.id, other.id, "conflicts")
        is_doubtful = relation is Relation.DOUBT and doubts.is_worth_raising(old, new)
        if (is_doubtful or relation is Relation.UPDATE) and not by_hand and new.status in _CURRENT:
            doubts.raise_by_fact(db, old, new)
    outcome = "replaced" if replaced else "stored"
    (fact,) = rows.get_facts(db, [number])
    return dataclasses.replace(fact, outcome=outcome, others=rows.get_facts(db, replaced))


def compare_waiting(
    db: Database, settings: Settings, *, embedded: bool = True, index: WordIndex | None = None
) -> int:
    """Compare the facts that were stored without a vector. Returns how many are repeats."""
    repeats = 0

    def compare(number: int) -> None:
        nonlocal repeats
        for fact in rows.get_facts(db, [number]):  # unless it was merged into another meanwhile
            among = index.near(fact) if index else None
            if among != [] or len(facts.with_text(db, fact.text)) > 1:
                repeats += compare_with_known(db, settings, number, among=among).id != number

    db.in_turns(compare, reversed(facts.unsettled(db, embedded=embedded)))
    return repeats


def reconsider(db: Database, settings: Settings, number: int) -> None:
    """After a fact's mentions were judged anew: it is live if they convince, else suggested."""
    for fact in rows.get_facts(db, [number]):
        if fact.origin not in LEARNED or not is_undecided(db, fact):
            continue
        convincing = is_convincing(db, fact)
        if fact.status == "suggested" and convincing:
            history.change(db, fact, "promoted", on=fact, status="live")
            compare_with_known(db, settings, number)
        elif fact.status == "live" and not convincing:
            history.change(db, fact, "suggested", status="suggested")
            for old in facts.give_back(db, fact, words=fact.key):
                doubts.raise_by_fact(db, old, fact)


def _with_changes_back(
    db: Database, fact: Fact, near: list[Neighbour], just_said: bool
) -> list[Neighbour]:
    """Repeating a replaced fact counts as correcting its replacement, whatever that one says."""
    repeated = [one.fact for one in near if one.relation is Relation.REPEAT]
    corrected = [
        old for old in repeated if old.status == "replaced" and old.rule not in (None, PARAPHRASED)
    ]
    back = {
        new.id: Neighbour(new, Relation.UPDATE, None, SAID_AGAIN)
        for new in rows.get_facts(db, [old.replaced_by or fact.id for old in corrected])
        if new.id != fact.id and new.project == fact.project and is_later(fact, new, just_said)
    }
    return [*(one for one in near if one.fact.id not in back), *back.values()]


def _twin(db: Database, fact: Fact, near: list[Neighbour], just_said: bool) -> Fact | None:
    """The known fact that makes this one needless, if there is one."""
    repeats = [one.fact for one in near if one.relation is Relation.REPEAT]
    # The person's own wording, said again, counts for the fact that was made of it.
    reworded = [old.replaced_by for old in repeats if old.rule == PARAPHRASED and old.replaced_by]
    repeats += [new for new in rows.get_facts(db, reworded) if new.id != fact.id]
    twins = [other for other in repeats if _stands_for(other, fact, just_said)]
    if twins:
        return min(twins, key=lambda other: (other.status != "live", other.project is None))
    if fact.status == "live" and scope.may_spread(fact):
        for other in repeats:
            if other.status == "live" and not other.moved and scope.may_spread(other):
                return history.change(db, other, "moved", on=fact, project=None)
    return None


def _stands_for(other: Fact, fact: Fact, just_said: bool) -> bool:
    is_old_news = not is_later(fact, other, just_said)
    if other.moved and is_old_news:
        return True
    if other.project not in (None, fact.project):
        return False
    if other.folder != fact.folder and (fact.folder or other.folder != fact.package):
        return False
    if other.status == "replaced":
        return is_old_news  # it blocks nothing that is said after it was replaced
    # What is handed in is stored as it was given, unless it is Claude's and was dismissed.
    if fact.status == "live" and fact.origin not in LEARNED:
        return other.status == "live" or (other.status, fact.origin) == ("dismissed", "claude")
    return True


def _says_it_again(fact: Fact, neighbour: Neighbour) -> bool:
    """Whether `fact` rewords a suggestion of another day, judged mainly by the embedder."""
    other = neighbour.fact
    if other.status != "suggested" or not {fact.origin, other.origin} <= set(LEARNED):
        return False
    if fact.day == other.day or other.changed_by_hand:
        return False
    if neighbour.relation is not Relation.APART:
        return neighbour.rule == UNSURE_REWORDING
    pair = Pair(other.text, fact.text)
    if (neighbour.closeness or 0) < _MEANS_THE_SAME or (pair.lost_values and pair.gained_values):
        return False
    # To an English embedder all Japanese is alike, and so is all that names one long path.
    texts = (one.text.replace("’", "'") for one in (fact, other))
    return all(classifier.minilm_can_read(text) and features.masked(text) == text for text in texts)


def _join_wordings(db: Database, settings: Settings, known: Fact, new: Fact) -> Fact:
    """The other wording goes to the history, so that each can be forgotten by itself."""
    other, best = sorted(
        (new, known), key=lambda one: again.clarity(one.text, rows.confidence(db, one))
    )
    facts.replace(db, other, best, PARAPHRASED)
    rows.update(db, best.id, affirmed_at=max(known.affirmed_at, new.affirmed_at))
    reconsider(db, settings, best.id)
    return dataclasses.replace(rows.get_facts(db, [best.id])[0], outcome="stored")


def _merge(
    db: Database,
    settings: Settings,
    fact: Fact,
    twin: Fact,
    near: list[Neighbour],
    places: set[str | None],
    just_said: bool,
) -> Fact:
    hidden = facts.hidden_in(db, fact.project)
    facts.merge(db, fact, twin)
    retire.said_again(db, twin.id, fact.branch, fact.package)
    is_sure = fact.status == "live"
    if is_sure and twin.id in hidden:  # the project now agrees with the general fact it hid
        for other, relation, _, rule in near:
            if relation is Relation.UPDATE and other.project == fact.project and other.in_use:
                _correct(db, other, dataclasses.replace(fact, id=twin.id), rule, places, just_said)
    return _said_again(db, settings, twin, fact.origin or "user", fact.affirmed_at, is_sure)


def _said_again(
    db: Database, settings: Settings, known: Fact, origin: Origin, said_at: int, is_sure: bool
) -> Fact:
    if origin == "user" and known.origin != "user":
        rows.update(db, known.id, reviewed=True)  # it is the person's own from here on
    if not comes_into_use(db, known, origin, said_at, is_sure):
        return dataclasses.replace(rows.get_facts(db, [known.id])[0], outcome="duplicate")
    by = AUTOMATIC if origin in LEARNED else PERSON if origin == "user" else CLAUDE
    history.change(db, known, "promoted" if by == AUTOMATIC else "kept", by, known, status="live")
    return compare_with_known(db, settings, known.id, just_said=origin not in LEARNED)


def _absorb_suggestions(db: Database, fact: Fact, near: list[Neighbour]) -> None:
    for other, relation, *_ in near:
        if (
            relation is Relation.REPEAT
            and other.status == "suggested"
            and not other.changed_by_hand
        ):
            facts.merge(db, other, fact)


def _correct(
    db: Database, other: Fact, fact: Fact, rule: str, places: set[str | None], just_said: bool
) -> bool:
    """Of two facts that conflict, the later wins. True if `other` was replaced."""
    later = is_later(fact, other, just_said)
    old, new = (other, fact) if later else (fact, other)
    # A correction can replace only facts of the projects where it was said.
    reach = places if later else {other.project, *facts.said_in(db, other.id)}
    if _would_override_the_person(db, old, new):
        facts.link(db, new.id, old.id, "conflicts")
        doubts.raise_by_fact(db, old, new)
    elif old.project not in reach:
        own, general = (fact, other) if fact.project else (other, fact)
        facts.link(db, own.id, general.id, "hides")
    elif old.status == "live" and new.replaced_by != old.id:
        return retire.replace(db, old, new, rule) and later
    return False


def _would_override_the_person(db: Database, old: Fact, new: Fact) -> bool:
    if new.origin == "claude":
        return old.pinned or old.edited
    if new.is_the_persons or rows.confidence(db, new) >= _ASKED_FOR:
        return False
    return old.pinned or (old.is_the_persons and history.has_reviewers(db, new.id))


# --- What Claude stored and what the worker learned are one fact, if they rest on the same words.

_FEWEST_SHARED_WORDS, _LEAST_SHARE = 2, 0.5
_ENDS = " .,!?。"


def _settled_by_same_saying(db: Database, said: Statement) -> Fact | None:
    """The fact from the words that Claude quotes, if the person or later words have settled it."""
    if said.origin != "claude" or not said.message:
        return None
    for fact in mentions.facts_in(db, said.message):
        is_outdated = fact.status == "replaced" and fact.rule != PARAPHRASED
        is_settled = fact.is_the_persons or is_outdated
        if is_settled and _is_within(str(fact.quote), str(said.quote), fact):
            return fact
    return None


def _join_same_saying(db: Database, number: int) -> Fact | None:
    """For a fact that was just stored. Returns Claude's, if the new one has become part of that."""
    (new,) = rows.get_facts(db, [number])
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
                return rows.get_facts(db, [claudes.id])[0]
            (new,) = rows.get_facts(db, [number])
    return None


def _are_one(db: Database, claudes: Fact, learned: Fact) -> bool:
    theirs = [one for one in mentions.of(db, claudes.id) if one.quote]
    for said in (one for one in mentions.of(db, learned.id) if one.quote and one.message_id):
        quotes = [str(one.quote) for one in theirs if one.message_id == said.message_id]
        if any(_is_within(str(said.quote), quote, learned) for quote in quotes):
            return True
        is_there = claudes.project in (None, said.project)
        is_there = is_there and claudes.session in (None, said.session)
        if quotes or (is_there and not theirs):
            (message,) = rows.get_messages(db, [int(said.message_id or 0)])
            if _restates(claudes.text, learned, message.text):
                return True
    return False


def _is_within(sentence: str, quote: str, fact: Fact) -> bool:
    """A quote of less than half of a fact in use may leave out a second rule."""
    sentence, quote = sentence.strip(_ENDS), quote.strip(_ENDS)
    is_most = fact.status != "live" or 2 * len(quote) >= min(len(fact.text), len(sentence))
    return sentence in quote or fact.text.strip(_ENDS) in quote or (quote in sentence and is_most)


def _restates(text: str, learned: Fact, message: str) -> bool:
    """Whether `text` shares enough words with `learned`, and no other sentence shares more."""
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


# --- Whether what is known of a fact is enough to tell it to a session.


def is_convincing(db: Database, fact: Fact) -> bool:
    """It was sure, or handed in, or is a rule that was said on two days."""
    said = [one for one in mentions.of(db, fact.id) if one.confidence != 0]
    if any(one.confidence is None or one.confidence >= SURE for one in said):
        return True
    replaced = rows.get_facts(db, facts.replaced_by(db, fact.id)) if said else []
    said += [m for old in replaced if old.rule == PARAPHRASED for m in mentions.of(db, old.id)]
    best_of_day = {
        local_day(one.said_at): (one.quote, one.confidence)
        for one in sorted(said, key=lambda one: one.confidence or 0)
        if one.quote and one.confidence and one.origin != "claude"
    }
    pairs = itertools.combinations(best_of_day.values(), 2)
    return not fact.worded_by and any(again.convince(*two) for two in pairs)


def is_undecided(db: Database, fact: Fact) -> bool:
    """Neither the person nor a reviewer has had their say on it."""
    return not fact.is_the_persons and not history.has_reviewers(db, fact.id)


def comes_into_use(db: Database, known: Fact, origin: Origin, said_at: int, sure: bool) -> bool:
    """Whether a suggested or dismissed fact goes live, now that it was said again."""
    if known.status not in ("suggested", "dismissed"):
        return False
    if origin == "user":
        return True
    decided = history.verdicts(db, known.id)
    if decided and said_at <= believable(decided[-1].at):
        return False  # older words, read late
    if decided and (decided[-1].decider, decided[-1].action) == (PERSON, "dismissed"):
        return False  # the person dismissed it, so repeating it doesn't revive it
    if origin == "claude":
        return sure and not known.changed_by_hand
    return is_convincing(db, known)
