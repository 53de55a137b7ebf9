"""What the person asks to be remembered, in any wording. That needs no other evidence."""

from abhimem.extract import classifier, clauses
from abhimem.text.cues import cue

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
    spans = clauses.spans(sentence)
    texts = [sentence[start:end] for start, end in spans]
    at = next((n for n, text in enumerate(texts) if _asks(text)), None)
    first, last = 0, len(spans) - 1
    if at is not None and _is_bare(texts[at]):
        first, last = (at + 1, last) if not at or texts[at].endswith(":") else (0, at - 1)
    elif at and not clauses.qualifies(sentence):
        first = at
    return (
        clauses.trimmed(sentence[spans[first][0] : spans[last][1]]) if first <= last else sentence
    )
