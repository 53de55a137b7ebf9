"""Claude Code's transcripts: the person's words, the assistant's visible text and its actions."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from abhimem.capture.reader import State, moment, string, texts
from abhimem.core.records import Author, Outcome, Turn, digest
from abhimem.text.commands import without_contents

SOURCE = "claude-code"
_NOT_SAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_INJECTED = re.compile(
    r"""<(
        system-reminder | remembered-notes | task-notification | teammate-message
        | user-prompt-submit-hook | local-command-\w{1,20} | command-(?:name|message)
        | bash-(?:input|stdout|stderr|exit-code) | ide_\w{1,20}
    )(?:\ [^<>]{0,300})?>""",
    re.VERBOSE,
)
_TYPED = re.compile(r"</?(?:command-args|user-memory-input)>")
_COMMAND = re.compile(r"(?:<command-name>/?|^/)(?P<name>[\w:-]+)(?:</command-name>|\s|$)")
# Their rows are like those of the person's own skills: some always, some in older transcripts.
_COMMANDS_THAT_LOOK_TYPED = ("loop", "schedule", "goal", "compact", "rename", "btw", "abhimem")
_REWINDABLE_PROMPTS = 200


def recognises(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and "type" in row
        and any(key in row for key in ("sessionId", "message", "leafUuid", "snapshot"))
    )


def turns(row: Any, state: State) -> Iterator[Turn]:
    if uuid := string(row.get("uuid")):
        state.setdefault("first_row", uuid)
    if row.get("isCompactSummary"):
        state.pop("prompt_times", None)  # should the numbering restart here, that is no rewind
    if row.get("type") == "relocated":
        state["folder"] = string(row.get("relocatedCwd")) or state.get("folder")
    if row.get("type") not in ("user", "assistant", "attachment"):
        return
    if origin := string(row.get("turnOrigin")):
        state["turn_origin"] = origin
    if not _is_person(row):  # a turn that a notification starts may hold no words at all
        state["turn_offset"] = state.get("offset")
    folder, branch = string(row.get("cwd")), string(row.get("gitBranch"))
    session = string(row.get("sessionId")) or state["session"]
    for number, (role, text, author) in enumerate(_said(row, state)):
        at = moment(row.get("timestamp"), state)
        key = string(row.get("uuid")) or digest(session, row.get("timestamp"), role, text)
        turn = Turn(f"{key}/{number}" if number else key, role, text, session, at, folder)
        rewinds_to = None if number else _rewinds_to(row, at, state)
        turn = replace(turn, author=author, rewinds_to=rewinds_to, branch=branch)
        is_aside = bool(number) or row["type"] == "attachment"
        if author == "command" and _command_name(row) == "abhimem":
            turn = replace(turn, text=text.removeprefix("/abhimem").strip(), is_own_command=True)
        yield replace(turn, is_aside=is_aside)
    if isinstance(row.get("message"), dict):
        key = string(row.get("uuid")) or digest(session, row.get("timestamp"), row["message"])
        at = moment(row.get("timestamp"), state)
        yield from _action_turns(row, Turn(key, "", "", session, at, folder, branch=branch), state)


def _said(row: dict[str, Any], state: State) -> Iterator[tuple[str, str, Author]]:
    """A text's place in this order is part of its key, so a new form goes last."""
    if any(map(row.get, _NOT_SAID)):
        return
    if row["type"] == "attachment":
        queued = row["attachment"]
        typed = queued.get("type") == "queued_command" and queued.get("commandMode") == "prompt"
        if typed and _is_person(queued) and not queued.get("isMeta"):
            prompt = queued.get("prompt")
            yield "user", _typed(prompt), _author(row | queued, prompt, state)
    elif row["type"] == "assistant":
        if row["message"].get("model") != "<synthetic>":
            yield "assistant", "\n\n".join(texts(row["message"]["content"])), "person"
    elif _is_person(row):
        content = row["message"]["content"]
        yield "user", _typed(content), _author(row, content, state)
        # Within a script's turn, it is the script that answers questions.
        is_scripted = state.get("turn_origin", "human") != "human"
        for role, text in _replies(row):
            yield role, text, "script" if is_scripted else "person"


def _replies(row: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """What was said in refusing a tool call, or in answering the assistant's questions."""
    if feedback := string(row.get("userFeedback")):
        yield "user", _typed(feedback)
    result = row.get("toolUseResult")
    if isinstance(result, dict) and isinstance(result.get("answers"), dict):
        if "mcpMeta" in row:  # another tool's result, which only has the same shape
            return
        for question, answer in result["answers"].items():
            yield "assistant", question
            yield "user", ", ".join(texts(answer))
        for annotation in (result.get("annotations") or {}).values():
            yield "user", _typed(annotation.get("notes"))
        yield "user", _typed(result.get("response"))
    elif row.get("holdsPersonsWords") and not feedback:
        for block in row["message"]["content"]:
            if isinstance(block, dict) and block.get("is_error"):
                yield "user", _typed(block.get("content"))


def _author(row: dict[str, Any], content: object, state: State) -> Author:
    if command := _COMMAND.search("".join(texts(content))):
        is_built_in = row.get("rowSource") == "local" and "turnOrigin" not in row
        if is_built_in or command["name"] in _COMMANDS_THAT_LOOK_TYPED:
            return "command"
    if row.get("origin") and "turnOrigin" not in row:
        return "person"
    # A person who types through an SDK host has an SDK's entry point too, so that is only
    # consulted for older transcripts, which have no other sign.
    if "turn_origin" in state:
        return "person" if state["turn_origin"] == "human" else "script"
    return "script" if str(row.get("entrypoint")).startswith("sdk") else "person"


def _command_name(row: dict[str, Any]) -> str | None:
    said = row["attachment"].get("prompt") if "attachment" in row else row["message"]["content"]
    command = _COMMAND.search("".join(texts(said)))
    return command["name"] if command else None


def _rewinds_to(row: dict[str, Any], at: int, state: State) -> int | None:
    """A prompt that takes the number of an earlier one replaces that, and all that followed it."""
    if row.get("turnOrigin") != "human" or "turnPosition" not in row:
        return None
    number, known = row["turnPosition"]["promptIndex"], state.get("prompt_times", [])
    earlier = [pair for pair in known if pair[0] < number]
    state["prompt_times"] = [*earlier, [number, at]][-_REWINDABLE_PROMPTS:]
    return next((time for index, time in known if index == number), None)


def _is_person(row: dict[str, Any]) -> bool:
    origin = row.get("origin")
    return not isinstance(origin, dict) or origin.get("kind") in (None, "human", "user")


def _typed(content: object) -> str:
    parts = (_TYPED.sub("", _without_injected(text)).strip() for text in texts(content))
    return "\n\n".join(part for part in parts if part and not part.startswith("[Request interrupt"))


def _without_injected(text: str) -> str:
    """A tag that is never closed is the person mentioning it, unless it opens the text."""
    closings = {closing[1]: closing.start() for closing in re.finditer(r"</([\w-]{1,40})>", text)}
    kept, position = [], 0
    for tag in _INJECTED.finditer(text):
        if tag.start() >= position and closings.get(tag[1], 0) > tag.start():
            kept.append(text[position : tag.start()])
            position = text.index(f"</{tag[1]}>", tag.start()) + len(tag[1]) + 3
        elif not tag.start():
            return ""
    return "".join(kept) + text[position:]


# --- What Claude did, from its tool calls: commands, the paths of changed files, and to-do lists. A
# call is one row and its result a later one, so an action is archived first and settled after.

_WRITERS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_OPEN_CALLS = _MOST_FILES_OF_A_COMMAND = 50
HIDES_STATUS = re.compile(r"(?:\| *(?:tail|head|tee|cat)\b[^;&|\n]*|\|\| *true|[^&]&)\s*$")
_NEVER_RAN = re.compile(
    r"PreToolUse:|<tool_use_error>|The user doesn't want|Permission (?:to use|for this)"
    r"|Claude requested permissions|This command requires approval"
)


def _action_turns(row: dict[str, Any], blank: Turn, state: State) -> Iterator[Turn]:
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
    for number, path in enumerate(_changed_by_the_shell(row)):
        yield replace(blank, key=f"{blank.key}/file {number}", role="file", text=path)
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


def _changed_by_the_shell(row: dict[str, Any]) -> list[str]:
    result = row.get("toolUseResult")
    diff = result.get("bashEditDiff") if isinstance(result, dict) else None
    listed = [*(diff.get("changedFiles") or ()), *(diff.get("createdFiles") or ())] if diff else []
    return list(dict.fromkeys(filter(None, map(string, listed))))[:_MOST_FILES_OF_A_COMMAND]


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
