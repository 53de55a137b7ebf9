"""What later words do to a known fact: end it, put it in doubt, or leave it.

python -m benchmarks.doubts [FILE] [--show]
python -m benchmarks.doubts --prompts FOLDER [--authors NAME...] [--labelled]

A line of FILE has a "kind", a "fact", what is "said" later, whether that "ends" it, and perhaps
what the assistant said "before". With --prompts, real conversations
are replayed, and each replacement and doubt is printed, for someone to read. With --labelled, the
memory also holds each labelled fact from the time it was said, as it would after a reader.
"""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from abhimem import Memory
from abhimem.core import rows
from abhimem.core.records import DOUBTED, PARAPHRASED, Record
from abhimem.facts import reconcile, remember
from benchmarks import common, score_prompts

_SMOKE_CASES = 4


def fate(fact: Record) -> str:
    return "ended" if fact.status == "replaced" else "in doubt" if fact.doubt else "left"


def made_up(cases: list[Any], settings: dict[str, str], *, show: bool) -> None:
    total: dict[str, Counter[str]] = {}
    with common.new_memory(**settings) as memory:
        known = []
        for number, case in enumerate(cases):
            (project := common.SCRATCH / str(number)).mkdir()
            known.append(memory.remember(case["fact"], project=project).id)
            rows.update(memory._context.db, known[-1], said_at=1, affirmed_at=1)
            turns = (
                [("user", "carry on"), ("assistant", case["before"])] if case.get("before") else []
            )
            turns += [("user", case["said"]), ("assistant", "Ok.")]
            common.transcript(turns, folder=common.SCRATCH / "said", cwd=str(project))
        common.ingest(memory, common.SCRATCH / "said")
        for case, fact in zip(cases, rows.get(memory._context.db, known), strict=True):
            total.setdefault(case["kind"], Counter())[fate(fact)] += 1
            if show and fate(fact) == ("left" if case["ends"] else "ended"):
                print(f"  {fate(fact)}: {case['fact']!r} <- {case['said']!r}")
    for kind, fates in total.items():
        print(kind, dict(fates))


def replay(file: Path, settings: dict[str, str], *, labelled: bool) -> Counter[str]:
    author, scratch = json.loads(file.read_bytes()), common.SCRATCH / file.stem
    score_prompts.write_transcripts(author, scratch, scratch / "app")
    prompts = [t for one in author["sessions"] for t in one["turns"] if t["role"] == "user"]
    labels = [label for turn in prompts for label in turn["facts"]]
    total = Counter(prompts=len(prompts))
    with common.new_memory(**settings) as memory:
        db = memory._context.db
        if labelled:
            common.ingest(memory, scratch / ".claude", extract=False)
            _store(memory, labels)
        common.ingest(memory, scratch / ".claude")
        known = {fact.id: fact for fact in rows.select(db, "kind = 'fact'")}
        for old in known.values():
            if old.status == "replaced" and old.rule != PARAPHRASED:
                new = known[old.replaced_by].text if old.replaced_by else ""
                print(f"{file.stem}, replaced ({old.rule}): {old.text!r} <- {new!r}")
                total["replaced"] += 1
        for number, quote in db.rows("SELECT fact, quote FROM endings WHERE rule = ?", DOUBTED):
            print(f"{file.stem}, doubt: {known[number].text!r} <- {quote!r}")
            total["doubts"] += 1
        for label in (one for one in labels if one.get("replaces")):
            said = [one["quote"] for one in labels if one["fact"] == label["replaces"]]
            fates = [
                fate(fact)
                for fact in known.values()
                if fact.status in ("live", "replaced") and fact.rule != PARAPHRASED
                if any(score_prompts.overlaps(fact.quote or "", quote) for quote in said)
            ]
            total[f"`replaces`: {min(fates, default='was not live')}"] += 1
    return total


def _store(memory: Memory, labels: list[Any]) -> None:
    context, project = memory._context, memory.list(kind="message")[0].project
    for label in labels:
        said = remember.statement(label["fact"], "general", "labels", project)
        if label["level"] == "must" and (
            said := remember.with_quote(context.db, said, label["quote"])
        ):
            reconcile.file(context.db, context.settings, said)


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=common.DATA / "later-holdout.jsonl")
    parser.add_argument("--show", action="store_true", help="each case that went wrong")
    parser.add_argument("--prompts", type=Path, help="as training/README.md describes it")
    parser.add_argument("--authors", nargs="+", default=["*"])
    parser.add_argument("--labelled", action="store_true")
    parser.set_defaults(**common.NO_MODELS)
    options = parser.parse_args()
    settings = common.models(options)
    if options.prompts:
        files = [one for name in options.authors for one in options.prompts.glob(f"{name}.json")]
        each = (replay(file, settings, labelled=options.labelled) for file in sorted(files))
        print(json.dumps(sum(each, Counter())))
        return
    cases = common.read_lines(options.file)
    made_up(cases[:_SMOKE_CASES] if options.smoke else cases, settings, show=options.show)


if __name__ == "__main__":
    main()
