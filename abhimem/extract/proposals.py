"""Replies that say nothing by themselves: a yes to a proposal, or an answer to a question."""

import re

from abhimem.extract import classifier, prose
from abhimem.extract.candidates import MAX_CHARS, SHORTLISTED, UNSURE, Candidate, is_storable
from abhimem.extract.features import Context
from abhimem.records import Exchange
from abhimem.text.cues import cue

AGREED = "Agreed: "
_ACCEPTS = cue(r"""
    (?:(?:ok(?:ay)?|great|perfect|cool|alright|right|fine)\W+)*
    (?: yes | yeah | yep | yup | sure | agreed? | i\ agree | approved | deal | absolutely
        | definitely | sounds\ (?:good|great|right|fine|like\ a\ plan) | good\ (?:idea|call|plan)
        | makes\ sense | works\ for\ me | fine\ by\ me | i\ like\ (?:it|that) | love\ (?:it|that)
        | adopt\ (?:it|that) | lgtm | \+1 | do\ (?:it|that) | go\ (?:with|for|ahead)
        | let'?s\ (?:do|go|adopt) | make\ (?:that|it)\ (?:the|a|our) | please\ do | that\ works
        | s[íi] | vale | de\ acuerdo | ja | einverstanden | oui | d'accord | sim | да
    )\b
    | 好的 | 可以 | はい
""")
_HEDGES = cue(r"""\b(?:
    \w+n'?t\ (?:think|want|like|agree) | nah | except | but | maybe | later | not | no | wait
    | hold | instead | first | unless | though | for\ now | just\ this | this\ once
)\b""")
# The words that come before what is proposed.
_OFFER = cue(r"""
    \b(?:
        i(?:'d|\ would)?\ (?:propose|suggest|recommend)(?:\ that)?(?:\ we)?
        | my\ (?:suggestion|recommendation|proposal)\ is(?:\ to)?
        | i(?:'d|\ would)(?!\ like) | (?:we|you)\ (?:could|should|can) | (?:shall|should)\ (?:we|i)
        | (?:do\ you\ )?want(?:\ me)?\ to | would\ you\ like(?:\ me)?\ to
        | how\ about | what\ about | let's | i\ think(?:\ we\ should)?
        | one\ option\ is\ to | i\ can | it\ would\ be\ \w+\ to
        | propongo | sugiero | ich\ schlage\ vor,? | je\ propose(?:\ de)?
    )\s+
    | 我建议
""")
_REFERS_BACK = cue(r"^(?:\w+\ ){0,2} (?:it|that|this|them|ahead|proceed)\b")
_MAKES_IT_LAST = cue(r"""\b(?:
    always | from\ (?:now|here) | going\ forward | in\ (?:the\ )?future | every\ time | everywhere
    | (?:the|a|our)\ (?:\w+\ )?(?:rule|standard|convention|policy|default)
    | adopt | standardi[sz]e | stick\ (?:with|to)
    | (?:across|for)\ the\ (?:whole\ )?(?:repo|project|codebase)
    | siempre | immer
)\b""")
_MAKES_IT_LAST_BONUS, _NEXT_STEP_PENALTY = 1.5, 1.0  # in log-odds
_OPEN_QUESTION = re.compile(r"\b(?:which|what|where|who|how|when|or)\b", re.IGNORECASE)
_LONGEST_FRAGMENT, _LONGEST_QUESTION = 5, 30  # in words
_SHORTEST_PROPOSAL = 3  # in words
_CLOSING_LINES, _CLOSING_SENTENCES = 3, 4  # where a proposal is looked for
_RECOMMENDED = re.compile(r" *\(recommended\)", re.IGNORECASE)


def with_replies(exchange: Exchange, found: list[Candidate]) -> list[Candidate]:
    """The message's own candidates, and one for what it says in reply to the assistant."""
    if not exchange.before:
        return found
    reply = exchange.message.text
    is_picked = _is_picked(exchange)
    is_fragment = len(reply.split()) <= _LONGEST_FRAGMENT or (is_picked and not found)
    if is_fragment and (both := _answered(exchange.before.text, reply, is_picked)):
        return [both]
    if not accepts(reply):
        return found
    own = [candidate for candidate in found if not accepts(candidate.quote)]
    return [agreed, *own] if (agreed := _accepted(exchange.before.text, reply)) else found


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
        if not is_open or _ACCEPTS.match(answer) or re.search(r"[?\n]|^\W*\d", answer):
            return None
    text = f"{question} {answer}"
    # The real prompts hold no picked options, so those are judged by the made-up ones.
    log_odds = classifier.plain_log_odds(text) if is_picked else min(_log_odds(text), UNSURE)
    return _shortlisted(Candidate(text, reply, log_odds))


def _log_odds(text: str) -> float:
    return classifier.log_odds(text, text, Context(text, [text], "").features(0), text)


def _shortlisted(candidate: Candidate) -> Candidate | None:
    return candidate if candidate.log_odds >= SHORTLISTED and is_storable(candidate.text) else None


def accepts(message: str) -> bool:
    """Whether it opens with a yes that has no reservation."""
    said = next(iter(prose.paragraphs(message[:400].replace("’", "'"))), [""])
    # A bare yes may be taken back by what follows it.
    doubts = _HEDGES.search(said[0]) or any(map(_HEDGES.match, said[1:2])) or "?" in said[0]
    return bool(_ACCEPTS.match(said[0])) and not doubts


def _accepted(proposal: str, answer: str) -> Candidate | None:
    """The last thing that the assistant's message proposes, unless it offers a choice."""
    lines = prose.paragraphs(proposal)[-_CLOSING_LINES:]
    closing = [sentence for line in lines for sentence in line][-_CLOSING_SENTENCES:]
    for sentence in reversed(closing):
        offer = _OFFER.search(sentence.replace("’", "'"))
        body = sentence[offer.end() :].rstrip("?.! ") if offer else ""
        if len(body.split()) < _SHORTEST_PROPOSAL or _REFERS_BACK.match(body):
            continue
        is_choice = sentence.endswith("?") and " or " in body
        if is_choice or sentence not in proposal or len(sentence) > MAX_CHARS:
            return None
        # Most offers are of the next step of the job, and lapse when it is done.
        is_lasting = _MAKES_IT_LAST.search(f"{sentence} {answer[:200]}")
        text = f"{AGREED}{body}."
        bonus = _MAKES_IT_LAST_BONUS if is_lasting else -_NEXT_STEP_PENALTY
        return _shortlisted(Candidate(text, sentence, _log_odds(text) + bonus, is_assistants=True))
    return None
