"""A second opinion on a project's suggestions and doubtful pairs: what is shown, and the verdict.

Claude gives it through the `review` tool, and `review_model` in the background.
"""

import dataclasses
from collections.abc import Callable

from abhimem.errors import BadInput
from abhimem.extract import prose
from abhimem.extract.candidates import MAX_CHARS
from abhimem.home.settings import Settings
from abhimem.jobs import lookup, publish
from abhimem.jobs.context import Context
from abhimem.jobs.other_memories import compare_projects
from abhimem.reconcile.reconcile import compare_with_known
from abhimem.records import CLAUDE, Batch, Decision, Record, Result
from abhimem.show import escape
from abhimem.store import (
    facts,
    mentions,
    named_files,
    news,
    other_memories,
    pending,
    rows,
    verdicts,
)
from abhimem.store.database import Database
from abhimem.text.redact import MARK, redact

SUGGESTIONS_AT_ONCE, PAIRS_AT_ONCE = 30, 10
_NEIGHBOUR_CHARS = 200


def for_claude(context: Context, folder: str | None) -> Batch:
    project = lookup.project(context, folder)
    compare_projects(context, [project] if project else [], in_haste=True)
    return _with_doubts(context.db, project, next_batch(context.db, project), PAIRS_AT_ONCE)


def apply_claudes_verdict(
    context: Context, folder: str | None, decision: Decision
) -> Result[list[Record]]:
    """Claude's verdict may be on anything that waits in the project."""
    db, project = context.db, lookup.project(context, folder)
    with db.writing():
        waiting = _with_doubts(db, project, next_batch(db, project, everything=True), None)
        changed = apply(db, context.settings, waiting, decision, CLAUDE)
    return Result(changed, publish.changes(context))


def next_batch(
    db: Database,
    project: str | None,
    *,
    everything: bool = False,
    may_see: Callable[[Record], bool] = lambda _: True,
    is_new: Callable[[Record], bool] = lambda _: True,
) -> Batch:
    suggestions = [one for one in pending.suggestions(db, project) if may_see(one) and is_new(one)]
    pairs = [
        pair
        for pair in pending.pairs(db, project)
        if all(map(may_see, pair)) and any(is_new(one) and not one.is_the_persons for one in pair)
    ]
    waiting = len(suggestions)
    if not everything:
        suggestions, pairs = suggestions[:SUGGESTIONS_AT_ONCE], pairs[:PAIRS_AT_ONCE]
    shown = [*suggestions, *(fact for pair in pairs for fact in pair)]
    return Batch(
        [(one, "" if everything else _passage(db, one)) for one in suggestions],
        pairs,
        {fact.id for fact in shown if not fact.is_the_persons},
        waiting,
    )


def apply(
    db: Database, settings: Settings, batch: Batch, decision: Decision, reviewer: str
) -> list[Record]:
    """All of a verdict, or none of it. Returns the facts as they now stand."""
    wordings = {number: _wording(number, text) for number, text in decision.reword.items()}
    kept = list(dict.fromkeys([*decision.keep, *wordings]))
    dismissed = list(dict.fromkeys(decision.dismiss))
    if torn := set(kept) & set(dismissed):
        raise BadInput(f"#{min(torn)} is both kept and dismissed, so nothing was changed.")
    with db.writing():
        shown = {fact.id: fact.text for fact, _ in batch.suggestions}
        shown |= {fact.id: fact.text for pair in batch.pairs for fact in pair}
        shown |= {fact.id: fact.text for fact in batch.missing}
        shown |= {fact.id: fact.text for fact, _ in batch.clashes}
        # The person may have got there while the reviewer was thinking.
        still_open = {
            fact.id
            for fact in rows.get(db, batch.open_ids)
            if fact.status in ("live", "suggested")
            and not fact.is_the_persons
            and fact.text == shown[fact.id]
        }
        if others := {*kept, *dismissed} - still_open:
            raise BadInput(
                f"#{min(others)} is not waiting for review here, so nothing was changed."
                " Name only the ids that the review lists."
            )
        for fact in rows.get(db, dismissed):
            facts.set_status(db, fact, "dismissed", "dismissed", reviewer)
        # Oldest first, so that of two that conflict the later one stands.
        for fact in sorted(rows.get(db, kept), key=lambda fact: fact.said_at):
            _keep(db, settings, fact.id, wordings.get(fact.id), reviewer)
        for first, second in batch.pairs:
            undecided = {first.id, second.id} & batch.open_ids - set(kept)
            if not undecided and len(rows.get(db, [first.id, second.id])) == 2:
                facts.agree(db, first.id, second.id)
    return rows.get(db, [*kept, *dismissed])


def _with_doubts(db: Database, project: str | None, batch: Batch, most: int | None) -> Batch:
    """Only Claude is asked about those, since it can look in the repository."""
    missing = named_files.missing(db, project)[:most] if project else []
    doubted = rows.get(db, other_memories.clashing(db, project)) if project else []
    # Whether a fact should go on holding everywhere is not for one project's session to say.
    doubted = [fact for fact in doubted if fact.project == project][:most]
    clashes = [(fact, other_memories.clashes_with(db, fact.id)[0]) for fact in doubted]
    open_ids = batch.open_ids | {fact.id for fact in missing + doubted if not fact.is_the_persons}
    return dataclasses.replace(batch, missing=missing, clashes=clashes, open_ids=open_ids)


def _keep(db: Database, settings: Settings, number: int, text: str | None, reviewer: str) -> None:
    (fact,) = rows.get(db, [number])
    if fact.status == "replaced":  # by another of the same verdict
        return
    if text in (None, fact.text):
        verdicts.add(db, fact, "kept", reviewer)
        named_files.accept_missing(db, fact)
        other_memories.accept_clashes(db, fact)
    else:
        verdicts.add(db, fact, "reworded", reviewer)
        facts.keep_wording(db, fact)
        rows.update(db, number, text=text)
    if fact.status == "suggested":
        rows.update(db, number, status="live")
        news.note(db, number)
        compare_with_known(db, settings, number)


def _wording(number: int, text: str) -> str:
    cleaned = escape.one_line(redact(text))
    if not cleaned.replace(MARK, "").strip() or len(cleaned) > MAX_CHARS:
        raise BadInput(
            f"The new wording of #{number} must have 1 to {MAX_CHARS} characters,"
            " so nothing was changed."
        )
    return cleaned


def _passage(db: Database, fact: Record) -> str:
    """The quote, between the person's own sentences before and after it. No paste gets in."""
    said = next((one for one in mentions.of(db, fact.id) if one.quote), None)
    if not said or not said.quote:
        return ""
    messages = rows.get(db, [said.message_id] if said.message_id else [])
    sentences = prose.sentences(messages[0].text) if messages and messages[0].role == "user" else []
    places = [n for n, one in enumerate(sentences) if one in said.quote or said.quote in one]
    if not places:
        return said.quote
    before = "".join(sentences[: places[0]][-1:])[-_NEIGHBOUR_CHARS:]
    after = "".join(sentences[places[-1] + 1 :][:1])[:_NEIGHBOUR_CHARS]
    return f"{before} {said.quote} {after}".strip()
