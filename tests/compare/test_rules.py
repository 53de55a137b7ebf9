"""The rules that say how a later fact stands to an earlier one."""

import pytest

from abhimem.compare.rules import RULES, deciding_rule


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_decides_its_own_example(rule):
    pair = rule.example
    found = deciding_rule(pair.earlier, pair.later, close=pair.close, loosely=pair.loosely)
    assert found.name == rule.name


def test_no_two_rules_have_one_name():
    assert len({rule.name for rule in RULES}) == len(RULES)


def test_a_high_cosine_does_not_make_a_correction_a_rewording():
    # A rewording may swap "kept" for "built", so only the "now" tells these apart.
    earlier, later = "The report is kept in the vault.", "The report is built in the vault now."
    assert deciding_rule(earlier, later, close=True).name == "a possible change"
