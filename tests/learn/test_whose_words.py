"""Only the person's own words teach, in whatever form they arrive."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from abhimem import Memory
from abhimem.facts import change, remember
from tests.helpers import DATA, PNPM, row, say, texts

FORMS = DATA / "transcripts" / "forms"
POSTGRES, MYSQL = "We use Postgres.", "We moved to MySQL."


def learned(memory):
    return texts(memory.list(history=True))[::-1]


def append(path, *rows):
    with path.open("a") as file:
        file.writelines(json.dumps(one) + "\n" for one in rows)
    return path


def typed(text, number, minute):
    place = {"sessionId": "s", "timestamp": f"2026-01-05T10:{minute:02}:00Z"}
    return row(text, turnOrigin="human", turnPosition={"promptIndex": number}, **place)


@pytest.mark.parametrize(
    "name", ["print-mode", "codex-exec-rollout", "compact-args", "loop-args", "rewound"]
)
def test_scripts_commands_and_rewound_prompts_are_only_archived(offline, name):
    offline.ingest(FORMS / f"{name}.jsonl")
    assert [message for message in offline.list(kind="message") if message.role == "user"]
    assert learned(offline) == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sdk-host-not-typed", ["We always use ruff in this repo."]),
        ("sdk-deny-message", ["We never create files in the repo root."]),
        ("question-notes", ["We never use an ORM in this repo.", "We always use SQLite for tests"]),
        ("plan-and-hook-feedback", ["we never use Redis here", "we always tag from main"]),
        ("typed-forms", ["NATS", "repo root", "run the linter", "on Fridays", "squash merge"]),
    ],
)
def test_each_way_of_typing_teaches(offline, name, expected):
    offline.ingest(FORMS / f"{name}.jsonl")
    found = "\n".join(texts(offline.list()))
    assert all(words in found for words in expected)
    assert not any(foreign in found for foreign in ("peers", "eval", "raw SQL", "mypy", "yarn"))


@pytest.mark.parametrize("sign", [{"turnOrigin": "sdk"}, {"entrypoint": "sdk-py"}])
def test_a_script_retires_nothing_until_it_is_let_to_teach(offline, shop, sign):
    path = append(say(shop, POSTGRES, days_ago=1), row(MYSQL, **sign))
    offline.ingest(path)
    assert learned(offline) == [POSTGRES]
    os.environ["ABHIMEM_LEARN_FROM_SCRIPTS"] = "true"
    with Memory() as trusting:
        trusting.ingest(path)
        assert MYSQL in learned(trusting)


@pytest.mark.parametrize("learned_before_the_rewind", [True, False])
def test_a_rewind_takes_back_all_that_followed(offline, home, learned_before_the_rewind):
    path = append(home / "s.jsonl", typed(POSTGRES, 1, 1), typed(MYSQL, 2, 2), typed(PNPM, 3, 3))
    if learned_before_the_rewind:
        offline.ingest(path)
        assert texts(offline.list()) == [PNPM, MYSQL]
    offline.ingest(append(path, typed("Never push to main.", 2, 4), typed("thanks", 3, 5)))
    assert learned(offline) == texts(offline.list())[::-1] == [POSTGRES, "Never push to main."]


def test_a_rewind_spares_what_was_pinned(offline, context, home):
    offline.ingest(path := append(home / "s.jsonl", typed(PNPM, 1, 1)))
    change.pin(context, offline.list()[0].id)
    offline.ingest(append(path, typed("hello", 1, 2)))
    assert texts(offline.list()) == [PNPM]


def test_a_rewind_also_takes_back_what_claude_stored_meanwhile(offline, context, home, shop):
    remember.for_claude(context, PNPM, "project", "claude", str(shop), "s")
    remember.for_claude(context, POSTGRES, "project", "claude", str(shop), "another")
    again = typed("hello again", 1, 2) | {
        "timestamp": (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
    }
    offline.ingest(append(home / "s.jsonl", typed("hello", 1, 1), again))
    assert learned(offline) == [POSTGRES]
