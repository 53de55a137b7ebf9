"""What all hooks share: their deadline, their answer, and where the calling session stands."""

from __future__ import annotations

# Not `signal`: building its enums and `socket`'s would add a tenth to a hook's time.
import _signal as signal  # type: ignore[import-not-found]
import os
import sys

from abhimem.briefing import briefing
from abhimem.core import clients, files, paths, settings
from abhimem.core.light import from_json, re, suppress, to_json
from abhimem.projects import checkout, excluded, moves, projects
from abhimem.projects.checkout import Checkout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Json = dict[str, Any]
    Places = list[tuple[projects.Place, Checkout]]

HAND_OVERS = ("Stop", "StopFailure", "SessionEnd", "PreCompact")
PROMPT_SECONDS = 0.23  # of a prompt's 300 ms, the rest is for starting the shell and Python
_DEADLINES = {"UserPromptSubmit": PROMPT_SECONDS, **dict.fromkeys(HAND_OVERS, 30)}
_USUAL_DEADLINE, _SECONDS_FOR_A_NOTICE = 3, 0.01
_PROMPT_CHARS = 20_000
# Checking the others would import more than a hook has time for.
_SETTINGS = (
    "user_id agent_id exclude briefing_chars recall_on_prompt guards handoff notices host port"
    " token ask_in_session learn_from_scripts"
).split()
_NOT_MARKED = (
    "abhimem could not mark this session as disabled: is the disk full? Nothing of it is captured,"
    " but `abhimem ingest` would read it. `abhimem forget --session` erases it then."
)


class Call:
    """One call of a hook."""

    def __init__(self, event: str, payload: dict[str, Any]) -> None:
        self.event, self.payload = event, payload
        self.client = clients.calling(payload)
        self.session, self.folder = self.client.session, self.client.folder()
        self.settings = settings.load_for_hook(_SETTINGS)
        self.profile = self.settings.profile
        self.known: dict[str, Any] = {}
        self.warnings: list[str] = []  # for the person, at a session's start

    def look_around(self) -> Places:
        """The session's project, then any that have it as a submodule. None, if it is kept out."""
        if settings.is_disabled():
            if not succeeds(excluded.disable_session, self.settings, self.session):
                self.warnings.append(_NOT_MARKED)
            if self.event in HAND_OVERS:
                with suppress(OSError):
                    excluded.disable_forks(self.settings, self.payload.get("transcript_path"))
            return []
        place = projects.identify(self.folder)
        if entry := excluded.entry_for(self.settings, place):
            excluded.add_repository(self.settings, place, entry)
            excluded.add_session(self.settings, self.session, place, entry)
            return []
        if self.event == "UserPromptSubmit" and self.excluded_folder():
            return []
        at = self.note(self.folder, place)
        places = [(place, at)]
        while at.above:
            place = projects.identify(at.above)
            at = checkout.superproject(at, self.note(at.above, place))
            if not excluded.entry_for(self.settings, place):
                places.append((place, at))
        return places

    def excluded_folder(self) -> str | None:
        """The one that the session has gone to since its start, if it has."""
        now = self.payload.get("cwd")
        if not self.settings.exclude or not now or now == self.folder:
            return None
        return str(now) if excluded.entry_for(self.settings, projects.identify(now)) else None

    def note(self, folder: str, place: projects.Place) -> Checkout:
        at = checkout.at(folder)
        with suppress(OSError):
            checkout.note_place(self.profile, folder, place)
            checkout.note(self.profile, folder, at)
        return at

    def shortlists(self, places: Places) -> list[tuple[dict[str, Any], Checkout]]:
        known, found = self.known_folders(), []
        for place, at in places:
            project, change = moves.locate(place, known, self.settings.exclude)
            found.append((briefing.shortlist(self.profile, project), at))
            # A new repository has yet to take in the folders that were projects of their own.
            for part, folder in change.parts.items() if change else ():
                if part != project and (not at.part or projects.inside(folder, at.part)):
                    shortlist = briefing.shortlist(self.profile, part) | {"folder": folder}
                    found.append((shortlist, Checkout("")))
        return found

    def project(self, place: projects.Place) -> str:
        return moves.locate(place, self.known_folders())[0]

    def known_folders(self) -> dict[str, Any]:
        self.known = self.known or files.read_json(paths.known_folders(self.profile))
        return self.known

    def ask_the_server(self, prompt: str, given: list[int]) -> Callable[[], Any]:
        """Returns what waits for the reply."""
        from abhimem.core import processes

        request = {"prompt": prompt[:_PROMPT_CHARS], "cwd": self.folder, "given": given}
        request |= {"session": self.session}
        request |= {"profile": os.path.relpath(self.profile, self.settings.home)}
        connection = processes.post_to_server(
            self.settings, "/hook/prompt", to_json(request).encode()
        )

        def reply() -> Any:
            left = signal.getitimer(signal.ITIMER_REAL)[0] - _SECONDS_FOR_A_NOTICE
            found = from_json(processes.servers_reply(connection, max(0, left)))
            give_up_in(1)  # what is noted as given must also be printed
            return found

        return reply


def succeeds(action: Callable[..., object], *arguments: object) -> bool:
    """False on a full disk, or with no server. Neither may cost a session its briefing."""
    try:
        action(*arguments)
    except OSError:
        return False
    return True


def give_up_in(seconds: float) -> None:
    signal.setitimer(signal.ITIMER_REAL, seconds)


def for_the_model(event: str, specific: Json) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}


def run(event: str, answer: Callable[[str, Json], Json], data: bytes | None = None) -> None:
    """Print the answer or nothing, and exit 0. Without `data`, the payload is standard input."""
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    give_up_in(_DEADLINES.get(event, _USUAL_DEADLINE))
    try:
        if event in HAND_OVERS and os.getpgrp() != os.getpid():
            os.setsid()
        payload = _parsed(data or sys.stdin.buffer.read())
        if not clients.is_foreign(event, payload) and (found := answer(event, payload)):
            print(to_json(found))
        sys.stdout.flush()
    finally:
        os._exit(0)  # whatever went wrong, the client must not hear of it


def _parsed(data: bytes) -> dict[str, Any]:
    try:
        return dict(from_json(data))
    except ValueError:
        # The client may hang up on a long payload once the shell has returned. These come first.
        pairs = re.findall(rb'"(?:session_id|transcript_path|cwd)": ?"(?:[^"\\]|\\.)*"', data)
        return dict(from_json(b"{" + b",".join(pairs[:3]) + b"}"))
