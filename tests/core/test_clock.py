"""A clock that ran ahead, and was put right."""

import contextlib
import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from abhimem.core import failures, files, paths
from abhimem.core.records import now_ms
from tests.helpers import run, say, texts

pytestmark = pytest.mark.parametrize("ahead", [timedelta(hours=2), timedelta(days=365)])
POSTGRES, MYSQL = "We use Postgres.", "We moved to MySQL."


@pytest.fixture
def clock(monkeypatch):
    real = time.time_ns

    @contextlib.contextmanager
    def running(ahead):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time_ns", lambda: real() + int(ahead.total_seconds() * 1e9))
            yield datetime.now(UTC) + ahead

    return running


@pytest.mark.parametrize("one_session", [False, True])
def test_a_transcripts_future_times_are_clamped(offline, shop, ahead, one_session):
    path = say(shop, POSTGRES, "Noted.", at=datetime.now(UTC) + ahead)
    say(shop, MYSQL, path=path if one_session else None)
    offline.ingest()
    assert texts(offline.list()) == [MYSQL]
    assert max(one.said_at for one in offline.list(kind="all", history=True)) <= now_ms()


def test_what_was_stored_meanwhile_does_not_beat_its_correction(offline, shop, clock, ahead):
    with clock(ahead) as then:
        offline.ingest(say(shop, POSTGRES, at=then))
    offline.ingest(say(shop, MYSQL))
    assert texts(offline.list()) == [MYSQL]


def test_a_forget_meanwhile_swallows_no_later_message(offline, shop, clock, ahead):
    offline.ingest(say(shop, "earlier", days_ago=1))
    unread = say(shop, "earlier too", days_ago=1)
    with clock(ahead):
        run("forget", "--project", shop)
    offline.ingest(say(shop, "later"), unread)
    assert texts(offline.list(kind="message")) == ["later"]


@pytest.mark.parametrize("lasts", [timedelta(minutes=5), timedelta(days=1.5)])
def test_archive_days_erases_nothing_fresh_for_good(offline, shop, clock, ahead, lasts):
    os.environ["ABHIMEM_ARCHIVE_DAYS"] = "30"
    say(shop, "fresh")
    run("ingest")
    for reading in (ahead, ahead + lasts):
        with clock(reading):
            run("work")
    is_believed = ahead.days and lasts.days
    assert bool(offline.list(kind="message")) != bool(is_believed)
    run("work")
    run("ingest")
    assert texts(offline.list(kind="message")) == ["fresh"]


def test_a_pause_that_it_set_does_not_hold(ahead):
    failures.report(paths.home(), "learning", "no", back_off=True)
    assert not failures.may_try(paths.home(), "learning")
    failing = failures.current(paths.home())
    failing["learning"]["retry_at"] += ahead.total_seconds()
    files.write_json(paths.spool(paths.home(), "troubles.json"), failing)
    assert failures.may_try(paths.home(), "learning")
