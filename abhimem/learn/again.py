"""Whether two sayings are of one rule, and whether that makes it sure."""

import itertools
import math
from collections.abc import Iterable
from functools import lru_cache

from abhimem.learn import classifier, features
from abhimem.text import words
from abhimem.text.cues import cue

# Shared words over all the words of the two, each by its rarity.
_NEARLY_THE_SAME, _ALIKE, _ALIKE_WITH_A_SIGN = 0.8, 0.45, 0.27
# The rarity of the shared words together. "Commit and push" has less.
_RARE_ENOUGH, _RARE_WITH_A_SIGN = 0.7, 0.5
# In log-odds, where zero is sure at one saying: what the clearer of the two needs.
_NEEDED, _NEEDED_IF_THE_SAME = -0.6, -1.1
_LESS_FOR_A_SIGN = 1.5  # for a complaint, and for each saying that has a word such as "always"
_NEEDED_OF_BOTH = -2.7
_LEAST_CHANCE = 1e-4
# In a briefing, "commit and push" would read as standing leave to do so.
_ERRAND = cue(r"""
    (?: ^ | [,.;]\  | \b(?:and|then|let'?s|please|pls|now)\  )
    (?:commit|push|merge|deploy|publish|ship)
    (?: \W*$ | , | \ (?:and|&|it|this|that|these|them|everything|all|an?|the|to|\w+\ changes)\b )
""")
_CONDITION = cue(r"\b(?:before|after|when|unless|only|each|every|myself|n?ever|always|not)\b|n't")


def telling_words(text: str) -> list[str]:
    """Those by which to look for another saying, the rarest first."""
    found = {words.stem(word): word for word in _spoken(text)}
    return [found[stem] for stem in sorted(found, key=classifier.rarity, reverse=True)]


def are_alike(first: str, second: str) -> bool:
    shared, share = _overlap(first, second)
    if share < _ALIKE_WITH_A_SIGN or not shared:
        return False
    if share >= _NEARLY_THE_SAME:
        return True
    if classifier.is_reminder(first) or classifier.is_reminder(second):
        return _weight(shared) >= _RARE_WITH_A_SIGN
    if len(shared) > 1 and (features.marks(first) or features.marks(second)):
        return _weight(shared) >= _RARE_WITH_A_SIGN
    phrases = {*itertools.pairwise(_stems(first))} & {*itertools.pairwise(_stems(second))}
    has_phrase = any(_weight(phrase) >= _RARE_ENOUGH for phrase in phrases)
    return has_phrase or (share >= _ALIKE and len(shared) > 1 and _weight(shared) >= _RARE_ENOUGH)


def convince(first: tuple[str, float], second: tuple[str, float]) -> bool:
    """Each is a saying's words and confidence. A request is no rule, however often it recurs."""
    best, other = sorted((first, second), key=lambda one: clarity(*one), reverse=True)
    if is_errand(best[0]):
        return False
    odds = _log_odds(best[1])
    is_reminded = classifier.is_reminder(other[0]) and not classifier.is_reminder(best[0])
    if signs := is_reminded + sum(bool(features.marks(text)) for text, _ in (first, second)):
        return odds >= _NEEDED - signs * _LESS_FOR_A_SIGN
    shared, share = _overlap(best[0], other[0])
    if share >= _NEARLY_THE_SAME and _weight(shared) >= _RARE_ENOUGH:
        return odds >= _NEEDED_IF_THE_SAME
    return odds >= _NEEDED and odds + _log_odds(other[1]) >= _NEEDED_OF_BOTH


def is_errand(text: str) -> bool:
    """
    >>> is_errand("looks fine, commit and push"), is_errand("Commit and push after each task")
    (True, False)
    """
    return bool(_ERRAND.search(text)) and not _CONDITION.search(text)


def has_a_sign(text: str) -> bool:
    return bool(features.marks(text)) or classifier.is_reminder(text)


def clarity(text: str, confidence: float) -> tuple[bool, float]:
    """The rule itself is clearer than any complaint about it."""
    return not classifier.is_reminder(text), confidence


def _overlap(first: str, second: str) -> tuple[set[str], float]:
    """The stems that they share, and those stems' share of the two."""
    ours, theirs = set(_stems(first)), set(_stems(second))
    shared = ours & theirs
    return shared, 2 * _weight(shared) / (_weight(ours) + _weight(theirs)) if shared else 0


@lru_cache(1024)
def _stems(text: str) -> list[str]:
    return [words.stem(word) for word in _spoken(text)]


def _spoken(text: str) -> list[str]:
    return [word for word in words.words(features.masked(text)) if word not in words.STOP_WORDS]


def _weight(stems: Iterable[str]) -> float:
    return sum(map(classifier.rarity, stems))


def _log_odds(chance: float) -> float:
    return math.log(max(chance, _LEAST_CHANCE) / max(1 - chance, _LEAST_CHANCE))
