"""How well recall finds things: LoCoMo's questions over messages, and prompts over facts.

python -m benchmarks.recall --embed-model MODEL [--locomo FILE]
"""

import json
import statistics
from datetime import datetime
from pathlib import Path
from typing import Any

from abhimem.jobs import search
from benchmarks import common


def evidence_recall(conversation: dict[str, Any], settings: dict[str, str]) -> list[float]:
    """For each question, the share of its evidence among the first ten hits."""
    turn_ids, files = {}, []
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
            turn_ids[f"{files[-1].stem}-{number}"] = message["id"]
    shares = []
    with common.new_memory(**settings) as memory:
        common.ingest(memory, *files, extract=False)
        for asked in conversation["questions"]:
            hits = common.whole(search.recall(memory._context, asked["question"], 10, "message"))
            evidence = set(asked["evidence"])
            shares.append(len(evidence & {turn_ids[hit.key] for hit in hits}) / len(evidence))
    return shares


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
    options = parser.parse_args()
    for embedder in dict.fromkeys([options.embed_model, "none"]):
        settings = common.models(options) | {"extract_model": "none", "embed_model": embedder}
        print(f"Embedder: {embedder}")
        print("  prompts:", prompts(options.prompts, settings, 10 if options.smoke else None))
        if options.locomo:
            conversations = json.loads(options.locomo.read_text(encoding="utf-8"))
            each = [evidence_recall(one, settings) for one in conversations]
            shares = [share for one in each for share in one]
            parts = ", ".join(f"{statistics.mean(one):.3f}" for one in each)
            print(f"  evidence recall at 10: {statistics.mean(shares):.3f} ({parts})")


if __name__ == "__main__":
    main()
