"""What has been said since a message, if a fact that it gave is no longer true."""

import dataclasses
from collections.abc import Iterator, Sequence

from abhimem.capture import archive
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import PARAPHRASED, Record, Reversal
from abhimem.facts import endings, facts, mentions
from abhimem.text import words

_ECHO_CHARS = 2000


def marked(db: Database, records: Sequence[Record]) -> list[Record]:
    giving = mentions.messages_with_facts(db, [one.key for one in records])
    return [
        dataclasses.replace(one, reversals=list(_of(db, one))) if one.key in giving else one
        for one in records
    ]


def marked_with_echoes(db: Database, hits: Sequence[Record]) -> list[Record]:
    """A hit stands alone, so an answer that repeats the fact's words is marked too."""
    found = marked(db, hits)
    for hit in found:
        if hit.role == "assistant" and (asked := archive.before(db, hit, "user")):
            for reversal in _of(db, asked):
                if words.stems(reversal.was) & words.stems(hit.text[:_ECHO_CHARS]):
                    hit.reversals = [*hit.reversals, reversal]
    return found


def _of(db: Database, message: Record) -> Iterator[Reversal]:
    for fact in mentions.facts_in(db, message.key):
        line = _line_of(db, fact)
        last, here = line[-1], (None, message.project)
        exceptions = [new for new in facts.hiding(db, last.id) if new.project == message.project]
        if new := next((new for new in exceptions if not new.folder), None):
            yield Reversal(fact.text, new.id, new.text, new.said_at)
        elif all(one.rule == PARAPHRASED for one in line if one.status == "replaced"):
            continue
        elif last.status == "live" and last.project in here:
            if last.text != fact.text:  # else it has been changed back
                yield Reversal(fact.text, last.id, last.text, last.said_at)
        elif said := [one for one in endings.of(db, last.id) if one.quote and one.project in here]:
            yield Reversal(fact.text, None, said[-1].quote, said[-1].said_at)
        else:
            yield Reversal(fact.text)


def _line_of(db: Database, fact: Record) -> list[Record]:
    """The fact, the one that replaced it, and so on."""
    line = {fact.id: fact}
    while fact.status == "replaced" and fact.replaced_by and fact.replaced_by not in line:
        (fact,) = rows.get(db, [fact.replaced_by])
        line[fact.id] = fact
    return list(line.values())
