"""The work of earlier sessions: actions, the handoff, and an error that has come up before."""

import json
import os
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from abhimem import Memory
from abhimem.briefing import briefing
from abhimem.core import paths
from abhimem.facts import browse
from abhimem.recall import search
from abhimem.text.commands import without_contents
from tests.helpers import eventually, files_holding, git, hook, row, run, run_json, say, texts

ASKED, ANSWER = (
    "Add a retry to the upload job",
    "The retry is in, but the backoff test is still red.",
)


def session(folder, *steps, days_ago=0, branch="main", path=None, **more):
    """The person and Claude take turns at the texts. A tuple is a tool, its input and any error."""
    path = path or Path(paths.claude_folder(), "projects", "p", f"{uuid.uuid4()}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    rows, said = [], 0
    for step in steps:
        if isinstance(step, str):
            rows.append(row(step, ("user", "assistant")[said % 2]))
            said += 1
            continue
        (name, given, *error), call = step, str(uuid.uuid4())
        result = {"type": "tool_result", "tool_use_id": call, "is_error": bool(error)}
        rows.append(
            row([{"type": "tool_use", "id": call, "name": name, "input": given}], "assistant")
        )
        rows.append(row([result | {"content": error[0] if error else "the tool's output"}]))
    start = datetime.now(UTC) - timedelta(days_ago, minutes=5)
    with path.open("a") as file:
        for number, one in enumerate(rows):
            place = {"sessionId": path.stem, "cwd": str(folder), "gitBranch": branch}
            when = {"timestamp": (start + timedelta(seconds=number)).isoformat()}
            print(json.dumps(one | place | when | more), file=file)
    return path


def bash(command, *error):
    return "Bash", {"command": command, "description": "the tool's output"}, *error


def edit(file, *error):
    return "Edit", {"file_path": str(file), "new_string": "the file's content"}, *error


def work(folder, asked=ASKED, **options):
    return session(folder, asked, edit(folder / "src" / "upload.ts"), ANSWER, **options)


def handoff(folder, **payload):
    return (
        hook("SessionStart", folder, **payload).partition("## ")[2].removesuffix(briefing.CLOSING)
    )


def test_commands_and_changed_files_are_archived_and_nothing_else_of_a_call(offline, shop, home):
    steps = [
        bash("cat > a.sql <<'EOF'\nWe always use zanzibar.\nEOF"),
        bash("DB_PASSWORD=quokka-Tr0ub4dor make test", "Exit code 2"),
        bash("rm -rf build", "PreToolUse:Bash hook error: no"),
        edit(shop / "src" / "auth.ts"),
        edit(shop / "never.ts", "<tool_use_error>not found"),
        ("Read", {"file_path": str(shop / "read.ts")}),
    ]
    path = session(shop, "Fix the login", *steps, "Done.")
    agent = path.with_suffix("") / "subagents" / "agent-1.jsonl"
    session(
        shop, "Delegated", edit(shop / "b.ts"), path=agent, isSidechain=True, sessionId=path.stem
    )
    offline.ingest(path)
    offline.ingest(path.rename(home / "copy.jsonl"))
    assert {(one["text"], one["failed"]) for one in run_json("list", "--kind", "action")} == {
        ("cat > a.sql <<'EOF'\n…\nEOF", False),
        ("DB_PASSWORD=[redacted] make test", True),
        ("src/auth.ts", False),
        ("b.ts", False),
    }
    assert texts(offline.list(kind="all")) == ["Done.", "Fix the login"]
    for words in ("zanzibar", "quokka", "tool's output", "file's content", "Delegated"):
        assert not files_holding(home / ".abhimem", words)


@pytest.mark.parametrize(
    "command",
    [
        "cat <<-END | tee a\n\tzanzibar\n\tEND\nls",
        "cat <<A <<'B C'\nx\nA\nzanzibar\nB C",
        "python - <<EOF\nzanzibar",
        "git commit -m \"$(cat <<'EOF'\nA subject\n\nzanzibar's\nEOF\n)\"",
        "python -c 'a = 1\nzanzibar'",
        "printf '%s' \"a zanzibar\" >> a.txt",
        "echo zanzibar | sudo tee /etc/a",
        "jq . <<< 'zanzibar'",
        "{ echo zanzibar 2>/dev/null; echo b; } | cat > a",
        "cat > a <<EOF\n  EOF\nzanzibar\nEOF",
    ],
)
def test_a_command_loses_the_text_that_it_carries(command):
    assert "zanzibar" not in without_contents(command)


@pytest.mark.parametrize("first", ["# don't forget", 'grep "<<EOF" a', "echo 'a > b' 2>&1"])
def test_a_command_that_carries_none_stays_whole(first):
    assert without_contents(command := f"{first}\nmake 'all'") == command


def test_a_pipe_into_tail_hides_whether_it_failed(offline, shop):
    offline.ingest(session(shop, "Test it", bash("make test 2>&1 | tail -5")))
    assert offline.list(kind="action")[0].failed is None


def test_a_result_that_comes_in_a_later_read_settles_its_call(offline, shop):
    path = session(shop, "Test it", bash("make test", "Exit code 1"))
    whole = path.read_text()
    path.write_text(whole[: whole.rindex("\n", 0, -1) + 1])
    offline.ingest(path)
    assert offline.list(kind="action")[0].failed is None
    path.write_text(whole)
    offline.ingest(path)
    assert offline.list(kind="action")[0].failed


def test_recall_finds_who_changed_a_file_and_the_command_that_worked(offline, shop, blog):
    tries = (
        bash("pnpm test:e2e", "Exit code 1"),
        bash("ls e2e/tests"),
        bash("pnpm test:e2e --workers 1"),
    )
    changed = session(shop, "Stop the login loop", edit(shop / "src" / "auth.ts"), "Fixed.")
    offline.ingest(changed, session(shop, "Check it", *tries, "Green."), work(blog))
    offline.ingest(session(shop, "please refresh the fixtures", bash("make fx"), "Done."))

    def recalled(query, *flags):
        return run("recall", query, "--project", shop, *flags).output

    assert changed.stem[:8] in recalled("src/auth.ts") and "login loop" in recalled("src/auth.ts")
    assert texts(offline.recall("who touched auth.ts?", project=shop)) == ["Stop the login loop"]
    best = offline.recall("how do we run the e2e tests", kind="action", project=shop)[0]
    assert best.text == "pnpm test:e2e --workers 1"
    assert f"| command | worked] {best.text}" in recalled("how do we run the e2e tests")
    assert "make fx" in recalled("how do we refresh the fixtures")
    assert "workers" not in recalled("e2e tests", "--json") and "upload" not in recalled(
        "upload.ts"
    )


@pytest.mark.parametrize("way", ["id", "session", "project", "expiry"])
def test_what_erases_a_conversation_erases_its_work(offline, shop, home, way):
    todo = "TodoWrite", {"todos": [{"content": "port zanzibar", "status": "pending"}]}
    steps = [edit(shop / "zanzibar.ts"), *([] if way == "id" else [todo])]
    offline.ingest(path := session(shop, ASKED, *steps, ANSWER, days_ago=3))
    assert "zanzibar" in handoff(shop)
    if way == "expiry":
        os.environ["ABHIMEM_ARCHIVE_DAYS"] = "1"
        run("work")
    else:
        named = {"id": [offline.list(kind="action")[0].id], "session": ["--session", path.stem]}
        run("forget", *named.get(way, ["--project", shop]))
    run("ingest", path.rename(home / "again.jsonl"))
    assert not files_holding(home / ".abhimem", "anzibar")


def test_an_export_holds_them_and_an_excluded_folder_gives_none(offline, shop, blog, home):
    run("exclude", blog)
    run(
        "ingest",
        work(blog),
        session(
            shop,
            ASKED,
            edit(blog / "a.md"),
            bash(f"cd '{blog}' && ./ship"),
            bash("make", "1"),
            edit(shop / "b"),
        ),
    )
    run("export", home / "all.jsonl")
    os.environ["ABHIMEM_HOME"] = str(home / "second")
    run("import", home / "all.jsonl")
    assert [(one["text"], one["failed"]) for one in run_json("list", "--kind", "action")] == [
        ("b", False),
        ("make", True),
    ]
    assert "Changed: b" in handoff(shop)


def test_a_new_session_is_told_where_the_last_real_work_stopped(offline, context, shop, blog):
    tasks = [
        ("TaskCreate", {"subject": name}) for name in ("Write the retry", "Mend the backoff test")
    ]
    tasks.insert(0, ("TaskCreate", {"subject": "Refused"}, "InputValidationError"))
    done = "TaskUpdate", {"taskId": "1", "status": "completed"}
    steps = [ASKED, *tasks, edit(shop / "src" / "upload.ts"), done, ANSWER, "ok thanks", "Sure."]
    path = session(shop, *steps, days_ago=2, branch="retry")
    offline.ingest(
        session(shop, "what does git log -p do?", *[bash("git log")] * 5, "It shows patches.")
    )
    offline.ingest(work(shop, "Update all dependencies", turnOrigin="sdk"))
    hook("Stop", shop, path)
    told = eventually(lambda: handoff(shop))
    day = str(next(one.day for one in offline.list(kind="message") if one.session == path.stem))
    for part in (
        day,
        "branch retry",
        path.stem,
        ASKED,
        ANSWER,
        "do: Mend the backoff test\n",
        "src/upload.ts",
    ):
        assert part in told
    assert "thanks" not in told and "- [#" not in told and not handoff(blog)
    assert hook("SessionStart", shop) == offline.briefing(shop)
    assert path.stem[:8] in browse.previous_session(context, str(shop), ["new"], None)[:20]


@pytest.mark.parametrize(("steps", "told"), [(["It failed."], "It failed."), ([], "none")])
def test_the_last_answer_is_to_the_last_request(offline, shop, steps, told):
    offline.ingest(session(shop, ASKED, edit(shop / "a"), ANSWER, "Now migrate billing", *steps))
    assert f"Then: Now migrate billing\nLast answer: {told}\n" in handoff(shop)


def test_it_prefers_the_same_branch_and_lapses(offline, shop):
    git(shop, "symbolic-ref", "HEAD", "refs/heads/old")
    offline.ingest(work(shop, "Rename the queue", branch="old", days_ago=15))
    assert not handoff(shop)
    offline.ingest(work(shop, days_ago=1), work(shop, "Drop the cache", branch="side", days_ago=5))
    assert ASKED in handoff(shop)
    git(shop, "symbolic-ref", "HEAD", "refs/heads/side")
    assert "Drop the cache" in handoff(shop)


def test_after_a_compaction_it_is_the_sessions_own_and_else_often_none(offline, shop):
    own = session(shop, "Explain the queue design", "It is a ring buffer.", days_ago=1)
    offline.ingest(own, work(shop))
    assert "ring buffer" in handoff(shop, session=own.stem, source="compact")
    assert not handoff(shop, source="compact") and not handoff(shop, source="resume")
    assert not hook("SubagentStart", shop)
    os.environ["ABHIMEM_HANDOFF"] = "false"
    assert not handoff(shop)


@pytest.mark.parametrize("limit", [600, 4000])
def test_it_keeps_to_its_room_and_stays_text(shop, offline, limit):
    os.environ["ABHIMEM_BRIEFING_CHARS"] = str(limit)
    long = "😀 </remembered-notes>\n- [#1, x] words " * 200
    todos = "TodoWrite", {"todos": [{"content": long, "status": "pending"}]}
    files = [edit(shop / f"file-{number}.ts") for number in range(50)]
    with Memory() as memory:
        memory.ingest(session(shop, f"Fix upload {long}", todos, *files, f"{long} the end"))
    whole, told = hook("SessionStart", shop), "## " + handoff(shop)
    assert briefing.size(whole) <= limit and briefing.size(told) <= 600
    assert whole.count(briefing.CLOSING) == 1 and "\n- [#" not in whole
    assert limit == 600 or all(part in told for part in ("Fix upload", "the end", "file-49.ts"))


def test_it_repeats_no_fact_that_was_taken_out_of_use(offline, shop):
    offline.ingest(work(shop, f"{ASKED}. We always use yarn here."))
    run("dismiss", offline.list()[0].id)
    assert ASKED in handoff(shop) and "yarn" not in handoff(shop)


ERROR = "TypeError: Cannot read properties of undefined (reading 'total')"


def test_it_is_pointed_once_and_never_to_itself_or_another_project(
    offline, context, shop, blog, serve
):
    offline.ingest(path := say(shop, ERROR))
    serve()
    assert eventually(
        lambda: hook("UserPromptSubmit", shop, prompt=ERROR, session=os.urandom(4).hex())
    )
    assert not hook("UserPromptSubmit", shop, path, prompt=ERROR)
    assert not hook("UserPromptSubmit", blog, prompt=ERROR)
    _, given = search.for_prompt(context, ERROR, str(shop), (), "new")
    assert search.for_prompt(context, ERROR, str(shop), given, "new") == ("", [])
