"""A shell command without the texts that it carries. Not by a parser: it may well be broken."""

import re

_LEFT_OUT = "…"
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<(?!<)-?[ \t]*(?:(['"])(.+?)\1|\\?([^\W\d][\w.-]*))""")
_QUOTED = r"""(?:'[^']*+'|"(?:[^"\\]|\\.)*+")"""
_WORD = rf"""(?:{_QUOTED}|[^\s;&|<>'"])++"""
_CONTENTS = re.compile(
    rf"""(?P<before> \b(?:echo|printf)[ ] ) (?: {_WORD} [ ]*+ )++
            (?= >>?[ ]*+(?!&|/dev/) | \|[ ]*+(?:sudo[ ])?(?:tee|base64)\b )
        | (?P<string> <<<[ ]*+ ) {_WORD}
        | {_QUOTED}""",
    re.VERBOSE | re.DOTALL,
)


def without_contents(command: str) -> str:
    """Here-documents go, as do what is printed into a file and quoted texts of several lines.

    >>> without_contents("cat > a <<'EOF'\\nsecret\\nEOF\\necho 'text' >> b && echo done")
    "cat > a <<'EOF'\\n…\\nEOF\\necho … >> b && echo done"
    """
    kept: list[str] = []
    awaited: list[str] = []
    for line in command.splitlines():
        if not awaited:
            kept.append(line)
            awaited = [found[2] or found[3] for found in _HERE_DOCUMENT.finditer(line)]
        elif line.strip() == awaited[0]:
            kept += [_LEFT_OUT, awaited.pop(0)]
    return _CONTENTS.sub(_shortened, "\n".join(kept))


def _shortened(found: re.Match[str]) -> str:
    if start := found["before"] or found["string"]:
        return f"{start}{_LEFT_OUT} " if found["before"] else start + _LEFT_OUT
    return found[0][0] + _LEFT_OUT + found[0][0] if "\n" in found[0] else found[0]
