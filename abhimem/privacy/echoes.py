"""Where an answer or a command repeats what the person said, whatever its pronouns."""

import itertools
import re
from collections.abc import Iterable

from abhimem.privacy.redact import GAP, MARK
from abhimem.text import examples, words

_CHARS_READ, _MOST_RARE = 4000, 60
_SHORTEST_RARE = 3
_LOOKS_LIKE_A_NAME = re.compile(r"\w[\w.@:/-]*\w")
_PROPER_NAME = re.compile(r"(?:\d+ |(?<=\w )[A-Z]\w+ )(?:[A-Z]\w+ ){0,3}[A-Z]\w+")
_SENTENCE = re.compile(r"\S(?:[^\n.!?。]|[.!?](?=\S))*[.!?。]?")


def rare_words(text: str) -> list[str]:
    """Names, hosts, long numbers, and the words that developers don't type every day.

    >>> rare_words("We always deploy to db7.example.com with Ottoline")
    ['db7.example.com', 'Ottoline']
    """
    text = text[:_CHARS_READ].replace(MARK, "").replace(GAP, "")
    found = [
        word
        for word in _LOOKS_LIKE_A_NAME.findall(text)
        if len(word) >= _SHORTEST_RARE and word.lower() not in words.STOP_WORDS
        if word.isdigit() or not word.isalpha() or not examples.is_everyday(word.lower())
    ]
    return list(dict.fromkeys([*_PROPER_NAME.findall(text), *found]))[:_MOST_RARE]


class Echo:
    def __init__(self, phrases: Iterable[str]) -> None:
        said = [phrase[:_CHARS_READ] for phrase in phrases]
        self.rare = [word for phrase in said for word in rare_words(phrase)]
        self._stems = [_stems(phrase) for phrase in said]
        pairs = (pair for stems in self._stems for pair in itertools.pairwise(stems))
        self._telling = {" ".join(stems) for stems in (*map(_stems, self.rare), *pairs) if stems}

    def is_in(self, text: str) -> bool:
        """A rare word of it, two of its words in a row, or most of them anywhere."""
        if not self._stems:
            return False
        stems = _stems(text)
        in_order, present = f" {' '.join(stems)} ", set(stems)
        has_most = any(2 * len(present & set(said)) > len(set(said)) for said in self._stems)
        return has_most or any(f" {one} " in in_order for one in self._telling)

    def parts_of(self, text: str, *, is_command: bool = False) -> list[str]:
        """The sentences that hold it. Of a command, all but the program."""
        if not is_command:
            return [one for one in _SENTENCE.findall(text) if self.is_in(one)]
        program, _, arguments = text.partition(" ")
        return [text] if self.is_in(program) else [arguments] if self.is_in(text) else []

    def taken_out_of(self, text: str) -> str:
        for part in self.parts_of(text) if self._stems else ():
            text = text.replace(part, "…")
        return text


def _stems(text: str) -> list[str]:
    plain = re.sub(r"%[\dA-F]{2}", " ", text.replace(GAP, "").replace(MARK, ""))  # as in a URL
    return [words.stem(word) for word in words.words(plain) if word not in words.STOP_WORDS]
