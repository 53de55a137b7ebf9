"""MiniLM, fine-tuned to tell whether an English sentence lasts, and run with numpy alone.

PyTorch or ONNX Runtime would be many times the size of all the rest of abhimem.
"""

import re
import unicodedata
from collections.abc import Container
from functools import cache, lru_cache

import numpy as np

from abhimem.extract import features, weights
from abhimem.extract.weights import Array

START, END, UNKNOWN = "[CLS]", "[SEP]", "[UNK]"
MAX_PIECES = 64
_HEADS = 12
_LONGEST_PIECE = 18
_MOST_NAMES, _MOST_UNKNOWN_SHARE = 2, 0.4  # of the words of an English sentence


def pieces(sentence: str, vocabulary: Container[int]) -> list[int]:
    """The hashes of its word pieces, split as BERT does: the longest known piece first."""
    text = unicodedata.normalize("NFD", features.masked(sentence).lower())
    found = [weights.hashed(START)]
    for word in re.findall(r"[^\W_]+|\S", re.sub("[\u0300-\u036f]", "", text))[:MAX_PIECES]:
        prefix = ""
        while word:
            sizes = range(min(len(word), _LONGEST_PIECE), 0, -1)
            size = next((n for n in sizes if weights.hashed(prefix + word[:n]) in vocabulary), 0)
            if not size:
                found.append(weights.hashed(UNKNOWN))
                break
            found.append(weights.hashed(prefix + word[:size]))
            word, prefix = word[size:], "##"
    return [*found[: MAX_PIECES - 1], weights.hashed(END)]


def can_read(sentence: str) -> bool:
    """Whether it is English: the model knows most of its words, or all but a name or two."""
    spoken = re.findall(r"[^\W\d_]+", features.masked(sentence).lower())
    unknown = [word for word in spoken if weights.hashed(word) not in _vocabulary()]
    if len(unknown) <= _MOST_NAMES and all(word.isascii() for word in spoken):
        return True
    return len(unknown) <= _MOST_UNKNOWN_SHARE * len(spoken)


@lru_cache(256)  # people type the same things again and again
def log_odds(sentence: str) -> float:
    stored, vocabulary = weights.load(), _vocabulary()
    rows = [vocabulary[piece] for piece in pieces(sentence, vocabulary)]
    states = stored["pieces"][rows] * stored["pieces.step"][rows] + stored["positions"][: len(rows)]
    states = _normalised(states, "embeddings.LayerNorm")
    for number in range(int(stored["layers"])):
        states = _layer(states, f"encoder.layer.{number}")
    return float(states.mean(axis=0) @ stored["head.weight"][0] + stored["head.bias"][0])


def _layer(states: Array, name: str) -> Array:
    query, key, value = (
        _dense(states, f"{name}.attention.self.{part}")
        .reshape(len(states), _HEADS, -1)
        .swapaxes(0, 1)
        for part in ("query", "key", "value")
    )
    scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
    attention = np.exp(scores - scores.max(axis=-1, keepdims=True))
    attended = attention / attention.sum(axis=-1, keepdims=True) @ value
    attended = _dense(
        attended.swapaxes(0, 1).reshape(states.shape), f"{name}.attention.output.dense"
    )
    states = _normalised(states + attended, f"{name}.attention.output.LayerNorm")
    inner = _gelu(_dense(states, f"{name}.intermediate.dense"))
    return _normalised(states + _dense(inner, f"{name}.output.dense"), f"{name}.output.LayerNorm")


def _dense(states: Array, name: str) -> Array:
    result: Array = states @ _matrix(f"{name}.weight") + weights.load()[f"{name}.bias"]
    return result


def _normalised(states: Array, name: str) -> Array:
    stored = weights.load()
    centred = states - states.mean(axis=-1, keepdims=True)
    standard = centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-12)
    result: Array = standard * stored[f"{name}.weight"] + stored[f"{name}.bias"]
    return result


def _gelu(x: Array) -> Array:
    """By its usual approximation: numpy has no error function."""
    result: Array = 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
    return result


@cache
def _matrix(name: str) -> Array:
    stored = weights.load()
    return np.ascontiguousarray((stored[name] * stored[f"{name}.step"]).T, np.float32)


@cache
def _vocabulary() -> dict[int, int]:
    return {piece: row for row, piece in enumerate(weights.load()["vocabulary"].tolist())}
