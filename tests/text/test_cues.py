"""Which wordings make a rule, and which make a thing recur."""

import pytest

from abhimem.text import cues


@pytest.mark.parametrize(
    ("text", "is_rule", "recurs"),
    [
        ("ALWAYS sign the tags", True, True),
        ("never rebase a shared branch", True, True),
        ("bump the version whenever the schema changes", True, True),
        ("from now on, squash", True, False),
        ("the audit must be done by Friday", True, False),
        ("dont vendor libraries", True, False),
        ("we don’t vendor libraries", True, False),
        ("in the api do not log bodies", True, False),
        ("I don't have a logo yet", False, False),
        ("backups run every night", False, True),
        ("we plan on Mondays", False, True),
        ("we plan on Monday", False, False),
        ("the mustard theme is nevertheless the default", False, False),
    ],
)
def test_rules_and_recurring_things_are_told_by_their_words(text, is_rule, recurs):
    assert cues.is_standing_rule(text) == is_rule
    assert cues.is_recurring(text) == recurs
