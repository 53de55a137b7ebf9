"""A full disk, a kill at the worst moment, a format that drifts, and much data."""

import contextlib
import errno
import itertools
import json
import os
import socket
import subprocess
import threading
import time

import pytest

from abhimem import Memory
from abhimem.briefing import publish
from abhimem.capture import queue
from abhimem.core import database, files, paths, rows
from abhimem.core.records import Learning
from abhimem.integrations import backup
from abhimem.learn import backlog, prose
from tests.helpers import (
    PNPM,
    eventually,
    files_holding,
    hook,
    killed_at,
    memory_folder,
    mounted,
    opened,
    row,
    run,
    run_json,
    say,
    texts,
)


@pytest.fixture
def small_disk(home, shop):
    os.environ.update(ABHIMEM_EXTRACT_MODEL="none", ABHIMEM_EMBED_MODEL="none")
    with mounted(home / ".abhimem", "-t", "tmpfs", "-o", "size=4m", "tmpfs") as disk:
        run("remember", PNPM, "--project", shop)
        yield disk


def assert_reading_works(shop):
    assert "pnpm" in hook("SessionStart", shop, say(shop))
    for command in (
        ["recall", "pnpm", "--all-projects"],
        ["export"],
        ["briefing", "--project", shop],
    ):
        assert "pnpm" in run(*command).stdout
    assert "disk" in run_json("status")["problems"]
    assert "can't be written" in run("remember", "Logs rotate weekly.", code=1).stderr


def test_on_a_full_disk_reading_works_and_the_session_is_read_later(small_disk, shop):
    with contextlib.suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(5 << 20))
    assert_reading_works(shop)
    kept, disabled = say(shop, "said on a full disk"), say(shop, "said in private")
    assert "can't write" in hook("SessionStart", shop, kept, notice=True)
    os.environ["ABHIMEM_DISABLE"] = "1"
    hook("SessionStart", shop, disabled)
    del os.environ["ABHIMEM_DISABLE"]
    (small_disk / "filler").unlink()
    for command in ("work", "ingest"):
        run(command)
        assert [one["text"] for one in run_json("list", "--kind", "message")] == [
            "said on a full disk"
        ]


def test_on_a_read_only_disk_reading_works_and_the_person_is_told(small_disk, shop):
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert_reading_works(shop)
    assert "run `abhimem ingest`" in hook("SessionStart", shop, say(shop), notice=True)
    os.environ["ABHIMEM_DISABLE"] = "1"
    assert "could not mark" in hook("SessionStart", shop, notice=True)


@pytest.mark.parametrize("how", ["id", "session", "project"])
def test_a_forget_that_was_killed_after_its_commit_is_finished_by_the_retry(
    vault, offline, shop, home, monkeypatch, how
):
    offline.ingest(path := say(shop, PNPM))
    asked = {
        "id": [offline.list()[0].id],
        "session": ["--session", path.stem],
        "project": ["--project", shop],
    }[how]
    with killed_at(monkeypatch, publish, "briefing_files"):
        run("forget", *asked)
    assert "pnpm" in hook("SessionStart", shop)
    run("forget", *asked)
    assert not files_holding(home / ".abhimem", "pnpm") and not files_holding(vault, "pnpm")
    run("forget", *asked, code=1)


@pytest.mark.parametrize(
    "place",
    [
        "Archive/Claude Memory.md",
        "renamed.md",
        "Claude Memory (Conflicted copy).md",
        ".trash/Claude Memory.md",
    ],
)
def test_forget_reaches_a_note_that_was_moved_within_the_vault(vault, offline, place):
    fact = offline.remember(PNPM)
    offline.remember("Logs rotate *weekly*.")
    with Memory(user_id="ana") as other:
        other.remember("Hers stays.")
    (moved := vault / place).parent.mkdir(exist_ok=True)
    (vault / "Claude Memory.md").rename(moved)
    offline.remember("This one writes the note anew.")
    assert not offline.forget(fact.id).warnings
    assert not files_holding(vault, "pnpm") and "weekly" in moved.read_text()
    assert files_holding(vault, "Hers stays")


def damage():
    (memory_folder() / "memory.db").write_bytes(b"not a database" * 99)
    return memory_folder() / "backups" / "facts.jsonl"


@pytest.mark.parametrize("others", [[], ["Logs rotate weekly."]])
def test_an_older_export_brings_no_forgotten_words_back_after_a_recovery(
    offline, home, shop, others
):
    offline.ingest(say(shop, f"Fix the build. {PNPM}"))
    run("export", home / "older.jsonl")
    fact = offline.list()[0]
    for text in others:
        offline.remember(text)
    offline.forget(fact.id)
    offline.close()
    run("import", "--recover", damage())
    run("import", home / "older.jsonl")
    assert (
        "Fix the build. [forgotten]" in run("export").stdout and "pnpm" not in run("export").stdout
    )


@pytest.mark.parametrize(
    ("owner", "name", "after"), [(rows, "add", 1), (os, "replace", 1), (os, "replace", 2)]
)
def test_a_recovery_that_was_killed_works_when_run_again(offline, monkeypatch, owner, name, after):
    said = {PNPM, "Logs rotate weekly."}
    for text in said:
        offline.remember(text)
    run("work")
    offline.close()
    with killed_at(monkeypatch, owner, name, after):
        run("import", "--recover", copy := damage())
    assert "damaged" in run("list", code=1).stderr
    run("import", "--recover", copy)
    assert {fact["text"] for fact in run_json("list")} == said


def test_an_import_that_was_killed_is_finished_by_running_it_again(offline, home, monkeypatch):
    for text in ("We use Postgres.", "We moved to MySQL.", PNPM):
        offline.remember(text)
    run("export", home / "all.jsonl")
    os.environ["ABHIMEM_HOME"] = str(home / "second")
    monkeypatch.setattr(database, "_TURN_SECONDS", 0)
    with killed_at(monkeypatch, rows, "add", after=2):
        run("import", home / "all.jsonl")
    run("import", home / "all.jsonl")
    assert run("export").stdout == (home / "all.jsonl").read_text()


def test_another_writer_gets_in_while_an_import_runs(offline, home, monkeypatch):
    """The import goes on only once the other has written, so it can't hold the lock throughout."""
    with Memory(home / "second") as second:
        for number in range(60):
            second.remember(f"Host h{number} is in rack r{number}.")
        (home / "all.jsonl").write_text("".join(backup.export(opened(home / "second"))))
    offline.remember(PNPM)
    add, other = rows.add, threading.Thread(target=lambda: Memory().remember("Logs rotate weekly."))

    def slowly(db, **fields):
        if fields["text"].startswith("Host h0"):
            other.start()
        if fields["text"].startswith("Host") and other.is_alive():
            time.sleep(0.1)
        return add(db, **fields)

    monkeypatch.setattr(rows, "add", slowly)
    run("import", home / "all.jsonl")
    other.join()
    assert max(offline.list(limit=0), key=lambda fact: fact.id).text.startswith("Host")


def steps_of(db, action):
    """SQLite's own count of its work, which no busy machine changes."""
    steps = itertools.count()
    db._connection.set_progress_handler(lambda: not next(steps) + 1, 10)
    action()
    return next(steps)


def test_finding_the_next_turn_costs_the_same_however_many_wait(offline, context, shop):
    db, costs = context.db, []
    for count in (200, 2000):
        offline.ingest(say(shop, *(f"turn {n}" for n in range(2 * count))), extract=False)
        db.run("UPDATE records SET learning = 2, ruled = 1 WHERE role = 'user'")
        db.run("UPDATE records SET learning = 0 WHERE id > ? AND id < ?", count // 5, count)

        def find():
            assert backlog.to_learn(db, Learning.BACKLOG, [])
            assert not backlog.to_learn(db, Learning.LIVE, [])
            assert not backlog.to_classify(db, Learning.BACKLOG, 100, again=False)
            assert not backlog.to_classify(db, Learning.LIVE, 100, again=True)

        costs.append(steps_of(db, find))
    assert costs[1] < 2 * costs[0]


def test_a_change_rewrites_no_other_projects_files_and_leaves_the_note_for_later(
    vault, offline, shop, blog, monkeypatch
):
    offline.remember("Posts are in Markdown.", project=blog)
    offline.remember("I prefer short answers.")
    monkeypatch.setattr(publish, "_FEW_FACTS", 2)
    scopes, shortlist = [], publish.shortlist
    monkeypatch.setattr(
        publish, "shortlist", lambda db, name: scopes.append(name) or shortlist(db, name)
    )
    offline.forget(offline.remember("Tag releases.").id)
    offline.remember(PNPM, project=shop)
    assert set(scopes) == {None, "github.com/acme/shop"}
    assert "pnpm" in hook("SessionStart", shop) and not files_holding(vault, "pnpm")
    offline.close()
    assert files_holding(vault, "pnpm")


def test_a_hidden_fact_that_is_forgotten_is_no_longer_counted_out(offline, shop):
    hidden = offline.remember("The line length limit is 80.")
    offline.remember("The line length limit is 100.", project=shop)
    offline.remember("I prefer short answers.")
    offline.forget(hidden.id)
    assert "short answers" in hook("SessionStart", shop) == offline.briefing(shop)


def test_the_briefing_only_reads(vault, offline, context, shop):
    offline.remember(PNPM)
    for file in (vault / "Claude Memory.md", memory_folder() / "MEMORY.md"):
        file.unlink()
    context.db.owe("note")
    assert "pnpm" in offline.briefing(shop)
    assert not list(vault.glob("*.md")) and not list(memory_folder().glob("*.md"))


DRIFTS = {
    "a renamed field": lambda text, role: json.dumps(
        {"type": role, "sessionId": "s", "body": text}
    ),
    "a renamed type": lambda text, role: json.dumps(row(text, f"{role}-turn")),
    "renamed blocks": lambda text, role: json.dumps(row([{"type": "prose", "prose": text}], role)),
    "no JSON": lambda text, role: f"{role}: {text}",
}


@pytest.mark.parametrize("from_the_start", [False, True])
@pytest.mark.parametrize("drift", DRIFTS)
def test_a_transcript_that_no_longer_parses_is_told_of(offline, shop, drift, from_the_start):
    def stop(path):
        queue.announce(paths.home(), path.stem, str(path), str(shop), turn_ended=True)
        run("work")

    stop(path := say(shop, *([] if from_the_start else ["hello", "Hi."])))
    assert hook("SessionStart", shop, notice=True) == ""
    with path.open("a") as file:
        file.writelines(DRIFTS[drift](PNPM, role) + "\n" for role in ("user", "assistant"))
    stop(path)
    assert "can no longer read" in hook("SessionStart", shop, notice=True)
    assert "can no longer read" in offline.briefing(shop)
    assert str(path) in run_json("status")["problems"]["transcripts"]
    assert "FAIL  transcripts" in run("doctor", code=1).stdout
    stop(say(shop, "all is well again", "Good."))
    assert hook("SessionStart", shop) == ""


def test_a_session_start_has_the_embedder_loaded_or_says_that_the_server_is_down(
    memory, ollama, serve
):
    assert hook("SessionStart", notice=True) == ""
    files.write_json(paths.install_record(paths.home()), {"service": "launchd"})
    assert "server is not running" in hook("SessionStart", notice=True)
    files.remove(paths.install_record(paths.home()))
    serve()
    assert not ollama.sent("embed") and hook("SessionStart", notice=True) == ""
    assert eventually(lambda: ollama.sent("embed"))


def test_a_huge_paste_is_archived_whole_but_read_and_indexed_only_in_part(
    offline, shop, monkeypatch
):
    monkeypatch.setattr(rows, "_INDEXED_AT_EACH_END", 2000)
    monkeypatch.setattr(prose, "CHARS_READ", 2000)
    log = "2026-03-01T10:00:00Z INFO served\n" * 200
    offline.ingest(say(shop, text := f"{PNPM}\n{log}Never mention zanzibar here.\n{log}quokka"))
    assert texts(offline.recall("quokka", kind="message")) == [text]
    assert not offline.recall("zanzibar", kind="message")
    assert texts(offline.list() + offline.list(suggested=True)) == [PNPM]


def test_forget_leaves_other_lines_of_our_shape_alone(vault, offline):
    fact = offline.remember(PNPM)
    with Memory(user_id="ana") as other:
        other.remember(PNPM)
    (vault / "Journal.md").write_text(mine := "- My own remark (2026-03-01) #everywhere ^m1\n")
    offline.forget(fact.id)
    assert (vault / "Journal.md").read_text() == mine
    assert files_holding(vault, "pnpm") == ["Claude Memory (ana).md"]


def test_each_vault_is_brought_up_to_date_by_itself(vault, offline, home):
    fact = offline.remember(PNPM)
    (second := home / "second").mkdir()
    os.environ["ABHIMEM_VAULT"] = str(second)
    run("work")
    second.rename(home / "unplugged")
    assert "may still hold" in run("forget", fact.id).stderr
    (home / "unplugged").rename(second)
    run("work")
    assert not files_holding(home, "pnpm")


def test_an_older_export_brings_back_no_quote_of_a_forgotten_session(offline, home, shop):
    kept, forgotten = say(shop, PNPM, days_ago=2), say(shop, PNPM, days_ago=1)
    offline.ingest()
    run("export", home / "older.jsonl")
    run("forget", "--session", forgotten.stem)
    run("import", home / "older.jsonl")
    assert [one["session"] for one in run_json("why", offline.list()[0].id)["said"]] == [kept.stem]


def test_a_forget_that_cannot_rewrite_the_briefing_withdraws_it(offline, shop, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    fact = offline.remember(PNPM, project=shop)
    offline.remember("Logs rotate weekly.", project=shop)
    with monkeypatch.context() as patch:
        patch.setattr(files, "write", full)
        assert "run the same command again" in run("forget", fact.id, code=1).stderr
    assert hook("SessionStart", shop) == ""
    run("forget", fact.id)
    assert "weekly" in hook("SessionStart", shop) and not files_holding(memory_folder(), "pnpm")


def test_a_wordless_turn_after_a_notification_raises_no_alarm(offline, shop):
    path = say(shop, "hello", "Hi.")
    wordless = [
        row("<task-notification>done</task-notification>", origin={"kind": "task-notification"}),
        row([{"type": "thinking", "thinking": "nothing to add"}], "assistant"),
    ]
    for added in ([], wordless):
        with path.open("a") as file:
            file.writelines(json.dumps(one) + "\n" for one in added)
        queue.announce(paths.home(), path.stem, str(path), str(shop), turn_ended=True)
        run("work")
    assert hook("SessionStart", shop, notice=True) == ""


def test_a_server_that_accepts_no_connection_costs_no_briefing(offline):
    offline.remember(PNPM)
    with contextlib.ExitStack() as stack:
        where = "127.0.0.1", int(os.environ["ABHIMEM_PORT"])
        stack.enter_context(socket.create_server(where, backlog=0))
        for _ in range(3):
            waiting = stack.enter_context(socket.socket())
            waiting.setblocking(False)
            waiting.connect_ex(where)
        assert "pnpm" in hook("SessionStart")
