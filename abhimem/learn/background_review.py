"""`review_model`: a reader that comes unasked. It is rationed, since each call costs the user."""

import dataclasses
import json
import os
import re
import shutil
import subprocess
import tempfile
from functools import partial

from abhimem.capture import claude
from abhimem.core import files, paths, rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput, BadReply, ModelStalled, ModelUnavailable
from abhimem.core.records import (
    CLAUDE,
    DAY_MS,
    Batch,
    Decision,
    Fact,
    digest,
    now_ms,
)
from abhimem.core.settings import Settings
from abhimem.facts import history, mentions, reconcile, remember
from abhimem.learn import questions, review, review_text, unread
from abhimem.projects import folders

CALLS_A_DAY = 4
_BETWEEN_A_PROJECTS_CALLS = DAY_MS // CALLS_A_DAY
_IDS, _TEXT = {"type": "array", "items": {"type": "integer"}}, {"type": "string"}
_FACT = {"properties": {"text": _TEXT, "quote": _TEXT}, "required": ["text", "quote"]}
_SCHEMA = {
    "type": "object",
    "properties": {
        "keep": _IDS,
        "dismiss": _IDS,
        "reword": {"type": "object", "additionalProperties": _TEXT},
        "add": {"type": "array", "items": {"type": "object", **_FACT}},
    },
    "required": ["keep", "dismiss", "reword", "add"],
}
_FENCE = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL)


def run(context: Context) -> bool:
    """Review each project whose turn it is. False if there was none."""
    db, settings = context.db, context.settings
    model, reviewed = str(settings.review_model), False
    while due := next_due(db, settings):
        project, batch = due
        # Noted first: a reader that fails is not asked more often than one that answers.
        db.set("review_calls", json.dumps([*_calls_today(db), (digest(project), now_ms())]))
        question = review_text.INSTRUCTIONS + review_text.REPLY_AS_JSON, review_text.batch(batch)
        if model == "claude":
            reply = ask_claude(settings.home, settings.claude_model, *question)
        else:
            reply = context.ollama.json_reply(model, *question, _SCHEMA)
        try:
            _apply(context, project, batch, reply, CLAUDE if model == "claude" else model)
        except BadInput as error:
            raise BadReply(
                f"The review by {model} was not usable: {error} It is asked again later;"
                " `review_model` chooses another."
            ) from None
        reviewed = True
    return reviewed


def next_due(db: Database, settings: Settings) -> tuple[str | None, Batch] | None:
    calls = _calls_today(db)
    if len(calls) >= CALLS_A_DAY:
        return None
    last_call, is_claude = dict(calls), settings.review_model == "claude"
    # Not the chats with no folder: what a reader found there would hold everywhere.
    waiting = dict.fromkeys(
        [*questions.projects_with_suggestions(db), *filter(None, unread.projects(db))]
    )
    for project in sorted(waiting, key=lambda name: last_call.get(digest(name), 0)):
        is_resting = last_call.get(digest(project), 0) > now_ms() - _BETWEEN_A_PROJECTS_CALLS
        if is_resting or _is_excluded(db, settings, project):
            continue
        batch = review.next_batch(
            db,
            project,
            source=claude.SOURCE if is_claude else None,
            may_see=partial(_was_typed_to_claude, db) if is_claude else bool,
            is_new=partial(_is_new, db),
        )
        if batch.has_questions:
            return project, batch
    return None


def _apply(context: Context, project: str | None, batch: Batch, reply: str, reader: str) -> None:
    db, (decision, added) = context.db, _parsed(reply)
    shown = questions.said_here(db, project, [fact.id for fact in batch.known])
    shown = [fact for fact in batch.known if fact in shown] + batch.undecided
    with db.writing():
        review.apply(db, context.settings, shown, batch.pairs, decision, reader)
        for fact in rows.get_facts(db, {one.id for one in batch.undecided} - set(decision.ids)):
            history.change(db, fact, "left", reader)
        for text, quote in added:
            said = remember.statement(review.wording(text), "general", "review", project)
            said = dataclasses.replace(said, origin="claude", worded_by=reader)
            # Nobody is watching, so what has no words of the person's behind it is dropped.
            if (backed := remember.with_quote(db, said, quote)) and (
                stored := reconcile.file(db, context.settings, backed)
            ):
                remember.confirmed(context, backed, stored)
        unread.mark_read(db, [prompt.message.id for prompt in batch.prompts])


def _is_excluded(db: Database, settings: Settings, project: str | None) -> bool:
    own = [folder for folder, (name, _) in folders.known(db).items() if name == project]
    return bool(settings.exclude) and any(
        folders.locate(db, settings, one).is_excluded for one in own
    )


def _calls_today(db: Database) -> list[tuple[str, int]]:
    calls = json.loads(db.get("review_calls") or "[]")
    return [(project, at) for project, at in calls if abs(now_ms() - at) < DAY_MS]


def _is_new(db: Database, fact: Fact) -> bool:
    """Whether no reader has kept or skipped the fact, counting from its doubt if it has one."""
    since = fact.doubt.said_at if fact.doubt else 0
    return not any(
        entry.at >= since
        and (entry.action == "left" or (entry.action, entry.was) == ("kept", "live"))
        for entry in history.of(db, fact.id)
    )


def _was_typed_to_claude(db: Database, fact: Fact) -> bool:
    """Words from another agent, a note or a command have never left this machine for Claude."""
    said = mentions.of(db, fact.id)
    messages = rows.get_messages(db, [one.message_id for one in said if one.message_id])
    later = rows.select_messages(db, "key = ?", fact.doubt.message) if fact.doubt else []
    messages += later
    return (
        (bool(later) or not fact.doubt)
        and fact.source in (claude.SOURCE, "claude", "review")
        and all(one.origin != "user" for one in said)
        and not fact.edited
        and all((one.source, one.role) == (claude.SOURCE, "user") for one in messages)
    )


def _parsed(reply: str) -> tuple[Decision, list[tuple[str, str]]]:
    """The verdict, and the text and quote of each fact to add."""
    try:
        fenced = _FENCE.fullmatch(reply)
        found = {"keep": [], "dismiss": [], "reword": {}, "add": []} | json.loads(
            fenced[1] if fenced else reply
        )
        keep, dismiss, reword, add = found.values()
        added = [(one["text"], one["quote"]) for one in add]
        texts = [*reword.values(), *(text for pair in added for text in pair)]
        is_valid = isinstance(keep, list) and isinstance(dismiss, list)
        is_valid = is_valid and all(type(number) is int for number in keep + dismiss)
        if is_valid and all(isinstance(text, str) for text in texts):
            wordings = {int(number): text for number, text in reword.items()}
            return Decision(keep, dismiss, wordings), added
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        pass
    raise BadInput("it is not the JSON that was asked for, so nothing was changed.")


# --- One question to the user's own Claude Code, for `review_model = "claude"`.

_SECONDS = 180
# A service's PATH is bare, so these are where the client's installers put it.
_USUAL_FOLDERS = ("~/.local/bin", "~/.claude/local", "/opt/homebrew/bin", "/usr/local/bin")
_FLAGS = [
    *("--print", "--output-format", "json", "--no-session-persistence"),
    *("--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--settings", json.dumps({"disableAllHooks": True, "autoMemoryEnabled": False})),
]
# A worker that a hook started inherits these, which tie a client to that session.
_OF_THE_SESSION = (
    *("CLAUDECODE", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_CODE_ENTRYPOINT"),
    *("CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT"),
)


def find_claude(home: str) -> str:
    """The client: on PATH, where install saw it, or in a usual place."""
    seen = os.path.dirname(files.read_json(paths.install_record(home)).get("client") or "")
    folders = [os.environ.get("PATH", ""), seen, *map(os.path.expanduser, _USUAL_FOLDERS)]
    if not (client := shutil.which("claude", path=os.pathsep.join(filter(None, folders)))):
        raise ModelUnavailable(
            '`review_model` is "claude", but that program was not found. Put it on PATH and run'
            " `abhimem install` again."
        )
    return client


def ask_claude(home: str, model: str, instructions: str, question: str) -> str:
    environment = {name: v for name, v in os.environ.items() if name not in _OF_THE_SESSION}
    environment |= {"ABHIMEM_DISABLE": "1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}
    try:
        # In an empty folder, so that no project's files or settings are loaded.
        with tempfile.TemporaryDirectory(prefix="abhimem-review-") as folder:
            done = subprocess.run(
                [find_claude(home), *_FLAGS, "--model", model, "--system-prompt", instructions],
                input=question.encode(errors="replace"),
                capture_output=True,
                cwd=folder,
                env=environment,
                timeout=_SECONDS,
                check=True,
            )
        result = json.loads(done.stdout)
        return str((result[-1] if isinstance(result, list) else result)["result"])
    except subprocess.TimeoutExpired:
        raise ModelStalled("`claude` did not finish its review. It is asked again later.") from None
    except (subprocess.CalledProcessError, OSError, ValueError, LookupError, TypeError):
        # Its own message stays out of ours: it may quote the input.
        raise BadReply(
            '`claude` failed to review. Check that `claude -p "hello"` works and is signed in.'
        ) from None
