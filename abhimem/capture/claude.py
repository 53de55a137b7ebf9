"""Claude Code's transcripts: the person's words, the assistant's visible text and its actions."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from abhimem.capture import claude_actions
from abhimem.capture.reader import State, moment, string, texts
from abhimem.core.records import Author, Turn, digest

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
        yield from claude_actions.turns(
            row, Turn(key, "", "", session, at, folder, branch=branch), state
        )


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
