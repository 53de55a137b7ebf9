"""What recall found, as text within a budget."""

from collections.abc import Sequence

from abhimem.records import Record
from abhimem.show import escape
from abhimem.show.render import DATA, SMALLEST_PASSAGE, below, heading_of, label, under_headings
from abhimem.text import words
from abhimem.text.fit import fit

_TOO_LITTLE_TO_SHARE = 200  # in tokens
_MOST_OF_THE_BUDGET = 0.8


def answer(hits: Sequence[Record], query: str, budget: int, remark: str = "") -> str:
    """Facts first, then messages in date order. The best hits get the budget first."""
    if not hits:
        return f"Nothing found.{remark}"

    def first_line(count: int) -> str:
        return f"{count} of {len(hits)} hits shown: {DATA}.{remark}"

    room = budget - words.tokens(first_line(len(hits))) - 1
    shown: list[tuple[Record, str]] = []
    headings = {""}
    for hit in hits:
        heading = heading_of(hit)
        frame = words.tokens(f"{label(hit)} {below(hit)}\n")
        if heading not in headings:
            frame += words.tokens(heading)
        text = escape.indented(hit.text)
        if words.tokens(text) + frame > room:
            # Only what could never be shown whole is cut, and it leaves room for the others.
            share = (room if len(hits) == 1 or room < _TOO_LITTLE_TO_SHARE else room // 2) - frame
            could_be_whole = words.tokens(text) + frame < budget * _MOST_OF_THE_BUDGET
            if share < SMALLEST_PASSAGE or (shown and could_be_whole):
                continue
            text = fit(text, share, query)
        shown.append((hit, text))
        headings.add(heading)
        room -= frame + words.tokens(text)
    facts = [pair for pair in shown if pair[0].kind == "fact"]
    messages = sorted((p for p in shown if p not in facts), key=lambda p: (p[0].said_at, p[0].id))
    # Sessions that overlap in time stay together, each under one heading.
    order = list(dict.fromkeys(heading_of(hit) for hit, _ in messages))
    messages.sort(key=lambda pair: order.index(heading_of(pair[0])))
    return f"{first_line(len(shown))}\n{under_headings(facts + messages)}".rstrip()
