"""How often a fact that CLAUDE.md states is left out, and one that it contradicts is shown.

python -m benchmarks.instructions [--show]
"""

from collections import Counter

from abhimem.facts import browse
from abhimem.learn import catch_up
from benchmarks import common


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("--show", action="store_true", help="each fact that it gets wrong")
    options = parser.parse_args()
    cases, total = common.read_lines(common.DATA / "instructions-holdout.jsonl"), Counter[str]()
    for case in cases[: 1 if options.smoke else None]:
        (folder := common.SCRATCH / case["project"]).mkdir()
        (folder / "CLAUDE.md").write_text(case["file"], encoding="utf-8")
        for fact in case["facts"]:
            # Each alone, or one might replace another.
            with common.new_memory(extract_model="none", embed_model="none") as memory:
                number = memory.remember(fact["text"], project=folder).id
                catch_up.work(memory._context)
                found = "contradicted" if browse.why(memory._context, number).clashes else "neither"
                found = "stated" if browse.briefed(memory._context, folder).stated else found
            total.update([fact["label"], f"{fact['label']} as {found}"])
            if options.show and found != fact["label"]:
                print(f"{fact['label']}, taken for {found}: {fact['text']}")
    for label in ("stated", "contradicted", "neither"):
        left_out, shown = total[f"{label} as stated"], total[f"{label} as contradicted"]
        print(f"Of {total[label]} {label}: {left_out} left out, {shown} shown as a conflict")


if __name__ == "__main__":
    main()
