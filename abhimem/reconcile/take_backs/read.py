"""The take-backs in a message: clauses of the person's own prose that say something is over."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from abhimem.extract import candidates
from abhimem.reconcile.take_backs.forms import FORMS, I_SAID, NOTE, Form, Kind, phrases
from abhimem.text import dates
from abhimem.text.cues import cue

_CHARS_READ = 20_000
_LONGEST_CLAUSE = 200  # the forms backtrack, and a longer clause is no plain take-back
_BETWEEN_CLAUSES = cue(r"""
    (?<!vergiss)[,;:](?:\ |$) | [，；、()] | \ [-–—]+\ | [—–] | \.{2,}
    | (?<!not)\ (?=(?:but|so|because|cause|cuz|since|btw|which|nobody|pero|aber)\ )
    | \ (?=and\ (?:i|we|it|its|that|now|you|they|(?:the\ )?\w+\ (?:is|was|got|has|took))\b)
    | (?<!\bif)(?<!think)(?<!sure)(?<!when)(?<!once)
        \ (?=that'?s\ | (?:can|could)\ you\ | we'?re\ (?:on|using)\ .*now)
    | (?:(?<=anymore)|(?<=longer\ true))\ (?!for|in|of|that|if|when) | (?<=now)\ (?=that\ )
""")
_CHATTER = phrases("""^(?:(?:
    ok(?:ay)?|oh|ah|hey|hm+|so|and|but|also|btw|fyi|yeah|yep|yes|nah|nope|wait|actually|anyway|lol
    |honestly|alright|ugh|because|cause|cuz|since|heads up|sorry
    |good news|by the way|turns out|just so you know|you know what|on second thoughts?|thanks
    |no(?=$| (?:i|we|were|you|it|its|that|thats|the|he|she|they|not|wait|forget) )
)(?: |$))+|(?: (?:btw|fyi|fwiw|lol|haha|tbh|tho|though|anyway|please|pls|thanks?(?: god)?))+$""")
_ASKS = phrases("""^(?:
    what(?! i )|whats|who|whos|why|how|where|is|are|was|has|isnt|does|any (?:idea|chance)
    |(?:have|havent|do|did|didnt|can|could|would|should|shall|will|were) (?:i|we|you|u|they|it|s?he)
    |did .* (?:get|leave|happen|go)
)""")
_CONDITION = phrases("^(?:if|when|whenever|once|unless|until|after|as soon as|in case|si|wenn)")
# Beside a cue, any of these makes it a plan, a wish, a condition, a doubt, hearsay or an order.
_UNREAL = phrases(r"""
    if|when|once|until|unless|whether|as soon as|in case|(?:before|after) (?:we|you|i)
    |might|may|maybe|perhaps|probably|could|would|should|shall|must|will|ill|id|wed|gonna|soon
    |(?:going|about|needs?|wants?|ha[sv]e?|had|plan\w*|tr[iy]\w+|like|love) to|next \w+|tomorrow
    |hop(?:e|ing|efully)|wish|wonder\w*|think\w*|considering|thought|heard|claims?|says|pretend
    |(?:he|she|they|you|someone) said|not sure|doubt|seems?|looks like|apparently|guess|act(?:ing)?
    |how|make sure|ensure|verify|confirm|tell me|let me know|remind me|mark|be|being|gets?
    |almost|nearly|half|halfway|partly|partially|mostly|far from|yet|still|i see|i noticed?|or not
    |(?:old|last|previous|other|another) (?:company|job|team|employer|project|client|years)|their
    |si|wenn|falls|ob|quizas|vielleicht|если|когда|如果|要是|可能|打算|是否|吗|もし|たら|かも
""")
_NEGATION = phrases("""
    not|never|(?:is|are|was|were|has|have|had|do|does|did|ca|wo|ai)nt|cannot|nobody|nothing|stop
    |nicht|pas|nao|не|没|不要|别
""")
# A rule that is quoted has its own "never" and "when".
_QUOTED = phrases(f"(?:the|that|my|our) .*(?={NOTE})|(?:about|that|{I_SAID}) .*?(?= is | *[|]|$)")
_OF_THE_ASSISTANT = phrases("(?:you|u|youre|youve|claude)(?! can| know)")
_SPEAKER = phrases("^(?:you|youve|(?:we|i) never)")
_FOR_A_WHILE = phrases(r"""
    (?:for|right) now|for (?:the (?:moment|time being|day|week|weekend|night)|a (?:\w+ )?(?:sec
    |second|moment|minute|bit))|this (?:once|one|time)|just (?:once|this)|one (?:time|off)
    |(?:just|only) (?:for|today|here|in)|(?:for|in|on) (?:this|that|these)(?! repo| project| code)
    |temporar\w+|except(?:ion)?|today only|for today|until|till|vacation|holiday|on leave
    |(?<!going )back (?:on|in|next|tomorrow)
    |por ahora|esta vez|vorerst|diesmal|cette fois|pour linstant|暂时|这次|今回
""")
_TODAY = phrases("today|tonight|here|this week")
_STILL_HOLDS = phrases("""
    still (?:stands?|appl(?:y|ies)|holds?|true|needs?|have to|on|open|pending|owns?)|remember$
    |kidding|jk|yeah right|as if|huh|are they|is it$|(?:i|we) (?:already |just )?told you$
    |rescheduled|postponed|pushed (?:back|to)|(?:put|bring|add|change) (?:it|them|that) back
    |by (?:mistake|accident)|accidentally|(?:it|that|but) (?:failed|didnt work)|for now
""")
FAULT = phrases(r"broke\w*|fail\w*|errors?|bugs?|crash\w*|refus\w+|(?<!shut )down|time[sd] out")
TROUBLE = phrases(rf"""
    {FAULT.pattern}|wrong|missing|why|fix|debug|investigate|restart|look into|check|again|somehow
    |suddenly|reason|(?:i|we) told you|(?:did|have) you|youve|your (?:edit|change|commit)s?
    |(?:^|because |since |after )you(?! (?:can|could|should|may|might|must|dont|need|know)\b)
    |[45]\d\ds?
""")
_HERE_ONLY = phrases("here|(?:in|for|on) this (?:repo|repository|project|codebase)")
_NEW_STATE = phrases(r"""
    now|these days|nowadays|instead|going forward|(?:took|taking|taken|takes) over
    |(?:moved|switched|migrated|upgraded|went|changed) (?:\w+ ){0,2}to
    |^(?:always|never|we use|i prefer|(?:were|we are) (?:on|using))
    |ahora|maintenant|jetzt|agora|теперь|现在|改用|今は
""")
_NO_STATE = phrases(rf"""^(?:
    lets|please|pls|can|could|go|fix|add|remove|update|run|make|do|write|check|show|continue|move
    |help|look|delete|clean|back|on to|onto|next|for|i (?:need|want)|now(?! (?:we|its|it|were)\b)
)|{dates.WEEKDAY}$""")
_OFTEN_MISTYPED = (
    "forget scratch ignore disregard changed longer anymore outdated obsolete cancelled canceled"
    " finished already allowed dropped stopped switched migrated applies about"
)


@dataclass(frozen=True)
class TakeBack:
    form: Form
    quote: str  # the sentence, as it stands in the message
    clause: str  # the part of it that takes back
    topic: str  # what is over, in plain letters. A mere "that" points back
    lead_up: str  # the clause before, to which it may point
    rest: str  # the clause after, which may tell which fact is meant
    verb: str  # what was done, if only the task's own verb shows that it is finished
    new: str  # who or what has taken its place, if the clause itself says so
    new_state: str  # what holds instead, as it stands in the message
    is_for_here: bool  # its words limit it to this project

    @property
    def kind(self) -> Kind:
        return self.form.kind


class _Clause(NamedTuple):
    sentence: str
    text: str
    plain: str
    is_asserted: bool


@lru_cache(256)  # an older fact has the later messages about it read again
def take_backs(message: str) -> tuple[TakeBack, ...]:
    """A clause may have several: "done with Redis" gives it up, or ends a task."""
    clauses = _all_clauses(message)
    return tuple(
        said
        for index, clause in enumerate(clauses)
        if clause.is_asserted and len(clause.plain) <= _LONGEST_CLAUSE
        for form in FORMS
        if (said := _reading(form, clauses, index))
    )


def false_alarms(message: str) -> list[str]:
    """The clauses that only sound as if something were given up, as a complaint or a doubt does."""
    kinds = Kind.GIVEN_UP, Kind.CEASED
    cues = [form.cues[0] for form in FORMS if form.kind in kinds and len(form.cues) == 1]
    meant = {said.clause for said in take_backs(message) if said.kind is not Kind.DONE}
    return [
        clause.text
        for clause in _all_clauses(message)
        if clause.text not in meant
        and len(clause.plain) <= _LONGEST_CLAUSE
        and any(one.search(_SPEAKER.sub("we", clause.plain)) for one in cues)
    ]


def plain(text: str) -> str:
    """As the forms read it: no case, accents, punctuation or common typos.

    >>> plain("That's no logner true!")
    'thats no longer true'
    """
    text = re.sub("(?<=[a-z])[\u0300-\u036f]+|['’]", "", unicodedata.normalize("NFD", text.lower()))
    spoken = re.findall(r"\w+", unicodedata.normalize("NFC", text))
    return " ".join(_SPELLINGS.get(word, word) for word in spoken)


def _typos(word: str) -> Iterator[str]:
    """With an inner letter left out, doubled, or swapped with the next."""
    for at in range(1, len(word) - 1):
        yield word[:at] + word[at + 1 :]
        yield word[: at + 1] + word[at:]
        yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]


_SPELLINGS = {typo: word for word in _OFTEN_MISTYPED.split() for typo in _typos(word)}
_SPELLINGS |= {"abt": "about", "wat": "what", "teh": "the", "r": "are", "ur": "your"}


def _all_clauses(message: str) -> list[_Clause]:
    sentences = candidates.own_sentences(message[:_CHARS_READ])
    return [clause for sentence in sentences for clause in _clauses(sentence)]


def _clauses(sentence: str) -> Iterator[_Clause]:
    texts = [text.strip() for text in _BETWEEN_CLAUSES.split(sentence)]
    pieces = [(text, said) for text in texts if (said := _CHATTER.sub("", plain(text)))]
    if not pieces:
        return
    # "it's done, can you go on?" asks only in its last clause, but "it's done, right?" in all.
    is_in_doubt = bool(re.search(r"[?？]\W*$", sentence)) and not _ASKS.match(pieces[-1][1])
    is_in_doubt &= len(pieces) == 1 or len(pieces[-1][1].split()) <= 3
    is_in_doubt |= bool(_ASKS.match(pieces[-1][1])) and len(pieces[-1][1].split()) <= 2
    is_in_doubt |= any(_CONDITION.match(said) for _, said in pieces[1:2])
    for text, said in pieces:
        is_in_doubt |= bool(_CONDITION.match(said) or _ASKS.match(said))
        yield _Clause(sentence, text, said, not is_in_doubt and not re.search("[?？]", text))


def _reading(form: Form, clauses: list[_Clause], index: int) -> TakeBack | None:
    clause, matches = clauses[index], []
    for pattern in form.cues:
        if not (match := pattern.search(clause.plain)):
            return None
        matches.append(match)
    if not _is_so(form, matches[0]) or _is_qualified(form, clauses, index):
        return None
    parts = {name: text or "" for match in matches for name, text in match.groupdict().items()}
    topic = clause.plain
    for match in matches:
        topic = topic.replace(match[0], f" {parts.get('verb', 'of')} ", 1)
    following = clauses[index + 1 : index + 3]
    new_states = (one.text for one in following if _is_new_state(one))
    return TakeBack(
        form,
        clause.sentence,
        clause.text,
        topic,
        lead_up=clauses[index - 1].text if index else "",
        rest=following[0].plain if following else "",
        verb=parts.get("verb", ""),
        new=parts.get("new", ""),
        new_state=clause.text if parts.get("new") else next(new_states, ""),
        is_for_here=bool(_HERE_ONLY.search(plain(clause.sentence))),
    )


def _is_so(form: Form, said: re.Match[str]) -> bool:
    """Whether the clause tells that it has happened, rather than that it may, or has not."""
    before, after = said.string[: said.start()], said.string[said.end() :]
    if _NEGATION.search(" ".join(before.split()[-2:] + after.split()[:1])):
        return False
    frame = f"{before}|{after}"
    if form.kind is Kind.RETRACTED:
        frame = _QUOTED.sub("", frame)
    before = re.sub(I_SAID + " ", "", frame.partition("|")[0])
    is_waived = form.name in ("no longer needed", "a ban lifted")  # "you don't have to" is no blame
    if _OF_THE_ASSISTANT.search(before) and not is_waived:
        return False
    return not _UNREAL.search(frame) and not _NEGATION.search(before)


def _is_qualified(form: Form, clauses: list[_Clause], index: int) -> bool:
    """Whether the words around it make it an exception, a joke or a mishap."""
    clause = clauses[index]
    near = [one.plain for one in clauses[index : index + 3]]
    if form.kind is Kind.LEFT:  # someone may stand in for now, but they have gone for good
        near[1:] = [said.replace("for now", "") for said in near[1:]]
    if any(map(_STILL_HOLDS.search, near)):
        return True
    if form.kind is Kind.DONE:  # "I did it, but…" leaves something to do
        return any(one.text.lower().startswith("but ") for one in clauses[index : index + 2])
    near += [one.plain for one in clauses[:index][-1:] if one.sentence == clause.sentence]
    if form.kind is Kind.CEASED and any(map(TROUBLE.search, near)):
        return True
    may_be_brief = form.kind in (Kind.ALLOWED, Kind.CEASED) or form.name == "told to forget it"
    if may_be_brief and _TODAY.search(clause.plain):
        return True
    return any(map(_FOR_A_WHILE.search, near))


def _is_new_state(clause: _Clause) -> bool:
    said = clause.plain
    if not clause.is_asserted or _NO_STATE.search(said) or _UNREAL.search(said):
        return False
    return bool(_NEW_STATE.search(said)) and not _NEGATION.search(said.removeprefix("never"))
