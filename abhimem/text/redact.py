"""Take secrets out of text, in linear time.

Each pattern starts at a literal or a boundary, and repeats possessively or within a bound.
"""

import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

MARK = "[redacted]"
GAP = "[forgotten]"  # where `forget` took words out of a message
_QUOTED = (
    r"""\\"[^"\n]{1,500}+"|"(?:[^"\\\n]|\\.){1,500}+"|'[^'\n]{1,500}+'|`[^`\n]{1,500}+`"""
    r"|“[^”\n]{1,500}+”"
)
_PASSWORD = r"pass(?:word|wd|phrase|code)|passwort|kennwort|contraseña|senha|mot de passe|пароль"
_KEY = r"(?:api|access|secret|private|auth|signing|encryption|license|master|account)[ _-]?key"
_PLACEHOLDER = re.compile(r"\$[A-Z_]+|\$[{(].*|\{\{.*|<[\w -]+>|\*+|\.\.\.|\[redacted.*|[{\[(|>]")
_CODE = re.compile(
    r"[A-Za-z_]+(?:\.[A-Za-z_]+)+|(?:\w+\.)*[A-Za-z_]+[(\[].*"
    r"|(?i:str|string|int|bytes|bool|none|null|nil|true|false|undefined|await|new|\w*(?:password"
    r"|secret|token|key))"
)
_PATH = re.compile(r"[~.]{0,2}/.*|[a-z]+/[\w/.-]+")
_PREDICATES = frozenset(
    "a an the not no in on at for to of too also still now only just never always being been "
    "required optional wrong incorrect invalid valid missing empty blank null set unset stored "
    "hashed salted encrypted expired sent checked kept read passed shown hidden logged reset "
    "changed rotated weak strong long short fine ok there what where that this used saved "
    "validated verified generated entered provided rejected accepted masked visible different "
    "under over longer shorter less more".split()
)


_ABOUT_FLAGS = {"flag", "option", "is", "and"}
_TRAILING = "),;:"


class Secret(NamedTuple):
    """A kind of secret: the group `it` of `pattern`, in text that holds one of the `hints`."""

    hints: str
    pattern: str
    confirm: Callable[[re.Match[str]], bool] = bool


def _is_value(match: re.Match[str]) -> bool:
    """Whether what is assigned to a secret's name is one, and not code or a placeholder."""
    name, sign, written = match["name"], match["sign"], match["it"][:200]
    value = written.strip("\\\"'`").rstrip(_TRAILING)
    is_literal = written[0] in "\\\"'" or (name.isupper() and sign == "=")
    if not value or _PLACEHOLDER.fullmatch(value) or (not is_literal and _CODE.fullmatch(value)):
        return False
    if re.search(rf"(?i){_PASSWORD}|_pass|_pw|secret|密|パス", name) or (
        name == "PASS" and sign == "="
    ):
        return is_literal or value.lower() not in _PREDICATES
    if _PATH.fullmatch(value) and not _looks_random(value):
        return False
    if re.fullmatch(rf"(?i){_KEY}|token", name) and name.isupper():
        return not value.isdigit() or len(value) > 7
    mixed = re.search(r"\d", value) and not value.isdigit()
    return bool((mixed and len(value) > 5) or re.fullmatch(r"[A-Za-z]{20,}", value))


def _is_spoken_password(match: re.Match[str]) -> bool:
    said = match["it"].rstrip(".,;!?")
    # "Is stored…" and "is managed by…" tell of the password without telling it.
    describes = re.match(
        r"\w+(?:ed|ing) (?:by|in|with|at|on|to)\b|correct(?:$| but| and| so)", said
    )
    first = "".join(said.lower().split()[:1])
    return not (
        describes or first in _PREDICATES or _PLACEHOLDER.fullmatch(said) or said[:1] == "/"
    )


def _is_given(match: re.Match[str]) -> bool:
    value = match["it"].strip("\"'")
    return not _PLACEHOLDER.fullmatch(value) and value.lower() not in _PREDICATES | _ABOUT_FLAGS


def _looks_random(value: str) -> bool:
    kinds = [char.isupper() + 2 * char.isdigit() for char in value[:200] if char.isalnum()]
    changes = sum(a != b for a, b in itertools.pairwise(kinds))
    return len(set(kinds)) == 3 and changes > 0.48 * len(kinds)


SECRETS = {
    "private key": Secret(
        "private key",
        # Unless the opening line is only mentioned.
        r"(?s)(?P<it>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?!-----(?:[`.,?]| [a-z]{1,9} ))"
        r".*?(?:-----END [A-Z0-9 ]{1,50}-----|\Z))",
    ),
    "provider key": Secret(
        "sk-|k_|gh|github_|glpat|xox|xapp|akia|asia|aiza|ya29|gocspx|hf_|npm_|pypi-|sg.|whsec_"
        "|_v1_|shp|xai-|pplx-|r8_|lin_|ntn_|dapi|sbp_|hvs.|age-secret|dckr_",
        r"(?<![A-Za-z0-9])(?P<it>(?:sk-(?:ant-|proj-|(?=[\w-]{0,60}[\dA-Z])|(?=[a-z]{20}))"
        r"|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|AIza|ya29\.|GOCSPX-"
        r"|pypi-Ag|whsec_|do[opr]_v1_|shp(?:at|ss|ca)_|lin_api_|hvs\.|AGE-SECRET-KEY-|dckr_pat_)"
        r"[\w-]{10,}+|(?:hf_|npm_|gsk_|xai-|pplx-|r8_|ntn_|dapi|sbp_)[A-Za-z0-9]{28,}+"
        r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|SG\.[\w-]{16,80}+\.[\w-]{16,}+)",
    ),
    "webhook": Secret(
        "hooks",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<it>[\w/-]++)",
    ),
    "JWT": Secret("eyj", r"(?<![\w-])(?P<it>eyJ[\w-]{6,}+\.[\w-]{3,}+\.[\w-]*+)"),
    "password in a URL": Secret(
        "://",
        r"://[^\s:/@]{0,100}+:(?!\d{1,5}[/?\s])(?P<it>(?:(?!://)\S){1,200})@(?=[\w\[])",
        _is_given,
    ),
    "password in a DSN": Secret("@tcp(", r"\b\w{1,60}+:(?P<it>\S{1,100}?)@tcp\(", _is_given),
    "token in a URL": Secret("://", r"://(?P<it>[\w-]{20,200}+)@"),
    "header": Secret(
        "authorization|cookie",
        r"""(?i)(?:authorization|cookie)[\\"'\]]{0,3}[ \t]{0,9}[:=,][ \t]{0,9}\\?["']?"""
        r"(?P<it>(?:bearer|basic|token|bot|apikey|negotiate) {1,9}[^\s\"'${<][^\s\"']*+"
        r"|(?:digest|aws4-\S{1,20}) [^\n]++|[\w.-]{1,60}=[^\n\"']++|[\w+/=-]{16,}+)",
    ),
    "bearer token": Secret(
        "bearer ", r"(?i)\bbearer (?=[\w.~+/-]{0,40}\d)(?P<it>[\w.~+/=-]{12,}+)"
    ),
    "assignment": Secret(
        "pass|pw|secret|token|key|credential|auth|sig=|пароль|senha|contraseña|kennwort|密|パス",
        rf"(?i)(?P<name>{_PASSWORD}|(?:_|\b)(?:pass|pwd?)|secret(?:_key_base)?|token|{_KEY}"
        r"|(?-i:_KEY|-Key)|credentials?|_auth|(?<=[?&])(?:sig|key)|密码|パスワード)"
        r"(?:_?\d{1,2}|_(?:prod|dev|stag|test|live|local|new|old)[a-z]{0,9})?"
        r"[\\\"'`*\]]{0,3}(?:: ?str(?:ing)?(?= =))?"
        r"(?P<sign>[ \t]{0,60}+(?::=|=>|=(?!=)|[:：]"
        r"|(?<=['\"]),(?= ['\"]\w*\d))(?:\*\*)?[ \t]{0,60}+"
        rf"|\s{{1,40}}+value: )(?P<it>{_QUOTED}|\S++)",
        _is_value,
    ),
    "password in a command or a file": Secret(
        "pass|--token|--api-key|--secret|mysql| -u"
        " |--user|login|redis-cli|identified|secret_access",
        r"(?:--(?:password|token|api-key|secret) |sshpass -p ?|mysql\w{0,9} [^\n]{0,80}?(?<= )-p"
        r"|(?:docker|podman) login [^\n]{0,80}?(?<= )-p |redis-cli [^\n]{0,80}?(?<= )-a "
        r"| (?:-u|--user) [A-Za-z][^\s:]{0,60}:|(?i:password"
        r"|identified by) (?=')|_secret_access_key "
        r"|ENV \w{0,40}PASSWORD |login \S{1,60}\s{1,9}password |<password>"
        r"|(?m:^Password:\n(?=\S+$))"
        rf"|with (?:the )?password (?=\S{{0,40}}\d))(?P<it>{_QUOTED}|[^\s<-][^\s<]*+)",
        _is_given,
    ),
    "spoken password": Secret(
        "pass|pw|пароль|senha|contraseña|kennwort|密码|パスワード",
        rf"(?i)(?:(?:{_PASSWORD}|\bpwd?)(?: (?:for|to|of|on)(?: \S{{1,40}}){{1,4}}?)?"
        r"(?: (?:is|was|ist|lautet|es|est|é)|['’]s):?\s{1,9}(?:now |still |set to )?"
        r"|(?:set|changed?|reset) (?:\w{1,20} ){1,3}password to |密码是 ?|パスワードは ?)"
        # Plain words may be a passphrase, which runs to the end of the clause.
        rf"(?P<it>{_QUOTED}|[a-z]++(?: (?!and |but |so |for "
        rf"|if )[a-z]++){{0,7}}(?=[.,;!?]?(?:\s|$))"
        r"|[^\s。，]++)",
        _is_spoken_password,
    ),
    "spoken key": Secret(
        "key|token|secret",
        r"(?i)\b(?:(?:key|token|secret)(?: (?:for|to)(?: \S{1,40}){1,3}?)? (?:is|was):?|api key)"
        r" [\"'`]?(?P<it>(?=[\w+/=-]{0,60}\d)[\w+=-][\w+/=-]{15,}+)",
        lambda match: not _PATH.fullmatch(match["it"]),
    ),
    "long random string": Secret(
        "",
        r"(?<![\w+/.~-])(?P<it>[A-Za-z0-9][A-Za-z0-9+/_-]{31,}+={0,2})(?!\.\w)",
        lambda match: match["it"].count("/") <= 3 and _looks_random(match["it"]),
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
        if not tag[1]:
            if not depth:
                kept += [text[position : tag.start()], MARK]
            depth += 1
        elif depth:
            depth, position = depth - 1, tag.end()
    return "".join(kept) + ("" if depth else text[position:])
