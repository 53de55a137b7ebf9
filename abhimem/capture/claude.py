"""Claude Code's transcripts: the person's words and the assistant's visible text, and no more."""

import re
from collections.abc import Iterator
from typing import Any

from abhimem.capture.reader import State, moment, string, texts
from abhimem.records import Turn, digest

SOURCE = "claude-code"
_NOT_SAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_INJECTED = re.compile(
    r"<(system-reminder|remembered-notes|task-notification|teammate-message|user-prompt-submit-hook"
    r"|local-command-\w{1,20}|bash-(?:input|stdout|stderr|exit-code)|ide_\w{1,20}"
    r"|command-(?:name|message))(?: [^<>]{0,300})?>"
)
_TYPED = re.compile(r"</?(?:command-args|user-memory-input)>")


def recognises(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and "type" in row
        and any(key in row for key in ("sessionId", "message", "leafUuid", "snapshot"))
    )


def turns(row: Any, state: State) -> Iterator[Turn]:
    if row.get("type") not in ("user", "assistant", "attachment"):
        return
    folder = string(row.get("cwd"))
    for number, (role, text) in enumerate(_said(row)):
        session = string(row.get("sessionId")) or state["session"]
        at = moment(row.get("timestamp"), state)
        key = string(row.get("uuid")) or digest(session, row.get("timestamp"), role, text)
        yield Turn(f"{key}/{number}" if number else key, role, text, session, at, folder)


def _said(row: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if any(map(row.get, _NOT_SAID)):
        return
    if row["type"] == "attachment":
        queued = row["attachment"]
        typed = queued.get("type") == "queued_command" and queued.get("commandMode") == "prompt"
        if typed and _is_person(queued) and not queued.get("isMeta"):
            yield "user", _typed(queued.get("prompt"))
    elif row["type"] == "assistant":
        if row["message"].get("model") != "<synthetic>":
            yield "assistant", "\n\n".join(texts(row["message"]["content"]))
    elif _is_person(row):
        yield "user", _typed(row["message"]["content"])
        if feedback := string(row.get("userFeedback")):
            yield "user", _typed(feedback)
        result = row.get("toolUseResult")
        answers = result.get("answers") if isinstance(result, dict) else None
        if isinstance(answers, dict) and "mcpMeta" not in row:
            for question, answer in answers.items():
                yield "assistant", question
                yield "user", ", ".join(texts(answer))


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
