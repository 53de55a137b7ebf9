"""How likely a sentence is to last, with no Ollama: the classifier that `training/` makes.

A logistic regression reads every sentence in its context. MiniLM, which is slower, reads the
likelier ones, and the two are averaged: they err on different sentences.
"""

import math
from collections.abc import Sequence

from abhimem.extract import encoder, features, weights
from abhimem.extract.features import Features

CATEGORIES = ("preference", "project", "person", "task")
# Below these log-odds by the regression, MiniLM would hardly ever change the outcome.
_HOPELESS = -2.5
# Real prompts seldom hold a plain "Priya owns billing", so the regression underrates one. A short
# sentence in a short message is also read by a second, which knows many such made-up statements.
_LONGEST_BRIEF_SENTENCE, _LONGEST_BRIEF_MESSAGE = 120, 300
_PLAIN_PENALTY = 0.4
# Outside English there is no MiniLM, and few real prompts to learn from. Taken at their word,
# the regressions would shortlist a sentence of every other prompt.
_FOREIGN_PENALTY = 0.5
_FOREIGN_PLAIN_WEIGHT, _FOREIGN_PLAIN_PENALTY = 0.5, 1


def log_odds(sentence: str, context: Features, message: str) -> float:
    own = features.of_sentence(sentence)
    linear = _score("lasting", own | context)
    is_brief = len(sentence) <= _LONGEST_BRIEF_SENTENCE and len(message) <= _LONGEST_BRIEF_MESSAGE
    plain = _score("plain", own) if is_brief else -math.inf
    if not encoder.can_read(sentence):
        plain = _FOREIGN_PLAIN_WEIGHT * plain - _FOREIGN_PLAIN_PENALTY
        return max(linear, plain) - _FOREIGN_PENALTY
    if max(linear, plain) < _HOPELESS:
        return linear
    return (max(linear, plain - _PLAIN_PENALTY) + encoder.log_odds(sentence)) / 2


def plain_log_odds(sentence: str) -> float:
    """By the second regression alone, which knows made-up statements."""
    return _score("plain", features.of_sentence(sentence))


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
