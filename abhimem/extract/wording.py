"""How lasting a sentence sounds, from its wording alone: the rules that need no model.

The weights are learned at first use from the bundled examples, since cue lists written
by hand miss most new wording.
"""

import itertools
import math
import re
import zlib
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

import numpy as np

from abhimem.text import dates, words
from abhimem.text.examples import LASTING, labelled

_RATE, _PASSES = 0.25, 4
_STRIDE = 104_729  # a prime, which mixes the labels
_CUES = {
    "standing": r"\b(always|never|every|whenever|from now on|going forward|in future|no more|only"
    r"|siempre|nunca|immer|nie(mals)?|toujours|jamais|sempre|mai|altijd|nooit|zawsze|nigdy|всегда"
    r"|никогда)\b|总是|一律|永远|以后|必ず|常に|항상",
    "place": r"\b(in|for) this (repo|project|codebase|team)\b|\bhere\b",
    "liking": r"\b(prefer\w*|prefier\w*|bevorzug\w*|rather|hate|dislike|fan of|favou?rite)\b",
    "date": rf"\b({dates.MONTH}|{dates.WEEKDAY}|\d+(st|nd|rd|th)|next (week|month)|q[1-4])\b",
    "pointing": r"\b(this|that|these|those|it)\b",
    "asking": r"[?？]\s*$",
    "code": r"\w_\w|\w\(|\.(py|[jt]sx?|go|rs|java|rb)\b",
}
_CUE_PATTERNS = [(name, re.compile(cue)) for name, cue in _CUES.items()]


def features(sentence: str) -> set[str]:
    lower = re.sub("['’]", "", sentence.lower())
    said = ["0" if word.isdigit() else word for word in words.words(lower)]
    found = {f"{a} {b}" for a, b in itertools.pairwise(["^", *said, "$"])} | set(said)
    found |= {f"~{word[:4]}" for word in said if len(word) > 3}
    # Endings stand in for grammar: "priya owns" is a statement, "add a" an order.
    found |= {f"{n}:{word[-2:]}" for n, word in enumerate(said[:3])}
    found |= {f"{n}s" for n, word in enumerate(said[:4]) if word.endswith("s")}
    found |= {f"{n}={word}" for n, word in enumerate(said[:3])}
    found |= {f"<{name}>" for name, cue in _CUE_PATTERNS if cue.search(lower)}
    return found | {""}


@lru_cache(256)
def label_odds(sentence: str) -> Mapping[str, float]:
    """The probability of each label."""
    labels, _, weights = _trained()
    scores = weights[_known(features(sentence))].sum(axis=0)
    odds = np.exp(scores - scores.max())
    return dict(zip(labels, (odds / odds.sum()).tolist(), strict=True))


def lasting(sentence: str) -> float:
    """The log-odds that it will still matter next month."""
    odds = label_odds(sentence)
    chance = min(1, sum(odds[label] for label in LASTING))
    return math.log((chance + 1e-6) / (1 - chance + 1e-6))


def familiarity(sentence: str) -> float:
    """The share of its words that the examples hold. Low in a language that they lack."""
    said = [word for word in words.words(re.sub("['’]", "", sentence)) if word.isalpha()]
    return len(_known(said)) / len(said) if said else 1


def _hashed(names: Iterable[str]) -> np.ndarray:
    # Forty thousand strings would add a quarter to the server's memory.
    return np.array(sorted(zlib.crc32(name.encode()) for name in names), np.uint32)


def _known(names: Iterable[str]) -> np.ndarray:
    """The rows of weights for those that have one."""
    keys, hashes = _trained()[1], _hashed(names)
    rows = np.searchsorted(keys, hashes) % len(keys)
    known: np.ndarray = rows[keys[rows] == hashes]
    return known


@cache
def _trained() -> tuple[list[str], np.ndarray, np.ndarray]:
    """Labels, features and weights: softmax regression by AdaGrad, in about half a second."""
    examples = [(label, _hashed(features(text))) for label, text in labelled()]
    labels = sorted({label for label, _ in examples})
    keys = np.sort(np.concatenate([hashes for _, hashes in examples]))
    keys = keys[keys != np.roll(keys, 1)]
    weights = np.zeros((len(keys), len(labels)), np.float32)
    travelled = np.full((len(keys), 1), 0.5, np.float32)
    for _, hashes in examples:
        hashes[:] = np.searchsorted(keys, hashes)
    for step in range(_PASSES * len(examples)):
        label, rows = examples[step * _STRIDE % len(examples)]
        own, gone = weights.take(rows, axis=0), travelled.take(rows, axis=0)
        error = np.exp(own.sum(axis=0))
        error /= error.sum()
        error[labels.index(label)] -= 1
        travelled[rows] = gone = gone + error @ error
        weights[rows] = own - _RATE * error / np.sqrt(gone)
    return labels, keys, weights
