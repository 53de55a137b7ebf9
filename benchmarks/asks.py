"""What is put to a session's Claude, and at what cost: real prompts, one at a time.

python -m benchmarks.asks FOLDER [--authors NAME...] [--answered]

No model reads the asks. They go unanswered, so that the asking backs off, unless `--answered`.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from abhimem import Memory, hook
from abhimem.capture import sources
from abhimem.core import clients
from abhimem.learn import asks, catch_up
from abhimem.learn.catch_up import Run
from benchmarks import common, prompts, score_prompts

_BYTES_A_TOKEN = 4


class Step(NamedTuple):
    """A prompt, before the assistant answers it."""

    session: str
    turn: dict
    briefing: str  # only with a session's first
    before: str  # the assistant's last words
    ask: str


def replay(author: dict, memory: Memory, scratch: Path) -> Iterator[Step]:
    """Through the prompt hook, with the worker's run after each turn."""
    folder, context = scratch / "app", memory._context
    folder.mkdir(parents=True)
    written = score_prompts.write_transcripts(author, scratch, folder)
    for session, path in zip(author["sessions"], written, strict=True):
        rows, before = path.read_text().splitlines(keepends=True), ""
        payload = {"session_id": path.stem, "transcript_path": str(path), "cwd": str(folder)}
        path.write_text("")
        briefing = _told("SessionStart", payload, memory)
        for place, turn in enumerate(session["turns"]):
            if turn["role"] != "user":
                before = turn["text"]
                continue
            path.write_text("".join(rows[:place]))
            catch_up.work_through(_after_reading(context))
            ask = _told("UserPromptSubmit", payload | {"prompt": turn["text"]}, memory)
            path.write_text("".join(rows[: place + 1]))
            yield Step(path.stem, turn, briefing, before, ask)
            briefing = before = ""
        path.write_text("".join(rows))
        catch_up.work_through(_after_reading(context))


def _after_reading(context) -> Run:
    run = Run(context, background=True)
    sources.live_sessions(context, run.tally)
    return run


def _told(event: str, payload: dict, memory: Memory) -> str:
    os.environ["ABHIMEM_HOME"] = memory._context.settings.home
    answer = hook.answer(event, payload)
    hook.give_up_in(0)
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def count(file: Path, *, answered: bool) -> Counter[str]:
    """A prompt is put to Claude by a later ask in its session, or by one that quotes it."""
    author, total = json.loads(file.read_bytes()), Counter[str]()
    must, put, waiting = set(), set(), []
    with common.new_memory(**common.NO_MODELS, recall_on_prompt=False) as memory:
        for step in replay(author, memory, common.SCRATCH / file.stem):
            labels = [label for label in step.turn["facts"] if label["level"] == "must"]
            must |= {label["fact"] for label in labels}
            waiting += [(step.session, label) for label in labels]
            total.update(prompts=1, asks=bool(step.ask), bytes=len(step.ask.encode()))
            lines = re.findall(r"^(?:#\d+|Said in).*", step.ask, re.MULTILINE)
            seen = {
                label["fact"]
                for session, label in (waiting if step.ask else ())
                if session == step.session
                or any(score_prompts.overlaps(line, label["quote"]) for line in lines)
            }
            if answered and seen - put:
                asks.note_answer(memory._context.profile, clients.CLAUDE_CODE, step.session)
            put |= seen
    return total + Counter(must=len(must), put=len(put))


def main() -> None:
    parser = prompts.arguments(__doc__)
    parser.add_argument("--answered", action="store_true", help="each that has a new `must` fact")
    options = parser.parse_args()
    total = sum(
        (count(one, answered=options.answered) for one in prompts.files(options)), Counter()
    )
    print(
        f"{total['put']} of {total['must']} `must` facts put to Claude;"
        f" {100 * total['asks'] / total['prompts']:.1f} asks in 100 of {total['prompts']} prompts;"
        f" {total['bytes'] / _BYTES_A_TOKEN / total['prompts']:.0f} tokens a prompt"
    )


if __name__ == "__main__":
    main()
