"""Codex CLI rollouts. Each message is there twice; only the events are free of injected text."""

from collections.abc import Iterator
from typing import Any

from abhimem.capture.reader import State, moment, string, texts
from abhimem.records import Author, Turn, digest

SOURCE = "codex"
_ROLES = {
    **dict.fromkeys(("user_message", "UserMessage"), "user"),
    **dict.fromkeys(("agent_message", "AgentMessage"), "assistant"),
}
_INJECTED = ("# AGENTS.md instructions", "<environment_context>", "<user_shell_command>")
_INJECTED_TAGS = ("<turn_aborted>", "<skill>", "<subagent_notification>", "<hook_prompt")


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
    if row["type"] != "event_msg" or state.get("subagent"):
        return
    item = payload["item"] if payload.get("type") == "item_completed" else payload
    if role := _ROLES.get(item.get("type")):
        parts = texts(item.get("message") or item.get("content"), ("text", "Text"))
        injected = _INJECTED + _INJECTED_TAGS
        text = "\n\n".join(part for part in parts if not part.lstrip().startswith(injected))
        state["count"] = state.get("count", 0) + 1
        key = digest(state.get("thread") or state["session"], state["count"], role, text)
        at = moment(row.get("timestamp"), state)
        author: Author = "script" if state.get("scripted") else "person"
        yield Turn(
            key,
            role,
            text,
            state["session"],
            at,
            state.get("cwd"),
            author=author,
            branch=state.get("branch"),
        )
