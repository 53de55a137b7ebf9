"""A question, taken apart for searching."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import DAY_MS, day_start
from abhimem.text import dates, words

if TYPE_CHECKING:
    from abhimem.core.ollama import Vectors

MAX_CHARS = 4000
_MAX_PERIODS = 5
# How people ask about a conversation, as against what it was about.
_ABOUT_TALKING = frozenset(
    "talk talked discuss discussed say said tell told mention mentioned".split()
)
# How they ask what came of something. Few messages hold these, so a match would count for much.
_ABOUT_OUTCOMES = frozenset(
    "again ask asked back came cause caused choose chose come decide decided decision earlier end "
    "ended eventually ever finally get got happen happened instead made need needed out pick "
    "picked rather reason remind settle settled supposed thing things turn turned up versus want "
    "wanted way went".split()
)


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[str]  # words, and identifiers as their parts with spaces between
    pairs: list[str]  # neighbouring words
    spans: list[tuple[int, int]]  # the times that it names, in milliseconds, without the end
    embedding: Callable[[], Vectors | None]  # it may still be on its way

    @property
    def vector(self) -> Vectors | None:
        return self.embedding()

    @classmethod
    def parse(cls, text: str, vector: Vectors | Callable[[], Vectors | None] | None) -> Query:
        rest = text = text[:MAX_CHARS]
        named = dates.periods(text, date.today())
        periods = [period for period in named if dates.has_timestamp(period.first)]
        spans = [
            (day_start(period.first), day_start(period.last) + DAY_MS)
            for period in periods[:_MAX_PERIODS]
        ]
        for period in reversed(periods):
            # "Friday" may as well be what was said as when, but "last" and "2023" are not.
            if len(words.words(text[period.start : period.end])) > 1:
                rest = rest[: period.start] + rest[period.end :]
        terms = words.terms(rest) or words.terms(text)
        terms = [term for term in terms if term not in _ABOUT_TALKING] or terms
        return cls(
            text, terms, words.pairs(rest), spans, vector if callable(vector) else lambda: vector
        )

    @property
    def subject(self) -> list[str]:
        """The terms that say what a conversation was about."""
        return [term for term in self.terms if term not in _ABOUT_OUTCOMES] or self.terms

    def other_words(self, term: str) -> list[str]:
        """What else it may have been called. A part of an identifier is meant to the letter.

        >>> query = Query.parse("folders in auth.ts", None)
        >>> query.other_words("folders"), query.other_words("auth")
        (['directory', 'dir'], [])
        """
        if any(term in one.split() for one in self.terms if " " in one):
            return []
        return _other_words().get(words.stem(term), [])


@cache
def _other_words() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("other_words.txt").read_text(encoding="utf-8").splitlines()
    groups = [line.split(", ") for line in lines if not line.startswith("#")]
    return {
        words.stem(word): [other for other in group if other != word]
        for group in groups
        for word in group
    }


def ids_with(db: Database, kind: str, term: str) -> np.ndarray:
    """The ids of the records that hold a term."""
    return np.fromstring(rows.matching(db, kind, term), dtype=np.int64, sep=",")


def idf(count: int, total: int) -> float:
    """BM25's inverse document frequency, for a term that `count` of `total` texts hold."""
    return math.log(1 + (max(total - count, 0) + 0.5) / (count + 0.5))


def z_scores(values: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """In standard deviations from the mean of `reference`, or else from their own."""
    reference = values if reference is None else reference
    scores: np.ndarray = (values - reference.mean()) / (reference.std() + 1e-6)
    return scores
