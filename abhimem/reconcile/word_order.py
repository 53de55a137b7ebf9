"""What the order of a claim's words says, beyond which words they are."""

import itertools
from collections.abc import Sequence, Set

from abhimem.reconcile.claims import Claim, is_value, parse

_SYMMETRIC = set(parse("and or is are with").sequence)  # "A and B" says the same as "B and A"
_MAX_SWAP_WORDS = 60
_MAX_PARTY_WORDS = 3  # in each of the two that trade places


def is_swapped(old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether `old` reads A-x-B where `new` reads B-x-A."""
    if old == new or sorted(old) != sorted(new) or len(old) > _MAX_SWAP_WORDS:
        return False
    differing = [index for index, word in enumerate(old) if new[index] != word]
    was, now = (list(words[differing[0] : differing[-1] + 1]) for words in (old, new))
    for a, b in itertools.product(range(1, _MAX_PARTY_WORDS + 1), repeat=2):
        between = was[a:-b]
        if now == was[-b:] + between + was[:a] and not set(between) <= _SYMMETRIC:
            return True
    return False


def follows(claim: Claim, chosen: Set[str], markers: Set[str]) -> bool:
    """Whether a chosen word comes straight after one of the markers."""
    pairs = itertools.pairwise(claim.sequence)
    return any(marker in markers and word in chosen for marker, word in pairs)


def places_of(claim: Claim, values: Set[str]) -> int:
    """In how many separate places the values stand. "Monday at 9 am" is one place."""
    runs = itertools.groupby(claim.sequence, lambda word: is_value(word) or word in ("at", "to"))
    return len([run for is_values, run in runs if is_values and not values.isdisjoint(run)])
