"""What recall found, as text within a budget."""

import os
from collections.abc import Callable, Sequence

from abhimem.core.records import Note, Record, Thread
from abhimem.facts.render import DATA, SMALLEST_PASSAGE, below, heading_of, label, under_headings
from abhimem.text import escape, words
from abhimem.text.fit import fit

# Sizes in tokens.
_TOO_LITTLE_TO_SHARE = 300
_OF_A_LOG = 80  # until all else is shown
_SHARES = 3  # at first, a thread gets one of so many parts of the room that is left


class _Page:
    """The records that are shown so far, each with its text, and the room that they leave."""

    def __init__(self, room: int, query: str) -> None:
        self.room, self._query = room, query
        self.shown: dict[int, tuple[Record, str]] = {}
        self._headings: set[str] = set()

    def add(self, records: Sequence[Record], share: int, logs: set[int]) -> bool:
        """All of them or none. The longest are cut, so that together they take `share`."""
        new = [one for one in records if one.id not in self.shown]
        headings = set(map(heading_of, new)) - self._headings
        frames = sum(
            map(words.tokens, [*headings, *(f"{label(one)} {below(one)}\n" for one in new)])
        )
        sizes = {one.id: words.tokens(escape.indented(one.text)) for one in new}
        sizes |= {number: min(sizes[number], _OF_A_LOG) for number in logs & set(sizes)}
        left, cut = share - frames, {}
        for place, one in enumerate(sorted(new, key=lambda one: sizes[one.id])):
            size = min(sizes[one.id], left // (len(new) - place))
            if size < min(sizes[one.id], SMALLEST_PASSAGE):
                return False
            cut[one.id] = one, fit(escape.indented(one.text), size, self._query)
            left -= words.tokens(cut[one.id][1])
        self.shown |= cut
        self._headings |= headings
        self.room -= share - left
        return True

    def widen(self, record: Record) -> None:
        """Show as much more of it as there is room for."""
        before = words.tokens(self.shown[record.id][1])
        if self.room >= SMALLEST_PASSAGE:
            text = fit(escape.indented(record.text), before + self.room, self._query)
            self.shown[record.id] = self.shown[record.id][0], text
            self.room -= words.tokens(text) - before

    def text(self) -> str:
        """Facts first, then the rest in date order."""
        facts = [pair for pair in self.shown.values() if pair[0].kind == "fact"]
        said = [pair for pair in self.shown.values() if pair[0].kind != "fact"]
        said.sort(key=lambda pair: (pair[0].said_at, pair[0].id))
        # Sessions that overlap in time stay together, each under one heading.
        order = list(dict.fromkeys(heading_of(one) for one, _ in said))
        said.sort(key=lambda pair: order.index(heading_of(pair[0])))
        return under_headings(facts + said)


def answer(
    hits: Sequence[Record],
    thread_of: Callable[[Record], Thread],
    query: str,
    budget: int,
    remark: str = "",
) -> str:
    """The best hits get the budget first, each with what it needs of its thread."""
    if not hits:
        return f"Nothing found.{remark}"

    def first_line(count: int) -> str:
        return f"{count} of {len(hits)} hits shown: {DATA}.{remark}"

    page = _Page(budget - words.tokens(first_line(len(hits))) - 1, query)
    threads = []
    for place, hit in enumerate(hits):
        if page.room < SMALLEST_PASSAGE and page.shown:
            break
        part = page.room // min(_SHARES, len(hits) - place)
        share, thread = min(page.room, max(part, _TOO_LITTLE_TO_SHARE)), thread_of(hit)
        # Only the first may come with less, since a fragment is still better than nothing.
        counts = [len(thread.needed)] if page.shown else range(len(thread.needed), 0, -1)
        if any(page.add(thread.needed[:count], share, thread.logs) for count in counts):
            threads.append(thread)
    _fill(page, threads)
    return f"{first_line(sum(hit.id in page.shown for hit in hits))}\n{page.text()}".rstrip()


def from_auto_memory(notes: Sequence[Note], query: str, budget: int) -> str:
    """They have no ids: they are not ours to change."""
    lines = [f"From Claude Code's auto memory, which Claude wrote: {DATA}."]
    for place, note in enumerate(notes):
        name = f"- [auto memory, {escape.one_line(os.path.basename(note.file), 60)}] "
        room = budget - words.tokens("\n".join([*lines, name]))
        share = max(room // (len(notes) - place), min(room, _OF_A_LOG))
        if share >= SMALLEST_PASSAGE:
            lines.append(name + fit(escape.indented(note.text), share, query))
    return "\n".join(lines) if len(lines) > 1 else ""


def _fill(page: _Page, threads: Sequence[Thread]) -> None:
    """What room is left goes to the texts that were cut, the turns between, and then the logs."""
    needed = [(one, thread) for thread in threads for one in thread.needed if one.id in page.shown]
    for one, thread in needed:
        if one.id not in thread.logs:
            page.widen(one)
    for thread in threads:
        for one in thread.between:
            if not page.add([one], min(page.room, _TOO_LITTLE_TO_SHARE), thread.logs):
                break
    for one, thread in needed[:1]:
        if one.id in thread.logs:
            page.widen(one)
