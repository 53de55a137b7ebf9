"""From one message to its facts. Each is the person's own sentence, so its quote is its witness."""

import re
from collections.abc import Iterator
from datetime import timedelta

from abhimem.extract import candidates, proposals, scope, wording
from abhimem.extract.candidates import Candidate
from abhimem.extract.judge import LASTING, Judge
from abhimem.records import DAY_MS, Record, Statement, day_start, local_day
from abhimem.text import dates, words

_CATEGORIES = {"rule": "preference", "self": "person", "deadline": "task"}
# Log-odds by wording. Below the first the model isn't asked. The second caps them, so that a
# model that is sure can always overrule the wording.
_HOPELESS, _SUREST = -2.0, 4.0
_KEEP = 0.8
_KEEP_UNAIDED = 0.55
_MOST_PER_MESSAGE = 16
_RECURS = re.compile(rf"\b(always|never|every|each|whenever|{dates.WEEKDAY}s)\b", re.I)
# A rule told as how things are, rather than as how to behave.
_CONVENTION = re.compile(
    r"^(?!.*\b(i|you|my|me)\b).*\b(we|our|here|this (repo|project|codebase)|are|is|go|goes)\b", re.I
)


def extract(
    message: Record, proposal: Record | None, judge: Judge | None
) -> Iterator[tuple[Statement, bool]]:
    """Each fact, and whether it takes back the message before. `judge` None: by the rules alone."""
    found = [(candidate, message) for candidate in candidates.find(message.text)]
    if proposal and (accepted := proposals.accepted(proposal.text, message.text)):
        # "Yes, make that the rule" says nothing by itself.
        found = [
            (accepted, proposal),
            *(pair for pair in found if not proposals.accepts(pair[0].quote)),
        ]
    priors = {candidate: _prior(candidate) for candidate, _ in found}
    likeliest = sorted(priors, key=lambda candidate: -priors[candidate])[:_MOST_PER_MESSAGE]
    for candidate, witness in found:
        if candidate in likeliest and candidate.quote in witness.text:
            category = _categorise(candidate, priors[candidate], judge)
            if category:
                yield _statement(candidate, category, message, witness, judge), candidate.retracts


def _prior(candidate: Candidate) -> float:
    score = wording.lasting(candidate.text.removeprefix("Agreed: "))
    # Of a language that the examples lack, the wording says nothing: the model decides.
    is_foreign = wording.familiarity(candidate.text) < 0.35 and len(words.words(candidate.text)) > 3
    return (max(score, -0.5) if is_foreign else score) + candidate.lean


def _categorise(candidate: Candidate, prior: float, judge: Judge | None) -> str | None:
    """The category, or None if the sentence isn't worth keeping."""
    if prior < (_HOPELESS if judge else _KEEP_UNAIDED):
        return None
    text = candidate.text.removeprefix("Agreed: ")
    odds = dict(wording.label_odds(text))
    odds["person"] += odds["self"]
    if judge:
        opinion = judge.label_odds(text)
        if min(prior, _SUREST) + judge.lasting(opinion, prior - candidate.lean) <= _KEEP:
            return None
        odds = {label: odds[label] * (opinion[label] + 0.01) for label in LASTING}
    if _RECURS.search(text):  # "never release on a Friday" names a day, but is never due
        odds["deadline"] = 0
    label = max(LASTING, key=odds.__getitem__)
    if label == "rule" and _CONVENTION.search(text):
        return "project"
    return _CATEGORIES.get(label, label)


def _statement(
    candidate: Candidate, category: str, message: Record, witness: Record, judge: Judge | None
) -> Statement:
    text = candidate.text
    everywhere = witness is message and scope.holds_everywhere(text, category)
    if category == "task" or (dates.is_relative(text) and not _RECURS.search(text)):
        text, _ = dates.anchor(text, message.day)
    return Statement(
        text=text,
        category=category,
        project=None if everywhere else message.project,
        origin="model" if judge else "rules",
        source=message.source,
        said_at=message.said_at,
        said_in=message.project,
        session=message.session,
        quote=candidate.quote,
        message=witness.key,
        expires_at=expiry(candidate.text, category, message.said_at),
    )


def expiry(text: str, category: str, said_at: int) -> int | None:
    """When a task leaves the briefing: a week after its date, or a month after it was said."""
    if category != "task":
        return None
    _, due = dates.anchor(text[:2000], local_day(said_at))
    if due and 1970 < due.year < 3000:
        return day_start(due + timedelta(8))
    return said_at + 30 * DAY_MS
