"""An assistant's proposal, once the person has accepted it."""

import re

from abhimem.extract import prose
from abhimem.extract.candidates import MAX_CHARS, Candidate

_ACCEPTS = re.compile(
    r"(?:(?:ok(?:ay)?|great|perfect|cool|alright|right|fine)\W+)*(?:yes|yeah|yep|yup|sure|agreed?"
    r"|i agree|approved|deal|absolutely|definitely|sounds (?:good|great|right|fine|like a plan)"
    r"|good (?:idea|call|plan)|makes sense|works for me|fine by me|i like (?:it"
    r"|that)|love (?:it|that)|adopt (?:it|that)|lgtm|\+1|do (?:it|that)"
    r"|go (?:with|for|ahead)|let'?s (?:do|go|adopt)|make (?:that|it) (?:the|a|our)|please do"
    r"|that works|s[íi]|vale|de acuerdo|ja|einverstanden|oui|d'accord|sim|да)\b|好的|可以|はい",
    re.IGNORECASE,
)
_HEDGES = re.compile(
    r"\b(?:\w+n'?t (?:think|want|like|agree)|nah|except|but|maybe|later|not|no|wait"
    r"|hold|instead|first|unless|though"
    r"|for now|just this|this once)\b",
    re.IGNORECASE,
)
_OFFER = re.compile(
    r"\b(?:i(?:'d| would)? (?:propose|suggest|recommend)(?: that)?(?: we)?|my (?:suggestion"
    r"|recommendation|proposal) is(?: to)?|i(?:'d| would)(?! like)|(?:we|you) (?:could|should|can)"
    r"|(?:shall|should) (?:we|i)|(?:do you )?want(?: me)? to|would you like(?: me)? to|how about"
    r"|what about|let's|i think(?: we should)?|one option is to|i can|it would be \w+ to"
    r"|propongo|sugiero|ich schlage vor,?|je propose(?: de)?)\s+|我建议",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"^(?:\w+ ){0,2}(?:it|that|this|them|ahead|proceed)\b", re.IGNORECASE)
_MAKES_IT_LAST = re.compile(
    r"\b(?:always|from (?:now|here)|going forward|in (?:the )?future|every time|whenever|everywhere"
    r"|(?:the|a|our) (?:\w+ )?(?:rule|standard|convention|policy|default)|adopt|standardi[sz]e"
    r"|stick (?:with|to)|(?:across|for) the (?:whole )?(?:repo|project|codebase)|siempre|immer)\b",
    re.IGNORECASE,
)
_GENERAL = re.compile(r"\b(?:every|all|any|never|only)\b", re.IGNORECASE)
_DECIDES = re.compile(r"\b(?:propose|suggest|recommend|go with|agreed?|approved|i'd use)\b", re.I)


def accepts(message: str) -> bool:
    said = next(iter(prose.paragraphs(message[:400].replace("’", "'"))), [""])
    # A bare yes may be taken back by what follows it.
    doubts = _HEDGES.search(said[0]) or any(map(_HEDGES.match, said[1:2])) or "?" in said[0]
    return bool(_ACCEPTS.match(said[0])) and not doubts


def accepted(proposal: str, answer: str) -> Candidate | None:
    """The last thing that the assistant's message proposes, unless it offers a choice."""
    if not accepts(answer):
        return None
    closing = [sentence for line in prose.paragraphs(proposal)[-3:] for sentence in line][-4:]
    context = f"{' '.join(closing[-2:])} {answer[:200]}"
    for sentence in reversed(closing):
        offer = _OFFER.search(sentence.replace("’", "'"))
        body = sentence[offer.end() :].rstrip("?.! ") if offer else ""
        if len(body.split()) < 3 or _POINTS_BACK.match(body):
            continue
        if len(sentence) > MAX_CHARS or (sentence.endswith("?") and " or " in body):
            return None
        # Most offers are of the next step of the job, and lapse when it is done.
        lean = 4 * bool(_MAKES_IT_LAST.search(context)) + 1.5 * bool(_GENERAL.search(body))
        return Candidate(
            f"Agreed: {body}.", sentence, lean + 2 * bool(_DECIDES.search(context)) - 1.5
        )
    return None
