"""What runs when Claude Code calls a hook. It prints one JSON object or nothing, and exits 0."""

from __future__ import annotations

import json
import os
import re
import signal
import sys

from abhimem.home import briefing, paths, projects, spool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HAND_OVERS = ("Stop", "StopFailure", "SessionEnd", "PreCompact")
# Of a prompt's 300 ms, the rest is for starting the shell and Python.
DEADLINES = {"UserPromptSubmit": 0.23, **dict.fromkeys(HAND_OVERS, 30)}
PROMPT_CHARS = 20_000
PLACELESS_TOOLS = ("__forget", "_obsidian", "__fit_context")


class Call:
    """One hook call. Settings are taken leniently: reporting bad ones is the worker's job."""

    def __init__(self, event: str, payload: dict[str, Any]) -> None:
        self.event, self.payload, self.home = event, payload, paths.home()
        self.session = str(payload.get("session_id") or "")
        self.folder = os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd") or os.getcwd()
        try:
            self.config = paths.read_config(self.home, keep=True)
        except ValueError:
            # The last settings that parsed still say which folders are excluded.
            self.config = paths.read_json(os.path.join(self.home, ".config.json")).get("keys", {})
        ids = self.setting("user_id", "default"), self.setting("agent_id", "")
        self.profile = paths.profile(self.home, *ids)
        self.spool = spool.Spool(self.profile)

    def setting(self, key: str, default: object) -> str:
        return str(os.environ.get(f"ABHIMEM_{key.upper()}") or self.config.get(key, default))

    def token(self) -> str:
        return self.setting("token", "") or paths.read_token(self.profile)

    def answer(self) -> dict[str, Any] | None:
        if self.event == "PreToolUse":
            if str(self.payload.get("tool_name")).endswith(PLACELESS_TOOLS):
                return None
            caller = {"cwd": self.folder, "caller": self.session}
            return {"updatedInput": {**self.payload["tool_input"], **caller}}
        if self.is_kept_out():
            return None
        if self.event != "SubagentStart" and self.payload.get("transcript_path"):
            transcript = os.path.abspath(os.path.expanduser(self.payload["transcript_path"]))
            self.spool.announce(self.session, transcript, self.folder)
        if self.event in HAND_OVERS:
            self.spool.hand_over()
            self.spool.start("worker")
            return None
        context = self.recall() if self.event == "UserPromptSubmit" else self.brief()
        return {"additionalContext": context} if context else None

    def is_kept_out(self) -> bool:
        excluded = os.environ.get("ABHIMEM_EXCLUDE") or self.config.get("exclude", [])
        excluded = excluded.split(os.pathsep) if isinstance(excluded, str) else excluded
        if not is_off(os.environ.get("ABHIMEM_DISABLE") or "0"):
            spool.keep_out(self.home, self.session)
            return True
        if projects.is_excluded(self.folder, excluded):
            # A worktree may be gone by the time that its transcript is ingested.
            spool.keep_out(self.home, self.session, projects.identify(self.folder).root)
            return True
        return False

    def brief(self) -> str:
        project = projects.locate(self.folder, briefing.known_folders(self.profile)).project
        chars = self.setting("briefing_chars", "")
        limit = min(int(chars), briefing.MAX_CHARS) if chars.isdigit() else briefing.DEFAULT_CHARS
        if self.event == "SubagentStart":
            return briefing.compose(self.profile, project, limit, standing_only=True)[0]
        resumed = self.payload.get("source") == "resume"
        given = (self.spool.given(self.session) if resumed else None) or []
        text, ids = briefing.compose(self.profile, project, limit, skip=given)
        self.spool.set_given(self.session, given + ids)
        if paths.read_json(os.path.join(self.home, "installed.json")).get("service") == "detached":
            self.spool.start("server")
        return text

    def recall(self) -> str:
        prompt = self.payload["prompt"].strip()
        if prompt.startswith("<task-notification") or is_off(self.setting("recall_on_prompt", 1)):
            return ""
        given = self.spool.given(self.session) or []
        request = {"prompt": prompt[:PROMPT_CHARS], "cwd": self.folder, "given": given}
        request["profile"] = os.path.relpath(self.profile, self.home)
        found = self.post("/hook/prompt", json.dumps(request).encode())
        signal.setitimer(signal.ITIMER_REAL, 1)  # what is noted as given must also be printed
        if found["ids"]:
            self.spool.set_given(self.session, given + found["ids"])
        return str(found["context"])

    def post(self, route: str, body: bytes) -> Any:
        # By hand: importing http.client would take a sixth of the deadline.
        import socket

        host, port = paths.reachable(self.setting("host", "127.0.0.1")), self.setting("port", 8765)
        head = (
            f"POST {route} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\n"
            f"Authorization: Bearer {self.token()}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        with socket.create_connection((host, int(port))) as connection:
            connection.sendall(head.encode() + body)
            reply = connection.makefile("rb").read(1 << 16)
        return json.loads(reply.partition(b"\r\n\r\n")[2])


def is_off(value: str) -> bool:
    return value.strip().lower() in ("0", "false", "no", "off")


def read_payload(data: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(data))
    except ValueError:
        # The client may hang up on a long payload once the shell has returned. These come first.
        pairs = re.findall(rb'"(?:session_id|transcript_path|cwd)": ?"(?:[^"\\]|\\.)*"', data)
        return dict(json.loads(b"{" + b",".join(pairs[:3]) + b"}"))


def main(event: str) -> None:
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, DEADLINES.get(event, 3))
    try:
        if event in HAND_OVERS and os.getpgrp() != os.getpid():
            os.setsid()
        if event == "headers":
            print(json.dumps({"Authorization": f"Bearer {Call(event, {}).token()}"}))
        elif answer := Call(event, read_payload(sys.stdin.buffer.read())).answer():
            print(json.dumps({"hookSpecificOutput": {"hookEventName": event, **answer}}))
        sys.stdout.flush()
    finally:
        os._exit(0)  # whatever went wrong, Claude Code must not hear of it
