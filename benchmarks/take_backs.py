"""Facts that are ended by talk, and true ones that talk must leave alone, from ingest to the list.

python -m benchmarks.take_backs [FILE] [--extract-model MODEL] [--embed-model MODEL] [--show]
python -m benchmarks.take_backs --prompts FOLDER [--authors NAME...]

A line of FILE has "id", "fact", "category", "before" (the assistant's message before, or ""),
"said" (the person's turn), "ends" and "kind". With --prompts, real conversations are replayed, and
each fact that they end or replace is printed, for someone to read.
"""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from abhimem import Memory
from abhimem.records import DAY_MS, Filter, Record
from abhimem.store import endings, rows
from benchmarks import common, score_prompts
from training import examples

WAYS = ("remembered", "learned", "learned late")
_DAYS_BEFORE = 3
_SMOKE_CASES = 4


def is_ended(case: dict[str, Any], way: str, settings: dict[str, str]) -> bool | None:
    """None if the fact was never learned. "Learned late" reads it after the turn that follows."""
    project = common.SCRATCH / "shop"
    project.mkdir(exist_ok=True)
    long_ago = datetime.now(UTC) - timedelta(_DAYS_BEFORE)
    first = common.transcript([("user", case["fact"])], long_ago, cwd=str(project))
    opening = [("user", "carry on"), ("assistant", case["before"])] if case["before"] else []
    turns = [*opening, ("user", case["said"]), ("assistant", "Ok.")]
    second = common.transcript(turns, cwd=str(project))
    with common.new_memory(**settings) as memory:
        db = memory._context.db
        if way == "remembered":
            fact = memory.remember(case["fact"], project=project)
            at = fact.said_at - _DAYS_BEFORE * DAY_MS
            rows.update(db, fact.id, said_at=at, affirmed_at=at)
        for path in {"remembered": [second], "learned": [first, second]}.get(way, [second, first]):
            common.ingest(memory, path)
        older = [fact for fact in _all_facts(memory) if fact.session != second.stem]
    return all(fact.status == "replaced" for fact in older) if older else None


def _all_facts(memory: Memory) -> list[Record]:
    db = memory._context.db
    in_use = rows.newest(db, "fact", Filter(history=True))
    return in_use + rows.newest(db, "fact", Filter(suggested=True))


def score(cases: list[Any], way: str, settings: dict[str, str], *, show: bool) -> str:
    total: Counter[tuple[bool, bool | None]] = Counter()
    for case in cases:
        ended = is_ended(case, way, settings)
        total[case["ends"], ended] += 1
        if show and ended not in (None, case["ends"]):
            fault = "ended wrongly" if ended else "missed"
            print(f"  {fault}: {case['id']} ({case['kind']}) {case['fact']!r} <- {case['said']!r}")
    right, wrong = total[True, True], total[False, True]
    return (
        f"{way}: ended {right} of {right + total[True, False]} that should end,"
        f" and {wrong} of {wrong + total[False, False]} that should stay"
        f" ({total[True, None] + total[False, None]} facts were never learned)"
    )


def replay(file: Path, settings: dict[str, str]) -> Counter[str]:
    author, scratch = json.loads(file.read_bytes()), common.SCRATCH / file.stem
    score_prompts.write_transcripts(author, scratch, scratch / "app")
    turns = [turn for session in author["sessions"] for turn in session["turns"]]
    total = Counter(prompts=sum(turn["role"] == "user" for turn in turns))
    with common.new_memory(**settings) as memory:
        common.ingest(memory, scratch / ".claude")
        known = {fact.id: fact for fact in _all_facts(memory)}
        for fact in (fact for fact in known.values() if fact.status == "replaced"):
            quotes = [one.quote for one in endings.of(memory._context.db, fact.id) if one.quote]
            how = "ended by talk" if quotes else "replaced by a rule"
            total[how] += 1
            print(f"{file.stem}, {how} ({fact.rule}): {fact.text!r}")
            for quote in quotes:
                print(f"    said: {quote!r}")
            if fact.replaced_by in known:
                print(f"    now:  {known[fact.replaced_by].text!r}")
    return total


def main() -> None:
    parser = common.arguments(__doc__)
    default = common.DATA / "take-backs-holdout.jsonl"
    parser.add_argument("file", type=Path, nargs="?", default=default)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--show", action="store_true", help="each case that went wrong")
    parser.add_argument("--prompts", type=Path, help="as training/README.md describes it")
    parser.add_argument("--authors", nargs="+", help="by default, all that training may use")
    parser.set_defaults(**common.NO_MODELS)
    options = parser.parse_args()
    settings = common.models(options)
    if options.prompts:
        every = sorted(file.stem for file in options.prompts.glob("*.json"))
        authors = options.authors or [name for name in every if name not in examples.HELD_OUT]
        authors = authors[:1] if options.smoke else authors
        files = [options.prompts / f"{name}.json" for name in authors]
        print(json.dumps(sum((replay(file, settings) for file in files), Counter())))
        return
    cases = common.read_lines(options.file)
    if options.smoke:
        cases = cases[:: max(1, len(cases) // _SMOKE_CASES)]
    for way in options.ways:
        print(score(cases, way, settings, show=options.show))


if __name__ == "__main__":
    main()
