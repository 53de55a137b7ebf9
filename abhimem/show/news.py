"""What was learned, replaced or ended, in a few words for the person."""

from abhimem.core.records import SHARED_FILE, News, Record
from abhimem.text import escape

_CHARS, _CHARS_OF_THE_OLD = 70, 40


def headline(news: News, *, was_shared: bool = False) -> str:
    if was_shared:
        return f"{headline(news)} ({SHARED_FILE} still has the old rule)"
    if news.action == "restored":
        return (
            f"brought back {quoted(news.fact)}, which a guess had ended, and marked it as in doubt"
        )
    if news.fact.status != "live":
        return f"{'replaced' if news.fact.replaced_by else 'ended'} {quoted(news.fact)}"
    where = "" if news.fact.project else " for every project"
    if not news.replaced:
        return f"learned {quoted(news.fact)}{where}"
    first, *others = news.replaced
    more = f" and {len(others)} more" if others else ""
    return f"replaced {quoted(first, _CHARS_OF_THE_OLD)}{more} with {quoted(news.fact)}{where}"


def quoted(fact: Record, chars: int = _CHARS) -> str:
    return f'"{escape.one_line(fact.text, chars)}"'


def undone(fact: Record) -> str:
    others = " and ".join(f"#{one.id} {quoted(one)}" for one in fact.others)
    if fact.status != "dismissed":
        gone = f" Out of use in its place: {_last(others)}" if others else ""
        return f"Brought back #{fact.id} {_last(quoted(fact))}{gone}"
    back = f" In use again: {_last(others)}" if others else ""
    remedy = f"`abhimem restore {fact.id}` reverses that."
    return f"Dismissed #{fact.id} {_last(quoted(fact))}{back} {remedy}"


def _last(words: str) -> str:
    """The end of a sentence, unless a quote has brought its own."""
    return words if words.endswith('."') else f"{words}."
