"""The days that a text names."""

from datetime import date

import pytest

from abhimem.text import dates

TODAY = date(2026, 3, 4)  # a Wednesday


def days(text, **options):
    return [
        str(first) if first == last else f"{first} to {last}"
        for first, last, _, _ in dates.periods(text, TODAY, **options)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2025-11-30", "2025-11-30"),
        ("Friday, the 1st of May 2020", "2020-05-01"),
        ("in 2024", "2024-01-01 to 2024-12-31"),
        ("by Q2 2027", "2027-04-01 to 2027-06-30"),
        ("the day after tomorrow", "2026-03-06"),
        ("gestern", "2026-03-03"),
        ("in two weeks", "2026-03-18"),
        ("a week ago", "2026-02-22 to 2026-02-28"),
        ("last Monday", "2026-03-02"),
        ("last Wednesday", "2026-02-25"),
        ("next Wednesday", "2026-03-11"),
        ("Wednesday", "2026-03-04"),
        ("this weekend", "2026-03-07 to 2026-03-08"),
        ("next week", "2026-03-09 to 2026-03-15"),
        ("the end of the month", "2026-03-01 to 2026-03-31"),
        ("last year", "2025-01-01 to 2025-12-31"),
    ],
)
def test_some_dates_read_the_same_in_a_question_and_in_a_deadline(text, expected):
    assert days(text) == days(text, future=True) == [expected]


@pytest.mark.parametrize(
    ("text", "past", "future"),
    [
        ("Friday", "2026-02-27", "2026-03-06"),
        ("by the 2nd", "2026-03-02", "2026-04-02"),
        ("June 9", "2025-06-09", "2026-06-09"),
        ("January 9", "2026-01-09", "2027-01-09"),
        ("in May", "2025-05-01 to 2025-05-31", "2026-05-01 to 2026-05-31"),
    ],
)
def test_others_lie_before_a_question_and_after_a_deadline(text, past, future):
    assert (days(text), days(text, future=True)) == ([past], [future])


def test_a_deadline_that_has_just_passed_is_overdue():
    assert days("February 20", future=True) == ["2026-02-20"]


@pytest.mark.parametrize(
    "text", ["it may fail", "port 2024", "logs/2026-03-01", "get_today", "2026-02-30", "in 2024x"]
)
def test_what_only_looks_like_a_date_is_none(text):
    assert days(text) == []


@pytest.mark.parametrize(
    ("text", "anchored", "last"),
    [
        ("tomorrow's demo", "tomorrow's (2026-03-05) demo", date(2026, 3, 5)),
        (
            "send it next week, draft it today",
            "send it next week (2026-03-09 to 2026-03-15), draft it today (2026-03-04)",
            date(2026, 3, 15),
        ),
        ("due 1 May 2026", "due 1 May 2026", date(2026, 5, 1)),
        ("due Friday (2026-03-06)", "due Friday (2026-03-06)", date(2026, 3, 6)),
        ("every other Friday", "every other Friday", None),
    ],
)
def test_a_relative_date_is_spelled_out_once(text, anchored, last):
    assert dates.anchor(text, TODAY) == (anchored, last)


def test_a_date_is_relative_if_it_depends_on_when_it_was_said():
    relative = ["tonight", "3 days ago", "next Friday", "end of year"]
    fixed = ["on Friday", "1 May 2026", "no date"]
    assert [text for text in relative + fixed if dates.is_relative(text)] == relative
