"""What runs when Claude Code calls a hook. It prints one JSON object or nothing, and exits 0."""

from __future__ import annotations

# Not `signal` and `socket`: building their enums would add a tenth to a hook's time.
import _signal as signal  # type: ignore[import-not-found]
import _socket
import json
import os
import re
import sys

from abhimem.home import briefing, excluded, files, paths, processes, projects, queue, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HAND_OVERS = ("Stop", "StopFailure", "SessionEnd", "PreCompact")
# Of a prompt's 300 ms, the rest is for starting the shell and Python.
DEADLINES = {"UserPromptSubmit": 0.23, **dict.fromkeys(HAND_OVERS, 30)}
PROMPT_CHARS = 20_000
PLACELESS_TOOLS = ("__forget", "_obsidian", "__fit_context")
_USUAL_DEADLINE = 3
# Checking the others would import more than a hook has time for.
_SETTINGS = "user_id agent_id exclude briefing_chars recall_on_prompt host port token".split()


class Call:
    """One call of a hook."""

    def __init__(self, event: str, payload: dict[str, Any]) -> None:
        self.event, self.payload = event, payload
        self.session = str(payload.get("session_id") or "")
        self.folder = os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd") or os.getcwd()
        self.settings = settings.load_for_hook(_SETTINGS)
        self.profile = self.settings.profile

    def answer(self) -> dict[str, Any] | None:
        if self.event == "PreToolUse":
            if str(self.payload.get("tool_name")).endswith(PLACELESS_TOOLS):
                return None
            caller = {"cwd": self.folder, "caller": self.session}
            return {"updatedInput": {**self.payload["tool_input"], **caller}}
        if self.keeps_out():
            return None
        if self.event != "SubagentStart" and self.payload.get("transcript_path"):
            transcript = os.path.abspath(os.path.expanduser(self.payload["transcript_path"]))
            queue.announce(self.profile, self.session, transcript, self.folder)
        if self.event in HAND_OVERS:
            queue.hand_over(self.profile)
            processes.start(self.profile, "worker")
            return None
        context = self.recall() if self.event == "UserPromptSubmit" else self.brief()
        return {"additionalContext": context} if context else None

    def keeps_out(self) -> bool:
        """If the session is disabled or in an excluded folder, mark it so, and say True."""
        if settings.is_disabled():
            excluded.add_session(self.settings, self.session)
            return True
        if excluded.has_folder(self.settings, self.folder):
            # A worktree may be gone by the time that its transcript is ingested.
            excluded.add_session(self.settings, self.session, projects.identify(self.folder).root)
            return True
        return False

    def brief(self) -> str:
        known = files.read_json(paths.known_folders(self.profile))
        project, limit = projects.locate(self.folder, known).project, self.settings.briefing_limit
        if self.event == "SubagentStart":
            return briefing.compose(self.profile, project, limit, standing_only=True)[0]
        resumed = self.payload.get("source") == "resume"
        given = queue.given(self.profile, self.session) if resumed else []
        text, ids = briefing.compose(self.profile, project, limit, skip=given)
        queue.set_given(self.profile, self.session, given + ids)
        if files.read_json(paths.install_record(self.settings.home)).get("service") == "detached":
            processes.start(self.profile, "server")
        return text

    def recall(self) -> str:
        prompt = self.payload["prompt"].strip()
        if prompt.startswith("<task-notification") or not self.settings.recall_on_prompt:
            return ""
        given = queue.given(self.profile, self.session)
        request = {"prompt": prompt[:PROMPT_CHARS], "cwd": self.folder, "given": given}
        request["profile"] = os.path.relpath(self.profile, self.settings.home)
        connection = self.post("/hook/prompt", json.dumps(request).encode())
        reply = b"".join(iter(lambda: connection.recv(1 << 16), b""))
        found = json.loads(reply.partition(b"\r\n\r\n")[2])
        signal.setitimer(signal.ITIMER_REAL, 1)  # what is noted as given must also be printed
        if found["ids"]:
            queue.set_given(self.profile, self.session, given + found["ids"])
        return str(found["context"])

    def post(self, route: str, body: bytes = b"") -> _socket.socket:
        """By hand: importing http.client would take a sixth of the deadline."""
        head = (
            f"POST {route} HTTP/1.0\r\nHost: 127.0.0.1:{self.settings.port}\r\n"
            f"Authorization: Bearer {self.settings.bearer()}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n"
        )
        host, port = self.settings.address
        connection = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
        connection.connect((host.encode(), port))  # as bytes, it needs no codec for host names
        connection.sendall(head.encode() + body)
        return connection


def read_payload(data: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(data))
    except ValueError:
        # The client may hang up on a long payload once the shell has returned. These come first.
        pairs = re.findall(rb'"(?:session_id|transcript_path|cwd)": ?"(?:[^"\\]|\\.)*"', data)
        return dict(json.loads(b"{" + b",".join(pairs[:3]) + b"}"))


def main(event: str) -> None:
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, DEADLINES.get(event, _USUAL_DEADLINE))
    try:
        if event in HAND_OVERS and os.getpgrp() != os.getpid():
            os.setsid()
        if event == "headers":
            print(json.dumps({"Authorization": f"Bearer {Call(event, {}).settings.bearer()}"}))
        elif answer := Call(event, read_payload(sys.stdin.buffer.read())).answer():
            print(json.dumps({"hookSpecificOutput": {"hookEventName": event, **answer}}))
        sys.stdout.flush()
    finally:
        os._exit(0)  # whatever went wrong, Claude Code must not hear of it
