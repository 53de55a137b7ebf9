"""Floors on the model-labelled sets in benchmarks/data, with no model running.

Each is at or just under the figure last measured. Raise it when the figure improves.
"""

import json
from collections import Counter

import pytest

from abhimem.compare.rules import Relation, relate
from benchmarks.score_facts import score
from tests.helpers import ROOT, say, texts


def cases_of(name):
    lines = (ROOT / "benchmarks" / "data" / f"{name}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in lines.splitlines()]


def verdicts(cases, *, close):
    """How often each label got each verdict."""
    seen = Counter()
    for case in cases:
        seen[case["relation"], relate(case["old"], case["new"], close=close)] += 1
    return seen


@pytest.mark.parametrize(
    ("name", "stale_retired", "repeats_merged", "true_retired"),
    [
        ("pairs-dev", 13, 4, 0),
        ("pairs-tuning", 115, 40, 0),
        ("pairs-hard", 19, 3, 1),
        ("pairs-holdout", 19, 11, 1),
        ("pairs-twins", 5, 19, 0),
    ],
)
def test_corrections_and_repeats_are_found_and_no_new_fact_is_lost(
    name, stale_retired, repeats_merged, true_retired
):
    seen = verdicts(cases_of(name), close=False)
    assert seen["update", Relation.REPEAT] == seen["distinct", Relation.REPEAT] == 0
    assert seen["distinct", Relation.UPDATE] <= true_retired
    assert seen["update", Relation.UPDATE] >= stale_retired
    assert seen["duplicate", Relation.REPEAT] >= repeats_merged


@pytest.mark.parametrize(
    ("name", "repeats_merged"),
    [("dev", 9), ("tuning", 77), ("hard", 6), ("holdout", 16), ("twins", 75)],
)
def test_rewordings_merge_and_no_new_fact_is_lost_however_alike_the_two_embed(name, repeats_merged):
    seen = verdicts(cases_of(f"pairs-{name}"), close=True)
    assert seen["update", Relation.REPEAT] == seen["distinct", Relation.REPEAT] == 0
    assert seen["duplicate", Relation.REPEAT] >= repeats_merged


@pytest.mark.parametrize(
    ("name", "precision", "recall", "quiet", "forbidden"),
    [("facts-dev", 0.95, 0.70, 1, 0), ("facts-holdout", 0.92, 0.65, 0.94, 3)],
)
def test_lasting_facts_are_picked_from_conversations(
    offline, home, name, precision, recall, quiet, forbidden
):
    cases, stored = cases_of(name), {}
    # A project for each case, so that none corrects another.
    for case in cases:
        (home / case["id"]).mkdir()
        turns = [turn["text"] for turn in case["turns"]]
        if case["turns"][0]["role"] == "assistant":
            turns.insert(0, "go on")  # `say` starts with the person
        stored[case["id"]] = say(home / case["id"], *turns).stem
    offline.ingest()
    facts = offline.list(limit=0)
    found = score(cases, {k: texts(f for f in facts if f.session == s) for k, s in stored.items()})
    assert found.precision >= precision, found
    assert found.recall >= recall
    assert found.quiet >= quiet
    assert found.violations <= forbidden
