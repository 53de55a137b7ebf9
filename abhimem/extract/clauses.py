"""The lasting clause of a sentence, without the request around it."""

from abhimem.extract import classifier
from abhimem.text import words
from abhimem.text.cues import cue

_BOUNDARY = cue(r"""
    (?<=[,;:])\ +(?=\S)
    | (?<=\w)(?:\.{2,3}|…)\ *(?=\w)  # an ellipsis
    | (?<=[，；])(?=\S)
    | \ +(?=[-–—]+\ )  # before a dash
    | (?<=\w)\ (?=(?:and|but)\ (?:i|we|our|note|also|remember|please|then|can)\b)
    | (?<=\w)\ (?=(?:because|since|coz)\ )
""")
_CONJUNCTIONS = cue(r"(?:[-–—]+\ +)? (?:(?:and|but|so|then|because|since|coz|also|oh)\b,?\ +)*")
# Cutting one of these off would leave a rule wider than it was said, or its opposite.
_QUALIFIES = cue(r"""
    \W* (?:(?:and|but|or)\ )? (?:
        if | when(?:ever)? | unless | until | except | only | before | after | once | while
        | not | never | no\ longer | rather | instead | as\ long | in | for | on
    )\b
    | but[ ] | or[ ]
""")
# The chance of being part of the fact below which a clause at either end is cut off.
_LEAST_CHANCE = 0.35
_FEWEST_WORDS = 4

Span = tuple[int, int]


def spans(sentence: str) -> list[Span]:
    """Where each clause starts and ends. Nothing in brackets or quotes is split."""
    found, start = [], 0
    for boundary in _BOUNDARY.finditer(sentence):
        before = sentence[: boundary.start()]
        in_brackets = before.count("(") > before.count(")")
        in_quotes = before.count("`") % 2 or before.count('"') % 2
        if not in_brackets and not in_quotes:
            found.append((start, boundary.start()))
            start = boundary.end()
    found.append((start, len(sentence)))
    return [(start, end) for start, end in found if start < end]


def lasting_part(sentence: str) -> str:
    """A run of its clauses, just as they stand. In doubt, all of it."""
    found = spans(sentence)
    if len(found) < 2:
        return sentence
    texts = [sentence[start:end] for start, end in found]
    chances = classifier.clause_chances(texts)
    kept = [index for index, chance in enumerate(chances) if chance >= _LEAST_CHANCE]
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
    part = trimmed(part) if first > 0 else part
    return part if len(words.words(part)) >= _FEWEST_WORDS else sentence


def qualifies(clause: str) -> bool:
    return bool(_QUALIFIES.match(clause))


def trimmed(part: str) -> str:
    """Without the words and marks that tied it to the rest of its sentence."""
    return _CONJUNCTIONS.sub("", part, count=1).rstrip(",;，； ")
