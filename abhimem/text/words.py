"""Words and sizes of text, in any script."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

# Scripts without spaces between words, or with endings glued on: Thai, Japanese, Chinese, Korean.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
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
_IDENTIFIER = re.compile(r"(?<![\w./:-])[./-]*+[^\W_]++(?:[_./:-]++[^\W_]++)++", re.ASCII)
_TOKEN = re.compile(r"[A-Za-z]{1,6}|\d{1,2}|\n|\S")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ations?|ments?|ings?|ied|ies|ed|es|ly|(?<!s)s|e|y)$")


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


def _normal(word: str, form: str) -> str:
    return word if word.isascii() else unicodedata.normalize(form, word)  # type: ignore[arg-type]


@lru_cache(4096)
def stem(word: str) -> str:
    """
    >>> [stem(word) for word in ("committing", "commits", "stored", "stores")]
    ['commit', 'commit', 'stor', 'stor']
    """
    return re.sub(r"(?<=\w\w)([b-dgmnprt])\1$", r"\1", _SUFFIX.sub("", word))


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
    # "Postgres" and "postgres" stem alike, but two forms of one word must not count twice.
    unique = {stem(term): term for term in [*whole[: MAX_TERMS // 3], *telling]}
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
    return max(_TOKEN.subn("", text)[1], -(-len(text) // 4))


def chunks(text: str, limit: int) -> Iterator[str]:
    """Cut text into pieces of at most `limit` tokens, at a line or a space where there is one."""
    start = 0
    while start < len(text):
        end = start + 4 * limit
        while (count := tokens(text[start:end])) > limit:
            end = start + max(1, (min(end, len(text)) - start) * limit // count)
        if end < len(text):
            breaks = (text.rfind(mark, (start + end) // 2, end) for mark in ("\n", ". ", " "))
            end = next((found + 1 for found in breaks if found > start), end)
        yield text[start:end]
        start = end
