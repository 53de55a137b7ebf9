"""Erasing facts and messages from every file of ours.

A request stays noted, as a hash, from its commit until the files are cleared. So if it is cut
short, the same request finishes it, though what it names has gone from the database.
"""

from collections.abc import Sequence
from functools import partial

from abhimem.briefing import publish
from abhimem.capture import archive
from abhimem.core import logs, outside, paths, rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput, StoreError
from abhimem.core.records import (
    SHARED_FILE,
    Erased,
    Fact,
    ToErase,
    digest,
)
from abhimem.facts import facts, mentions, reconcile
from abhimem.instructions import shares
from abhimem.integrations import obsidian
from abhimem.privacy import erase, tool_calls
from abhimem.projects import lookup, scopes

_WHOLE_SESSION_ID = 36  # characters
_STILL_SYNCED = "It leaves the sync folder and your other machines once each of them has synced."


def preview(context: Context, ids: Sequence[int]) -> ToErase:
    """What `records` would do, with `give_back`."""
    db = context.db
    named = [lookup.record(context, number) for number in dict.fromkeys(ids)]
    older = [
        old for one in Fact.among(named) for old in facts.corrected_by(db, one) if old.id not in ids
    ]
    spared = {one.id for one in rows.with_history(db, [old.id for old in older])} - set(ids)
    doomed = [one for one in rows.with_history(db, list(ids)) if one.id not in spared]
    said = [one for fact in doomed for one in mentions.of(db, fact.id) if one.message_id]
    return ToErase(
        records=named,
        history=[one for one in Fact.among(doomed) if one.id not in ids],
        quotes=list(dict.fromkeys(one.quote for one in said if one.quote)),
        given_back=older,
        behind_those=rows.get_facts(db, sorted(spared - {old.id for old in older})),
        learned=[f for one in named if one.kind != "fact" for f in mentions.facts_in(db, one.key)],
        shared=bool(shares.of(db, [one.id for one in doomed])),
    )


def records(
    context: Context, ids: Sequence[int], *, give_back: bool = True, asked_in: str | None = None
) -> Erased:
    """An unknown id erases nothing. `give_back`: the facts that they corrected are spared."""
    unfinished, back = _unfinished(context.db), []
    with context.db.writing():
        wanted = [lookup.record(context, n).id for n in ids if digest("id", n) not in unfinished]
        for number in wanted if give_back else ():
            for fact in rows.get_facts(context.db, [number]):
                back += facts.give_back(context.db, fact)
        shared = [one for number in wanted for one in shares.with_history(context.db, number)]
        erased = erase.by_id(context.db, wanted, asked_in)
        erased.given_back = rows.get_facts(context.db, [one.id for one in back])
        _note(context.db, [digest("id", number) for number in ids])
    _clear_the_files(context, erased, [digest("id", number) for number in ids])
    erased.warnings += [
        f"#{one.fact} was shared: delete its line from {SHARED_FILE} in {one.project}."
        for one in shared
        if one.top
    ]
    return erased


def in_session(context: Context, ids: Sequence[int], folder: str | None, caller: str) -> Erased:
    """Only what a session in that folder can see, and the words in the turn that asks too."""
    if not set(map(partial(digest, "id"), ids)) <= set(_unfinished(context.db)):
        scopes.check_ids(context, ids, folder, "forget")
    asked_in = tool_calls.conversation(context, caller).prompt
    return records(context, ids, asked_in=asked_in)


def session(context: Context, id: str) -> Erased:
    request = digest("session", id)
    try:
        name = archive.find_session(context.db, id)
    except BadInput:
        if context.db.get("machine") and len(id) == _WHOLE_SESSION_ID:
            name = id  # another machine may have it
        elif request in _unfinished(context.db):
            return _clear_the_files(context, Erased(), [request])
        else:
            raise
    _note(context.db, [request])
    # A fact may have gone live only because it was said again there.
    said = mentions.facts_in_session(context.db, name)
    erased = erase.by_place(context.db, session=name)
    left = [number for fact in said for number in (fact.id, fact.replaced_by) if number]
    context.db.in_turns(partial(reconcile.reconsider, context.db, context.settings), left)
    return _clear_the_files(context, erased, [request])


def project(context: Context, given: "paths.AnyPath") -> Erased:
    name = str(lookup.project(context, given))
    request = digest("project", name)
    may_be_stored = erase.holds_anything_of(context.db, name) or context.db.get("machine")
    if not may_be_stored and request not in _unfinished(context.db):
        raise BadInput(f"Nothing is stored of {name}. `abhimem list` shows each fact's project.")
    _note(context.db, [request])
    return _clear_the_files(context, erase.by_place(context.db, project=name), [request])


def _unfinished(db: Database) -> list[str]:
    return str(db.get("forgetting") or "").split()


def _note(db: Database, requests: list[str]) -> None:
    with db.writing():
        db.set("forgetting", " ".join({*_unfinished(db), *requests}))


def _clear_the_files(context: Context, erased: Erased, requests: list[str]) -> Erased:
    db = context.db
    try:
        publish.briefing_files(context)
        erased.warnings += publish.whole_files(context) + clear_the_vaults(context)
        is_scrubbed = erase.scrub(db)
    except (OSError, StoreError) as error:
        publish.withdraw_stale_files(context)
        raise StoreError(
            f"It is forgotten, but not yet erased from every file. {logs.describe(error)}"
            " Then run the same command again."
        ) from None
    if not is_scrubbed:
        erased.warnings.append(
            "Another program is reading memory.db, so the words are still in its log."
            " They go at the next `abhimem work`, once that program has closed it."
        )
    if not erased.warnings:  # else the same request can be made again, once the cause is mended
        with db.writing():
            db.set("forgetting", " ".join(set(_unfinished(db)) - set(requests)))
    if db.get("machine"):
        erased.warnings.append(_STILL_SYNCED)
    return erased


def clear_the_vaults(context: Context) -> list[str]:
    """Vaults that are no longer in use hold the words too, and so does a note that was moved."""
    warnings = []
    for path in obsidian.notes_written(context.db):
        try:
            if not outside.call(path.parent, path.parent.is_dir):
                warnings.append(f"{path} can't be reached, and may still hold the words.")
                continue
            if obsidian.note_is_behind(context.db, path) and outside.call(path, path.exists):
                obsidian.write_note(context.db, path)
            in_use = obsidian.notes_of_all_profiles(context.settings, path.parent)
            warnings += obsidian.clear_copies(context.db, path.parent, in_use)
        except (BadInput, OSError) as error:
            warnings.append(f"The vault may still hold the words. {logs.describe(error)}")
    return warnings
