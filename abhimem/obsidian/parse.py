"""Markdown notes, as people save them, into one memory for each list item or paragraph."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from abhimem.core import outside
from abhimem.core.errors import BadInput
from abhimem.core.records import MAX_FACT_CHARS, MAX_NOTE_BYTES
from abhimem.privacy.redact import redact
from abhimem.text import words

_FRONT_MATTER = re.compile(r"---[ \t]*\n(?P<keys>.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.M)
_LINK = re.compile(r"(!?)\[\[([^\[\]|\n]{1,300})(?:\|([^\[\]\n]{1,300}))?\]\]")
_CHECKBOX = re.compile(r"^\[(.)\](?:\s+|$)")
_COMMENT = re.compile(r"%%(?:(?!%%).){0,5000}+%%|<!--(?:(?!-->|<!--).){0,5000}+-->", re.DOTALL)
_NOT_TEXT = re.compile(r"^\[!\w+\][+-]?| \^[\w-]+$")


@dataclass(frozen=True)
class Note:
    memories: list[str]
    category: str | None
    project: str | None


def read(path: Path) -> Note:
    """Raises BadInput with the cause, without the file's name."""
    if path.name.endswith(".icloud"):
        raise BadInput("it is an iCloud placeholder. Download it first, in Finder")
    with path.open("rb") as file:
        data = file.read(MAX_NOTE_BYTES + 1)
    if len(data) > MAX_NOTE_BYTES:
        raise BadInput(f"it is over {MAX_NOTE_BYTES >> 20} MB. Split it into smaller notes")
    text = outside.as_saved(data).rstrip("\x1a")
    if re.search(r"[\x00-\x08\x0e-\x19]", text):
        raise BadInput("it is a binary file, not text. Save it as Markdown")
    keys, body = _split(text.replace("\xa0", " ").lstrip())
    # Before it is cut up: a key or a private passage may span paragraphs.
    body = _COMMENT.sub("", body)
    # And again after: a heading may be all that tells that its item is a secret.
    memories = map(redact, _memories(redact(body)))
    found = (piece for memory in memories for piece in _within_limit(memory))
    category = keys.get("category")
    return Note(list(dict.fromkeys(found)), category and category.lower(), keys.get("project"))


def _split(text: str) -> tuple[dict[str, str], str]:
    import yaml

    front = _FRONT_MATTER.match(text)
    if not front:
        if re.match(r"---[ \t]*\n\s*[\w-]+:", text):
            raise BadInput("its front matter is never closed. Add a line of --- after it")
        bare = re.match(r"category:[ \t]*(\w+)[ \t]*\n", text, re.I)  # as the original had it
        return ({"category": bare[1]}, text[bare.end() :]) if bare else ({}, text)
    try:
        # The base loader keeps every value as text: `no` is not False.
        loaded = yaml.load(front["keys"][:20_000], yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError):
        loaded = None
    if not isinstance(loaded, dict):
        raise BadInput("its front matter is not valid YAML. Write one `key: value` a line")
    keys = {}
    for key, value in loaded.items():
        if key.lower() in ("category", "project"):
            for _ in range(2):  # Obsidian saves a list, and YAML reads [[link]] as two
                value = value[0] if isinstance(value, list) and len(value) == 1 else value
            if not isinstance(value, str):
                raise BadInput(f"{key} in its front matter must be one value")
            keys[key.lower()] = _plain(value)
    return keys, text[front.end() :]


def _memories(body: str) -> Iterator[str]:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable(["table", "code", "reference"]).disable("inline")
    tokens = parser.parse(re.sub(r"(?m)^([ \t]*)• ", r"\1- ", body))
    heading = ""
    parents: dict[int, str] = {}  # by depth: the items that the current one is nested in
    for opening, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence":
            yield ": ".join(filter(None, (heading, token.content.strip())))
        if token.type != "inline" or opening is None:
            continue
        box = _CHECKBOX.match(token.content)
        text = _plain(token.content[box.end() :] if box else token.content)
        parents = {level: parent for level, parent in parents.items() if level < token.level}
        if opening.type == "heading_open":
            heading = text.rstrip(":")[:200]
        elif words.words(text):
            done = " (done)" if box and box[1] in "xX" else ""
            yield ": ".join(filter(None, (heading, *parents.values(), text))) + done
            if token.level > 1 and len(text) <= 80:
                parents[token.level] = text.rstrip(":.")


def _plain(text: str) -> str:
    text = _LINK.sub(lambda link: "" if link[1] else link[3] or link[2], _NOT_TEXT.sub("", text))
    return " ".join(text.split())


def _within_limit(memory: str) -> Iterator[str]:
    if len(memory) <= MAX_FACT_CHARS:
        yield from filter(None, [memory])
    else:
        yield from (piece.strip() for piece in words.chunks(memory, MAX_FACT_CHARS // 4))
