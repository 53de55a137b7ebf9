"""Reading Claude Code's transcripts."""

import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abhimem.capture import ingest, source_file
from abhimem.learn import catch_up
from tests.helpers import (
    DATA,
    PNPM,
    files_holding,
    git,
    memory_folder,
    repository,
    row,
    run,
    say,
    texts,
)

SAMPLES = DATA / "transcripts"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


def archived(memory, role="user"):
    return [m.text for m in reversed(memory.list(kind="message", limit=0)) if m.role == role]


def write(home, *rows):
    path = home / "session.jsonl"
    path.write_text("".join(json.dumps(one) + "\n" for one in rows))
    return path


@pytest.mark.parametrize("name", EXPECTED)
def test_real_transcripts_give_the_persons_words_and_nothing_else(memory, name):
    memory.ingest(SAMPLES / f"{name}.jsonl", *SAMPLES.glob(f"{name}/*/*.jsonl"))
    assert archived(memory) == EXPECTED[name]["user"]
    assert archived(memory, "assistant")
    for foreign in EXPECTED[name]["never"]:
        assert not files_holding(memory_folder(), foreign)


def test_a_fork_or_a_second_read_adds_nothing_twice(offline, home):
    offline.ingest(SAMPLES / "plain.jsonl", SAMPLES / "forked.jsonl")
    assert offline.ingest(shutil.copy(SAMPLES / "forked.jsonl", home)).messages == 0
    assert archived(offline) == EXPECTED["forked"]["user"]


def test_words_typed_at_a_rejected_call_or_a_question_are_kept(offline, home):
    result = [{"type": "tool_result", "content": "tool output"}]
    offline.ingest(
        write(
            home,
            row(result, userFeedback="not that file"),
            row(result, toolUseResult={"answers": {"Which database?": "SQLite"}}),
            row("<system-reminder>injected</system-reminder>my words"),
            row("why a <system-reminder>\nhere?"),
            row("<task-notification>done</task-notification>"),
            row("<bash-stdout>printed</bash-stdout>"),
            row("from an agent", origin={"kind": "peer"}),
            row("[Request interrupted by user]"),
            row([{"type": "thinking", "thinking": "hmm"}], "assistant"),
            {"type": "unheard-of", "role": "user", "content": "no"},
        )
    )
    assert archived(offline) == [
        "not that file",
        "SQLite",
        "my words",
        "why a <system-reminder>\nhere?",
    ]
    assert archived(offline, "assistant") == ["Which database?"]


def test_a_half_written_line_waits_for_the_next_read(offline, shop):
    path, line = say(shop, "first"), json.dumps(row("second"))
    for part, expected in ((line[:30], ["first"]), (line[30:] + "\n", ["first", "second"])):
        with path.open("a") as file:
            file.write(part)
        assert not offline.ingest(path).warnings
        assert archived(offline) == expected


def test_a_transcript_that_is_cut_short_or_replaced_loses_and_doubles_nothing(offline, shop):
    path = say(shop, "one", "a", "two")
    offline.ingest(path)
    path.write_text(path.read_text().splitlines(keepends=True)[0])
    offline.ingest(say(shop, "three", path=path))
    os.replace(say(shop, "four", "b", "five", "c", "six"), path)
    offline.ingest(path)
    assert archived(offline) == ["one", "two", "three", "four", "five", "six"]


def test_bad_lines_hide_nothing_after_them(offline, shop, monkeypatch):
    monkeypatch.setattr(source_file, "MAX_LINE_BYTES", 500_000)
    path = say(shop, "before")
    with path.open("ab") as file:
        file.write(b"x" * 2_000_000 + b"\n\xff\xfe\x00junk\n" + b"[" * 200_000 + b"\n")
        file.write(b'{"type": "user", "message": 5}\n{"type": "user"}\n[]\n')
    warnings = offline.ingest(say(shop, "after \ud83d \0 this", path=path)).warnings
    assert archived(offline) == ["before", "after ?  this"]
    assert "line 2 is over" in warnings[0] and "line 4 is nested too deeply" in warnings[2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_transcript_as_an_editor_saves_it_reads_the_same(offline, home, encoding, ending):
    text = (SAMPLES / "plain.jsonl").read_text().rstrip("\n").replace("\n", ending)
    (home / "saved.jsonl").write_bytes(text.encode(encoding, "replace"))
    offline.ingest(home / "saved.jsonl")
    assert archived(offline) == EXPECTED["plain"]["user"]


_KEYS = "type message content text role payload item attachment prompt uuid cwd timestamp messages"
_WORDS = "user assistant text attachment event_msg user_message session_meta item_completed"
_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=9) | st.sampled_from(_WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=6)
    ),
)


@given(rows=st.lists(_JSON, max_size=6))
@pytest.mark.parametrize(
    "good",
    [
        row("kept"),
        {"role": "user", "content": "kept"},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "kept"}},
    ],
)
def test_no_row_of_any_shape_stops_a_reader(home, good, rows):
    state = {"path": "p", "session": "s", "at": 0}
    found = [
        t.text for group in ingest.turns(write(home, good, *rows, good), state, []) for t in group
    ]
    assert found[0] == found[-1] == "kept"


def test_no_extract_learns_only_when_ingested_again(memory, context, ollama, shop):
    path = say(shop, PNPM)
    memory.ingest(path, extract=False)
    catch_up.work(context)
    assert not memory.list() and not ollama.sent("chat") and ollama.sent("embed")
    memory.ingest(path)
    assert texts(memory.list()) == [PNPM]


def test_one_project_across_clones_subfolders_and_worktrees(offline, home, shop):
    clone = repository(home / "clone", "https://me:secret@GitHub.com/acme/shop.git/")
    git(shop, "commit", "--allow-empty", "-m", "first")
    git(shop, "worktree", "add", home / "tree")
    (shop / "src").mkdir()
    offline.ingest(say(home / "tree", PNPM))
    shutil.rmtree(home / "tree")
    offline.ingest(say(home / "tree", "Priya owns the billing service."))
    assert {fact.project for fact in offline.list()} == {"github.com/acme/shop"}
    for folder in (clone, shop / "src"):
        assert "pnpm" in offline.briefing(folder) and "Priya" in offline.briefing(folder)


def test_a_new_remote_keeps_its_facts_but_another_clone_in_its_place_gets_none(offline, home):
    folder = repository(home / "app")
    offline.remember(PNPM, project=folder)
    for verb, url in (("add", "git@host.com:a/first"), ("set-url", "git@host.com:a/second")):
        git(folder, "remote", verb, "origin", url)
        assert "pnpm" in offline.briefing(folder)
        offline.ingest(say(folder, "hello"))
    assert offline.list()[0].project == "host.com/a/second"
    shutil.rmtree(folder)
    assert "pnpm" not in offline.briefing(repository(folder, "git@host.com:client/app"))


def test_an_excluded_folder_is_not_read_until_let_back_in(offline, home, shop, blog):
    git(shop, "commit", "--allow-empty", "-m", "first")
    git(shop, "worktree", "add", home / "tree")
    for folder in (shop, shop / "src", home / "tree", blog):
        say(folder, f"said in {folder.name}")
    run("exclude", shop)
    run("ingest")
    assert archived(offline) == ["said in blog"]
    run("exclude", shop, "--undo")
    run("ingest")
    assert len(archived(offline)) == 4


def test_nothing_is_written_in_a_project(memory, shop):
    memory.ingest(say(shop, PNPM))
    assert memory.list() and os.listdir(shop) == [".git"]


def test_a_line_that_is_not_utf_8_is_named_and_read_once_it_is_mended(offline, home):
    text = "".join(json.dumps(row(one), ensure_ascii=False) + "\n" for one in ("café", "tea"))
    (path := home / "saved.jsonl").write_text(text, "cp1252")
    assert "line 1 is not UTF-8" in run("ingest", path).stderr and archived(offline) == ["tea"]
    path.write_text(text, "utf-8")
    assert not offline.ingest(path).warnings and sorted(archived(offline)) == ["café", "tea"]
