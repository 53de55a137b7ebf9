"""Codex CLI rollouts. Each message is there twice; only the events are free of injected text."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from abhimem.capture.claude import HIDES_STATUS
from abhimem.capture.reader import State, moment, string, texts
from abhimem.core.records import Author, Turn, digest
from abhimem.text.commands import without_contents

SOURCE = "codex"
_ROLES = {
    **dict.fromkeys(("user_message", "UserMessage"), "user"),
    **dict.fromkeys(("agent_message", "AgentMessage"), "assistant"),
}
_INJECTED = ("# AGENTS.md instructions", "<environment_context>", "<user_shell_command>")
_INJECTED_TAGS = ("<turn_aborted>", "<skill>", "<subagent_notification>", "<hook_prompt")
_IDE_CONTEXT = ("# Context from my IDE setup", "# Files mentioned by the user")
_IDE_REQUEST = "## My request for Codex:"


def recognises(row: Any) -> bool:
    return isinstance(row, dict) and "type" in row and isinstance(row.get("payload"), dict)


def turns(row: Any, state: State) -> Iterator[Turn]:
    payload = row["payload"]
    if row["type"] == "session_meta":
        # A fork repeats its parent's rows, the parent's own first row among them.
        state["thread"] = string(payload.get("forked_from_id")) or string(payload.get("id"))
        if "subagent" not in state:
            state["session"] = string(payload.get("id")) or state["session"]
            state["cwd"] = string(payload.get("cwd"))
            git, source = payload.get("git"), payload.get("source")
            state["branch"] = string(git.get("branch")) if isinstance(git, dict) else None
            state["subagent"] = isinstance(source, dict) and "subagent" in source
            state["scripted"] = source == "exec"
    if row["type"] == "turn_context":  # a session may be resumed in another project
        state["cwd"] = string(payload.get("cwd")) or state.get("cwd")
    if row["type"] != "event_msg" or state.get("subagent"):
        return
    item = payload["item"] if payload.get("type") == "item_completed" else payload
    thread = state.get("thread") or state["session"]
    author: Author = "script" if state.get("scripted") else "person"
    at, branch = moment(row.get("timestamp"), state), state.get("branch")
    blank = Turn("", "", "", state["session"], at, state.get("cwd"), author=author, branch=branch)
    if role := _ROLES.get(item.get("type")):
        parts = texts(item.get("message") or item.get("content"), ("text", "Text"))
        injected = _INJECTED + _INJECTED_TAGS
        text = "\n\n".join(part for part in parts if not part.lstrip().startswith(injected))
        state["count"] = state.get("count", 0) + 1
        key = digest(thread, state["count"], role, text)
        if role == "user" and text.lstrip().startswith(_IDE_CONTEXT):
            text = text.rpartition(_IDE_REQUEST)[2]  # what comes before is the editor's files
        yield replace(blank, key=key, role=role, text=text)
    for role, text in _actions(item):
        action = replace(blank, key=digest(thread, item["id"], text), role=role, text=text)
        yield action
        if item["status"] == "failed":
            yield replace(action, text="", outcome="failed")
        elif role == "file" or not HIDES_STATUS.search(text):
            yield replace(action, text="", outcome="worked")


def _actions(item: dict[str, Any]) -> list[tuple[str, str]]:
    """A command that ran, or the files that were changed."""
    kind, status = item.get("type"), item.get("status")
    if kind == "FileChange" and status == "completed":
        return [("file", path) for path in map(string, item["changes"]) if path]
    # What the person runs with "!" is theirs, and may be private.
    is_run = status in ("completed", "failed") and item.get("source") != "user_shell"
    if kind == "CommandExecution" and is_run and (line := string(item["command"][-1])):
        return [("command", without_contents(line))]  # it follows the shell and its -c
    return []
