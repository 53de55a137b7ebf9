"""The sessions whose transcripts are to be read.

A hook announces a session (its transcript and folder). The worker and the server's sweep read
whatever an announced transcript has gained, so a hand-over can be repeated or missed at no cost.
"""

from __future__ import annotations

import os

from abhimem.home import files, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


SESSIONS_KEPT = 200


def announce(profile: paths.AnyPath, session: str, transcript: str, folder: str) -> None:
    entry = paths.spool(profile, "sessions", paths.session_file_name(transcript[-120:]))
    # The first folder stands: the shell of a session may wander.
    if files.read_json(entry).get("transcript") == transcript:
        os.utime(entry)
    else:
        files.write_json(entry, {"session": session, "transcript": transcript, "cwd": folder})


def announced(profile: paths.AnyPath) -> list[dict[str, Any]]:
    entries = map(files.read_json, _newest_first(paths.spool(profile, "sessions")))
    return [entry for entry in entries if "transcript" in entry]


def hand_over(profile: paths.AnyPath) -> None:
    """Flag that there is work. The flag's age tells when no worker ever comes."""
    if not handed_over(profile):
        files.write(paths.spool(profile, "waiting"), "")


def handed_over(profile: paths.AnyPath) -> float:
    """Since when work has been waiting, or 0."""
    return files.modified(paths.spool(profile, "waiting"))


def take_over(profile: paths.AnyPath) -> None:
    files.remove(paths.spool(profile, "waiting"))


def given(profile: paths.AnyPath, session: str) -> list[int]:
    """The ids of the facts that are in a session's context already."""
    return list(files.read_json(_given_file(profile, session)).get("ids", ()))


def set_given(profile: paths.AnyPath, session: str, ids: Iterable[int]) -> None:
    files.write_json(_given_file(profile, session), {"ids": sorted(set(ids))})


def prune(profile: paths.AnyPath, before: float) -> None:
    """Drop the files on old sessions, all of which had been read at the time `before`."""
    for kind in ("sessions", "given"):
        for entry in _newest_first(paths.spool(profile, kind))[SESSIONS_KEPT:]:
            if files.modified(entry) < before:
                files.remove(entry)


def _given_file(profile: paths.AnyPath, session: str) -> str:
    return paths.spool(profile, "given", paths.session_file_name(session))


def _newest_first(folder: str) -> list[str]:
    try:
        names = [name for name in os.listdir(folder) if not name.startswith(".")]
    except FileNotFoundError:
        return []
    return sorted((os.path.join(folder, name) for name in names), key=files.modified, reverse=True)
