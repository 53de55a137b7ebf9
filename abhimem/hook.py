"""What runs when a client calls a hook. It prints one JSON object or nothing, and exits 0."""

from __future__ import annotations

# Not `signal`: building its enums and `socket`'s would add a tenth to a hook's time.
import _signal as signal  # type: ignore[import-not-found]
import os
import sys

from abhimem.briefing import briefing, handoff, notices
from abhimem.capture import queue
from abhimem.core import clients, files, paths, processes, settings
from abhimem.core.light import from_json, re, suppress, to_json
from abhimem.core.settings import BadSetting
from abhimem.privacy import pauses
from abhimem.projects import checkout, excluded, moves, projects
from abhimem.projects.checkout import Checkout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Places = list[tuple[projects.Place, Checkout]]

HAND_OVERS = ("Stop", "StopFailure", "SessionEnd", "PreCompact")
# Of a prompt's 300 ms, the rest is for starting the shell and Python.
DEADLINES = {"UserPromptSubmit": 0.23, **dict.fromkeys(HAND_OVERS, 30)}
PROMPT_CHARS = 20_000
_USUAL_DEADLINE, _SECONDS_FOR_A_NOTICE = 3, 0.01
_SECONDS_FOR_THE_COMMAND = 4.5  # the person has asked for it, and Claude Code waits for 5
_SECONDS_FOR_THE_SERVER = 6
# Checking the others would import more than a hook has time for.
_SETTINGS = (
    "user_id agent_id exclude briefing_chars recall_on_prompt guards handoff notices host port"
    " token ask_in_session learn_from_scripts"
).split()
# Anything else is a search, such as "keep alive".
_DONE_BY_THE_HOOK = r"|show|help|week|undo(\s+\S+)?|(forget|edit|dismiss|keep)(\s+#?\d+([\s,].*)?)?"
_NOT_MARKED = (
    "abhimem could not mark this session as disabled: is the disk full? Nothing of it is captured,"
    " but `abhimem ingest` would read it. `abhimem forget --session` erases it then."
)
_INGEST_LATER = "Once it can, run `abhimem ingest` to read this session."
_SERVER_DOWN = (
    "abhimem's server is not running, so this session may lack its tools. Run `abhimem doctor`,"
    " then {}."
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
        self.notice = ""  # for the person too

    def audience(self) -> str:
        """A script's run must not use up what is shown only once."""
        return "scripts" if self.client.is_script() else "person"

    def context(self) -> str:
        """Do the event's work. Returns what the model is to be told."""
        if not (places := self.look_around()):
            if self.slash_arguments() is not None:
                self.notice = "abhimem is off for this folder or session."
            return self.notice
        if self.event != "SubagentStart" and self.payload.get("transcript_path"):
            self.announce(os.path.abspath(os.path.expanduser(self.payload["transcript_path"])))
        if self.event in ("SessionStart", "UserPromptSubmit", "SessionEnd"):
            with suppress(OSError):
                self.note_whether_it_is_open()
        if self.event in HAND_OVERS:
            queue.hand_over(self.profile)
            processes.start(self.profile, "worker")
            return ""
        return self.on_prompt(places) if self.event == "UserPromptSubmit" else self.brief(places)

    def note_whether_it_is_open(self) -> None:
        queue.mark_open(self.profile, self.session, is_open=self.event != "SessionEnd")
        if self.event == "SessionEnd" and self.payload.get("reason") == "clear":
            queue.note_cleared(self.profile, self.session, self.folder)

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

    def announce(self, transcript: str) -> None:
        try:
            turn_ended = self.event == "Stop"
            queue.announce(
                self.profile, self.session, transcript, self.folder, turn_ended=turn_ended
            )
        except OSError as error:
            is_noted = succeeds(queue.announce_without_space, self.profile, transcript)
            remedy = "This session is read once it can." if is_noted else _INGEST_LATER
            self.warnings.append(
                f"abhimem can't write in {self.profile}: {error.strerror}. {remedy}"
            )

    def brief(self, places: Places) -> str:
        scopes, is_subagent = self.shortlists(places), self.event == "SubagentStart"
        source = briefing.SUBAGENT if is_subagent else self.payload.get("source", "")
        has_moved = self.event == "UserPromptSubmit"
        given = queue.Given(self.profile, self.session, afresh=source != "resume" and not has_moved)
        everywhere = briefing.shortlist(self.profile, None)
        project = self.project(places[0][0])
        work = handoff.candidates(self.profile, project)
        if source == "clear":
            work = handoff.of_the_terminal(work, queue.just_cleared(self.profile, self.folder))
        if source == "compact":
            from abhimem.guards import verdict

            with suppress(OSError):
                verdict.forget_firings(self.profile, self.session)
        told = briefing.Briefing(
            self.settings,
            everywhere,
            scopes,
            work,
            lambda: self.client.instructions(places[0][1], of_subagent=is_subagent),
            session=self.session,
            source=source,
            skip=given.ids,
        )
        if is_subagent:
            return told.text
        if told.failing:
            self.warnings.append(f"{told.failing}. Run `abhimem doctor`.")
        given.stated, given.folder = told.stated, self.folder
        given.ids, given.briefed = given.ids + told.ids, given.briefed + told.ids
        given.wordings = {} if has_moved else given.wordings  # the old project's are out of sight
        given.handoff, given.project = told.handoff or given.handoff, project
        notices.note_wordings(given, [everywhere, *(found for found, _ in scopes)])
        with suppress(OSError):
            given.save()
        self.greet_server()
        if self.settings.notices and self.payload.get("source") != "compact":
            with suppress(OSError):
                self.notice = notices.suggestions(
                    self.profile, scopes[0][0], self.audience, self.client.tidy
                )
        if any(one["branches"] for found, _ in scopes for one in found.get("limits", ())):
            with suppress(OSError):  # a merge that it finds can still reach the first prompt
                processes.start(self.profile, "worker")
        return told.text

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

    def guard(self) -> dict[str, Any]:
        from abhimem.guards import verdict

        if isinstance(self.client, clients.Codex):
            # Its cwd is the command's, which may be in another project than the session's.
            if excluded.has_session(self.settings, self.session):
                return {}
            self.folder = queue.Given(self.profile, self.session).folder or self.folder
        if not self.settings.guards or not (places := self.look_around()):
            return {}
        (place, _), found = places[0], {"": self.shortlists(places)}

        def scopes_at(folder: str | None) -> list[tuple[dict[str, Any], Checkout]]:
            """A session in the folder above its repositories works in each of them."""
            is_below = folder and not place.stamp and projects.inside(folder, place.folder)
            top = projects.top_of(folder) if folder and is_below else ""
            if top not in found:
                inner = projects.identify(top)
                is_out = excluded.entry_for(self.settings, inner)
                found[top] = (
                    [] if is_out else self.shortlists([(inner, checkout.at(top))])
                ) + found[""]
            return found[top]

        everywhere = briefing.shortlist(self.profile, None)
        return verdict.on(self.payload, self.profile, everywhere, scopes_at, self.client.can_ask)

    def with_what_bears_on_the_task(self) -> dict[str, Any]:
        """SubagentStart is not told the task, so the notes go at the end of it."""
        task = self.payload["tool_input"]
        is_on = self.settings.recall_on_prompt and not pauses.is_on(self.settings, self.session)
        if not is_on or not self.look_around():
            return {}
        notes = self.ask_the_server(task["prompt"], [])["context"]
        return {"updatedInput": task | {"prompt": f"{task['prompt']}\n\n{notes}"}} if notes else {}

    def greet_server(self) -> None:
        """Have it load the embedder before the first prompt, which states the task."""
        service = processes.service(self.settings)
        if service == "detached":
            with suppress(OSError):  # Claude Code tries to connect for some seconds
                processes.start(self.profile, "server")
        is_up = succeeds(processes.post_to_server, self.settings, "/hook/session")
        if not is_up and service not in (None, "detached"):
            self.warnings.append(_SERVER_DOWN.format(self.client.reconnect))

    def headers(self) -> dict[str, str]:
        # Codex connects only once, and before any hook has run.
        if isinstance(self.client, clients.Codex):
            signal.setitimer(signal.ITIMER_REAL, _SECONDS_FOR_THE_SERVER + 1)
            with suppress(OSError):
                processes.wait_for_the_server(self.settings, _SECONDS_FOR_THE_SERVER)
        return self.client.headers(self.settings.bearer())

    def on_prompt(self, places: Places) -> str:
        prompt, context = self.payload["prompt"].strip(), ""
        if prompt.startswith("<task-notification"):
            return ""
        if (arguments := self.slash_arguments()) is not None:
            return self.slash(arguments)
        if pauses.is_on(self.settings, self.session):
            return ""
        is_served, started_in = True, queue.Given(self.profile, self.session)
        # After /cd there is no SessionStart.
        has_moved = started_in.project and started_in.folder != self.folder
        has_moved = has_moved and started_in.project != self.project(places[0][0])
        new_briefing = self.brief(places) if has_moved else ""
        if self.settings.recall_on_prompt:
            try:
                context = self.recall(prompt)
            except (OSError, ValueError, LookupError) as error:  # the server is no help
                is_refused = isinstance(error, ConnectionRefusedError)
                is_served = not (is_refused and processes.service(self.settings))
        signal.setitimer(signal.ITIMER_REAL, 1)  # what is noted as told must also be printed
        with suppress(OSError):
            names = [self.project(place) for place, _ in places]
            lists = [briefing.shortlist(self.profile, name) for name in (None, *names)]
            if self.settings.notices:
                self.notice = notices.news(
                    self.profile, lists, names, self.audience, self.client.undo, self.session
                )
            changes = notices.changes(queue.Given(self.profile, self.session), lists, self.session)
            context = "\n".join(filter(None, [new_briefing, changes, context]))
            left_out = notices.left_out(self.profile, names[0], self.audience)
            self.notice = f"{left_out} {self.notice}".strip()
            if is_served and (ask := self.ask(prompt, lists, names[0])):
                context = f"{context}\n{ask}".lstrip()
        return context

    def ask(self, prompt: str, shortlists: list[dict[str, Any]], project: str) -> str:
        # In plan mode, Claude is to call nothing that writes.
        if not self.settings.ask_in_session or self.payload.get("permission_mode") == "plan":
            return ""
        if self.client.is_script() and not self.settings.learn_from_scripts:
            return ""
        from abhimem.learn import asks

        every = (one for found in shortlists for one in found.get("questions", ()))
        questions = [one for one in every if one["said_in"] == project]
        return asks.for_prompt(self.profile, self.client.name, self.session, prompt, questions)

    def slash_arguments(self) -> str | None:
        """None unless the prompt is our own command."""
        command, *arguments = str(self.payload.get("prompt", "")).split(maxsplit=1) or [""]
        return "".join(arguments).strip() if command == "/abhimem" else None

    def slash(self, arguments: str) -> str:
        """What needs no model is done here, so that it is exact. The skill does the rest."""
        if (is_paused := pauses.asked_by(arguments)) is not None:
            self.notice = pauses.switch(self.settings, self.session, on=is_paused)
            return f"abhimem has done this, and has told the user: {self.notice}"
        if not re.fullmatch(_DONE_BY_THE_HOOK, arguments, re.IGNORECASE | re.DOTALL):
            return ""
        signal.setitimer(signal.ITIMER_REAL, _SECONDS_FOR_THE_COMMAND)
        request = to_json([self.folder, self.session, arguments or "show"])
        reply = from_json(processes.output_of("slash", request.encode()))
        self.notice = reply["person"]
        return str(reply["model"])

    def recall(self, prompt: str) -> str:
        given = queue.Given(self.profile, self.session)
        found = self.ask_the_server(prompt, given.ids + given.stated)
        if found["ids"]:
            given.ids += found["ids"]
            with suppress(OSError):
                given.save()
        return str(found["context"])

    def ask_the_server(self, prompt: str, given: list[int]) -> Any:
        request = {"prompt": prompt[:PROMPT_CHARS], "cwd": self.folder, "given": given}
        request |= {"session": self.session}
        request |= {"profile": os.path.relpath(self.profile, self.settings.home)}
        connection = processes.post_to_server(
            self.settings, "/hook/prompt", to_json(request).encode()
        )
        left = signal.getitimer(signal.ITIMER_REAL)[0] - _SECONDS_FOR_A_NOTICE
        found = from_json(processes.servers_reply(connection, max(0, left)))
        signal.setitimer(signal.ITIMER_REAL, 1)  # what is noted as given must also be printed
        return found


def succeeds(action: Callable[..., object], *arguments: object) -> bool:
    """False on a full disk, or with no server. Neither may cost a session its briefing."""
    try:
        action(*arguments)
    except OSError:
        return False
    return True


def answer(event: str, payload: dict[str, Any]) -> dict[str, Any]:
    specific: dict[str, Any] = {}
    shown = []
    if clients.is_foreign(event, payload):
        return {}
    if event == "PreToolUse" and payload.get("tool_name") in ("Agent", "Task"):
        signal.setitimer(signal.ITIMER_REAL, DEADLINES["UserPromptSubmit"])
        specific = Call(event, payload).with_what_bears_on_the_task()
    elif event == "PreToolUse" and not str(payload.get("tool_name")).startswith("mcp__"):
        specific = Call(event, payload).guard()
    elif event == "PreToolUse":
        # Before all that could fail: a tool that is told no folder reads every project.
        if not str(payload.get("tool_name")).endswith("__fit_context"):
            specific = clients.calling(payload).with_caller()
            with suppress(Exception):
                call = Call(event, payload)
                if folder := call.excluded_folder():
                    specific["updatedInput"]["cwd"] = folder  # where the tool refuses
                if str(payload.get("tool_name")).endswith(("remember", "review")):
                    clients.note_script(call.profile, call.client)
                    call.look_around()  # the branch may have changed during this turn
    else:
        try:
            call = Call(event, payload)
            if context := call.context():
                specific["additionalContext"] = context
            warnings, shown = call.warnings, [call.notice]
        except BadSetting as error:
            warnings = [f"abhimem is off. {error}"]
        shown = [*warnings, *shown] if event == "SessionStart" else shown
    found = {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}
    return found | {"systemMessage": " ".join(filter(None, shown))} if any(shown) else found


def read_payload(data: bytes) -> dict[str, Any]:
    try:
        return dict(from_json(data))
    except ValueError:
        # The client may hang up on a long payload once the shell has returned. These come first.
        pairs = re.findall(rb'"(?:session_id|transcript_path|cwd)": ?"(?:[^"\\]|\\.)*"', data)
        return dict(from_json(b"{" + b",".join(pairs[:3]) + b"}"))


def main(event: str, payload: bytes | None = None) -> None:
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, DEADLINES.get(event, _USUAL_DEADLINE))
    try:
        if event in HAND_OVERS and os.getpgrp() != os.getpid():
            os.setsid()
        if event == "headers":
            print(to_json(Call(event, {}).headers()))
        elif found := answer(event, read_payload(payload or sys.stdin.buffer.read())):
            print(to_json(found))
        sys.stdout.flush()
    finally:
        os._exit(0)  # whatever went wrong, the client must not hear of it
