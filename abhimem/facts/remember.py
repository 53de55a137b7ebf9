"""Facts that are handed in by a command or a tool, as against learned from a transcript."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import replace

from abhimem.briefing import publish
from abhimem.capture import sources
from abhimem.core import checks, embedder, paths, rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput, ModelError
from abhimem.core.records import (
    UNSURE,
    Exchange,
    Fact,
    Forbidden,
    Message,
    Result,
    Statement,
    assistant,
    check_category,
    now_ms,
)
from abhimem.facts import endings, facts, history, reconcile, render
from abhimem.guards import guards
from abhimem.learn import learn, prose, scope, statements, unread
from abhimem.learn.judge import Judge
from abhimem.privacy import off_the_record, tool_calls
from abhimem.projects import lookup, scopes
from abhimem.repo import ask_repo, situate
from abhimem.text import escape, words
from abhimem.text.cues import names_in

_SPEAKER = re.compile(
    r"^\W{0,3}(user|human|me|assistant|claude|ai|tool|system)\W{0,3}:\W?", re.I | re.M
)
_ROLES = {"user": "user", "human": "user", "me": "user", "tool": "tool", "system": "tool"}
_SECONDS_FOR_THE_MODEL = 60
_NOT_THEIR_WORDS = "The quote is not among the user's own words in this project, so it has none."


def remember(
    context: Context,
    text: str,
    category: str = "general",
    source: str = "manual",
    project: "paths.AnyPath | None" = None,
) -> Result[Fact]:
    """Store the text as given, but for secrets. Without `project`, it holds everywhere."""
    said = _checked(context, text, category, source, project)
    return _store(context, said, situate.folder_named(project))


def meant_by(context: Context, text: str, folder: str | None) -> str | None:
    """The folder, if the words say "in this repo" and it is of a repository or a known project."""
    if not folder or not scope.says_this_project(text):
        return None
    found = lookup.place(context, folder := os.path.abspath(folder))
    if found.is_excluded:
        raise BadInput("The text is about this project, which is excluded, so nothing was stored.")
    return folder if found.place.stamp or found.project in lookup.all_projects(context) else None


def for_claude(
    context: Context,
    text: str,
    category: str,
    source: str,
    folder: str | None,
    session: str | None,
    replaces: Fact | None = None,
    forbidden: Forbidden | None = None,
    *,
    quote: str = "",
    everywhere: bool = False,
    needs_quote: bool = False,
) -> Result[Fact]:
    """Marked as Claude's, it holds everywhere if its words say so, as a learned fact does."""
    said = _checked(context, text, category, source, folder)
    everywhere = everywhere and not scope.says_this_project(said.text)
    project = None if everywhere or scope.holds_everywhere(said.text) else said.project
    name = assistant(said.source)
    said = replace(said, origin="claude", session=session, project=project, worded_by=name)
    said = replace(said, confidence=UNSURE) if context.is_scripted else said
    quote = checks.clean(quote, "quote") if quote.strip() else ""
    if quote and not session:
        sources.open_sessions(context)  # the turn that holds it may not have ended yet
    if not (backed := with_quote(context.db, said, quote)) and needs_quote:
        raise BadInput(tool_calls.NEEDS_A_QUOTE)
    fact, warnings = _store(context, backed or said, folder, replaces, forbidden)
    return Result(fact, warnings + ([_NOT_THEIR_WORDS] if quote and not backed else []))


def confirmed(context: Context, said: Statement, fact: Fact) -> None:
    """A reader that quotes the person has read their words, as one that keeps a suggestion has."""
    is_a_reading = said.quote and said.is_sure
    if is_a_reading and said.worded_by and fact.status == "live" and not fact.confirmed:
        history.change(context.db, fact, "kept", said.worded_by, fact)


def to_replace(context: Context, id: int, folder: str | None) -> Fact:
    """The fact that Claude names. It must be one that a session in `folder` is given."""
    fact, projects = lookup.fact(context, id), dict(scopes.of(context, folder))
    if projects and fact.project and fact.project not in projects:
        raise BadInput(f"#{id} is of another project, so nothing was stored. Leave `replaces` out.")
    return fact


def from_conversation(
    context: Context, conversation: str, source: str, folder: str | None
) -> Result[list[Fact]]:
    """Learn from a conversation that Claude hands in, as from a transcript."""
    text, source = checks.clean(conversation, "conversation"), checks.source(source)
    project = lookup.project(context, folder, register=True)
    model, embedder = context.settings.extract_model, context.embedder
    judge = Judge(context.db, context.ollama, model) if model else None
    deadline = time.monotonic() + _SECONDS_FOR_THE_MODEL
    filed: dict[int, Fact] = {}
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
    standing = [fact.id for fact in rows.get_facts(context.db, filed) if fact.status != "replaced"]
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


def _store(
    context: Context,
    said: Statement,
    folder: str | None,
    replaces: Fact | None = None,
    forbidden: Forbidden | None = None,
) -> Result[Fact]:
    db = context.db
    if folder and said.project:
        said = situate.given(context, said, folder)
    (pieces,), warnings = embedder.embed_if_possible(context.embedder, [said.text])
    if replaces:
        fact = reconcile.file_in_place_of(db, context.settings, replaces.id, said, pieces)
    else:
        fact = reconcile.file(db, context.settings, said, pieces)
    assert fact is not None  # only a learned statement can have been filed before
    confirmed(context, said, fact)
    if forbidden and said.is_sure:
        with db.writing():
            facts.add_forbidden(db, fact.id, forbidden.commands, forbidden.paths, said.worded_by)
    is_live_from_claude = fact.status == "live" and said.origin == "claude"
    guard = guards.of(lookup.fact(context, fact.id)) if is_live_from_claude else None
    told = [render.guard(guard)] if guard else []
    # After a hook, the worker looks: the server may not be let into the folder.
    if (
        folder
        and fact.project
        and not context.hooked_folder
        and (fact.folder or names_in(fact.text))
    ):
        ask_repo.look_up_named_files(db, [fact.id], situate.checkout_of(context, folder).top)
    return Result(
        fact, told + _why_it_stays(context, fact, replaces) + warnings + publish.changes(context)
    )


def _why_it_stays(context: Context, new: Fact, named: Fact | None) -> list[str]:
    """For each fact that `new` corrects, and that is live all the same."""
    held = {one.fact: one.branch for one in endings.by(context.db, new.id) if one.branch}
    reasons = [f"#{old} holds elsewhere until {branch} is merged." for old, branch in held.items()]
    for old in rows.get_facts(context.db, [named.id] if named else []):
        for later in rows.get_facts(context.db, [old.replaced_by or 0]):
            if (
                later.status == "live"
                and later.id != new.id
                and later.project in (None, new.project)
            ):
                reasons.append(
                    f"#{old.id} had been replaced by this, which stays: {render.line(later, 300)}"
                )
        if old.status != "live" or old.id in (new.id, *held):
            continue
        if old.pinned or old.edited:
            reasons.append(f"#{old.id} stays: only the user can retire what they pinned or edited.")
        elif not old.project:
            reasons.append(f'#{old.id} still holds in other projects, unless project="everywhere".')
        elif old.project != new.project:
            reasons.append(f"#{old.id} still holds outside this submodule.")
        elif new.folder:
            reasons.append(f"#{old.id} still holds outside {new.folder}/.")
    return [escape.one_line(reason) for reason in reasons]


def _exchanges(conversation: str, source: str, project: str | None) -> Iterator[Exchange]:
    parts = ["user", *_SPEAKER.split(conversation)]
    turns = []
    for speaker, text in zip(parts[::2], parts[1::2], strict=True):
        role = _ROLES.get(speaker.lower(), "assistant")
        key = os.urandom(16).hex()
        if text.strip():
            turns.append(
                Message(
                    id=0,
                    key=key,
                    text=text.strip(),
                    role=role,
                    project=project,
                    source=source,
                    session=None,
                    said_at=now_ms(),
                )
            )
    earlier = None
    for before, turn, after in zip([None, *turns], turns, [*turns[1:], None], strict=False):
        if turn.role == "user" and not off_the_record.is_asked(turn.text):
            answer = after.text if after and after.role == "assistant" else ""
            yield Exchange(
                turn, before if before and before.role == "assistant" else None, answer, earlier
            )
            earlier = turn


# --- Finding a reader's quote among the person's own words.

_FEWEST_WORDS, _MOST_CHARS = 2, 1000


def with_quote(db: Database, said: Statement, quote: str) -> Statement | None:
    """The statement, dated and placed by the prompt that holds the quote. None if none does.

    Case, spacing and punctuation may differ. What is stored is the prompt's own spelling.
    """
    quote = quote[:_MOST_CHARS].rsplit(" ", 1)[0] if len(quote) > _MOST_CHARS else quote.strip()
    if len(words.words(quote)) < _FEWEST_WORDS:
        return None
    loosely = re.compile(r"\W*".join(map(re.escape, words.as_written(quote))), re.IGNORECASE)
    for message in unread.holding(db, said.said_in, quote):
        if loosely.search(prose.own_words(message.text)) and (at := loosely.search(message.text)):
            return replace(
                said,
                quote=quote if quote in message.text else at[0],
                message=message.key,
                session=message.session,
                said_at=message.said_at,
                expires_at=statements.expiry(said.text, said.category, message.said_at),
            )
    return None
