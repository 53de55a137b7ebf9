"""Telling the lines that a person typed from those that they pasted with no fence or quotes."""

import re
from collections.abc import Iterator

from abhimem.extract.machine_lines import is_machine_line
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
