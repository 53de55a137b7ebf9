"""A short answer says nothing by itself, so it is suggested together with Claude's question."""

import re

from abhimem.core.records import Exchange
from abhimem.extract import classifier, prose
from abhimem.extract.candidates import SHORTLISTED, UNSURE, Candidate, is_storable
from abhimem.extract.features import Context
from abhimem.text.cues import cue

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
