"""Conversations from other tools."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
import zstandard

from abhimem.learn import catch_up
from tests.helpers import PNPM, opened, run, texts

TURNS = [{"role": "system", "content": "hidden"}, {"role": "user", "content": PNPM}]
TURNS += [{"role": "assistant", "content": [{"type": "text", "text": "Noted."}]}]


def said(memory):
    return texts(memory.list(kind="message", limit=0))[::-1]


def rollout(folder, paginated, name="t1", **meta):
    def event(role, text):
        if not paginated:
            return {"type": f"{role.lower()}_message", "message": text}
        part = {"type": "text" if role == "User" else "Text", "text": text}
        return {"type": "item_completed", "item": {"type": f"{role}Message", "content": [part]}}

    def item(text):
        return {
            "type": "message",
            "role": "user",
            "content": [{"type": "input_text", "text": text}],
        }

    rows = [("session_meta", {"id": name, "cwd": str(folder), **meta})]
    rows += [("response_item", item("# AGENTS.md instructions")), ("response_item", item(PNPM))]
    rows += [("event_msg", event("User", PNPM)), ("event_msg", event("Agent", "Noted."))]
    rows += [("compacted", {"replacement_history": [item(PNPM)]})]
    stamp = "2026-08-01T10:00:00Z"
    return "".join(
        json.dumps({"timestamp": stamp, "type": t, "payload": p}) + "\n" for t, p in rows
    )


@pytest.mark.parametrize("paginated", [False, True])
def test_codex_rollouts_plain_compressed_and_forked(offline, home, shop, paginated):
    (folder := home / "codex").mkdir()
    (folder / "a.jsonl.zst").write_bytes(zstandard.compress(rollout(shop, paginated).encode()))
    (folder / "history.jsonl").write_text('{"session_id": "t1", "text": "again"}\n')
    assert not offline.ingest(folder).problems
    (folder / "b.jsonl").write_text(rollout(shop, paginated, "t2", forked_from_id="t1"))
    offline.ingest(folder)
    assert said(offline) == [PNPM, "Noted."]
    (fact,) = offline.list()
    assert (fact.source, fact.project, fact.session) == ("codex", "github.com/acme/shop", "t1")


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(TURNS),
        json.dumps(TURNS, indent=2),
        json.dumps({"messages": TURNS}, indent=2),
        json.dumps({"messages": TURNS}),
        "\n".join(map(json.dumps, TURNS)),
    ],
)
def test_plain_conversations(offline, home, content):
    (path := home / "chat.txt").write_text(content)
    offline.ingest(path)
    os.utime(path, (1, 1))
    offline.ingest(path)
    assert said(offline) == [PNPM, "Noted."]


def test_a_plain_conversation_that_drops_its_oldest_turn_doubles_nothing(offline, home):
    turns = [{"role": "user", "content": text} for text in ("hi", "yes", PNPM, "yes")]
    for start in (0, 1):
        (home / "chat.json").write_text(json.dumps(turns[start:]))
        offline.ingest(home / "chat.json")
    assert said(offline) == ["hi", "yes", PNPM, "yes"]


def test_unsloth_studio_with_forks_and_rewrites(offline, home):
    def put(number, thread, role, text, at):
        parts = json.dumps([{"type": "reasoning", "text": "hmm"}, {"type": "text", "text": text}])
        values = (number, thread, role, parts, 1_780_000_000_000 + at)
        studio.execute("INSERT OR REPLACE INTO chat_messages VALUES (?, ?, ?, ?, ?)", values)

    with closing(sqlite3.connect(path := home / "studio.db", isolation_level=None)) as studio:
        studio.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE chat_threads (id, created_at);
            CREATE TABLE chat_messages (id PRIMARY KEY, thread_id, role, content_json, created_at);
            INSERT INTO chat_threads VALUES ('thread-one', 1), ('fork', 2);
        """)
        put("a", "thread-one", "user", "which rank?", 1)
        put("b", "thread-one", "assistant", "Try", 2)
        put("c", "fork", "user", "which rank?", 1)
        studio.execute("PRAGMA wal_checkpoint")
        run("ingest", path)
        put("b", "thread-one", "assistant", "Try rank 16.", 2)
        run("ingest", path)
    assert said(offline) == ["which rank?", "Try rank 16."]
    assert "Try rank 16." in run("sessions", "thread-one").stdout


@pytest.mark.parametrize("content", [b"just some notes\n", b"\x89PNG\0\0\x01", b'{"a": 1}\n'])
def test_an_unknown_file_gets_the_list_of_known_formats(offline, home, content):
    (home / "odd").write_bytes(content)
    assert "Codex CLI rollouts" in run("ingest", home / "odd", code=1).stderr


def test_the_sweep_follows_sources_and_doctor_shows_no_content(offline, home, shop):
    (home / "r.jsonl").write_text(rollout(shop, False))
    os.environ["ABHIMEM_SOURCES"] = f"{home / 'r.jsonl'}:{home / 'gone'}"
    catch_up.sweep(opened())
    assert said(offline) == [PNPM, "Noted."]
    report = run("doctor", code=1).stdout
    assert "r.jsonl (codex)" in report and "gone does not exist" in report and "pnpm" not in report
