"""Lines that a program printed, known by their shape. A test runs each example."""

import re
from typing import NamedTuple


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
