"""How well recall finds things: questions over messages, and prompts over facts.

python -m benchmarks.recall --embed-model MODEL [--coding FOLDER] [--locomo FILE] [--vectors FILE]
"""

import json
import statistics
from pathlib import Path
from typing import Any

from abhimem import Memory
from abhimem.recall import search
from benchmarks import common, conversations, kept_vectors


def first_keys(memory: Memory, question: str, count: int) -> set[str]:
    hits = common.whole(search.recall(memory._context, question, 10, "message"))
    return {hit.key for hit in hits[:count]}


def evidence_recall(conversation: dict[str, Any], settings: dict[str, str]) -> list[float]:
    """For each question, the share of its evidence among the first ten hits."""
    with conversations.locomo(conversation, settings) as (memory, questions):
        return [len(keys & first_keys(memory, text, 10)) / len(keys) for text, keys in questions]


def hits_at_five(author: dict[str, Any], settings: dict[str, str]) -> list[bool]:
    with conversations.coding(author, settings) as (memory, questions):
        return [bool(keys & first_keys(memory, text, 5)) for text, keys in questions]


def prompts(part: str, settings: dict[str, str], limit: int | None) -> str:
    cases = json.loads((common.DATA / "prompts.json").read_text(encoding="utf-8"))
    served, quiet = [], []
    with common.new_memory(**settings) as memory:
        ids = [memory.remember(text).id for text in cases["facts"][:limit]]
        for case in cases[part][:limit]:
            _, given = search.for_prompt(memory._context, case["prompt"], "/home/dev/shop", ())
            if case["needs"]:
                served.append(any(ids[n] in given for n in case["needs"] if n < len(ids)))
            else:
                quiet.append(not given)
    return (
        f"{sum(served)} of {len(served)} that need a fact get one,"
        f" {sum(quiet)} of {len(quiet)} that need none get nothing"
    )


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("--locomo", type=Path, help="LoCoMo conversations; see docs/benchmarks.md")
    parser.add_argument("--prompts", choices=["holdout", "tuning"], default="holdout")
    parser.add_argument("--coding", type=Path, help="as training/README.md describes the folder")
    parser.add_argument("--questions", choices=["holdout", "spare", "tuning"], default="holdout")
    parser.add_argument("--vectors", type=Path, help="a file that keeps them for the next run")
    options = parser.parse_args()
    if options.vectors:
        kept_vectors.keep_in(options.vectors)
    for embedder in dict.fromkeys([options.embed_model, "none"]):
        settings = common.models(options) | {"extract_model": "none", "embed_model": embedder}
        print(f"Embedder: {embedder}")
        print("  prompts:", prompts(options.prompts, settings, 10 if options.smoke else None))
        if options.coding:
            authors = conversations.authors(options.coding, options.questions).values()
            hits = [hit for author in authors for hit in hits_at_five(author, settings)]
            print(f"  coding questions hit at 5: {statistics.mean(hits):.3f} of {len(hits)}")
        if options.locomo:
            talks = json.loads(options.locomo.read_text(encoding="utf-8"))
            each = [evidence_recall(one, settings) for one in talks]
            shares = [share for one in each for share in one]
            parts = ", ".join(f"{statistics.mean(one):.3f}" for one in each)
            print(f"  evidence recall at 10: {statistics.mean(shares):.3f} ({parts})")


if __name__ == "__main__":
    main()
