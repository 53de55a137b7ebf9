"""Whether a suggestion has been said again in other words.

This is looser than the test for a repeat. A mistake here makes one suggestion live, and both
wordings are kept.
"""

from abhimem.extract import encoder, features
from abhimem.reconcile.claims import is_value, parse

_LEAST_SHARED_WORDS = 2
_BY_WORDS_ALONE = 0.6  # twice the shared words, over all the words of the two
# On the way from the cosine of unrelated sentences, 0, to that of the same sentence, 1.
_BY_MEANING = 0.7


def is_paraphrase(earlier: str, later: str, closeness: float | None) -> bool:
    old, new = parse(earlier), parse(later)
    lost, gained = old.content - new.content, new.content - old.content
    if any(map(is_value, lost)) and any(map(is_value, gained)):
        return False  # the next step of a plan, or the next ticket
    if (
        closeness is not None
        and closeness >= _BY_MEANING
        and all(map(_embeds_well, (earlier, later)))
    ):
        return True
    shared = len(old.content & new.content)
    share = 2 * shared / max(1, len(old.content) + len(new.content))
    return shared >= _LEAST_SHARED_WORDS and share >= _BY_WORDS_ALONE


def _embeds_well(text: str) -> bool:
    """To an English embedder all Japanese is alike, and so is all that names one long path."""
    return encoder.can_read(text) and features.masked(text) == text.replace("’", "'")
