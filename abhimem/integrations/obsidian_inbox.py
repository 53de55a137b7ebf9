"""Taking in the notes of the vault's inbox, and moving them aside once they are in."""

import difflib
import itertools
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from abhimem.briefing import publish
from abhimem.capture import source_file
from abhimem.core import embedder, failures, logs, outside, processes
from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.core.outside import Unreadable
from abhimem.core.records import (
    MAX_FACT_CHARS,
    MAX_NOTE_BYTES,
    Fact,
    Tally,
    check_category,
    digest,
    now_ms,
)
from abhimem.facts import facts, reconcile, remember
from abhimem.integrations import obsidian
from abhimem.privacy.redact import redact
from abhimem.projects import lookup
from abhimem.text import words

# --- Markdown notes, as people save them, into one memory for each list item or paragraph.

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


def read_note(path: Path) -> Note:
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


# --- Taking in the notes of the vault's inbox, and moving them aside once they are in.

PROCESSED = "processed"
_BATCH = 32  # in one transaction, so that a long note never locks other writers out
_SITTING_MS = 3_600_000
_SECONDS_TO_LIST = 10
_MOST_DRAFTS = 10
_ALIKE_AS_A_TYPO, _COMPARED_CHARS = 0.85, 300
_LATER_DRAFT = "a later draft in the same note"


def from_inbox(context: Context, quiet_seconds: float = 0) -> tuple[Tally, bool]:
    """Returns what was done, and whether a note changed within `quiet_seconds`, and so waits."""
    inbox = _Inbox(context)
    with processes.locked(context.profile, "inbox"):
        tally, changing = inbox.take_in(quiet_seconds)
    failures.report_first(context.profile, "inbox", tally.problems)
    tally.warnings += publish.changes(context)
    return tally, changing


class _Inbox:
    def __init__(self, context: Context) -> None:
        self._context, self._db, self._embedder = context, context.db, context.embedder
        self._folder = obsidian.inbox_path(context.settings)

    def take_in(self, quiet_seconds: float) -> tuple[Tally, bool]:
        tally, changing = Tally(), False
        try:
            found = outside.call(self._folder, lambda: list(self._notes()), _SECONDS_TO_LIST)
        except Unreadable as error:
            return Tally(problems=[str(error)]), False
        for note in found:
            try:
                changing |= not self._take(note, quiet_seconds, tally)
            except FileNotFoundError:
                continue  # moved or deleted meanwhile
            except BadInput as error:
                tally.problems.append(f"{note} stays where it is: {str(error).rstrip('.')}.")
            except OSError as error:
                tally.problems.append(logs.describe(error))
        return tally, changing

    def _notes(self) -> Iterator[Path]:
        """The processed ones too. Editors' hidden and temporary files are not notes."""
        for parent, folders, names in outside.walk(self._folder):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(names):
                is_note = name.lower().endswith(".md") and not name.startswith((".", "~$"))
                if (is_note or name.lower().endswith(".md.icloud")) and Path(
                    parent, name
                ).is_file():
                    yield Path(parent, name)

    def _take(self, note: Path, quiet_seconds: float, tally: Tally) -> bool:
        """False if the note has yet to stop changing."""
        signature, known = source_file.signature(note), {}
        # An editor follows its open file into processed/, and the typing goes on there.
        if processed := note.relative_to(self._folder).parts[0].lower() == PROCESSED:
            states = (source_file.cursor(self._db, name) for name in _names(note, note))
            known = next(filter(None, states), {})
            if known.get("signature", signature) == signature:
                return True
        if outside.is_placeholder(note):
            raise BadInput("it is an iCloud placeholder. Download it first, in Finder")
        if 0 <= time.time() - note.stat().st_mtime < quiet_seconds:
            return False
        outside.check(note)
        content = read_note(note)
        if not content.memories and not processed:
            raise BadInput("it holds no text yet")
        source = known.get("source") or f"obsidian:{note.name}".encode(errors="replace").decode()
        self._store(content, source, known, tally)
        if source_file.signature(note) != signature:
            return False
        items = sorted({*known.get("items", ()), *map(digest, content.memories)})
        self._put_away(note, {"signature": signature, "source": source, "items": items}, processed)
        tally.files += 1
        return True

    def _store(self, note: Note, source: str, known: dict[str, Any], tally: Tally) -> None:
        category = check_category(note.category or "general")
        project = None
        if note.project and note.project.lower() != "everywhere":
            project = lookup.destination(self._context, note.project, name_first=True)
        listed, seen = set(note.memories), set(known.get("items", ()))
        earlier = [
            fact for fact in facts.from_source(self._db, source, project) if fact.status == "live"
        ]
        siblings = {fact.id for fact in earlier if fact.text in listed}
        seen |= {digest(fact.text) for fact in earlier}
        # A new note of the same name may be the old one, saved again by an editor that had it open.
        gone = [f for f in earlier if f.text not in listed and not f.changed_by_hand]
        gone = [f for f in gone if known or f.said_at > now_ms() - _SITTING_MS][-_MOST_DRAFTS:]
        fresh = [text for text in note.memories if digest(text) not in seen]
        for batch in (fresh[start : start + _BATCH] for start in range(0, len(fresh), _BATCH)):
            vectors, warnings = embedder.embed_if_possible(self._embedder, batch)
            if warnings:
                self._embedder = None  # or each batch would wait for it
                tally.warnings += warnings
            with self._db.writing():
                for text, pieces in zip(batch, vectors, strict=True):
                    drafts = [fact for fact in gone if _is_draft(fact, text, same_note=bool(known))]
                    for draft in drafts:
                        facts.replace(self._db, draft, None, _LATER_DRAFT)
                    said = remember.statement(text, category, source, project)
                    fact = reconcile.file(self._db, self._context.settings, said, pieces)
                    if fact and fact.outcome != "duplicate":
                        for draft in drafts:
                            facts.replace(self._db, draft, fact, _LATER_DRAFT)
                        # What one note lists side by side is meant to hold side by side.
                        facts.keep_side_by_side(self._db, fact, siblings)
                        siblings.add(fact.id)
                        tally.facts += 1

    def _put_away(self, note: Path, state: dict[str, Any], processed: bool) -> None:
        wanted = self._folder / PROCESSED / note.relative_to(self._folder)
        numbered = (wanted.with_stem(f"{wanted.stem} ({n})") for n in itertools.count(2))
        free = (path for path in itertools.chain([wanted], numbered) if not os.path.lexists(path))
        target = note if processed else next(free)
        names = _names(note, target)
        with self._db.writing():
            for name in names:
                source_file.save_cursor(self._db, name, state)
        if not processed:
            self._db.make_durable()
            target.parent.mkdir(parents=True, exist_ok=True)
            outside.call(note, partial(os.rename, note, target))


def _names(note: Path, place: Path) -> list[str]:
    """A note's place outlasts saving, and its inode outlasts renaming."""
    return [str(place).encode(errors="replace").decode(), f"note {note.stat().st_ino}"]


def _is_draft(fact: Fact, text: str, *, same_note: bool) -> bool:
    """Whether a line that is gone from the note was this one, half-typed or with a typo."""
    if not same_note:
        return text.startswith(fact.text + " ")
    likeness = difflib.SequenceMatcher(None, fact.text[:_COMPARED_CHARS], text[:_COMPARED_CHARS])
    return text.startswith(fact.text) or likeness.ratio() > _ALIKE_AS_A_TYPO
