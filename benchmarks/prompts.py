"""The briefing that real people's conversations leave, for the authors that training holds out.

python -m benchmarks.prompts FOLDER --extract-model MODEL --embed-model MODEL [--show]
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

from abhimem import Memory
from abhimem.core.ollama import Ollama
from benchmarks import common, score_prompts
from training import examples

_LASTS = 2  # the least second grade that counts as a label


def replay(file: Path, settings: dict[str, str], *, show: bool) -> Counter[str]:
    author, scratch = json.loads(file.read_bytes()), common.SCRATCH / file.stem
    score_prompts.write_transcripts(author, scratch, scratch / "app")
    counting = mock.patch.object(Ollama, "first_word", autospec=True, side_effect=Ollama.first_word)
    with counting as asked, common.new_memory(**settings) as memory:
        common.ingest(memory, scratch / ".claude")
        return score(file, memory, scratch / "app", show=show) + Counter(calls=asked.call_count)


def score(file: Path, memory: Memory, folder: Path, *, show: bool = False) -> Counter[str]:
    author, briefing = json.loads(file.read_bytes()), memory.briefing(folder)
    facts = memory.list(limit=0) + memory.list(limit=0, suggested=True)
    total = score_prompts.count(author, [fact.as_dict() for fact in facts], briefing, show=show)
    labels = _both_sets(file.stem, author)
    for fact in facts:
        if re.search(rf"\[#{fact.id}\b", briefing):
            quote = fact.quote or fact.text
            total["good by either"] += any(score_prompts.overlaps(quote, one) for one in labels)
    return total


def _both_sets(name: str, author: dict) -> list[str]:
    grades, quotes = examples.second_grades(), []
    for number, session in enumerate(author["sessions"]):
        for place, turn in enumerate(session["turns"]):
            quotes += [label["quote"] for label in turn.get("facts", ())]
            graded = grades[name, number, place]
            quotes += [turn["text"][start:end] for (start, end), grade in graded if grade >= _LASTS]
    return quotes


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = common.arguments(description)
    parser.add_argument("folder", type=Path, help="as training/README.md describes it")
    parser.add_argument("--authors", nargs="+", default=examples.HELD_OUT)
    return parser


def files(options: argparse.Namespace) -> list[Path]:
    found = [options.folder / f"{name}.json" for name in options.authors]
    if missing := [file for file in found if not file.exists()]:
        sys.exit(f"There is no {missing[0]}. Check the folder, or give --authors.")
    return [min(found, key=lambda file: file.stat().st_size)] if options.smoke else found


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--show", action="store_true", help="each briefed fact and each miss")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for file in files(options):
        total += replay(file, common.models(options), show=options.show)
    print(f"{len(files(options))} authors, {options.extract_model}, {options.embed_model}")
    found = score_prompts.figures(total) | {
        "precision by either set": round(total["good by either"] / max(1, total["briefed"]), 2),
        "calls in 100 prompts": round(100 * total["calls"] / total["prompts"], 1),
    }
    print(json.dumps(found | {name: total[name] for name in ("prompts", "must", "briefed")}))


if __name__ == "__main__":
    main()
