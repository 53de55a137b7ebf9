"""Take secrets out of text, in linear time.

`secret_kinds` has the ways in which they are written, and `secret_shapes` judges names and values.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from abhimem.privacy import command_secrets
from abhimem.privacy.secret_kinds import BARE, SECRETS
from abhimem.privacy.secret_shapes import (
    NAME_HINTS,
    UUID,
    Shape,
    asked_by,
    is_passphrase,
    parts,
    shape_of,
)

__all__ = ["GAP", "MARK", "SECRETS", "VERSION", "redact", "take_out"]

VERSION = 2  # raise it when more is found, and what is stored is redacted again
MARK = "[redacted]"
GAP = "[forgotten]"  # where `forget` took words out of a message

Span = tuple[int, int]
_WINDOW = 1 << 15  # long text is searched this much at a time, so that it is never copied whole
_MOST_ROUNDS = 5
_LONGEST_NAME, _LONGEST_VALUE = 80, 300
_SHORTEST_PASSWORD, _SHORTEST_MIXED_TOKEN, _SHORTEST_TOKEN, _SHORTEST_KEY = 4, 6, 8, 16

_COMPILED = [(re.compile(kind.pattern, re.VERBOSE), kind) for kind in SECRETS.values()]
_UNNAMED = [(kind.hints.split("|"), it, kind) for it, kind in _COMPILED if kind.hints is not None]
_NAMED = [(pattern, kind) for pattern, kind in _COMPILED if kind.hints is None]
_NAME_HINTS = NAME_HINTS.split("|")
_NAME_END = re.compile(rf"(?:[A-Za-z\d_]|[.-](?=[A-Za-z\d])){{0,{_LONGEST_NAME}}}+")
_NAME_START = re.compile(r"[A-Za-z\d_.-]*+(?P<word> [A-Za-z]++)?")  # read backwards
_REST = re.compile(rf"{BARE}*+", re.VERBOSE)
_CLAUSE = r"(?=[.,;!?]?(?:[ \t]*+(?:\r?\n|\Z|\#))|[.,;!?)]|[ ](?:and|but|so|for|if|on)[ ]|[ ]-)"
_ENDS_CLAUSE = re.compile(_CLAUSE)
_PLAIN_WORDS = re.compile(rf"[a-z]{{2,20}}+(?:[ ][a-z]{{2,20}}+){{2,23}}?{_CLAUSE}")
_APP_PASSWORD = re.compile(r"[a-z]{4}(?: [a-z]{4}){3}\b|[A-Za-z\d]{4}(?: [A-Za-z\d]{4}){5}\b")
_VARIABLE = re.compile(r"(?:[a-z_][A-Za-z_]*|[A-Z][a-z]+|[a-z_]+_[a-z]+\d?)[,;)}]*")
_MEMBER = re.compile(r"\(?[A-Z][a-z]+\.[A-Za-z]+[,;)}]*")
_EVERYDAY = re.compile(r"(?i)(?:\w+-)?pass|secret|session|auth|pin")
_UNSTORABLE = re.compile("[\ud800-\udfff]")
_PRIVATE = re.compile(r"<(?!(?<=`<)private>`)(/?)private\s{0,9}>", re.IGNORECASE)


class Redacted(NamedTuple):
    text: str
    secrets: list[str]
    private: list[str]  # what stood between <private> tags


def redact(text: str, *, is_command: bool = False) -> str:
    """Replace each secret with a mark. The result can also be stored: no NUL, no half a character.

    >>> redact("psql postgres://app:hunter2@db/shop")
    'psql postgres://app:[redacted]@db/shop'
    """
    return take_out(text, is_command=is_command).text


def take_out(text: str, *, is_command: bool = False) -> Redacted:
    secrets: list[str] = []
    if not text.isascii():
        text = _UNSTORABLE.sub("?", text)
    text, private = _without_private(text.replace("\0", ""))
    # Taking one secret out can bring another within reach of a name, so go on until none is left.
    windows = _windows(text, "", _WINDOW)
    for _ in range(_MOST_ROUNDS):
        masked = "".join(_masked(text, windows, secrets))
        if masked == text:
            break
        text, windows = masked, _windows(masked, MARK, _LONGEST_VALUE)
    if is_command:
        pieces, copied = _marked(text, 0, command_secrets.spans(text), secrets)
        text = pieces + text[copied:]
    return Redacted(text, secrets, private)


def _windows(text: str, needle: str, reach: int) -> Iterator[Span]:
    """Runs of whole lines, which cover what is within `reach` of each needle."""
    end = 0
    while end < len(text) and (at := text.find(needle, end)) >= 0:
        start = text.rfind("\n", end, max(0, at - reach)) + 1 or end
        end = text.find("\n", at + reach) + 1 or len(text)
        yield start, end


def _masked(text: str, windows: Iterator[Span], secrets: list[str]) -> Iterator[str]:
    copied = 0
    for start, end in windows:
        if (start := max(start, copied)) >= end:
            continue
        lower = text[start:end].replace("İ", "I").lower()  # that one would grow, and shift the rest
        spans = [*_unnamed(text, lower, start), *_named(text, lower, start)]
        pieces, copied = _marked(text, copied, spans, secrets)
        if pieces:
            yield pieces
    yield text[copied:]


def _marked(text: str, copied: int, spans: Iterable[Span], secrets: list[str]) -> tuple[str, int]:
    """The text from `copied` to the end of the last span, and that end."""
    pieces = []
    for first, last in sorted(spans):
        if first >= copied:
            pieces += [text[copied:first], MARK]
            secrets.append(text[first:last])
        copied = max(copied, last)
    return "".join(pieces), copied


def _unnamed(text: str, lower: str, offset: int) -> Iterator[Span]:
    for hints, pattern, kind in _UNNAMED:
        for hint in filter(lower.__contains__, hints):
            done = 0
            for start, end in _windows(lower, hint, _LONGEST_NAME if hint else len(lower)):
                for match in _starting(pattern, text, max(done, offset + start), offset + end):
                    done = match.end()
                    if not kind.least:
                        if kind.confirm(match["it"]):
                            yield match.span("it")
                    elif span := _value(match, kind.least, is_literal=kind.is_literal):
                        yield span


def _starting(pattern: re.Pattern[str], text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """The matches that start in a window. They may end after it."""
    limit = end + _LONGEST_VALUE
    for match in pattern.finditer(text, start, limit):
        if match.start() < end:
            yield (pattern.match(text, match.start()) or match) if match.end() == limit else match


def _named(text: str, lower: str, start: int) -> Iterator[Span]:
    places = []
    for hint in filter(lower.__contains__, _NAME_HINTS):
        places += [(start + at.start(), start + at.end()) for at in re.finditer(hint, lower)]
    done = 0
    for first, last in sorted(places):
        if first >= done:
            done = _matched(_NAME_END, text, last).end()
            before = _matched(_NAME_START, text[max(0, first - _LONGEST_NAME) : first][::-1])
            word = (before["word"] or "")[::-1]
            first -= before.end() - len(word)
            if span := _after_name(text, first, done, word):
                done = span[1]
                yield span


def _after_name(text: str, start: int, end: int, word: str) -> Span | None:
    """The secret that follows a name. `word` comes before that, as in "partition key"."""
    name = text[start:end]
    asked = asked_by(word + name if name.lower() in ("key", "keys", "token") else name)
    if not asked or text.startswith("PASS: Test", start):
        return None
    if name == "secret" and word.lower() in ("the ", "my ", "our "):  # "the secret: test first"
        asked = Shape.CHOSEN
    for pattern, kind in _NAMED:
        if not (match := pattern.match(text, end)):
            continue
        groups = match.groupdict()
        if sign := groups.get("sign"):
            span = _assigned(match, name, asked)
        elif kind.is_literal or ("space" in groups and (name[0] == "-" or word == "ENV ")):
            span = _value(match, asked, is_literal=kind.is_literal)
        else:
            span = _value(match, max(kind.least, _in_prose(match, name, asked)), is_literal=False)
        if span and _suits(text[span[0] : span[1]], name, asked, is_assigned=bool(sign)):
            return span
    return None


def _assigned(match: re.Match[str], name: str, asked: Shape) -> Span | None:
    text, sign, written = match.string, match["sign"], match["it"]
    if name.lower() == "pass" and sign.strip() != "=":  # as in "first pass: parse it"
        return _value(match, Shape.CHOSEN, is_literal=False)
    # In a shell, a URL or a connection string, no code can stand.
    is_field = text.endswith(("?", "&", ";"), 0, match.start() - len(name)) or name[0] == "-"
    if sign == ":-" or (sign == "=" and (name.isupper() or is_field)):
        takes_a_word = asked == Shape.CHOSEN and re.search("(?:KEY|TOKEN)$|_PASS(?:WORD)?_", name)
        return _value(match, Shape.WORD if takes_a_word else asked, is_literal=True)
    may_be_code = sign.strip() != ":" or written.endswith((",", ")", ";"))
    is_setting = re.fullmatch(r"[a-z]{6,}", written) and not name.startswith(("self.", "this."))
    is_member = sign.startswith(" ") and _MEMBER.fullmatch(written)
    if may_be_code and not is_setting and (is_member or _VARIABLE.fullmatch(written)):
        asked = Shape.RANDOM
    return _value(match, asked, is_literal=sign == "=" and bool(is_setting))


def _in_prose(match: re.Match[str], name: str, asked: Shape) -> Shape:
    """What a name asks for where no sign ties the value to it."""
    is_everyday = bool(_EVERYDAY.fullmatch(name))
    if "space" not in match.groupdict() and not (is_everyday and match[0].startswith(" to ")):
        return max(asked, Shape.CHOSEN) if is_everyday else asked
    if is_everyday or asked != Shape.WORD:
        return Shape.RANDOM
    return Shape.WORD if match["it"][0] in "\"'" else Shape.CHOSEN


def _suits(value: str, name: str, asked: Shape, *, is_assigned: bool) -> bool:
    """What a machine issued is long. A plain key or session is mostly a record's, with its UUID."""
    if parts(name)[-1:] == ["pin"]:
        return value.isdigit()
    if asked == Shape.WORD:
        return is_assigned or len(value) >= _SHORTEST_PASSWORD
    if not is_assigned and re.fullmatch(r"[A-Za-z]+(?:\.[A-Za-z]+)+", value):  # "is Name.Tag"
        return False
    if asked == Shape.RANDOM and name.isalpha():
        return len(value) >= _SHORTEST_KEY and not UUID.fullmatch(value)
    is_mixed = is_assigned and not value.isdigit() and not value.isalpha()
    return len(value) >= (_SHORTEST_MIXED_TOKEN if is_mixed else _SHORTEST_TOKEN)


def _value(match: re.Match[str], least: Shape, *, is_literal: bool) -> Span | None:
    """Where the value is, without its quotes and punctuation, if it has the shape of a secret."""
    text, written = match.string, match["it"]
    start, end = match.span("it")
    value = written.lstrip("\\\"'`“")
    start += len(written) - len(value)
    if value != written and value.endswith(tuple("\"'`”")):
        value = value[:-1].removesuffix("\\")
        is_literal = is_literal or written[0] != "`"  # backticks mostly hold code
        return (start, start + len(value)) if _has(value, least, is_literal) else None
    if value.rstrip(",;)").endswith("..."):  # only its start is shown
        return None
    if least == Shape.WORD:
        words = _PLAIN_WORDS.match(text, start)
        if words and is_passphrase(words[0].split()):
            return words.span()
        if (words := _APP_PASSWORD.match(text, start)) and _has(words[0], least, True):
            return words.span()
    if len(written) >= _LONGEST_VALUE:
        end = _matched(_REST, text, end).end() if _has(value, least, is_literal) else end
    end = start + len(text[start:end].rstrip(".,;:)]}\\\r"))
    value = text[start:end]
    if not is_literal:
        value = value.rstrip("!?*").removeprefix("**")
        if not _ENDS_CLAUSE.match(text, start + len(value)):  # a word there is part of a sentence
            least = max(least, Shape.CHOSEN)
    return (start, end) if _has(value, least, is_literal) else None


def _has(value: str, least: Shape, is_literal: bool) -> bool:
    return shape_of(value[:_LONGEST_VALUE], is_literal=is_literal) >= least


def _matched(pattern: re.Pattern[str], text: str, start: int = 0) -> re.Match[str]:
    """For a pattern that also matches nothing."""
    match = pattern.match(text, start)
    assert match
    return match


def _without_private(text: str) -> tuple[str, list[str]]:
    """Tags may nest, and one that is never closed hides all that follows."""
    kept, hidden, position, depth = [], [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if depth:
            hidden.append(text[position : tag.start()])
        if not tag[1]:
            kept += [] if depth else [text[position : tag.start()], MARK]
            depth, position = depth + 1, tag.end()
        elif depth:
            depth, position = depth - 1, tag.end()
    (hidden if depth else kept).append(text[position:])
    return "".join(kept), hidden
