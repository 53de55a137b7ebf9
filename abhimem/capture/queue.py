"""The sessions whose transcripts are to be read.

A hook announces a session (its transcript and folder). The worker and the server's sweep read
whatever an announced transcript has gained, so a hand-over can be repeated or missed at no cost.
"""

from __future__ import annotations

import os
import time

from abhimem.core import files, paths
from abhimem.core.light import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


SESSIONS_KEPT = 200
_SECONDS_OF_SILENCE, _JUST_NOW_SECONDS, _LOOKS_FOR_A_CLEAR = 7200, 10, 20


def announce(
    profile: paths.AnyPath, session: str, transcript: str, folder: str, *, turn_ended: bool = False
) -> None:
    file = paths.spool(profile, "sessions", paths.session_file_name(transcript[-120:]))
    entry = files.read_json(file)
    if entry.get("transcript") != transcript:  # else the first folder stands: a shell may wander
        entry = {"session": session, "transcript": transcript, "cwd": folder}
    if turn_ended and os.path.isfile(transcript):
        # A whole turn lies between two of these sizes, so the reader must find a message there.
        sizes = {0, *entry.get("turns_ended_at", ()), os.path.getsize(transcript)}
        entry["turns_ended_at"] = sorted(sizes)[-2:]
    files.write_json(file, entry)
    os.utime(file)


def announce_without_space(profile: paths.AnyPath, transcript: str) -> None:
    """On a full disk: an empty file, with the transcript's path for a name."""
    name = transcript.replace("%", "%25").replace("/", "%2f")
    files.touch(paths.spool(profile, "missed", name))


def announced(profile: paths.AnyPath) -> list[dict[str, Any]]:
    """Newest first."""
    entries = map(files.read_json, _newest_first(paths.spool(profile, "sessions")))
    found = {entry["transcript"]: entry for entry in entries if "transcript" in entry}
    for file in _newest_first(paths.spool(profile, "missed")):
        transcript = os.path.basename(file).replace("%2f", "/").replace("%25", "%")
        found.setdefault(transcript, {"session": "", "transcript": transcript, "cwd": None})
    return list(found.values())


def folders_since(profile: paths.AnyPath, since: float) -> list[str]:
    """Those of the sessions that a hook has announced since then, newest first."""
    newest = _newest_first(paths.spool(profile, "sessions"))
    entries = (files.read_json(file) for file in newest if files.modified(file) >= since)
    return [entry["cwd"] for entry in entries if entry.get("cwd")]


def hand_over(profile: paths.AnyPath) -> None:
    """Flag that there is work. The flag's age tells when no worker ever comes."""
    if not handed_over(profile):
        files.touch(paths.spool(profile, "waiting"))


def handed_over(profile: paths.AnyPath) -> float:
    """Since when work has been waiting, or 0."""
    return files.modified(paths.spool(profile, "waiting"))


def take_over(profile: paths.AnyPath) -> None:
    files.remove(paths.spool(profile, "waiting"))


def mark_open(profile: paths.AnyPath, session: str, *, is_open: bool) -> None:
    (files.touch if is_open else files.remove)(_open_mark(profile, session))


def is_open(profile: paths.AnyPath, session: str) -> bool:
    """A client that is killed never says so, so a long silence counts as the end too."""
    return files.modified(_open_mark(profile, session)) > time.time() - _SECONDS_OF_SILENCE


def _open_mark(profile: paths.AnyPath, session: str) -> str:
    return paths.spool(profile, "open", paths.session_file_name(session))


def note_cleared(profile: paths.AnyPath, session: str, folder: str) -> None:
    files.write_json(paths.spool(profile, "cleared"), {"session": session, "folder": folder})


def just_cleared(profile: paths.AnyPath, folder: str) -> str:
    """The session that /clear has ended here. Its last hook may still be running."""
    file = paths.spool(profile, "cleared")
    for _ in range(_LOOKS_FOR_A_CLEAR):
        found = files.read_json(file)
        if found.get("folder") == folder and files.modified(file) > time.time() - _JUST_NOW_SECONDS:
            with suppress(OSError):
                files.remove(file)
            return str(found["session"])
        time.sleep(0.01)
    return ""


class Given:
    """What is in a session's context already."""

    def __init__(self, profile: paths.AnyPath, session: str, *, afresh: bool = False) -> None:
        self._file = paths.spool(profile, "given", paths.session_file_name(session))
        saved = {} if afresh else files.read_json(self._file)
        self.ids: list[int] = saved.get("ids", [])
        self.briefed: list[int] = saved.get("briefed", [])  # those that came at its start
        self.stated: list[int] = saved.get("stated", [])  # those that its instruction files hold
        self.handoff: str = saved.get("handoff", "")  # the session whose last work it was told of
        self.folder: str = saved.get("folder", "")  # where it was last briefed,
        self.project: str = saved.get("project", "")  # and that folder's project
        self.wordings: dict[str, int] = saved.get("wordings", {})  # a checksum for each fact's id

    def save(self) -> None:
        files.write_json(self._file, {k: v for k, v in vars(self).items() if k != "_file"})


def prune(profile: paths.AnyPath, before: float) -> None:
    """Drop the files on old sessions, all of which had been read at the time `before`."""
    for kind in "sessions missed given open denied scripts folders checkouts instructions".split():
        for entry in _newest_first(paths.spool(profile, kind))[SESSIONS_KEPT:]:
            if files.modified(entry) < before:
                files.remove(entry)


def _newest_first(folder: str) -> list[str]:
    try:
        names = [name for name in os.listdir(folder) if not name.startswith(".")]
    except FileNotFoundError:
        return []
    return sorted((os.path.join(folder, name) for name in names), key=files.modified, reverse=True)
