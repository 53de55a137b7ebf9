"""How likely a sentence is to last, with no Ollama: the classifier that `training/` makes.

A logistic regression reads every sentence in its context. MiniLM, which is slower, reads the
likelier ones, and the two are averaged: they err on different sentences.
"""

import math
import re
import unicodedata
from collections.abc import Container, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abhimem.learn import features, weights
from abhimem.learn.features import Features
from abhimem.learn.weights import Array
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
    if not minilm_can_read(text):
        plain = _FOREIGN_PLAIN_WEIGHT * plain - _FOREIGN_PLAIN_PENALTY
        return max(linear, plain) - _FOREIGN_PENALTY - _BAR
    if max(linear, plain) < _HOPELESS:
        return linear - _BAR
    # Out of its sentence, a clause sounds more general than it was meant, so both are read.
    alone, in_place = read_with_minilm(text).lasts, read_with_minilm(sentence).lasts
    as_plain = _PLAIN_WEIGHT * (plain + alone) + (1 - 2 * _PLAIN_WEIGHT) * linear + _PLAIN_BONUS
    # MiniLM underrates the marks, so the averaging must not halve their weight.
    by_marks = (linear - _score("lasting", own | context | dict.fromkeys(marks, 0))) / 2
    return max(linear / 2 + (alone + in_place) / 4, as_plain) + by_marks - _BAR


def plain_log_odds(sentence: str) -> float:
    """By the second regression alone, which knows made-up statements."""
    return _score("plain", features.of_sentence(sentence))


def asks_to_remember(sentence: str) -> bool:
    linear = _score("request", features.of_request(sentence))
    if linear < _HOPELESS_REQUEST or not minilm_can_read(sentence):
        return linear > _REQUEST_BAR
    return (linear + read_with_minilm(sentence).asks_to_remember) / 2 > _REQUEST_BAR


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


# --- MiniLM, fine-tuned to tell whether an English sentence lasts, and run with numpy alone.
# PyTorch or ONNX Runtime would be many times the size of all the rest of abhimem.

START, END, UNKNOWN = "[CLS]", "[SEP]", "[UNK]"
INSIDE = "##"
MAX_PIECES, _HEADS = 64, 12
WORD = re.compile(r"[^\W_]+|\S")
_LONGEST_PIECE = 18
_MOST_NAMES, _MOST_UNKNOWN_SHARE = 2, 0.4  # of the words of an English sentence


def word_pieces(sentence: str, vocabulary: Container[int]) -> list[int]:
    """The hashes of its word pieces, between the marks of its start and end."""
    text = unicodedata.normalize("NFD", features.masked(sentence).lower())
    spoken = WORD.findall(re.sub("[\u0300-\u036f]", "", text))[:MAX_PIECES]
    found = [piece for word in spoken for piece in _word_pieces(word, vocabulary)]
    return [weights.hashed(START), *found[: MAX_PIECES - 2], weights.hashed(END)]


def _word_pieces(word: str, vocabulary: Container[int]) -> list[int]:
    """Split as BERT does: the longest known piece first. `INSIDE` marks one that starts no word."""
    found, prefix = [], ""
    while word:
        sizes = range(min(len(word), _LONGEST_PIECE), 0, -1)
        size = next((n for n in sizes if weights.hashed(prefix + word[:n]) in vocabulary), 0)
        if not size:
            found.append(weights.hashed(UNKNOWN))
            break
        found.append(weights.hashed(prefix + word[:size]))
        word, prefix = word[size:], INSIDE
    return found


def minilm_can_read(sentence: str) -> bool:
    """Whether it is English: the model knows most of its words, or all but a name or two."""
    spoken = re.findall(r"[^\W\d_]+", features.masked(sentence).lower())
    vocabulary = _load(weights.FILE).vocabulary
    unknown = [word for word in spoken if weights.hashed(word) not in vocabulary]
    if len(unknown) <= _MOST_NAMES and all(word.isascii() for word in spoken):
        return True
    return len(unknown) <= _MOST_UNKNOWN_SHARE * len(spoken)


class Reading(NamedTuple):
    """In log-odds."""

    lasts: float
    asks_to_remember: float


@lru_cache(4096)  # people type the same things again and again
def read_with_minilm(sentence: str) -> Reading:
    model = _load(weights.FILE)
    mean = model.states(word_pieces(sentence, model.vocabulary)).mean(axis=0)
    return Reading(*(model.stored["head.weight"] @ mean + model.stored["head.bias"]).tolist())


class MiniLM:
    """A transformer's layers, from a file of weights."""

    def __init__(self, file: Path) -> None:
        self.stored = weights.read(file)
        self.vocabulary = {key: row for row, key in enumerate(self.stored["vocabulary"].tolist())}
        self._matrices: dict[str, Array] = {}

    def states(self, hashes: Sequence[int]) -> Array:
        """A row for each word piece."""
        rows = [self.vocabulary[piece] for piece in hashes]
        states = self.stored["pieces"][rows] * self.stored["pieces.step"][rows]
        states = self._normalised(
            states + self.stored["positions"][: len(rows)], "embeddings.LayerNorm"
        )
        for number in range(int(self.stored["layers"])):
            states = self._layer(states, f"encoder.layer.{number}")
        return states

    def _by_head(self, states: Array, layer: str, part: str) -> Array:
        projected = self._dense(states, f"{layer}.attention.self.{part}")
        return projected.reshape(len(states), _HEADS, -1).swapaxes(0, 1)

    def _layer(self, states: Array, name: str) -> Array:
        query, key, value = (self._by_head(states, name, one) for one in ("query", "key", "value"))
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        attention = np.exp(scores - scores.max(axis=-1, keepdims=True))
        attended = attention / attention.sum(axis=-1, keepdims=True) @ value
        attended = self._dense(
            attended.swapaxes(0, 1).reshape(states.shape), f"{name}.attention.output.dense"
        )
        states = self._normalised(states + attended, f"{name}.attention.output.LayerNorm")
        inner = _gelu(self._dense(states, f"{name}.intermediate.dense"))
        outer = self._dense(inner, f"{name}.output.dense")
        return self._normalised(states + outer, f"{name}.output.LayerNorm")

    def _dense(self, states: Array, name: str) -> Array:
        if name not in self._matrices:
            matrix = self.stored[f"{name}.weight"] * self.stored[f"{name}.weight.step"]
            self._matrices[name] = np.ascontiguousarray(matrix.T, np.float32)
        result: Array = states @ self._matrices[name] + self.stored[f"{name}.bias"]
        return result

    def _normalised(self, states: Array, name: str) -> Array:
        centred = states - states.mean(axis=-1, keepdims=True)
        standard = centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-12)
        result: Array = standard * self.stored[f"{name}.weight"] + self.stored[f"{name}.bias"]
        return result


@cache
def _load(file: Path) -> MiniLM:
    return MiniLM(file)


def _gelu(x: Array) -> Array:
    """By its usual approximation: numpy has no error function."""
    result: Array = 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
    return result
