"""What the linear classifiers see of a sentence and its setting.

Changing a feature means training again: see training/README.md.
"""

import itertools
import math
import re
from collections.abc import Iterable, Sequence

from abhimem.text import words

Features = dict[str, float]
ANSWER_CHARS = 700  # the training data has no more of an answer than its end
_ADDRESS = re.compile(r"https?://\S+")
_MENTION = re.compile(r'(?<!\w)@(?:"[^"\n]{1,80}"|\S+)')
_PATH = re.compile(r"(?<!\S)(?:[~.]*/\w\S*|[\w:.-]+[/\\][\w.-]+[/\\.]\S+)", re.ASCII)
_TOKEN = re.compile(rf"[{words.UNSPACED}]|[^\W{words.UNSPACED}]+|\S")
_UNSPACED = re.compile(f"[{words.UNSPACED}]")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['’-]\w+)?[,.!?]*")
_MARKDOWN = re.compile(r"\*\*|^#+ |—|→", re.MULTILINE)
_SPEAKS = re.compile(r"\b(?:i|we|my|our|you|lets|let's)\b", re.IGNORECASE)
# How much each group of features weighs, beside the sentence's own words.
_SHAPE, _NEIGHBOUR, _ANSWER = 0.2, 0.3, 0.4


def masked(sentence: str) -> str:
    """Without addresses and paths, whose words say nothing of whether it lasts.

    >>> masked("see @docs/a.md and ~/src/app at https://example.com/x")
    'see @ file and / path at url'
    """
    text = _MENTION.sub("@ file", _ADDRESS.sub("url", sentence.replace("’", "'")))
    return _PATH.sub("/ path", text)


def of_words(sentence: str) -> Features:
    tokens = ["^", *_tokens(sentence), "$"]
    pairs = map(" ".join, itertools.pairwise(tokens))
    return _group("word", [*tokens, *pairs, " ".join(tokens[:3])], 1)


def of_sentence(sentence: str) -> Features:
    """Its words, and runs of their letters, which survive typos and endings."""
    padded = [f" {token} " for token in _tokens(sentence) if not _UNSPACED.match(token)]
    runs = (
        word[start : start + size]
        for word in padded
        for size in (3, 4, 5)
        for start in range(len(word) - size + 1)
    )
    return of_words(sentence) | _group("letters", runs, 1)


def of_clause(clauses: Sequence[str], index: int) -> Features:
    """A clause of a sentence, with the words on both sides of its edges."""
    own = _tokens(clauses[index]) or [""]
    before = _tokens(clauses[index - 1])[:2] if index else ["^"]
    after = _tokens(clauses[index + 1])[:2] if index + 1 < len(clauses) else ["$"]
    edges = [
        *(
            f"{side} {' '.join(said[:n])}"
            for side, said in (("<", before), (">", after))
            for n in (1, 2)
        ),
        *(f"starts {' '.join(own[:n])}" for n in (1, 2, 3)),
        f"ends {own[-1]}",
        f"length {_magnitude(len(own))}",
        f"longest {len(clauses[index]) == max(map(len, clauses))}",
    ]
    return of_words(clauses[index]) | dict.fromkeys(edges, 0.4)


class Setting:
    """The message that a sentence stands in, and what the assistant answered."""

    def __init__(self, message: str, sentences: Sequence[str], answer: str) -> None:
        self._message, self._sentences = message, sentences
        own_share = sum(map(len, sentences)) / max(1, len(message))
        self._shape = [
            f"message {min(_magnitude(len(message)), 12)}",
            f"sentences {min(_magnitude(len(sentences)), 5)}",
            f"lines {min(_magnitude(message.count(chr(10))), 5)}",
            f"own {round(3 * own_share)}",
            f"markdown {min(_magnitude(len(_MARKDOWN.findall(message[:4000]))), 3)}",
            f"speaks {bool(_SPEAKS.search(message))}",
        ]
        self._answer = set(words.words(answer[-ANSWER_CHARS:]))

    def features(self, index: int) -> Features:
        sentence = self._sentences[index]
        start = max(0, self._message.find(sentence))
        margin = self._message[self._message.rfind("\n", 0, start) + 1 : start]
        parts = sentence.split()
        plain_share = sum(bool(_PLAIN_WORD.fullmatch(part)) for part in parts) / max(1, len(parts))
        telling = {word for word in words.words(sentence) if len(word) > 3}
        shape = [
            *self._shape,
            f"first {index == 0}, last {index == len(self._sentences) - 1}",
            f"at {round(3 * start / max(1, len(self._message)))}",
            f"indented {margin.startswith((' ', chr(9)))}",
            f"listed {bool(re.match(r'[ ]*(?:[-*•]|[0-9]+[.)])', margin))}",
            f"plain {round(4 * plain_share)}",
            f"echoed {round(4 * len(telling & self._answer) / (len(telling) + 2))}",
        ]
        before = self._sentences[index - 1] if index else ""
        after = "".join(self._sentences[index + 1 : index + 2])
        return (
            dict.fromkeys(shape, _SHAPE)
            | _group("before", _tokens(before), _NEIGHBOUR)
            | _group("after", _tokens(after), _NEIGHBOUR)
            | _group("answer", self._answer, _ANSWER)
        )


def _tokens(sentence: str) -> list[str]:
    text = masked(sentence[:1200]).lower().replace("'", "")
    return _TOKEN.findall(re.sub(r"\d+", "0", text))


def _group(name: str, found: Iterable[str], weight: float) -> Features:
    """Scaled to one length, so that a long text doesn't win by its length."""
    distinct = set(found)
    return {f"{name} {one}": weight / math.sqrt(len(distinct)) for one in distinct}


def _magnitude(count: int) -> int:
    return count.bit_length()
