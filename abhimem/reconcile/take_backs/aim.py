"""Which of the known facts a passage ends, and what holds instead. In doubt, none."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from abhimem.extract import candidates, prose
from abhimem.reconcile.take_backs import model, other_languages, topics
from abhimem.reconcile.take_backs.model import Pair
from abhimem.reconcile.take_backs.passages import Passage
from abhimem.records import Record
from abhimem.text.cues import cue, is_recurring, is_standing_rule

ENDS = 2.5  # in log-odds; training/README.md has the measurements
CHARS_HEARD = 600  # "that" reaches no further back into the assistant's message
MOST_FACTS = 3  # that the model reads with one passage
_LEAST_NAMED, _LEAST_STATED = 0.08, 0.2  # as `topics.nearness` gives it
_IS_NEW, _FEWEST_NEW_WORDS = -0.5, 2  # a word's log-odds, and how many words make a new state
CLAUSE = re.compile(r"\w.*?(?=[,;:.!?]+(?:\s|$)|[，；。\n]| (?:[-–—]+|but|so|because) |$)")
_CONTRAST = cue(r",\ (?:not|never)\ (?:[^,;.\n]|\.\w){1,40}(?:\.|$)")
_LEFT = cue(r"\b(?:left|quit|resigned|retired|laid\ off|let\ go)\b")
_POINTS_BACK = cue(r"^(?:it|its|that|thats|this|they|he|she)\b|\b(?:it|them|em|those)\b")


class Hit(NamedTuple):
    passage: Passage
    facts: list[Record]  # those that it ends, or has ended
    new_state: str  # what holds instead, as it stands in the message

    def quote(self, message: str) -> str:
        """From the first sentence that names a fact or takes it back, to the last."""
        own, text = self.passage.sentences, self.facts[0].text
        telling = [
            at
            for at, one in enumerate(own)
            if one == self.passage.sentence or topics.nearness(text, one)
        ]
        found = re.search(r"\W*".join(map(re.escape, own[telling[0] : telling[-1] + 1])), message)
        return found[0] if found else self.passage.sentence


def hit(passage: Passage, heard: str, known: Sequence[Record]) -> Hit | None:
    """`heard` is the assistant's message before."""
    heard = heard[-CHARS_HEARD:]
    near = nearest(passage.text, heard, known)
    is_by_cue = other_languages.takes_back(passage.sentence)
    if is_by_cue:
        ended = [fact for fact in near if _ends_by_cue(passage.sentence, heard, fact)]
    else:
        ended = [fact for fact in near if log_odds(passage, heard, fact) >= ENDS]
    if not (ended := _unless_in_doubt(passage, ended)):
        return None
    if is_by_cue:
        new_state = other_languages.new_state(passage.sentence)
    else:
        new_state = _new_state(passage, heard, ended[0])
    return Hit(passage, ended, new_state if _can_succeed(new_state, ended[0]) else "")


def nearest(said: str, heard: str, known: Sequence[Record]) -> list[Record]:
    """The few facts that the turn is most about."""
    nearness = {
        fact.id: topics.nearness(fact.text, f"{said} {stated(fact.text, heard)}")
        for fact in known
        if len(fact.text) <= candidates.MAX_CHARS  # a few words don't end all of a longer one
    }
    near = [fact for fact in known if nearness.get(fact.id, 0) >= _LEAST_NAMED]
    return sorted(near, key=lambda fact: (-nearness[fact.id], fact.text))[:MOST_FACTS]


def stated(fact: str, heard: str) -> str:
    """The assistant's sentence that is nearest to the fact, and its last, which "that" may mean."""
    own = [one for line in heard[-CHARS_HEARD:].splitlines() for one in prose.split(line)]
    nearness = [topics.nearness(fact, sentence) for sentence in own]
    if max(nearness, default=0) < _LEAST_STATED:
        return ""
    at = nearness.index(max(nearness))
    return " ".join([own[at], *own[at + 1 :][-1:]])


def log_odds(passage: Passage, heard: str, fact: Record) -> float:
    return _reading(passage, heard, fact).log_odds


def _reading(passage: Passage, heard: str, fact: Record) -> model.Reading:
    return model.read(Pair(fact.text, stated(fact.text, heard), passage.text))


def _ends_by_cue(sentence: str, heard: str, fact: Record) -> bool:
    happens_once = not is_standing_rule(fact.text) and not is_recurring(fact.text)
    return other_languages.ends(sentence, fact.text, heard, is_task=happens_once)


def _unless_in_doubt(passage: Passage, ended: list[Record]) -> list[Record]:
    """Those that are named best. None that the same words name as well as another thing."""
    named = {
        fact.id: topics.shared(topics.stems(fact.text), topics.stems(passage.text))
        for fact in ended
    }
    best = [fact for fact in ended if not any(named[fact.id] < other for other in named.values())]
    if _LEFT.search(passage.text):  # all that they did here is over
        return best
    # The person is likelier to mean what sessions are told than a suggestion.
    meant = [fact for fact in best if fact.status != "suggested"] or best
    return [
        fact
        for fact in best
        if all(_are_related(fact, one) for one in meant if named[one.id] == named[fact.id])
    ]


def _are_related(first: Record, second: Record) -> bool:
    ours, theirs = topics.stems(first.text), topics.stems(second.text)
    return 3 * len(ours & theirs) >= 2 * min(len(ours), len(theirs))


def _new_state(passage: Passage, heard: str, fact: Record) -> str:
    """The clause in which the model finds most of it."""
    tags, best, most = _reading(passage, heard, fact).new_state, "", _FEWEST_NEW_WORDS - 1
    for clause in CLAUSE.finditer(passage.text):
        own = [tag for start, tag in tags.items() if clause.start() <= start < clause.end()]
        count = sum(tag >= _IS_NEW for tag in own)
        if count > most and 2 * count >= len(own):
            contrast = _CONTRAST.match(passage.text, clause.end())
            best, most = clause[0] + (contrast[0] if contrast else ""), count
    return best


def _can_succeed(new_state: str, fact: Record) -> bool:
    """It must stand alone, and name something new. Nothing takes the place of a task."""
    is_new = topics.stems(new_state) - topics.stems(fact.text)
    stands_alone = candidates.is_storable(new_state) and not _POINTS_BACK.search(new_state)
    return bool(is_new) and stands_alone and fact.category != "task"
