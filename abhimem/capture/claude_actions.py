"""What Claude did, from its tool calls: commands, the paths of changed files, and to-do lists.

A call is one row and its result a later one, so an action is archived first and settled after.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from abhimem.capture.reader import State, string, texts
from abhimem.core.records import Outcome, Turn
from abhimem.text.commands import without_contents

_WRITERS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_OPEN_CALLS = 50
HIDES_STATUS = re.compile(r"(?:\| *(?:tail|head|tee|cat)\b[^;&|\n]*|\|\| *true|[^&]&)\s*$")
_NEVER_RAN = re.compile(
    r"PreToolUse:|<tool_use_error>|The user doesn't want|Permission (?:to use|for this)"
    r"|Claude requested permissions|This command requires approval"
)


def turns(row: dict[str, Any], blank: Turn, state: State) -> Iterator[Turn]:
    """`blank` has the row's key, session, time and place."""
    content = row["message"].get("content")
    open_calls = state.setdefault("open_calls", {})  # the key of each, by the call's id
    for number, block in enumerate(content if isinstance(content, list) else ()):
        kind = block.get("type") if isinstance(block, dict) else None
        if kind == "tool_use" and isinstance(block.get("input"), dict):
            start = replace(blank, key=f"{blank.key}/action {number}")
            if action := _action(block.get("name"), block["input"], start, row):
                if not action.slot:
                    open_calls[str(block.get("id"))] = (
                        action.key,
                        action.role,
                        _hides_failure(block),
                    )
                yield action
        elif kind == "tool_result" and (
            call := open_calls.pop(str(block.get("tool_use_id")), None)
        ):
            key, role, hides_failure = call
            result = replace(blank, key=key, role=role, outcome=_outcome(role, block, row))
            if role == "todo" and result.outcome == "worked":
                yield replace(result, slot=f"todo {blank.session} {_task_number(block, state)}")
            elif result.outcome != "worked" or not hides_failure:
                yield result
    for old in list(open_calls)[:-_OPEN_CALLS]:
        del open_calls[old]


def _action(tool: object, given: dict[str, Any], start: Turn, row: dict[str, Any]) -> Turn | None:
    if tool == "Bash" and (command := string(given.get("command"))):
        return replace(start, role="command", text=without_contents(command))
    if tool in _WRITERS and (path := string(given.get("file_path") or given.get("notebook_path"))):
        return replace(start, role="file", text=path)
    if row.get("isSidechain"):  # a subagent's list is its own
        return None
    todo = replace(start, role="todo", slot=f"todo {start.session}")
    if tool == "TodoWrite" and isinstance(items := given.get("todos"), list):
        still_open = [
            one for one in items if isinstance(one, dict) and one.get("status") != "completed"
        ]
        text = "\n".join(filter(None, (string(one.get("content")) for one in still_open)))
        return replace(todo, text=text, outcome=None if text else "void")
    if tool == "TaskCreate":  # its result tells its number
        return replace(todo, text=string(given.get("subject")) or "", slot=None)
    if tool == "TaskUpdate":
        task = replace(todo, slot=f"{todo.slot} {given.get('taskId')}")
        if given.get("status") in ("completed", "deleted"):
            return replace(task, outcome="void")
        return replace(task, text=string(given.get("subject")) or "")
    return None


def _hides_failure(call: dict[str, Any]) -> bool:
    given = call["input"]
    return bool(given.get("run_in_background") or HIDES_STATUS.search(str(given.get("command"))))


def _task_number(result: dict[str, Any], state: State) -> int:
    told = re.search(r"#(\d{1,9})", "".join(texts(result.get("content"))))
    state["tasks"] = number = int(told[1]) if told else state.get("tasks", 0) + 1
    return number


def _outcome(role: str, result: dict[str, Any], row: dict[str, Any]) -> Outcome:
    if not result.get("is_error"):
        return "worked"
    was_refused = "toolDenialKind" in row or _NEVER_RAN.match("".join(texts(result.get("content"))))
    return "void" if was_refused or role != "command" else "failed"
