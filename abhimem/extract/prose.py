"""The sentences of a message that the person wrote themselves: no code, logs, quotes or pastes.

A transcript doesn't say what was pasted, so this is a heuristic. In doubt, it leaves text out.
"""

import itertools
import re
from collections.abc import Iterator

from abhimem.extract.machine_lines import is_machine_line

_GAP = "\0"  # stands where foreign text was; stored text never holds it
_BLOCK = re.compile(
    r"(`{3,9}|~{3,9}|\"\"\").*?(?:\1|\Z)|<!--.*?(?:-->|\Z)"
    r"|(?:^|(?<=:) )<([a-zA-Z][\w-]{0,40})(?: [^<>\n]{0,200})?>.*?(?:</\2>|\Z)"
    r"|<pasted_content.*?(?:</pasted_content[^>\n]{0,80}>|\Z)",
    re.DOTALL | re.MULTILINE,
)
_MAX_SENTENCES = 200
_IMAGE = re.compile(r"^(?: *\[Image #\d+\])+ *|(?: *\[Image #\d+\])+ *$", re.MULTILINE)
_ALL_PASTED = re.compile(r"\s*<pasted_content[^>\n]*>\s*([^\n]+)\s*</pasted_content[^>\n]*>\s*")
_FIRST_PERSON = re.compile(r"\b(?:i|my|me)\b(?![./])", re.IGNORECASE)
_HASH_NOTE = re.compile(r"\s*#(?![#!\d]) *([^\n]+)\s*")
_QUOTATION = re.compile(
    r"\"[^\"]{1,4000}+\"|“[^“”]{1,4000}+”|„[^„“”]{1,4000}+[“”]|«[^«»]{1,4000}+»|「[^「」]{1,4000}+」"
    r"|`[^`\n]{1,400}+`|(?<![\w'])'(?:[^'\n]|(?<=\w)'(?=\w)){1,1000}+'(?!\w)"
)
_FOREIGN = (
    r"this|paste|summari[sz]e|translate|proofread|rewrite|reword|found|forward|following|below|sent"
    r"|wrote|writes|says?|said|reads|printed|got this|getting this|this (?:is|was|came) (?:from|in)"
    r"|(?:look at|read|review|check|explain|about|from) th(?:is|e)|here'?s|here is|readme|e-?mail"
    r"|ticket|issue|comment|article|post|blog|docs?|page|logs?|output|error|slack|snippet|message"
)
_ANNOUNCES = re.compile(rf"\b(?:{_FOREIGN})\b", re.IGNORECASE)
_POINTS_AT_PASTE = re.compile(
    r"\b(?:paste|summari[sz]e|translate|proofread|following|below|(?:found|got|getting|sent|saw"
    r"|received|read|review|at|of|about)(?: me| us)? this(?! (?:bug|file|function|test|one"
    r"|code|repo|project|branch|pr)\b)|this (?:is|was|came) (?:from|in))\b",
    re.IGNORECASE,
)
_OWN_LIST = re.compile(
    r"\b(?:rules?|conventions?|remember|keep in mind|prefer\w*|note|fyi|context|background|things"
    r"|from now on|going forward|decisions?|decided|our|my|always|never)\b",
    re.IGNORECASE,
)
_INLINE_PASTE = re.compile(
    r"\b(?:says?|said|wrote|writes|reads|this|following|to (?:ai|llm)s?\b[\w ]{0,20}"
    r"|(?:summari[sz]e|translate|proofread|rewrite|from (?:the|a))\b[\w ]{0,40}): ",
    re.IGNORECASE,
)
_LETTERHEAD = re.compile(
    r"(?:(?:Hi|Hello|Hey|Dear) (?!Claude)[\w ]{1,30},"
    r"|[\w. ]{2,40} \[?\d\d?:\d\d(?: ?[AP]M)?\]?)\s*$"
    r"|\[\d\d?:\d\d(?: ?[AP]M)?\] "
)
# How a review starts when it is copied from a pull request or a review bot.
_REVIEW = re.compile(
    r"""\W*(?:
        comment\ on\ lines?\ \W?\d | (?:severity|priority|potential\ issue|nitpick)\W{0,3}(?::|$|\|)
        | \S+(?:\ \S+)?\ (?:commented|reviewed|requested\ changes|left\ a\ comment)
            (?:\W*$|\ (?:on\ \w+\ \d|yesterday|now|last\ |\d+\ \w+\ ago))
        | \S+\[bot\]
        | (?:code\ )?review(?:\ (?:summary|comments?|feedback))?(?:\ (?:from|by)\ \S+)?:?\W*$
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_POINTS_UP = re.compile(
    r"\s*(?:\^|(?:the )?above\b|(?:draft|write) (?:me )?a (?:reply|response)"
    r"|(?:summari[sz]e|translate|reply to) (?:that|the above))",
    re.IGNORECASE,
)
_AFTERWORD = re.compile(r"(?:also|btw|by the way|oh and|oh,? also)\b", re.IGNORECASE)
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+(?:\[[ x]\] )?")
_BREAK = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[dm]r)(?<!\bz\.b)(?<![ .!?])[.!?]++[)\]]?+(?= )"
    r"|[。！？]++|(?<=\w),?(?= (?:but |and )?(?:keep in mind|bear in mind|remember,? (?:that|we)"
    r"|fyi|for future reference|for the record)\b)|,(?= (?:and |but )?(?:btw|by the way"
    r"|from now on|going forward|(?:can|could) you) \w+ \w+| and (?:i"
    r"|we) (?:always|never|prefer) )",
    re.IGNORECASE,
)


def sentences(text: str) -> list[str]:
    return list(itertools.islice(itertools.chain.from_iterable(paragraphs(text)), _MAX_SENTENCES))


def paragraphs(text: str) -> list[list[str]]:
    """The person's sentences, line by line. Each is found in `text` just as it is."""
    masked = _BLOCK.sub(f"\n{_GAP}\n", _IMAGE.sub("\n", _unwrapped(text)))
    masked = _QUOTATION.sub(lambda quote: _GAP if _is_passage(quote[0]) else quote[0], masked)
    return [found for line in _own_lines(masked.splitlines()) if (found := split(line))]


def _unwrapped(text: str) -> str:
    """Two ways of typing that look like a paste: dictating, and the old `#` shortcut to memory."""
    dictated = _ALL_PASTED.fullmatch(text)
    if dictated and _FIRST_PERSON.search(dictated[1]):
        return dictated[1]
    return note[1] if (note := _HASH_NOTE.fullmatch(text)) else text


def split(line: str) -> list[str]:
    ends = [0, *(found.end() for found in _BREAK.finditer(line)), len(line)]
    pieces = (line[start:end].strip(" ,\t") for start, end in itertools.pairwise(ends))
    return [piece for piece in pieces if piece and _GAP not in piece]


def _is_passage(quotation: str) -> bool:
    # A short quote is a name or a value, and so is a command in backticks.
    long = len(quotation.split()) > (9 if quotation[0] == "`" else 4)
    return long or "\n" in quotation or (quotation[0] == "「" and len(quotation) > 14)


def _own_lines(lines: list[str]) -> Iterator[str]:
    pointers = [n for n, line in enumerate(lines) if n and _POINTS_UP.match(line)]
    lines = lines[pointers[-1] :] if pointers else lines
    last = max((n for n, line in enumerate(lines) if line.strip()), default=0)
    in_paste = in_output = after_colon = False
    for number, line in enumerate(lines):
        bullet = _BULLET.match(line)
        if not line.strip():
            in_output = False
        elif line.strip() == _GAP:
            in_paste = after_colon = False  # it was fenced or quoted, so its end is known
        elif _LETTERHEAD.match(line) or _REVIEW.match(line[:200]) or line.startswith("#"):
            # A document, whose paragraphs look like anyone's prose, or the person's own rules.
            in_paste = in_paste or not (line.startswith("#") and _OWN_LIST.search(line))
        elif is_machine_line(line):
            in_paste = in_paste and not line.startswith(("\t", " "))
            in_output, after_colon = True, False
        elif number == last and _AFTERWORD.match(line):
            yield line
        elif in_output and (number < last or re.match(r"\s|\w+:|[A-Z].*\.$", line)):
            continue
        elif not in_paste and (bullet or not after_colon):
            own = _before_inline_paste(line)
            yield own[bullet.end() :] if bullet else own
            ending = re.split(r"[.!?] ", line.rstrip()[-200:])[-1]
            introduces = ending.endswith((":", "：")) and not _OWN_LIST.search(ending)
            after_colon = after_colon or introduces
            in_paste = bool(
                own != line
                or _POINTS_AT_PASTE.search(line.rstrip()[-200:])
                or (introduces and _ANNOUNCES.search(ending))
            )


def _before_inline_paste(line: str) -> str:
    found = _INLINE_PASTE.search(line)
    if not found or _OWN_LIST.search(line, max(0, found.start() - 30), found.end()):
        return line
    return line[: found.start()] + _GAP
