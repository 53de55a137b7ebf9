"""From a message to the person's own sentences, and from a sentence to its clauses."""

import pytest

from abhimem.learn import candidates, prose
from abhimem.learn.pastes import is_machine_line


@pytest.mark.parametrize(
    "parts",
    [
        ["Tag it.", "Is it out?", "Good!"],
        ["Use a linter, e.g. ruff 0.5 vs. flake8."],
        ["先测试。", "再发布。"],
        ["rename the module", "keep in mind we ship on Mondays"],
    ],
)
def test_a_line_is_split_into_sentences(parts):
    assert prose.sentences(" ".join(parts)) == parts


@pytest.mark.parametrize(
    ("message", "own"),
    [
        ("Before.\n```\nNot mine.\n```\nAfter.", ["Before.", "After."]),
        ("Before.\n```\nNever closed.", ["Before."]),
        ("Before.\n<note>\nNot mine.\n</note>\nAfter.", ["Before.", "After."]),
        ('Call it "blue heron". It shows "one two three four five".', ['Call it "blue heron".']),
        ("[Image #1] Make it blue.", ["Make it blue."]),
        ("Our rules:\n1. Squash.\n- [x] Sign.", ["Our rules:", "Squash.", "Sign."]),
        ("Add these rows:\nNot mine.\n- Mine.", ["Add these rows:", "Mine."]),
        ("Here is the ticket:\n- Not mine.\n\nNor this.", ["Here is the ticket:"]),
        ("Fix it. Kim wrote: use tabs. And spaces.", ["Fix it."]),
        ("Dear team,\nNot mine.\nbtw this is mine", ["btw this is mine"]),
        ("Not mine.\n^ is that right?", ["^ is that right?"]),
        ("ERROR no disk\nretrying soon\n\nFree some space.", ["Free some space."]),
        ("# Setup\nNot mine.", []),
        ("# My conventions\nSquash.", ["Squash."]),
    ],
)
def test_only_what_the_person_typed_is_kept(message, own):
    assert prose.sentences(message) == own


@pytest.mark.parametrize(
    ("line", "is_machine"),
    [
        ("    return total", True),
        ("    - an item of a nested list", False),
        ("+added = 1", True),
        ("+1 to that", False),
        ("[info] started", True),
        ("[x] sign the tag", False),
        ("at run (main.js:3:9)", True),
        ("at night we run the backups", False),
        ("error: no such file", True),
        ("error messages go to stderr", False),
        ("import os; os.sync()", True),
        ("import order is alphabetical", False),
        ("return cache.get(key);", True),
        ("the formatter should have run before that went out;", False),
    ],
)
def test_output_is_told_from_prose_that_starts_alike(line, is_machine):
    assert is_machine_line(line) == is_machine


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("fix it, then tag it; thanks", ["fix it,", "then tag it;", "thanks"]),
        ("skip it because we squash", ["skip it", "because we squash"]),
        ("lint and test and we are done", ["lint and test", "and we are done"]),
        ('pass (a, b) or `c, d` or "e, f", please', ['pass (a, b) or `c, d` or "e, f",', "please"]),
    ],
)
def test_a_sentence_is_split_into_clauses_outside_brackets_and_quotes(sentence, expected):
    assert [sentence[start:end] for start, end in candidates.clause_spans(sentence)] == expected


@pytest.mark.parametrize(
    "rule", ["we always use uv for installs", "we always use uv for installs, unless it fails"]
)
def test_the_request_is_cut_from_a_rule_but_its_condition_is_not(rule):
    assert candidates.lasting_part(f"ok run it again, also {rule}") == rule
