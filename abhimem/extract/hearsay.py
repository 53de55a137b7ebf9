"""Prose of someone else's that is pasted with no fence, quotes or colon.

Nothing shows where it starts or ends. But the person shows somewhere that it is another's, and
then only what they plainly say themselves counts. A reader still gets all of it, and can tell.
"""

from collections.abc import Sequence

from abhimem.extract import classifier
from abhimem.text.cues import cue

_ADOPTS = cue(r"""\b(?:
    remember | from\ now\ on | (?:my|our)\ (?:own\ )?(?:rule|convention|policy|preference)s?
    | i\ (?:want|prefer|decided|need\ you) | we(?:'ve|\ have)?\ decided
)\b""")
_OWN_VOICE = cue(r"^(?:but|also|btw|however|anyway)\b|\b(?:i|my|our|here(?!\ on))\b(?![./])")
_CHARS_READ, _MOST = 400, 200
# In log-odds. Words on a line of their own are far likelier to be pasted.
_BAR_IN_ITS_LINE, _BAR_IN_ANOTHER_LINE = 0.0, -2.0


def others(lines: Sequence[Sequence[str]]) -> set[int]:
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
