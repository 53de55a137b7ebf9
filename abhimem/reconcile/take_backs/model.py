"""What a turn does to a fact, by the two models that `training/take_backs.py` makes.

A regression reads every sentence, for whether it sounds as if something were over. A small DeBERTa,
which is far slower, reads the few that do, each together with a fact.
"""

from collections.abc import Container
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abhimem.extract import encoder, features, weights
from abhimem.extract.weights import Array

FILE = Path(__file__).with_name("weights.npz.zst")
_MOST_HEARD, _MOST_SAID, _MOST_OF_A_FACT = 36, 56, 32  # in word pieces
MAX_PIECES = 128
HEADS = 6


class Pair(NamedTuple):
    fact: str
    heard: str  # what the assistant has just said of it, if anything
    said: str


class Piece(NamedTuple):
    hashed: int
    start: int = -1  # of its word, if it is of what was said


class Reading(NamedTuple):
    log_odds: float  # that the fact is over
    new_state: dict[int, float]  # by a word's start, the log-odds that it tells what holds instead


def sounds_over(sentence: str) -> float:
    """In log-odds."""
    stored, found = weights.read(FILE), features.of_sentence(sentence)
    buckets = [weights.hashed(feature) % len(stored["over"]) for feature in found]
    total = stored["over"][buckets] @ list(found.values())
    return float(total * stored["over.step"] + stored["over.bias"])


@lru_cache(256)  # an older fact has the later messages about it read again
def read(pair: Pair) -> Reading:
    model = _load(FILE)
    found = pieces(pair, model.vocabulary)
    states = model.states([piece.hashed for piece in found])
    tags = zip(found, model.head(states, "tagger").tolist(), strict=True)
    by_word = {piece.start: tag for piece, tag in tags if piece.start >= 0}
    return Reading(float(model.head(states[0], "head")), by_word)


def pieces(pair: Pair, vocabulary: Container[int]) -> list[Piece]:
    """The turn and then the fact, as a premise and what it may contradict."""

    def split(text: str, *, is_said: bool = False) -> list[Piece]:
        found, text = [], text.replace("’", "'")
        for word in encoder.WORD.finditer(text):
            prefix = encoder.INSIDE if text[word.start() - 1 : word.start()].strip() else ""
            hashes = encoder.word_pieces(word[0].lower(), vocabulary, prefix)
            found += [Piece(hashed, word.start() if is_said else -1) for hashed in hashes]
        return found

    start, end = (Piece(weights.hashed(mark)) for mark in (encoder.START, encoder.END))
    heard = [*split(pair.heard)[:_MOST_HEARD], end] if pair.heard else []
    said = split(pair.said, is_said=True)[:_MOST_SAID]
    return [start, *heard, *said, end, *split(pair.fact)[:_MOST_OF_A_FACT], end]


class _Deberta(encoder.Model):
    """Unlike MiniLM, it knows how far apart two pieces are, and not where each stands."""

    heads = HEADS

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        distances = self.stored["distances"] * self.stored["distances.step"]
        layers = [f"encoder.layer.{number}" for number in range(int(self.stored["layers"]))]
        self._distances = {
            layer: [self._by_head(distances, layer, part) for part in ("query", "key")]
            for layer in layers
        }

    def _placed(self, states: Array) -> Array:
        return states

    def _scores(self, query: Array, key: Array, layer: str) -> Array:
        count = query.shape[1]
        within = slice(MAX_PIECES - count, MAX_PIECES + count)
        as_query, as_key = (one[:, within].swapaxes(1, 2) for one in self._distances[layer])
        reader, other = np.indices((count, count))
        distance = reader - other + count
        scores = query @ key.swapaxes(1, 2) + (query @ as_key)[:, reader, distance]
        scores += (key @ as_query)[:, other, distance]
        result: Array = scores / (3 * query.shape[-1]) ** 0.5
        return result


@cache
def _load(file: Path) -> _Deberta:
    return _Deberta(file)
