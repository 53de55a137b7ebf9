"""Bundled examples of what developers type. A model wrote and labelled them for this project."""

from collections import Counter
from functools import cache
from pathlib import Path

from abhimem.text import words

LASTING = ("preference", "rule", "project", "person", "self", "deadline")


def labelled() -> list[tuple[str, str]]:
    lines = Path(__file__).with_name("sentences.tsv").read_text(encoding="utf-8").splitlines()
    return [(label, text) for label, _, text in (line.partition("\t") for line in lines)]


@cache
def everyday_stems() -> tuple[Counter[str], int]:
    """In how many ordinary prompts each stem stands, and out of how many."""
    prompts = [text for label, text in labelled() if label not in LASTING]
    return Counter(stem for text in prompts for stem in words.stems(text)), len(prompts)


@cache
def things() -> frozenset[str]:
    """Words from examples that are about tools and code, and so are nobody's name."""
    kinds = ("preference", "self", "project", "question")
    return frozenset(
        word for label, text in labelled() if label in kinds for word in words.words(text)
    )
