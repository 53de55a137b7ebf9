"""Dates in English prose: the days that a question asks about, and when a task is due.

A date parser gives instants and reads "may" or "8080" as dates; these need ranges, and
no false ones.
"""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTS = ["a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_DAYS_AWAY = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "last night": -1,
    **dict.fromkeys(["yesterday", "ayer", "gestern", "ontem", "вчера", "昨天", "昨日"], -1),
    **dict.fromkeys(["today", "tonight", "this morning", "this afternoon", "今天", "今日"], 0),
    **dict.fromkeys(["tomorrow", "mañana", "morgen", "demain", "amanhã", "domani"], 1),
    **dict.fromkeys(["завтра", "明天", "明日", "내일"], 1),
}
MONTH = (  # other modules put this in patterns that are not verbose
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
WEEKDAY = f"(?:{'|'.join(_WEEKDAYS)})"
_YEAR = r"(?:19|20)\d\d"
_ORDINAL = "(?:st|nd|rd|th)"
_COUNT = rf"(?:\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = "(?:day|week|month|year)"
_DATE = re.compile(
    rf"""(?<![a-z0-9_/.-]) (?:  # not inside a word, a path or a version
        (?P<iso> {_YEAR}-\d\d-\d\d )
        | (?P<day>  # Friday the 3rd of May; May 3, 2026
            (?:{WEEKDAY},?\ (?:the\ )?)?
            (?: \d\d?{_ORDINAL}?\ (?:of\ )?{MONTH} | {MONTH}\.?\ (?:the\ )?\d\d?{_ORDINAL}? )
            (?:(?:,\ ?|\ ){_YEAR})? )
        | (?P<month>  # May 2026; in May
            {MONTH},?\ {_YEAR}
            | (?:(?:in|during|until|by|since|last|of|early|late)\ |mid.) {MONTH} (?!\.?,?\ \d) )
        | (?P<quarter> (?:in|by|of|for|until)\ q[1-4] (?:\ {_YEAR})? )
        | (?P<year> (?:in|during)\ {_YEAR} )
        | (?P<nth>  # by the 3rd, with no month
            (?:{WEEKDAY},?|on|by|due|before|until)\ the\ \d\d?{_ORDINAL} (?!\ (?:of\ )?{MONTH}) )
        | (?P<named> {"|".join(map(re.escape, _DAYS_AWAY))} )
        | (?P<offset> {_COUNT}\ {_UNIT}s?\ ago | in\ {_COUNT}\ {_UNIT}s? )
        | (?P<weekday> (?:(?:last|next|this)\ )? {WEEKDAY} )
        | (?P<period> (?:last|next|this|end\ of(?:\ the)?)\ (?:weekend|week|month|year) )
    ) (?![a-z0-9_])""",
    re.IGNORECASE | re.VERBOSE,
)
_OVERDUE_DAYS = 30  # a day with no year that passed so lately is overdue, not a year away
_SATURDAY, _SUNDAY = 5, 6  # days after Monday


class Period(NamedTuple):
    """Whole days, both ends included, and where the text names them."""

    first: date
    last: date
    start: int
    end: int


def periods(text: str, today: date, *, future: bool = False) -> Iterator[Period]:
    """Find the periods that `text` names. A bare "Tuesday" is past, unless `future`."""
    for match in _DATE.finditer(text):
        try:
            first, last = _resolve(str(match.lastgroup), match[0].lower(), today, future)
        except (ValueError, LookupError, OverflowError):  # such as 31 February
            continue
        yield Period(first, last, *match.span())


def has_timestamp(day: date) -> bool:
    """Whether every platform can turn it into a time since 1970."""
    return 1970 < day.year < 3000


def is_relative(text: str) -> bool:
    """Whether it names a day that depends on when it was said. A bare weekday may be a habit."""
    return any(
        found.lastgroup in ("named", "period", "offset")
        or re.search(r"(?i)^(last|next|this) ", found[0])
        for found in _DATE.finditer(text)
    )


def anchor(text: str, today: date) -> tuple[str, date | None]:
    """Add the date after each relative one, so that it reads right on any later day.

    Also returns the last day named.

    >>> anchor("Ship it tomorrow", date(2026, 3, 2))
    ('Ship it tomorrow (2026-03-03)', datetime.date(2026, 3, 3))
    """
    last_days = []
    for first, last, start, end in reversed(list(periods(text, today, future=True))):
        if re.search(r"\b(every|each)( other)? $", text[:start], re.IGNORECASE):
            continue
        last_days.append(last)
        if re.search(_YEAR, text[start : end + len(" (2026-")]):  # it has its date already
            continue
        if text[end : end + 2].lower() in ("'s", "’s"):
            end += 2
        span = f"{first}" if first == last else f"{first} to {last}"
        text = f"{text[:end]} ({span}){text[end:]}"
    return text, max(last_days, default=None)


def _resolve(form: str, words: str, today: date, future: bool) -> tuple[date, date]:
    """The first and last day of what `_DATE` matched. `form` is the name of its group."""
    year = re.search(_YEAR, words)
    number = re.search(r"(?<!\d)\d\d?(?!\d)", words)
    month = re.search(rf"\b{MONTH}\b", words)
    if form == "iso":
        return _around(date.fromisoformat(words))
    if form == "year" and year:
        return date(int(year[0]), 1, 1), date(int(year[0]), 12, 31)
    years = [int(year[0])] if year else [today.year - 1, today.year, today.year + 1]
    if form == "quarter" and number:
        end = 3 * int(number[0])
        quarters = [(_month(y, end - 2)[0], _month(y, end)[1]) for y in years]
        return _nearest(quarters, None, today, future)
    if month:
        months = [_month(y, _MONTHS.index(month[0][:3]) + 1) for y in years]
        return _nearest(months, int(number[0]) if number else None, today, future)
    if form == "nth" and number:
        months = [_month(today.year, today.month + step) for step in (-1, 0, 1, 2)]
        return _nearest(months, int(number[0]), today, future)
    if form == "named":
        return _around(today + timedelta(_DAYS_AWAY[words]))
    if form == "offset":
        return _offset(words, today)
    step = {"last": -1, "next": 1}.get(words.split()[0], 0)
    if form == "weekday":
        return _around(_weekday(words.split()[-1], step, today, future))
    return _calendar_period(words.split()[-1], step, today)


def _offset(words: str, today: date) -> tuple[date, date]:
    count, unit = words.removeprefix("in ").split()[:2]
    days = _UNIT_DAYS[unit.rstrip("s")]
    away = days * (int(count) if count.isdigit() else max(1, _COUNTS.index(count)))
    if words.endswith("ago"):  # "two weeks ago" is meant to within half a week
        return _around(today - timedelta(away), days // 2)
    return _around(today + timedelta(away))


def _weekday(name: str, step: int, today: date, future: bool) -> date:
    """`step` is -1 for "last", 1 for "next", and otherwise 0."""
    ahead = (_WEEKDAYS.index(name) - today.weekday()) % 7
    if ahead == 0:
        return today + timedelta(weeks=step)
    if step > 0 or (future and step == 0):
        return today + timedelta(ahead)
    return today + timedelta(ahead - 7)


def _calendar_period(unit: str, step: int, today: date) -> tuple[date, date]:
    """The year, month, week or weekend that is `step` of them after today's."""
    if unit == "year":
        return date(today.year + step, 1, 1), date(today.year + step, 12, 31)
    if unit == "month":
        return _month(today.year, today.month + step)
    monday = today + timedelta(weeks=step, days=-today.weekday())
    first = monday + timedelta(_SATURDAY) if unit == "weekend" else monday
    return first, monday + timedelta(_SUNDAY)


def _around(day: date, slack: int = 0) -> tuple[date, date]:
    return day - timedelta(slack), day + timedelta(slack)


def _month(year: int, month: int) -> tuple[date, date]:
    carry, index = divmod(month - 1, 12)
    first = date(year + carry, index + 1, 1)
    return first, first.replace(day=calendar.monthrange(first.year, first.month)[1])


def _nearest(
    spans: list[tuple[date, date]], day: int | None, today: date, future: bool
) -> tuple[date, date]:
    """The next of these spans, or the latest that has begun. With `day`, that day of it."""
    if day is not None:
        spans = [_around(first.replace(day=day)) for first, last in spans if day <= last.day]
    if future:
        # The spans are one in each of three years or, for "the 3rd", in each of four months.
        grace = timedelta(_OVERDUE_DAYS if len(spans) <= 3 else 0)
        return ([span for span in spans if span[1] >= today - grace] or spans)[0]
    return ([span for span in spans if span[0] <= today] or spans)[-1]
