"""Words and sizes of text, in any script."""

import itertools
import math
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Literal

# Scripts without spaces between words, or with endings glued on: Thai, Japanese, Chinese, Korean.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
# Accents and vowel signs, which `\w` doesn't match: those of Latin, Hebrew, Arabic, Indic and Thai.
MARKS = "".join(c for c in map(chr, range(0x300, 0x1800)) if unicodedata.category(c)[0] == "M")
STOP_WORDS = frozenset(
    "a about after all also am an and any are as at be because been before being both but by can "
    "could d did do does doing for from had has have having he her here hers him his how i if in "
    "into is it its just ll m me might my of on or our ours re s she should so some such t than "
    "that the their them then there these they this those to too us ve very was we were what when "
    "where which while who whom whose why will with would you your".split()
)
MAX_TERMS = 48
_UNSPACED = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+")
_EXACT = re.compile(
    rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[{MARKS}])+|[-!](?=[=\d])|[#$%&+<=>@^|~€£¥≤≥≠]"
)
_IDENTIFIER = re.compile(r"(?<![\w./:-])[./-]*+[^\W_]++(?:[_./:-]++[^\W_]++)++", re.ASCII)
_TOKEN = re.compile(r"[A-Za-z]{1,6}|\d{1,2}|\n|\S")
_MAX_IDENTIFIERS = MAX_TERMS // 3
_CHARS_PER_TOKEN = 4
_STEMMING = threading.Lock()  # the server's threads share one tokenizer


def searchable(text: str) -> str:
    """Text as the keyword index takes it: each character of an unspaced script is a word."""
    if text.isascii():
        return text
    return _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text).replace("ß", "ss"))


def words(text: str) -> list[str]:
    """Lower-case words, without accents. Unspaced scripts give pairs of characters."""
    found = []
    for word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word.isascii():
            found.append(word)
        elif _UNSPACED.match(word):
            found += [word[i : i + 2] for i in range(max(1, len(word) - 1))]
        else:
            found.append(re.sub("(?<=[a-z])[\u0300-\u036f]+", "", _normal(word, "NFD")))
    return [_normal(word, "NFC") for word in found]


def as_written(text: str) -> list[str]:
    """The words with their case and accents, for finding them in a text again."""
    return re.findall(r"\w+", text)


def exact(text: str) -> list[str]:
    """Lower-case words with their accents and vowel signs, and each symbol.

    Tombstones are hashes of this, so it must never change.

    >>> exact("Use C++, sí!")
    ['use', 'c', '+', '+', 'sí']
    """
    return _EXACT.findall(unicodedata.normalize("NFKC", text).casefold())


def _normal(word: str, form: Literal["NFC", "NFD"]) -> str:
    return word if word.isascii() else unicodedata.normalize(form, word)


@lru_cache(4096)
def stem(word: str) -> str:
    """The keyword index's own stem, for one of `words` or several with spaces between.

    >>> [stem(word) for word in ("committing", "commits", "stored", "stored keys")]
    ['commit', 'commit', 'store', 'store kei']
    """
    # Porter's rules are English, and the tokenizer would strip the vowels from Hindi or Thai.
    if not word.isascii():
        return word
    with _STEMMING:
        return _porter()(word) or word


@cache
def _porter() -> Callable[[str], str]:
    import apsw  # here, since much that handles text never opens a database

    # As in migrations/schema.py.
    options = ["unicode61", "remove_diacritics", "2"]
    tokenize = apsw.Connection(":memory:").fts5_tokenizer("porter", options)

    def stems_of(text: str) -> str:
        found = tokenize(
            text.encode(),
            apsw.FTS5_TOKENIZE_DOCUMENT,
            None,
            include_offsets=False,
            include_colocated=False,
        )
        return " ".join(map(str, found))

    return stems_of


def stems(text: str) -> set[str]:
    return {stem(word) for word in words(text) if word not in STOP_WORDS}


def terms(query: str) -> list[str]:
    """What to look up for a query: its identifiers whole, and its words that carry meaning.

    >>> terms("why does src/auth.ts fail?")
    ['src auth ts', 'src', 'auth', 'ts', 'fail']
    """
    every = words(query)
    telling = [word for word in every if word not in STOP_WORDS] or every
    whole = [" ".join(words(name)) for name in _IDENTIFIER.findall(query)]
    # The index finds "deploy" and "deployed" by either, so the two must not count twice.
    unique = {stem(term): term for term in [*whole[:_MAX_IDENTIFIERS], *telling]}
    return list(unique.values())[:MAX_TERMS]


def pairs(query: str) -> list[str]:
    """The query's neighbouring words, as phrases."""
    plain = ["" if _UNSPACED.match(word) or word in STOP_WORDS else word for word in words(query)]
    return [f"{a} {b}" for a, b in itertools.pairwise(plain) if a and b][:MAX_TERMS]


def phrase(term: str) -> str:
    """A term as FTS5 takes it. Quoted, so that no text is ever syntax."""
    return '"' + searchable(term).replace('"', '""').replace("\0", " ") + '"'


def tokens(text: str) -> int:
    """A little more than a model's tokenizer would count, for prose, code and any script."""
    return max(_TOKEN.subn("", text)[1], math.ceil(len(text) / _CHARS_PER_TOKEN))


def chunks(text: str, limit: int) -> Iterator[str]:
    """Cut text into pieces of at most `limit` tokens, at a line or a space where there is one."""
    start = 0
    while start < len(text):
        end = start + _CHARS_PER_TOKEN * limit
        while (count := tokens(text[start:end])) > limit:
            end = start + max(1, (min(end, len(text)) - start) * limit // count)
        if end < len(text):
            breaks = (text.rfind(mark, (start + end) // 2, end) for mark in ("\n", ". ", " "))
            end = next((found + 1 for found in breaks if found > start), end)
        yield text[start:end]
        start = end
