"""Which facts may leave the project where they were said."""

from dataclasses import fields, replace

import pytest

from abhimem.core.records import Fact
from abhimem.learn import scope


def fact(text, category):
    blank = {field.name: None for field in fields(Fact)}
    return Fact(
        **blank | {"text": text, "project": "shop", "category": category, "origin": "rules"}
    )


@pytest.mark.parametrize(
    ("text", "everywhere"),
    [
        ("sign commits across my repos", True),
        ("sign commits no matter which project", True),
        ("Nutze Tabs in allen meinen Projekten", True),
        ("所有项目都要写测试", True),
        ("sign commits", False),
        ("sign commits in all repos of the team", False),
        ("signing doesn't apply to all my repos", False),
        ("in all my repos, hide the client's name", False),
        ("in all my repos, ask Ingeborg first", False),
    ],
)
def test_a_fact_holds_everywhere_if_it_says_so_and_names_nothing(text, everywhere):
    assert scope.holds_everywhere(text) == everywhere


@pytest.mark.parametrize(
    ("text", "category", "is_habit"),
    [
        ("short functions are better", "preference", True),
        ("we always write tests first", "project", True),
        ("tests must not use the network", "project", True),
        ("we write tests first", "project", False),
        ("i don't want more tests", "project", False),
        ("always write tests first", "task", False),
        ("always write tests first here", "preference", False),
        ("always write tests in src/tests", "preference", False),
        ("always use port 8080", "preference", False),
    ],
)
def test_a_habit_is_a_way_of_working_in_everyday_words(text, category, is_habit):
    assert scope.is_harmless_habit(fact(text, category)) == is_habit


def test_only_a_learned_fact_of_one_project_spreads():
    habit = fact("always write tests first", "preference")
    assert scope.may_spread(habit)
    assert not scope.may_spread(replace(habit, project=None))
    assert not scope.may_spread(replace(habit, origin="user"))
