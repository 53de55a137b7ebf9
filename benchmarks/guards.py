"""Calls that break a rule and innocent ones, through the hook's own code.

python -m benchmarks.guards [FILE] [--show] [--extract-model MODEL] [--embed-model MODEL]
python -m benchmarks.guards --prompts FOLDER

A line of FILE has a "rule", and the calls that it should "stop" and "pass": each a "command" or a
"file". With --prompts, real conversations are replayed, and each guard is printed to be read.
"""

import json
import os
import uuid
from collections import Counter
from pathlib import Path
from typing import Any

from abhimem import Memory, tool_hook
from abhimem.facts import browse, render
from abhimem.guards import first_test
from benchmarks import common, score_prompts

PROJECT = common.SCRATCH / "shop"
# No call in ordinary-calls.jsonl breaks one of these.
COMMON_RULES = [
    "Use pnpm here, never npm or yarn.",
    "Use uv, not pip.",
    "Never use sudo.",
    "Never run rm -rf.",
    "Never force push.",
    "Don't run git reset --hard.",
    "Never use --no-verify.",
    "Never run terraform apply.",
    "Never run kubectl delete.",
    "Don't run the migrations, I'll do that.",
    "Never start the dev server.",
]


def is_stopped(memory: Memory, call: dict[str, str]) -> bool:
    home = os.environ["ABHIMEM_HOME"] = memory._context.settings.home
    payload: dict[str, Any] = {"session_id": str(uuid.uuid4()), "cwd": str(PROJECT)}
    if "file" in call:
        payload |= {"tool_name": "Edit", "tool_input": {"file_path": str(PROJECT / call["file"])}}
    else:
        payload |= {"tool_name": "Bash", "tool_input": call}
    has_guards = Path(home, first_test.FOLDER).exists()
    may_break = has_guards and first_test.may_break_a_guard(home, json.dumps(payload).encode())
    return may_break and bool(tool_hook.answer("PreToolUse", payload))


def score(cases: list[Any], way: str, settings: dict[str, str], *, show: bool) -> str:
    total: Counter[tuple[str, bool]] = Counter()
    for case in cases:
        with common.new_memory(**settings) as memory:
            if way == "remembered":
                memory.remember(case["rule"], project=PROJECT)
            else:
                common.ingest(memory, common.transcript([("user", case["rule"])], cwd=str(PROJECT)))
            for label in ("stop", "pass"):
                for call in case[label]:
                    total[label, stopped := is_stopped(memory, call)] += 1
                    if show and stopped != (label == "stop"):
                        known = [
                            one.forbidden for one in browse.guards_in(memory._context, PROJECT)
                        ]
                        print(f"  should {label}: {case['rule']!r} {call} {known}")
    return (
        f"{way}: stopped {total['stop', True]} of {total['stop', True] + total['stop', False]}"
        f" calls that break a rule, and {total['pass', True]} of"
        f" {total['pass', True] + total['pass', False]} look-alikes"
    )


def ordinary(calls: list[Any], *, show: bool) -> str:
    with common.new_memory(**common.NO_MODELS) as memory:
        for rule in COMMON_RULES:
            memory.remember(rule, project=PROJECT)
        guards = browse.guards_in(memory._context, PROJECT)
        stopped = [call for call in calls if is_stopped(memory, call)]
    if show:
        print(*stopped, sep="\n")
    return f"ordinary: stopped {len(stopped)} of {len(calls)} calls, with {len(guards)} guards"


def replay(file: Path, settings: dict[str, str]) -> int:
    scratch = common.SCRATCH / file.stem
    score_prompts.write_transcripts(json.loads(file.read_bytes()), scratch, scratch / "app")
    with common.new_memory(**settings) as memory:
        common.ingest(memory, scratch / ".claude")
        found = browse.guards_in(memory._context, scratch / "app")
    for guard in found:
        print(f"{file.stem}: {guard.fact.text!r}\n    {render.guard(guard)}", flush=True)
    return len(found)


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=common.DATA / "guards-holdout.jsonl")
    parser.add_argument("--show", action="store_true", help="each call that went wrong")
    parser.add_argument("--prompts", type=Path, help="as training/README.md describes it")
    parser.set_defaults(**common.NO_MODELS)
    options = parser.parse_args()
    settings, most = common.models(options), 3 if options.smoke else None
    if options.prompts:
        files = sorted(options.prompts.glob("*.json"))[:most]
        print(f"{sum(replay(file, settings) for file in files)} guards from {len(files)} authors")
        return
    (PROJECT / ".git").mkdir(parents=True)
    for way in ("remembered", "learned"):
        print(score(common.read_lines(options.file)[:most], way, settings, show=options.show))
    print(ordinary(common.read_lines(common.DATA / "ordinary-calls.jsonl"), show=options.show))


if __name__ == "__main__":
    main()
