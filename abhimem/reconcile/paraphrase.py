"""Whether a suggestion has been said again in other words.

This is looser than the test for a repeat. A mistake here makes one suggestion live, and both
wordings are kept.
"""

from abhimem.extract import encoder, features
from abhimem.reconcile.pair import Pair

_LEAST_SHARED_WORDS = 2
_BY_WORDS_ALONE = 0.6  # twice the shared words, over all the words of the two
# On the way from the cosine of unrelated sentences, 0, to that of the same sentence, 1.
_BY_MEANING = 0.7


def is_paraphrase(earlier: str, later: str, closeness: float | None) -> bool:
    pair = Pair(earlier, later)
    if pair.lost_values and pair.gained_values:
        return False  # the next step of a plan, or the next ticket
    means_the_same = closeness is not None and closeness >= _BY_MEANING
    if means_the_same and _embeds_well(earlier) and _embeds_well(later):
        return True
    if len(pair.shared) < _LEAST_SHARED_WORDS:
        return False
    share = 2 * len(pair.shared) / (len(pair.old.content) + len(pair.new.content))
    return share >= _BY_WORDS_ALONE


def _embeds_well(text: str) -> bool:
    """To an English embedder all Japanese is alike, and so is all that names one long path."""
    return encoder.can_read(text) and features.masked(text) == text.replace("’", "'")
