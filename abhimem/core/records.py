"""Plain data that the features pass around, and the limits on it."""

import dataclasses
import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import IntEnum
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    get_args,
)

from abhimem.core.errors import BadInput

CATEGORIES = ("preference", "task", "project", "person", "general")
KINDS = ("fact", "message", "action", "all")  # "all" is the first two
DAY_MS = 86_400_000
CLOCK_SLACK_MS = 300_000  # by which two clocks may differ, and both be right
SHARED_FILE = ".claude/rules/abhimem.md"
MAX_FACT_CHARS = 20_000
MAX_TEXT_CHARS = 8_000_000
MAX_LINE_BYTES = 32 << 20
MAX_NOTE_BYTES = 1 << 20
MAX_REQUEST_BYTES = 16 << 20

# Who put a fact in: picked from the person's words with the model, or by the classifier alone
# ("rules"), given by the person (command, script or note), or stored by Claude through a tool.
Origin = Literal["model", "rules", "user", "claude"]
LEARNED = ("model", "rules")
Status = Literal["live", "replaced", "suggested", "dismissed"]
STATUSES = get_args(Status)
# The confidence from which a learned fact goes live at once. Below it, it is only suggested.
SURE, UNSURE = 0.5, 0.3
# What happened to a fact. "left": a reader saw it, and decided nothing.
Verdict = Literal["kept", "dismissed", "restored", "reworded", "suggested", "promoted", "left"]
ChangeKind = Literal[
    Verdict, "learned", "replaced", "moved", "limited", "pinned", "guarded", "shared"
]
CHATS = "chats"  # the project of the facts from conversations that had no folder
# Who made a change, if not a reader.
PERSON, AUTOMATIC = "user", "abhimem"
CLAUDE = "Claude"  # as a reviewer
PARAPHRASED = "the same in other words"  # the one rule by which a replaced fact is still true
DOUBTED = "in doubt"  # in place of a rule, for later words that ended nothing
# Where a user's turn comes from: the person, a program such as `claude -p`, or the arguments of
# one of the client's own commands, such as /compact.
Author = Literal["person", "script", "command"]
ACTION_ROLES = ("command", "file", "todo")
# Of an action. "void": it never happened, or it is a to-do that is done.
Outcome = Literal["worked", "failed", "void"]


T = TypeVar("T")
AnyRecord = TypeVar("AnyRecord", bound="Record")


class Result(NamedTuple, Generic[T]):
    """What a job gives, and how it fell short, if it did."""

    value: T
    warnings: list[str]


class Learning(IntEnum):
    """Where a message stands in the queue. The highest is served first."""

    DONE = 0
    DECLINED = 1
    BACKLOG = 2
    LIVE = 3


@dataclass(frozen=True)
class Reversal:
    """A message gave a fact that is no longer true."""

    was: str
    replaced_by: int | None = None  # the fact that stands in its place now
    text: str | None = None  # that fact's, or those that ended it
    said_at: int | None = None

    def as_dict(self) -> dict[str, Any]:
        return {"was": self.was, "replaced_by": self.replaced_by, "text": self.text}


class Doubt(NamedTuple):
    """Later words that may have ended a fact."""

    said_at: int
    quote: str
    message: str | None


_PUBLIC_ATTRIBUTES = {
    **dict.fromkeys("role failed origin replaced_by folder only_on outcome".split(), type(None)),
    "pinned": bool,
    "repeats": int,
    "missing": list,
    "reversals": list,
}


@dataclass(kw_only=True)
class Record:
    """What facts, messages and actions share. docs/reference.md lists the public attributes."""

    kind: ClassVar[str]
    id: int
    key: str
    text: str
    project: str | None
    source: str
    session: str | None
    said_at: int
    branch: str | None = None  # on which it was said; for a fact, only one that was unmerged
    # These three mean something only for a fact, but the JSON of every record has them.
    category: str | None = None
    status: str = "live"
    quote: str | None = None
    score: float | None = None  # these two are of a search's hit
    similarity: float | None = None

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """A search gives all kinds in one list, so another kind's public attribute is empty."""
            if name not in _PUBLIC_ATTRIBUTES:
                raise AttributeError(f"A {self.kind} has no attribute {name!r}.")
            return _PUBLIC_ATTRIBUTES[name]()

    @classmethod
    def among(cls, records: Iterable["Record"]) -> list[Self]:
        return [one for one in records if isinstance(one, cls)]

    @property
    def created_at(self) -> str:
        return iso(self.said_at)

    @property
    def day(self) -> date:
        return local_day(self.said_at)

    def as_dict(self) -> dict[str, Any]:
        names = "id kind text category project source session created_at status quote".split()
        names += ["score", "similarity"] if self.score is not None else []
        return {name: getattr(self, name) for name in names}


@dataclass(kw_only=True)
class Message(Record):
    kind = "message"
    role: str
    author: Author | None = None  # these two are of a prompt
    cwd: str | None = None
    package: str | None = None  # these two are as in a Fact, once it is known where it was said
    folder: str | None = None
    reversals: list[Reversal] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        reversals = [one.as_dict() for one in self.reversals]
        return super().as_dict() | {"role": self.role, "reversals": reversals}


@dataclass(kw_only=True)
class Action(Record):
    """A command that Claude ran, a file that it changed, or its to-dos."""

    kind = "action"
    role: str
    failed: bool | None = None  # None until its result is read

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"role": self.role, "failed": self.failed}


@dataclass(kw_only=True)
class Fact(Record):
    kind = "fact"
    origin: Origin
    replaced_by: int | None
    rule: str | None  # the one that last replaced it
    pinned: bool
    edited: bool
    moved: bool
    reviewed: bool
    confirmed: bool  # by the person, or by a reader
    is_sure: bool  # it was given, or one saying of it was enough to go live
    worded_by: str | None  # the reader whose words it is in, if they are not the person's
    repeats: int
    affirmed_at: int  # when it was last said, or last changed by hand
    expires_at: int | None
    doubt: Doubt | None
    package: str | None  # in which it was said, as a path from the checkout's top
    folder: str | None  # the part of the project to which it is limited
    awaits_merge: bool  # it corrects another, but so far only on its branch
    missing: list[str]  # the files that it names and that have gone
    forbidden_commands: list[str]  # as given by hand or by Claude
    forbidden_paths: list[str]
    guarded_by: str | None  # the reader that gave those patterns
    # If the person has set its guard: "once" or "strict", after "off " while it is switched off.
    guard_mode: str | None
    outcome: str | None = None  # of the change that returned it,
    others: list["Fact"] = field(default_factory=list)  # and the facts that this replaced

    @property
    def changed_by_hand(self) -> bool:
        return self.pinned or self.edited or self.moved or self.reviewed

    @property
    def has_expired(self) -> bool:
        return not self.pinned and self.expires_at is not None and self.expires_at <= now_ms()

    @property
    def only_on(self) -> str | None:
        """The branch to which a fact is limited, until that is merged."""
        return self.branch if self.awaits_merge else None

    @property
    def in_use(self) -> bool:
        """It is live, or was until it was replaced."""
        return self.status in ("live", "replaced")

    @property
    def is_the_persons(self) -> bool:
        """The person gave it or has decided on it, so no reviewer may."""
        return self.changed_by_hand or self.origin == "user"

    def as_dict(self) -> dict[str, Any]:
        names = "origin pinned repeats replaced_by folder only_on missing worded_by".split()
        found = super().as_dict() | {name: getattr(self, name) for name in names}
        found["doubt"] = self.doubt and self.doubt.quote
        if self.outcome:
            found |= {"outcome": self.outcome, "replaces": [old.as_dict() for old in self.others]}
        return found


@dataclass(frozen=True)
class Forbidden:
    """What a fact forbids, as the patterns of guards/patterns.py."""

    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    instead: tuple[str, ...] = ()  # the programs that it recommends, and which may run the others

    def __bool__(self) -> bool:
        return bool(self.commands or self.paths)


@dataclass(frozen=True)
class Guard:
    fact: Fact
    forbidden: Forbidden
    fired: int = 0

    @property
    def mode(self) -> str:
        return (self.fact.guard_mode or "once").split()[0]

    def as_dict(self) -> dict[str, Any]:
        found = self.forbidden
        return {
            "id": self.fact.id,
            "text": self.fact.text,
            "project": self.fact.project,
            "commands": list(found.commands),
            "paths": list(found.paths),
            "mode": self.mode,
            "fired": self.fired,
        }


@dataclass(frozen=True)
class Turn:
    """One message or action, as a reader found it."""

    key: str
    role: str
    text: str
    session: str
    said_at: int
    folder: str | None = None
    slot: str | None = None  # where a source rewrites messages in place: the place
    author: Author = "person"
    rewinds_to: int | None = None  # the person abandoned the session's messages from this time on
    branch: str | None = None
    outcome: Outcome | None = None  # it settles the action with this key or slot
    is_aside: bool = False  # said while the assistant was at work on an earlier prompt
    is_own_command: bool = False  # `/abhimem`, of which the text is the arguments

    @property
    def is_action(self) -> bool:
        return self.role in ACTION_ROLES


@dataclass(frozen=True)
class Thread:
    """A hit, and the messages around it that are on the same matter."""

    needed: list[Message]  # the hit, how the matter ended, and what raised it
    between: list[Message]  # the others, latest first
    logs: set[int]  # the ids of those that are pasted logs


@dataclass(frozen=True)
class Exchange:
    """One of the person's messages, in its setting."""

    message: Message
    before: Message | None = None  # the assistant's message that it follows
    answer: str = ""  # the assistant's last words in reply
    earlier: Message | None = None  # the person's message before this one


@dataclass(frozen=True)
class Statement:
    """A fact on its way in."""

    text: str
    category: str
    project: str | None  # where it holds
    origin: Origin
    source: str
    said_at: int
    said_in: str | None = None  # the project in which it was said
    session: str | None = None
    quote: str | None = None
    message: str | None = None  # the key of the message that holds the quote
    expires_at: int | None = None
    confidence: float | None = None  # that it will last; None for a fact that was handed in
    worded_by: str | None = None
    branch: str | None = None  # these three are as in a Fact
    package: str | None = None
    folder: str | None = None

    @property
    def is_sure(self) -> bool:
        return self.confidence is None or self.confidence >= SURE


@dataclass(frozen=True)
class Mention:
    """One time that a fact was said."""

    quote: str | None
    session: str | None
    said_at: int
    message_id: int | None
    project: str | None
    origin: Origin
    confidence: float | None


@dataclass(frozen=True)
class Ending:
    """The words that ended a fact, or put it in doubt. With a `branch`, it waits for the merge."""

    key: str
    fact: int
    successor: int | None
    rule: str
    message: str | None
    session: str | None
    project: str | None
    said_at: int
    quote: str | None  # None if the successor's own words are all
    branch: str | None = None
    tip: str | None = None  # the branch's own last commit,
    seen_at: int | None = None  # and when the branch was last seen, or the doubt noted


@dataclass(frozen=True)
class News:
    """A fact has come into use, or has gone out of it."""

    fact: Fact
    at: int
    said_in: str | None  # the project whose words did that
    action: ChangeKind
    replaced: list[Fact]


@dataclass(frozen=True)
class FileEdit:
    """None stands for no file."""

    path: Path
    before: bytes | None
    after: bytes | None


@dataclass(frozen=True)
class Told:
    """What a session was given."""

    at_start: list[Fact]
    with_prompts: list[Record]
    stated: list[Fact]  # left out, since its instruction files say the same
    handoff: str  # the session whose last work it was told of, if any


@dataclass(frozen=True)
class Note:
    """One of Claude Code's own auto memory."""

    file: str
    title: str
    text: str


@dataclass(frozen=True)
class Clash:
    """A line of CLAUDE.md, or of another memory, that may contradict a fact."""

    project: str  # whose sessions get both
    line: str  # its key
    file: str
    text: str


@dataclass(frozen=True)
class Change:
    """An entry of a fact's history."""

    key: str
    fact: int
    action: ChangeKind
    decider: str  # PERSON, AUTOMATIC, or the reader's name
    was: str  # the fact's status before,
    became: str | None  # and after
    at: int
    before: dict[str, Any]  # what it takes to undo it; empty, if it was made on another machine
    words: str | None  # on which it was made,
    project: str | None  # and where those were said


@dataclass(frozen=True)
class Provenance:
    """Where a fact came from, and what became of it."""

    fact: Fact
    mentions: list[Mention]
    replaced: list[Fact]
    replaced_by: Fact | None
    conflicts: list[Fact]
    history: list[Change]
    endings: list[Ending]
    guard: Guard | None = None
    clashes: list[Clash] = field(default_factory=list)

    def within(self, project: str) -> "Provenance":
        """Without what belongs to other projects."""
        here, successor = (None, project), self.replaced_by
        return dataclasses.replace(
            self,
            mentions=[one for one in self.mentions if one.project in here],
            replaced=[one for one in self.replaced if one.project in here],
            replaced_by=successor if successor and successor.project in here else None,
            conflicts=[one for one in self.conflicts if one.project in here],
            endings=[one for one in self.endings if one.project in here],
            history=[one for one in self.history if one.project in here],
            clashes=[one for one in self.clashes if one.project in here],
        )

    def as_dict(self) -> dict[str, Any]:
        said = [
            {"quote": one.quote, "session": one.session, "created_at": iso(one.said_at)}
            for one in self.mentions
        ]
        history = [
            {"action": one.action, "by": one.decider, "created_at": iso(one.at)}
            | {"was": one.was or None, "words": one.words}
            for one in self.history
        ]
        return self.fact.as_dict() | {
            "rule": self.fact.rule if self.fact.status == "replaced" else None,
            "said": said,
            "ended": [
                {name: getattr(one, name) for name in ("quote", "session", "branch")}
                | {"created_at": iso(one.said_at)}
                for one in self.endings
            ],
            "replaces": [old.as_dict() | {"rule": old.rule} for old in self.replaced],
            "conflicts": [other.id for other in self.conflicts],
            "clashes": [{"file": one.file, "text": one.text} for one in self.clashes],
            "verdicts": [one for one in history if one["action"] in get_args(Verdict)],
            "history": history,
        }


@dataclass(frozen=True)
class Prompt:
    """One of the person's messages, as a reader gets it."""

    message: Message
    text: str  # without what they pasted
    facts: list[Fact]  # what was learned from it, and waits for a verdict


@dataclass(frozen=True)
class Batch:
    """What a reader is shown of one project in one round, and what is left after it."""

    known: list[Fact] = field(default_factory=list)
    prompts: list[Prompt] = field(default_factory=list)
    suggestions: list[tuple[Fact, str]] = field(default_factory=list)  # each with its passage
    pairs: list[tuple[Fact, Fact]] = field(default_factory=list)  # that may conflict
    doubted: list[Fact] = field(default_factory=list)
    missing: list[Fact] = field(default_factory=list)  # those that name a file that has gone
    clashes: list[tuple[Fact, Clash]] = field(default_factory=list)
    unread_sizes: list[int] = field(default_factory=list)  # the characters of each later prompt
    suggestions_left: int = 0

    @property
    def has_questions(self) -> bool:
        asked = self.prompts, self.suggestions, self.pairs, self.doubted, self.missing, self.clashes
        return any(asked)

    @property
    def undecided(self) -> list[Fact]:
        """The facts on which it asks for a verdict."""
        found = [fact for prompt in self.prompts for fact in prompt.facts]
        found += [fact for fact, _ in self.suggestions]
        found += [fact for pair in self.pairs for fact in pair]
        return [fact for fact in found if not fact.is_the_persons] + self.doubted


@dataclass(frozen=True)
class Decision:
    """A reader's reply."""

    keep: list[int]
    dismiss: list[int]
    reword: dict[int, str]

    @property
    def ids(self) -> list[int]:
        return [*self.keep, *self.dismiss, *self.reword]


@dataclass(frozen=True)
class Session:
    id: str
    project: str | None
    source: str
    started_at: int
    ended_at: int
    messages: int
    opening: str

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"started_at": iso(self.started_at), "ended_at": iso(self.ended_at)}


@dataclass(frozen=True)
class Work:
    """What a session did in one project, and where it stopped."""

    session: str
    ended_at: int
    branch: str | None
    asked: list[str]  # its first real request, and its last if that is another
    last_word: str
    todos: list[str]
    files: list[str]  # the last changed first
    is_real: bool  # neither trivial nor a script's


class Day(NamedTuple):
    """What one session did in one project on one day."""

    day: date
    project: str | None
    work: Work
    commits: list[str]  # their subjects

    def as_dict(self) -> dict[str, Any]:
        work = self.work
        place = {"day": str(self.day), "project": self.project, "session": work.session}
        done = {"asked": work.asked, "ended": work.last_word, "branch": work.branch}
        return place | done | {"files": work.files, "commits": self.commits}


@dataclass(frozen=True)
class Filter:
    """Which records a listing or a search takes."""

    project: str | None = None
    with_global: bool = True
    superprojects: tuple[str, ...] = ()  # their facts count too, but not their messages
    global_only: bool = False
    session: str | None = None
    category: str | None = None
    since: int | None = None
    until: int | None = None
    history: bool = False
    suggested: bool = False
    unreviewed: bool = False
    among: tuple[int, ...] | None = None  # ids
    besides: tuple[int, ...] = ()

    @property
    def statuses(self) -> list[str]:
        current = ["suggested" if self.suggested else "live"]
        return [*current, "replaced", "dismissed"] if self.history else current


@dataclass(frozen=True)
class ToErase:
    """What forgetting some records would do."""

    records: list[Record]
    history: list[Fact]  # their other wordings, which go with them
    quotes: list[str]  # cut from their conversations
    given_back: list[Fact]  # the facts that they replaced, unless those are erased too
    behind_those: list[Fact]  # what those had replaced in turn
    learned: list[Fact]  # the facts that came from a message, and stay
    shared: bool


@dataclass
class Erased:
    """What `forget` did, and which records still hold the same words."""

    facts: int = 0
    messages: int = 0
    actions: int = 0
    still_in: list[Record] = field(default_factory=list)
    given_back: list[Fact] = field(default_factory=list)  # what those had corrected
    warnings: list[str] = field(default_factory=list)


@dataclass
class Tally:
    """What a run over files or the backlog did."""

    files: int = 0
    messages: int = 0
    facts: int = 0
    problems: list[str] = field(default_factory=list)  # something was left undone
    warnings: list[str] = field(default_factory=list)


def assistant(source: str) -> str:
    return "Codex" if source == "codex" else CLAUDE


def check_category(category: str) -> str:
    if (name := category.strip().lower()) not in CATEGORIES:
        raise BadInput(f"{category!r:.60} is not a category. Use one of: {', '.join(CATEGORIES)}.")
    return name


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def believable(ms: int) -> int:
    """A time for ordering. One in the future came from a wrong clock, and outranks nothing."""
    return ms if ms <= now_ms() + CLOCK_SLACK_MS else 0


def iso(ms: float) -> str:
    return datetime.fromtimestamp(ms / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def local_day(ms: float) -> date:
    return date.fromtimestamp(ms / 1000)


def day_start(day: date) -> int:
    return int(datetime(day.year, day.month, day.day).timestamp() * 1000)


def digest(*parts: object) -> str:
    """A stable key that shows nothing of its parts."""
    data = "\0".join(map(str, parts)).encode(errors="replace")
    return hashlib.sha256(data).hexdigest()[:32]
