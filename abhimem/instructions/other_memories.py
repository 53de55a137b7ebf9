"""Comparing facts with CLAUDE.md, AGENTS.md, rules and auto memory. We write to none of those.

A hook only compares hashes. Here we find the lines that say the same in other words, which the hook
then knows by their hash, and the lines that may say the opposite.
"""

import itertools
import json
import math
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from abhimem.capture import queue
from abhimem.compare.claims import alternatives_to, parse, roles_of
from abhimem.compare.rules import Pair, Relation, relate
from abhimem.core import files, outside, paths
from abhimem.core.context import Context
from abhimem.core.outside import Unreadable
from abhimem.core.records import Clash, Note, believable, digest, now_ms
from abhimem.facts import facts
from abhimem.instructions import clashes, instructions, stated
from abhimem.privacy.redact import redact
from abhimem.projects import folders, projects, scopes
from abhimem.projects.checkout import Checkout
from abhimem.projects.projects import Place
from abhimem.repo import situate
from abhimem.text import words

_SECONDS_WHILE_SOMEONE_WAITS = 1


def compare_recent_projects(context: Context) -> None:
    """Only where a session has been since the last time: other folders may be closed to us."""
    since, now = believable(context.db.get("files_compared_at") or 0), now_ms()
    if not (recent := queue.folders_since(context.profile, since / 1000)):
        return
    newest: dict[str, str] = {}
    for folder in itertools.filterfalse(outside.would_ask, dict.fromkeys(recent)):
        try:
            found = folders.locate(context.db, context.settings, folder)
        except (Unreadable, OSError):
            continue
        if found.is_fresh and found.place.exists and not found.is_excluded:
            newest.setdefault(found.project, folder)
    for project, folder in newest.items():
        _compare(context, project, situate.checkout_of(context, folder), math.inf)
    context.db.set("files_compared_at", now)


def compare_projects(context: Context, names: Sequence[str], *, in_haste: bool = False) -> None:
    deadline = time.monotonic() + (_SECONDS_WHILE_SOMEONE_WAITS if in_haste else math.inf)
    for name in names:
        if time.monotonic() < deadline and (at := scopes.on_disk(context, name)):
            _compare(context, name, at, deadline)


def loaded_at(at: Checkout) -> dict[str, str]:
    """As the hook finds them, but within a deadline."""
    at = Checkout(os.sep) if outside.would_ask(at.top) else at
    return situate.look(at.top, partial(instructions.of_claude, at)) or {}


def _compare(context: Context, project: str, at: Checkout, deadline: float) -> None:
    """All the facts if the lines have changed, and else those that have."""
    db, name, started = context.db, f"compared {digest(project)}", now_ms()
    if (file_of := situate.look(at.top, partial(_lines, at))) is None:
        return
    state, last = digest(*file_of.items()), facts.last_id(db)
    before, since, after_id = json.loads(db.get(name) or '["", 0, 0]')
    since = believable(since) if before == state else 0
    waiting = [
        fact
        for scope in ((project, None) if file_of else ())
        for fact in facts.live_since(db, scope, since, after_id)
    ]
    if before == state and not waiting:
        return
    lines, excepted, found = Lines(file_of), facts.hidden_in(db, project), []
    for fact, text in waiting:
        if time.monotonic() > deadline:
            break
        found.append((fact, text, *lines.compare(text)))

    def note(one: tuple[int, str, list[str], list[str]]) -> None:
        fact, text, stating, clashing = one
        clashes.add_stating(db, fact, text, map(stated.key, stating))
        # Of one file, the first such line will do.
        firsts = {file_of[line]: line for line in reversed(file_of) if line in clashing}
        for line in firsts.values() if fact not in excepted else ():
            clash = Clash(project, stated.key(line), file_of[line], redact(line))
            clashes.add_clash(db, fact, text, clash)

    db.in_turns(note, [one for one in found if any(one[2:])])
    with db.writing():
        clashes.drop_clashes(db, project, but_with=map(stated.key, file_of))
        if len(found) == len(waiting):
            db.set(name, json.dumps([state, started, last]))


def _lines(at: Checkout) -> dict[str, str]:
    """Each statement, and the file that holds it."""
    loaded = instructions.of_claude(at)
    agents = os.path.join(at.top, "AGENTS.md")  # beside a CLAUDE.md, only other tools load it
    loaded.setdefault(agents, instructions.read(agents))
    loaded = {file: stated.front_matter(text)[1] for file, text in loaded.items()}
    for note in auto_memory_notes(projects.identify(os.path.join(at.top, at.part))):
        loaded[note.file] = note.text
    each = ((file, stated.prose_of(body)) for file, body in reversed(loaded.items()))
    return {line: _short(file, at) for file, prose in each for line in stated.of(prose)}


def _short(file: str, at: Checkout) -> str:
    for folder, start in ((at.top, ""), (os.path.expanduser("~"), "~")):
        if projects.inside(file, folder):
            file = os.path.join(start, os.path.relpath(file, folder))
            break
    return file.encode(errors="replace").decode()


# --- How a line of CLAUDE.md, or of another memory, stands to a fact.

_LONGEST = 400  # a longer text says more than any one line, and two such hardly compare
_WORDS_BESIDE_A_TOOL = 5
_JOINT = re.compile(
    r"; | [-–—] |,? (?:because|since|so that) | \(|, (?=(?:and |but )?(?:not|never|do ?n[o']t) )",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"(?i)\b(?:if|when\w*|unless|except|only|until|but|for|in|on)\b")
# A claim leaves these out, but two lines that differ in one don't say the same.
_HEDGES = frozenset(
    "some any all can could may might was were had did will would if when to from into by me my you"
    " your i used".split()
)
# What a label may call the thing that it names, as in "Package manager: pnpm".
_IDLE = parse("package manager manage tool framework runner library version run keep put").content


class Lines:
    """The statements of some files, by the words that they hold."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._holding: dict[str, list[str]] = defaultdict(list)
        for line in lines:
            for word in parse(_bare(line)).content if len(line) <= _LONGEST else ():
                self._holding[word].append(line)

    def compare(self, fact: str) -> tuple[list[str], list[str]]:
        """The lines that say all that the fact does, and else those that may contradict it."""
        if len(fact) > _LONGEST:
            return [], []
        fact = _bare(fact)
        content = parse(fact).content
        shared: dict[str, int] = defaultdict(int)
        for word in {*content, *alternatives_to(content)}:
            for line in self._holding.get(word, ()):
                shared[line] += 1
        near = [line for line, count in shared.items() if 3 * count >= len(content)]
        stating = [line for line in near if _states(_bare(line), fact)]
        return stating, [] if stating else [one for one in near if _clashes(_bare(one), fact)]


def _bare(text: str) -> str:
    return text.replace("`", "").replace("**", "")


def _states(line: str, fact: str) -> bool:
    first, *rest = _JOINT.split(line)
    stands_alone = rest and not any(map(_CONDITION.search, rest))
    parts = [line, first] if stands_alone else [line]
    return any(_says_the_same(part, fact) for part in parts)


def _says_the_same(line: str, fact: str) -> bool:
    if relate(line, fact, close=True) is Relation.REPEAT:
        return True
    pair = Pair(line, fact)
    if not pair.shared - _IDLE or (pair.lost | pair.gained) - _IDLE:
        return False
    if pair.old.denied - _IDLE != pair.new.denied - _IDLE or pair.is_swapped:
        return False
    hedges = [_HEDGES.intersection(words.words(text)) for text in (line, fact)]
    return hedges[0] == hedges[1] and not pair.has_look_alikes


def _clashes(line: str, fact: str) -> bool:
    return any(_may_contradict(part, fact) for part in {line, *re.split(r"; |, (?=\S+ is )", line)})


def _may_contradict(line: str, fact: str) -> bool:
    pair, relation = Pair(line, fact), relate(line, fact)
    if relation is Relation.DOUBT:
        is_about_a_tool = pair.coming or roles_of(pair.flipped)
        most = _WORDS_BESIDE_A_TOOL if is_about_a_tool else len(pair.shared)
        return max(len(pair.lost), len(pair.gained)) <= most
    # One word for another in the same statement, and not in what it is about or bans.
    aside = pair.old.topic | pair.new.topic | pair.old.denied | pair.new.denied
    is_one_word = len(pair.lost) == len(pair.gained) == 1 and len(pair.shared) > 1
    return relation is Relation.UPDATE or (
        is_one_word and aside.isdisjoint(pair.lost | pair.gained)
    )


# --- Claude Code's own auto memory: a folder of notes for each project. We only ever read it.

_INDEX = "MEMORY.md"
_INDEX_LINE = re.compile(r"(?m)^\s*[-*] .*\]\(([^()\n]+\.md)\).*")
_DESCRIPTION = re.compile(r"(?m)^description:[ \t]*(.*)")
_MOST_NOTES, _MOST_BYTES, _LONGEST_SLUG = 300, 30_000, 200


def auto_memory_notes(place: Place) -> list[Note]:
    """Without any secrets. A file that can't be read is passed over."""
    found = []
    for folder in _folders(place):
        names = sorted(Path(folder).glob("*.md"), key=files.modified, reverse=True)
        found += [note for file in names[:_MOST_NOTES] if (note := _read(file))]
    return found


def _folders(place: Place) -> list[str]:
    # A repository's own settings.json may not move it, nor would we follow one.
    user, local = paths.claude_folder(), os.path.join(place.root, ".claude", "settings.local.json")
    settings = [local] * (not outside.would_ask(local)) + [os.path.join(user, "settings.json")]
    given = (files.read_json(file).get("autoMemoryDirectory") for file in settings)
    moved = next(filter(None, given), None)
    if isinstance(moved, str) and os.path.isabs(moved := os.path.expanduser(moved)):
        return [moved]
    slugs = dict.fromkeys(map(_slug, (place.root, place.folder)))
    # The client ends a longer name with a hash of its own, so we can't tell whose that is.
    return [os.path.join(user, "projects", s, "memory") for s in slugs if len(s) <= _LONGEST_SLUG]


def _slug(folder: str) -> str:
    """
    >>> _slug("/home/dev/my_shop.v2")
    '-home-dev-my-shop-v2'
    """
    return re.sub("[^A-Za-z0-9]", lambda found: "-" * (1 + (ord(found[0]) > 0xFFFF)), folder)


def _read(file: Path) -> Note | None:
    try:
        if not file.is_file():
            return None
        with file.open("rb") as opened:
            data = opened.read(_MOST_BYTES + 1)
    except OSError:
        return None
    if len(data) > _MOST_BYTES:  # whole words, so that no character or secret is cut in two
        data = data[: max(data.rfind(b" "), data.rfind(b"\n"))]
    front, body = stated.front_matter(redact(outside.as_saved(data)).lstrip())
    if file.name == _INDEX:  # it may hold notes of its own, beside its list of the others
        body = re.sub(r"(?m)^#.*", "", _INDEX_LINE.sub("", body))
    title = found[1].strip("\"'>| ") if (found := _DESCRIPTION.search(front)) else ""
    return Note(str(file), title, text) if (text := body.strip() or title) else None
