"""The parts of a message that could be facts. Whatever is plainly not one is dropped here, free."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from abhimem.extract import prose, wording
from abhimem.text import words
from abhimem.text.redact import GAP, MARK

MAX_CHARS = 400
_MAX_SENTENCES = 200


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_IMAGINING = _cue(
    r"(?:^|[:,] |\b(?:just|now|ok|so|lets|let's) )(?:imagine|pretend|suppose|assume|assuming"
    r"|role.?play)\b|\b(?:hypothetical(?:ly)?|thought experiment|let'?s say|what if|say we"
    r"|for the sake of argument|in an ideal world|imagina|supongamos|angenommen|imaginons)\b|假设"
    r"|\b(?:write|draft) (?:me )?an? (?:\w+ ){0,2}(?:prompt|e-?mail|letter|story|post)\b"
)
_IN_EARNEST = _cue(
    r"(?:ok\W+)?(?:anyway|btw|by the way|separately|in reality|from now on|remember)\b"
)
_WITHDRAWAL = _cue(
    r"(?:(?:actually|no|wait|hm+|oh|ok|sorry|never ?mind)\W+)*"
    r"(?:scratch|strike|forget|ignore|disregard) (?:that|what i (?:just )?said)\W*"
)
_NOT_MEANT = _cue(
    r"\b(?:for (?:now|today|the moment|the time being)|(?:just|only) (?:this once|today|this time)"
    r"|this once|temporarily|(?:is|its|it's|just|only|a) temporary|throwaway|today only"
    r"|for this (?:\w+ )?(?:session|chat|run|experiment|spike|demo|task|pr|commit|test|one)"
    r"|(?:at|in) (?:my|our) (?:old|last|previous|former) (?:job|company|employer|team)"
    r"|por ahora|vorerst|pour l'instant)\b"
    r"|暂时|とりあえず|^(?:if (?:we|i) (?:were|had|used|ever)|maybe|perhaps|i wonder|i wish)\b"
)
_QUESTION = _cue(
    r"(?<!, ok)(?<!, okay)[?？]\W*$|^(?:(?:what|who|where|which|why|how)(?:'?s)? (?:is|are"
    r"|do|does|did|should|would|can"
    r"|the|owns)|whats|whos|(?:should|can|could|would|shall|do|did|are) (?:we|i|you|people)"
    r"|(?:is|does) (?:it|this|that|there|the))\b"
)
_NAGGING = _cue(
    r"\b(?:you (?:keep|always|insist|constantly)|you (?:please )?(?:stop|quit) \w+ing"
    r"|how many times|how often|again and)\b"
)
_RETRACTION = _cue(
    r"^(?:(?:hm+|ah|oh|ugh|argh|er+|uh|no|actually)\W+){0,2}(?:wait\W+no|no\W+wait|sorry\W+no"
    r"|no\W+sorry|(?:scratch|strike|forget|ignore) that|(?:sorry\W+)?i meant?"
    r"|oops|whoops|er+m?(?=,)|my bad"
    r"|my mistake|correction|typo|brain ?fart|apologies|sorry|that'?s wrong|i misspoke|actually no)"
    r"\b(?:\W+(?:that'?s wrong|i meant|scratch that|no|sorry)\b)*\W*"
)
_MID_RETRACTION = _cue(r"(?<=\w)[ ,.-]+(?=(?:wait,? no|no,? wait|scratch that|sorry,? i meant?)\b)")
_LEAD_IN = _cue(
    r"^(?:(?:ok(?:ay)?|so|also|and|but|oh|btw|by the way|fyi|heads up|cool|thanks|great|ugh|anyway"
    r"|for future reference|for the record|(?:keep|bear) in mind"
    r"|please remember|remember(?: this)?|note)"
    r"(?: that)?[\s,:!-]+)+"
)
_DANGLING = _cue(
    r"^(?:it|its|it's|that|thats|that's|they|he|she|those|these|this(?= is| was| goes| applies))\b"
    r"|^(?:[\w']++ ){1,5}(?:that|it|this|them|those)(?: (?:again|please|ever|anymore|every time"
    r"|from now on|a lot|way))*\W*$"
)
_EMPTY_SUBJECT = _cue(r"this is the \w+ time|it(?:'?s| is) (?:\w+ ){1,3}(?:to|that) ")
# A few words give the wording classifier little to go on, yet the plainest facts are that short.
_LEANS = [
    # A fragment, unless a cue below makes up for it.
    (_cue(r"^(?!keep |call me |avoid )[!-~]+(?: [!-~]+){0,2}$"), -1.2),
    (
        _cue(
            r"^(?:\w+\W+)?(?:remember|note|don'?t forget)(?: that"
            r"|(?: this)?[:,]| (?:i|we|my|our)\b)"
        ),
        2.5,
    ),
    (_cue(r"^(?!who|it |that )\w+ (?:owns|leads(?! to)|maintains|is (?:our|in charge of)) "), 1.5),
    (_cue(r"\b(?:in mind|fyi|btw|for future reference|for the record)\b"), 0.7),
    (
        _cue(
            r"^(?:\w+,? )?(?:(?:always|never) (?!mind|the |seen )\w+|(?:we"
            r"|i) (?:use|prefer|decided))"
            r" (?!this|that|it\b)|\b(?:from now on|going forward|(?:in|for) this (?:repo|project"
            r"|codebase)|(?:this|the|our) (?:repo|project|codebase|team) uses)\b"
        ),
        1.5,
    ),
    (
        _cue(
            r"^(?!.*\b(?:this|that|it|still|again)\b|.*\wing\b)(?:\S+ ){1,4}(?:is|are|uses?"
            r"|go(?:es)?|owns|on)(?: \S+){1,4}$"
        ),
        0.9,
    ),
]
_CLAUSE = _cue(
    r"(?:,|;|:| -+| —) +(?:and |but |then )?| \(|\) ?| (?:and|but) (?=note |i |we |our )"
)


@dataclass(frozen=True)
class Candidate:
    text: str  # as it would be stored
    quote: str  # as it stands in the message
    lean: float = 0  # what its context adds to the log-odds that it lasts
    retracts: bool = False  # it takes back what was said just before


def find(message: str) -> list[Candidate]:
    found: list[Candidate] = []
    previous, retracting = "", False
    for sentence in itertools.islice(_in_earnest(message), _MAX_SENTENCES):
        if halves := _MID_RETRACTION.split(sentence, 1)[1:]:
            sentence, previous = halves[0], ""
        if withdraws(sentence) and found and found[-1].quote in previous:
            found.pop()
        if retraction := _RETRACTION.match(sentence):
            retracting, sentence = True, sentence[retraction.end() :]
        candidate = None if withdraws(sentence) else _candidate(message, sentence, previous)
        if candidate and retracting:
            if found and takes_back(candidate.text, found[-1].text):
                found.pop()
            candidate = replace(candidate, retracts=True)
        if candidate and found and found[-1].quote in candidate.quote:
            found.pop()
        found += [candidate] if candidate else []
        previous = sentence
    return found


def _in_earnest(message: str) -> Iterator[str]:
    """After "imagine…", all may belong to the story, until the person plainly leaves it."""
    imagining = False
    for sentence in itertools.chain.from_iterable(prose.paragraphs(message)):
        if _IMAGINING.search(sentence[:MAX_CHARS]):
            imagining = True
        elif not imagining or _IN_EARNEST.match(sentence):
            imagining = False
            yield sentence


def withdraws(text: str) -> bool:
    """Whether all that it says is to disregard what came just before."""
    return bool(_WITHDRAWAL.fullmatch(text[:80]))


def takes_back(correction: str, earlier: str) -> bool:
    said = words.stems(earlier)
    return 3 * len(said & words.stems(correction)) >= len(said)


def _candidate(message: str, sentence: str, previous: str) -> Candidate | None:
    if len(sentence) > 3 * MAX_CHARS:
        return None
    text = _LEAD_IN.sub("", sentence)
    lean = sum(weight for cue, weight in _LEANS if cue.search(sentence))
    if not _is_meant(text):
        return None
    if _DANGLING.search(text) and not _EMPTY_SUBJECT.match(text):
        # It stands only together with the sentence that it points at.
        both = re.search(f"{re.escape(previous)}\\s*{re.escape(sentence)}", message)
        is_next_step = wording.lasting(sentence) < -1  # "push it"
        if (
            is_next_step
            or not previous
            or not both
            or not _is_meant(previous)
            or _DANGLING.search(previous)
        ):
            return None
        sentence, text = both[0], _LEAD_IN.sub("", both[0])
    elif (core := _core(text)) != text:
        sentence, text = core, _LEAD_IN.sub("", core)
    # A password inside a URL leaves the address worth keeping. Otherwise the secret was the point.
    has_gap = GAP in text or (MARK in text and f"{MARK}@" not in text)
    spoken = [word for word in words.words(text) if not word.isdigit()]
    if has_gap or text.endswith(":") or len(text) > MAX_CHARS or len(spoken) < 2:
        return None
    return Candidate(text, sentence, lean) if words.stems(text) else None


def _is_meant(text: str) -> bool:
    """Neither a passing measure nor a question, unless the question is a complaint."""
    asks = _QUESTION.search(text) and not _NAGGING.search(text)
    return not asks and not _NOT_MEANT.search(text)


def _core(sentence: str) -> str:
    """The clauses that state something lasting, where the sentence around them is a request."""
    if not _CLAUSE.search(sentence):
        return sentence
    whole = wording.lasting(sentence)
    if whole > 1 and len(sentence) <= MAX_CHARS:
        return sentence
    best = max(_spans(sentence), key=wording.lasting, default=sentence)
    return best if wording.lasting(best) > max(1.0, whole + 2) else sentence


def _spans(sentence: str) -> Iterator[str]:
    breaks = list(_CLAUSE.finditer(sentence))[:8]
    starts, ends = [0, *(b.end() for b in breaks)], [*(b.start() for b in breaks), len(sentence)]
    for start, end in itertools.product(starts, ends):
        span = sentence[start:end]
        whole_brackets = span.count("(") == span.count(")")
        if len(words.words(span)) >= 5 and whole_brackets and not _DANGLING.search(span):
            yield span
