"""What the linear classifiers see of a sentence and its context.

A feature is a name with a value. The weights are found by the hash of the name, so changing any
name or number here means training again: see training/README.md.
"""

import itertools
import math
import re
from collections.abc import Iterable, Sequence

from abhimem.text import words
from abhimem.text.cues import cue

Features = dict[str, float]
ANSWER_CHARS = 700  # the training data has no more of an answer than its end
_ADDRESS = re.compile(r"https?://\S+")
_MENTION = re.compile(r'(?<!\w)@(?:"[^"\n]{1,80}"|\S+)')
_PATH = re.compile(r"(?<!\S)(?:[~.]*/\w\S*|[\w:.-]+[/\\][\w.-]+[/\\.]\S+)", re.ASCII)
_TOKEN = re.compile(rf"[{words.UNSPACED}]|[^\W{words.UNSPACED}]+|\S")
_UNSPACED = re.compile(f"[{words.UNSPACED}]")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['’-]\w+)?[,.!?]*")
_LIST_MARK = re.compile(r"[ ]*(?:[-*•]|[0-9]+[.)])")
_MARKDOWN = re.compile(r"\*\*|^#+ |—|→", re.MULTILINE)
_PERSONAL = re.compile(r"\b(?:i|we|my|our|you|lets|let's)\b", re.IGNORECASE)
# "Always", "never", "remember" and "from now on".
_IN_OTHER_LANGUAGES = cue(r"""
    \b(?:
        siempre | nunca | recuerda | sempre | lembre  # Spanish, Portuguese
        | ricorda | non\ \w+\ mai  # Italian
        | immer | nie(?:mals)? | ab\ jetzt  # German
        | toujours | jamais | désormais  # French
        | altijd | nooit | onthoud | alltid | aldrig  # Dutch, Swedish
        | zawsze | nigdy | pamiętaj | vždy | nikdy  # Polish, Czech
        | her\ zaman | asla | daima  # Turkish
        | selalu | jangan\ pernah | luôn | không\ bao\ giờ  # Indonesian, Vietnamese
        | всегда | никогда | запомни | завжди | ніколи  # Russian, Ukrainian
        | πάντα | ποτέ  # Greek
        | תמיד | לעולם  # Hebrew
        | همیشه | هرگز  # Persian
    )\b
    # In these scripts, a word boundary can't be relied on.
    | دائم | أبد  # Arabic
    | हमेशा | कभी  # Hindi
    | เสมอ | ห้าม  # Thai
    | 记住 | 記住 | 始终 | 一律 | 永远 | 以后 | 必须  # Chinese
    | 常に | 必ず | 絶対に | 今後  # Japanese
    | 항상 | 절대 | 반드시 | 앞으로  # Korean
""")
# Few sentences have one of these, so among all their words it would count for too little.
_MARKS = {
    "orders": cue(r"(?:^|[,:;]\ )(?:and\ )?(?:we\ |i\ )? (?:always|never)\ (?!mind|\w+ed\ )\w"),
    "every time": cue(r"\b(?:always|never|whenever|every\ time)\b"),
    "every time, not in English": _IN_OTHER_LANGUAGES,
    "here": cue(r"\bin\ this\ (?:repo|project|codebase)\b"),
    "upkeep": cue(r"\bkeep\ .{1,60}\ (?:updated|up.to.date|in\ sync|current)\b"),
    "rule": cue(r"\b(?:(?:as|is|'s)\ (?:a|the)|my|our)\ rule\b"),
    "reminds": cue(r"\b(?:remem?ber|forget)\ to\b"),
}
# How much each group of features weighs, beside the sentence's own words.
_SHAPE, _NEIGHBOUR, _ANSWER, _CLAUSE_EDGE = 0.2, 0.3, 0.4, 0.4
_RUN, _STEM_LETTERS = 0.7, 4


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
    return of_words(sentence) | _group("letters", runs, 1) | marks(sentence)


def marks(sentence: str) -> Features:
    """The words by which it says that it lasts."""
    return {f"mark {name}": 1.0 for name, mark in _MARKS.items() if mark.search(sentence[:1200])}


def of_request(sentence: str) -> Features:
    """Runs of words without their endings. Not scaled: the fact must not drown the request."""
    tokens = ["^", *(token[:_STEM_LETTERS] for token in _tokens(sentence)), "$"]
    runs = (" ".join(tokens[n : n + size]) for size in (1, 2, 3) for n in range(len(tokens)))
    return dict.fromkeys([*runs, f"length {min(len(tokens) // 8, 6)}"], _RUN)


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
    return of_words(clauses[index]) | dict.fromkeys(edges, _CLAUSE_EDGE)


class Context:
    """The message that a sentence stands in, and what the assistant answered."""

    def __init__(self, message: str, sentences: Sequence[str], answer: str) -> None:
        self.message, self._sentences = message, sentences
        own_share = sum(map(len, sentences)) / max(1, len(message))
        line_breaks = message.count("\n")
        self._shape = [
            f"message {min(_magnitude(len(message)), 12)}",
            f"sentences {min(_magnitude(len(sentences)), 5)}",
            f"lines {min(_magnitude(line_breaks), 5)}",
            f"own {round(3 * own_share)}",
            f"markdown {min(_magnitude(len(_MARKDOWN.findall(message[:4000]))), 3)}",
            f"speaks {bool(_PERSONAL.search(message))}",
        ]
        self._answer = set(words.words(answer[-ANSWER_CHARS:]))

    def features(self, index: int) -> Features:
        sentence = self._sentences[index]
        start = max(0, self.message.find(sentence))
        margin = self.message[self.message.rfind("\n", 0, start) + 1 : start]
        parts = sentence.split()
        plain_words = [part for part in parts if _PLAIN_WORD.fullmatch(part)]
        plain_share = len(plain_words) / max(1, len(parts))
        long_words = {word for word in words.words(sentence) if len(word) > 3}
        is_indented = margin.startswith((" ", "\t"))
        shape = [
            *self._shape,
            f"first {index == 0}, last {index == len(self._sentences) - 1}",
            f"at {round(3 * start / max(1, len(self.message)))}",
            f"indented {is_indented}",
            f"listed {bool(_LIST_MARK.match(margin))}",
            f"plain {round(4 * plain_share)}",
            f"echoed {round(4 * len(long_words & self._answer) / (len(long_words) + 2))}",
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
    """About its logarithm, so that counts of a like size are one feature."""
    return count.bit_length()
