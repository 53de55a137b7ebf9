"""Cut a long text to a budget with no model, keeping what answers a query."""

import math
import re
from collections import Counter

from abhimem.text import words

_ALARM = re.compile(r"(?i)error|fail|fatal|exception|panic|traceback|critical|denied")
_CUT_TOKENS = 5
_PIECE_TOKENS = 80


def fit(text: str, budget: int, query: str = "") -> str:
    """The best parts of `text`, in their order, with each cut marked.

    Without a query, the best are the ends, the errors, and lines unlike all others.
    """
    if words.tokens(text) <= budget:
        return text
    pieces = _pieces(text, max(1, min(_PIECE_TOKENS, budget // 3)))
    scores = _scores(pieces, query)
    kept: set[int] = set()
    room = budget - _CUT_TOKENS
    for index in sorted(range(len(pieces)), key=lambda i: -scores[i]):
        # A piece beside one already kept opens no new cut.
        cost = words.tokens(pieces[index]) + (0 if kept & {index - 1, index + 1} else _CUT_TOKENS)
        if cost <= room:
            kept.add(index)
            room -= cost
        elif room < _CUT_TOKENS + 3:
            break
    shown: list[str] = []
    for index, piece in enumerate(pieces):
        if index in kept:
            shown.append(piece)
        elif not index or index - 1 in kept:
            shown.append("[…]\n" if not shown or shown[-1].endswith("\n") else " […] ")
    return "".join(shown).rstrip()


def _pieces(text: str, limit: int) -> list[str]:
    pieces = []
    for line in re.findall(r"[^\n]+\n*|\n+", text):
        if len(line) <= limit or words.tokens(line) <= limit:
            pieces.append(line)
        else:
            for sentence in re.split(r"(?<=[.!?] )|(?<=[。！？])", line):
                pieces += words.chunks(sentence, limit)
    return pieces


def _scores(pieces: list[str], query: str) -> list[float]:
    wanted = words.stems(query)
    matched = [wanted & words.stems(piece) if wanted else set() for piece in pieces]
    spread = Counter(stem for found in matched for stem in found)
    hits = [sum(math.log(len(pieces) / spread[stem]) for stem in found) for found in matched]
    if _ALARM.search(query):  # a failure goes by many names
        hits = [
            hit + 2 * bool(_ALARM.search(piece)) for hit, piece in zip(hits, pieces, strict=True)
        ]
    # Log lines that differ only in their numbers say the same thing.
    shapes = [re.sub(r"[\da-f]*\d[\da-f]*|\s+", "", piece) for piece in pieces]
    alike = Counter(shapes)
    scores = []
    for index, piece in enumerate(pieces):
        around = range(max(0, index - 3), min(len(pieces), index + 4))
        near = max(hits[other] * 0.5 ** abs(other - index) for other in around)
        notable = (1 + 2 * bool(_ALARM.search(piece)) + piece.startswith("#")) / alike[
            shapes[index]
        ]
        edge = 2 / (1 + min(index, len(pieces) - 1 - index))
        scores.append(10 * near + notable + edge)
    return scores
