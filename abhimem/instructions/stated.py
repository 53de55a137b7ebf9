"""What a Markdown file of instructions states, a line for each. The hook can import no parser."""

from __future__ import annotations

import itertools
import zlib

from abhimem.core.light import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Not compiled here: most hooks never need them.
_FRONT_MATTER = r"(?s)\A---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)"
_NOT_PROSE = r"(?ms)^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)|^[ \t]*<!--.*?(?:-->|\Z)"
_ITEM = r"(?:[-*+•]|\d{1,3}[.)])\s+(?:\[.\]\s+)?"
_BAN = r"""(?ix) ❌ | 🚫 | \b(?: do\ ?n[o'’]?ts? | (?:must|should|ca)n['’]t | cannot | never
    | avoid | not | forbidden | banned | prohibited | anti-?patterns? )\b"""
_ORDER = r"(?i)✅|\b(?:always|do'?s|do(?! ?not)(?=\W+(?:and|/|&|do)))\b"
# Under such a heading, or after such a label, a line may be no rule,
_DISOWNED = r"""(?ix)\b(?: old | former\w* | previous\w* | legacy | deprecated | obsolete | outdated
    | histor\w+ | archived? | retired | superseded | abandoned | rejected | failed | no\ longer
    | examples? | bad | wrong | incorrect | mistakes? | pitfalls? | todo | ideas? | proposed
    | planned | future | (?:did|does|was|were|is|are)\ ?n[o'’]t )\b"""
# or a rule for one case. To say whom the file is for is no such limit.
_CONDITION = r"""(?ix)\b(?: if | unless | except | only | when | before | after
    | for(?!\ (?:the\ |all\ |this\ )?(?:claude|ai|codex|agents?|assistants?|llms?|contributors
        |developers|everyone|team|project|repo\w*)\b) )\b"""
_LINK = r"\[([^\]\n]*)\]\([^)\s]*\)"
_EMPHASIS = r"(?i)^(?:important|critical|note|rule|warning|remember|mandatory)\W*[:!-]\s+"
_SENTENCE_END = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])"
_TAKES_BACK = r"(?i)(?:except|unless|but|however|this (?:no longer|only)|not any ?more)\b"
_LONGEST = 2000
_IDLE = "in this repo|in this repository|in this project|for this project|the|we|always|please"
_SAME = [(f" {words} ", " ") for words in _IDLE.split("|")]
_SAME += [(f" {ban} ", " not ") for ban in ("never", "don't", "do not")]


def front_matter(text: str) -> tuple[str, str]:
    """It, and the rest."""
    front = re.match(_FRONT_MATTER, text)
    return (front[1] or "", text[front.end() :]) if front else ("", text)


def prose_of(body: str) -> str:
    """Without code blocks and comments."""
    return re.sub(_NOT_PROSE, "", body)


def of(prose: str) -> list[str]:
    """Each item, paragraph and sentence that holds as it stands.

    >>> of("## Never\\n- Use npm\\n## Old setup\\n- Use yarn")
    ['Never Use npm']
    """
    found = []
    blocks = [*_blocks(prose), ([], "")]
    for (labels, block), (_, next_block) in itertools.pairwise(blocks):
        text = re.sub(_EMPHASIS, "", re.sub(r"\*\*|<!--.*?-->", "", block[:_LONGEST])).strip()
        label, colon, _ = text[:40].partition(": ")
        if "~~" in text or any(map(_is_unsure, labels)) or re.match(_TAKES_BACK, next_block):
            continue
        if colon and _is_unsure(label):
            found += [text] if not re.search(_DISOWNED, label) else []
            continue
        sentences = [one for one in re.split(_SENTENCE_END, text) if one]
        following = [*sentences[1:], ""]
        whole = [
            a for a, b in zip(sentences, following, strict=False) if not re.match(_TAKES_BACK, b)
        ]
        bans = [one for one in (*labels, text[:1]) if re.search(_BAN, one)]
        if bans and not re.search(_BAN, text[1:] if text[:1] in bans else text):
            is_plain = not any(re.search(_ORDER, one) for one in (*bans, text))
            found += [f"Never {one.lstrip('❌🚫 ')}" for one in whole[:1] if is_plain]
        else:
            found += [text, *whole, re.sub(_LINK, r"\1", text)]
    return list(dict.fromkeys(filter(None, found)))


def key(text: str) -> str:
    """The same for two texts that differ only in case, punctuation, emphasis or idle words.

    >>> key("In this repo, we use `pnpm`, **never** npm.") == key("use pnpm, not npm")
    True
    >>> key("Use pnpm, never npm") == key("Use npm, never pnpm")
    False
    >>> key("Caf\u00e9") == key("Cafe\u0301")
    True
    """
    if not text.isascii():
        from unicodedata import normalize

        text = normalize("NFC", text)
    text = re.sub(_EMPHASIS, "", text)
    words = text.casefold().replace("’", "'").replace("`", "").replace("**", "").split()
    bare = (word.lstrip("(\"'“✅").rstrip(".,;:!)\"'”。") for word in words)
    plain = f" {' '.join(filter(None, bare))} "
    for said, meant in _SAME:
        plain = plain.replace(said, meant)
    data = plain.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def _is_unsure(label: str) -> bool:
    return bool(re.search(_DISOWNED, label) or re.search(_CONDITION, label))


def _blocks(prose: str) -> Iterator[tuple[list[str], str]]:
    """Each paragraph, item or row, with the headings, lead-in and items that it stands under."""
    above: list[tuple[int, str]] = []  # by depth: headings, then a lead-in, then items
    lead_in, items = 10, 20
    for number, (kind, indent, text) in enumerate(_parts(prose)):
        if kind == "heading":
            # The title says whom the file is for, and nothing of any one line.
            above = [one for one in above if one[0] < indent]
            is_title = indent == 1 and not number and not re.match(_DISOWNED, text)
            above += [(indent, text)] if not is_title or re.match(_BAN, text) else []
            continue
        if indent >= 4 and kind == "text" and all(depth < items for depth, _ in above):
            continue  # code
        depth = items + indent if kind == "item" or indent else lead_in
        above = [one for one in above if one[0] < depth]
        yield [label for _, label in above], text
        if kind == "item" or text.rstrip("*").endswith(":") or text.endswith("**"):
            above.append((depth, text))


def _parts(prose: str) -> list[tuple[str, int, str]]:
    """Each block's kind, its indent or level, and its text on one line."""
    parts: list[tuple[str, int, str]] = []
    is_open = False
    for raw in prose.expandtabs(4).splitlines():
        line, indent = raw.strip().lstrip("> "), len(raw) - len(raw.lstrip())
        was_open, is_open = is_open, False
        if not line.strip("-=|:*_ "):
            if was_open and parts[-1][0] == "text" and line[:3] in ("===", "---"):
                parts[-1] = "heading", 1 if line[0] == "=" else 2, parts[-1][2]
            elif "|" in line and parts:  # the row above names the columns
                parts[-1] = "text", 0, parts[-1][2] + ":"
        elif heading := re.match(r"(#{1,6})\s+(.*)", line):
            parts.append(("heading", len(heading[1]), heading[2]))
        elif line.startswith("|"):
            parts.append(("item", 0, ": ".join(map(str.strip, line.strip("|").split("|")))))
        elif was_open and not re.match(_ITEM, line) and not line.startswith(("**", "❌", "✅")):
            kind, depth, text = parts[-1]
            parts[-1], is_open = (kind, depth, f"{text[:_LONGEST]} {line}"), True
            # People also write a rule a line, with no bullet and no full stop.
            if line[0].isupper() and text[-1] not in ",;" and len(text) < 60:
                parts[-1:] = [
                    (kind, depth, text),
                    ("item" if text[-1] == ":" else kind, depth, line),
                ]
        else:
            item = re.match(_ITEM, line)
            parts.append(("item", indent, line[item.end() :]) if item else ("text", indent, line))
            is_open = True
    return parts
