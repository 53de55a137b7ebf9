"""`review_model`: the second opinion, unasked. It is rationed, since each call costs the user."""

import json
import re
from functools import partial

from abhimem.capture import claude, places
from abhimem.errors import BadInput, BadReply
from abhimem.home.settings import Settings
from abhimem.jobs import review
from abhimem.models import claude_client
from abhimem.models.ollama import Ollama
from abhimem.records import CLAUDE, DAY_MS, LEARNED, Batch, Decision, Record, digest, now_ms
from abhimem.show import review_text
from abhimem.store import folders, mentions, pending, rows, verdicts
from abhimem.store.database import Database

CALLS_A_DAY = 4
_BETWEEN_A_PROJECTS_CALLS = DAY_MS // CALLS_A_DAY
_IDS = {"type": "array", "items": {"type": "integer"}}
_SCHEMA = {
    "type": "object",
    "properties": {
        "keep": _IDS,
        "dismiss": _IDS,
        "reword": {"type": "object", "additionalProperties": {"type": "string"}},
    },
    "required": ["keep", "dismiss", "reword"],
}
_FENCE = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL)


def run(db: Database, settings: Settings) -> bool:
    """Review each project whose turn it is. False if there was none."""
    model, reviewed = str(settings.review_model), False
    reviewer = CLAUDE if model == "claude" else model
    while due := next_due(db, settings):
        project, batch = due
        # Noted first: a reviewer that fails is not asked more often than one that answers.
        db.set("review_calls", json.dumps([*_calls_today(db), (digest(project), now_ms())]))
        question = review_text.INSTRUCTIONS + review_text.REPLY_AS_JSON, review_text.batch(batch)
        if model == "claude":
            reply = claude_client.ask(settings.home, *question)
        else:
            reply = Ollama.for_settings(settings).json_reply(model, *question, _SCHEMA)
        try:
            with db.writing():
                decided = review.apply(db, settings, batch, _decision(reply), reviewer)
                for fact in rows.get(db, batch.open_ids - {fact.id for fact in decided}):
                    verdicts.add(db, fact, "left", reviewer)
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
    last_call = dict(calls)
    may_see = partial(_was_typed_to_claude, db) if settings.review_model == "claude" else bool
    for project in sorted(pending.projects(db), key=lambda name: last_call.get(digest(name), 0)):
        is_resting = last_call.get(digest(project), 0) > now_ms() - _BETWEEN_A_PROJECTS_CALLS
        if is_resting or _is_excluded(db, settings, project):
            continue
        batch = review.next_batch(db, project, may_see=may_see, is_new=partial(_is_new, db))
        if batch.open_ids:
            return project, batch
    return None


def _is_excluded(db: Database, settings: Settings, project: str | None) -> bool:
    own = [folder for folder, (name, _) in folders.known(db).items() if name == project]
    return bool(settings.exclude) and any(
        places.locate(db, settings, one).is_excluded for one in own
    )


def _calls_today(db: Database) -> list[tuple[str, int]]:
    calls = json.loads(db.get("review_calls") or "[]")
    return [(project, at) for project, at in calls if abs(now_ms() - at) < DAY_MS]


def _is_new(db: Database, fact: Record) -> bool:
    """No reviewer has passed on it as it now stands."""
    return not any(
        verdict.action == "left" or (verdict.action, verdict.was) == ("kept", "live")
        for verdict in verdicts.of(db, fact.id)
    )


def _was_typed_to_claude(db: Database, fact: Record) -> bool:
    """Words from another agent, a note or a command have never left this machine for Claude."""
    said = mentions.of(db, fact.id)
    messages = rows.get(db, [one.message_id for one in said if one.message_id])
    return (
        fact.source == claude.SOURCE
        and all(one.origin in LEARNED for one in said)
        and not fact.edited
        and all((one.source, one.role) == (claude.SOURCE, "user") for one in messages)
    )


def _decision(reply: str) -> Decision:
    try:
        fenced = _FENCE.fullmatch(reply)
        found = {"keep": [], "dismiss": [], "reword": {}} | json.loads(
            fenced[1] if fenced else reply
        )
        keep, dismiss, reword = found.values()
        is_valid = isinstance(keep, list) and isinstance(dismiss, list)
        is_valid = is_valid and all(type(number) is int for number in keep + dismiss)
        if is_valid and all(isinstance(text, str) for text in reword.values()):
            return Decision(keep, dismiss, {int(number): text for number, text in reword.items()})
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass
    raise BadInput("it is not the JSON that was asked for, so nothing was changed.")
