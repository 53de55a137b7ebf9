"""Cut a long text to a budget with no model, keeping what answers a query."""

import math
import re
from collections import Counter

from abhimem.text import words

_FAILURE = re.compile(r"(?i)error|fail|fatal|exception|panic|traceback|critical|denied")
_NUMBER_OR_SPACE = re.compile(r"[\da-f]*\d[\da-f]*|\s+")
_CUT_TOKENS = 5  # what the mark of a cut costs
_SMALLEST_PIECE, _LARGEST_PIECE = 3, 80  # in tokens
_FEWEST_PIECES = 3  # that a budget has room for
# What a piece scores for matching the query, for being at an end, and for what it holds.
_QUERY_WEIGHT, _END_WEIGHT, _FAILURE_WEIGHT, _HEADING_WEIGHT = 10, 2, 2, 1
_FAILURE_MATCH = 2  # any failure matches a query about one, since it goes by many names
_REACH, _FADE = 3, 0.5  # a match also counts for so many pieces on each side, by less each step


def fit(text: str, budget: int, query: str = "") -> str:
    """The best parts of `text`, in their order, with each cut marked.

    Without a query, the best are the ends, the errors, and lines unlike all others.
    """
    if words.tokens(text) <= budget:
        return text
    pieces = _pieces(text, max(1, min(_LARGEST_PIECE, budget // _FEWEST_PIECES)))
    scores = _scores(pieces, query)
    kept: set[int] = set()
    room = budget - _CUT_TOKENS
    for index in sorted(range(len(pieces)), key=lambda i: -scores[i]):
        cost = words.tokens(pieces[index])
        if not kept & {index - 1, index + 1}:  # beside one already kept, it opens no new cut
            cost += _CUT_TOKENS
        if cost <= room:
            kept.add(index)
            room -= cost
        elif room < _CUT_TOKENS + _SMALLEST_PIECE:
            break
    return _joined(pieces, kept)


def _joined(pieces: list[str], kept: set[int]) -> str:
    shown: list[str] = []
    for index, piece in enumerate(pieces):
        if index in kept:
            shown.append(piece)
        elif index == 0 or index - 1 in kept:
            shown.append("[…]\n" if not shown or shown[-1].endswith("\n") else " […] ")
    return "".join(shown).rstrip()


def _pieces(text: str, limit: int) -> list[str]:
    """Its lines. One that is over `limit` tokens is split into sentences, or smaller still."""
    pieces = []
    for line in re.findall(r"[^\n]+\n*|\n+", text):
        if len(line) <= limit or words.tokens(line) <= limit:
            pieces.append(line)
        else:
            for sentence in re.split(r"(?<=[.!?] )|(?<=[。！？])", line):
                pieces += words.chunks(sentence, limit)
    return pieces


def _scores(pieces: list[str], query: str) -> list[float]:
    matches = _matches(pieces, query)
    # Log lines that differ only in their numbers say the same thing, and share one score.
    shapes = [_NUMBER_OR_SPACE.sub("", piece) for piece in pieces]
    alike = Counter(shapes)
    scores = []
    for index, piece in enumerate(pieces):
        around = range(max(0, index - _REACH), min(len(pieces), index + _REACH + 1))
        match = max(matches[other] * _FADE ** abs(other - index) for other in around)
        interest = 1
        if _FAILURE.search(piece):
            interest += _FAILURE_WEIGHT
        if piece.startswith("#"):
            interest += _HEADING_WEIGHT
        from_end = min(index, len(pieces) - 1 - index)
        scores.append(
            _QUERY_WEIGHT * match + interest / alike[shapes[index]] + _END_WEIGHT / (1 + from_end)
        )
    return scores


def _matches(pieces: list[str], query: str) -> list[float]:
    """How well each piece matches. A word counts for more, the fewer pieces hold it."""
    wanted = words.stems(query)
    shared = [wanted & words.stems(piece) if wanted else set() for piece in pieces]
    counts = Counter(stem for stems in shared for stem in stems)
    matches = [sum(math.log(len(pieces) / counts[stem]) for stem in stems) for stems in shared]
    if _FAILURE.search(query):
        for index, piece in enumerate(pieces):
            if _FAILURE.search(piece):
                matches[index] += _FAILURE_MATCH
    return matches
