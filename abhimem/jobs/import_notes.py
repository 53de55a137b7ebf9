"""Taking in the notes of the vault's inbox, and moving them aside once they are in."""

import difflib
import itertools
import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from abhimem.briefing import publish
from abhimem.capture import source_file
from abhimem.core import embedder, failures, logs, outside, processes
from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.core.outside import Unreadable
from abhimem.core.records import Record, Tally, check_category, digest, now_ms
from abhimem.facts import facts, reconcile, remember
from abhimem.obsidian import parse, vaults
from abhimem.projects import lookup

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
        self._folder = vaults.inbox_path(context.settings)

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
        content = parse.read(note)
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

    def _store(self, note: parse.Note, source: str, known: dict[str, Any], tally: Tally) -> None:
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


def _is_draft(fact: Record, text: str, *, same_note: bool) -> bool:
    """Whether a line that is gone from the note was this one, half-typed or with a typo."""
    if not same_note:
        return text.startswith(fact.text + " ")
    likeness = difflib.SequenceMatcher(None, fact.text[:_COMPARED_CHARS], text[:_COMPARED_CHARS])
    return text.startswith(fact.text) or likeness.ratio() > _ALIKE_AS_A_TYPO
