"""The hooks of a session's start, its prompts and its stops. Those of tools are in `tool_hook`."""

from __future__ import annotations

import os

from abhimem import hook_call
from abhimem.briefing import briefing, handoff, notices
from abhimem.capture import queue
from abhimem.core import clients, processes
from abhimem.core.light import from_json, re, suppress, to_json
from abhimem.core.settings import BadSetting
from abhimem.hook_call import HAND_OVERS, Call, give_up_in, succeeds
from abhimem.privacy import pauses

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from abhimem.hook_call import Json, Places

_SECONDS_FOR_THE_COMMAND = 4.5  # the person has asked for it, and Claude Code waits for 5
_SECONDS_FOR_THE_SERVER = 6
# Anything else is a search, such as "keep alive".
_DONE_BY_THE_HOOK = r"|show|help|week|undo(\s+\S+)?|(forget|edit|dismiss|keep)(\s+#?\d+([\s,].*)?)?"
_INGEST_LATER = "Once it can, run `abhimem ingest` to read this session."
_SERVER_DOWN = (
    "abhimem's server is not running, so this session may lack its tools. Run `abhimem doctor`,"
    " then {}."
)


class SessionCall(Call):
    notice = ""  # for the person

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
            give_up_in(_SECONDS_FOR_THE_SERVER + 1)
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
        is_served, new_briefing, given = True, "", queue.Given(self.profile, self.session)
        # After /cd there is no SessionStart.
        has_moved = given.project and given.folder != self.folder
        if has_moved and given.project != self.project(places[0][0]):
            new_briefing, given = self.brief(places), queue.Given(self.profile, self.session)
        reply = None
        try:
            if self.settings.recall_on_prompt:
                reply = self.ask_the_server(prompt, given.ids + given.stated)
        except OSError as error:
            is_refused = isinstance(error, ConnectionRefusedError)
            is_served = not (is_refused and processes.service(self.settings))
        with suppress(OSError):
            # These are read while the server searches.
            names = [self.project(place) for place, _ in places]
            lists = [briefing.shortlist(self.profile, name) for name in (None, *names)]
            with suppress(OSError, ValueError, LookupError):  # the server is no help
                context = _noted_as_given(reply(), given) if reply else ""
            give_up_in(1)  # what is noted as told must also be printed
            if self.settings.notices:
                self.notice = notices.news(
                    self.profile, lists, names, self.audience, self.client.undo, self.session
                )
            changes = notices.changes(given, lists, self.session)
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
        give_up_in(_SECONDS_FOR_THE_COMMAND)
        request = to_json([self.folder, self.session, arguments or "show"])
        reply = from_json(processes.output_of("slash", request.encode()))
        self.notice = reply["person"]
        return str(reply["model"])


def _noted_as_given(found: Json, given: queue.Given) -> str:
    if found["ids"]:
        given.ids += found["ids"]
        with suppress(OSError):
            given.save()
    return str(found["context"])


def answer(event: str, payload: Json) -> Json:
    if event == "headers":
        return SessionCall(event, payload).headers()
    try:
        call = SessionCall(event, payload)
        context, warnings, notice = call.context(), call.warnings, call.notice
    except BadSetting as error:
        context, warnings, notice = "", [f"abhimem is off. {error}"], ""
    found = hook_call.for_the_model(event, {"additionalContext": context} if context else {})
    shown = " ".join(filter(None, [*(warnings if event == "SessionStart" else ()), notice]))
    return found | {"systemMessage": shown} if shown else found


def main(event: str) -> None:
    hook_call.run(event, answer, b"{}" if event == "headers" else None)
