"""Archive what a source has gained since it was last read."""

import contextlib
import dataclasses
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from abhimem.briefing import notices
from abhimem.capture import archive, claude, source_file
from abhimem.capture import reader as plain
from abhimem.capture.reader import Reader, State
from abhimem.core import outside, rows
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.outside import Unreadable
from abhimem.core.records import CLOCK_SLACK_MS, Learning, Tally, Turn, now_ms
from abhimem.core.settings import Settings
from abhimem.facts import mentions
from abhimem.integrations import codex_rollout, unsloth
from abhimem.learn import backlog
from abhimem.privacy import erase, tombstones
from abhimem.privacy.kept_back import Exchange, Exchanges, KnownSecrets
from abhimem.projects import excluded, folders, projects
from abhimem.projects.projects import Place
from abhimem.text import cues

READERS: list[Reader] = [unsloth, codex_rollout, claude, plain]
KNOWN_FORMATS = (
    "Claude Code transcripts, Codex CLI rollouts, Unsloth Studio's studio.db, and plain"
    ' {"role", "content"} conversations as JSON or JSON Lines'
)
_BATCH_TURNS, _BATCH_CHARS = 500, 2_000_000
_ROWS_WITH_SECRETS = 200
_ROWS_TO_RECOGNISE = 2000
_FAULTS_OF_A_NEW_FORMAT = 2  # rows that don't parse, since the last prompt that did


class UnknownFormat(BadInput):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} holds nothing in a known format. Known: {KNOWN_FORMATS}.")


def ingest(
    db: Database,
    settings: Settings,
    path: Path,
    learning: Learning,
    *,
    folder: str | None = None,
    thorough: bool = False,
) -> Tally:
    """`folder` is where a hook saw the session. `thorough` goes back for what was passed over."""
    name = _name(path)
    state, signature = source_file.cursor(db, name), source_file.signature(path)
    # An upgrade may have taught us the format that a file had drifted to.
    is_incomplete = state.get("partial") or state.get("drifted")
    again = thorough and is_incomplete and learning != Learning.DECLINED
    tally = Tally()
    if state.get("signature") == signature and not again:
        return tally
    if not path.is_file():
        raise BadInput(f"{path} is not a regular file. Save the conversation to one first.")
    if not path.name.endswith(".db"):  # closing a database file would drop SQLite's locks on it
        outside.check(path)
    written_at = signature[1] // 1_000_000
    if again or not source_file.can_resume(path, state):
        start = {"path": name, "session": Path(name).stem, "at": written_at}
        state = start | {"folder": folder or state.get("folder")}
    state["signature"] = None
    skipped: list[str] = []
    parent = state_of(db, path.parent.parent.with_suffix(".jsonl")) if _is_subagents(path) else {}
    filing = Filing(db, settings, state, learning, parent, hooked=learning == Learning.LIVE)
    for batch in _batches(turns(path, state, skipped, secrets_of(parent, state))):
        source_file.seal(path, state)
        filed = filing.decide(batch, written_at)
        with db.writing():  # the cursor moves with the rows that it covers, or not at all
            tally.messages += filing.store(filed)
            source_file.save_cursor(db, name, state)
    with db.writing():
        source_file.save_cursor(db, name, state | {"signature": signature})
    tally.files = 1
    tally.warnings = [f"{path}: {fault}, and was skipped." for fault in skipped]
    return tally


def state_of(db: Database, path: Path) -> State:
    return source_file.cursor(db, _name(path))


def secrets_of(*states: State) -> KnownSecrets:
    """No copy of them is kept: the rows that held them are read again."""
    known = KnownSecrets()
    for state in (one for one in states if one.get("rows_with_secrets")):
        reader = next(one for one in READERS if state["source"] == one.SOURCE)
        with contextlib.suppress(OSError):
            for row in source_file.rows_at(Path(state["path"]), state["rows_with_secrets"]):
                _turns_of(reader, row, {"path": state["path"], "session": "", "at": 0}, known)
    return known


def _is_subagents(path: Path) -> bool:
    return path.parent.name == "subagents" and bool(path.parent.parent.name)


def turns(
    path: Path, state: State, skipped: list[str], known: KnownSecrets | None = None
) -> Iterator[list[Turn]]:
    """The redacted turns of each row that has any."""
    known, end = known or KnownSecrets(), state.get("offset", 0)
    reader = next((one for one in READERS if state.get("source") == one.SOURCE), None)
    seen = 0
    state.setdefault("turn_offset", state.get("offset", 0))
    for row in source_file.rows(path, state, skipped):
        seen, start, end = seen + 1, end, state.get("offset", 0)
        reader = reader or next((one for one in READERS if one.recognises(row)), None)
        if reader:
            state["source"] = reader.SOURCE
            learned = known.learned
            if found := _turns_of(reader, row, state, known):
                if end and known.learned > learned:
                    earlier = state.get("rows_with_secrets", [])
                    state["rows_with_secrets"] = [*earlier, start][-_ROWS_WITH_SECRETS:]
                if not all(turn.is_action for turn in found):
                    state["turn_offset"] = state.get("offset")
                if any(turn.role == "user" for turn in found):
                    state["faults"] = 0
                yield found
        elif seen > _ROWS_TO_RECOGNISE:
            break
    waiting = state.pop("unfinished", False) and not seen
    if not reader and not waiting and path.stat().st_size > 4:
        raise UnknownFormat(path)


def _turns_of(reader: Reader, row: Any, state: State, known: KnownSecrets) -> list[Turn]:
    try:
        found = [turn for turn in reader.turns(row, state) if _holds_something(turn)]
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        # Formats drift: a row of an unknown shape is passed over, and counted.
        if reader is claude and isinstance(row, dict):
            state["faults"] = state.get("faults", 0) + 1
        return []
    return [known.redacted(turn) for turn in found]


def _holds_something(turn: Turn) -> bool:
    return bool(turn.text.strip() or turn.rewinds_to or turn.outcome or turn.is_own_command)


def _batches(groups: Iterator[list[Turn]]) -> Iterator[list[Turn]]:
    batch: list[Turn] = []
    size = 0
    for group in groups:
        batch += group
        size += sum(len(turn.text) for turn in group)
        if len(batch) >= _BATCH_TURNS or size >= _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    yield batch


def is_understood(db: Database, path: Path, turns_ended_at: Sequence[int] = ()) -> bool | None:
    """Whether a transcript's latest rows gave messages. None if it is too early to tell.

    `turns_ended_at` are its sizes at the last two Stop hooks.
    """
    state = source_file.cursor(db, _name(path))
    if state.get("source") != claude.SOURCE or state.get("turn_offset") is None:
        return None
    start, end = turns_ended_at if len(turns_ended_at) == 2 else (0, 0)
    is_turn_missed = state["turn_offset"] <= start < end <= state.get("offset", 0)
    if not is_turn_missed and state.get("faults", 0) < _FAULTS_OF_A_NEW_FORMAT:
        return True if state["turn_offset"] else None
    if not state.get("drifted"):
        source_file.mark_drifted(db, _name(path))
    return False


def _name(path: Path) -> str:
    return os.path.realpath(path).encode(errors="replace").decode()


def read_again(path: Path) -> Iterator[Turn]:
    """All of a file's messages. It stores nothing."""
    state: State = {"path": str(path), "session": path.stem, "at": 0}
    found = itertools.chain.from_iterable(turns(path, state, []))
    return (turn for turn in found if not turn.is_action)


def describe(path: Path) -> tuple[str | None, str | None]:
    """A file's format and the folder of its first message. It stores and shows nothing."""
    state: State = {"path": str(path), "session": "", "at": 0}
    first = next(turns(path, state, []), None)
    return state.get("source"), first[0].folder if first else None


# --- Deciding each turn's project and time, and whether it may be kept at all.


class Filed(NamedTuple):
    turn: Turn
    project: str | None
    is_kept_out: bool
    answers: str | None = None  # the key of its prompt


class Filing:
    """For one read of one source. `hooked`: a hook has announced it.

    `parent` is the state of the session that a subagent's file belongs to.
    """

    def __init__(
        self,
        db: Database,
        settings: Settings,
        state: State,
        learning: Learning,
        parent: State,
        *,
        hooked: bool,
    ) -> None:
        self._db, self._settings, self._state, self._learning = db, settings, state, learning
        hooks_folder = state["folder"] if hooked else None  # not one that the session went on to
        self._locate = cache(
            lambda folder: folders.locate(db, settings, folder, hooked=folder == hooks_folder)
        )
        self._project = cache(lambda folder: folders.register(db, settings, self._locate(folder)))
        self._is_kept_out = cache(lambda session: excluded.has_session(settings, session))
        self._exchanges = Exchanges(settings, state, parent)

    def decide(self, batch: list[Turn], written_at: int) -> list[Filed]:
        """All that looks at the person's folders, and so must not hold the database's lock."""
        decided = []
        for turn in _without_future_times(batch, written_at):
            exchange = self._exchanges.follow(turn)
            if exchange.is_left_out:
                self._tell_of(turn, exchange)
                blank = dataclasses.replace(turn, role="assistant", text="", outcome=None)
                decided.append(Filed(blank, None, is_kept_out=False))  # it may still rewind
            else:
                decided.append(self._decide(turn)._replace(answers=exchange.prompt))
        return decided

    def _tell_of(self, turn: Turn, exchange: Exchange) -> None:
        if exchange.asked_by == turn.key and self._learning == Learning.LIVE:
            folder = self._folder(turn)
            if folder and not self._decide(dataclasses.replace(turn, text="")).is_kept_out:
                notices.note_left_out(self._settings.profile, self._locate(folder).project)

    def store(self, batch: list[Filed]) -> int:
        """Returns how many messages are new."""
        added = [filed for filed in batch if self._store(*filed)]
        while self._exchanges.taken_back:
            erase.exchange(self._db, self._exchanges.taken_back.pop())
        if added:
            rows.archive_changed(self._db)
        return len(added)

    def _decide(self, turn: Turn) -> Filed:
        names = turn.session, self._state["session"], self._state.get("first_row")
        if any(map(self._is_kept_out, filter(None, names))):
            return Filed(turn, None, is_kept_out=True)
        folder = self._folder(turn)
        if self._is_excluded(turn.folder, folder) or self._is_excluded(folder, None):
            return Filed(turn, None, is_kept_out=True)
        if turn.role == "command" and self._names_an_excluded_folder(turn.text):
            return Filed(turn, None, is_kept_out=True)
        if turn.role == "file" and turn.text:
            if excluded.entry_for(
                self._settings, Place(turn.text, "", turn.text, ""), on_disk=False
            ):
                return Filed(turn, None, is_kept_out=True)
            turn = dataclasses.replace(turn, text=self._from_the_top(turn.text, folder))
        # Where Claude's shell has wandered to tells nothing, unless the words point at it.
        if not cues.points_at_package(turn.text):
            turn = dataclasses.replace(turn, folder=folder)
        return Filed(turn, self._project(folder) if folder and turn.text else None, False)

    def _names_an_excluded_folder(self, command: str) -> bool:
        spelled_out = command.replace("~/", os.path.expanduser("~/"))
        entries = map(re.escape, self._settings.exclude)
        return any(re.search(rf"{entry}(?![\w.-])", spelled_out) for entry in entries)

    def _from_the_top(self, path: str, folder: str | None) -> str:
        """A file has one name in every checkout."""
        tops = (self._locate(folder).place.root, folder) if folder else ()
        # In a worktree below the main checkout, the session's own folder is the top.
        tops = tops[::-1] if "/.claude/worktrees/" in path else tops
        return next(
            (path.removeprefix(f"{top}/") for top in tops if path.startswith(f"{top}/")), path
        )

    def _is_excluded(self, folder: str | None, start: str | None) -> bool:
        if not folder or not self._settings.exclude:
            return False
        try:
            return self._locate(folder).is_excluded
        except Unreadable:
            if not start or folder == start or not projects.inside(folder, start):
                raise
        # No hook has seen this subfolder, but its real path follows from one that it has.
        real = self._locate(start).place.folder + folder.removeprefix(start)
        return bool(excluded.entry_for(self._settings, Place(real, "", real, ""), on_disk=False))

    def _folder(self, turn: Turn) -> str | None:
        if self._state["source"] != claude.SOURCE:
            return turn.folder
        # A `cd` into a subfolder doesn't change the project; moving to another folder does.
        start: str | None = self._state["folder"] or turn.folder
        self._state["folder"] = start
        if not start or not turn.folder or projects.inside(turn.folder, start):
            return start
        here, there = self._locate(turn.folder).place, self._locate(start).place
        has_left = here.exists and not projects.inside(here.folder, there.folder)
        return turn.folder if has_left else start

    def _store(
        self, turn: Turn, project: str | None, is_kept_out: bool, answers: str | None
    ) -> bool:
        is_answer = turn.role != "user" and not turn.outcome
        if is_answer and answers and tombstones.is_closed(self._db, answers):
            return False
        if turn.is_action and not is_kept_out:
            archive.add_action(self._db, turn, project, self._state["source"])
            return False
        learning = self._learning_of(turn)
        if is_kept_out or learning == Learning.DECLINED:
            self._state["partial"] = True
        if turn.rewinds_to is not None:
            backlog.abandon(self._db, turn.session, turn.rewinds_to, turn.said_at)
            mentions.unlearn(self._db, turn.session, turn.rewinds_to, turn.said_at)
        if is_kept_out or not turn.text:
            return False
        return archive.add(self._db, turn, project, self._state["source"], learning)

    def _learning_of(self, turn: Turn) -> Learning:
        if turn.role != "user" or turn.author == "command":
            return Learning.DONE
        if turn.author == "script" and not self._settings.learn_from_scripts:
            return Learning.DECLINED  # `ingest` comes back for it, should the setting change
        return self._learning


def _without_future_times(batch: list[Turn], written_at: int) -> list[Turn]:
    """A turn was said no later than the next one, nor than its file was written."""
    latest, clamped = min(written_at, now_ms()), []
    for turn in reversed(batch):
        if turn.said_at > now_ms() + CLOCK_SLACK_MS:
            turn = dataclasses.replace(turn, said_at=latest)
        latest = min(latest, turn.said_at)
        clamped.append(turn)
    return clamped[::-1]
