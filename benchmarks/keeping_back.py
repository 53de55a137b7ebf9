"""Requests not to remember, and the secrets in commands.

python -m benchmarks.keeping_back [--prompts FOLDER] [--show]
"""

import argparse
import json
from pathlib import Path

from abhimem.privacy.off_the_record import is_asked
from abhimem.privacy.redact import redact
from abhimem.text.commands import without_contents
from benchmarks import common


def as_stored(command: str) -> str:
    return redact(without_contents(command), is_command=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=Path, help="as training/README.md describes it")
    parser.add_argument("--show", action="store_true", help="each case that went wrong")
    options = parser.parse_args()

    def report(what: str, wrong: list[str], total: int) -> None:
        print(f"{what}: {len(wrong)} of {total}")
        for text in wrong if options.show else ():
            print(f"  {text[:200]!r}")

    said = common.read_lines(common.DATA / "off-the-record-holdout.jsonl")
    for asks, what in ((True, "requests that are stored"), (False, "look-alikes that are dropped")):
        texts = [case["said"] for case in said if case["asks"] == asks]
        report(what, [text for text in texts if is_asked(text) != asks], len(texts))
    if options.prompts:
        authors = (json.loads(file.read_bytes()) for file in options.prompts.glob("*.json"))
        turns = (
            turn for one in authors for session in one["sessions"] for turn in session["turns"]
        )
        prompts = [turn["text"] for turn in turns if turn["role"] == "user"]
        report("real prompts that are dropped", list(filter(is_asked, prompts)), len(prompts))

    secret = common.read_lines(common.DATA / "command-secrets-holdout.jsonl")
    clear = [case["text"] for case in secret if case["secret"] in as_stored(case["text"])]
    report("secrets that are stored in clear", clear, len(secret))
    calls = common.read_lines(common.DATA / "ordinary-calls.jsonl")
    ordinary = [call["command"] for call in calls if "command" in call]
    changed = [one for one in ordinary if as_stored(one) != without_contents(one)]
    report("ordinary commands that are changed", changed, len(ordinary))


if __name__ == "__main__":
    main()
