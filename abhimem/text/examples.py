"""Bundled examples of what developers type. A model wrote and labelled them for this project."""

from collections import Counter
from functools import cache
from pathlib import Path

from abhimem.text import words

LASTING = ("preference", "rule", "project", "person", "self", "deadline")
_ABOUT_WORK = ("rule", "preference", "project", "question", "bug")
_FEWEST_USES = 2  # of an everyday word


def labelled() -> list[tuple[str, str]]:
    """Each example's label and text."""
    return read(Path(__file__).with_name("sentences.tsv"))


def read(path: Path) -> list[tuple[str, str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [(label, text) for label, _, text in (line.partition("\t") for line in lines)]


@cache
def everyday_stems() -> tuple[Counter[str], int]:
    """In how many ordinary prompts each stem stands, and out of how many."""
    prompts = [text for label, text in labelled() if label not in LASTING]
    return Counter(stem for text in prompts for stem in words.stems(text)), len(prompts)


def is_everyday(word: str) -> bool:
    """Whether developers anywhere type this lower-case word, so that it is nobody's secret."""
    return word.isdigit() or words.stem(word) in _ordinary_stems()


@cache
def _ordinary_stems() -> frozenset[str]:
    """Those in several examples about code and habits, and in fewer about people."""
    about_work: Counter[str] = Counter()
    about_people: Counter[str] = Counter()
    for label, text in labelled():
        stems = set(map(words.stem, words.words(text)))
        if label == "person":
            about_people.update(stems)
        elif label in _ABOUT_WORK:
            about_work.update(stems)
    return frozenset(
        stem
        for stem, count in about_work.items()
        if count >= _FEWEST_USES and count > about_people[stem]
    )
