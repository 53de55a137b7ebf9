"""How a line of CLAUDE.md, or of another memory, stands to a fact."""

import re
from collections import defaultdict
from collections.abc import Iterable

from abhimem.compare.claims import alternatives_to, parse, roles_of
from abhimem.compare.rules import Pair, Relation, relate
from abhimem.text import words

_LONGEST = 400  # a longer text says more than any one line, and two such hardly compare
_WORDS_BESIDE_A_TOOL = 5
_JOINT = re.compile(
    r"; | [-–—] |,? (?:because|since|so that) | \(|, (?=(?:and |but )?(?:not|never|do ?n[o']t) )",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"(?i)\b(?:if|when\w*|unless|except|only|until|but|for|in|on)\b")
# A claim leaves these out, but two lines that differ in one don't say the same.
_HEDGES = frozenset(
    "some any all can could may might was were had did will would if when to from into by me my you"
    " your i used".split()
)
# What a label may call the thing that it names, as in "Package manager: pnpm".
_IDLE = parse("package manager manage tool framework runner library version run keep put").content


class Lines:
    """The statements of some files, by the words that they hold."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._holding: dict[str, list[str]] = defaultdict(list)
        for line in lines:
            for word in parse(_bare(line)).content if len(line) <= _LONGEST else ():
                self._holding[word].append(line)

    def compare(self, fact: str) -> tuple[list[str], list[str]]:
        """The lines that say all that the fact does, and else those that may contradict it."""
        if len(fact) > _LONGEST:
            return [], []
        fact = _bare(fact)
        content = parse(fact).content
        shared: dict[str, int] = defaultdict(int)
        for word in {*content, *alternatives_to(content)}:
            for line in self._holding.get(word, ()):
                shared[line] += 1
        near = [line for line, count in shared.items() if 3 * count >= len(content)]
        stating = [line for line in near if _states(_bare(line), fact)]
        return stating, [] if stating else [one for one in near if _clashes(_bare(one), fact)]


def _bare(text: str) -> str:
    return text.replace("`", "").replace("**", "")


def _states(line: str, fact: str) -> bool:
    first, *rest = _JOINT.split(line)
    stands_alone = rest and not any(map(_CONDITION.search, rest))
    parts = [line, first] if stands_alone else [line]
    return any(_says_the_same(part, fact) for part in parts)


def _says_the_same(line: str, fact: str) -> bool:
    if relate(line, fact, close=True) is Relation.REPEAT:
        return True
    pair = Pair(line, fact)
    if not pair.shared - _IDLE or (pair.lost | pair.gained) - _IDLE:
        return False
    if pair.old.denied - _IDLE != pair.new.denied - _IDLE or pair.is_swapped:
        return False
    hedges = [_HEDGES.intersection(words.words(text)) for text in (line, fact)]
    return hedges[0] == hedges[1] and not pair.has_look_alikes


def _clashes(line: str, fact: str) -> bool:
    return any(_may_contradict(part, fact) for part in {line, *re.split(r"; |, (?=\S+ is )", line)})


def _may_contradict(line: str, fact: str) -> bool:
    pair, relation = Pair(line, fact), relate(line, fact)
    if relation is Relation.DOUBT:
        is_about_a_tool = pair.coming or roles_of(pair.flipped)
        most = _WORDS_BESIDE_A_TOOL if is_about_a_tool else len(pair.shared)
        return max(len(pair.lost), len(pair.gained)) <= most
    # One word for another in the same statement, and not in what it is about or bans.
    aside = pair.old.topic | pair.new.topic | pair.old.denied | pair.new.denied
    is_one_word = len(pair.lost) == len(pair.gained) == 1 and len(pair.shared) > 1
    return relation is Relation.UPDATE or (
        is_one_word and aside.isdisjoint(pair.lost | pair.gained)
    )
