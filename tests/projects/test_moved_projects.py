"""A project's memory follows its folder, and goes to no other."""

import json
import os
import shutil

import pytest

from abhimem.core import vectors
from abhimem.core.records import Ending
from abhimem.facts import endings
from abhimem.projects import folders, projects
from tests.helpers import (
    PNPM,
    git,
    hook,
    killed_at,
    repository,
    run,
    run_json,
    say,
)

BILLING = "Priya owns billing."
pytestmark = pytest.mark.usefixtures("offline")


@pytest.fixture
def births(home):
    if not projects.birth(str(home)):
        pytest.skip("this disk can't tell one folder from the next with its inode")


def plain(folder):
    folder.mkdir(parents=True)
    return folder


def told(folder):
    return hook("SessionStart", folder)


def session(folder, text="hello"):
    """As it is in use: announced by the hook, and read by the worker."""
    hook("SessionStart", folder, path := say(folder, text))
    run("work")
    return path


def listed(folder, *flags):
    return sorted(one["text"] for one in run_json("list", "--project", folder, *flags))


def projects_stored():
    return {one["project"] for one in run_json("list", "--kind", "all", "--limit", 0)}


@pytest.fixture(params=["repository", "folder"])
def make(request):
    if request.param == "repository":
        return repository
    request.getfixturevalue("births")
    return plain


def test_the_memory_follows_a_move_and_a_move_back(home):
    session(app := repository(home / "app"), PNPM)
    for name in ("renamed", "again", "app"):
        app = app.rename(home / name)
        assert "pnpm" in told(app) and listed(app) == [PNPM]
        session(app)
        assert projects_stored() == {str(app)} and "pnpm" in told(app)


def test_what_was_said_at_the_old_path_and_is_read_late_follows_too(home):
    announced = session(app := repository(home / "app"))
    moved = app.rename(home / "moved")
    session(moved)
    say(app, PNPM, path=announced)
    run("work")
    run("ingest", say(app, "never announced"))
    assert projects_stored() == {str(moved)} and "pnpm" in told(moved)


def test_the_memory_follows_a_folder_and_remote_that_are_renamed_together(home, shop):
    session(shop, PNPM)
    store = shop.rename(home / "store")
    git(store, "remote", "set-url", "origin", "git@github.com:acme/store")
    assert "pnpm" in told(store)
    session(store)
    assert projects_stored() == {"github.com/acme/store"} and "pnpm" in told(store)


def test_a_moved_clone_with_a_new_remote_takes_nothing_from_the_others(home, shop):
    session(shop, PNPM)
    session(copy := shutil.copytree(shop, home / "copy"))
    git(copy := copy.rename(home / "new"), "remote", "set-url", "origin", "git@host.com:a/new")
    assert told(copy) == ""
    session(copy)
    assert listed(shop) == [PNPM] and not listed(copy)


def test_a_copy_is_no_move_even_once_the_original_is_gone(home, make):
    session(app := make(home / "app"), PNPM)
    copy = shutil.copytree(app, home / "copy")
    assert told(copy) == ""
    shutil.rmtree(app)
    assert told(copy) == "" and not listed(copy)


def test_the_same_name_or_a_reused_inode_gets_nothing(home, make):
    session(app := make(home / "app"), PNPM)
    shutil.rmtree(app)
    assert told(make(home / "next")) == told(make(home / "other" / "app")) == ""


@pytest.mark.parametrize("first", ["newcomer", "moved"])
def test_a_new_repository_at_the_old_path_gets_nothing(home, births, first):
    session(app := repository(home / "app"), PNPM)
    moved = app.rename(home / "moved")
    repository(app)
    for folder in (app, moved) if first == "newcomer" else (moved, app):
        assert told(app) == "" and "pnpm" in told(moved)
        session(folder)
    run("remember", BILLING, "--project", app)
    assert (listed(app), listed(moved)) == ([BILLING], [PNPM])
    assert "Priya" in told(app) and "Priya" not in told(moved)


def test_two_that_swap_their_paths_keep_their_own(home, births):
    one, two = repository(home / "one"), repository(home / "two")
    session(one, PNPM)
    run("remember", BILLING, "--project", two)
    aside = one.rename(home / "aside")
    two.rename(one)
    aside.rename(two)
    for folder in (one, two, one):
        assert "pnpm" not in told(one) and "Priya" in told(one) and "pnpm" in told(two)
        session(folder)
    assert (listed(one), listed(two)) == ([BILLING], [PNPM])


def test_one_that_is_restored_or_gets_git_afresh_keeps_its_memory(home, make):
    session(app := make(home / "app"), PNPM)
    backup = shutil.copytree(app, home / "backup")
    shutil.rmtree(app)
    backup.rename(app)
    assert "pnpm" in told(app)
    session(app)
    shutil.rmtree(app / ".git", ignore_errors=True)
    assert "pnpm" in told(repository(app))


def test_an_old_path_that_cannot_be_read_is_not_gone(home, monkeypatch):
    session(app := repository(home / "closed" / "app"), PNPM)
    moved, real = app.rename(home / "moved"), os.stat

    def stat(path, **options):
        if str(path).startswith(str(app)):
            raise PermissionError(13, "Permission denied")
        return real(path, **options)

    monkeypatch.setattr(os, "stat", stat)
    run("remember", BILLING, "--project", moved)
    assert projects_stored() == {str(app)} and listed(moved) == [PNPM, BILLING]


@pytest.mark.parametrize("named", ["clients", "clients/app"])
def test_an_excluded_project_stays_out_when_it_is_moved(home, make, named):
    session(app := make(home / "clients" / "app"), PNPM)
    run("remember", "I prefer short answers.")
    run("exclude", home / named)
    moved = app.rename(home / "moved")
    assert told(moved) == told(plain(moved / "part")) == ""
    run("exclude", moved, "--undo")
    assert "short answers" in told(moved)


def test_a_forgotten_project_stays_forgotten_after_a_move(home):
    session(app := repository(home / "app"))
    unread = say(app, PNPM, days_ago=1)
    run("forget", "--project", app)
    session(app.rename(home / "moved"), "new words")
    run("ingest", unread)
    assert listed(home / "moved", "--kind", "all") == ["new words"]


def test_git_init_in_a_parent_keeps_the_facts_of_each_folder(offline, home):
    web, api = plain(home / "all" / "web"), plain(home / "all" / "api")
    session(web, PNPM)
    run("remember", BILLING, "--project", api)
    root = repository(home / "all")
    assert "pnpm" in told(web) and "Priya" not in told(web) and "Priya" in told(plain(api / "src"))
    assert "## In 'web'" in told(root) and "pnpm" in told(root) and "Priya" in told(root)
    session(web)
    assert {fact.text: fact.folder for fact in offline.list()} == {PNPM: "web", BILLING: "api"}
    assert projects_stored() == {str(root)} and "pnpm" in told(web)
    assert "pnpm" in told(root) and "Priya" in told(root)


def test_a_command_at_a_new_root_sees_its_folders_but_no_excluded_one(home):
    for name, text in (("web", PNPM), ("private", BILLING)):
        run("remember", text, "--project", plain(home / "all" / name))
    run("exclude", home / "all" / "private")
    assert "Priya" not in told(root := repository(home / "all")) and "pnpm" in told(root)
    assert listed(root) == [PNPM]


def test_a_folder_with_no_git_is_known_by_its_path_until_one_command_moves_it(home):
    session(notes := plain(home / "notes"), PNPM)
    moved = notes.rename(home / "moved")
    assert told(moved) == ""
    run("move", "--from", notes, "--project", moved)
    assert "pnpm" in told(moved) and projects_stored() == {str(moved)}


def test_a_clone_with_a_folder_of_the_same_name_gets_nothing(home, births):
    session(plain(home / "all" / "web"), PNPM)
    shutil.rmtree(home / "all")
    web = plain(repository(home / "all", "git@host.com:a/other") / "web")
    assert told(web) == "" and not listed(web)


@pytest.mark.parametrize("top", [".", "code"])
def test_git_init_in_the_home_or_over_many_repositories_mixes_nothing(home, top):
    notes, diary = plain(home / "code" / "notes"), plain(home / "code" / "diary")
    inner = [notes, diary, repository(home / "code" / "a"), repository(home / "code" / "b")]
    for folder in inner:
        run("remember", f"The mascot is {folder.name}-bird.", "--project", folder)
    session(repository(home / top))
    for folder in inner:
        session(folder)
        assert told(folder).count("-bird") == 1 and f"{folder.name}-bird" in told(folder)
    assert told(home / top) == ""


def test_one_command_moves_a_whole_project(offline, context, home, shop, blog):
    old = plain(home / "old")
    run("ingest", say(old, "hello"))
    owner = offline.remember(BILLING, project=old)
    for folder in (shop, old, blog):
        offline.remember(PNPM, project=folder)
    for fact in offline.list(project=old):
        run("pin", fact.id)
    offline.remember("Deploys go out on Thursdays.", project=shop)
    offline.remember("deploys go out on thursdays", project=old)
    db = context.db
    endings.add(db, Ending("k", owner.id, None, "rule", None, None, str(old), 1, None, "b", None))
    shutil.rmtree(old)
    moved = run_json("move", "--from", old, "--project", shop)
    assert (moved["facts"], moved["messages"], moved["repeats"]) == (3, 1, 2)
    assert listed(shop) == ["Deploys go out on Thursdays.", PNPM, BILLING]
    assert [one.pinned for one in offline.list(project=shop) if one.text == PNPM] == [True]
    assert "Priya" in told(shop) and listed(blog) == [PNPM]
    assert len(endings.waiting(db, "github.com/acme/shop")) == 1
    run("ingest", say(old, "read late"))
    assert listed(shop, "--kind", "message") == ["hello", "read late"]
    assert "Nothing was left" in run("move", "--from", old, "--project", shop).stdout
    assert "by now" in run("move", "--from", old, "--project", blog, code=1).stderr


@pytest.mark.parametrize("step", [(vectors, "rescope"), (folders, "keep_forgotten")])
def test_a_move_that_was_cut_short_is_finished_by_the_same(offline, shop, blog, step, monkeypatch):
    offline.remember(PNPM, project=blog)
    command = "move", "--from", "https://github.com/other/blog.git", "--project", shop
    with killed_at(monkeypatch, *step):
        run(*command)
    run(*command)
    assert listed(shop) == listed(blog) == [PNPM] and "pnpm" in told(blog)


def test_a_move_that_is_in_doubt_moves_nothing(offline, home, shop, blog):
    offline.remember(PNPM, project=plain(shop / "web"))
    run("exclude", private := plain(home / "private"))
    for old, new, cause in (
        (home / "shpo", blog, "No project is known as"),
        (shop / "typo", blog, "No project is known as"),
        (shop / "web", blog, "only a part of github.com/acme/shop"),
        ("github.com/acme/shpo", blog, "Did you mean github.com/acme/shop?"),
        (shop, home / "blgo", "There is no folder"),
        (shop, "example.com/not/cloned", "No known folder has the remote"),
        (shop, private, "is excluded"),
    ):
        assert cause in run("move", "--from", old, "--project", new, code=1).stderr
    for flags in ([], [1, "--from", shop, "--project", blog], ["--from", shop, "--everywhere"]):
        run("move", *flags, code=2)
    assert projects_stored() == {"github.com/acme/shop"}


def test_a_synced_folder_is_briefed_under_another_home_and_back(home, make, machines):
    there, file = make(machines("laptop") / "Sync" / "app"), home / "export.jsonl"
    run("remember", PNPM, "--project", there)
    run("export", file)
    here = shutil.copytree(there, machines("desktop") / "Sync" / "app")
    for text in (PNPM, BILLING):
        run("remember", text, "--project", here)
    assert str(here) in run("import", file).stderr
    assert listed(here) == [PNPM, BILLING] and projects_stored() == {str(here)}
    run("export", file := home / "back.jsonl")
    machines("laptop")
    run("import", file)
    assert listed(there) == [PNPM, BILLING] and projects_stored() == {str(there)}
    assert "Priya" in told(there)


def test_an_export_that_does_not_name_its_home_is_placed_too(home, machines):
    run("remember", PNPM, "--project", "/Users/nobody-here/Sync/app")
    header, *rest = run("export").stdout.splitlines()
    older = [json.dumps(json.loads(header) | {"home": None}), *rest]
    (file := home / "export.jsonl").write_text("\n".join(older))
    here = machines("desktop") / "Sync" / "app"
    assert "move --from /Users/nobody-here/Sync/app" in run("import", file).stderr
    plain(here)
    run("import", file)
    assert "pnpm" in told(here)


def test_an_import_gives_nothing_to_what_only_has_the_same_path(home, machines):
    laptop, file = machines("laptop"), home / "export.jsonl"
    theirs = [repository(laptop / "app"), *(plain(laptop / name) for name in ("shop", "private"))]
    for folder in theirs:
        run("remember", f"The mascot is {folder.name}-bird.", "--project", folder)
    run("export", file)
    desktop = machines("desktop")
    app, _ = repository(desktop / "app"), repository(desktop / "shop", "git@host.com:a/shop")
    run("exclude", plain(desktop / "private"))
    assert "move --from" in run("import", file).stderr
    assert projects_stored() == set(map(str, theirs))
    run("move", "--from", theirs[0], "--project", app)
    machines("laptop")
    run("remember", BILLING, "--project", theirs[0])
    run("export", file := home / "later.jsonl")
    machines("desktop")
    run("import", file)
    assert listed(app) == [BILLING, "The mascot is app-bird."]
