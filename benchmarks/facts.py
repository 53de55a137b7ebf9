"""How well facts are picked and corrected: labelled cases through the real pipeline.

python -m benchmarks.facts --extract-model MODEL --embed-model MODEL [FILE...]

A file holds conversations, prompts over several days, pairs of facts, or a day of turns.
"""

import json
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import ollama

from abhimem.core import config
from abhimem.core.ollama import Ollama
from abhimem.facts import remember

sys.path.insert(0, str(Path(__file__).parent.parent))  # so that it also runs as a script
from benchmarks import common
from benchmarks.score_facts import score

Case = dict[str, Any]
PLAIN_PROMPT = (
    "Extract the facts from this conversation that are worth remembering in later sessions:"
    ' preferences, decisions, people and tasks. Reply as JSON: {"facts": ["..."]}.'
)
_FACTS = {"type": "array", "items": {"type": "string"}}
_SCHEMA = {"type": "object", "properties": {"facts": _FACTS}, "required": ["facts"]}


def learned(
    turns: list[tuple[str, str]], settings: dict[str, str], spent: list[float]
) -> list[str]:
    """The live facts that one conversation leaves in an empty memory."""
    ask = Ollama.first_word

    def timed(*arguments: Any) -> dict[str, float]:
        started = time.perf_counter()
        answer = ask(*arguments)
        spent.append(time.perf_counter() - started)
        return answer

    with mock.patch.object(Ollama, "first_word", timed), common.new_memory(**settings) as memory:
        common.ingest(memory, common.transcript(turns))
        return [fact.text for fact in memory.list(limit=0)]


def plainly(
    turns: list[tuple[str, str]], settings: dict[str, str], spent: list[float]
) -> list[str]:
    host = config.load(ollama_host=settings["ollama_host"]).ollama_host
    conversation = "\n".join(f"{role}: {text}" for role, text in turns)
    started = time.perf_counter()
    reply = ollama.Client(host, timeout=300, trust_env=False).chat(
        settings["extract_model"],
        [{"role": "system", "content": PLAIN_PROMPT}, {"role": "user", "content": conversation}],
        format=_SCHEMA,
        think=False,
        options={"temperature": 0, "num_ctx": 2048, "num_predict": 300},
    )
    spent.append(time.perf_counter() - started)
    try:
        return list(json.loads(reply.message.content or "")["facts"])
    except ValueError:
        return []


def conversations(cases: list[Case], settings: dict[str, str], with_plain: bool) -> None:
    ways = {"no model": (learned, settings | common.NO_MODELS)}
    if settings["extract_model"] != "none":
        ways["abhimem"] = learned, settings
        ways |= {"plain prompt": (plainly, settings)} if with_plain else {}
    print(f"{'':14}precision  recall  quiet  forbidden  calls  model s/case")
    for name, (way, chosen) in ways.items():
        spent: list[float] = []
        stored = {
            case["id"]: way([(turn["role"], turn["text"]) for turn in case["turns"]], chosen, spent)
            for case in cases
        }
        found = score(cases, stored)
        print(
            f"{name:14}{found.precision:9.2f}{found.recall:8.2f}{found.quiet:7.2f}"
            f"{found.violations:11}{len(spent):7}{sum(spent) / len(cases):14.2f}"
        )


def day(lines: list[Case], settings: dict[str, str]) -> None:
    turns = [(role, line[role]) for line in lines for role in ("user", "assistant")]
    planted = [fact for line in lines for fact in line.get("facts", ())]
    for name, chosen in (("no model", settings | common.NO_MODELS), ("abhimem", settings)):
        spent: list[float] = []
        stored = learned(turns, chosen, spent)
        found = score([{"id": "day", "facts": planted, "never": []}], {"day": stored})
        print(
            f"{name:14}{round(found.recall * len(planted))} of {len(planted)} facts found,"
            f" {round((1 - found.precision) * len(stored))} junk,"
            f" {len(spent)} model calls in {len(lines)} turns"
        )


def over_days(cases: list[Case], settings: dict[str, str]) -> None:
    """Requests to remember and rules that are said again, against what only looks so."""
    live: Counter[str] = Counter()
    for case in cases:
        with common.new_memory(**settings) as memory:
            for day, prompt in enumerate(case["days"], -len(case["days"])):
                start = datetime.now(UTC) + timedelta(day)
                common.ingest(memory, common.transcript([("user", prompt)], start))
            texts = [fact.text.lower() for fact in memory.list()]
        live[case["kind"]] += any(case["word"].lower() in text for text in texts)
    for kind, count in Counter(case["kind"] for case in cases).items():
        print(f"{kind:14}{live[kind]} of {count} live")


def outcome(case: Case, settings: dict[str, str], *, keep_corrections: bool) -> str | None:
    with common.new_memory(**settings, keep_corrections=keep_corrections) as memory:
        memory.remember(case["old"])
        return common.whole(remember.remember(memory._context, case["new"])).outcome


def pairs(cases: list[Case], settings: dict[str, str]) -> None:
    labels = [case["relation"] for case in cases]
    of = Counter(labels)
    ours = [outcome(case, settings, keep_corrections=True) for case in cases]
    bare = [outcome(case, settings, keep_corrections=False) for case in cases]
    for name, outcomes in (("abhimem", ours), ("bare threshold", bare)):
        seen = Counter(zip(labels, outcomes, strict=True))
        lost = seen["update", "duplicate"] + seen["distinct", "duplicate"]
        print(
            f"{name:16}new facts lost {lost}/{of['update'] + of['distinct']},"
            f" true facts retired {seen['distinct', 'replaced']}/{of['distinct']},"
            f" stale facts retired {seen['update', 'replaced']}/{of['update']},"
            f" repeats merged {seen['duplicate', 'duplicate']}/{of['duplicate']}"
        )
    if settings["embed_model"] != "none":
        # The bare threshold merges just those that are above it.
        above = [o for o, b, label in zip(ours, bare, labels, strict=True) if b == label]
        print(f"abhimem merged {above.count('duplicate')}/{len(above)} repeats above the threshold")


def main() -> None:
    parser = common.arguments(__doc__)
    usual = [
        common.DATA / f"{name}.jsonl"
        for name in ("facts-holdout", "sure-holdout", "pairs-holdout", "day-holdout")
    ]
    parser.add_argument("files", nargs="*", type=Path, default=usual)
    parser.add_argument("--no-plain", action="store_true", help="skip the slow plain prompt")
    options = parser.parse_args()
    settings = common.models(options)
    for file in options.files:
        cases = common.read_lines(file)[: 3 if options.smoke else None]
        print(f"\n{file.name}: {len(cases)} cases, {options.extract_model}, {options.embed_model}")
        if "turns" in cases[0]:
            conversations(cases, settings, not options.no_plain)
        elif "days" in cases[0]:
            over_days(cases, settings)
        else:
            (pairs if "relation" in cases[0] else day)(cases, settings)


if __name__ == "__main__":
    main()
