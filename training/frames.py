"""Plain take-backs and their look-alikes, made by filling frames with the words of a fact.

The written cases are mostly oblique. From those alone, a model learns that plain words are a trap.
"""

import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from training.examples import DATA

_POINTS_BACK = "heard"  # the kind of frame that answers the assistant's stating of any fact
_OTHER_THING_SHARE, _STATED_SHARE, _PADDED_SHARE = 0.15, 0.08, 0.3
_OPENINGS = ("btw ", "oh and ", "fyi ", "ok so ", "heads up, ", "hey, ", "Looks good. ", "thanks. ")
_CLOSINGS = (" btw", " lol", ". anyway, fix the failing test", ". Now add the export button.")
_CLOSINGS += (", can you carry on with the parser?", ". lets get back to the login page")
_STATINGS = ("{}", "From my notes: {}", "You told me earlier: {}", "{} I'll go by that.")


class Case(NamedTuple):
    ends: bool
    fact: str
    before: str  # the assistant's message
    said: str
    new_state: str | None = None  # None: not labelled


def cases(rng: random.Random) -> Iterator[Case]:
    """Each frame once, and some again with the words of another fact, which ends nothing."""
    facts = _read("frames-facts.tsv")
    for label, kinds, frame in _read("frames-said.tsv"):
        fitting = [row[1:] for row in facts if row[0] in kinds.split() or kinds == _POINTS_BACK]
        (fact, *own), (other, *others) = rng.sample(fitting, 2)
        is_stated = kinds == _POINTS_BACK or rng.random() < _STATED_SHARE
        before = rng.choice(_STATINGS).format(fact) if is_stated else ""
        yield _case(label == "1", fact, before, frame.format(*own), rng)
        if label == "1" and rng.random() < _OTHER_THING_SHARE:
            before = rng.choice(_STATINGS).format(other) if kinds == _POINTS_BACK else ""
            yield _case(False, fact, before, frame.format(*others), rng)


def _case(ends: bool, fact: str, before: str, said: str, rng: random.Random) -> Case:
    new_state = re.search(r"\[(.*)\]", said)
    said = re.sub(r"[][]", "", said).replace("the the ", "the ")
    if rng.random() < _PADDED_SHARE:
        said = rng.choice(_OPENINGS) + said
    if not said.endswith("?") and rng.random() < _PADDED_SHARE:
        said += rng.choice(_CLOSINGS)
    elif not said.endswith("?") and rng.random() < _PADDED_SHARE:
        said += "."
    return Case(ends, fact, before, said, new_state[1] if new_state else "")


def _read(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (DATA / name).read_text("utf-8").splitlines()]
