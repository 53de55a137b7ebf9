"""The parts of a message that may say that something is over."""

from functools import lru_cache
from typing import NamedTuple

from abhimem.extract import candidates, encoder
from abhimem.reconcile.take_backs import model, other_languages

SOUNDS_OVER = -0.5  # in log-odds; about one real prompt in ten reaches it
_CHARS_READ, _MOST_SENTENCES = 20_000, 40
_MOST_PASSAGES, _LONGEST = 2, 240


class Passage(NamedTuple):
    sentence: str  # the one that sounds so
    sentences: tuple[str, ...]  # with those around it, which may name the fact or qualify it
    log_odds: float  # by its sound alone

    @property
    def text(self) -> str:
        return "\n".join(self.sentences)


@lru_cache(256)  # an older fact has the later messages about it read again
def find(message: str) -> tuple[Passage, ...]:
    found: list[Passage] = []
    for passage in every(message):
        is_new = not any(passage.sentence in other.sentences for other in found)
        if is_new and passage.log_odds >= SOUNDS_OVER:
            found.append(passage)
    return tuple(found[:_MOST_PASSAGES])


def every(message: str) -> list[Passage]:
    """One for each sentence, the likeliest first."""
    own = sentences(message)
    found = [Passage(one, _around(own, at), _sound(one)) for at, one in enumerate(own)]
    return sorted(found, key=lambda passage: -passage.log_odds)


def sentences(message: str) -> list[str]:
    own = candidates.own_sentences(message[:_CHARS_READ])[:_MOST_SENTENCES]
    return [sentence for sentence in own if len(sentence) <= candidates.MAX_CHARS]


def _sound(sentence: str) -> float:
    if other_languages.takes_back(sentence):
        return 0
    log_odds = model.sounds_over(sentence)
    return log_odds if log_odds < SOUNDS_OVER or encoder.can_read(sentence) else SOUNDS_OVER - 1


def _around(own: list[str], at: int) -> tuple[str, ...]:
    start, end = at, at + 1
    for _ in range(2):
        if end < len(own) and sum(map(len, own[start : end + 1])) <= _LONGEST:
            end += 1
        if start and sum(map(len, own[start - 1 : end])) <= _LONGEST:
            start -= 1
    return tuple(own[start:end])
