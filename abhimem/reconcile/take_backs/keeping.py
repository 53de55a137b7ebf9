"""What is stored of a message that takes something back: the new state, and not the take-back."""

import dataclasses
from collections.abc import Sequence

from abhimem.extract import candidates, scope
from abhimem.reconcile.take_backs import aim, model, other_languages, passages, topics
from abhimem.reconcile.take_backs.aim import Hit
from abhimem.records import SURE, Origin, Record, Statement
from abhimem.text.cues import cue

_I_SAID = r"(?:i|we|i'?ve)\ (?:\w+\ )?(?:said|told\ (?:you|u)|mentioned)"
_RECALLS = cue(rf"\b{_I_SAID}\b")
_OF_A_NOTE = cue(rf"""\b(?:
    what\ {_I_SAID}\ about | changed\ (?:my|our)\ minds? | never\ ?mind
    | (?<!n't\ )(?<!nt\ )(?<!not\ )(?<!never\ )(?:forget|scrap|scratch|drop|ignore|disregard)
        \ .{{0,60}}\b(?:rule|thing|note|ban|{_I_SAID})
    | no\ longer\ (?:true|the\ case|applies) | (?:true|the\ case|apply)\ any\ ?more
)\b""")
_GIVES_UP = cue(r"\b(?:any\ ?more|no\ longer|dropped|ditched|stopped|(?:moved|switched)\ off)\b")
_NOT_MEANT = cue(r"""
    \b(?:
        why | broke\w* | fail\w* | errors? | bugs? | wrong | somehow | suddenly
        | might | maybe | perhaps | thinking | (?:never|haven'?t|not)\ (?:dropped|ditched|stopped)
    )\b
    | ^you\ (?!can|don'?t\ (?:need|have))
""")
_DENIES = cue(r"\b(?:no\ longer|not|never|don'?t|doesn'?t)\b")


def statements(
    message: Record, found: Sequence[Statement], ending: Sequence[Hit], origin: Origin
) -> list[Statement]:
    """What the message gives to store: the new states, and `found` less the bare take-backs."""
    kept = []
    new_states = {hit.new_state: hit.facts[0] for hit in ending if hit.new_state}
    for said in (said for said in found if ending or not _is_mere_mention(said)):
        same = [one for one in new_states if is_same(one, said.text)]
        if same:
            del new_states[same[0]]
            kept.append(said if said.is_sure else dataclasses.replace(said, confidence=SURE))
        elif text := beyond_take_backs(said.text, said.is_sure, ending):
            kept.append(dataclasses.replace(said, text=text))
    return kept + [_successor(message, text, old, origin) for text, old in new_states.items()]


def is_same(first: str, second: str) -> bool:
    return candidates.without_lead_in(first).strip(".!") == candidates.without_lead_in(
        second
    ).strip(".!")


def beyond_take_backs(text: str, is_sure: bool, ending: Sequence[Hit]) -> str:
    """What a statement says besides. Words that speak of a note never last, even of one unknown."""
    clauses = [clause[0] for clause in aim.CLAUSE.finditer(text)]
    cuts = list(filter(speaks_of_a_note, clauses))
    for hit in ending:
        for clause in (clause for clause in clauses if clause in hit.passage.text):
            # "We don't support IE any more" is a fact too.
            lasts = is_sure and not hit.new_state and _DENIES.search(clause)
            # Once the new state is found, another sentence may be a fact, however it sounds.
            beside = any(clause in one and hit.new_state in one for one in hit.passage.sentences)
            belongs = beside or topics.nearness(hit.facts[0].text, clause)
            is_over = belongs and _sounds_over(clause) and not lasts
            is_take_back = _RECALLS.search(clause) or is_over
            is_new_state = hit.new_state and (clause in hit.new_state or hit.new_state in clause)
            if is_take_back or is_new_state:
                cuts.append(clause)
    if not cuts:
        return text
    for cut in cuts:
        text = text.replace(cut, "")
    return next((one.text for one in candidates.find(text.strip(" ,;:-"))), "")


def speaks_of_a_note(text: str) -> bool:
    return bool(_OF_A_NOTE.search(text)) or other_languages.is_retraction(text)


def _sounds_over(clause: str) -> bool:
    return other_languages.takes_back(clause) or model.sounds_over(clause) >= passages.SOUNDS_OVER


def _is_mere_mention(said: Statement) -> bool:
    """If a complaint or a doubt were stored, it would pass for a correction of its fact."""
    quote = said.quote or said.text
    return bool(_GIVES_UP.search(quote) and _NOT_MEANT.search(quote))


def _successor(message: Record, quote: str, old: Record, origin: Origin) -> Statement:
    """It is sure: what takes the place of a fact lasts as that did."""
    return Statement(
        candidates.without_lead_in(quote),
        old.category if old.category in ("person", "preference") else "project",
        None if scope.holds_everywhere(quote) else message.project,
        origin,
        message.source,
        message.said_at,
        said_in=message.project,
        session=message.session,
        quote=quote,
        message=message.key,
        confidence=SURE,
        branch=message.branch,
        package=message.package,
        folder=old.folder,
    )
