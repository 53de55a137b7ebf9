"""The lasting clause of a sentence, without the request around it."""

import itertools
import re

from abhimem.extract import classifier
from abhimem.text import words

_BOUNDARY = re.compile(
    r"""(?<=[,;:])\ +(?=\S) | (?<=\w)(?:\.{2,3}|…)\ *(?=\w) | (?<=[，；])(?=\S)
    | \ +(?=[-–—]+\ ) | (?<=\w)\ (?=(?:and|but)\ (?:i|we|our|note|also|remember|please|then|can)\b)
    | (?<=\w)\ (?=(?:because|since|coz)\ )""",
    re.IGNORECASE | re.VERBOSE,
)
_JOINT = re.compile(r"(?:[-–—]+ +)?(?:(?:and|but|so|then|because|since|coz|also|oh)\b,? +)*", re.I)
# Cutting one of these off would leave a rule wider than it was said, or its opposite.
_QUALIFIES = re.compile(
    r"\W*(?:(?:and|but|or) )?(?:if|when(?:ever)?|unless|until|except|only|before|after|once"
    r"|while|not|never|no longer|rather|instead|as long|in|for|on)\b|but |or ",
    re.IGNORECASE,
)
# The chance of being part of the fact below which a clause at either end is cut off.
_PASSING = 0.35
_FEWEST_WORDS = 4

Span = tuple[int, int]


def spans(sentence: str) -> list[Span]:
    edges = [0]
    for boundary in _BOUNDARY.finditer(sentence):
        before = sentence[: boundary.start()]
        is_inside = before.count("(") > before.count(")") or before.count("`") % 2
        if not is_inside and not before.count('"') % 2:
            edges += boundary.span()
    pairs = itertools.pairwise([*edges, len(sentence)])
    return [(start, end) for start, end in itertools.islice(pairs, 0, None, 2) if start < end]


def lasting_part(sentence: str) -> str:
    """A run of its clauses, just as they stand. In doubt, all of it."""
    found = spans(sentence)
    if len(found) < 2:
        return sentence
    texts = [sentence[start:end] for start, end in found]
    chances = classifier.clause_chances(texts)
    kept = [index for index, chance in enumerate(chances) if chance >= _PASSING]
    if not kept:
        return sentence
    first, last = kept[0], kept[-1]
    while first > 0 and any(map(_QUALIFIES.match, texts[first - 1 : first + 1])):
        first -= 1
    while last + 1 < len(texts) and (
        _QUALIFIES.match(texts[last + 1]) or texts[last].endswith(":")
    ):
        last += 1
    part = sentence[found[first][0] : found[last][1]].rstrip(",;，； ")
    if part.endswith(":"):
        return sentence
    if first > 0 and (joint := _JOINT.match(part)):
        part = part[joint.end() :]
    return part if len(words.words(part)) >= _FEWEST_WORDS else sentence
