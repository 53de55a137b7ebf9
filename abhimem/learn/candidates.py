"""The parts of a message that could be facts. The likelier ones are its shortlist."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from abhimem.guards import forbids
from abhimem.learn import again, classifier, prose
from abhimem.learn.features import Context
from abhimem.privacy.redact import GAP, MARK
from abhimem.text import words
from abhimem.text.cues import cue

MAX_CHARS = 400
# In log-odds, where zero is sure. About one sentence for every five prompts is shortlisted.
SHORTLISTED, FAINT = -1.75, -3.0
ASKED_FOR, UNSURE = 9.0, -0.7
_LONGEST_SENTENCE = 3 * MAX_CHARS  # a clause of it may still be short enough
_STANDING_BAN = 1.0

# A question in form only: "why do you keep adding emojis?"
_COMPLAINT = cue(r"""\b(?:
    you\ (?:keep|always|insist|constantly) | you\ (?:please\ )?(?:stop|quit)\ \w+ing
    | how\ many\ times | how\ often | again\ and
)\b""")
_HYPOTHETICAL = cue(r"""
    (?: ^ | [:,][ ] | \b(?:just|now|ok|so|lets|let's)[ ] )  # only as a command
        (?:imagine|pretend|suppose|assume|assuming|role.?play)\b
    | \b(?:
        hypothetical(?:ly)? | thought\ experiment | let'?s\ say | what\ if | say\ we
        | for\ the\ sake\ of\ argument | in\ an\ ideal\ world
        | imagina | supongamos | angenommen | imaginons
    )\b
    | 假设
    # What follows is to go into that text.
    | \b(?:write|draft)\ (?:me\ )?an?\ (?:\w+\ ){0,2} (?:prompt|e-?mail|letter|story|post)\b
""")
_ENDS_HYPOTHETICAL = cue(
    r"(?:ok\W+)? (?:anyway|btw|by\ the\ way|separately|in\ reality|from\ now\ on|remember)\b"
)
_WITHDRAWAL = cue(r"""
    (?:(?:actually|no|wait|hm+|oh|ok|sorry|never\ ?mind)\W+)*
    (?:scratch|strike|forget|ignore|disregard)\ (?:that|what\ i\ (?:just\ )?said) \W*
""")
# What holds only for now, held only elsewhere, or is a mere wish.
_NOT_LASTING = cue(r"""
    \b(?:
        for\ (?:now|today|the\ moment|the\ time\ being)
        | (?:just|only)\ (?:this\ once|today|this\ time) | this\ once
        | temporarily | (?:is|its|it's|just|only|a)\ temporary | throwaway | today\ only
        | for\ this\ (?:\w+\ )?(?:session|chat|run|experiment|spike|demo|task|pr|commit|test|one)
        | (?:at|in)\ (?:my|our)\ (?:old|last|previous|former)\ (?:job|company|employer|team)
        | por\ ahora | vorerst | pour\ l'instant
    )\b
    | 暂时 | とりあえず
    | ^(?:if\ (?:we|i)\ (?:were|had|used|ever)|maybe|perhaps|i\ wonder|i\ wish)\b
""")
_QUESTION = cue(r"""
    (?<!,\ ok)(?<!,\ okay) [?？]\W*$  # "use tabs, ok?" asks nothing
    | ^(?:  # typed without the mark
        (?:what|who|where|which|why|how)(?:'?s)?\ (?:is|are|do|does|did|should|would|can|the|owns)
        | whats | whos
        | (?:should|can|could|would|shall|do|did|are)\ (?:we|i|you|people)
        | (?:is|does)\ (?:it|this|that|there|the)
    )\b
""")
# How a correction of one's own words starts.
_RETRACTION = cue(r"""
    ^(?:(?:hm+|ah|oh|ugh|argh|er+|uh|no|actually)\W+){0,2}
    (?:
        wait\W+no | no\W+wait | sorry\W+no | no\W+sorry
        | (?:scratch|strike|forget|ignore)\ that | (?:sorry\W+)?i\ meant?
        | oops | whoops | er+m?(?=,) | my\ bad | my\ mistake | correction | typo | brain\ ?fart
        | apologies | sorry | that'?s\ wrong | i\ misspoke | actually\ no
    )\b
    (?:\W+(?:that'?s\ wrong|i\ meant|scratch\ that|no|sorry)\b)* \W*
""")
_BEFORE_RETRACTION = cue(
    r"(?<=\w) [ ,.-]+ (?=(?:wait,?\ no|no,?\ wait|scratch\ that|sorry,?\ i\ meant?)\b)"
)
# Opening words that are no part of the fact.
_LEAD_IN = cue(r"""
    ^(?:/[\w:-]+\ )?  # a slash command
    (?:
        (?: ok(?:ay)? | yes | yeah | so | also | and | but | oh | btw | by\ the\ way | fyi
            | heads\ up | cool | thanks | great | ugh | anyway
            | for\ future\ reference | for\ the\ record | (?:keep|bear)\ in\ mind
            | (?:(?:can|could)\ you\ )?(?:please\ )?remember(?:\ this)?(?!\ not\b) | note(?!\ to\b)
        ) (?:\ that(?!\ is|'s))? [\s,:!-]+ (?!to\ )
        | (?:please\ )?(?:remember|don'?t\ forget)\ to[ ]
    )*
""")
# A pronoun for something in an earlier sentence: "it is slow", "never do that again".
_PRONOUN = cue(r"""
    ^(?: it | its | it's | that | thats | that's | they | he | she | those | these
        | this(?=\ is|\ was|\ goes|\ applies) )\b
    | ^(?:[\w']++\ ){1,5} (?:that|it|this|them|those)
        (?:\ (?:again|please|ever|anymore|every\ time|from\ now\ on|a\ lot|way))* \W*$
""")
# One that stands for nothing: "it is best to rebase".
_DUMMY_PRONOUN = cue(r"this\ is\ the\ \w+\ time | it(?:'?s|\ is)\ (?:\w+\ ){1,3}(?:to|that)[ ]")


@dataclass(frozen=True)
class Candidate:
    text: str  # as it would be stored
    quote: str  # as it stands in the message
    log_odds: float  # that it lasts, by the classifier
    has_claudes_words: bool = False


def find(
    message: str,
    answer: str = "",
    least: float = SHORTLISTED,
    wanted: Callable[[str], bool] = bool,
) -> list[Candidate]:
    """`answer` is what the assistant replied. Only the `wanted` sentences are scored."""
    sentences = prose.sentences(message)
    context, asked = Context(message, sentences, answer), asked_for(sentences)
    found: list[Candidate] = []
    previous, retracting = "", False
    for index, sentence in _in_their_own_voice(message):
        if cut := _BEFORE_RETRACTION.search(sentence):
            sentence, previous = sentence[cut.end() :], ""
        if withdraws(sentence) and found and previous in found[-1].quote:
            found.pop()
        if retraction := _RETRACTION.match(sentence):
            retracting, sentence = True, sentence[retraction.end() :]
        following = "".join(sentences[index + 1 : index + 2])
        candidate = _asked_for(asked[index], sentence) if index in asked else None
        if not candidate and wanted(sentence):
            candidate = _candidate(sentence, previous, context, index)
            candidate = _as_a_ban(candidate, sentence, previous, following, message)
        previous = sentence
        if candidate and retraction:  # shortlist it, or the fact that it corrects would stay
            candidate = _at_least(candidate, SHORTLISTED)
        if not candidate or candidate.log_odds < least:
            continue
        if candidate.log_odds < SHORTLISTED:
            found.append(candidate)
            continue
        # One that includes or corrects the last one takes its place.
        if found and found[-1].quote in candidate.quote:
            candidate = _at_least(candidate, found.pop().log_odds)
        if retracting and found and _takes_back(candidate.text, found[-1].text):
            candidate = _at_least(candidate, found.pop().log_odds)
        found.append(candidate)
    return found


def own_sentences(message: str) -> list[str]:
    """What the person says in their own voice, and of the real world."""
    return [sentence for _, sentence in _in_their_own_voice(message)]


def _at_least(candidate: Candidate, log_odds: float) -> Candidate:
    return replace(candidate, log_odds=max(candidate.log_odds, log_odds))


def _in_their_own_voice(message: str) -> Iterator[tuple[int, str]]:
    """After "imagine…", all may belong to the story, until the person plainly leaves it."""
    imagining, pasted = False, hearsay(prose.paragraphs(message))
    for index, sentence in enumerate(prose.sentences(message)):
        if index in pasted:
            continue
        if _HYPOTHETICAL.search(sentence[:MAX_CHARS]):
            imagining = True
        elif not imagining or _ENDS_HYPOTHETICAL.match(sentence):
            imagining = False
            yield index, sentence


def withdraws(text: str) -> bool:
    """Whether all that it says is to disregard what came just before."""
    return bool(_WITHDRAWAL.fullmatch(text[:80]))


def _takes_back(correction: str, earlier: str) -> bool:
    """Whether the two are about one thing: it repeats a third of the earlier one's words."""
    said = words.stems(earlier)
    return 3 * len(said & words.stems(correction)) >= len(said)


def _asked_for(words_to_keep: str, sentence: str) -> Candidate | None:
    text = _LEAD_IN.sub("", words_to_keep)
    text = text if text == words_to_keep else text.rstrip("?")
    stands = is_storable(text) and not refers_back(text) and not _NOT_LASTING.search(sentence)
    stands = stands and not _QUESTION.search(text)
    quote = sentence if len(sentence) <= MAX_CHARS else text
    return Candidate(text, quote, ASKED_FOR) if stands and text in sentence else None


def _candidate(sentence: str, previous: str, context: Context, index: int) -> Candidate | None:
    """What would be stored of the message's sentence number `index`, if anything."""
    if withdraws(sentence) or len(sentence) > _LONGEST_SENTENCE:
        return None
    whole = _LEAD_IN.sub("", sentence)
    if _NOT_LASTING.search(whole):
        return None
    text = _LEAD_IN.sub("", lasting_part(whole))
    if refers_back(text):
        text = whole
    if not may_last(text) and not classifier.is_reminder(text):
        return None
    quote = sentence if len(sentence) <= MAX_CHARS else text
    clause = text
    if refers_back(text):
        # It stands only together with the sentence that it refers to.
        both = re.search(f"{re.escape(previous)}\\s*{re.escape(sentence)}", context.message)
        if not previous or not both or not may_last(previous) or refers_back(previous):
            return None
        quote, text = both[0], _LEAD_IN.sub("", both[0])
        if _COMPLAINT.search(previous):  # the rule is in the complaint
            clause = text
    if not is_storable(text):
        return None
    log_odds = classifier.log_odds(clause, sentence, context.features(index), context.message)
    is_asking = (sentence.endswith("?") and not _COMPLAINT.search(sentence)) or not may_last(text)
    return Candidate(
        text, quote, min(log_odds, UNSURE) if is_asking or again.is_errand(text) else log_odds
    )


def _as_a_ban(
    usual: Candidate | None, sentence: str, previous: str, following: str, message: str
) -> Candidate | None:
    """A ban on a command or a path is sure if it says that it lasts, and else it is not."""
    whole = _LEAD_IN.sub("", sentence)
    if usual and forbids.forbidden_by(usual.text):
        if not forbids.forbidden_by(usual.quote):  # its condition was cut off
            return replace(usual, text=whole) if is_storable(whole) else None
        if forbids.is_lasting_ban(usual.quote, following):
            return _at_least(usual, _STANDING_BAN)
        return replace(usual, log_odds=min(usual.log_odds, UNSURE))
    quote = sentence
    if not forbids.forbidden_by(whole) and previous and not forbids.forbidden_by(previous):
        quote = f"{previous} {sentence}"  # "dist/ is built. Don't edit it."
    text = _LEAD_IN.sub("", quote)
    is_ban = forbids.is_lasting_ban(text, following) and not _NOT_LASTING.search(text)
    return (
        Candidate(text, quote, _STANDING_BAN)
        if is_ban and quote in message and is_storable(text)
        else usual
    )


def is_storable(text: str) -> bool:
    # A password inside a URL leaves the address worth keeping. Otherwise the secret was the point.
    has_gap = GAP in text or (MARK in text and f"{MARK}@" not in text)
    spoken = [word for word in words.words(text) if not word.isdigit()]
    is_whole = not has_gap and not text.endswith(":")
    return is_whole and len(text) <= MAX_CHARS and len(spoken) > 1 and bool(words.stems(text))


def refers_back(text: str) -> bool:
    return bool(_PRONOUN.search(text)) and not _DUMMY_PRONOUN.match(text)


def may_last(text: str) -> bool:
    """Neither temporary nor a question, unless the question is a complaint."""
    asks = _QUESTION.search(text) and not _COMPLAINT.search(text)
    return not asks and not _NOT_LASTING.search(text)


# --- The lasting clause of a sentence, without the request around it.

_BOUNDARY = cue(r"""
    (?<=[,;:])\ +(?=\S)
    | (?<=\w)(?:\.{2,3}|…)\ *(?=\w)  # an ellipsis
    | (?<=[，；])(?=\S)
    | \ +(?=[-–—]+\ )  # before a dash
    | (?<=\w)\ (?=(?:and|but)\ (?:i|we|our|note|also|remember|please|then|can)\b)
    | (?<=\w)\ (?=(?:because|since|coz)\ )
""")
_CONJUNCTIONS = cue(r"(?:[-–—]+\ +)? (?:(?:and|but|so|then|because|since|coz|also|oh)\b,?\ +)*")
# Cutting one of these off would leave a rule wider than it was said, or its opposite.
_QUALIFIES = cue(r"""
    \W* (?:(?:and|but|or)\ )? (?:
        if | when(?:ever)? | unless | until | except | only | before | after | once | while
        | not | never | no\ longer | rather | instead | as\ long | in | for | on
    )\b
    | but[ ] | or[ ]
""")
# The chance of being part of the fact below which a clause at either end is cut off.
_LEAST_CHANCE = 0.35
_FEWEST_WORDS = 4

Span = tuple[int, int]


def clause_spans(sentence: str) -> list[Span]:
    """Where each clause starts and ends. Nothing in brackets or quotes is split."""
    found, start = [], 0
    for boundary in _BOUNDARY.finditer(sentence):
        before = sentence[: boundary.start()]
        in_brackets = before.count("(") > before.count(")")
        in_quotes = before.count("`") % 2 or before.count('"') % 2
        if not in_brackets and not in_quotes:
            found.append((start, boundary.start()))
            start = boundary.end()
    found.append((start, len(sentence)))
    return [(start, end) for start, end in found if start < end]


def lasting_part(sentence: str) -> str:
    """A run of its clauses, just as they stand. In doubt, all of it."""
    found = clause_spans(sentence)
    if len(found) < 2:
        return sentence
    texts = [sentence[start:end] for start, end in found]
    chances = classifier.clause_chances(texts)
    kept = [index for index, chance in enumerate(chances) if chance >= _LEAST_CHANCE]
    if not kept:
        return sentence
    first, last = kept[0], kept[-1]
    while first > 0 and any(map(_QUALIFIES.match, texts[first - 1 : first + 1])):
        first -= 1
    while last + 1 < len(texts) and (
        _QUALIFIES.match(texts[last + 1]) or texts[last].endswith(":")
    ):
        last += 1
    part = sentence[found[first][0] : found[last][1]].rstrip(",;，； ")
    if part.endswith(":"):
        return sentence
    part = trimmed(part) if first > 0 else part
    return part if len(words.words(part)) >= _FEWEST_WORDS else sentence


def qualifies(clause: str) -> bool:
    return bool(_QUALIFIES.match(clause))


def trimmed(part: str) -> str:
    """Without the words and marks that tied it to the rest of its sentence."""
    return _CONJUNCTIONS.sub("", part, count=1).rstrip(",;，； ")


# --- What the person asks to be remembered, in any wording. That needs no other evidence.

# The commonest wordings must never fail, so they are not left to a model.
_PLAIN_REQUEST = cue(r"""
    (?:(?:and|also|oh|ok|btw|please|pls|just|(?:can|could)\ you),?\ )*
    (?: (?:remember|don'?t\ forget) (?:\ that\ (?!time\b)|(?:\ this)?:|\ (?:i|we|my|our)\ )
        | (?:from\ now\ on|for\ future\ reference)\b )
    | 请?记住
""")


def asked_for(sentences: list[str]) -> dict[int, str]:
    """The words to keep, by their sentence's index. A bare request means the one beside it."""
    found = {}
    for index, sentence in enumerate(sentences):
        if not _asks(sentence):
            continue
        if not _is_bare(sentence):
            found[index] = _without_request(sentence)
        elif len(sentences) > 1:
            leads = not index or (sentence.endswith((":", "：")) and index + 1 < len(sentences))
            meant = index + 1 if leads else index - 1
            found.setdefault(meant, sentences[meant])
    return found


def _asks(text: str) -> bool:
    return bool(_PLAIN_REQUEST.match(text)) or classifier.asks_to_remember(text)


def _is_bare(request: str) -> bool:
    plain = _PLAIN_REQUEST.match(request)
    has_more = plain and len(request[plain.end() :].split()) > 2 and " for " not in request
    return not has_more and classifier.is_bare_request(request)


def _without_request(sentence: str) -> str:
    """Less the errand that comes before the request, and any clause that is only the request."""
    spans = clause_spans(sentence)
    texts = [sentence[start:end] for start, end in spans]
    at = next((n for n, text in enumerate(texts) if _asks(text)), None)
    first, last = 0, len(spans) - 1
    if at is not None and _is_bare(texts[at]):
        first, last = (at + 1, last) if not at or texts[at].endswith(":") else (0, at - 1)
    elif at and not qualifies(sentence):
        first = at
    return trimmed(sentence[spans[first][0] : spans[last][1]]) if first <= last else sentence


# --- Prose of someone else's that is pasted with no fence, quotes or colon. Nothing shows where it
# starts or ends. But the person shows somewhere that it is another's, and then only what they
# plainly say themselves counts. A reader still gets all of it, and can tell.

_ADOPTS = cue(r"""\b(?:
    remember | from\ now\ on | (?:my|our)\ (?:own\ )?(?:rule|convention|policy|preference)s?
    | i\ (?:want|prefer|decided|need\ you) | we(?:'ve|\ have)?\ decided
)\b""")
_OWN_VOICE = cue(r"^(?:but|also|btw|however|anyway)\b|\b(?:i|my|our|here(?!\ on))\b(?![./])")
_CHARS_READ, _MOST = 400, 200
# In log-odds. Words on a line of their own are far likelier to be pasted.
_BAR_IN_ITS_LINE, _BAR_IN_ANOTHER_LINE = 0.0, -2.0


def hearsay(lines: Sequence[Sequence[str]]) -> set[int]:
    """Of the sentences of these lines, the indexes of those that may be someone else's."""
    said = [(row, one[:_CHARS_READ]) for row, line in enumerate(lines) for one in line][:_MOST]
    if len(said) < 2 or any(_ADOPTS.search(one) for _, one in said):
        return set()
    odds = [(n, row, classifier.shows_a_paste(one)) for n, (row, one) in enumerate(said)]
    signs = [sign for sign in odds if sign[2] > _BAR_IN_ANOTHER_LINE]
    return {
        n
        for n, (row, one) in enumerate(said)
        if any(m != n and (at != row or sure > _BAR_IN_ITS_LINE) for m, at, sure in signs)
        and not _OWN_VOICE.search(one)
    }
