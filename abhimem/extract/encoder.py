"""MiniLM, fine-tuned to tell whether an English sentence lasts, and run with numpy alone.

PyTorch or ONNX Runtime would be many times the size of all the rest of abhimem.
"""

import re
import unicodedata
from collections.abc import Container, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abhimem.extract import features, weights
from abhimem.extract.weights import Array

START, END, UNKNOWN = "[CLS]", "[SEP]", "[UNK]"
INSIDE = "##"
MAX_PIECES, _HEADS = 64, 12
WORD = re.compile(r"[^\W_]+|\S")
_LONGEST_PIECE = 18
_MOST_NAMES, _MOST_UNKNOWN_SHARE = 2, 0.4  # of the words of an English sentence


def pieces(sentence: str, vocabulary: Container[int]) -> list[int]:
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


def can_read(sentence: str) -> bool:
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
def read(sentence: str) -> Reading:
    model = _load(weights.FILE)
    mean = model.states(pieces(sentence, model.vocabulary)).mean(axis=0)
    return Reading(*(model.stored["head.weight"] @ mean + model.stored["head.bias"]).tolist())


class Model:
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
def _load(file: Path) -> Model:
    return Model(file)


def _gelu(x: Array) -> Array:
    """By its usual approximation: numpy has no error function."""
    result: Array = 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
    return result
