"""What `status` shows: counts, what waits, and what is failing."""

import time
from typing import Any

from abhimem.errors import ModelError
from abhimem.home import failures
from abhimem.home.settings import Settings
from abhimem.jobs.context import Context
from abhimem.models.ollama import Ollama
from abhimem.records import Filter, iso
from abhimem.store import backlog, facts, rows

_SECONDS_FOR_OLLAMA = 1.5


def summary(context: Context) -> dict[str, Any]:
    db, settings = context.db, context.settings
    live, waiting = facts.per_project(db), backlog.waiting(db)
    problems = {
        job: failure["message"] for job, failure in failures.current(settings.profile).items()
    }
    if failures.failing_for_a_day(settings.profile) == "capture":
        problems.setdefault("capture", "No worker has run for a day. Run `abhimem doctor`.")
    problems |= _missing_models(settings)
    captured, error = db.get("captured_at"), failures.last_error(settings.profile)
    return {
        "home": settings.profile,
        "facts": sum(live.values()),
        "replaced": facts.count(db, "replaced"),
        "suggested": facts.count(db, "suggested"),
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


def check_database(context: Context) -> None:
    """Raises if the database is damaged or can't be written."""
    context.db.check()
    context.db.set("checked_at", int(time.time()))


def check_extractor(context: Context) -> None:
    """Raises if the model gives no usable answer."""
    from abhimem.extract.judge import Judge

    if model := context.settings.extract_model:
        Judge(context.db, context.ollama, model).label_odds("thanks, that works")


def check_embedder(context: Context) -> None:
    if context.embedder:
        context.embedder.probe()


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
