"""How a later fact stands to an earlier one. The rules that decide it are in rules.py."""

from abhimem.reconcile.pair import Pair
from abhimem.reconcile.rules import RULES, Relation, Rule, first_that_applies

__all__ = ["Relation", "deciding_rule", "relate"]


def deciding_rule(earlier: str, later: str, *, close: bool, loosely: bool = True) -> Rule:
    """`close`: the cosine is above the threshold. `loosely`: the same words repeat even below.

    >>> deciding_rule("Retry 3 times.", "Never retry 3 times.", close=True).name
    'a flipped negation'
    """
    return first_that_applies(RULES, Pair(earlier, later, close, loosely))


def relate(earlier: str, later: str, *, close: bool, loosely: bool = True) -> Relation:
    return deciding_rule(earlier, later, close=close, loosely=loosely).relation
