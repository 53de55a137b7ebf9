"""How lasting a sentence sounds, from its wording alone: the rules that need no model.

The weights are learned at first use from sentences.tsv (model-labelled), since cue lists written
by hand miss most new wording.
"""

import itertools
import math
import re
from functools import cache
from pathlib import Path

import numpy as np

from abhimem.text import dates, words

LASTING = ("preference", "rule", "project", "person", "self", "deadline")
_RATE = 0.25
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
    return found | {"", f"length {min(len(said) // 3, 5)}"}


def label_odds(sentence: str) -> dict[str, float]:
    """The probability of each label."""
    labels, columns, weights, _ = _trained()
    scores = weights[[columns[name] for name in features(sentence) if name in columns]].sum(axis=0)
    odds = np.exp(scores - scores.max())
    return dict(zip(labels, (odds / odds.sum()).tolist(), strict=True))


def lasting(sentence: str) -> float:
    """The log-odds that it will still matter next month."""
    odds = label_odds(sentence)
    chance = sum(odds[label] for label in LASTING)
    return math.log((chance + 1e-6) / (1 - chance + 1e-6))


def familiarity(sentence: str) -> float:
    """The share of its words that the examples hold. Low in a language that they lack."""
    said = words.words(re.sub("['’]", "", sentence))
    return sum(word in _trained()[3] for word in said) / max(1, len(said))


@cache
def _trained() -> tuple[list[str], dict[str, int], np.ndarray, set[str]]:
    """Softmax regression by AdaGrad, in about a quarter of a second."""
    lines = Path(__file__).with_name("sentences.tsv").read_text(encoding="utf-8").splitlines()
    examples = [(label, features(text)) for label, text in (line.split("\t") for line in lines)]
    labels = sorted({label for label, _ in examples})
    names = sorted(set().union(*(found for _, found in examples)))
    columns = {name: column for column, name in enumerate(names)}
    rows = [np.array(sorted(columns[name] for name in found)) for _, found in examples]
    answers = [labels.index(label) for label, _ in examples]
    weights = np.zeros((len(names), len(labels)))
    travelled = np.full((len(names), 1), 0.5)
    for index in np.random.RandomState(0).permutation(4 * len(rows)) % len(rows):
        row = rows[index]
        error = np.exp(weights[row].sum(axis=0))
        error /= error.sum()
        error[answers[index]] -= 1
        travelled[row] += error @ error
        weights[row] -= _RATE * error / np.sqrt(travelled[row])
    return labels, columns, weights, set(names)
