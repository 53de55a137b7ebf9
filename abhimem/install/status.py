"""What `status` shows: counts, what waits, and what is failing."""

import os
import shutil
import time
from pathlib import Path
from typing import Any

from abhimem.core import clients, failures, outside, paths, rows
from abhimem.core.context import Context
from abhimem.core.errors import BadReply, ModelError
from abhimem.core.ollama import Ollama
from abhimem.core.outside import Unreadable
from abhimem.core.records import Filter, iso
from abhimem.core.settings import Settings
from abhimem.facts import facts
from abhimem.learn import asks, backlog

_SECONDS_FOR_OLLAMA = 1.5
_LEAST_FREE_BYTES = 100_000


def summary(context: Context) -> dict[str, Any]:
    db, settings = context.db, context.settings
    live, waiting = facts.per_project(db), backlog.waiting(db)
    problems = {
        job: failure["message"] for job, failure in failures.current(settings.profile).items()
    }
    if failures.failing_for_a_day(settings.profile) == "capture":
        problems.setdefault("capture", "No worker has run for a day. Run `abhimem doctor`.")
    problems |= _missing_models(settings) | _disk_problem(context.profile)
    captured, error = db.get("captured_at"), failures.last_error(settings.profile)
    return {
        "home": settings.profile,
        "facts": sum(live.values()),
        "replaced": facts.count(db, "replaced"),
        "suggested": facts.count(db, "suggested"),
        "asked": asks.totals(settings.profile, clients.NAMES),
        "projects": len(live.keys() - {None}),
        "messages": rows.count(db, "message", Filter()),
        "backlog": {
            "to_learn": waiting.to_learn,
            "given_up": waiting.given_up,
            "to_embed": backlog.count_unembedded(db) if settings.embed_model else 0,
        },
        "extract_model": settings.extract_model,
        "embed_model": settings.embed_model,
        "last_capture": iso(captured) if captured else None,
        "last_error": {**error, "at": iso(error["at"] * 1000)} if error else None,
        "problems": problems,
    }


def closed_places(settings: Settings) -> list[str]:
    """What this process can't read of the places that it works in."""
    wanted = [os.path.join(paths.claude_folder(), "projects"), *settings.sources]
    problems = []
    for place in filter(None, [*wanted, settings.vault, settings.sync_folder]):
        try:
            outside.check(place)
        except Unreadable as error:
            problems.append(str(error))
        except OSError:
            continue  # what is missing is told of elsewhere
    return problems


def check_database(context: Context) -> None:
    """Raises if the database is damaged or can't be written."""
    context.db.check()
    context.db.set("checked_at", int(time.time()))


def check_extractor(context: Context) -> None:
    """Raises if the model gives no usable answer, or one that counts for little."""
    from abhimem.learn.judge import Judge

    model = context.settings.extract_model
    if model and (warning := Judge(context.db, context.ollama, model).check()):
        raise BadReply(warning)


def check_embedder(context: Context) -> None:
    if context.embedder:
        context.embedder.probe()


def _disk_problem(profile: Path) -> dict[str, str]:
    """Looked at afresh, since on such a disk no failure can have been noted."""
    if not os.access(profile, os.W_OK):
        return {"disk": f"{profile} is read-only, so nothing new is kept. Make it writable."}
    if shutil.disk_usage(profile).free < _LEAST_FREE_BYTES:
        remedy = "Free some space; the sessions since are read then."
        return {"disk": f"The disk of {profile} is full, so nothing new is kept. {remedy}"}
    return {}


def _missing_models(settings: Settings) -> dict[str, str]:
    wanted = {
        "learning": (settings.extract_model, "The classifier picks facts meanwhile."),
        "embedding": (settings.embed_model, "Recall uses keywords meanwhile."),
    }
    wanted = {job: pair for job, pair in wanted.items() if pair[0]}
    try:
        present = Ollama(settings.ollama_host).installed(_SECONDS_FOR_OLLAMA) if wanted else set()
    except ModelError as error:
        return {job: f"{error} {meanwhile}" for job, (_, meanwhile) in wanted.items()}
    return {
        job: f"Ollama lacks the model {model}. Run `ollama pull {model}`. {meanwhile}"
        for job, (model, meanwhile) in wanted.items()
        if model not in present
    }
