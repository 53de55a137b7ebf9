"""What has been said since a message, if a fact that it gave is no longer true."""

import dataclasses
from collections.abc import Iterator, Sequence

from abhimem.records import PARAPHRASED, Record, Reversal
from abhimem.store import endings, mentions, rows
from abhimem.store.database import Database


def marked(db: Database, records: Sequence[Record]) -> list[Record]:
    return [
        dataclasses.replace(one, reversals=list(_of(db, one))) if one.kind == "message" else one
        for one in records
    ]


def _of(db: Database, message: Record) -> Iterator[Reversal]:
    for fact in mentions.facts_in(db, message.key):
        line = _line_of(db, fact)
        if all(one.rule == PARAPHRASED for one in line if one.status == "replaced"):
            continue
        last, here = line[-1], (None, message.project)
        if last.status == "live" and last.project in here:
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
