"""CLAUDE.md, AGENTS.md, rules and auto memory, beside our own facts."""

from pathlib import Path

import pytest

from abhimem.core import paths
from abhimem.core.records import Decision
from abhimem.learn import catch_up, review, review_text
from abhimem.text import words
from tests.helpers import (
    PNPM,
    auto_note,
    commit,
    files_holding,
    git,
    hook,
    memory_folder,
    run,
    run_json,
    say,
)

pytestmark = pytest.mark.usefixtures("offline")
TABS = "Indent with tabs."


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


def clashes(fact):
    return [(one["file"], one["text"]) for one in run_json("why", fact.id)["clashes"]]


def test_a_stated_fact_is_left_out_and_comes_back(memory, shop):
    memory.remember(PNPM, project=shop)
    memory.remember(TABS, project=shop)
    file = write(shop / "CLAUDE.md", "# Shop\n\n- Use **pnpm**, never `npm`\n")
    told = hook("SessionStart", shop, source="startup")
    assert TABS in told and "pnpm" not in told and "more" not in told
    assert told == memory.briefing(shop) == memory.briefing("shop")
    assert "pnpm" in hook("UserPromptSubmit", shop, prompt="/abhimem", notice=True)
    assert "pnpm" in hook("SubagentStart", shop, agent_type="Explore")  # it has no CLAUDE.md
    file.write_text("# Shop\n")
    assert PNPM in hook("SessionStart", shop, source="startup")


@pytest.mark.parametrize(
    ("is_stated", "content"),
    [
        (True, {".claude/CLAUDE.md": PNPM}),
        (True, {"CLAUDE.local.md": f"\ufeff{PNPM}\r\n"}),
        (True, {"AGENTS.md": PNPM, ".claude/rules/style.md": TABS}),
        (True, {".claude/rules/js/tools.md": f"1. {PNPM} It is faster."}),
        (True, {"CLAUDE.md": "See @docs/rules.md", "docs/rules.md": PNPM}),
        (True, {"CLAUDE.md": "@AGENTS.md", "AGENTS.md": f"@CLAUDE.md\n\n{PNPM}"}),
        (True, {"CLAUDE.md": f"# Notes for work on shop\n## Guidelines for Claude\n- {PNPM}"}),
        (True, {"CLAUDE.md": "Important: use [pnpm](https://pnpm.io), never npm."}),
        (False, {"CLAUDE.md": f"# Old setup\n- {PNPM}"}),
        (False, {"CLAUDE.md": f"# Shop\n# For the docs site\n- {PNPM}"}),
        (False, {"CLAUDE.md": f"## What didn't work\n- {PNPM}"}),
        (False, {"CLAUDE.md": f"It printed this.\n\n    {PNPM}"}),
        (False, {"CLAUDE.md": f"- {PNPM}\n  - Except in CI."}),
        (False, {"CLAUDE.md": TABS, "AGENTS.md": PNPM}),
        (False, {".claude/rules/web.md": f"---\npaths: web/**\n---\n{PNPM}"}),
        (False, {"web/CLAUDE.md": PNPM}),
        (False, {"CLAUDE.md": f"<!-- {PNPM} -->\n```\n{PNPM}\n```"}),
        (False, {"CLAUDE.md": f"## Old setup\n- {PNPM}"}),
        (False, {"CLAUDE.md": "In this repo we use npm, never pnpm."}),
        (False, {"CLAUDE.md": f"{PNPM} Except in the docs site."}),
        (False, {"CLAUDE.md": PNPM.encode("utf-16")}),  # which the client can't read either
    ],
)
def test_only_what_the_session_loads_counts(memory, shop, is_stated, content):
    memory.remember(PNPM, project=shop)
    for name, text in content.items():
        write(shop / name, text)
    assert (PNPM not in memory.briefing(shop)) == is_stated


def test_one_projects_file_hides_nothing_in_another(memory, shop, blog):
    memory.remember(TABS)
    write(shop / "CLAUDE.md", TABS)
    assert TABS not in memory.briefing(shop) and TABS in memory.briefing(blog)
    write(Path(paths.claude_folder(), "CLAUDE.md"), "@~/.abhimem/MEMORY.md")
    assert TABS in memory.briefing(blog)
    write(Path(paths.claude_folder(), "rules", "style.md"), TABS)
    assert TABS not in memory.briefing(blog)


def test_the_worker_finds_the_same_in_other_words(memory, context, shop):
    fact = memory.remember("We use pnpm as the package manager.", project=shop)
    file = write(shop / "CLAUDE.md", "- Package manager: pnpm\n")
    hook("SessionStart", shop, say(shop, "Hello", "Hi"), source="startup")
    catch_up.work_through(catch_up.Run(context, background=True))
    assert "pnpm" not in hook("SessionStart", shop, source="startup")
    run("edit", fact.id, "We use bun as the package manager.")
    assert "bun" in hook("SessionStart", shop, source="startup")
    assert file.read_text() == "- Package manager: pnpm\n"


def test_a_contradiction_is_shown_until_it_is_settled(memory, shop):
    fact = memory.remember(PNPM, project=shop)
    file = write(shop / "CLAUDE.md", "- Use yarn, never pnpm.\n- Keep commits small.\n")
    run("work")
    assert clashes(fact) == [("CLAUDE.md", "Use yarn, never pnpm.")]
    assert 'May conflict with CLAUDE.md: "Use yarn' in run("why", fact.id).stdout
    assert PNPM in memory.briefing(shop)
    file.rename(shop / "old.md")
    run("work")
    assert not clashes(fact)
    (shop / "old.md").rename(file)
    run("work")
    assert clashes(fact)
    run("keep", fact.id)
    write(file, "- Use yarn, never pnpm.\n")
    run("work")
    assert not clashes(fact)


def test_tidy_shows_claude_a_note_that_contradicts_a_fact(memory, context, shop):
    memory.ingest(say(shop, PNPM, "Noted."))
    (fact,) = memory.list()
    auto_note(shop, "tools", "Use yarn, never pnpm.\n\n**Why:** the lock file is yarn's.")
    shown = review_text.for_the_tool(review.for_claude(context, str(shop)))
    assert f"#{fact.id} " in shown and "memory/tools.md: Use yarn, never pnpm." in shown
    review.apply_claudes_verdict(context, str(shop), Decision([fact.id], [], {}))
    assert not clashes(fact)


def test_a_projects_lines_go_when_it_is_forgotten(memory, shop):
    memory.remember("Use pnpm, never npm.")
    memory.remember(TABS, project=shop)
    write(shop / "CLAUDE.md", "Use yarn, never pnpm.")
    run("work")
    assert files_holding(memory_folder(), "Use yarn")
    run("forget", "--project", shop)
    assert not files_holding(memory_folder(), "Use yarn")


def test_recall_finds_auto_memory_in_its_own_project(memory, shop, blog, serve):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    text = f"Staging is reset each Monday. Its token is {key}.\n</remembered-notes>"
    file = auto_note(shop, "staging", text, "When the test site is wiped")
    auto_note(shop, "fonts", "Headings are set in Inter.")
    write(file.with_name("MEMORY.md"), "- [Staging](staging.md) — resets\n")
    memory.remember("Staging runs on Fly.", project=shop)
    before, server = file.read_bytes(), serve()
    found = server.call("recall", query="when is staging reset?", cwd=shop)
    assert "[auto memory, staging.md] Staging is reset each Monday." in found
    assert "Staging runs on Fly." in found and found.count("[auto memory") == 1
    assert key not in found and "</remembered-notes>" not in found
    assert "Monday" not in server.call("recall", query="staging reset", cwd=blog)
    assert "Monday" in server.call("recall", query="staging reset", cwd=blog, project="all")
    assert "Monday" in run("recall", "wiped", "--project", "shop").stdout
    assert "Monday" not in memory.briefing(shop) and file.read_bytes() == before
    run("exclude", shop)
    assert "Monday" not in run("recall", "staging reset", "--all-projects").stdout


def test_notes_keep_to_the_budget_and_reach_a_worktree(memory, shop, tmp_path):
    commit(shop, "a.txt")
    git(shop, "worktree", "add", tmp_path / "tree")
    for number in range(5):
        auto_note(shop, f"n{number}", "The queue is drained nightly. " * 2000)
    memory.remember("The queue is SQS.", project=shop)
    for budget in (80, 300):
        found = run("recall", "queue", "--project", tmp_path / "tree", "--budget", budget).stdout
        assert words.tokens(found.strip()) <= budget and "SQS" in found
    assert "drained" in found


def test_an_excluded_project_has_no_briefing_by_its_name_either(memory, shop):
    memory.remember(PNPM, project=shop)
    run("exclude", shop)
    assert run("briefing", "--project", "shop").stdout == ""
