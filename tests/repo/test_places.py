"""A fact holds where it was meant: in its package, on its branch, and in a submodule."""

import pytest

from abhimem.facts import remember
from abhimem.install import doctor
from abhimem.recall import search
from abhimem.repo import ask_repo
from tests.helpers import commit, eventually, git, hook, repository, run, run_json, say, texts

POSTGRES, SQLITE = "We use Postgres for the database.", "We moved from Postgres to SQLite."
VITEST, JEST = (f"In this package we always use {name} for tests." for name in ("vitest", "jest"))


def told(memory, folder):
    """By the hook, which must agree with `briefing`."""
    text = hook("SessionStart", folder)
    assert text == memory.briefing(folder)
    return text


@pytest.fixture
def main(shop):
    git(shop, "symbolic-ref", "HEAD", "refs/heads/main")
    for package in ("web", "api"):
        commit(shop, f"{package}/package.json", "{}")
    return shop


@pytest.fixture
def worktree(offline, main, home):
    """The database is changed there, on a branch."""
    git(main, "worktree", "add", "-b", "lighter", home / "tree")
    commit(home / "tree", "db.py")
    offline.ingest(say(main, POSTGRES, days_ago=2), say(home / "tree", f"Remember: {SQLITE}"))
    return home / "tree"


@pytest.mark.parametrize("days", [(2, 1), (1, 2)])
def test_each_package_keeps_its_own_rule_and_the_top_sees_both(offline, context, main, days):
    (main / "web" / "src").mkdir()
    offline.ingest(say(main / "web", VITEST, days_ago=days[0]))
    offline.ingest(say(main / "api", JEST, days_ago=days[1]))
    web, api, top = (told(offline, main / part) for part in ("web/src", "api", "."))
    assert VITEST in web and JEST not in web and "more" not in web
    assert JEST in api and VITEST not in api
    assert f", in web/] {VITEST}" in top and f", in api/] {JEST}" in top
    assert {fact["folder"] for fact in run_json("list")} == {"web", "api"}
    prompt = "which one do we use for tests in this package, vitest or jest?"
    added, _ = search.for_prompt(context, prompt, str(main / "api"), ())
    assert JEST in added and VITEST not in added


def test_a_correction_in_a_package_replaces_its_own_fact_alone(offline, main):
    offline.ingest(say(main / "web", VITEST, days_ago=3), say(main / "api", JEST, days_ago=2))
    offline.ingest(say(main / "api", "Remember: We switched from jest to mocha."))
    assert set(texts(offline.list())) == {VITEST, "We switched from jest to mocha."}
    assert "mocha" not in told(offline, main / "web")


@pytest.mark.parametrize(
    ("folder", "opening"), [("web", "In this package"), (".", "In web/,"), (".", "For the web app")]
)
def test_a_package_is_an_exception_to_the_repositorys_rule(offline, main, folder, opening):
    offline.ingest(say(main, "We always use jest for tests.", days_ago=2))
    offline.ingest(say(main / folder, f"{opening} we always use vitest for tests."))
    assert "jest" not in told(offline, main / "web")
    assert "jest" in told(offline, main / "api") and "jest" in told(offline, main)


def test_a_package_is_an_exception_to_what_holds_everywhere_for_itself_alone(offline, main):
    general = offline.remember("We always use jest for tests.")
    offline.remember(VITEST, project=main / "web")
    assert "jest" not in told(offline, main / "web") and "jest" in told(offline, main / "api")
    offline.forget(general.id)
    offline.remember("Logs rotate weekly.")
    assert "Logs rotate" in told(offline, main / "web")


def test_what_is_said_of_the_whole_repository_holds_in_all_of_it(offline, main):
    offline.ingest(say(main / "web", "In this repo we use pnpm, never npm."))
    assert "pnpm" in told(offline, main / "api")


def test_a_fact_that_is_moved_leaves_its_folder_behind(offline, main, blog):
    fact = offline.remember(VITEST, project=main / "web")
    run("move", fact.id, "--project", blog)
    assert f"] {VITEST}" in told(offline, blog) and "web/" not in told(offline, blog)


def test_a_change_on_a_branch_holds_only_there(offline, main, worktree):
    here, there = told(offline, main), told(offline, worktree)
    assert POSTGRES in here and "SQLite" not in here and "more" not in here
    assert f"only on the branch lighter] {SQLITE}" in there and POSTGRES not in there
    old = next(fact for fact in offline.list() if fact.text == POSTGRES)
    assert "when the branch lighter is merged" in run("why", old.id).output


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash", "rebase"])
def test_the_merge_carries_the_change_out(offline, main, worktree, how, deleted):
    if how != "--ff-only":
        commit(main, "other.py")
    run("work")
    assert POSTGRES in offline.briefing(main)
    git(main, *(["cherry-pick"] if how == "rebase" else ["merge", how, "--no-edit"]), "lighter")
    if how == "--squash":
        git(main, "commit", "-m", "A lighter database")
    if deleted:
        git(main, "worktree", "remove", worktree)
        git(main, "branch", "-D", "lighter")
    run("work")
    assert texts(offline.list()) == [SQLITE]
    assert f"] {SQLITE}" in offline.briefing(main) and "branch" not in offline.briefing(main)


def test_a_session_after_the_merge_has_the_worker_see_it(offline, main, worktree):
    git(main, "merge", "lighter")
    hook("SessionStart", main, say(main, "hello"))
    eventually(lambda: SQLITE in offline.briefing(main))


@pytest.mark.parametrize("merged", [False, True])
def test_a_branch_that_had_no_commit_yet_waits_too(offline, main, home, merged):
    git(main, "worktree", "add", "-b", "lighter", home / "tree")
    offline.ingest(say(main, POSTGRES, days_ago=2), say(home / "tree", SQLITE))
    commit(main, "other.py")
    run("work")
    commit(home / "tree", "db.py")
    if merged:
        git(main, "merge", "--no-edit", "lighter")
    git(main, "worktree", "remove", home / "tree")
    git(main, "branch", "-D", "lighter")
    run("work")
    assert (POSTGRES in offline.briefing(main)) is not merged


def test_an_abandoned_branch_leaves_only_a_suggestion(offline, main, worktree, monkeypatch):
    git(main, "worktree", "remove", worktree)
    git(main, "branch", "-D", "lighter")
    run("work")
    assert not offline.list(suggested=True) and "SQLite" not in offline.briefing(main)
    monkeypatch.setattr(ask_repo, "_DAYS_TO_PULL_A_MERGE", 0)
    run("work")
    assert texts(offline.list()) == [POSTGRES] and texts(offline.list(suggested=True)) == [SQLITE]


def test_restore_calls_a_waiting_change_off(offline, main, worktree):
    run("restore", next(fact.id for fact in offline.list() if fact.text == POSTGRES))
    git(main, "merge", "lighter")
    run("work")
    assert texts(offline.list()) == [POSTGRES]


def test_a_dismissed_change_hides_nothing_on_its_branch(offline, worktree):
    run("dismiss", next(fact.id for fact in offline.list() if fact.text == SQLITE))
    assert POSTGRES in offline.briefing(worktree)


def test_what_the_person_prefers_changes_at_once_on_any_branch(offline, main, worktree):
    offline.ingest(say(main, "I prefer tabs over spaces.", days_ago=1))
    offline.ingest(say(worktree, "I prefer spaces over tabs."))
    assert "tabs over" not in offline.briefing(main) and "spaces over" in offline.briefing(main)


def test_remember_on_a_branch_says_what_waits(offline, main, worktree):
    old = offline.remember("We deploy to Heroku.", "project", project=main)
    said = run("remember", "We moved from Heroku to Fly.", "--project", worktree)
    assert f"#{old.id} holds elsewhere until lighter is merged" in said.stderr


@pytest.fixture
def submodule(offline, main, home):
    commit(repository(home / "library"), "lib.py")
    git(main, "-c", "protocol.file.allow=always", "submodule", "add", home / "library", "api/lib")
    offline.remember("Releases are cut from the harbour branch.", project=main)
    offline.remember(VITEST, project=main / "web")
    offline.remember("The library keeps a stable ABI.", project=main / "api" / "lib")
    return main / "api" / "lib"


def test_a_submodule_has_its_superprojects_facts_but_not_the_reverse(
    offline, context, main, submodule
):
    inner = told(offline, submodule)
    assert "harbour" in inner and "stable ABI" in inner and "vitest" not in inner
    assert "ABI" not in told(offline, main)
    offline.ingest(say(main, "Why is the harbour build red?"))
    assert [hit.kind for hit in offline.recall("harbour", project=submodule)] == ["fact"]
    prompt = "which branch are releases cut from, harbour?"
    assert "harbour" in search.for_prompt(context, prompt, str(submodule), ())[0]


def test_a_repository_that_merely_lies_inside_has_none_of_them(offline, main, submodule):
    assert told(offline, repository(main / "vendored")) == ""


def test_an_excluded_superproject_gives_none_wherever_it_goes(offline, main, submodule, home):
    run("exclude", main)
    moved = main.rename(home / "elsewhere") / "api" / "lib"
    assert "harbour" not in hook("SessionStart", moved)
    assert "harbour" not in run("briefing", "--project", moved).output


def test_a_second_change_on_the_branch_waits_in_the_firsts_place(offline, main, worktree):
    offline.ingest(say(worktree, second := "We moved from SQLite to MySQL."))
    assert POSTGRES in offline.briefing(main) and "MySQL" not in offline.briefing(main)
    assert second in offline.briefing(worktree) and "Postgres" not in offline.briefing(worktree)
    git(main, "merge", "lighter")
    run("work")
    assert texts(offline.list()) == [second]


def test_the_same_change_on_a_second_branch_waits_for_either(offline, main, worktree, home):
    git(worktree, "worktree", "add", "-b", "stacked", home / "second")
    offline.ingest(say(home / "second", SQLITE))
    assert "SQLite" not in offline.briefing(main)
    assert all(POSTGRES not in offline.briefing(tree) for tree in (worktree, home / "second"))
    git(main, "merge", "stacked")
    run("work")
    assert texts(offline.list()) == [SQLITE] and SQLITE in offline.briefing(main)


@pytest.mark.parametrize(
    ("known", "said"),
    [
        ("We deploy to Heroku.", "I migrated the deploy from Heroku to Fly."),
        ("Always run tests with jest.", "Switched from jest to vitest."),
    ],
)
def test_a_change_that_was_made_waits_whoever_made_it(offline, main, worktree, known, said):
    offline.remember(known, project=main)
    offline.remember(said, project=worktree)
    assert known in offline.briefing(main) and known not in offline.briefing(worktree)


def test_a_packages_exception_waits_for_its_branch_too(offline, main, worktree):
    offline.remember(jest := "We always use jest for tests.", project=main)
    offline.remember("In this package we switched from jest to vitest.", project=worktree / "web")

    def has_jest(top):
        return [jest in offline.briefing(top / part) for part in ("web", "api")]

    assert (has_jest(main), has_jest(worktree)) == ([True, True], [False, True])
    git(main, "merge", "lighter")
    run("work")
    assert has_jest(main) == [False, True]


def test_a_worktree_on_no_branch_waits_too(offline, main, home):
    git(main, "worktree", "add", "--detach", home / "tree")
    commit(home / "tree", "db.py")
    offline.ingest(say(main, POSTGRES, days_ago=2), say(home / "tree", SQLITE))
    assert "SQLite" not in told(offline, main) and POSTGRES not in told(offline, home / "tree")


def test_a_change_follows_its_branchs_new_name(offline, main, worktree):
    git(worktree, "branch", "-m", "feat/db")
    run("work")
    assert f"only on the branch feat/db] {SQLITE}" in offline.briefing(worktree)


@pytest.mark.parametrize("in_worktree", [False, True])
def test_a_squash_is_seen_though_commits_came_after_the_last_turn(offline, main, home, in_worktree):
    offline.remember(POSTGRES, project=main)
    if in_worktree:
        git(main, "worktree", "add", "-b", "lighter", tree := home / "tree")
        commit(tree, "db.py")
    else:
        git(tree := main, "checkout", "-b", "lighter")
    offline.remember(SQLITE, project=tree)
    run("work")
    commit(tree, "later.py")
    git(main, *(["worktree", "remove", tree] if in_worktree else ["checkout", "main"]))
    git(main, "merge", "--squash", "lighter")
    git(main, "commit", "-m", "A lighter database")
    git(main, "branch", "-D", "lighter")
    run("work")
    assert texts(offline.list()) == [SQLITE]


def test_claudes_change_waits_on_a_branch_made_during_the_turn(offline, context, main):
    old = offline.remember("Production is on Heroku.", project=main)
    hook("SessionStart", main)
    git(main, "checkout", "-b", "render")
    hook("PreToolUse", main, tool_name="mcp__abhimem__remember", tool_input={})
    context.hooked_folder = str(main)
    given = ("Production is on Render.", "project", "claude", str(main), None, old)
    assert remember.for_claude(context, *given).value.only_on == "render"


@pytest.mark.parametrize(
    "said",
    [
        "We switched from vitest to jest in the api package.",
        "In @acme/api we switched from vitest to jest.",
        "The api package switched from vitest to jest.",
    ],
)
def test_a_package_that_is_named_from_the_top_retires_nothing_beside_it(offline, main, said):
    offline.remember(VITEST, project=main / "web")
    offline.ingest(say(main, said))
    assert VITEST in offline.briefing(main / "web")


def test_a_renamed_package_is_not_left_without_its_facts(offline, main):
    fact = offline.remember(VITEST, project=main / "web")
    git(main, "mv", "web", "site")
    run("work")
    assert f"missing from the repo: web/] {VITEST}" in told(offline, main / "site")
    run("move", fact.id, "--project", main / "site")
    assert f"in site/] {VITEST}" in told(offline, main) and not told(offline, main / "api")


def test_what_a_submodule_replaces_still_holds_in_its_superproject(
    offline, context, main, submodule
):
    old = next(fact for fact in offline.list() if "harbour" in fact.text)
    remember.for_claude(context, "We tag main.", "project", "claude", str(submodule), None, old)
    assert "harbour" in told(offline, main) and "harbour" not in told(offline, submodule)


def test_a_doubt_that_is_raised_on_a_branch_waits_for_the_merge(offline, main, home):
    git(main, "worktree", "add", "-b", "lighter", home / "tree")
    commit(home / "tree", "db.py")
    offline.ingest(say(main, POSTGRES, days_ago=2), say(home / "tree", "we ripped postgres out"))
    assert "(Later" in told(offline, home / "tree") and "(Later" not in told(offline, main)
    git(main, "merge", "lighter")
    run("work")
    assert "(Later" in told(offline, main)


@pytest.mark.parametrize("case", ["deleted unread", "clone of one branch", "git fails"])
def test_a_branch_that_git_cant_tell_of_is_not_merged(offline, main, home, tmp_path, case):
    offline.ingest(say(main, POSTGRES, days_ago=2))
    git(main, "worktree", "add", "-b", "lighter", folder := home / "tree")
    commit(folder, "db.py")
    if case == "deleted unread":
        git(main, "worktree", "remove", folder)
        git(folder := main, "branch", "-D", "lighter")
    elif case == "clone of one branch":
        git(home, "clone", "--depth=1", "-b", "lighter", f"file://{main}", folder := home / "clone")
        git(folder, "remote", "set-url", "origin", "git@github.com:acme/shop.git")
    else:
        (stub := tmp_path / "bin" / "git").write_text("#!/bin/sh\nexit 1\n")
        stub.chmod(0o755)
        assert "xcode-select" in next(c.detail for c in doctor.examine() if c.name == "git")
    path = say(folder, f"Remember: {SQLITE}")
    path.write_text(path.read_text().replace("{", '{"gitBranch": "lighter", ', 1))
    offline.ingest(path)
    assert set(texts(offline.list())) == {POSTGRES, SQLITE}
    assert POSTGRES in offline.briefing(main) and "SQLite" not in offline.briefing(main)
