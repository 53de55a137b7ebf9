"""Whether a request is pointed to the conversation in which its matter was settled.

python -m benchmarks.pointers --embed-model MODEL

A line of the data has a conversation's "id" and "turns", the later "requests" that need it, and
the id of one that it "amends". The requests of the line with no turns need none.
"""

import itertools
from collections import Counter
from datetime import UTC, datetime, timedelta

from abhimem.learn import catch_up
from abhimem.recall import search
from benchmarks import common

_SMOKE_CONVERSATIONS = 6


def main() -> None:
    options = common.arguments(__doc__).parse_args()
    cases = common.read_lines(common.DATA / "decisions-tuning.jsonl")
    cases = cases[:_SMOKE_CONVERSATIONS] if options.smoke else cases
    (project := common.SCRATCH / "shop").mkdir()
    sessions, total = {}, Counter[tuple[str, str]]()
    with common.new_memory(**common.models(options)) as memory:
        for case in cases:
            start = datetime.now(UTC) - timedelta(10 if case["amends"] else 40)
            turns = list(zip(itertools.cycle(("user", "assistant")), case["turns"]))
            path = common.transcript(turns, start, common.SCRATCH / "said", str(project))
            sessions[case["id"]] = path.stem[:8]
        common.ingest(memory, common.SCRATCH / "said", extract=False)
        catch_up.work(memory._context)
        for case in cases:
            kind = "amended" if case["amends"] else "settled" if case["turns"] else "unrelated"
            for request in case["requests"]:
                told, _ = search.for_prompt(memory._context, request, str(project), ())
                is_right = sessions[case["id"]] in told
                total[kind, "right" if is_right else "wrong" if told else "silent"] += 1
    for (kind, result), count in sorted(total.items()):
        print(f"{kind}, {result}: {count}")


if __name__ == "__main__":
    main()
