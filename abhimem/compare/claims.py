"""A fact's text, taken apart for comparing: its subject, and what it affirms and denies."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from abhimem.text import dates, words

_LETTERS = rf"[^\W_]+ (?: [{words.MARKS}]+ [^\W_]* )*"
_TOKEN = re.compile(
    rf"""{_LETTERS} (?: (?:://|[_./:'-]) {_LETTERS} )* [+\#]{{0,2}}  # a word, a path or "c++"
    | [,;.!?()。，]
    | [<>=%$€£\#]""",
    re.VERBOSE,
)
_CONTRACTED = re.compile(
    r"""\b(?:
        (do|does|did|is|are|was|should|must|has|have) n'?t
        | can'?t | cannot | won'?t
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_CHANGE_PHRASE = re.compile(
    r"""\b(?:
        from[ ](?:now|here)[ ]on | going[ ]forward | these[ ]days | as[ ]of[ ]today
        | change[ ]of[ ]plans? | any[ ]?more
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_TENTATIVE = re.compile(
    r"""\b(?: not | never | might | may | could
        | consider\w* | tried | thinking | evaluat\w+ | plan(?:ning)?[ ]to )
    (?:[ ]\w+){0,2}
    [ ] (?:mov|switch|migrat|upgrad|chang)\w* [ ] (?:over[ ])? to\b""",
    re.IGNORECASE | re.VERBOSE,
)
_CLOCK = re.compile(r"(?i)\b(\d\d?)(?::00)? ?([ap]m)\b")
_MEASURE = re.compile(r"\b\w{1,9}-(?:\d\.\d|second|minute|hour|day|week|month|year|space)")
_SWITCH = re.compile(r"\bis (?:turned |(?=\w+(?:\W*$| by | now)))(on|off)\b")
_FILLER = (words.STOP_WORDS - {"before", "after", "or"}) | frozenset(
    "always every each please use uses used using "
    "must get gets got go goes done currently btw fyi actually ok okay back longer than rather "
    "through via "
    "el la los las le les der die das den ein eine wir nous usamos siempre immer toujours".split()
) - {"go"}
# Fillers in "the user prefers" and "in this repo", but not in "the user table".
_AT_HAND = frozenset("user users project repo repository codebase".split())
_NEGATORS = frozenset(
    "not no never nor without avoid avoids stop quit instead dislike dislikes hate hates nunca "
    "nicht nie niemals kein keine jamais pas não non mai niet geen nooit не никогда statt".split()
)
_ENDINGS = frozenset(
    "dropped dropping ditched ditching removed stopped abandoned retired killed replaced replaces "
    "replacing left".split()
)
_CHANGES = _ENDINGS | frozenset(
    "now moved moving switched switching switch migrated migrating changed upgraded downgraded "
    "bumped raised lowered extended postponed pushed relocated renamed became promoted rescheduled "
    "slipped increased reduced ahora jetzt maintenant agora теперь "
    "rewritten rewrote "
    "shifted took swapped transferred ported grown umgestiegen gewechselt migramos cambiamos "
    "改用 换成 改成 迁移 移行 変更".split()
)
_MOVES = _CHANGES - _ENDINGS - {"now"}
_STATEMENT = ("we", "i", "use", "uses", "is", "are")
_VERBS = _CHANGES | frozenset(
    "is are was were has have had do does will must should can uses use run "
    "runs need needs go goes live lives get gets got".split()
)
_OPEN_ENDED = frozenset(
    "also too additionally another know knows speak speaks support supports include includes like "
    "likes love loves accept accepts offer offers add added learning closed appointment "
    "tested worked tried experience familiar holiday vacation "
    "retry open allow block ignore against".split()
)
_LABELS = frozenset(
    "( # number fact note item memory entry rule step ticket issue pr task case topic module "
    "service server worker shard customer user team room floor rack row batch".split()
)
_QUALIFIERS = frozenset(("for", "in", "on", "when", "during", "inside", "under"))
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS)}
DIGITS |= {
    "fifteen": "15",
    "twenty": "20",
    "thirty": "30",
    "fifty": "50",
    "sixty": "60",
    "ninety": "90",
}
_SYNONYMS = {
    words.stem(synonym): words.stem(word)
    for word, synonyms in {
        "prefer": "like want love dislike hate",  # the last two also start a denial
        "need": "require",
        "answer": "reply response",
        "due": "deadline",
        "database": "db",
        "production": "prod",
        "dependency": "dep",
        "document": "doc",
        "application": "app",
        "configuration": "config",
    }.items()
    for synonym in synonyms.split()
}
_TIME_UNITS = "second minute hour day weekday week month year".split()
_UNITS = "|".join((*_TIME_UNITS, "[kmgt]b", "ms", "am", "pm", "noon", "midnight", "[<>=%$€£]"))
_CALENDAR = re.compile(f"({dates.MONTH}|{dates.WEEKDAY})s?")
_VALUE = re.compile(
    rf"""v?\d.*                  # a number or a version
    | [a-z]{{2}}-[a-z]+-?\d      # a cloud region
    | q[1-4] | jan | feb | mar | apr | may | jun | jul | aug | sep | oct | nov | dec | \w+day
    | {_UNITS}""",
    re.VERBOSE,
)
_CLAUSE_ENDS = frozenset((*",;.!?()。，#", "but", "because", "since", "so"))
_TENTATIVE_CHARS = 400  # how far into a text a hedge is looked for
# How many words apart the parts of a phrase may stand.
_SUBJECT_REACH = 8  # from the start to the verb
_MOVE_REACH = 6  # from "moved" to its "to" or "over"
_PREFER_REACH = 4  # from "prefer" to its "to" or "over"


@dataclass(frozen=True)
class Claim:
    sequence: tuple[str, ...]  # every token, in order
    affirmed: frozenset[str]
    denied: frozenset[str]
    subject: frozenset[str]  # what stands before the verb
    setting: frozenset[str]  # where or for what it holds
    names: frozenset[str]  # proper names, identifiers and values: no other word means the same
    changes: bool  # it has a word of change, such as "moved" or "now"
    open_ended: bool  # it names one of several things that may all be so, or one that only may be

    @property
    def content(self) -> frozenset[str]:
        return self.affirmed | self.denied

    @property
    def topic(self) -> frozenset[str]:
        return self.subject | self.setting


def is_value(word: str) -> bool:
    return bool(_VALUE.fullmatch(word))


@lru_cache(2048)
def parse(text: str) -> Claim:
    text, announced = _CHANGE_PHRASE.subn(" ", _spelled_out(text))
    written = [re.sub(r"'(s|m|re|ve|ll|d)$", "", token) for token in _TOKEN.findall(text)]
    written = [part for token in written for part in _parts(token)]
    tokens = [token.casefold() for token in written]
    changes = bool(announced or _CHANGES & set(tokens) or re.search(r"(?i)no longer|instead", text))
    found = _sort_words(written, tokens, changes)
    return Claim(
        sequence=tuple(found["sequence"]),
        affirmed=frozenset(found["affirmed"]),
        denied=frozenset(found["denied"]),
        subject=frozenset(found["subject"]),
        setting=frozenset(found["setting"]),
        names=frozenset(found["names"]),
        changes=changes,
        open_ended=bool(_OPEN_ENDED & set(tokens) or _TENTATIVE.search(text[:_TENTATIVE_CHARS])),
    )


def _spelled_out(text: str) -> str:
    """One way to write what has several: "9:00am", "30-day", "is off", "don't"."""
    text = _CLOCK.sub(r"\1 \2", unicodedata.normalize("NFKC", text).replace("’", "'"))
    text = re.sub(r"(?i)(?<![\w.-])(\d+)([kmgt]b|ms)\b", r"\1 \2", text)
    text = re.sub(r"(?<![\w.-])(\d+)h\b", r"\1 hours", text)
    text = _MEASURE.sub(lambda found: found[0].replace("-", " "), text)
    text = re.sub(r"(?i)^in (?:this|all my|every) (?:repo|project|codebase)s?,? ", "", text)
    text = re.sub(r"(?i)^(drop|ditch) (\S+),", r"dropped \2,", text)
    text = re.sub(r"(?i)\b(user|project|repo)'s\b", r"\1 our", text)  # no name for what follows
    text = _SWITCH.sub(lambda state: "is enabled" if state[1] == "on" else "is disabled", text)
    return re.sub(r"(?i)\bdo not forget\b", "remember", _CONTRACTED.sub(r"\1 not", text))


def _sort_words(written: list[str], tokens: list[str], changes: bool) -> dict[str, list[str]]:
    """The words for each field of a Claim. `tokens` is `written` in lower case."""
    found: dict[str, list[str]] = defaultdict(list)
    verb, moved = _verb_position(tokens), _moved_thing(tokens)
    denying = qualifying = False
    for index, token in enumerate(tokens):
        if token in _CLAUSE_ENDS:
            denying = qualifying = False
            continue
        if _starts_denial(tokens, index, changes):
            denying = True
        elif changes and found["denied"] and token in ("to", "with", "for", "as", "and"):
            denying = False
        # "In this repo we use…": the setting is over where the statement starts.
        qualifying = token in _QUALIFIERS or (qualifying and token not in _STATEMENT)
        word = _canonical(token)
        # The "A" of "plan A" is a name, not an article, and so are "US" and "IT".
        is_letter = index > 0 and written[index].isupper() and len(token) == 1 and token != "i"
        is_letter = is_letter or written[index] in ("US", "IT")
        if is_letter or token not in ("the", "a", "an"):
            found["sequence"].append(word)
        if not is_letter and word != "prefer" and _is_filler(tokens, index, denying):
            continue
        found["denied" if denying else "affirmed"].append(word)
        is_subject = (index < verb and word != "prefer") or (index in moved and not role_of(word))
        if is_subject or _is_label(tokens, index):
            found["subject"].append(word)
        if qualifying and index > verb and not is_value(word):
            found["setting"].append(word)
        stands_out = not re.fullmatch("[a-z]+", token) or (index and not written[index].islower())
        if stands_out or role_of(word) or is_value(word):
            found["names"].append(word)
    return found


def _is_label(tokens: list[str], index: int) -> bool:
    """In "ticket 12" or "the 2023 files" the number says which thing is meant, not how much."""
    if index == 0:
        return False
    before, token = tokens[index - 1], tokens[index]
    return (before in _LABELS and token[0].isdigit()) or (before == "the" and token[0].isdigit())


def _is_filler(tokens: list[str], index: int, denying: bool) -> bool:
    token, following = tokens[index], tokens[index + 1 : index + 2]
    if token == "go":  # the verb, or the language
        return following in (["to"], ["out"], ["with"], ["through"])
    if token == "over":  # as in "tabs over spaces" or "moved over to", but not "over 5 MB"
        return denying or not _MOVES.isdisjoint(tokens[:index][-_MOVE_REACH:])
    if token in _AT_HAND:
        return not any(map(_may_be_a_noun, following))
    return token in _FILLER or token in _CHANGES or token in _NEGATORS


def _may_be_a_noun(token: str) -> bool:
    is_known = token in _FILLER or token in _VERBS or token in _NEGATORS
    return token.isalpha() and not is_known and not token.endswith(("s", "ed", "ly"))


def _moved_thing(tokens: list[str]) -> range:
    """In "we moved the blog to…", the blog is what the change is about."""
    verb = next((n for n, token in enumerate(tokens) if token in _MOVES), len(tokens))
    for index, token in enumerate(tokens[verb : verb + _MOVE_REACH], verb):
        if token in ("to", "from"):
            return range(verb + 1, index)
    return range(0)


def _parts(token: str) -> list[str]:
    return words.words(token) if re.search(f"[{words.UNSPACED}]", token) else [token]


def _canonical(token: str) -> str:
    """The one form in which a word is compared."""
    if name := usual_spelling(token):
        return name
    if calendar := _CALENDAR.fullmatch(token):
        return calendar[1] if calendar[1].endswith("day") else calendar[1][:3]
    if not token.isalpha():
        return re.sub(r"(?<=\d)(st|nd|rd|th)$", "", token)
    if token in DIGITS:  # before stemming, which makes "on" of "one"
        return DIGITS[token]
    singular = token.removesuffix("s")
    if singular in _TIME_UNITS:  # `is_value` must know them again, and the stem of "day" is "dai"
        return singular
    if re.fullmatch(r"\w\ws", token):  # "iOS" is no plural of "IO"
        return token
    stem = words.stem(words.words(token)[0])
    return _SYNONYMS.get(stem, stem)


def _verb_position(tokens: list[str]) -> int:
    """Where the subject ends: at the first verb. An order has no subject."""
    if not tokens or tokens[0] in _NEGATORS or tokens[0] in ("always", "please", "we", "i"):
        return 0
    for index, token in enumerate(tokens[: _SUBJECT_REACH + 1]):
        if token in _VERBS or token in _NEGATORS:
            # What replaces or is replaced is a choice, not the subject.
            is_replacing = token.startswith("replace") or "replaced" in tokens[index : index + 2]
            return 0 if is_replacing else index
        if token in ",;.":
            break
    # With no known verb, take the first word that ends like one and has a word after it.
    for index in range(1, min(_SUBJECT_REACH, len(tokens) - 1)):
        before, token, after = tokens[index - 1 : index + 2]
        is_noun = role_of(token) or before in ("the", "our", "my")
        if re.fullmatch(r"\w+[^su]s", token) and not is_noun and after.isalnum():
            return index
    return 0


def _starts_denial(tokens: list[str], index: int, changes: bool) -> bool:
    token, rest = tokens[index], tokens[index + 1 :]
    if token == "from":
        return changes and bool(set(tokens[:index]) & (_CHANGES - {"now"}))
    if token in ("over", "to"):
        # The word just before is left out: "prefer to" denies nothing.
        nearby = tokens[:index][-_PREFER_REACH:-1]
        return any(earlier.startswith("prefer") for earlier in nearby)
    if token == "instead":
        return rest[:1] == ["of"]
    if token in _ENDINGS:
        return rest[:1] != ["by"]
    return token in _NEGATORS or (token == "than" and "rather" in tokens[:index])


# --- Names that fill the same role, such as npm and pnpm. They are listed in alternatives.txt.


class Role(NamedTuple):
    line: int  # where alternatives.txt lists it
    is_exclusive: bool  # a project has just one: one package manager, but several languages


class _Known(NamedTuple):
    name: str  # its first spelling
    role: Role


@cache
def _spellings() -> dict[str, _Known]:
    lines = Path(__file__).with_name("alternatives.txt").read_text(encoding="utf-8").splitlines()
    return {
        spelling: _Known(name.split("/")[0], Role(number, is_exclusive=not line.startswith("+")))
        for number, line in enumerate(lines)
        if not line.startswith("#")
        for name in line.removeprefix("+").split()
        for spelling in name.split("/")
    }


def usual_spelling(word: str) -> str | None:
    """
    >>> usual_spelling("postgresql"), usual_spelling("invoice")
    ('postgres', None)
    """
    return known.name if (known := _spellings().get(word)) else None


def role_of(word: str) -> Role | None:
    return known.role if (known := _spellings().get(word)) else None


def roles_of(words: Iterable[str]) -> set[Role]:
    return {role for word in words if (role := role_of(word))}


def rivals_in(text: str) -> list[str]:
    """The names that have the role of one in the text. It is far quicker than `parse`."""
    return alternatives_to(token.removesuffix("'s") for token in _TOKEN.findall(text.casefold()))


def alternatives_to(words: Iterable[str]) -> list[str]:
    """Every spelling of every name that has the role of one of `words`, their own too.

    >>> alternatives_to(["docker", "image"])
    ['docker', 'podman']
    """
    roles = roles_of(words)
    return [spelling for spelling, known in _spellings().items() if known.role in roles]
