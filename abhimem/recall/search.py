"""Finding facts and messages: for a question, or unasked for a prompt."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from abhimem.briefing import recent_work
from abhimem.capture import archive
from abhimem.core import checks, paths, vectors
from abhimem.core.context import Context
from abhimem.core.errors import AbhimemError, ModelError
from abhimem.core.ollama import WAITING_SECONDS
from abhimem.core.records import Filter, Note, Record, Result, Session
from abhimem.facts import browse, endings, render
from abhimem.instructions import other_memories
from abhimem.projects import lookup, scopes
from abhimem.recall import pointer, ranking, threads
from abhimem.recall.answer import answer, from_auto_memory
from abhimem.recall.fact_ranking import for_prompt as needed_by
from abhimem.recall.fact_ranking import is_worth_a_search
from abhimem.recall.query import MAX_CHARS, Query, idf
from abhimem.repo import situate
from abhimem.text import examples, words
from abhimem.text import fit as fitting

if TYPE_CHECKING:
    from abhimem.core.ollama import Vectors

_PROMPT_FACTS = 5
_PARTS_OF_THE_BUDGET = 3  # auto memory's notes get one of them
_PROMPT_SECONDS = 0.12  # for the embedder; if it is cold, keywords have to do
_HITS_FOR_EACH_SESSION, _MOST_HITS = 20, 1000


def recall(
    context: Context,
    query: str,
    limit: int = 10,
    kind: str = "all",
    *,
    project: "paths.AnyPath | None" = None,
    session: str | None = None,
    with_actions: bool = False,
) -> Result[list[Record]]:
    """Best first. In `project` and what holds everywhere, or in all projects."""
    name = archive.find_session(context.db, session) if session else None
    selection = replace(browse.select(context, project), session=name)
    return within(context, query, kind, selection, limit, with_actions=with_actions)


def within(
    context: Context,
    query: str,
    kind: str,
    selection: Filter,
    limit: int,
    *,
    with_actions: bool = False,
) -> Result[list[Record]]:
    checks.kind(kind)
    checks.at_least(1, limit=limit)
    asked, warnings = _query(context, checks.clean(query, "query"))
    hits = ranking.search(context.db, asked, kind, selection, limit, with_actions=with_actions)
    hits = endings.with_doubts(context.db, hits, selection.project)
    return Result(threads.with_reversals_and_echoes(context.db, hits), warnings)


def relevant(
    context: Context, query: str, kind: str, selection: Filter, limit: int
) -> Result[list[Record]]:
    """For a person to read: without the hits that are merely the nearest."""
    hits, warnings = within(context, query, kind, selection, limit)
    if context.embedder and hits and not warnings:
        with contextlib.suppress(AbhimemError):
            context.embedder.measure_usual_cosine(WAITING_SECONDS)
    asked, usual = Query.parse(query, None), vectors.usual_cosine(context.db)
    return Result([hit for hit in hits if ranking.is_relevant(hit, asked, usual)], warnings)


def as_text(
    context: Context,
    hits: Result[list[Record]],
    query: str,
    budget: int | None,
    notes: Sequence[Note] = (),
) -> str:
    remark = " By keywords alone." if hits.warnings or not context.embedder else ""
    tokens, query = checks.budget(context.settings, budget), query[:MAX_CHARS]
    ending = from_auto_memory(
        notes, query, tokens // _PARTS_OF_THE_BUDGET if hits.value else tokens
    )
    if ending and not hits.value:
        return ending
    tokens -= words.tokens(ending) + bool(ending)
    found = answer(hits.value, partial(threads.of, context.db), query, tokens, remark)
    return f"{found}\n{ending}".rstrip()


def work_asked_for(context: Context, query: str, project: str | None, budget: int | None) -> str:
    """The digest, if the query asks what was done in some period."""
    period = recent_work.asked_for(query)
    return work_between(context, *period, project, budget) if period else ""


def work_between(
    context: Context, since: int, until: int | None, project: str | None, budget: int | None = None
) -> str:
    """Within the budget, for which the earliest days are left out."""
    days = recent_work.digest(context, since, until, lookup.project(context, project))
    room, left_out = checks.budget(context.settings, budget), 0
    while (
        left_out < len(days) - 1 and words.tokens(recent_work.digest_text(days[left_out:])) > room
    ):
        left_out += 1
    more = (
        [f"{left_out} earlier sessions are left out. Ask for a shorter time."] if left_out else []
    )
    return render.as_data([*more, recent_work.digest_text(days[left_out:])], "")


def notes(context: Context, query: str, project: "paths.AnyPath | None") -> list[Note]:
    """What Claude Code's auto memory has on it: for that project, or for any."""
    if folder := situate.folder_named(project):
        places = [lookup.place(context, folder)]
    else:
        names = [str(lookup.project(context, project))] if project else lookup.all_projects(context)
        places = [one for name in names for one in lookup.places_of(context, name)]
    usable = {one.place.root: one.place for one in places if not one.is_excluded}
    each = (
        situate.look(root, partial(other_memories.auto_memory_notes, usable[root]))
        for root in usable
    )
    found = list(dict.fromkeys(note for one in each for note in one or ()))
    return [found[n] for n in best_notes([f"{one.title} {one.text}" for one in found], query)]


def sessions(
    context: Context, query: str, limit: int, project: str | None
) -> list[tuple[Session, Record]]:
    """The best sessions, each with its best message."""
    checks.at_least(1, limit=limit)
    count = min(limit * _HITS_FOR_EACH_SESSION, _MOST_HITS)
    best: dict[str, Record] = {}
    for hit in recall(context, query, count, "message", project=project).value:
        best.setdefault(str(hit.session), hit)
    return [
        (browse.session(context, name, 1, 0, project)[0], best[name]) for name in list(best)[:limit]
    ]


def for_prompt(
    context: Context, prompt: str, folder: str, given: Collection[int], session: str = ""
) -> tuple[str, list[int]]:
    """What to add to a prompt, and the ids of the records that it tells of."""
    if not is_worth_a_search(prompt) or lookup.is_off(context, folder):
        return "", []
    prompt = checks.clean(prompt, "prompt")
    asked = Query.parse(prompt, _coming_vector(context, prompt))
    here = scopes.of(context, folder)
    # First, since it has the most to do before it needs the vector.
    earlier, named = pointer.for_prompt(context.db, asked, here[0][0], session, given)
    found = needed_by(context.db, asked, scopes.selection(here))
    unwanted = {*given, *(scopes.left_out(context, here) if found else ())}
    fresh = [fact for fact in found if fact.id not in unwanted and not fact.has_expired]
    fresh = endings.with_doubts(context.db, fresh[:_PROMPT_FACTS], here[0][0])
    return render.prompt_notes(fresh, earlier), [*(fact.id for fact in fresh), *named]


def _coming_vector(context: Context, prompt: str) -> "Callable[[], Vectors | None] | None":
    """If the embedder fails or is slow, a prompt goes by keywords, and nothing is said."""
    if not context.embedder or context.embedder.is_stale:
        return None
    wait = context.embedder.start_query(prompt, _PROMPT_SECONDS)

    @cache
    def vector() -> "Vectors | None":
        with contextlib.suppress(ModelError):
            return wait()
        return None

    return vector


def warm_up() -> None:
    """Load what a search needs, so that the first prompt doesn't wait for it."""
    examples.everyday_stems()


def warm_embedder(context: Context) -> None:
    if context.embedder:
        context.embedder.warm()


def fit(text: str, budget: int, query: str = "") -> str:
    """Cut a text to a budget. It needs no model, and stores nothing."""
    checks.at_least(checks.MIN_BUDGET, budget=budget)
    return fitting.fit(checks.clean(text, "text"), budget, query[:MAX_CHARS])


def _query(context: Context, text: str) -> Result[Query]:
    try:
        vector = context.embedder.query(text, WAITING_SECONDS) if context.embedder else None
    except ModelError as error:
        return Result(Query.parse(text, None), [f"Searched by keywords alone. {error}"])
    return Result(Query.parse(text, vector), [])


# --- Finding notes of auto memory, by keywords. They are few, and are read afresh each time.

_MOST = 3


def best_notes(texts: Sequence[str], question: str) -> list[int]:
    """The places of those that hold a third of the question's words, or more. Best first."""
    query = Query.parse(question, None)
    terms = [term for term in query.subject if " " not in term]
    wanted = [{*map(words.stem, [term, *query.other_words(term)])} for term in terms]
    stems = [words.stems(text) for text in texts]
    holders = [[n for n, held in enumerate(stems) if held & one] for one in wanted]
    weights = {
        place: [idf(len(holding), len(texts)) for holding in holders if place in holding]
        for place in set().union(*holders)
    }
    enough = [place for place, found in weights.items() if 3 * len(found) >= len(terms)]
    return sorted(enough, key=lambda place: (-sum(weights[place]), place))[:_MOST]
