"""What a secret's name looks like, and what its value does. Every syntax shares these two.

A value has a `Shape`, and a name asks for one: any word will do after `DB_PASSWORD`, while only
something random will after `key`.
"""

import re
from enum import IntEnum
from functools import lru_cache


class Shape(IntEnum):
    NONE = 0  # a placeholder, a reference, code, a path, a sentence
    WORD = 1  # sunshine, blue-whale
    CHOSEN = 2  # hunter2, Summer.Time
    RANDOM = 3


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PART = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_FOREIGN = "passwort|kennwort|wachtwoord|contraseña|senha|пароль|密码|密碼|パスワード|비밀번호"
NAME_HINTS = (
    f"pass|pw|psk|pin|mnemonic|secret|token|_pat|key|cred|auth|sig|sess|sid|appid|salt|{_FOREIGN}"
)
_PASSWORD = re.compile(
    rf"""\w*(?: pass(?:word|wd|phrase|code) | secret | pwd | {_FOREIGN} )
    | (?!by|com|sur|tres|encom|over|under|multi|low|high) \w* pass
    | (?:db|root|admin|bind|user)?pw | psk | passe | mnemonic""",
    re.VERBOSE,
)
_ISSUED = """api access auth secret private signing encryption license licence master account
    admin app client subscription shared service role deploy write recovery bearer refresh bot"""
_ISSUED_KINDS = _set(_ISSUED)
_GLUED = re.compile(rf"(\w*?)({'|'.join(sorted(_ISSUED_KINDS))})(key|token)")
_TOKEN = re.compile(r"\w*token|cred(?:ential)?s?|passwords|authorization")
_OPAQUE = re.compile(r"keys?|tokens|secrets|pat|appid|salt|sig|signature|\w*sess(?:ion)?id|sid")
# A name with one of these before its secret word, or after it, is about a secret, or is no secret.
_BEFORE = _set(
    """existing has is use show hide require forgot max min num public pub publishable partition
    primary foreign sort cache idempotency row object hash host page next continuation"""
)
_AFTER = _set(
    """file path dir url uri endpoint host name names id ids ref arn alias length len size count
    limit min max ttl age expiry expires expiration timeout type format version policy pattern
    regex algorithm mode method provider header prefix field param label placeholder prompt hint
    message error text title enabled required at env var command cmd stdin user username address
    fingerprint sha digest checksum"""
)
_VARIANT = re.compile(
    r"\d+|v|(?:prod|dev|stag|test|confirm)\w*|live|local|new|old|primary|secondary|replica|value"
)

_NO_VALUE = re.compile(
    r"""\$[A-Z_][A-Z_\d]*(?:\W.*)? | \$(?:[a-z_]+|[a-z]+[A-Z][A-Za-z]+|\d)(?:(?:->|[\[.:]).*)?
    | [$\#%]?\{.* | \$\(.* | [\w .:-]*\$?\{[a-z_.]+[}(].*
    | %\w+% | %\(\w+\)s | %[sv] | @\w+@ | __\w+__ | <[%?].*  # variables
    | <[^<>]*>.* | <[A-Za-z_-]+ | [\[(][A-Za-z _-]*[\])]? | \W* | .*\[(?:redacted|forgotten).*
    | .*(?:\.\.\.|…|\*\*\*|•••).* | (?:[\w-]*[_-])?(?i:x{3,}(?:-x+)*)  # left out
    | (?i: (?:[\w-]*[_-])?(?:your|insert|replace|enter|paste)[_-][a-z\d_-]+ | your[a-z]+
        | (?:test|fake|dummy|example|sample|mock|my)[_-](?:api[_-])?(?:key|token|secret|password)
        | [\w-]+[_-]here | (?:change|replace)[_-]?(?:me|it|this)[a-z_-]* )
    | [A-Z]+(?:_[A-Z]+\d?)+  # a variable's name
    | [a-z][a-z+]*://.* | (?:arn|env|file|vault|ssm|op|secret):.* | ENC[(\[].* | [A-Z]:\\.*
    | (?:~|\.{1,2})/.* | \.[a-z.]+ | /[a-z.][\w.-]*(?:/[\w.@-]*)* | /(?:Users|Library)/.*
    | [a-z_-]+(?:/[a-z][\w.-]*)+  # paths
    | [\w./-]*\.(?:pem|key|crt|p12|jks|txt|json|ya?ml|toml|env|md|[jt]sx?|py|go|rs|rb|sh|com|io)
        (?::[\d:]+)?
    | [\w.+-]+@[a-z-]+(?:\.[a-z]{2,})+  # an address
    | [~^<>=v]*\d+(?:[.:/-]\d+)+(?:[A-Z:/.-][\w:.-]*)? | \d+:[a-z]* # versions, ports, dates
    | -?\d{1,3}\+? | \d+-?(?:ms|[smhdkKM]|px|days?|bits?|bytes?|char\w*|digits?)
    | --?[a-z][a-z-]*(?:=.*)? | !+[A-Za-z]+ | \#(?:[\da-fA-F]{6}|\d+)""",
    re.VERBOSE | re.DOTALL,
)
_CODE = re.compile(
    r"""[&*!(\[]* [A-Za-z_]+(?:\d{1,3}[A-Za-z_]{4,})?\d{0,3} (?:(?:\??\.|::|->)[A-Za-z_]\w*)*
        (?:!?\( (?:[\w$&*{\[.:/=(-]*|.*(?:["'`,]|\)(?!\w)).*)  # a call
            | \[[\w"'\[:-].* | <[A-Za-z_].* | \[\]? )  # an index, a generic type
    | [&*!(]* (?:[a-z_][A-Za-z_]*\d?|ENV|[A-Z][a-z]+(?=::|\.[a-z]+[._A-Z]))
        (?:(?:[?!]?\.|::|->)(?>[A-Za-z]*+_\w*+|[A-Za-z]++\d?))++ [!?]?  # an attribute
    | (?:(?:[A-Z][A-Za-z]+\.){2,}|(?:[A-Z][a-z]+){2,}\.)[A-Za-z]+ | \[\]\w+\(.*  # a type
    | [a-z_]+\)\W.* | (?:[!\[(]+|[bfr])["'`].* | \w+(?:Key|Token)(?:\..*)?
    | [&*:@][a-z_][A-Za-z_]*  # a pointer, a symbol, a parameter""",
    re.VERBOSE,
)
_TERM = re.compile(
    r"""(?ix) (?<![a-z\d]) (?:
        (?:sha|md|aes|rsa|hs|rs|es|utf|base|argon|pbkdf|oauth|ed|erc|pkcs|u?int|uuidv?|wpa|auth)
        -?(?:0|1|2|4|5|8|12|16|20|32|64|128|256|512|2048|4096|25519)(?:id)?
        | 1password | 2fa | k8s | s3 | ec2 | i18n | v\d | \d+(?=-[a-z]+$)
    ) (?![a-z\d])"""
)
_LETTERS = re.compile(r"[^\W\d_]+(?:[_'’/-]+[^\W\d_]+)*|[a-z_-]+(?:[.:][a-z_-]+)+")
_RUN = re.compile(r"[A-Za-z\d]{10,}")
_EVEN_RUN = re.compile(r"[\da-f]{16,}|[\dA-F]{16,}|(?=.*\d\D+\d)(?:[a-z\d]{16,}|[A-Z\d]{16,})")
UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
# Random text falls into shorter parts than any camelCase does.
_LONGEST_RANDOM_PART, _LONGEST_RANDOM_LETTERS = 3.0, 2.5
_LONGEST_WORD, _SHORTEST_WORD = 20, 4

_GRAMMAR = _set(
    """a an the this that these those my your our their its it i you we they is are was be been
    not no in on at by for to of from with as via per and or but if so too also still now only
    just never always there here what where which when how why must should can can't will has
    have does do under over more less same any all one out up off down like about inside"""
)
# What people say of a password, where the ending doesn't show it. Also types and keywords.
_DESCRIPTION = re.compile(
    r"""\w{2,}(?:ed|ing|ly|ive|[ai]ble|less|ory|ary|ous|ful|ional|ic|ent|tion|ity|where|thing|[tk]en)
    | (?:in|un)?(?:valid|correct|set|safe|secure|known|sent|clear) | wrong | right | empty | blank
    | (?:weak|strong|long|short)(?:er)? | kept | read | shown | hidden | reset | fine | ok(?:ay)?
    | gone | lost | good | bad | old | new | stale | random | unique | plain(?:text)? | private
    | public | simple | easy | below | above | see | ask | default | example | placeholder | dummy
    | todo | tbd | str(?:ing)? | text | int(?:eger)? | number | bytes | bool(?:ean)? | varchar
    | none | null | nil | true | false | yes | await | value | input | hash | [bs]crypt | include
    | omit | inherit | prompt | flag | option | field | manager | vault | part""",
    re.VERBOSE,
)


def parts(name: str) -> list[str]:
    """A name's words and numbers.

    >>> parts("spring.DBPassword_v2")
    ['spring', 'db', 'password', 'v', '2']
    """
    return [part.lower() for part in _PART.findall(name)]


@lru_cache(maxsize=4096)
def asked_by(name: str) -> Shape | None:
    """The least that a value must look like to be this name's secret. None: it names no secret.

    >>> [asked_by(name) for name in ("DBPASS", "api key", "key", "PASSWORD_FILE")]
    [<Shape.WORD: 1>, <Shape.CHOSEN: 2>, <Shape.RANDOM: 3>, None]
    """
    words: list[str] = []
    for part in parts(name):
        glued = _GLUED.fullmatch(part)
        words += glued.groups() if glued else [part]
    asked = []
    for place, word in enumerate(words):
        before = words[place - 1] if place else ""
        after = [later for later in words[place + 1 :] if not _VARIANT.fullmatch(later)]
        shape = _asked_by_word(word, before, is_last=not after)
        # PRIMARY_PASSWORD and CACHE_SECRET are secrets, though such keys aren't.
        is_owner = shape == Shape.WORD and before in ("primary", "cache", "host")
        if shape and (is_owner or before not in _BEFORE) and not (after and after[-1] in _AFTER):
            asked.append(shape)
    return min(asked, default=None)


def _asked_by_word(word: str, before: str, *, is_last: bool) -> Shape | None:
    if _PASSWORD.fullmatch(word):
        return Shape.WORD if is_last else Shape.CHOSEN
    if word in ("key", "keys", "token") and before in _ISSUED_KINDS:
        return Shape.WORD if is_last and before == "secret" else Shape.CHOSEN
    if _TOKEN.fullmatch(word):
        return Shape.CHOSEN if is_last else Shape.RANDOM
    if is_last and word in ("auth", "pin"):
        return Shape.CHOSEN
    return Shape.RANDOM if _OPAQUE.fullmatch(word) or (is_last and word == "session") else None


def shape_of(value: str, *, is_literal: bool) -> Shape:
    """`is_literal`: it stands where code can't, such as between quotes.

    >>> [shape_of(value, is_literal=False).name for value in ("user.pw", "tiger", "Summer.Time")]
    ['NONE', 'WORD', 'CHOSEN']
    """
    if _NO_VALUE.fullmatch(value) or (not is_literal and _is_code(value)):
        return Shape.NONE
    if UUID.fullmatch(value) or any(map(_is_random, _RUN.findall(value))):
        return Shape.RANDOM
    if " " in value:
        return _shape_of_phrase(value)
    plain = _TERM.sub("", value).strip("_-")
    if plain and not _LETTERS.fullmatch(plain):
        return Shape.CHOSEN
    is_word = len(plain) >= _SHORTEST_WORD or (is_literal and plain == value)
    return Shape.WORD if is_word and not _is_said_of_a_secret(plain, is_literal) else Shape.NONE


def _is_code(value: str) -> bool:
    if _CODE.fullmatch(value):
        return True
    # `newPassword` and `Settings.ApiKey` say where the secret is; `MySuperSecret` is one.
    is_reference = re.fullmatch(r"[a-z_][A-Za-z_]*|(?:[A-Z][a-z]+){2}|(?:\w+\.)+[A-Za-z_]+", value)
    return bool(is_reference and len(parts(value)) > 1 and _names_a_secret(value))


def _names_a_secret(text: str) -> bool:
    return any(_asked_by_word(word, "", is_last=True) for word in parts(text))


def _is_random(run: str) -> bool:
    if _EVEN_RUN.fullmatch(run):
        return True
    pieces = _PART.findall(run)
    if len(pieces) == 1:
        return len(run) >= _LONGEST_WORD and not _names_a_secret(run)
    longest = _LONGEST_RANDOM_LETTERS if run.isalpha() else _LONGEST_RANDOM_PART
    return len(run) <= longest * len(pieces)


def _is_said_of_a_secret(plain: str, is_literal: bool) -> bool:
    words = re.split(r"[_/-]+", plain.lower())
    if re.fullmatch(
        rf"(?i)(?:[a-z]+[_-])?(?:password|token|key)|pass|pwd|secret|{_FOREIGN}", plain
    ):
        return True
    if is_literal:  # only a keyword: `PASSWORD=amazing` means it
        is_keyword = plain.lower() in _GRAMMAR or _DESCRIPTION.fullmatch(plain.lower())
        return bool(is_keyword) and not re.search(
            r"(?:(?<!str)ing|ly|ic|en|ent|ous|ful|ory|ary|ity)$", plain
        )
    is_described = _DESCRIPTION.fullmatch(words[-1]) and len(words) < 3
    return bool(is_described) or any(word in _GRAMMAR for word in words) or not plain.isascii()


def _shape_of_phrase(value: str) -> Shape:
    """A passphrase, unless it reads as a message or a label."""
    words = value.lower().split()
    has_grammar = any(word in _GRAMMAR for word in words)
    if (has_grammar and not value.islower()) or _names_a_secret(value) or re.search("[${]", value):
        return Shape.NONE
    is_remark = words[0] in _GRAMMAR - {"the", "my", "i"} or _DESCRIPTION.fullmatch(words[-1])
    return Shape.NONE if is_remark else Shape.WORD


def is_passphrase(words: list[str]) -> bool:
    """Whether words without quotes are a row of nouns, which no sentence is."""
    return (
        len(words) >= 3
        and not any(word in _GRAMMAR for word in words)
        and not any(word.endswith(("ed", "ly")) for word in words)
        and not _DESCRIPTION.fullmatch(words[-1])
    )
