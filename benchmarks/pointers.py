"""Whether a request is pointed to the conversation in which its matter was settled.

python -m benchmarks.pointers --embed-model MODEL [--cases NAME] [--prompts FOLDER] [--show FILE]

A line of the data has a conversation's "id" and "turns", the later "requests" that need it, and
the id of one that it "amends". The requests of the line with no turns need none.
"""

import itertools
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from abhimem.recall import search
from benchmarks import common, kept_vectors
from training import examples

_SMOKE_CONVERSATIONS = 6
_PROJECT = "/home/dev/shop"


def made_up(cases: list[Any], settings: dict[str, str]) -> Counter[tuple[str, str]]:
    """A pointer is right if the conversation that leads it is."""
    sessions, total, chance = {}, Counter[tuple[str, str]](), random.Random(0)
    with common.new_memory(**settings) as memory:
        for case in cases:
            days = chance.uniform(5, 30) if case["amends"] else chance.uniform(31, 120)
            days = chance.uniform(1, 120) if case["id"].startswith("o") else days
            turns = zip(itertools.cycle(("user", "assistant")), case["turns"])
            start = datetime.now(UTC) - timedelta(days)
            sessions[case["id"]] = common.transcript(turns, start, common.SCRATCH / "said").stem[:8]
        common.ingest(memory, common.SCRATCH / "said", extract=False)
        for case in cases:
            kind = "amended" if case["amends"] else "settled" if case["turns"] else "unrelated"
            for request in case["requests"]:
                told, _ = search.for_prompt(memory._context, request, _PROJECT, ())
                is_right = re.findall(r"in session (\w+)", told)[:1] == [sessions[case["id"]]]
                total[kind, "right" if is_right else "wrong" if told else "silent"] += 1
    return total


def replayed(author: Any, settings: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each real prompt and its pointer, with only what was said before it in the archive."""
    with common.new_memory(**settings) as memory:
        for number, session in enumerate(author["sessions"]):
            turns = [(turn["role"], turn["text"]) for turn in session["turns"]]
            path = common.transcript(turns, datetime(2026, 1, 1, tzinfo=UTC) + timedelta(number))
            lines, given = path.read_text().splitlines(keepends=True), list[int]()
            for place, (role, text) in enumerate(turns):
                if role == "user":
                    path.write_text("".join(lines[:place]))
                    common.ingest(memory, path, extract=False)
                    told, ids = search.for_prompt(memory._context, text, _PROJECT, given, path.stem)
                    given += ids
                    yield text, told
            path.write_text("".join(lines))
            common.ingest(memory, path, extract=False)


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("--cases", default="holdout", help="or tuning, more-tuning or terse")
    parser.add_argument("--prompts", type=Path, help="as training/README.md describes the folder")
    parser.add_argument("--show", type=Path, help="a file for each real prompt that gets a pointer")
    parser.add_argument("--vectors", type=Path, help="a file that keeps them for the next run")
    options = parser.parse_args()
    settings = common.models(options) | {"extract_model": "none"}
    if options.vectors:
        kept_vectors.keep_in(options.vectors)
    cases = common.read_lines(common.DATA / f"decisions-{options.cases}.jsonl")
    total = made_up(cases[:_SMOKE_CONVERSATIONS] if options.smoke else cases, settings)
    for (kind, result), count in sorted(total.items()):
        print(f"{kind}, {result}: {count}")
    if options.prompts:
        files = [options.prompts / f"{name}.json" for name in examples.HELD_OUT]
        every = [one for file in files for one in replayed(json.loads(file.read_bytes()), settings)]
        pointed = [one for one in every if one[1]]
        print(f"real prompts with a pointer: {len(pointed)} of {len(every)}")
        if options.show:
            options.show.write_text(json.dumps(pointed))


if __name__ == "__main__":
    main()
