"""How a question is taken apart, and how its vector is compared."""

from datetime import date

import numpy as np
import pytest

from abhimem.core import vectors
from abhimem.core.records import day_start
from abhimem.recall.query import Query


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("what did we discuss about caching last week?", ["caching"]),
        ("the Friday deploy", ["friday", "deploy"]),
        ("what did we discuss?", ["discuss"]),
        ("last week", ["last", "week"]),
    ],
)
def test_dates_and_words_for_talking_are_searched_only_if_nothing_else_is_left(text, terms):
    assert Query.parse(text, None).terms == terms


def test_a_period_runs_to_the_end_of_its_last_day():
    query = Query.parse("slow builds in January 2024", None)
    assert query.spans == [(day_start(date(2024, 1, 1)), day_start(date(2024, 2, 1)))]
    assert query.pairs == ["slow builds"]


def test_a_year_before_timestamps_is_only_a_word():
    query = Query.parse("born in 1950", None)
    assert (query.spans, query.terms) == ([], ["born", "1950"])


def test_a_record_is_as_close_as_its_closest_piece():
    pieces = np.array([[0, 1], [1, 0], [-1, 0], [0, 1]])
    assert vectors.best_cosines([7, 7, 7, 8], pieces, np.array([1, 0])) == {7: 1, 8: 0}


def test_an_embedder_that_tells_nothing_apart_finds_nothing_close():
    assert vectors.closeness(1.0, usual=1.0) == 0
