"""What a hook must know of the program that called it: Claude Code, or Codex."""

from __future__ import annotations

import os

from abhimem.core import files, paths
from abhimem.core.light import re
from abhimem.projects import projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from abhimem.projects.checkout import Checkout

NAMES = CLAUDE_CODE, CODEX = "claude-code", "codex"  # as the archive calls them
MCP_HEADER = "abhimem-client"  # tells the server that a call is Codex's
_KEYS_OF_OTHER_CLIENTS = ("cursor_version", "conversation_id", "workspace_roots", "hookEventName")


class ClaudeCode:
    name = CLAUDE_CODE
    can_ask = True  # whether a hook can have the person decide on a call
    undo = "/abhimem undo"
    tidy = "`/abhimem tidy` has Claude sort them, and `abhimem ui` lets you."
    reconnect = "reconnect with /mcp"

    def __init__(self, payload: dict[str, Any]) -> None:
        self.payload = payload
        self.session = str(payload.get("session_id") or "")

    def folder(self) -> str:
        """The session's top. After /cd or EnterWorktree, only its transcript's place tells that."""
        cwd = self.payload.get("cwd") or os.getcwd()
        filed_under = os.path.basename(os.path.dirname(str(self.payload.get("transcript_path"))))
        moved_to = (one for one in projects.upward(cwd) if _dashed(one) == filed_under)
        return next(moved_to, None) or os.environ.get("CLAUDE_PROJECT_DIR") or cwd

    def is_script(self) -> bool:
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"

    def instructions(self, at: Checkout, *, of_subagent: bool) -> dict[str, str]:
        from abhimem.instructions import instructions

        # Explore and Plan start without CLAUDE.md, and any other may be set to.
        if of_subagent and self.payload.get("agent_type") != "general-purpose":
            return {}
        return instructions.of_claude(at)

    def with_caller(self) -> dict[str, Any]:
        """The answer that adds the folder and the session to a call of one of our tools."""
        caller = {"cwd": self.folder(), "caller": self.session}
        return {"updatedInput": {**self.payload["tool_input"], **caller}}

    def headers(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}


class Codex(ClaudeCode):
    name = CODEX
    can_ask = False
    undo = "abhimem undo"
    tidy = "`abhimem ui` lets you sort them."
    reconnect = "start a new session"

    def folder(self) -> str:
        """CLAUDE_PROJECT_DIR would be that of a Claude Code session which started Codex."""
        return self.payload.get("cwd") or os.getcwd()

    def is_script(self) -> bool:
        """Only the rollout's first row tells."""
        from abhimem.instructions import instructions

        start = instructions.read(str(self.payload.get("transcript_path")), 4000)
        return bool(re.search(r'"source": ?"exec"', start.partition("\n")[0]))

    def instructions(self, at: Checkout, *, of_subagent: bool) -> dict[str, str]:
        from abhimem.instructions import instructions

        return instructions.of_codex(at)

    def with_caller(self) -> dict[str, Any]:
        # Codex needs this, and still asks where it would have. Claude Code would stop asking.
        return super().with_caller() | {"permissionDecision": "allow"}

    def headers(self, token: str) -> dict[str, str]:
        return super().headers(token) | {MCP_HEADER: CODEX}


def _dashed(folder: str) -> str:
    return "".join(char if char.isascii() and char.isalnum() else "-" for char in folder)


def note_script(profile: paths.AnyPath, client: ClaudeCode) -> None:
    """For the tools, which can't see who runs their caller. A person may resume its session."""
    mark = paths.spool(profile, "scripts", paths.session_file_name(client.session))
    (files.touch if client.is_script() else files.remove)(mark)


def is_noted_as_script(profile: paths.AnyPath, session: str) -> bool:
    return os.path.exists(paths.spool(profile, "scripts", paths.session_file_name(session)))


def is_foreign(event: str, payload: dict[str, Any]) -> bool:
    """Cursor and others run the hooks in Claude Code's settings, and would pass on their words."""
    has_their_keys = any(key in payload for key in _KEYS_OF_OTHER_CLIENTS)
    is_their_event = payload.get("hook_event_name", event) != event
    return has_their_keys or is_their_event or "CURSOR_PROJECT_DIR" in os.environ


def calling(payload: dict[str, Any]) -> ClaudeCode:
    """The hook's script sets the variable from its own arguments, so it is never inherited."""
    return Codex(payload) if os.environ.get("ABHIMEM_CLIENT") == CODEX else ClaudeCode(payload)
