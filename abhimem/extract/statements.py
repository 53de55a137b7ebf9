"""From one message to its facts. Each is in the person's own words, so none is invented."""

from collections.abc import Sequence
from datetime import timedelta

from abhimem.extract import candidates, classifier, forbids, proposals, scope
from abhimem.extract.candidates import Candidate
from abhimem.extract.judge import Judge
from abhimem.records import DAY_MS, Exchange, Statement, day_start, local_day
from abhimem.text import dates
from abhimem.text.cues import cue, is_recurring

# Added to the classifier's log-odds, so that zero is where a fact goes live. On real prompts, about
# two in three of those that then do are worth keeping.
_OFFSET = 0.3
# Most of the shortlist lies just below zero, so a model's mere noise would lift more than it sinks.
_MODEL_WEIGHT, _NOISE_MARGIN = 0.4, 0.15
_CLASSIFIER_CAP = 1.5  # in log-odds, so that a model that is sure can overrule the classifier
_CATEGORY_SMOOTHING = 0.05  # so that the model alone rules no category out
_MOST_PER_MESSAGE = 16
_CHARS_READ = 500_000  # a longer message is a paste
_DAYS_AFTER_DUE, _DAYS_IF_UNDATED = 7, 30  # how long a task stays in the briefing
# A rule told as how things are, rather than as how to behave.
_CONVENTION = cue(r"""
    ^(?!.*\b(i|you|my|me)\b)
    .*\b(we|our|here|this\ (repo|project|codebase)|are|is|go|goes)\b
""")
# Of one thing, not of a kind: "the certificate expires", but not "tokens expire".
_FALLS_DUE = cue(r"\b(?:expires|ends|lapses|runs\ out|is\ due|will\ (?:expire|end))\b")
# Something that happens once. Without it, "today" and "last week" move along with the reader.
_HAPPENS_ONCE = cue(r"""
    \b(?:was|were|had|did|will|going\ to|since|starting|as\ of|until|ago|left|got|went|became)\b
    | ['’]ll\b
    | \b(?:i|we|they|just)\ \w+ed\b  # we moved
    | \b(?:i['’]?m|we['’]?re|are|is)\ \w+ing\b  # we are moving
""")


def extract(exchange: Exchange, judge: Judge | None, *, only: str = "") -> list[Statement]:
    """The message's shortlist, sure or not, or `only` the part of it that rests on some words.

    With no `judge`, the classifier decides alone.
    """
    found = candidates.find(exchange.message.text[:_CHARS_READ], exchange.answer)
    found = proposals.with_replies(exchange, found)
    found = [one for one in found if _overlap(one.quote, only)]
    likeliest = sorted(found, key=lambda one: -one.log_odds)[:_MOST_PER_MESSAGE]
    return [_statement(one, exchange, judge) for one in found if one in likeliest]


def matching(found: Sequence[Statement], quote: str) -> Statement | None:
    """The likeliest that rests on these words. An older release may have cut them otherwise."""
    same = [said for said in found if _overlap(str(said.quote), quote)]
    return max(same, key=lambda said: (said.quote == quote, said.confidence or 0), default=None)


def _overlap(first: str, second: str) -> bool:
    return first in second or second in first


def _statement(candidate: Candidate, exchange: Exchange, judge: Judge | None) -> Statement:
    message, text = exchange.message, candidate.text
    odds, log_odds = classifier.category_odds(text), candidate.log_odds + _OFFSET
    if judge:
        opinion = judge.opinion(text.removeprefix(proposals.AGREED), candidate.log_odds)
        log_odds = min(candidate.log_odds, _CLASSIFIER_CAP) + _OFFSET - _NOISE_MARGIN
        log_odds += _MODEL_WEIGHT * opinion.log_odds
        odds = {
            name: odds[name] * (opinion.categories[name] + _CATEGORY_SMOOTHING) for name in odds
        }
    category = _category(text, odds, message.said_at)
    is_dated = dates.is_relative(text) and _HAPPENS_ONCE.search(text) and not is_recurring(text)
    if category == "task" or is_dated:
        text, _ = dates.anchor(text, message.day)
    speaker = exchange.before if candidate.is_assistants and exchange.before else message
    everywhere = candidate.text in message.text and scope.holds_everywhere(text)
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
        message=speaker.key,
        expires_at=expiry(candidate.text, category, message.said_at),
        confidence=round(classifier.chance(log_odds), 4),
        retracts=candidate.retracts,
    )


def _category(text: str, odds: dict[str, float], said_at: int) -> str:
    if is_recurring(text) or forbids.forbidden_by(
        text
    ):  # "never release on a Friday" names a day, but is never due
        odds["task"] = 0
    elif _FALLS_DUE.search(text) and dates.anchor(text, local_day(said_at))[1]:
        return "task"
    category = max(odds, key=odds.__getitem__)
    return "project" if category == "preference" and _CONVENTION.search(text) else category


def expiry(text: str, category: str, said_at: int) -> int | None:
    """When a task leaves the briefing: a week after its date, or a month after it was said."""
    if category != "task":
        return None
    _, due = dates.anchor(text[:2000], local_day(said_at))
    if due and dates.has_timestamp(due):
        return day_start(due + timedelta(_DAYS_AFTER_DUE + 1))  # the end of the last day
    return said_at + _DAYS_IF_UNDATED * DAY_MS
