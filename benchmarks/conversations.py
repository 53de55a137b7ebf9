"""Conversations in a memory of their own, with questions that they answer."""

import contextlib
import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from abhimem import Memory
from benchmarks import common

Json = dict[str, Any]
WRITTEN = Path(__file__).parents[1] / "training/data/questions.jsonl"
# These may be the same people as some whose questions came with the data.
_NEAR_HELD_OUT = ("entire", "gitsync", "graph", "skills")


class Question(NamedTuple):
    text: str
    evidence: set[str]  # the keys of messages


Loaded = Iterator[tuple[Memory, list[Question]]]


def authors(folder: Path, part: str) -> dict[str, Json]:
    """Those with questions. "holdout" has the data's own, and only "tuning" is for fitting."""
    found = {file.stem: json.loads(file.read_bytes()) for file in sorted(folder.glob("*.json"))}
    if part != "holdout":
        written = common.read_lines(WRITTEN)
        for name, author in found.items():
            is_wanted = name.startswith(_NEAR_HELD_OUT) == (part == "spare")
            author["questions"] = [one for one in written if one["author"] == name and is_wanted]
    return {name: author for name, author in found.items() if author.get("questions")}


@contextlib.contextmanager
def coding(author: Json, settings: dict[str, str]) -> Loaded:
    """The evidence is each prompt that a question is about, and the answer to it."""
    sessions = author["sessions"]
    files = [
        common.transcript(
            [(turn["role"], turn["text"]) for turn in session["turns"]],
            datetime.fromisoformat(session["time"] or "2026-01-01"),
        )
        for session in sessions
    ]

    def keys(session: int, turn: int) -> list[str]:
        roles = [one["role"] for one in sessions[session]["turns"][turn : turn + 2]]
        turns = [turn, turn + 1] if roles == ["user", "assistant"] else [turn]
        return [f"{files[session].stem}-{number}" for number in turns]

    questions = [
        Question(asked["question"], {key for place in asked["evidence"] for key in keys(*place)})
        for asked in author["questions"]
    ]
    with common.new_memory(**settings) as memory:
        common.ingest(memory, *files, extract=False)
        yield memory, questions


@contextlib.contextmanager
def locomo(conversation: Json, settings: dict[str, str]) -> Loaded:
    keys, files = {}, []
    for session in conversation["sessions"]:
        turns = [
            (
                "user" if message["speaker"] == conversation["user"] else "assistant",
                f"{message['speaker']}: {message['text']}",
            )
            for message in session["messages"]
        ]
        files.append(common.transcript(turns, datetime.fromisoformat(session["time"])))
        for number, message in enumerate(session["messages"]):
            keys[message["id"]] = f"{files[-1].stem}-{number}"
    questions = [
        Question(asked["question"], {keys.get(name, name) for name in asked["evidence"]})
        for asked in conversation["questions"]
    ]
    with common.new_memory(**settings) as memory:
        common.ingest(memory, *files, extract=False)
        yield memory, questions
