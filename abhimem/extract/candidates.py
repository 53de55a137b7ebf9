"""The parts of a message that could be facts. The likelier ones are its shortlist."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from abhimem.extract import classifier, clauses, prose
from abhimem.extract.features import Features, Setting
from abhimem.text import words
from abhimem.text.redact import GAP, MARK

MAX_CHARS = 400
SHORTLISTED = -1.25  # in log-odds; about one sentence for every five prompts reaches it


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
    r"^(?:/[\w:-]+ )?(?:(?:ok(?:ay)?|yes|yeah|so|also|and|but|oh|btw|by the way|fyi"
    r"|heads up|cool|thanks|great|ugh|anyway|for future reference|for the record"
    r"|(?:keep|bear) in mind|(?:please )?remember(?: this)?(?! not\b)|note(?! to\b))"
    r"(?: that(?! is|'s))?[\s,:!-]+(?!to )|(?:please )?(?:remember|don'?t forget) to )*"
)
_DANGLING = _cue(
    r"^(?:it|its|it's|that|thats|that's|they|he|she|those|these|this(?= is| was| goes| applies))\b"
    r"|^(?:[\w']++ ){1,5}(?:that|it|this|them|those)(?: (?:again|please|ever|anymore|every time"
    r"|from now on|a lot|way))*\W*$"
)
_EMPTY_SUBJECT = _cue(r"this is the \w+ time|it(?:'?s| is) (?:\w+ ){1,3}(?:to|that) ")
# Real prompts seldom say outright that something lasts, so these are hard to learn from them.
_ASKS_TO_REMEMBER = _cue(
    r"^(?:\w+\W+)?(?:remember|don'?t forget)(?: that|(?: this)?[:,]| (?:i|we|my|our|to)\b)"
    r"|\b(?:from now on|going forward|for future reference|for the record)\b"
)
_PLAIN_RULE = re.compile(
    r"""(?:
        (?:we\ |i\ )?(?:always|never)\ (?!mind|the\ |seen\ |saw\ |got\ |thought\ |\w+ed\ )\w+\ \S
        | (?:from\ now\ on|going\ forward|in\ this\ (?:repo|project|codebase))\b
        | (?:we\ )?use\ .*\ in\ this\ (?:repo|project|codebase)\b
        | remember\ to\ (?:use|always|never)\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# "Always", "never", "remember" and "from now on", where the classifier has few examples.
_RULE_IN_ANOTHER_LANGUAGE = _cue(
    r"\b(?:siempre|nunca|recuerda|sempre|lembre|ricorda|non \w+ mai|immer|nie(?:mals)?|ab jetzt"
    r"|toujours|jamais|désormais|altijd|nooit|onthoud|alltid|aldrig|zawsze|nigdy|pamiętaj|vždy|nikdy"
    r"|her zaman|asla|daima|selalu|jangan pernah|luôn|không bao giờ|всегда|никогда|запомни|завжди"
    r"|ніколи|πάντα|ποτέ|תמיד|לעולם|همیشه|هرگز)\b|دائم|أبد|हमेशा|कभी|เสมอ|ห้าม"
    r"|记住|記住|始终|一律|永远|以后|必须|常に|必ず|絶対に|今後|항상|절대|반드시|앞으로"
)
_HOW_OURS_IS = _cue(r"(?:our|my) (?:\S+ ){1,4}(?:is|are|uses|runs|expires) (?:\S+ ){0,4}\S+")
_LIKELY = -0.8  # suggested, and live if the model agrees
# A few words with no subject, or a clause out of a question, are seldom a fact however they score.
_FEW_WORDS = _cue(r"[!-~]+(?: [!-~]+){0,4}")
_STATES = _cue(
    r"^(?:we|i|im|our|my|call me)\b|\w (?:is|are|has|go|goes|uses|owns|runs|leads|lives) "
)
_FRAGMENT_PENALTY = 0.8
_REMEMBER_BONUS = 1.0
_PLAIN_RULE_LOG_ODDS = 1.0
_LONGEST_PLAIN_RULE = 160
_CUT_PENALTY = 0.5  # out of its sentence, a clause sounds more general than it was meant


@dataclass(frozen=True)
class Candidate:
    text: str  # as it would be stored
    quote: str  # as it stands in the message
    log_odds: float  # that it lasts, by the classifier
    retracts: bool = False  # it takes back what was said just before
    is_assistants: bool = False  # the quote is from the assistant's message before


def find(message: str, answer: str = "") -> list[Candidate]:
    """`answer` is what the assistant replied."""
    sentences = prose.sentences(message)
    setting = Setting(message, sentences, answer)
    found: list[Candidate] = []
    previous, retracting = "", False
    for index, sentence in _in_earnest(sentences):
        if halves := _MID_RETRACTION.split(sentence, 1)[1:]:
            sentence, previous = halves[0], ""
        if withdraws(sentence) and found and previous in found[-1].quote:
            found.pop()
        if retraction := _RETRACTION.match(sentence):
            retracting, sentence = True, sentence[retraction.end() :]
        candidate = None
        if not withdraws(sentence) and len(sentence) <= 3 * MAX_CHARS:
            candidate = _candidate(message, sentence, previous, setting.features(index))
        previous = sentence
        if candidate and retraction:  # or the mistake that it mends would stand
            candidate = replace(candidate, log_odds=max(candidate.log_odds, SHORTLISTED))
        if not candidate or candidate.log_odds < SHORTLISTED:
            continue
        if found and found[-1].quote in candidate.quote:
            candidate = replace(candidate, log_odds=max(candidate.log_odds, found.pop().log_odds))
        if retracting and found and takes_back(candidate.text, found[-1].text):
            candidate = replace(candidate, log_odds=max(candidate.log_odds, found.pop().log_odds))
        found.append(replace(candidate, retracts=retracting))
    return found


def _in_earnest(sentences: list[str]) -> Iterator[tuple[int, str]]:
    """After "imagine…", all may belong to the story, until the person plainly leaves it."""
    imagining = False
    for index, sentence in enumerate(sentences):
        if _IMAGINING.search(sentence[:MAX_CHARS]):
            imagining = True
        elif not imagining or _IN_EARNEST.match(sentence):
            imagining = False
            yield index, sentence


def withdraws(text: str) -> bool:
    """Whether all that it says is to disregard what came just before."""
    return bool(_WITHDRAWAL.fullmatch(text[:80]))


def takes_back(correction: str, earlier: str) -> bool:
    said = words.stems(earlier)
    return 3 * len(said & words.stems(correction)) >= len(said)


def _candidate(message: str, sentence: str, previous: str, setting: Features) -> Candidate | None:
    whole = _LEAD_IN.sub("", sentence)
    if _NOT_MEANT.search(whole):
        return None
    text = _LEAD_IN.sub("", clauses.lasting_part(whole))
    if _dangles(text):
        text = whole
    if not _is_meant(text):
        return None
    quote = sentence if len(sentence) <= MAX_CHARS else text
    clause = text
    if _dangles(text):
        # It stands only together with the sentence that it points at.
        both = re.search(f"{re.escape(previous)}\\s*{re.escape(sentence)}", message)
        if not previous or not both or not _is_meant(previous) or _dangles(previous):
            return None
        quote, text = both[0], _LEAD_IN.sub("", both[0])
        clause = text if _NAGGING.search(previous) else clause  # the rule is in the complaint
    if not is_storable(text):
        return None
    log_odds = classifier.log_odds(sentence, setting, message)
    if clause != sentence:
        log_odds = max(log_odds, classifier.log_odds(clause, setting, message) - _CUT_PENALTY)
    was_asked = sentence.endswith("?") and not _NAGGING.search(sentence)
    if was_asked or (_FEW_WORDS.fullmatch(text) and not _STATES.search(text)):
        log_odds -= _FRAGMENT_PENALTY
    if _ASKS_TO_REMEMBER.search(sentence):
        log_odds += _REMEMBER_BONUS
    if len(text) <= _LONGEST_PLAIN_RULE and any(map(_PLAIN_RULE.match, (sentence, text))):
        log_odds = max(log_odds, _PLAIN_RULE_LOG_ODDS)
    if _RULE_IN_ANOTHER_LANGUAGE.search(sentence) or _HOW_OURS_IS.fullmatch(text):
        log_odds = max(log_odds, _LIKELY)
    return Candidate(text, quote, log_odds)


def is_storable(text: str) -> bool:
    # A password inside a URL leaves the address worth keeping. Otherwise the secret was the point.
    has_gap = GAP in text or (MARK in text and f"{MARK}@" not in text)
    spoken = [word for word in words.words(text) if not word.isdigit()]
    is_whole = not has_gap and not text.endswith(":")
    return is_whole and len(text) <= MAX_CHARS and len(spoken) > 1 and bool(words.stems(text))


def _dangles(text: str) -> bool:
    return bool(_DANGLING.search(text)) and not _EMPTY_SUBJECT.match(text)


def _is_meant(text: str) -> bool:
    """Neither a passing measure nor a question, unless the question is a complaint."""
    asks = _QUESTION.search(text) and not _NAGGING.search(text)
    return not asks and not _NOT_MEANT.search(text)
