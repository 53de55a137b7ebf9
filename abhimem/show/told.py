"""What a session was told, for the person who asks with `/abhimem`."""

from abhimem.core.records import Record, Told
from abhimem.facts import render
from abhimem.text import escape

_CHARS_OF_A_FACT, _CHARS_OF_A_LIST = 160, 3000  # Claude Code shows at most 10,000 in all
_MORE = "Also: /abhimem WORDS searches, /abhimem undo [ID] takes back, /abhimem tidy sorts."


def text(told: Told) -> str:
    lines = [
        *_listed("At its start:", told.at_start),
        *_listed("With your prompts:", told.with_prompts),
    ]
    if told.handoff:
        lines.append(f"Where the work of session {render.session_id(told.handoff)} stopped.")
    opening = "abhimem told this session:" if lines else "abhimem has told this session nothing."
    left_out = _listed("Left out, since your instruction files say the same:", told.stated)
    return "\n".join([opening, *lines, *left_out, _MORE])


def _listed(title: str, records: list[Record]) -> list[str]:
    lines, room = [], _CHARS_OF_A_LIST
    for record in records:
        lines.append(f"  #{record.id} {_what(record)}")
        if (room := room - len(lines[-1])) < 0:
            lines[-1] = f"  and {len(records) - len(lines) + 1} more: `abhimem ui` shows them."
            break
    return [title, *lines] if lines else []


def _what(record: Record) -> str:
    if record.kind != "fact":
        return f"that the same error came up on {record.day}"
    since = "" if record.status == "live" else f" (since {record.status})"
    return escape.one_line(record.text, _CHARS_OF_A_FACT) + since
