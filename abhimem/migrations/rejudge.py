"""Judging again, by today's classifier and scope rule, what an older release learned.

A fact becomes a suggestion at worst. What the person has touched stays as it is.
"""

import contextlib
from functools import cached_property
from pathlib import Path

from abhimem.capture import archive, ingest, source_file
from abhimem.compare.rules import Relation, relate
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import (
    CHATS,
    DOUBTED,
    LEARNED,
    PARAPHRASED,
    Ending,
    Exchange,
    Fact,
    Message,
    Statement,
    digest,
)
from abhimem.core.settings import Settings
from abhimem.facts import doubts, endings, facts, history, mentions, neighbours, reconcile, retire
from abhimem.learn import scope, statements
from abhimem.learn.judge import Judge
from abhimem.privacy import off_the_record

_REPLACED_FROM_ELSEWHERE = """
    kind = 'fact' AND status = 'replaced' AND NOT moved AND EXISTS (
        SELECT 1 FROM records newer
        WHERE newer.id = r.replaced_by AND newer.project != r.project AND NOT newer.moved
    )
"""


def is_owed(db: Database) -> bool:
    return bool(db.owed("rescope") or db.owed("revive") or mentions.not_judged(db))


class Rejudging:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self._settings = db, settings

    def step(self, judge: Judge | None) -> None:
        """Judge one fact, if any is left."""
        if self._db.owed("rescope"):
            _send_home(self._db)
        # Last, since whether a correction was sure is only known once it has been judged again.
        if not (quotes := mentions.not_judged(self._db)) and self._db.owed("revive"):
            what_guesses_ended(self._db)
        for fact in rows.get_facts(self._db, [one.fact for one in quotes[:1]]):
            is_open = fact.status == "live" and reconcile.is_undecided(self._db, fact)
            says = [self._says_today(fact, one, judge if is_open else None) for one in quotes]
            with self._db.writing():
                for mention, said in zip(quotes, says, strict=True):
                    mentions.set_judgement(self._db, mention, said)
                if is_open and all(one.message in self._not_the_persons for one in quotes):
                    facts.give_back(self._db, fact)  # with no doubt, since nobody said it
                reconcile.reconsider(self._db, self._settings, fact.id)

    def _says_today(
        self, fact: Fact, mention: mentions.Quote, judge: Judge | None
    ) -> Statement | None:
        if mention.message in self._not_the_persons:
            return None
        message = next(iter(rows.select_messages(self._db, "key = ?", mention.message)), None)
        alone = {
            name: getattr(fact, name)
            for name in "id key text project source session said_at".split()
        }
        exchange, quote = Exchange(Message(role="user", **alone)), fact.text
        # Otherwise the message has expired, or the fact is a proposal that was accepted.
        if message and message.role == "user" and mention.quote in message.text:
            if off_the_record.is_asked(message.text):
                return None
            exchange, quote = archive.exchange(self._db, message), mention.quote
        elif fact.text.startswith("Agreed: "):
            return None
        return statements.matching(statements.extract(exchange, judge, only=quote), quote)

    @cached_property
    def _not_the_persons(self) -> set[str]:
        """The archive didn't say whose words it held, but the transcripts still on disk do."""
        teaches = ("person", "script") if self._settings.learn_from_scripts else ("person",)
        sessions, found = mentions.sessions_not_judged(self._db), set()
        for path in source_file.files_of(self._db, sessions):
            times: dict[str, int] = {}
            with contextlib.suppress(OSError, BadInput):
                for turn in ingest.read_again(Path(path)):
                    if turn.rewinds_to is not None:
                        found |= {key for key, at in times.items() if at >= turn.rewinds_to}
                    times[turn.key] = turn.said_at
                    if turn.author not in teaches:
                        found.add(turn.key)
        return found


def _send_home(db: Database) -> None:
    """Put the facts that spread by an older rule back where they were said."""
    with db.writing():
        for fact in rows.select_facts(db, "kind = 'fact' AND project IS NULL"):
            places = sorted({one.project for one in mentions.of(db, fact.id) if one.project})
            places = places or ([CHATS] if fact.origin in LEARNED and fact.quote else [])
            if places and not fact.is_the_persons and not _may_stay(db, fact, places):
                _send_to(db, fact, places)
        for old in rows.select_facts(db, _REPLACED_FROM_ELSEWHERE):
            _mend_history(db, old)
        db.settle("rescope")


def _mend_history(db: Database, old: Fact) -> None:
    """What was said in another project replaces nothing here, unless it was said here too."""
    (newer,) = rows.select_facts(db, "id = ?", old.replaced_by)
    if copies := rows.select_facts(db, "key = ?", digest(newer.key, old.project)):
        rows.update(db, old.id, replaced_by=copies[0].id)
    elif mentions.of(db, old.id):
        facts.bring_back(db, old)


def _may_stay(db: Database, fact: Fact, places: list[str]) -> bool:
    handed_in = any(one.origin == "user" for one in mentions.of(db, fact.id))
    is_habit = len(places) > 1 and scope.is_harmless_habit(fact)
    return handed_in or is_habit or scope.holds_everywhere(fact.text)


def _send_to(db: Database, fact: Fact, places: list[str]) -> None:
    """Where it was said in several projects, each gets it, with its own quotes."""
    kept = ("kind", "text", "source", "category", "origin", "status", "replaced_by", "expires_at")
    for place in places[1:]:
        said = [one for one in mentions.of(db, fact.id) if one.project == place]
        times = {"said_at": said[0].said_at, "affirmed_at": said[-1].said_at}
        fields = {name: getattr(fact, name) for name in kept} | times
        copy = rows.add(
            db, key=digest(fact.key, place), project=place, session=said[0].session, **fields
        )
        if copy:
            mentions.move(db, fact.id, copy, place)
    facts.unlink(db, fact.id, "hides")
    history.change(db, fact, "moved", project=places[0])


# --- Bringing back the facts that an older release ended on a guess. Each is then in doubt.

_SURE = (
    *(DOUBTED, PARAPHRASED, reconcile.NAMED, reconcile.SAID_AGAIN, retire.CHANGED_BACK),
    "a later draft in the same note",
)


def what_guesses_ended(db: Database) -> None:
    db.in_turns(lambda old: _revive(db, old), facts.once_in_use(db))
    with db.writing():
        for ending in endings.waiting(db):
            (old,) = rows.get_facts(db, [ending.fact])
            successors = rows.get_facts(db, [ending.successor or 0])
            if ending.rule not in _SURE and not any(_corrects(new, old) for new in successors):
                endings.remove(db, ending)
                _doubt(db, old, [ending], ending.successor)
        db.settle("revive")


def _revive(db: Database, old: Fact) -> None:
    ended = endings.of(db, old.id)
    new = next(iter(rows.get_facts(db, [old.replaced_by or 0])), None)
    is_sure = old.rule in _SURE or (old.rule == retire.WITHDRAWN and not new)
    # What this release decided has its words in the history.
    is_of_today = any(one.action == "replaced" and one.words for one in history.of(db, old.id))
    if is_sure or is_of_today or (new and (new.changed_by_hand or _corrects(new, old))):
        return
    for ending in ended:
        endings.remove(db, ending)
    _doubt(db, facts.bring_back(db, old, words=old.key), ended, old.replaced_by)


def _doubt(db: Database, old: Fact, ended: list[Ending], successor: int | None) -> None:
    for ending in (spoken := [one for one in ended if one.quote]):
        endings.add_doubt(db, old, ending)
    for new in rows.get_facts(db, [successor] if successor and not spoken else []):
        doubts.raise_by_fact(db, old, new)


def _corrects(new: Fact, old: Fact) -> bool:
    """Whether it would end the old fact today."""
    may_end = (new.is_sure or new.confirmed) and (not old.pinned or new.is_the_persons)
    return may_end and relate(neighbours.claim_of(old), neighbours.claim_of(new)) is Relation.UPDATE
