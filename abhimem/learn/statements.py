"""From one message to its facts. Each is in the person's own words, so none is invented."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import timedelta

from abhimem.core.records import CHATS, DAY_MS, Exchange, Statement, assistant, day_start, local_day
from abhimem.guards import forbids
from abhimem.learn import again, candidates, classifier, prose, scope
from abhimem.learn.candidates import SHORTLISTED, UNSURE, Candidate, is_storable
from abhimem.learn.features import Context
from abhimem.learn.judge import Judge
from abhimem.text import dates
from abhimem.text.cues import cue, is_recurring, is_standing_rule

# A small model is a weak judge. It may hold back what the classifier is sure of, but lifts only
# what that was nearly sure of.
_MODEL_WEIGHT, _NOISE_MARGIN, _MOST_LIFT = 0.4, 0.15, 0.6
_CLASSIFIER_CAP = 1.2  # in log-odds, so that a model that is sure can overrule the classifier
_CATEGORY_SMOOTHING = 0.05  # so that the model alone rules no category out
LEAST_SHORTLISTED = classifier.chance(candidates.SHORTLISTED)
_MOST_PER_MESSAGE = 16
_DAYS_AFTER_DUE, _DAYS_IF_UNDATED = 7, 30  # how long a task stays in the briefing
# A rule told as how things are, rather than as how to behave.
_CONVENTION = cue(r"""
    ^(?!.*\b(i|you|my|me)\b)
    .*\b(we|our|here|this\ (repo|project|codebase)|are|is|go|goes)\b
""")
# Of one thing, not of a kind: "the certificate expires", but not "tokens expire".
_FALLS_DUE = cue(r"\b(?:expires|ends|lapses|runs\ out|is\ due|will\ (?:expire|end))\b")
# "Tokens expire in 30 days" tells how long each one lasts, and names no day.
_OF_A_KIND = cue(r"""
    \b\w+(?<![su])s\ (?!is\b|has\b|will\b)\w+(?<!s)\ (?:\w+\ )?in\ \w+\ (?:day|week|month|year)
    | \b(?:defaults?|usually|normally|typically)\b
""")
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
    least = candidates.FAINT if only else candidates.SHORTLISTED
    found = candidates.find(exchange.message.text[: prose.CHARS_READ], exchange.answer, least)
    found = with_question(exchange, found)
    found = [one for one in found if _overlap(one.quote, only)]
    likeliest = sorted(found, key=lambda one: -one.log_odds)[:_MOST_PER_MESSAGE]
    return [_statement(one, exchange, judge) for one in found if one in likeliest]


def sayings(exchange: Exchange, wanted: Callable[[str], bool] = bool) -> list[Statement]:
    """All that could count if it were said again, by the classifier alone."""
    text = exchange.message.text[: prose.CHARS_READ]
    found = candidates.find(text, exchange.answer, -math.inf, wanted)
    faint = (f for f in found if f.log_odds >= candidates.FAINT or again.has_a_sign(f.quote))
    return [_statement(one, exchange, None) for one in faint]


def matching(found: Sequence[Statement], quote: str) -> Statement | None:
    """The likeliest that rests on these words. An older release may have cut them otherwise."""
    same = [said for said in found if _overlap(str(said.quote), quote)]
    return max(same, key=lambda said: (said.quote == quote, said.confidence or 0), default=None)


def _overlap(first: str, second: str) -> bool:
    return first in second or second in first


def _statement(candidate: Candidate, exchange: Exchange, judge: Judge | None) -> Statement:
    message, text = exchange.message, candidate.text
    odds, log_odds = classifier.category_odds(text), candidate.log_odds
    if judge and candidates.SHORTLISTED <= log_odds < candidates.ASKED_FOR:
        opinion = judge.opinion(text, log_odds)
        shift = min(_MODEL_WEIGHT * opinion.log_odds - _NOISE_MARGIN, _MOST_LIFT)
        log_odds = min(log_odds, _CLASSIFIER_CAP) + shift
        odds = {
            name: odds[name] * (opinion.categories[name] + _CATEGORY_SMOOTHING) for name in odds
        }
    category = _category(text, odds, message.said_at)
    is_dated = dates.is_relative(text) and _HAPPENS_ONCE.search(text) and not is_recurring(text)
    if category == "task" or is_dated:
        text, _ = dates.anchor(text, message.day)
    everywhere = candidate.text in message.text and scope.holds_everywhere(text)
    return Statement(
        text=text,
        category=category,
        project=None if everywhere else message.project or CHATS,
        origin="model" if judge else "rules",
        source=message.source,
        said_at=message.said_at,
        said_in=message.project,
        session=message.session,
        quote=candidate.quote,
        message=message.key,
        expires_at=expiry(candidate.text, category, message.said_at),
        confidence=round(classifier.chance(log_odds), 4),
        worded_by=assistant(message.source) if candidate.has_claudes_words else None,
    )


def _category(text: str, odds: dict[str, float], said_at: int) -> str:
    if is_recurring(text) or forbids.forbidden_by(
        text
    ):  # "never release on a Friday" names a day, but is never due
        odds["task"] = 0
    elif due := dates.anchor(text, day := local_day(said_at))[1]:
        is_ahead = due > day and dates.is_relative(text) and not _OF_A_KIND.search(text)
        if _FALLS_DUE.search(text) or (is_ahead and not is_standing_rule(text)):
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


# --- A short answer says nothing by itself, so it is suggested together with Claude's question.

_AGREES = cue(r"(?:ok(?:ay)?|yes|yeah|yep|sure|sounds|let'?s|s[íi]|ja|oui|да)\b | 好的 | はい")
_OPEN_QUESTION = re.compile(r"\b(?:which|what|where|who|how|when|or)\b", re.IGNORECASE)
_LONGEST_FRAGMENT, _LONGEST_QUESTION = 5, 30  # in words
_RECOMMENDED = re.compile(r" *\(recommended\)", re.IGNORECASE)


def with_question(exchange: Exchange, found: list[Candidate]) -> list[Candidate]:
    """The message's own candidates, unless it is only an answer."""
    reply, is_picked = exchange.message.text, _is_picked(exchange)
    is_fragment = len(reply.split()) <= _LONGEST_FRAGMENT or (is_picked and not found)
    both = exchange.before and is_fragment and _answered(exchange.before.text, reply, is_picked)
    return [both] if both else found


def _is_picked(exchange: Exchange) -> bool:
    """Whether it answers a question that came with options: the two then share a row's key."""
    row, _, place = exchange.message.key.partition("/")
    return bool(place and exchange.before and exchange.before.key.startswith(f"{row}/"))


def _answered(asking: str, reply: str, is_picked: bool) -> Candidate | None:
    """The question that the assistant ended with, joined to its answer."""
    question = "".join(prose.split(asking.rsplit("\n", 1)[-1].replace("**", ""))[-1:])
    answer = _RECOMMENDED.sub("", reply)
    if len(question.split()) > _LONGEST_QUESTION:
        return None
    if not is_picked:
        is_open = question.endswith("?") and _OPEN_QUESTION.search(question)
        if not is_open or _AGREES.match(answer) or re.search(r"[?\n]|^\W*\d", answer):
            return None
    text = f"{question} {answer}"
    log_odds = classifier.log_odds(text, text, Context(text, [text], "").features(0), text)
    # The real prompts hold no picked options, so those are judged by the made-up ones.
    log_odds = min(classifier.plain_log_odds(text) if is_picked else log_odds, UNSURE)
    is_worth_it = log_odds >= SHORTLISTED and is_storable(text)
    return Candidate(text, reply, log_odds, has_claudes_words=True) if is_worth_it else None
