"""The words by which a turn and a fact are about the same thing."""

import math
from collections.abc import Set
from functools import lru_cache

from abhimem.text import examples, words

_OTHER_FORMS = {
    "sent": "send", "paid": "pay", "wrote": "write", "written": "write", "made": "make",
    "built": "build", "bought": "buy", "gave": "give", "given": "give", "ran": "run",
    "told": "tell", "met": "meet", "db": "database", "deps": "dependency", "env": "environment",
}  # fmt: skip
_FILLER = frozenset("no not don dont now always never only use using used please ok im up".split())
_SHORTEST_ABBREVIATION = 4


@lru_cache(4096)
def stems(text: str) -> frozenset[str]:
    return frozenset(words.stem(_OTHER_FORMS.get(word, word)) for word in _telling(text))


def terms(text: str) -> list[str]:
    """What to look up in the keyword index, the rarest first."""
    spoken = _telling(text)
    spoken += [_OTHER_FORMS[word] for word in spoken if word in _OTHER_FORMS]
    return sorted(dict.fromkeys(spoken), key=lambda word: -_rarity(words.stem(word)))


def shared(ours: Set[str], theirs: Set[str]) -> set[str]:
    """Those of our stems that they have too, if only in short, as "cert" or "prod"."""
    return {one for one in ours if one in theirs or any(_abbreviates(one, t) for t in theirs)}


def nearness(fact: str, text: str) -> float:
    """From 0 to 1: how much of the fact is in the text. Rare words count for more."""
    own = stems(fact)
    return sum(map(_rarity, shared(own, stems(text)))) / (sum(map(_rarity, own)) or 1)


def _telling(text: str) -> list[str]:
    return [one for one in words.words(text) if one not in words.STOP_WORDS and one not in _FILLER]


def _rarity(stem: str) -> float:
    uses, prompts = examples.everyday_stems()
    return math.log(prompts / (1 + uses[stem]))


def _abbreviates(first: str, second: str) -> bool:
    is_start = first.startswith(second) or second.startswith(first)
    return is_start and min(len(first), len(second)) >= _SHORTEST_ABBREVIATION
