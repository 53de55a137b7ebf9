"""The ways in which secrets are written. In each pattern, the group `it` is the value.

Each starts at a literal or a boundary, and repeats possessively or within a bound.
"""

import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

from abhimem.privacy.secret_shapes import Shape

_MOST_SLASHES = 3  # with more, a random-looking string is a path
# In random text, more than this share of characters differ in kind from the one before.
_RANDOM_CHANGES = 0.48
_SAMPLED_CHARS = 200

_QUOTED = r"""(?:
    \\"[^"\n]{1,300}+"  # inside another string
    | "(?:[^"\\\n]|\\.){0,300}+" | '[^'\n]{0,300}+' | `[^`\n]{1,300}+` | “[^”\n]{1,300}+”
)"""
# It ends at a space, the next field, a closing tag, or the end of the string that it is in.
BARE = r"""(?:(?! (?:[&;,]|;\w{1,20}+[ ])[\w.-]{1,30}+=
    | \\n | </ | ["'`](?![\w!@\#$%^&*]) )[^\s。，])"""
_VALUE = rf"""(?P<it> {_QUOTED} | ["']?{BARE}{{1,300}}+ )"""
_CLOSE = r"""(?:(?!'s[ ])[\\"'`*\]]){0,3}+"""  # whatever closes a name
_GAP = r"[ \t]{0,60}+"
_LATER = r"(?:[^\n|;&]|\\\n){0,200}?[ ]"  # in the same command
_ARGUMENT = rf"(?:{_QUOTED}|[\w$.]{{1,40}}+),\s{{0,40}}+"
_USER_AND_PASSWORD = r"""(?:[a-zA-Z]{0,3}[uU]|-(?:proxy-)?user|-auth|a) [ =]?["']?
    (?P<user>[\w.@$\\{}-]{0,60}+) [:%] (?!(?P=user)(?![\w!@\#-])|\d{1,5}\b|//)
    (?P<it>[^\s"'`]{1,200}+)"""
_WHICH = r"""(?:  # the password for the staging database
    [ ](?:for|to|of|on|in|I|we)(?:[ ]\S{1,40}?){1,5}? | [ ]\([^()\n]{1,40}\) | [ ]\d
)?"""


class Secret(NamedTuple):
    """A kind of secret."""

    pattern: str
    # Between bars; text that holds none of them is not searched. None: it follows a secret's name.
    hints: str | None = None
    least: Shape = Shape.NONE  # that the value must look like, whatever the name asks for
    is_literal: bool = False  # whether the value can't be code, even without quotes
    confirm: Callable[[str], bool] = bool


def _looks_generated(value: str) -> bool:
    """Whether it keeps changing between digits, capitals and small letters."""
    if value.count("/") > _MOST_SLASHES or value.islower() or value.isupper():
        return False
    kinds = [(char.isupper(), char.isdigit()) for char in value[:_SAMPLED_CHARS] if char.isalnum()]
    runs = len(list(itertools.groupby(kinds)))
    return len(set(kinds)) == 3 and runs - 1 > _RANDOM_CHANGES * len(kinds)


def _is_no_example(key: str) -> bool:
    return not re.search(r"(?i)x{8}|[_-]your[_-]|[_-](?:here)?$", key)


SECRETS = {
    # Known by their own look.
    "private key": Secret(
        r"""(?s) (?P<it>
            -----BEGIN\ [A-Z0-9 ]{0,30}PRIVATE\ KEY
            (?!-----(?:[`'".,?]|\ [a-z]{1,9}\ )(?![\s+\\n"']{0,20}[\w+/]{40}))  # only mentioned
            .*? (?:-----END\ [A-Z0-9 ]{1,50}-----|\Z)
        )""",
        "private key",
    ),
    "provider key": Secret(
        r"""(?<![A-Za-z0-9]) (?=[\w.~-]{13}) (?P<it>
            (?: sk-(?:ant-|proj-|svcacct-|admin-)  # Anthropic, OpenAI
                | sk-(?!ssh-|ecdsa-)(?=[\w-]{0,60}[\dA-Z]|[a-z]{20})
                | [sr]k_(?:live|test|prod)_ | whsec_ | sq0(?:atp|csp)- | FLWSECK(?:_TEST)?-  # money
                | shp(?:at|ss|ca|pa)_ | (?:shippo|duffel)_(?:live|test)_
                | gh[pousr]_ | github_pat_ | GR1348941 | ATATT3
                | gl(?:pat|ptt|rt|dt|ft|cbt|imt|oas|soat|ffct|agent)-  # GitLab
                | (?:xoxe\.)?xox[a-z]- | xapp-  # Slack
                | AIza | ya29\. | GOCSPX-  # Google
                | pypi-Ag | do[opr]_v1_ | lin_api_ | hv[sb]\. | AGE-SECRET-KEY- | dckr_pat_
                | ops_eyJ | sntry[su]_ | glsa_ | glc_eyJ | pscale_(?:tkn|pw|oauth)_ | xkeysib-
                | PMAK- | NR(?:AK|II)- | dp\.(?:pt|st)\.(?:\w{1,30}\.)? | dt0c01\.\w{24}\. | sha256~
            ) [\w-]{10,}+ (?:\.[a-z\d]{9}\b)?
            # Ordinary names start with these too, so more must follow.
            | (?: hf_ | api_org_ | npm_ | gsk_ | xai- | pplx- | r8_ | ntn_ | dapi | sbp_ | pul-
                | rubygems_ | rdme_ | pnu_ | CLOJARS_ | p8e- | EZ[AT]K | sgp_(?:\w{5,16}_)?
            ) [A-Za-z0-9]{28,}+
            | (?:fo1_|fm[12][ar]?_|tfp_|tk-us-) [\w+/-]{40,}+
            | (?:AKIA|ASIA|ABIA|ACCA) [A-Z0-9]{16}\b | LTAI[A-Za-z0-9]{20}\b  # AWS, Alibaba
            | (?:SK|key-)[\da-f]{32}\b | [\da-f]{32}-us\d\d?\b  # Twilio, Mailgun, Mailchimp
            | SG\.[\w-]{16,80}+\.[\w-]{16,}+  # SendGrid
            | [\w.~]{3}\dQ~[\w.~-]{31,34}  # Azure
            | \w{14}\.atlasv1\.[\w=-]{60,}+ | s\.(?=[A-Za-z]*\d)[A-Za-z\d]{24}(?![\w(])  # HashiCorp
            | [MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}+  # Discord
        )""",
        "",
        confirm=_is_no_example,
    ),
    "Telegram token": Secret(r":(?<=\d{5}:)(?P<it>A[\w-]{32,}+)", ":a"),
    "webhook": Secret(
        r"""(?: hooks\.slack\.com/(?:services|workflows|triggers)
            | discord(?:app)?\.com/api/webhooks | webhook\.office\.com/webhookb2
        ) / (?P<it>[\w/@-]++)""",
        "hooks.slack|/webhook",
        confirm=_is_no_example,
    ),
    "JWT": Secret(r"(?P<it>eyJ(?<![\w-]eyJ)[\w-]{6,}+\.[\w-]{3,}+\.[\w-]*+)", "eyj"),
    "password hash": Secret(
        r"(?P<it>\$(?:2[aby]|[156y]|apr1|argon2i?d?)\$[\w$./+=,]{20,}+)", "$2|$1|$5|$6|$y|$a"
    ),
    "long random string": Secret(
        r"(?<![\w+/.~-])(?!sha\d+-)(?P<it>[A-Za-z0-9][A-Za-z0-9+/_-]{31,}+={0,2})(?!\.\w)",
        "",
        confirm=_looks_generated,
    ),
    # Known by their place.
    "password in a URL": Secret(
        r""":// [^\s:/]{0,100}+ : (?!\d{1,5}[/?\s"',])  # a user, not a host and its port
        (?P<it>(?:(?!://|",)\S){1,200}) @(?=[\w\[$<{/])""",
        "@",
        Shape.WORD,
        is_literal=True,
    ),
    "token in a URL": Secret(r"://(?P<it>[\w-]{16,200}+)(?::[\w-]{0,20}+)?@", "@", Shape.RANDOM),
    "password in a DSN": Secret(
        r"""(?: (?<!\w)\w{1,60}+:(?!//)(?=\S{1,100}?@(?:tcp|unix)\()
            | (?:oracle:\w{3,4}:|(?:sqlplus|expdp|impdp)[ ](?:-\w[ ])?) \w{1,60}+/
        ) (?P<it> [^\s@]{1,100}+ (?:@[^\s@]{1,100}+(?=@))? )""",
        "@tcp(|@unix(|oracle:|sqlplus|pdp ",
        Shape.WORD,
        is_literal=True,
    ),
    ".pgpass": Secret(
        r"""(?<![^\s"'])[\w.*-]{1,100}+ : (?:\d{4,5}|\*) (?::[A-Za-z_*][\w.@-]{0,60}+){2}
        : (?P<it>[^\s"']{1,100}+)""",
        "432:|433:|:*:",
        Shape.WORD,
        is_literal=True,
    ),
    ".netrc": Secret(
        r"login[ ]\S{1,60}+\s{1,20}+password[ ](?P<it>\S{1,99}+)(?=\n|\Z)",
        "login ",
        Shape.WORD,
        is_literal=True,
    ),
    "cookie": Secret(
        rf"""(?: (?i:cookie) {_CLOSE} [ ]?[:=,]? | -b(?<=[ ]-b) ) [ ]{{0,9}}+ \\?["']?
        (?P<it> [\w.-]{{1,60}}+=[^\s"';]++ (?:;[ ]?[\w.-]{{1,60}}+=[^\s"';]*+)*+ )""",
        "cookie| -b ",
        confirm=lambda it: bool(re.search(r"=(?=[^;]{0,60}[\dA-Z])[^;$<{\[]{6}", it)),
    ),
    "authorization": Secret(
        rf"""(?i: bearer | authorization {_CLOSE} [ ]?[:=,]? {_GAP} \\?["']? [a-z-]{{3,12}}+ )
        [ ]{{1,9}}+ (?P<it> [\w.~+/=:|-]{{8,}}+ )""",
        "bearer |authorization",
        Shape.CHOSEN,
    ),
    "signed authorization": Secret(
        r"(?i:authorization:[ ](?:digest|oauth|aws4-\S{1,20}))[ ](?P<it>\w++=[^\n]++)",
        "authorization: ",
    ),
    "password for a known command": Secret(
        rf"""(?: (?:mysql|mariadb|7z){_LATER}-p(?=[^\s-])
            | (?:sshpass|mongo(?:sh|dump|restore|export|import)?(?=[ ])|-keychain){_LATER}-p[ ]?
            | (?:docker|podman|registry|az|oc|cf)[ ]login{_LATER}-p[ ]
            | (?:sqlcmd|bcp(?=[ ])|mosquitto_|zip(?=[ ])){_LATER}-P[ ]?
            | redis-cli{_LATER}-a[ ] | ldap{_LATER}-w[ ]
            | openssl[ ]enc{_LATER}-k[ ] | ssh-keygen{_LATER}-N[ ]
            | htpasswd[ ]-\w{{0,5}}b\w{{0,5}}(?:[ ]\S{{1,99}}+){{1,2}}[ ]
            | (?:rabbitmqctl[ ](?:add_user|change_password)|net[ ]user(?=.{{1,99}}/add))
                [ ]\S{{1,60}}+[ ]
            | ConvertTo-SecureString[ ](?:-String[ ])?(?=["'])
            | (?i:identified[ ](?:with[ ]\w{{1,40}}+[ ])?by)[ ](?=["']|\w{{0,40}}\d)
        ) {_VALUE}""",
        "mysql|mariadb|7z a |7z x |sshpass|mongo|-keychain|sqlcmd|bcp |mosquitto_|zip |redis-cli"
        "|docker login|podman login|registry login|az login|oc login|cf login|ldap"
        "|openssl|ssh-keygen|htpasswd|rabbitmqctl|net user|-securestring|identified ",
        Shape.WORD,
        is_literal=True,
    ),
    "password after a user's flag": Secret(
        rf"""-(?<=[ ]-)(?:[uU]|-user(?:name)?)[ =]?[\w.@-]{{1,60}}+
        [ ]-[pPw][ ] (?!\d{{1,5}}\b) {_VALUE}  # not a port""",
        " -u| --user",
        Shape.CHOSEN,
    ),
    # Docker writes a user and a group in the same way, so a plain word counts only for curl.
    "user and password for curl": Secret(
        rf"curl{_LATER}-{_USER_AND_PASSWORD}", "curl ", Shape.WORD, is_literal=True
    ),
    "user and password in one flag": Secret(
        rf"-(?<=[ ]-){_USER_AND_PASSWORD}", " -", Shape.CHOSEN, is_literal=True
    ),
    "piped password": Secret(
        rf"""(?:echo|printf)[ ](?:-n[ ])? (?:["']?\w{{1,40}}+:)? {_VALUE} ["']? [ ]?\|[ ]?
        [^\n|]{{0,100}}?
        (?:password-stdin|sudo[ ]-S|chpasswd|--with-token|secret[ ](?:create|set))""",
        "-stdin|sudo -s|chpasswd|--with-token|secret ",
        Shape.WORD,
        is_literal=True,
    ),
    "password after a user, in a call": Secret(
        rf"""(?i: (?:auth(?!or)|credential|log_?in|sign_?in|jwt\.(?:sign|verify|..code))
                \w{{0,30}}+ (?:[ ]?[=:][ ]?)? [(\[]
            | (?:connect(?:ion)?|pdo|mysqli)\( {_ARGUMENT}
        ) {_ARGUMENT} (?P<it>{_QUOTED})""",
        "auth|credential|log_in|login|sign|jwt.|connect|pdo(|mysqli(",
        Shape.CHOSEN,
    ),
    "password after a user, in prose": Secret(
        rf"""(?i: cred(?:ential)?s | log[ ]?in | sign[ ]in
            | user(?:name)? (?: [ ]?/[ ]?pass(?:word)? | (?=[ ]\S{{1,60}}+[ ]pass[ ]) )
        )
        (?:[ ](?:for|to|on)(?:[ ][\w.-]{{1,40}}+){{1,3}}?)? (?::|[ ](?:is|are|with|as|using):?)? [ ]
        `?[\w.@-]{{1,60}}+`? (?:[ ]/[ ]|[/:](?!/)|,?[ ]pass[ ]) {_VALUE}""",
        "cred|login|log in|sign in|/pass| pass",
        Shape.CHOSEN,
    ),
    "password before its name": Secret(
        r"""(?<!\S)(?P<it>\S{6,100}+) [ ](?:is|as)[ ](?:the|my|our|your)[ ](?:\w{1,20}+[ ]){0,2}?
        pass(?:word|phrase)(?![ ](?!for|to|on|and|if|when|I)\w)""",
        " password| passphrase",
        Shape.CHOSEN,
    ),
    # Known by a name, which these follow. The first that finds a secret wins.
    "block": Secret(
        r"""["']?:[ ]++[|>][+-]?[ ]*+\r?\n (?P<indent>[ ]++)
        (?P<it> [^\n]{1,4000}+ (?:\n(?P=indent)(?![\w-]++:\s)[^\n]{1,4000}+){0,100}+ )""",
        is_literal=True,
    ),
    "assignment": Secret(
        rf"""{_CLOSE}
        (?: (?:[?]?:[ ]?|[ ]) [&\w.\[\]<>?]{{1,30}}+ (?=[ ]=[ ]["'`]) | \[\d*\] )?  # its type
        (?P<sign>
            {_GAP} (?: [:?]?=(?![=~])>? | :-(?=\S) | :(?!:) | ： | <-[ ] ) (?:\*\*(?=[ ]))? {_GAP}
        )
        (?:[bfru@\[](?=["']))? {_VALUE}"""
    ),
    "name and value": Secret(
        rf"""["'\\]{{0,2}}+ (?: [,\s]{{1,60}}+ | \s?\{{ [^{{}}]{{0,200}}? (?=default) )
        (?:type=\S{{1,20}}+[ ])? [\\"'-]{{0,2}}+ (?i:(?:parameter)?value|default|body) {_CLOSE}
        (?:[ ]{{0,20}}+[:=]|(?<=--value)|(?<=--body)) {_GAP} {_VALUE}""",
        is_literal=True,
    ),
    "element": Secret(
        r"""(?: ["']?(?:[ ][\w:]{1,20}+="[^"\n]{0,200}+")?> (?:\s{0,60}+<value>)?
            | </(?:key|name)>\s{0,60}+<(?:string|value)>
        ) (?:<!\[CDATA\[)? (?P<it>[^<\n\]]{1,300}+) (?=</|\]\]>)""",
        is_literal=True,
    ),
    "constant": Secret(
        rf"""(?<=[A-Z\d]{{2}}) ["'],[ ]? (?P<it>{_QUOTED}) (?=[ ]?\))""", is_literal=True
    ),
    "argument": Secret(
        rf"""(?: ["'] (?:\)\.\w{{1,20}}\(|,\s{{0,40}}+) | \([ ]?  # after the name, or its setter's
            | {_CLOSE} \)? [ ] (?:\|\||\?\?|\?:|or|[=!]==?) [ ]  # a fallback, or a comparison
            | {_CLOSE} [ ]?(?::?=|:)[ ]? (?:new[ ])? (?:\[\]byte|[\w.:]{{1,30}}+) \(  # a wrapper
        ) b? (?P<it>{_QUOTED})""",
        least=Shape.CHOSEN,
    ),
    "sentence": Secret(
        rf"""{_CLOSE} {_WHICH} (?:[ ](?:is|was|should[ ]be|will[ ]be)|['’]s)
        (?::|[ ](?:now|still|just))? (?:[ ](?:(?:re)?set|changed)[ ]to)? \s{{1,9}}+ {_VALUE}"""
    ),
    "label": Secret(
        rf"""{_CLOSE} (?:[ ]is[ ]generated)? {_WHICH}
        (?: :(?:[ ][\w ]{{1,30}}+:)?[ ]
            | :?[ ]*+\r?\n\s{{0,20}}+ (?!\*\*|[\w-]{{1,60}}+=[^=\s]) (?=\S{{1,300}}+(?:\s*\Z|\r?\n))
            | [ ]{{1,40}}+(?:\||[-–—→=]>?|to|ist|lautet|es|est|é)[ ]{{1,40}}+ | [是为は는][ :：]?
        ) {_VALUE}""",
        least=Shape.CHOSEN,
    ),
    # As in "the password for staging is", without a list of each language's prepositions.
    "sentence in another language": Secret(
        rf"""(?: (?:[ ]\w{{1,30}}+){{1,4}}? [ ](?:ist|lautet|es|est|é|è)
            | (?:[ ][^\W\x00-\x7f]{{1,30}}+){{1,4}}+ (?::|[ ][-–—])
        ) [ ] {_VALUE}""",
        least=Shape.CHOSEN,
    ),
    "flag or directive": Secret(
        rf"""(?P<space>[ \t]{{1,40}}+) (?:[057][ ])?  # a router's kind of encoding
        (?![\w-]{{0,40}}+=[^=\s]) {_VALUE}"""
    ),
}
