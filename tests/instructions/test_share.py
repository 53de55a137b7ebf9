"""Sharing facts with the team, through a rules file in the repository."""

import shutil
import subprocess
import threading

import pytest

from abhimem import Memory
from abhimem.instructions import share
from abhimem.integrations import backup
from tests.helpers import PNPM, commit, git, hook, opened, repository, run, run_json, say, texts

pytestmark = pytest.mark.usefixtures("offline")
RULES = ".claude/rules/abhimem.md"
TABS = "Indent with tabs."


def bullets(folder):
    return [line[2:] for line in (folder / RULES).read_text().splitlines() if line[:2] == "- "]


def changed(folder):
    status = ["git", "-C", folder, "status", "--porcelain", "--untracked-files"]
    return subprocess.check_output(status, text=True).split()


def test_shared_facts_are_in_one_file_once_and_not_briefed_again(memory, shop, blog):
    first, second = (memory.remember(text, project=shop) for text in (PNPM, TABS))
    other = memory.remember("Posts are in MDX.", project=blog)
    run("work")
    assert not changed(shop)
    assert "Commit" in run("share", first.id, other.id).stdout
    assert run_json("share", first.id) == [{"file": str(shop / RULES), "changed": False}]
    run("share", second.id, first.id)
    assert (bullets(shop), bullets(blog)) == ([PNPM, TABS], ["Posts are in MDX."])
    assert changed(shop) == ["??", RULES] and (shop / RULES).stat().st_mode & 0o044
    assert PNPM not in hook("SessionStart", shop)
    run("share", "--undo", first.id, second.id)
    assert not changed(shop) and PNPM in hook("SessionStart", shop)


@pytest.mark.parametrize(
    "theirs",
    [
        b"\xef\xbb\xbf# Ours\r\n\r\n## Never\r\n- Push to main  \r\n",
        b"- Caf\xe9 orders close at noon",
        b"",
    ],
)
def test_what_others_wrote_is_kept_to_the_byte(memory, shop, theirs):
    fact = memory.remember(PNPM, project=shop)
    (shop / RULES).parent.mkdir(parents=True)
    (shop / RULES).write_bytes(theirs)
    run("share", fact.id)
    now = (shop / RULES).read_bytes()
    assert now.startswith(theirs) and PNPM not in memory.briefing(shop)
    assert now.count(b"\r\n") == (now.count(b"\n") if b"\r" in theirs else 0)


def test_only_our_own_line_is_ever_replaced(memory, shop):
    memory.ingest(say(shop, "We use Postgres for the orders database.", "Noted.", days_ago=1))
    (old,), tabs = memory.list(), memory.remember(TABS, project=shop)
    run("share", old.id, tabs.id)
    (shop / RULES).write_text((shop / RULES).read_text().replace("tabs.", "tabs!") + "- Be kind.\n")
    memory.ingest(say(shop, "We moved the orders database from Postgres to MySQL.", "Noted."))
    new = memory.list()[0]
    assert RULES in hook("UserPromptSubmit", shop, prompt="go on", notice=True)
    assert old.text in bullets(shop)
    assert f"abhimem share {tabs.id}" in run("edit", tabs.id, "Indent with two spaces.").stderr
    run("share", new.id, tabs.id)
    assert bullets(shop) == [new.text, "Indent with tabs!", "Be kind.", "Indent with two spaces."]


def test_a_teammates_line_is_neither_repeated_nor_removed(memory, shop):
    fact = memory.remember(PNPM, project=shop)
    commit(shop, RULES, "* Use pnpm, never npm\n")
    run("share", fact.id)
    assert "delete it there" in run("share", "--undo", fact.id, code=1).stderr
    assert not changed(shop)


def test_a_fact_stays_one_line_of_text(memory, shop):
    fact = memory.remember("Ask @ops, or read @~/.ssh/config.\n# Title <!-- x", project=shop)
    run("share", fact.id)
    assert bullets(shop) == ["Ask `@ops`, or read `@~/.ssh/config`. # Title ‹!-- x"]
    assert "Title" not in memory.briefing(shop)


def test_one_that_cant_be_shared_stops_them_all(memory, shop, home):
    good, mine = memory.remember(PNPM, project=shop), memory.remember(TABS)
    gone, at_home = memory.remember("A.", project=shop), memory.remember("B.", project=home)
    run("dismiss", gone.id)
    for bad, cause in [(mine.id, "move"), (gone.id, "restore"), (at_home.id, "all of"), (99, "99")]:
        assert cause in run("share", good.id, bad, code=1).stderr
    assert not changed(shop) and not (home / RULES).exists()


def test_it_follows_no_link_out_and_makes_no_folder_that_has_gone(memory, shop, tmp_path):
    fact = memory.remember(PNPM, project=shop)
    (outside := tmp_path / "elsewhere").mkdir()
    (shop / ".claude").symlink_to(outside)
    assert "link" in run("share", fact.id, code=1).stderr and not list(outside.iterdir())
    shutil.rmtree(shop)
    assert "checkout" in run("share", fact.id, code=1).stderr and not shop.exists()


def test_it_writes_in_the_checkout_that_you_are_in(memory, shop, tmp_path, monkeypatch):
    commit(shop, ".gitignore", ".claude/\n")
    git(shop, "worktree", "add", tree := tmp_path / "tree")
    fact = memory.remember(PNPM, project=shop)
    (tree / "src").mkdir()
    monkeypatch.chdir(tree / "src")
    assert "git add --force" in run("share", fact.id).stderr
    assert bullets(tree) == [PNPM] and not (shop / RULES).exists()


def test_dismissing_or_forgetting_says_that_the_line_is_still_there(memory, shop):
    fact = memory.remember(PNPM, project=shop)
    run("share", fact.id)
    assert f"share --undo {fact.id}" in run("dismiss", fact.id).stderr
    assert RULES in run("forget", fact.id).stderr and bullets(shop) == [PNPM]


def test_a_projects_export_holds_nothing_of_another(memory, shop, blog, tmp_path):
    memory.ingest(say(shop, PNPM, "Noted, for the tills."))
    said = say(blog, "Remember: we always deploy on Fridays, as for the zebra site.", "Noted.")
    memory.ingest(said)
    moved = memory.list(project=blog)[0]
    run("edit", moved.id, "We always deploy on Fridays.")
    memory.forget(memory.list(history=True, project=blog)[0].id)  # its earlier wording
    run("move", moved.id, "--project", shop)
    memory.remember("I prefer npm, never pnpm.")
    memory.remember("Posts are in MDX.", project=blog)
    run("export", "--project", shop, file := tmp_path / "shop.jsonl")
    for foreign in ("blog", "zebra", "MDX", "I prefer", said.stem, '"mark"'):
        assert foreign not in file.read_text()
    with Memory(tmp_path / "teammate") as other:
        backup.import_file(opened(tmp_path / "teammate"), file)
        assert set(texts(other.list(project=shop))) == {PNPM, "We always deploy on Fridays."}
        assert texts(other.list(kind="message")) == ["Noted, for the tills.", PNPM]
    whole = run_json("why", moved.id), run_json("list", "--history")
    run("import", file)
    assert (run_json("why", moved.id), run_json("list", "--history")) == whole
    assert "Nothing is stored" in run("export", "--project", tmp_path, file, code=1).stderr
    assert PNPM in file.read_text()


def test_a_line_is_found_again_in_whichever_clone_has_it(memory, shop, home, monkeypatch):
    fact = memory.remember("The port is 8080.", project=shop)
    run("share", fact.id)
    memory.remember(TABS, project=(clone := repository(home / "clone", "git@github.com:acme/shop")))
    run("edit", fact.id, "The port is 9090.")
    for folder in (clone, shop):
        monkeypatch.chdir(folder)
        run("share", fact.id)
        assert bullets(folder) == ["The port is 9090."]
    for folder in (clone, shop):
        monkeypatch.chdir(folder)
        run("share", "--undo", fact.id)
        assert not changed(folder)


def test_a_moved_fact_is_outdated_where_it_was_shared(memory, context, shop, blog):
    fact = memory.remember("Important: keep the changelog current.", project=blog)
    run("share", fact.id)
    assert "changelog" not in memory.briefing(blog)
    assert "share --undo" in run("move", fact.id, "--project", shop).stderr
    run("share", fact.id)
    assert share.outdated(context.db)
    run("share", "--undo", fact.id)
    assert not changed(blog) and bullets(shop) and not share.outdated(context.db)


def test_unsharing_spares_a_copy_and_a_line_that_was_added_to(memory, shop):
    first, second = (memory.remember(text, project=shop) for text in (PNPM, TABS))
    run("share", first.id, second.id)
    with (shop / RULES).open("a") as file:
        file.write(f"  - Except in YAML.\n\n## Releases\n- {PNPM}\n")
    assert "added to" in run("share", "--undo", second.id, code=1).stderr
    run("share", "--undo", first.id)
    assert bullets(shop) == [TABS, PNPM]
    shutil.rmtree(shop)
    assert "No checkout" in run("share", "--undo", second.id).stderr


@pytest.mark.parametrize("way", [">>", "kept open"])
def test_what_another_program_appends_meanwhile_stays(offline, shop, way):
    numbers = [offline.remember(f"Service {n}x is in zone {n}.", project=shop).id for n in range(8)]
    run("share", numbers[0])
    file, done, written = shop / ".claude" / "rules" / "abhimem.md", threading.Event(), []

    def append():
        with file.open("ab", buffering=0) as kept:
            while not done.wait(0.0002):
                with file.open("ab", buffering=0) as fresh:
                    written.append(f"- theirs {len(written)}")
                    (fresh if way == ">>" else kept).write(f"{written[-1]}\n".encode())

    (appender := threading.Thread(target=append)).start()
    try:
        for number in numbers[1:]:
            run("share", number)
        run("share", numbers[3], "--undo")
    finally:
        done.set()
        appender.join()
    lines = file.read_text().splitlines()
    assert [line for line in lines if "theirs" in line] == written
    assert sum("is in zone" in line for line in lines) == 7
