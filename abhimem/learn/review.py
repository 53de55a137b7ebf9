"""A reader's round: the person's unread prompts with what was made of them, and the verdict.

Claude reads through the `review` tool, and `review_model` in the background.
"""

import dataclasses
from collections.abc import Callable, Iterable

from abhimem.briefing import publish
from abhimem.core import rows
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import CLAUDE, Batch, Decision, Fact, Message, Prompt, Result
from abhimem.core.settings import Settings
from abhimem.facts import edits, endings, facts, history, mentions
from abhimem.facts.reconcile import compare_with_known
from abhimem.instructions import clashes
from abhimem.instructions.other_memories import compare_projects
from abhimem.learn import prose, questions, unread
from abhimem.learn.candidates import MAX_CHARS
from abhimem.privacy import off_the_record
from abhimem.privacy.redact import MARK, redact
from abhimem.projects import lookup
from abhimem.repo import named_files
from abhimem.text import dates, escape, words
from abhimem.text.fit import fit

SUGGESTIONS_AT_ONCE, PAIRS_AT_ONCE = 30, 10
# With what is known, a round stays near the 10,000 tokens at which the clients warn or cut.
ROUND_TOKENS = 7000
_PROMPT_TOKENS = 1500
_KNOWN_HERE, _KNOWN_EVERYWHERE = 60, 20
_NEIGHBOUR_CHARS = 200


def for_claude(context: Context, folder: str | None, session: str = "") -> Batch:
    db, project = context.db, lookup.project(context, folder)
    compare_projects(context, [project] if project else [], in_haste=True)
    unread.finish_round(db, project, session)
    batch = _with_the_repository(db, project, next_batch(db, project))
    if not context.is_scripted:  # which can't act on what it reads
        unread.note_shown(db, project, session, [prompt.message.id for prompt in batch.prompts])
    return batch


def apply_claudes_verdict(
    context: Context, folder: str | None, decision: Decision, session: str = "", name: str = CLAUDE
) -> Result[tuple[list[Fact], Batch | None]]:
    """It may be on any fact of the project. Returns those, and what is left to tidy.

    A session that only answers an ask is told of nothing left, or it might leave its task.
    """
    if context.is_scripted:
        raise BadInput("A script's session can only suggest, so nothing was changed.")
    db, project = context.db, lookup.project(context, folder)
    with db.writing():
        named = questions.said_here(db, project, decision.ids) + endings.doubts_raised_in(
            db, project
        )
        changed = apply(
            db, context.settings, named, questions.doubtful_pairs(db, project), decision, name
        )
        is_tidying = unread.finish_round(db, project, session)
    left = Batch(
        unread_sizes=list(unread.sizes(db, project).values()),
        suggestions_left=len(questions.suggestions(db, project)),
    )
    return Result((changed, left if is_tidying else None), publish.changes(context))


def next_batch(
    db: Database,
    project: str | None,
    *,
    source: str | None = None,
    may_see: Callable[[Fact], bool] = lambda _: True,
    is_new: Callable[[Fact], bool] = lambda _: True,
) -> Batch:
    """`source`: only the prompts that were typed into that client."""
    suggestions = [
        one for one in questions.suggestions(db, project) if may_see(one) and is_new(one)
    ]
    live = facts.most_important(db, project, _KNOWN_HERE)
    live += facts.most_important(db, None, _KNOWN_EVERYWHERE) if project else []
    live = list(filter(may_see, live))
    doubted = [one for one in endings.doubts_raised_in(db, project) if may_see(one) and is_new(one)]
    live = [fact for fact in live if fact.id not in {one.id for one in doubted}]
    undecided = {fact.id: fact for fact in [*suggestions, *live] if not fact.confirmed}
    prompts = _prompts(db, unread.in_order(db, project, source), undecided)
    later = unread.sizes(db, project, source)
    for prompt in prompts:
        later.pop(prompt.message.id, None)
    rest = [one for one in suggestions if one.id in undecided]
    # A suggestion is best judged beside its prompt, so the others wait for the last round.
    loose = [] if later else rest[:SUGGESTIONS_AT_ONCE]
    pairs = [
        pair
        for pair in questions.doubtful_pairs(db, project)
        if all(map(may_see, pair)) and any(is_new(one) and not one.is_the_persons for one in pair)
    ]
    return Batch(
        known=[fact for fact in live if fact.confirmed or fact.id in undecided],
        prompts=prompts,
        suggestions=[(one, _passage(db, one)) for one in loose],
        pairs=pairs[:PAIRS_AT_ONCE],
        doubted=[fact for fact in doubted if not fact.pinned][:PAIRS_AT_ONCE],
        unread_sizes=list(later.values()),
        suggestions_left=len(rest) - len(loose),
    )


def apply(
    db: Database,
    settings: Settings,
    shown: list[Fact],
    pairs: list[tuple[Fact, Fact]],
    decision: Decision,
    reader: str,
) -> list[Fact]:
    """All of a verdict, or none of it. Returns the facts as they now stand."""
    wordings = {number: wording(text) for number, text in decision.reword.items()}
    kept = list(dict.fromkeys([*decision.keep, *wordings]))
    dismissed = list(dict.fromkeys(decision.dismiss))
    if torn := set(kept) & set(dismissed):
        raise BadInput(f"#{min(torn)} is both kept and dismissed, so nothing was changed.")
    texts = {fact.id: fact.text for fact in shown}
    # A doubt is for a reader to settle, even on a fact that the person gave, unless they pinned it.
    doubted = {fact.id for fact in shown if fact.doubt} - set(wordings)
    with db.writing():
        # The person may have got there while the reader was thinking.
        now = [fact for fact in rows.get_facts(db, texts) if fact.text == texts[fact.id]]
        theirs = [f for f in now if not f.is_the_persons or (f.id in doubted and not f.pinned)]
        if others := set(decision.ids) - {fact.id for fact in theirs}:
            raise BadInput(
                f"#{min(others)} is not waiting for review here, so nothing was changed."
                " Name only this project's facts, and none that is the developer's own."
            )
        # Newest first, so that what a dismissed correction brings back can be dismissed with it.
        for number in sorted(dismissed, reverse=True):
            if (fact := rows.get_facts(db, [number])[0]).status != "replaced":
                edits.dismiss(db, fact, reader)
        # Oldest first, so that of two that conflict the later one stands.
        for fact in sorted(rows.get_facts(db, kept), key=lambda fact: fact.said_at):
            _keep(db, settings, fact.id, wordings.get(fact.id), reader)
        for pair in pairs:
            both = rows.get_facts(db, [fact.id for fact in pair])
            decided = [fact.id in kept for fact in both if not fact.is_the_persons]
            if len(both) == 2 and decided and all(decided):
                facts.agree(db, both[0].id, both[1].id)
    return rows.get_facts(db, [*kept, *dismissed])


def wording(text: str) -> str:
    cleaned = escape.one_line(redact(text))
    if not cleaned.replace(MARK, "").strip() or len(cleaned) > MAX_CHARS:
        raise BadInput(f"A wording must have 1 to {MAX_CHARS} characters, so nothing was changed.")
    return cleaned


def _prompts(db: Database, messages: Iterable[Message], undecided: dict[int, Fact]) -> list[Prompt]:
    """As many as a round holds. Each takes its own facts out of `undecided`."""
    found: list[Prompt] = []
    room = ROUND_TOKENS
    for message in messages:
        is_kept_back = off_the_record.is_asked(message.text)  # an earlier release archived those
        text = "" if is_kept_back else fit(prose.own_words(message.text), _PROMPT_TOKENS)
        own = [fact for fact in mentions.facts_in(db, message.key) if fact.id in undecided]
        room -= sum(map(words.tokens, [text, *(fact.text for fact in own)])) + 1
        if room < 0 and found:
            break
        found.append(Prompt(message, text, [undecided.pop(fact.id) for fact in own]))
    return found


def _with_the_repository(db: Database, project: str | None, batch: Batch) -> Batch:
    """Add facts with missing files or clashes. Only Claude gets these, as it sees the repo."""
    missing = named_files.missing(db, project)[:PAIRS_AT_ONCE] if project else []
    doubted = rows.get_facts(db, clashes.clashing(db, project)) if project else []
    # Whether a fact should go on holding everywhere is not for one project's session to say.
    doubted = [fact for fact in doubted if fact.project == project][:PAIRS_AT_ONCE]
    clashing = [(fact, clashes.clashes_with(db, fact.id)[0]) for fact in doubted]
    return dataclasses.replace(batch, missing=missing, clashes=clashing)


def _keep(db: Database, settings: Settings, number: int, text: str | None, reader: str) -> None:
    (fact,) = rows.get_facts(db, [number])
    if fact.status == "replaced":  # by another of the same verdict, or by the reader's own wording
        return
    changes: dict[str, object] = {"status": "live"}
    if fact.category == "task" and not dates.anchor(text or fact.text, fact.day)[1]:
        changes |= {"category": "project", "expires_at": None}  # the classifier took it amiss
    if text in (None, fact.text):
        changes |= named_files.without_the_missing(db, fact)
        history.change(db, fact, "kept", reader, fact, **changes)
        clashes.accept_clashes(db, fact)
    else:
        history.change(db, fact, "reworded", reader, fact, text=text, worded_by=reader, **changes)
    if fact.status != "live":
        compare_with_known(db, settings, number)


def _passage(db: Database, fact: Fact) -> str:
    """The quote, between the person's own sentences before and after it. No paste gets in."""
    said = next((one for one in mentions.of(db, fact.id) if one.quote), None)
    if not said or not said.quote:
        return ""
    messages = rows.get_messages(db, [said.message_id] if said.message_id else [])
    sentences = prose.sentences(messages[0].text) if messages and messages[0].role == "user" else []
    places = [n for n, one in enumerate(sentences) if one in said.quote or said.quote in one]
    if not places:
        return said.quote
    before = "".join(sentences[: places[0]][-1:])[-_NEIGHBOUR_CHARS:]
    after = "".join(sentences[places[-1] + 1 :][:1])[:_NEIGHBOUR_CHARS]
    return f"{before} {said.quote} {after}".strip()
