"""Telling the lines that a person typed from those that they pasted with no fence or quotes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from abhimem.core.records import Message
from abhimem.text.cues import cue

CUT = "\0"  # stands where someone else's text was; stored text never holds it
_LINE_END = 200  # in characters: where a line announces what follows it
# Before a colon, these announce a paste.
_NAMES_A_SOURCE = cue(r"""\b(?:
    this | paste | summari[sz]e | translate | proofread | rewrite | reword | found | forward
    | following | below | sent | wrote | writes | says? | said | reads | printed
    | got\ this | getting\ this | this\ (?:is|was|came)\ (?:from|in)
    | (?:look\ at|read|review|check|explain|about|from)\ th(?:is|e) | here'?s | here\ is
    | readme | e-?mail | ticket | issue | comment | article | post | blog | docs? | page
    | logs? | output | error | slack | snippet | message
)\b""")
# These do so even with no colon.
_ANNOUNCES_PASTE = cue(r"""\b(?:
    paste | summari[sz]e | translate | proofread | following | below
    | (?:found|got|getting|sent|saw|received|read|review|at|of|about) (?:\ me|\ us)? \ this
        (?!\ (?:bug|file|function|test|one|code|repo|project|branch|pr)\b)
    | this\ (?:is|was|came)\ (?:from|in)
    | (?:here'?s|here\ is|from)\ (?:its|their|the)\ (?:\S+\ )?(?:readme|docs|guide|issue|wiki)\W*$
)\b""")
# A heading or a colon with one of these is followed by the person's own words.
_OWN_LIST = cue(r"""\b(?:
    rules? | conventions? | remember | memori[sz]e | memory | keep\ in\ mind | prefer\w*
    | note | fyi | context | background | things | from\ now\ on | going\ forward
    | decisions? | decided | our | my | always | never
)\b""")
# The rest of the same line is pasted.
_INLINE_PASTE = cue(r"""\b(?:
    says? | said | wrote | writes | reads | this | following
    | to\ (?:ai|llm)s?\b [\w ]{0,20}  # "a note to AIs that read this:"
    | (?:summari[sz]e|translate|proofread|rewrite|from\ (?:the|a))\b [\w ]{0,40}
):[ ]""")
_LETTER_OR_CHAT = re.compile(
    r"""(?:
        (?:Hi|Hello|Hey|Dear)\ (?!Claude)[\w ]{1,30},
        | [\w. ]{2,40}\ \[?\d\d?:\d\d(?:\ ?[AP]M)?\]?  # a name and a time
    ) \s*$
    | \[\d\d?:\d\d(?:\ ?[AP]M)?\][ ]""",
    re.VERBOSE,
)
# How a review starts when it is copied from a pull request or a review bot.
_REVIEW = cue(r"""\W*(?:
    comment\ on\ lines?\ \W?\d
    | (?:severity|priority|potential\ issue|nitpick)\W{0,3}(?::|$|\|)
    | \S+(?:\ \S+)?\ (?:commented|reviewed|requested\ changes|left\ a\ comment)
        (?:\W*$|\ (?:on\ \w+\ \d|yesterday|now|last\ |\d+\ \w+\ ago))
    | \S+\[bot\]
    | (?:code\ )?review(?:\ (?:summary|comments?|feedback))?(?:\ (?:from|by)\ \S+)?:?\W*$
)""")
# All that came before this line was pasted.
_REFERS_TO_ABOVE = cue(r"""\s*(?:
    \^ | (?:the\ )?above\b
    | (?:draft|write)\ (?:me\ )?a\ (?:reply|response)
    | (?:summari[sz]e|translate|reply\ to)\ (?:that|the\ above)
)""")
_AFTERTHOUGHT = cue(r"(?:also|btw|by\ the\ way|oh\ and|oh,?\ also)\b")
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+(?:\[[ x]\] )?")
_LIKE_OUTPUT = re.compile(r"\s|\w+:|[A-Z].*\.$")


def own_lines(lines: list[str]) -> Iterator[str]:
    """The typed lines, without their bullets. One ends in `CUT` if its end was pasted."""
    starts = [n for n, line in enumerate(lines) if _REFERS_TO_ABOVE.match(line)]
    lines = lines[max(starts, default=0) :]
    last = max((n for n, line in enumerate(lines) if line.strip()), default=0)
    in_paste = False  # a document, which may run to the end of the message
    in_output = False  # a program's, which runs to the next blank line
    after_colon = False  # only a list's items are then the person's own
    for number, line in enumerate(lines):
        bullet = _BULLET.match(line)
        if not line.strip():
            in_output = False
        elif line.strip() == CUT:
            in_paste = after_colon = False  # it was fenced or quoted, so its end is known
        elif line.startswith("#"):
            in_paste = in_paste or not _OWN_LIST.search(line)
        elif _LETTER_OR_CHAT.match(line) or _REVIEW.match(line[:200]):
            in_paste = True
        elif is_machine_line(line):
            in_paste = in_paste and not line.startswith(("\t", " "))
            in_output, after_colon = True, False
        elif number == last and _AFTERTHOUGHT.match(line):
            yield line
        elif in_output and (number < last or _LIKE_OUTPUT.match(line)):
            continue
        elif not in_paste and (bullet or not after_colon):
            own = _before_inline_paste(line)
            yield own[bullet.end() :] if bullet else own
            end = line.rstrip()[-_LINE_END:]
            in_paste = own != line or bool(_ANNOUNCES_PASTE.search(end))
            last_sentence = re.split(r"[.!?] ", end)[-1]
            if last_sentence.endswith((":", "：")) and not _OWN_LIST.search(last_sentence):
                after_colon = True
                in_paste = in_paste or bool(_NAMES_A_SOURCE.search(last_sentence))


def _before_inline_paste(line: str) -> str:
    found = _INLINE_PASTE.search(line)
    if not found or _OWN_LIST.search(line, max(0, found.start() - 30), found.end()):
        return line
    return line[: found.start()] + CUT


# --- Lines that a program printed, known by their shape. A test runs each example.


class Shape(NamedTuple):
    name: str
    pattern: str  # matched at the start of the line, after up to three spaces
    example: str


SHAPES = [
    Shape("quoted, a diff or a table", r"[>%|{}]|\+(?!1\b)|@@|-->|\d+ +\|", "| name | size |"),
    Shape("a comment or a heading", r"#{1,6} |//|/\*", "// never call this twice"),
    Shape("a lone mention", r"@\S+$", "@src/app.ts"),
    Shape("drawn or ticked", r"[\u2300-\u27bf]", "└── assets always go here"),
    Shape(
        "a shell prompt",
        r"""(?x: \$
            | (?:\(\S+\)\ )? [\w.-]+@[\w.-]+ (?:[:~]\S*|\ \S+\ ?) [$#%>]  # user@host
            | (?:PS\ )?[A-Z]:\\[^>]*>  # Windows
        )""",
        "(env) dev@box:~/shop$ make always",
    ),
    Shape("a tag in brackets", r"\[(?![ x]\] )", "[  812.0042] usb 1-1: never configured"),
    Shape(
        "a time",
        r"""(?x: \d{4}[-/]\d\d[-/]\d\d[T ]\d
            | (?:[A-Z][a-z]{2}\ +\d\d?\ )? \d\d:\d\d:\d\d  # syslog
            | [IWEF]\d{4}\ \d  # glog
        )""",
        "Mar  3 10:01:02 box cron: we always retry",
    ),
    Shape(
        "a log level",
        r"""(?x: (?:WARN(?:ING)?|ERROR|INFO|DEBUG|FATAL|HINT|DETAIL|FAIL(?:ED)?|PASS(?:ED)?)\b
            | (?:npm|yarn|pnpm)\ (?:WARN|ERR|error|warn|notice)
            | E\ {2,}\S  # pytest
            | (?i:error|warning|fatal|hint|help|panic|remote|caused\ by) (?:\[\w+\]|\ [A-Z]+\d+)? :
        )""",
        "npm WARN never use this version",
    ),
    Shape(
        "an exception",
        r"""(?x: (?:Uncaught\ (?:\(in\ promise\)\ )?)? [\w.]{0,80}(?:Error|Exception|Warning)[:\s]
            | Traceback | Exception\ in\ thread | thread\ '.{0,80}'\ panicked | goroutine\ \d
        )""",
        "Uncaught TypeError: keys must always be strings",
    ),
    Shape(
        "a stack frame",
        r"""(?x: at\ (?:async\ |new\ )?\S+ (?:[(:]|\ \(.*[:)]\d*\)?$)  # Node, Java
            | File\ "  # Python
            | \#\d+\ +(?:0x|\S+[(/])  # gdb, PHP
            | \S{1,100}\ ?@\ ?\S+:\d+  # a browser
            | .{0,200}\b0x[\da-f]{6} | \S+\+0x  # an address
        )""",
        "at async Router.handle (node:internal/router:12:3)",
    ),
    Shape(
        "a place in a file",
        r"""(?x: \S{1,200} (?::\d+[:\s]|\(\d+,\d+\):)
            | \d+:\d+\ +(?:error|warning)  # ESLint
            | =\ (?:note|help):  # rustc
            | \S{1,200}:\ (?:error|warning|note|\*\*\*)\b
        )""",
        "src/a.ts(3,9): error TS2532: Object is never defined.",
    ),
    Shape("a header", r"(?i:from|subject|user|human|assistant|system):", "Subject: our rules"),
    Shape(
        "code",
        r"""(?x: (?:def|class|import|const|let|var|func|fn)\ [\w{].{0,200}[=({:;]
            | [\w.]{1,60}\ ?=\ ?\S+$  # an assignment
            | .{0,400}[{}]\s*$
            | (?!(?:[A-Za-z',]+\ ){6}) .{0,400};\s*$  # but a sentence may end in a slip of the hand
        )""",
        "const always = true",
    ),
]
_INDENTED = r"(?:\t| {4})(?! *[-*•] )"
_ANY = re.compile(rf"{_INDENTED}|\s{{0,3}}(?:{'|'.join(shape.pattern for shape in SHAPES)})")


def is_machine_line(line: str) -> bool:
    """An indented line counts too, unless it is a list's item."""
    return bool(_ANY.match(line))


# --- Telling a pasted log from something that was said.

_FEWEST_LINES, _READ_CHARS = 3, 3000


def is_log(message: Message) -> bool:
    """Whether it is a prompt in which most lines are a program's."""
    if message.role != "user":
        return False
    lines = [line for line in message.text[:_READ_CHARS].splitlines() if line.strip()]
    return sum(map(is_machine_line, lines)) >= max(_FEWEST_LINES, len(lines) / 2)
