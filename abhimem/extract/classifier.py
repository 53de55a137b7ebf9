"""How likely a sentence is to last, with no Ollama: the classifier that `training/` makes.

A logistic regression reads every sentence in its context. MiniLM, which is slower, reads the
likelier ones, and the two are averaged: they err on different sentences.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

from abhimem.extract import encoder, features, weights
from abhimem.extract.features import Features
from abhimem.text import words

CATEGORIES = ("preference", "project", "person", "task")
# Taken off the log-odds, so that zero is where a fact goes live. About seven in ten of the real
# sentences that reach it are worth keeping.
_BAR = 0.5
# Below these log-odds by the regressions, MiniLM would hardly ever change the outcome.
_HOPELESS, _HOPELESS_REQUEST = -2.7, -6
_REQUEST_BAR, _MAY_BE_BARE = -0.5, -1
# Real prompts seldom hold a plain "Priya owns billing", so the regression underrates one. A short
# message is also read by a second, which knows many such made-up statements.
_LONGEST_BRIEF_SENTENCE, _LONGEST_BRIEF_MESSAGE = 120, 200
_PLAIN_WEIGHT, _PLAIN_BONUS = 0.4, 0.5
# Outside English there is no MiniLM, and few real prompts to learn from. Taken at their word,
# the regressions would shortlist a sentence of every other prompt.
_FOREIGN_PENALTY = 0.3
_FOREIGN_PLAIN_WEIGHT, _FOREIGN_PLAIN_PENALTY = 0.5, 1


def log_odds(text: str, sentence: str, context: Features, message: str) -> float:
    """That `text`, which was taken from `sentence`, is sure to last."""
    marks = features.marks(sentence)
    own = features.of_sentence(text) | marks
    linear = _score("lasting", own | context)
    is_brief = len(text) <= _LONGEST_BRIEF_SENTENCE and len(message) <= _LONGEST_BRIEF_MESSAGE
    plain = _score("plain", own) if is_brief else -math.inf
    if not encoder.can_read(text):
        plain = _FOREIGN_PLAIN_WEIGHT * plain - _FOREIGN_PLAIN_PENALTY
        return max(linear, plain) - _FOREIGN_PENALTY - _BAR
    if max(linear, plain) < _HOPELESS:
        return linear - _BAR
    # Out of its sentence, a clause sounds more general than it was meant, so both are read.
    alone, in_place = encoder.read(text).lasts, encoder.read(sentence).lasts
    as_plain = _PLAIN_WEIGHT * (plain + alone) + (1 - 2 * _PLAIN_WEIGHT) * linear + _PLAIN_BONUS
    # MiniLM underrates the marks, so the averaging must not halve their weight.
    by_marks = (linear - _score("lasting", own | context | dict.fromkeys(marks, 0))) / 2
    return max(linear / 2 + (alone + in_place) / 4, as_plain) + by_marks - _BAR


def plain_log_odds(sentence: str) -> float:
    """By the second regression alone, which knows made-up statements."""
    return _score("plain", features.of_sentence(sentence))


def asks_to_remember(sentence: str) -> bool:
    linear = _score("request", features.of_request(sentence))
    if linear < _HOPELESS_REQUEST or not encoder.can_read(sentence):
        return linear > _REQUEST_BAR
    return (linear + encoder.read(sentence).asks_to_remember) / 2 > _REQUEST_BAR


def is_bare_request(request: str) -> bool:
    """Whether a request to remember holds no fact itself, as "keep that in mind" doesn't."""
    usual = weights.load()["request words"]
    others = [stem for stem in words.stems(request) if weights.hashed(stem) not in usual]
    most = 1 if request.isascii() else 3  # few examples, and unspaced scripts count in pairs
    return len(others) <= most and _score("bare", features.of_request(request)) > _MAY_BE_BARE


def is_reminder(sentence: str) -> bool:
    """Whether it complains that a rule was broken, as against that a bug is back."""
    return _score("reminder", features.of_sentence(sentence)) > 0


def sounds_like_a_change(sentence: str) -> float:
    """The log-odds that it says that something is over, or otherwise than it was."""
    return _score("change", features.of_sentence(sentence))


@lru_cache(1024)
def shows_a_paste(sentence: str) -> float:
    """The log-odds that it tells that the words around it are another's: "here's its readme"."""
    return _score("hearsay", features.of_sentence(sentence))


def rarity(stem: str) -> float:
    """From 0, for a word of everyone's routine requests, to 1."""
    shares = weights.load()["authors"]
    return 1 - math.log1p(shares[weights.hashed(stem) % len(shares)]) / math.log1p(100)


def category_odds(sentence: str) -> dict[str, float]:
    """The chance of each category, if the sentence lasts."""
    found = features.of_words(sentence)
    return {category: chance(_score(category, found)) for category in CATEGORIES}


def clause_chances(clauses: Sequence[str]) -> list[float]:
    """For each clause of a lasting sentence, the chance that it is part of the fact."""
    return [chance(_score("clause", features.of_clause(clauses, n))) for n in range(len(clauses))]


def chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _score(name: str, found: Features) -> float:
    """The log-odds by the regression of this name."""
    stored = weights.load()
    buckets = [weights.hashed(feature) % len(stored[name]) for feature in found]
    total = stored[name][buckets] @ list(found.values())
    return float(total * stored[f"{name}.step"] + stored[f"{name}.bias"])
