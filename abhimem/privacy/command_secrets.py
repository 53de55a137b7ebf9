"""The secrets of a shell command that no name gives away.

They are told by what the command is for, and by their shape. In doubt, the argument goes.
"""

import re
from collections.abc import Iterator

from abhimem.privacy.secret_shapes import UUID, Shape, shape_of
from abhimem.text.commands import WORD

Span = tuple[int, int]
Words = list[re.Match[str]]

_CHARS_READ, _WORDS_THAT_NAME_IT = 4000, 5
_SHORTEST_CHOSEN, _SHORTEST_RANDOM = 8, 16
_TOKEN = re.compile(rf"\\\n|\d?[<>]+&?\s*{WORD}|(?P<word>{WORD})|\|\||(?P<pipe>\|)|(?P<end>[;&\n])")
_BEFORE_THE_PROGRAM = re.compile(r"\w+=.*|sudo|env|time|npx|bunx|uvx|exec|do|then|-.*", re.DOTALL)
# Their arguments are patterns, code, revisions and the names of things.
_TAKES_NO_SECRET = re.compile(
    r"""git | [ef]?grep | rg | ag | sed | awk | jq | yq | find | fd | ls | cat | head | tail | wc
    | cd | cp | mv | rm | mkdir | touch | diff | sort | tr | cut | tee | xargs | which | man
    | python[\d.]* | node | pytest | jest | vitest | go | tsc | make | swift | xcodebuild | gcc | ps
    | pbcopy | mkdocs | getent | pwd | brew | apt(?:-get)?""",
    re.VERBOSE,
)
_FOR_A_SECRET = re.compile(
    r"""secret | pass(?!ed|ing|port|thr) | log[io]n | auth(?!or) | unlock | vault | crypt(?!o)
    | cred | keychain | keyring | token | obscure | otp | oath | psk | wi-?fi | wireless | airport
    | basic | pin$ | register$ | (?:set)?user$ | licen[cs]e | activate$ | api-?key | cipher
    | keygen""",
    re.VERBOSE | re.IGNORECASE,
)
_ONLY_READS = re.compile(
    r"(?:get|list|ls|read|show|describe|status|access|find|view|delete|rm|logout|can-i|install"
    r"|test|run|logs|rollout)(?:-.*)?"
)
_SETS = re.compile(r"(?:set|put|add|create|write|insert|store)(?:-.*)?")
_FLAG_OF_A_VALUE = re.compile(
    r"-[pPwbNAX]|--(?:value|body|data|passphrase|secret-string|plaintext)"
)
_FLAG_OF_A_USER = re.compile(r"-[uUH]|--user(?:name)?")
_FLAG_OF_A_LOGIN = re.compile(r"-[an]|--auth")
_USER_AND_WORD = re.compile(r"(\w+):(?!\1$)(?=[\w-]{6,}$)")
_PASSWORD_IN_SQL = re.compile(r"(?i)\bpassword '([^'$\[]+)'")
_FLAG_OF_PROSE = re.compile(
    r"-[mcq]|--?(?:message|desc|query|label|title|name|note|comment|subj).*"
)
_NAMES_AN_ID = re.compile(
    r"(?i)(?:id|ids|sha\d*|commit|rev|revision|ref|digest|hash|fingerprint|subscription|tenant"
    r"|version|recv-keys|resume|session|checksum|trace|name)[\s\"'=:@]*$"
)
_PART = re.compile(r"""(?:(?<![^\s'"])-[A-Za-z](?=[A-Z]))?(?P<it>[^\s'"=:,;{}()<>\[\]]+)=*""")
_NAME = re.compile(r"-.*|[$@/~.*].*|.*\.[A-Za-z]+|(?:[\w.@-]+/)+[\w.@*-]*|[A-Z][A-Z\d]*_[A-Z\d_]*")
_MIXED = re.compile(r"(?=.*[a-z])(?=.*[A-Z]).*[\d!@#$%^&*?+].*")


def spans(command: str) -> Iterator[Span]:
    for pipeline in _pipelines(command[:_CHARS_READ]):
        is_for_a_secret = any(
            _is_for_a_secret(words) or _FOR_A_SECRET.search(words[0][0]) for words in pipeline[1:]
        )
        for program, *arguments in pipeline:
            if program[0] in ("echo", "printf"):
                piped = arguments if is_for_a_secret else []
                yield from (span for word in piped if (span := _literal(word)))
            elif not _TAKES_NO_SECRET.fullmatch(program[0].rpartition("/")[2]):
                yield from _in_one([program, *arguments])


def _pipelines(command: str) -> Iterator[list[Words]]:
    """The words of each command, from its program on."""
    pipeline: list[Words] = [[]]
    for token in _TOKEN.finditer(command + "\n"):
        if token["word"] and (pipeline[-1] or not _BEFORE_THE_PROGRAM.fullmatch(token[0])):
            pipeline[-1].append(token)
        elif token["pipe"]:
            pipeline.append([])
        elif token["end"] or token[0] == "||":
            yield list(filter(None, pipeline))
            pipeline = [[]]


def _is_for_a_secret(words: Words) -> bool:
    program, *rest = (word[0].partition("=")[0] for word in words)
    names = [one for one in rest[:_WORDS_THAT_NAME_IT] if re.fullmatch(r"[\w.-]+", one)]
    flags = [one for one in rest if one.startswith("--") and not one.endswith("file")]
    if _TAKES_NO_SECRET.fullmatch(program) or any(map(_ONLY_READS.fullmatch, names[:3])):
        return False
    return any(map(_FOR_A_SECRET.search, [program.rpartition("/")[2], *names, *flags]))


def _in_one(words: Words) -> Iterator[Span]:
    texts = [word[0] for word in words]
    is_for_a_secret = _is_for_a_secret(words)
    sets_a_secret = is_for_a_secret and any(
        re.search("secret|vault|^pass$|key=", one) for one in texts[:_WORDS_THAT_NAME_IT]
    )
    sets_a_secret = sets_a_secret and any(map(_SETS.fullmatch, texts))
    names_a_user = any(map(_FLAG_OF_A_USER.fullmatch, texts))
    for before, word in zip(texts, words[1:], strict=False):
        follows_its_flag = (is_for_a_secret and _FLAG_OF_A_VALUE.fullmatch(before)) or (
            before in ("-p", "-P")
            and names_a_user
            and not texts[0].startswith(("mysql", "mariadb"))
        )
        is_quoted = word[0][0] == word[0][-1] in "'\"" and not _FLAG_OF_PROSE.fullmatch(before)
        follows_its_name = sets_a_secret and re.fullmatch(r"[A-Z][A-Z\d_]+", before)
        is_whole = follows_its_flag or follows_its_name or (is_for_a_secret and is_quoted)
        if is_whole and (span := _literal(word)):
            yield span
        elif pair := _name_of_a_pair(before, word[0], sets_a_secret):
            yield from filter(None, [_literal(word, pair.end())])
        elif in_sql := _PASSWORD_IN_SQL.search(word[0]):
            yield word.start() + in_sql.start(1), word.start() + in_sql.end(1)
        else:
            is_operand = word is words[-1] or "-" not in (word[0][0], before[0])
            yield from _by_shape(word, before, is_for_a_secret, is_operand=is_operand)


def _name_of_a_pair(before: str, word: str, sets_a_secret: bool) -> re.Match[str] | None:
    """The start of `name=secret` or `user:secret`."""
    if _FLAG_OF_A_LOGIN.fullmatch(before):
        return _USER_AND_WORD.match(word)
    return re.match(r"(?:--from-literal=)?\w[\w.-]*=", word) if sets_a_secret else None


def _literal(word: re.Match[str], skip: int = 0) -> Span | None:
    """Where its value is, unless that is a variable, a path, a flag or a small number."""
    value = word[0][skip:].strip("'\"")
    start = word.start() + word[0].index(value, skip)
    is_value = shape_of(value, is_literal=True) or (" " in value and not set("$[…") & set(value))
    is_value = is_value and not re.fullmatch(r".{0,3}|(?:[\w.]+:)?\d{1,5}|%s.*|@.*", value)
    return (start, start + len(value)) if is_value else None


def _by_shape(
    word: re.Match[str], before: str, is_for_a_secret: bool, *, is_operand: bool
) -> Iterator[Span]:
    if "://" in word[0]:
        hook = re.search(r"(?:hooks?|rtmps?:/\S+)/(?:[\w-]+/)*([\w-]{16,})", word[0])
        if hook and shape_of(hook[1], is_literal=True) >= Shape.CHOSEN:
            yield word.start() + hook.start(1), word.start() + hook.end(1)
        return
    if _FLAG_OF_PROSE.fullmatch(before) and " " in word[0]:
        return
    for part in _PART.finditer(word[0]):
        value, ahead = part["it"], f"{before} {word[0][: part.start()]}"
        shape = shape_of(value, is_literal=True)
        if shape < Shape.CHOSEN or _NAME.fullmatch(value) or _NAMES_AN_ID.search(ahead):
            continue
        if UUID.fullmatch(value):
            is_secret = is_for_a_secret or before in ("-t", "-k")
        elif shape == Shape.RANDOM and len(value) >= _SHORTEST_RANDOM:
            is_secret = is_for_a_secret or not re.match(r"[a-z]+[-_]", value)  # not "ami-0b7e…"
        elif is_for_a_secret and is_operand:
            is_secret = len(value) >= _SHORTEST_CHOSEN or re.fullmatch(r"\d{4,}", value) is not None
        else:
            is_secret = len(value) >= _SHORTEST_CHOSEN and _MIXED.fullmatch(value) is not None
        if is_secret:
            yield word.start() + part.start("it"), word.start() + part.end("it")
