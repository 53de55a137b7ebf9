"""The rest of a hit's exchange: a question with its answer, and a problem with how it ended."""

import dataclasses
import enum
import itertools
from collections.abc import Iterator, Sequence

from abhimem.capture import archive
from abhimem.capture.archive import Round
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import (
    PARAPHRASED,
    AnyRecord,
    Fact,
    Message,
    Reversal,
    Thread,
)
from abhimem.facts import endings, facts, mentions
from abhimem.learn import pastes
from abhimem.text import words
from abhimem.text.cues import cue

_MOST_ROUNDS, _MOST_DOUBTFUL, _OPENINGS_TRIED = 12, 2, 2
_OPENING_CHARS, _COMPARED_CHARS = 160, 2000
_SHARED_STEMS = 2  # with the round before, for a prompt to be on the same subject
_NOT = r"(?:\b(?:did|do|does|is|was|wo|has|ca)n['’]?t|\bnot)"
_SETBACK = cue(rf"""
    ^\W*(?: nope\b | no[.,!]?$ | no,\ (?:it|that|the\ \w+\ is)\b | still\b | not\ quite
        | wrong\b | \w*(?:error|exception): )
    | \bstill\ (?:\w+\ )?(?: fail | br[eo]a?k | crash | hang | get | see | happen | throw | show
        | time | err | flak | the\ same | there | red\b | wrong | slow | no | {_NOT} | \d )
    | \b(?:same|another|different|new)\ (?:\w+\ )?(?:error|failure|crash)
    | \bsame\ (?:thing|problem|issue|result)\b
    | {_NOT}\ (?:\w+\ )?(?:work|help|fix|solve) | \bthat(?:['’]?s|\ was)\ not\ it\b
    | \bno\ (?:luck|change|difference|dice) | \btry\ again | \b(?:fail|br[eo]a?k)\w*\ again
    | \bnow\ (?:i\ get|i['’]?m\ getting|it\ (?:fails|says|crashes|hangs|throws))
    | \bsigue\ (?:sin|fall) | \bimmer\ noch | \btoujours\ (?:pas|la\ même) | вс[её]\ ещ[её]
    | 还是不 | 還是不 | 仍然 | 依然 | まだ
""")
_SUCCESS = cue(r"""
    \b(?:that|this|it)\ (?:worked|works|(?:fixed|solved|did|was)\ it|did\ the\ trick)
    | ^\W*(?:works|worked|fixed|solved)\b
    | \b(?:works|working|pass(?:es|ing)?|green|fixed|gone)\ now\b | \ball\ green\b
    | \b(?:found|got|fixed|solved)\ it\b | \bfigured\ (?:it\ )?out\b | \bturn(?:s|ed)\ out\b
    | \b(?:cause|culprit|problem)\ was\b
    | 可以了 | 解决了 | 解決了 | 直りました
""")
_GO_AHEAD = cue(r"""
    \W*(?: y(?:es|ep|eah)? | ok(?:ay)? | sure | please | go\ (?:ahead|on) | continue | proceed
        | (?:do|try|fix|apply)\ (?:it|that) | option\ \w | \d )\b .{0,30}$
""")
_NEW_SUBJECT = cue(r"\W*(?:(?:ok(?:ay)?|thanks|great)\W+)?(?:now|next|also|unrelated|separately)\b")


class _Sequel(enum.Enum):
    """How a prompt follows on from the round before it."""

    SETBACK = enum.auto()
    GO_AHEAD = enum.auto()
    SUCCESS = enum.auto()
    UNCLEAR = enum.auto()


def of(db: Database, hit: Message) -> Thread:
    rounds, doubtful = _around(db, hit) if hit.kind == "message" else ([], [])
    if not rounds:
        return Thread([hit], [], set())
    # A guess that was wrong must not be shown without the words that say so.
    verdict = next((one.prompt for one in rounds if _is_before(hit, one.prompt)), None)
    needed = [hit, *_ending(rounds), rounds[0].prompt, verdict if hit.role != "user" else None]
    others = [one for each in [*doubtful, *reversed(rounds)] for one in each]
    every = {one.id: one for one in [*needed, *others] if one}
    marked = [hit, *with_reversals_and_echoes(db, list(every.values())[1:])]
    count = len({one.id for one in needed if one})
    return Thread(marked[:count], marked[count:], {one.id for one in marked if pastes.is_log(one)})


def _around(db: Database, hit: Message) -> tuple[list[Round], list[Round]]:
    """The longest run of rounds that holds the hit, and those that may go on from it."""
    prompts: list[Message] = []
    openings: list[Message] = []
    for prompt in itertools.islice(archive.back_from(db, hit), _MOST_ROUNDS // 2):
        prompts.append(prompt)
        if _sequel(prompt) == _Sequel.UNCLEAR:
            openings.append(prompt)
        if len(openings) == _OPENINGS_TRIED:
            break
    for opening in [*reversed(openings), *reversed(prompts)]:
        rounds, doubtful = _from(db, opening)
        if any(one.prompt.id == prompts[0].id for one in rounds):
            return rounds, doubtful
    return [], []


def _from(db: Database, opening: Message) -> tuple[list[Round], list[Round]]:
    """The rounds on its matter. One is doubtful until the person says how it turned out."""
    coming = archive.on_from(db, opening)
    rounds = list(itertools.islice(coming, 1))
    certain, has_failed = len(rounds), False
    for one in itertools.islice(coming, _MOST_ROUNDS):
        sequel = _sequel(one.prompt)
        if sequel == _Sequel.UNCLEAR and not _may_go_on(rounds, one.prompt, has_failed=has_failed):
            break
        has_failed = has_failed or sequel == _Sequel.SETBACK or pastes.is_log(one.prompt)
        is_sure = sequel in (_Sequel.SETBACK, _Sequel.SUCCESS) or pastes.is_log(one.prompt)
        if is_sure or (sequel == _Sequel.GO_AHEAD and certain == len(rounds)):
            certain = len(rounds) + 1
        rounds.append(one)
        if sequel == _Sequel.SUCCESS or len(rounds) - certain > _MOST_DOUBTFUL:
            break
    return rounds[:certain], rounds[certain : certain + _MOST_DOUBTFUL] if has_failed else []


def _ending(rounds: list[Round]) -> list[Message | None]:
    """The last words on it, and the answer to the last prompt that asked anything."""
    first, *later = rounds
    tried = [one for one in later if _sequel(one.prompt) in (_Sequel.SETBACK, _Sequel.UNCLEAR)]
    if later and _sequel(later[-1].prompt) == _Sequel.SUCCESS:
        last = [rounds[-2].answer, rounds[-1].prompt]
    else:
        last = [rounds[-1].answer or rounds[-1].prompt]
    return [*last, [first, *tried][-1].answer]


def _sequel(prompt: Message) -> _Sequel:
    start = prompt.text[:_OPENING_CHARS]
    if _SETBACK.search(start):
        return _Sequel.SETBACK
    if success := _SUCCESS.search(start):
        return _Sequel.SETBACK if " but " in start[success.end() :] else _Sequel.SUCCESS
    return _Sequel.GO_AHEAD if _GO_AHEAD.match(start) else _Sequel.UNCLEAR


def _may_go_on(rounds: list[Round], prompt: Message, *, has_failed: bool) -> bool:
    """Whether it answers the assistant's question, or keeps to a problem that is still open."""
    if _NEW_SUBJECT.match(prompt.text):
        return False
    last = rounds[-1].answer
    if last and last.text.endswith("?") and not pastes.is_log(prompt):
        return True
    if not has_failed and not pastes.is_log(prompt):
        return False
    said = [one for one in (*rounds[0], *rounds[-1]) if one]
    known = set().union(*(words.stems(one.text[:_COMPARED_CHARS]) for one in said))
    return len(known & words.stems(prompt.text[:_COMPARED_CHARS])) >= _SHARED_STEMS


def _is_before(one: Message, other: Message) -> bool:
    return (one.said_at, one.id) < (other.said_at, other.id)


# --- What has been said since a message, if a fact that it gave is no longer true.

_ECHO_CHARS = 2000


def with_reversals(db: Database, records: Sequence[AnyRecord]) -> list[AnyRecord]:
    giving = mentions.messages_with_facts(db, [one.key for one in records])
    return [
        dataclasses.replace(one, reversals=list(_of(db, one)))
        if isinstance(one, Message) and one.key in giving
        else one
        for one in records
    ]


def with_reversals_and_echoes(db: Database, hits: Sequence[AnyRecord]) -> list[AnyRecord]:
    """A hit stands alone, so an answer that repeats the fact's words is marked too."""
    found = with_reversals(db, hits)
    for hit in Message.among(found):
        if hit.role == "assistant" and (asked := archive.before(db, hit, "user")):
            for reversal in _of(db, asked):
                if words.stems(reversal.was) & words.stems(hit.text[:_ECHO_CHARS]):
                    hit.reversals = [*hit.reversals, reversal]
    return found


def _of(db: Database, message: Message) -> Iterator[Reversal]:
    for fact in mentions.facts_in(db, message.key):
        line = _line_of(db, fact)
        last, here = line[-1], (None, message.project)
        exceptions = [new for new in facts.hiding(db, last.id) if new.project == message.project]
        if new := next((new for new in exceptions if not new.folder), None):
            yield Reversal(fact.text, new.id, new.text, new.said_at)
        elif all(one.rule == PARAPHRASED for one in line if one.status == "replaced"):
            continue
        elif last.status == "live" and last.project in here:
            if last.text != fact.text:  # else it has been changed back
                yield Reversal(fact.text, last.id, last.text, last.said_at)
        elif said := [one for one in endings.of(db, last.id) if one.quote and one.project in here]:
            yield Reversal(fact.text, None, said[-1].quote, said[-1].said_at)
        else:
            yield Reversal(fact.text)


def _line_of(db: Database, fact: Fact) -> list[Fact]:
    """The fact, the one that replaced it, and so on."""
    line = {fact.id: fact}
    while fact.status == "replaced" and fact.replaced_by and fact.replaced_by not in line:
        (fact,) = rows.get_facts(db, [fact.replaced_by])
        line[fact.id] = fact
    return list(line.values())
