"""Facts that are handed in by a command or a tool, as against learned from a transcript."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import replace

from abhimem.errors import ModelError
from abhimem.extract import scope, statements
from abhimem.extract.judge import Judge
from abhimem.home import paths
from abhimem.jobs import checks, embed, learn, lookup, publish
from abhimem.jobs.context import Context
from abhimem.reconcile import reconcile
from abhimem.records import Exchange, Record, Result, Statement, check_category, now_ms
from abhimem.store import rows

_SPEAKER = re.compile(
    r"^\W{0,3}(user|human|me|assistant|claude|ai|tool|system)\W{0,3}:\W?", re.I | re.M
)
_ROLES = {"user": "user", "human": "user", "me": "user", "tool": "tool", "system": "tool"}
_SECONDS_FOR_THE_MODEL = 60


def remember(
    context: Context,
    text: str,
    category: str = "general",
    source: str = "manual",
    project: "paths.AnyPath | None" = None,
) -> Result[Record]:
    """Store the text as given, but for secrets. Without `project`, it holds everywhere."""
    return _store(context, _checked(context, text, category, source, project))


def for_claude(
    context: Context, text: str, category: str, source: str, folder: str | None, session: str | None
) -> Result[Record]:
    """Marked as Claude's, it holds everywhere if its words say so, as a learned fact does."""
    said = _checked(context, text, category, source, folder)
    project = None if scope.holds_everywhere(said.text) else said.project
    return _store(context, replace(said, origin="claude", session=session, project=project))


def from_conversation(
    context: Context, conversation: str, source: str, folder: str | None
) -> Result[list[Record]]:
    """Learn from a conversation that Claude hands in, as from a transcript."""
    text, source = checks.clean(conversation, "conversation"), checks.source(source)
    project = lookup.project(context, folder, register=True)
    model, embedder = context.settings.extract_model, context.embedder
    judge = Judge(context.db, context.ollama, model) if model else None
    deadline = time.monotonic() + _SECONDS_FOR_THE_MODEL
    filed: dict[int, Record] = {}
    warnings = []
    for exchange in _exchanges(text, source, project):
        if time.monotonic() > deadline:
            judge = None
        try:
            learned = learn.from_exchange(context, exchange, judge, embedder, from_claude=True)
        except ModelError as error:
            warnings.append(f"The classifier picked the facts alone. {error}")
            judge = None
            learned = learn.from_exchange(context, exchange, None, embedder, from_claude=True)
        if learned.warnings:
            embedder = None  # or each exchange would wait for it
        filed |= {fact.id: fact for fact in learned.value}
        warnings += learned.warnings
    standing = [fact.id for fact in rows.get(context.db, filed) if fact.status != "replaced"]
    return Result([filed[number] for number in standing], warnings + publish.changes(context))


def statement(text: str, category: str, source: str, project: str | None) -> Statement:
    """A fact that the person gives now."""
    now = now_ms()
    expires_at = statements.expiry(text, category, now)
    return Statement(text, category, project, "user", source, now, project, expires_at=expires_at)


def _checked(
    context: Context, text: str, category: str, source: str, project: "paths.AnyPath | None"
) -> Statement:
    checked = checks.fact_text(text), check_category(category), checks.source(source)
    return statement(*checked, lookup.project(context, project, register=True))


def _store(context: Context, said: Statement) -> Result[Record]:
    (pieces,), warnings = embed.if_possible(context.embedder, [said.text])
    fact = reconcile.file(context.db, context.settings, said, pieces)
    assert fact is not None  # only a learned statement can have been filed before
    return Result(fact, warnings + publish.changes(context))


def _exchanges(conversation: str, source: str, project: str | None) -> Iterator[Exchange]:
    parts = ["user", *_SPEAKER.split(conversation)]
    turns = []
    for speaker, text in zip(parts[::2], parts[1::2], strict=True):
        role = _ROLES.get(speaker.lower(), "assistant")
        key = os.urandom(16).hex()
        if text.strip():
            turns.append(
                Record(0, key, "message", text.strip(), project, source, None, now_ms(), role)
            )
    earlier = None
    for before, turn, after in zip([None, *turns], turns, [*turns[1:], None], strict=False):
        if turn.role == "user":
            answer = after.text if after and after.role == "assistant" else ""
            yield Exchange(
                turn, before if before and before.role == "assistant" else None, answer, earlier
            )
            earlier = turn
