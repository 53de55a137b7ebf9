"""What was learned, replaced or ended, in a few words for the person."""

from collections.abc import Sequence

from abhimem.core.records import SHARED_FILE, Fact, News, Record, Told
from abhimem.facts import render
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


def quoted(fact: Fact, chars: int = _CHARS) -> str:
    return f'"{escape.one_line(fact.text, chars)}"'


def undone(fact: Fact) -> str:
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


# --- What a session was told, for the person who asks with `/abhimem`.

_CHARS_OF_A_FACT, _CHARS_OF_A_LIST = 160, 3000  # Claude Code shows at most 10,000 in all
_MORE = "Also: /abhimem WORDS searches, /abhimem undo [ID] takes back, /abhimem tidy sorts."


def told(told: Told) -> str:
    lines = [
        *_listed("At its start:", told.at_start),
        *_listed("With your prompts:", told.with_prompts),
    ]
    if told.handoff:
        lines.append(f"Where the work of session {render.session_id(told.handoff)} stopped.")
    opening = "abhimem told this session:" if lines else "abhimem has told this session nothing."
    left_out = _listed("Left out, since your instruction files say the same:", told.stated)
    return "\n".join([opening, *lines, *left_out, _MORE])


def _listed(title: str, records: Sequence[Record]) -> list[str]:
    lines, room = [], _CHARS_OF_A_LIST
    for record in records:
        lines.append(f"  #{record.id} {_what(record)}")
        if (room := room - len(lines[-1])) < 0:
            lines[-1] = f"  and {len(records) - len(lines) + 1} more: `abhimem ui` shows them."
            break
    return [title, *lines] if lines else []


def _what(record: Record) -> str:
    if record.kind != "fact":
        return f"a pointer to the conversation of {record.day}"
    since = "" if record.status == "live" else f" (since {record.status})"
    return escape.one_line(record.text, _CHARS_OF_A_FACT) + since
