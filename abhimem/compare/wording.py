"""A fact's words with none left out, for telling whether two facts say the same.

A Claim keeps what a fact is about, and drops the small words and symbols that may be the point.
"""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from abhimem.compare.claims import DIGITS, usual_spelling
from abhimem.text import dates, words

BE = frozenset("am is are be was were get gets".split())
PAUSE = ","  # stands for any punctuation between clauses

_APOSTROPHES = str.maketrans("’‘“”「」«»", '\'\'""""""')
_CHUNK = re.compile(r"`([^`]+)`|[^\s`]+")
_WRAPPED = re.compile(r"""["'(¿¡]*+(.*?[^"'),.;:!?।؟،…])(?:["')]|([,.;:!?।؟،…]))*+""")
_CJK_PAUSE = re.compile(rf"[。、]|(?<=[{words.UNSPACED}])[,;:!?]|[,;:!?](?=[{words.UNSPACED}])")
_SCRIPT_CHANGE = re.compile(rf"[{words.UNSPACED}]+")
_JOINED = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)+|[^\W\d_]+-\d+\.[\d.]+|\d+-[^\W\d_]+")
_CASE_MATTERS = re.compile(r"-\w{1,3}|%\w.*|[KMGT]b(?:ps)?")  # "-v" isn't "-V", nor "Mb" "MB"
_NAME = re.compile(r"[A-Z][a-z]+|[A-Z]{1,2}")
_NO_NAMES = {"I", *(word.title() for word in words.STOP_WORDS if len(word) > 2)}
_NAME_IN_S = re.compile(r"[A-Z][a-z]+s [a-z]*[^\Wsy]s\b")  # "Roberts signs" can't be a plural
# One way to write what has several.
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), spelling)
    for pattern, spelling in (
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|should|must|has|have|[cw]ould|need)n'?t\b", r"\1 not"),
        (r"\b(?:do|does) not ever\b|\bnever ever\b", "never"),
        (r"\b(?:do|does) not\b", "not"),
        (r"\b(it|that|there|he|she)'s\b", r"\1 is"),
        (r"\bI'm\b", "I am"),
        (r"(?<=\w)'re\b", " are"),
        (r"(?<=\w)'ve\b", " have"),
        (r"(?<=\w)'ll\b", " will"),
        (r"\b(\d\d?)(?::00)? ?([ap])\.?m\b", r"\1 \2m"),
        (r"(?<![\w.-])(\d+)([kmgt]b|ms)\b", r"\1 \2"),
        (r"\b(\d+)(?:st|nd|rd|th)\b(?= of\b|\W*$)", r"\1"),
        (r"(?<=\d),(?=\d{3}\b)", ""),
        (r"(?<=\d) ?(?:%|percent\b)", " %"),
        (r" & ", " and "),
        (r"(?<!\S)w/(?= )", "with"),
        (r"(?<!\S)w/o(?= )", "without"),
        (r"\bthru\b", "through"),
        (r"(?<![\w.-])(\d+)h\b", r"\1 hours"),
        (r"\bgonna\b", "going to"),
        (r"(?<!\S)u(?= [a-z])", "you"),
        (r"(?<=\w)'d(?= (?:like|rather|prefer))", " would"),
        (r"\b(\d+)s\b(?<!\d{4}s)", r"\1 seconds"),
        (r"\b([kmgt])(?:ilo|ega|iga|era)bytes?\b", r"\1b"),
        (r"\b(front|back|re|pre|e)-(?=[a-z])", r"\1"),
        (r"\ba (few|little)\b", r"some \1"),  # the one place where an article turns the sense
        # Claude writes "the user" and "the project" where the person says "I" and "we".
        (r"^(?:the )?user's", "my"),
        (r"^(?:the )?user(?= (?:is|has|uses|prefers|likes|dislikes|wants|lives|works)\b)", "I"),
        (r"^(?:the|this) project's", "our"),
        (r"^(?:the|this|our) (?:repo|repository|project|codebase)(?= uses\b)", "we"),
        (rf"\b(\d\d?)(?:st|nd|rd|th)? (?:of )?({dates.MONTH})\b(?! \d\d?\b)", r"\2 \1"),
    )
]
_DAY_OF_MONTH = re.compile(rf"(?i)\b({dates.MONTH}) (\d\d?)(?:st|nd|rd|th)?\b")


class Word(NamedTuple):
    text: str
    is_name: bool = False  # it has no other forms: "Roberts" isn't "Robert", nor `users` `user`
    is_owner: bool = False  # it had an "'s"


@lru_cache(2048)
def read(text: str) -> tuple[Word, ...]:
    """
    >>> [word.text for word in read("Don't force-push if `x != 1`, or use -F.")]
    ['not', 'force', 'push', 'if', 'x', '!=', '1', ',', 'or', 'use', '-F']
    """
    found: list[Word] = []
    for chunk in _CHUNK.finditer(_spelled_alike(text)):
        if chunk[1]:
            found += [word for part in chunk[1].split() for word in _code(part)]
        elif wrapped := _WRAPPED.fullmatch(chunk[0]):
            starts = not found or found[-1].text == PAUSE
            if starts and _NAME_IN_S.match(chunk.string, chunk.start()):
                starts = False
            found += _prose(wrapped[1], starts=starts)
            found += [Word(PAUSE)] if wrapped[2] else []
        elif chunk[0] in ",.;:!?" and _follows_a_word(chunk):
            found.append(Word(PAUSE))
        else:  # punctuation that stands alone is spoken of: "join with ;"
            found.append(Word(f"`{chunk[0]}`", is_name=True))
    return tuple(found[:-1] if found and found[-1].text == PAUSE else found)


def _spelled_alike(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_APOSTROPHES)
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    text = _DAY_OF_MONTH.sub(lambda date: f"{date[1][:3].lower()} {date[2]}", text)
    text = re.sub(r"(?<!\S)\*\*(\w[^*]*)\*\*", r"\1", text)
    text = re.sub(r"(?<=\D) [-–—] (?=\D)|—", ", ", text)
    if not text.isascii():  # spaces mean nothing in a script that needs none
        text = _SCRIPT_CHANGE.sub(lambda run: f" {' '.join(run[0])} ", _CJK_PAUSE.sub(", ", text))
        text = re.sub(r"\s+(?=[,.!?](?:\s|$))", "", text)
    return text


def _follows_a_word(chunk: re.Match[str]) -> bool:
    return not chunk.string[: chunk.start()][-1:].isspace()


def _code(written: str) -> list[Word]:
    return [Word(_folded(part), is_name=True) for part in _unjoined(written)]


def _prose(written: str, *, starts: bool) -> list[Word]:
    bare = re.sub(r"(?i)(?<=\w)'s$", "", written)
    found = []
    for part in _unjoined(bare):
        text = _folded(part[:-1] if re.fullmatch("[A-Z]{2,}s", part) else part)
        is_name = not starts and part not in _NO_NAMES and bool(_NAME.fullmatch(part))
        found.append(Word(DIGITS.get(text, text), is_name, is_owner=bare != written))
    return found


def _unjoined(written: str) -> list[str]:
    return written.split("-") if _JOINED.fullmatch(written) else [written]


def _folded(written: str) -> str:
    return written if _CASE_MATTERS.fullmatch(written) else written.lower()


def in_active_voice(said: tuple[Word, ...]) -> tuple[Word, ...]:
    """ "The importer is owned by Ana" as "Ana owned the importer", with its "is" for the tense."""
    texts = [word.text for word in said]
    for index in range(1, len(said) - 3):
        if texts[index] not in BE or not is_past(texts[index + 1]) or "by" not in texts[index:-1]:
            continue
        by = texts.index("by", index)
        if not re.fullmatch(rf"\d.*|\w+day|{dates.MONTH}|default|hand", texts[by + 1]):
            start = index - 1 if texts[index] == "be" else index  # "must be owned"
            return (*said[by + 1 :], *said[start : index + 2], *said[:start], *said[index + 2 : by])
    return said


# --- The forms of an English word, and the words that mean the same. Stricter than the keyword
# index's stemmer, to which "product" and "production" are one word.

_PAST_OF = {
    past: verb
    for verb, *pasts in map(
        str.split,
        """begin began begun, bring brought, build built, buy bought, choose chose chosen,
        come came, do did done, draw drew drawn, drive drove driven, hide hid hidden,
        throw threw thrown, see saw seen, find found, get got, give gave given, go went gone,
        have had, hold held, keep kept, know knew known, lead led, make made, meet met, pay paid,
        run ran, sell sold, send sent, show shown, sit sat, speak spoke spoken, take took taken,
        teach taught, tell told, write wrote written""".split(","),
    )
    for past in pasts
}
_NO_PLURALS = frozenset("news its his hers ours yours theirs does always".split())
_STEM = r"(?=[a-z]*[aeiouy])([a-z]{3,})"  # so that "iOS" and "HTTPS" are no plurals
_PLURALS = [(f"{_STEM}(?<!s)s", ""), (f"{_STEM}(?<=[sxzh])es", ""), ("([a-z]{2,})ies", "y")]
_ENDING = re.compile(r"(?=[a-z]*[aeiouy][a-z]*(?:ed|ing))([a-z]{2,})(?:(?<!e)ed|ing)")
_NOUN_OF_A_VERB = re.compile(r"([a-z]{4,})ment")


@lru_cache(4096)
def singulars(word: str) -> frozenset[str]:
    """The word, and what it may be without the "s" of a plural or a third person.

    >>> sorted(singulars("fixes")), sorted(singulars("https"))
    (['fix', 'fixe', 'fixes'], ['https'])
    """
    found = {word, {"has": "have", "goes": "go"}.get(word, word)}
    if word not in _NO_PLURALS:
        found |= {m[1] + end for form, end in _PLURALS if (m := re.fullmatch(form, word))}
    return frozenset(found)


@lru_cache(4096)
def roots(word: str) -> frozenset[str]:
    """What the word may be with no ending at all. Two forms of one word have one in common."""
    found = {*singulars(word), _PAST_OF.get(word, word)}
    if inflected := _ENDING.fullmatch(word) or _NOUN_OF_A_VERB.fullmatch(word):
        stem = inflected[1]
        found |= {stem, f"{stem}e", re.sub(r"(.)\1$", r"\1", stem), re.sub("i$", "y", stem)}
    return frozenset(found)


@lru_cache(4096)
def is_past(word: str) -> bool:
    return word in _PAST_OF or (word.endswith("ed") and bool(_ENDING.fullmatch(word)))


def are_synonyms(first: str, second: str) -> bool:
    """
    >>> are_synonyms("begins", "starting"), are_synonyms("begins", "ends")
    (True, False)
    """
    return bool(_senses(first) & _senses(second))


@lru_cache(4096)
def _senses(word: str) -> frozenset[int | str]:
    lines = {number for number, line in enumerate(_synonyms()) if line & roots(word)}
    return frozenset({*lines, usual_spelling(word) or word})


@cache
def _synonyms() -> list[frozenset[str]]:
    lines = Path(__file__).with_name("synonyms.txt").read_text(encoding="utf-8").splitlines()
    return [frozenset(line.split()) for line in lines if not line.startswith("#")]
