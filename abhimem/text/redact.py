"""Take secrets out of text, in linear time.

Each pattern starts at a literal or a boundary, and repeats possessively or within a bound.
"""

import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

MARK = "[redacted]"
GAP = "[forgotten]"  # where `forget` took words out of a message
_QUOTED = r"""
    \\"[^"\n]{1,500}+"  # inside another string
    | "(?:[^"\\\n]|\\.){1,500}+" | '[^'\n]{1,500}+' | `[^`\n]{1,500}+` | “[^”\n]{1,500}+”
"""
_PASSWORD = r"pass(?:word|wd|phrase|code)|passwort|kennwort|contraseña|senha|mot\ de\ passe|пароль"
_KEY = r"(?:api|access|secret|private|auth|signing|encryption|license|master|account)[ _-]?key"
_PLACEHOLDER = re.compile(
    r"""\$[A-Z_]+ | \$[{(].* | \{\{.*  # a variable
    | <[\w -]+> | \*+ | \.\.\. | \[redacted.*  # left out
    | [{\[(|>]  # the start of a block""",
    re.VERBOSE,
)
_CODE = re.compile(
    r"""[A-Za-z_]+(?:\.[A-Za-z_]+)+  # an attribute
    | (?:\w+\.)*[A-Za-z_]+[(\[].*  # a call or an index
    | (?i:str|string|int|bytes|bool|none|null|nil|true|false|undefined|await|new
        | \w*(?:password|secret|token|key))  # a type, a keyword or a variable""",
    re.VERBOSE,
)
_PATH = re.compile(r"[~.]{0,2}/.*|[a-z]+/[\w/.-]+")
# Words that describe a password without giving it, as in "the password is wrong".
_DESCRIPTIONS = frozenset(
    "a an the not no in on at for to of too also still now only just never always being been "
    "required optional wrong incorrect invalid valid missing empty blank null set unset stored "
    "hashed salted encrypted expired sent checked kept read passed shown hidden logged reset "
    "changed rotated weak strong long short fine ok there what where that this used saved "
    "validated verified generated entered provided rejected accepted masked visible different "
    "under over longer shorter less more".split()
)
_ABOUT_FLAGS = {"flag", "option", "is", "and"}  # as in "the --password flag"
_TRAILING = "),;:"  # punctuation after a secret, which is kept
_SHORTEST_NUMERIC_KEY, _SHORTEST_MIXED_KEY = 8, 6
_MOST_SLASHES = 3  # with more, a random-looking string is a path
# In random text, more than this share of characters differ in kind from the one before.
_RANDOM_CHANGES = 0.48


class Secret(NamedTuple):
    """A kind of secret."""

    hints: str  # between bars; text that holds none of them is not searched
    pattern: str  # its group `it` is the secret
    confirm: Callable[[re.Match[str]], bool] = bool  # whether a match really is one


def _is_value(match: re.Match[str]) -> bool:
    """Whether what is assigned to a secret's name is one, and not code or a placeholder."""
    name, sign, written = match["name"], match["sign"], match["it"][:200]
    value = written.strip("\\\"'`").rstrip(_TRAILING)
    is_literal = written[0] in "\\\"'" or (name.isupper() and sign == "=")
    if not value or _PLACEHOLDER.fullmatch(value) or (not is_literal and _CODE.fullmatch(value)):
        return False
    is_password = re.search(rf"(?i){_PASSWORD}|_pass|_pw|secret|密|パス", name)
    if is_password or (name == "PASS" and sign == "="):
        return is_literal or value.lower() not in _DESCRIPTIONS
    if _PATH.fullmatch(value) and not _looks_random(value):
        return False
    if re.fullmatch(rf"(?i){_KEY}|token", name) and name.isupper():
        return not value.isdigit() or len(value) >= _SHORTEST_NUMERIC_KEY
    if re.search(r"\d", value):
        return not value.isdigit() and len(value) >= _SHORTEST_MIXED_KEY
    return bool(re.fullmatch(r"[A-Za-z]{20,}", value))


def _is_spoken_password(match: re.Match[str]) -> bool:
    said = match["it"].rstrip(".,;!?")
    # "Is stored…" and "is managed by…" tell of the password without telling it.
    describes = re.match(
        r"\w+(?:ed|ing) (?:by|in|with|at|on|to)\b|correct(?:$| but| and| so)", said
    )
    first = "".join(said.lower().split()[:1])
    return not (
        describes or first in _DESCRIPTIONS or _PLACEHOLDER.fullmatch(said) or said[:1] == "/"
    )


def _is_given(match: re.Match[str]) -> bool:
    value = match["it"].strip("\"'")
    return not _PLACEHOLDER.fullmatch(value) and value.lower() not in _DESCRIPTIONS | _ABOUT_FLAGS


def _looks_random(value: str) -> bool:
    """Whether it keeps changing between digits, capitals and small letters."""
    kinds = [(char.isupper(), char.isdigit()) for char in value[:200] if char.isalnum()]
    runs = len(list(itertools.groupby(kinds)))
    return len(set(kinds)) == 3 and runs - 1 > _RANDOM_CHANGES * len(kinds)


SECRETS = {
    "private key": Secret(
        "private key",
        r"""(?sx) (?P<it>
            -----BEGIN\ [A-Z0-9 ]{0,30}PRIVATE\ KEY
            (?!-----(?:[`.,?]|\ [a-z]{1,9}\ ))  # unless the opening line is only mentioned
            .*? (?:-----END\ [A-Z0-9 ]{1,50}-----|\Z)
        )""",
    ),
    "provider key": Secret(
        "sk-|k_|gh|github_|glpat|xox|xapp|akia|asia|aiza|ya29|gocspx|hf_|npm_|pypi-|sg.|whsec_"
        "|_v1_|shp|xai-|pplx-|r8_|lin_|ntn_|dapi|sbp_|hvs.|age-secret|dckr_",
        r"""(?x) (?<![A-Za-z0-9]) (?P<it>
            (?: sk-(?:ant-|proj-|(?=[\w-]{0,60}[\dA-Z])|(?=[a-z]{20}))  # Anthropic, OpenAI
                | [sr]k_(?:live|test)_  # Stripe
                | gh[pousr]_ | github_pat_ | glpat-  # GitHub, GitLab
                | xox[a-z]- | xapp-  # Slack
                | AIza | ya29\. | GOCSPX-  # Google
                | pypi-Ag | whsec_ | do[opr]_v1_ | shp(?:at|ss|ca)_ | lin_api_ | hvs\.
                | AGE-SECRET-KEY- | dckr_pat_
            ) [\w-]{10,}+
            # Ordinary names start with these too, so more must follow.
            | (?:hf_|npm_|gsk_|xai-|pplx-|r8_|ntn_|dapi|sbp_) [A-Za-z0-9]{28,}+
            | (?:AKIA|ASIA) [A-Z0-9]{16}\b  # AWS
            | SG\.[\w-]{16,80}+\.[\w-]{16,}+  # SendGrid
        )""",
    ),
    "webhook": Secret(
        "hooks",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<it>[\w/-]++)",
    ),
    "JWT": Secret("eyj", r"(?<![\w-])(?P<it>eyJ[\w-]{6,}+\.[\w-]{3,}+\.[\w-]*+)"),
    "password in a URL": Secret(
        "://",
        r"""(?x) ://[^\s:/@]{0,100}+ : (?!\d{1,5}[/?\s])  # a user, not a host and its port
        (?P<it>(?:(?!://)\S){1,200}) @(?=[\w\[])""",
        _is_given,
    ),
    "password in a DSN": Secret("@tcp(", r"\b\w{1,60}+:(?P<it>\S{1,100}?)@tcp\(", _is_given),
    "token in a URL": Secret("://", r"://(?P<it>[\w-]{20,200}+)@"),
    "header": Secret(
        "authorization|cookie",
        r"""(?ix) (?:authorization|cookie) [\\"'\]]{0,3} [ \t]{0,9} [:=,] [ \t]{0,9} \\?["']?
        (?P<it>
            (?:bearer|basic|token|bot|apikey|negotiate)\ {1,9} [^\s"'${<][^\s"']*+
            | (?:digest|aws4-\S{1,20})\ [^\n]++  # schemes with several fields
            | [\w.-]{1,60}=[^\n"']++  # cookies
            | [\w+/=-]{16,}+  # a bare token
        )""",
    ),
    "bearer token": Secret(
        "bearer ", r"(?i)\bbearer (?=[\w.~+/-]{0,40}\d)(?P<it>[\w.~+/=-]{12,}+)"
    ),
    "assignment": Secret(
        "pass|pw|secret|token|key|credential|auth|sig=|пароль|senha|contraseña|kennwort|密|パス",
        rf"""(?ix) (?P<name>
            {_PASSWORD} | (?:_|\b)(?:pass|pwd?) | secret(?:_key_base)? | token
            | {_KEY} | (?-i:_KEY|-Key) | credentials? | _auth
            | (?<=[?&])(?:sig|key)  # in a URL
            | 密码 | パスワード
        )
        (?:_?\d{{1,2}}|_(?:prod|dev|stag|test|live|local|new|old)[a-z]{{0,9}})?  # TOKEN_2, PW_DEV
        [\\"'`*\]]{{0,3}}  # whatever closes the name
        (?::\ ?str(?:ing)?(?=\ =))?  # its type
        (?P<sign>
            [ \t]{{0,60}}+
            (?: := | => | =(?!=) | [:：] | (?<=['"]),(?=\ ['"]\w*\d) )  # the last is for a call
            (?:\*\*)? [ \t]{{0,60}}+
            | \s{{1,40}}+value:[ ]  # the next line of a Kubernetes manifest
        )
        (?P<it>{_QUOTED}|\S++)""",
        _is_value,
    ),
    "password in a command or a file": Secret(
        "pass|--token|--api-key|--secret|mysql| -u"
        " |--user|login|redis-cli|identified|secret_access",
        rf"""(?x) (?:
            --(?:password|token|api-key|secret)[ ]
            | sshpass\ -p\ ?
            | mysql\w{{0,9}}\ [^\n]{{0,80}}?(?<=\ )-p
            | (?:docker|podman)\ login\ [^\n]{{0,80}}?(?<=\ )-p[ ]
            | redis-cli\ [^\n]{{0,80}}?(?<=\ )-a[ ]
            | \ (?:-u|--user)\ [A-Za-z][^\s:]{{0,60}}:  # curl
            | (?i:password|identified\ by)\ (?=')  # SQL
            | _secret_access_key[ ]  # aws configure set
            | ENV\ \w{{0,40}}PASSWORD[ ]  # a Dockerfile
            | login\ \S{{1,60}}\s{{1,9}}password[ ]  # .netrc
            | <password>
            | (?m:^Password:\n(?=\S+$))  # typed at a prompt
            | with\ (?:the\ )?password\ (?=\S{{0,40}}\d)
        ) (?P<it>{_QUOTED}|[^\s<-][^\s<]*+)""",
        _is_given,
    ),
    "spoken password": Secret(
        "pass|pw|пароль|senha|contraseña|kennwort|密码|パスワード",
        rf"""(?ix) (?:
            (?:{_PASSWORD}|\bpwd?) (?:\ (?:for|to|of|on)(?:\ \S{{1,40}}){{1,4}}?)?
                (?:\ (?:is|was|ist|lautet|es|est|é)|['’]s) :?\s{{1,9}} (?:now\ |still\ |set\ to\ )?
            | (?:set|changed?|reset)\ (?:\w{{1,20}}\ ){{1,3}}password\ to[ ]
            | 密码是\ ? | パスワードは\ ?
        ) (?P<it>
            {_QUOTED}
            # Plain words may be a passphrase, which runs to the end of the clause.
            | [a-z]++ (?:\ (?!and\ |but\ |so\ |for\ |if\ )[a-z]++){{0,7}} (?=[.,;!?]?(?:\s|$))
            | [^\s。，]++
        )""",
        _is_spoken_password,
    ),
    "spoken key": Secret(
        "key|token|secret",
        r"""(?ix) \b(?:
            (?:key|token|secret) (?:\ (?:for|to)(?:\ \S{1,40}){1,3}?)? \ (?:is|was):?
            | api\ key
        ) \ ["'`]?
        (?P<it> (?=[\w+/=-]{0,60}\d) [\w+=-][\w+/=-]{15,}+ )  # long, and with a digit""",
        lambda match: not _PATH.fullmatch(match["it"]),
    ),
    "long random string": Secret(
        "",
        r"(?<![\w+/.~-])(?P<it>[A-Za-z0-9][A-Za-z0-9+/_-]{31,}+={0,2})(?!\.\w)",
        lambda match: match["it"].count("/") <= _MOST_SLASHES and _looks_random(match["it"]),
    ),
}
_COMPILED = [(kind.hints.split("|"), re.compile(kind.pattern), kind) for kind in SECRETS.values()]
_PRIVATE = re.compile(r"(?!(?<=`)<private>`)<(/?)private\s{0,9}>", re.IGNORECASE)


def redact(text: str) -> str:
    """Replace each secret with a mark. The result can also be stored: no NUL, no half a character.

    >>> redact("psql postgres://app:hunter2@db/shop")
    'psql postgres://app:[redacted]@db/shop'
    """
    text = _without_private(text.encode(errors="replace").decode().replace("\0", ""))
    lower = text.lower()
    for hints, pattern, kind in _COMPILED:
        if any(hint in lower for hint in hints):
            text = _replace(text, pattern, kind.confirm)
    return text


def _replace(text: str, pattern: re.Pattern[str], confirm: Callable[[re.Match[str]], bool]) -> str:
    def masked(match: re.Match[str]) -> str:
        if not confirm(match):
            return match[0]
        start = match.start("it")
        end = start + len(match["it"].rstrip(_TRAILING))
        return text[match.start() : start] + MARK + text[end : match.end()]

    return pattern.sub(masked, text)


def _without_private(text: str) -> str:
    """Tags may nest, and one that is never closed hides all that follows."""
    kept, position, depth = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        is_opening = not tag[1]
        if is_opening:
            if not depth:
                kept += [text[position : tag.start()], MARK]
            depth += 1
        elif depth:
            depth, position = depth - 1, tag.end()
    return "".join(kept) + ("" if depth else text[position:])
