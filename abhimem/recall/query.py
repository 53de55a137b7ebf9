"""A question, taken apart for searching."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np

from abhimem.records import DAY_MS, day_start
from abhimem.store import rows
from abhimem.store.database import Database
from abhimem.text import dates, words

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors

MAX_CHARS = 4000
# How people ask about a conversation, as against what it was about.
_ASKING = frozenset("talk talked discuss discussed say said tell told mention mentioned".split())


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[str]
    pairs: list[str]
    spans: list[tuple[int, int]]  # the times that it names
    vector: Vectors | None

    @classmethod
    def parse(cls, text: str, vector: Vectors | None) -> Query:
        rest = text = text[:MAX_CHARS]
        found = [
            span for span in dates.periods(text, date.today()) if 1970 < span.first.year < 3000
        ]
        spans = [(day_start(span.first), day_start(span.last) + DAY_MS) for span in found[:5]]
        for span in reversed(found):
            # "Friday" may as well be what was said as when, but "last" and "2023" are not.
            if len(words.words(text[span.start : span.end])) > 1:
                rest = rest[: span.start] + rest[span.end :]
        terms = words.terms(rest) or words.terms(text)
        terms = [term for term in terms if term not in _ASKING] or terms
        return cls(text, terms, words.pairs(rest), spans, vector)


def holders(db: Database, kind: str, term: str) -> np.ndarray:
    """The ids of the records that hold a term."""
    return np.fromstring(rows.matching(db, kind, term), dtype=np.int64, sep=",")


def rarity(count: int, total: int) -> float:
    """BM25's weight for a term that `count` of `total` texts hold."""
    return math.log(1 + (max(total - count, 0) + 0.5) / (count + 0.5))


def standard(values: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """As z-scores, so that no embedder's own scale matters."""
    reference = values if reference is None else reference
    scores: np.ndarray = (values - reference.mean()) / (reference.std() + 1e-6)
    return scores
