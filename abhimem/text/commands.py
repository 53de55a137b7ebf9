"""A shell command without the texts that it carries. Not by a parser: it may well be broken."""

import re

_LEFT_OUT = "…"
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<(?!<)(-?)[ \t]*(?:(['"])(.+?)\2|\\?([^\W\d][\w.-]*))""")
_QUOTED = r"""(?:'[^']*+'|"(?:[^"\\]|\\.)*+")"""
WORD = rf"""(?:{_QUOTED}|[^\s;&|<>'"])++"""
_WRITES_A_FILE = re.compile(r">[ ]*+(?![&>]|/dev/)|\|[ ]*+(?:sudo )?(?:tee|base64)\b")
_CONTENTS = re.compile(
    rf"""(?<!\S)\#[^\n]* | \\.
        | (?P<prints> \b(?:echo|printf) ) (?: [ ]++ (?!\d>) {WORD} )++
        | (?P<string> <<<[ ]*+ ) {WORD}
        | {_QUOTED}""",
    re.VERBOSE | re.DOTALL,
)
# Of a commit's message, the first line stays.
_COMMIT_MESSAGE = re.compile(
    r"""(\bgit\ commit\b[^\n"]{0,80}?) \ -m\ "\$\(cat\ <<-?['"]?(\w+)['"]?\n
    \s*([^\n"]{1,200}) (?s:.{0,5000}?) \n\s*\2\s*\)["]""",
    re.VERBOSE,
)
_ONLY_LOOKS = re.compile(
    r"(?:cd [^;&]+(?:&&|;) *)?(?:ls|cat(?! *[<>])|grep|rg|find|head|tail|sed -n|wc|echo|pwd|which"
    r"|tree|git (?:status|diff|log|show|branch|blame))\b"
)


def only_looks(command: str) -> bool:
    return bool(_ONLY_LOOKS.match(command))


def without_contents(command: str) -> str:
    """Here-documents go, as do quoted texts of several lines, and what may be printed into a file.

    >>> without_contents("cat > a <<'EOF'\\nsecret\\nEOF\\necho 'text' >> b && make")
    "cat > a <<'EOF'\\n…\\nEOF\\necho … >> b && make"
    """
    command = _without_here_documents(_COMMIT_MESSAGE.sub(r'\1 -m "\3"', command))
    writes = _WRITES_A_FILE.search(re.sub(_QUOTED, "", command))

    def shortened(found: re.Match[str]) -> str:
        if found["prints"] and (writes or "\n" in found[0]):
            return f"{found['prints']} {_LEFT_OUT}"
        if found["string"]:
            return found["string"] + _LEFT_OUT
        is_long_text = found[0][0] in "'\"" and "\n" in found[0]
        return found[0][0] + _LEFT_OUT + found[0][0] if is_long_text else found[0]

    return _CONTENTS.sub(shortened, command)


def _without_here_documents(command: str) -> str:
    lines, kept, at = command.splitlines(), [], 0
    while at < len(lines):
        kept.append(line := lines[at])
        at += 1
        for mark in _HERE_DOCUMENT.finditer(line):
            word, indent = mark[3] or mark[4], "\t" if mark[1] else ""
            ends = (n for n in range(at, len(lines)) if lines[n].lstrip(indent) == word)
            if (end := next(ends, None)) is not None:
                kept, at = [*kept, _LEFT_OUT, word], end + 1
            elif "<<" in re.sub(_QUOTED, "", line):  # it was never closed
                return "\n".join(kept)
    return "\n".join(kept)
