"""The forms of an English word, and the words that mean the same.

Stricter than the keyword index's stemmer, to which "product" and "production" are one word.
"""

import re
from functools import cache, lru_cache
from pathlib import Path

from abhimem.reconcile.alternatives import usual_spelling

_PAST_OF = {
    past: verb
    for verb, *pasts in map(
        str.split,
        """begin began begun, bring brought, build built, buy bought, choose chose chosen,
        come came, do did done, draw drew drawn, drive drove driven, hide hid hidden,
        throw threw thrown, see saw seen, find found, get got, give gave given, go went gone,
        have had, hold held, keep kept, know knew known, lead led, make made, meet met, pay paid,
        run ran, sell sold, send sent, show shown, sit sat, speak spoke spoken, take took taken,
        teach taught, tell told, write wrote written""".split(","),
    )
    for past in pasts
}
_NO_PLURALS = frozenset("news its his hers ours yours theirs does always".split())
_STEM = r"(?=[a-z]*[aeiouy])([a-z]{3,})"  # so that "iOS" and "HTTPS" are no plurals
_PLURALS = [(f"{_STEM}(?<!s)s", ""), (f"{_STEM}(?<=[sxzh])es", ""), ("([a-z]{2,})ies", "y")]
_ENDING = re.compile(r"(?=[a-z]*[aeiouy][a-z]*(?:ed|ing))([a-z]{2,})(?:(?<!e)ed|ing)")
_NOUN_OF_A_VERB = re.compile(r"([a-z]{4,})ment")


@lru_cache(4096)
def singulars(word: str) -> frozenset[str]:
    """The word, and what it may be without the "s" of a plural or a third person.

    >>> sorted(singulars("fixes")), sorted(singulars("https"))
    (['fix', 'fixe', 'fixes'], ['https'])
    """
    found = {word, {"has": "have", "goes": "go"}.get(word, word)}
    if word not in _NO_PLURALS:
        found |= {m[1] + end for form, end in _PLURALS if (m := re.fullmatch(form, word))}
    return frozenset(found)


@lru_cache(4096)
def roots(word: str) -> frozenset[str]:
    """What the word may be with no ending at all. Two forms of one word have one in common."""
    found = {*singulars(word), _PAST_OF.get(word, word)}
    if inflected := _ENDING.fullmatch(word) or _NOUN_OF_A_VERB.fullmatch(word):
        stem = inflected[1]
        found |= {stem, f"{stem}e", re.sub(r"(.)\1$", r"\1", stem), re.sub("i$", "y", stem)}
    return frozenset(found)


@lru_cache(4096)
def is_past(word: str) -> bool:
    return word in _PAST_OF or (word.endswith("ed") and bool(_ENDING.fullmatch(word)))


def are_synonyms(first: str, second: str) -> bool:
    """
    >>> are_synonyms("begins", "starting"), are_synonyms("begins", "ends")
    (True, False)
    """
    return bool(_senses(first) & _senses(second))


@lru_cache(4096)
def _senses(word: str) -> frozenset[int | str]:
    lines = {number for number, line in enumerate(_synonyms()) if line & roots(word)}
    return frozenset({*lines, usual_spelling(word) or word})


@cache
def _synonyms() -> list[frozenset[str]]:
    lines = Path(__file__).with_name("synonyms.txt").read_text(encoding="utf-8").splitlines()
    return [frozenset(line.split()) for line in lines if not line.startswith("#")]
