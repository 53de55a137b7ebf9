"""One project's words never reach another unasked, and an excluded folder stays out."""

import html
import itertools
import os
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abhimem.briefing import briefing
from abhimem.core import files
from tests.helpers import (
    PNPM,
    git,
    hook,
    memory_folder,
    mounted,
    repository,
    run,
    run_json,
    say,
    texts,
)

# Each of a project's sentences holds its own word, which no other's way out may show.
SENTENCES = [
    "In this repo we always deploy with {}.",
    "Never deploy without {} checks.",
    "Our database is {}.",
    "The deploy failed on {} again, look into it",
    "We moved to MySQL for {}.",
]
_ways_in = st.sampled_from(["session", "moved session", "proposal", "remember", "claude", "talk"])


def test_no_way_out_shows_another_projects_words(memory, serve, home):
    server, cases = serve(), itertools.count()
    offered = {tool["name"] for tool in server.rpc("tools/list")["tools"]}
    memory.remember("We use Postgres.")

    @settings(max_examples=6)
    @given(st.lists(st.tuples(_ways_in, st.sampled_from(SENTENCES)), min_size=4, max_size=8))
    def holds(steps):
        number = next(cases)
        there, here = home / f"quokka{number}", home / f"wombat{number}"
        sessions = [say(here, "We deploy wombat on Fridays.", "Noted.", days_ago=1)]
        for folder in (there, here):
            folder.mkdir()
        for way, sentence in [("moved session", SENTENCES[0]), *steps]:
            text = sentence.format("quokka")
            if way == "remember":
                memory.remember(text, project=there)
            elif way == "claude":
                server.call("remember", text=text, cwd=there)
            elif way == "talk":
                server.call("extract_and_remember", conversation=f"User: {text}", cwd=there)
            else:
                sessions.append(
                    say(there, text, "Shall we always use quokka for this from now on?")
                )
                if way != "session":
                    later = datetime.now(UTC) + timedelta(seconds=1)
                    reply = "yes" if way == "proposal" else "Now deploy wombat."
                    say(here, reply, "Done.", path=sessions[-1], at=later)
        memory.ingest(*sessions)
        memory.remember("quokka: a shared phrase", project=there)
        shared = memory.remember("a shared phrase", project=here)

        asked, shown = "deploy database always", {}

        def call(tool, **arguments):
            result = server.rpc("tools/call", name=tool, arguments={"cwd": str(here), **arguments})
            shown[tool] = shown.get(tool, "") + result["content"][0]["text"]

        for tool in ("list_memories", "list_sessions", "review", "recall_previous_session"):
            call(tool)
        for tool in ("recall", "search_sessions"):
            call(tool, query=asked, limit=50)
        for path in sessions:
            call("get_session", session_id=path.stem)
            call("recall", query=asked, session_id=path.stem)
            call("recall_previous_session", current_session_id=path.stem)
        call("remember", text="We moved to MariaDB.")
        call("extract_and_remember", conversation="User: Never deploy without checks.")
        call("forget", memory_id=shared.id)
        assert offered - shown.keys() == {"sync_to_obsidian", "import_from_obsidian", "fit_context"}

        for event in ("SessionStart", "SubagentStart", "UserPromptSubmit"):
            shown[event] = hook(event, here, session=f"{event}{number}", prompt=asked)
        for command in (["list", "--history"], ["recall", asked], ["sessions"], ["briefing"]):
            shown[command[0] + " command"] = run(*command, "--project", here).stdout
        for view in (
            "browse?",
            "browse?kind=history",
            "browse?kind=message",
            "browse?q=deploy",
            "briefing?",
        ):
            page = server.http.get(f"/{view}&project={here}", headers=server.auth).text
            for link in re.findall(r'href="(/conversation[^"]*)"', page):
                page += server.http.get(html.unescape(link), headers=server.auth).text
            shown[view] = re.sub(r"<option.*", "", page)  # the menu of projects names them all
        folder = briefing.folder_of(memory_folder(), str(here))
        shown["files"] = "".join(file.read_text() for file in Path(folder).iterdir())

        assert not {way: text for way, text in shown.items() if "quokka" in text}
        assert all("wombat" in shown[way] for way in ("recall", "get_session", "SessionStart"))
        assert "quokka" in server.call(
            "get_session", session_id=sessions[1].stem, project="all", cwd=here
        )

    holds()


@pytest.mark.parametrize("keeps_times", [False, True])
@pytest.mark.parametrize("original", ["stays", "moves"])
def test_a_copy_with_a_new_remote_is_another_project(offline, home, shop, original, keeps_times):
    offline.remember(PNPM, project=shop)
    copier = shutil.copy2 if keeps_times else shutil.copy
    copy = shutil.copytree(shop, home / "copy", copy_function=copier)
    offline.ingest(say(copy, "hello"))
    if original == "moves":
        shop = shop.rename(home / "elsewhere")
    git(copy, "remote", "set-url", "origin", "git@host.com:client/new")
    assert hook("SessionStart", copy) == ""
    offline.remember("Deploys go out on Thursdays.", project=copy)
    assert texts(offline.list(project=copy)) == ["Deploys go out on Thursdays."]
    assert texts(offline.list(project=shop)) == [PNPM]


def test_a_project_whose_clones_all_get_the_new_remote_is_one_again(offline, home, shop):
    clone = repository(home / "clone", "git@github.com:acme/shop.git")
    for folder, text in ((shop, PNPM), (clone, "Priya owns billing.")):
        offline.remember(text, project=folder)
    for folder in (clone, shop):
        git(folder, "remote", "set-url", "origin", "git@github.com:acme/store")
        offline.ingest(say(folder, "hello"))
    assert {fact.project for fact in offline.list()} == {"github.com/acme/store"}


@pytest.mark.parametrize("named", ["itself", "its parent"])
def test_an_excluded_repository_stays_out_when_it_is_moved(offline, home, blog, named):
    offline.remember("I prefer short answers.")
    secret = repository(home / "clients" / "secret")
    run("exclude", secret if named == "itself" else secret.parent)
    moved = secret.rename(home / "renamed")
    path = say(moved, PNPM)
    assert hook("SessionStart", moved) == "" and hook("SessionStart", blog)
    run("ingest", path)
    assert not offline.list(kind="message")
    run("exclude", moved, "--undo")
    run("ingest", path)
    assert offline.list(kind="message")


def test_excluding_a_copy_or_a_subfolder_leaves_the_repository_in(offline, home, shop):
    offline.remember(PNPM, project=shop)
    (shop / "private").mkdir()
    for folder in (shutil.copytree(shop, home / "scratch"), shop / "private"):
        run("exclude", folder)
        assert hook("SessionStart", folder) == ""
    shutil.rmtree(home / "scratch")
    assert "pnpm" in hook("SessionStart", shop)


@pytest.mark.parametrize("spelling", ["CAFÉ", "cafe\u0301"])
def test_a_folder_is_the_same_in_another_case_or_unicode_form(offline, home, spelling):
    """A second mount stands in for a Mac's disk, where both names lead to one folder."""
    (folder := home / "café").mkdir()
    offline.remember(PNPM, project=folder)
    with mounted(home / spelling, "--bind", folder) as typed:
        assert "pnpm" in hook("SessionStart", typed)
        offline.remember("Priya owns billing.", project=typed)
        assert {fact.project for fact in offline.list()} == {str(folder)}
        run("exclude", folder)
        assert hook("SessionStart", typed) == ""
        assert not run_json("ingest", say(typed, "hello"))["messages"]


def test_no_tool_works_in_an_excluded_folder(vault, offline, serve, shop):
    fact, server = offline.remember(PNPM), serve()
    run("exclude", shop)
    for tool, arguments in (
        ("forget", {"memory_id": fact.id}),
        ("sync_to_obsidian", {}),
        ("import_from_obsidian", {}),
    ):
        told = hook("PreToolUse", shop, tool_name=f"mcp__abhimem__{tool}", tool_input=arguments)
        assert "turned abhimem off" in server.call(tool, fails=True, **told)
    assert offline.list()


def test_a_tool_is_told_its_folder_even_if_the_settings_are_broken(shop):
    files.write(memory_folder() / "config.toml", "budget = \n")
    told = hook("PreToolUse", shop, tool_name="mcp__abhimem__recall", tool_input={})
    assert told["cwd"] == str(shop)
    assert "config.toml can't be read" in hook("SessionStart", shop, notice=True)


def announced(folder, *turns, path=None):
    path = say(folder, *turns, path=path)
    hook("SessionStart", folder, path)
    run("work")
    return path


def test_what_a_hook_saw_before_a_new_remote_does_not_rejoin_the_projects(offline, home, shop):
    announced(shop, "hello")
    copy = shutil.copytree(shop, home / "copy")
    (copy / "web").mkdir()
    older = announced(copy, "hello")
    git(copy, "remote", "set-url", "origin", "git@host.com:client/new")
    announced(copy / "web", PNPM)
    say(copy, "read late", path=older)
    say(copy, "after a cd", path=announced(shop, "hello"))
    run("work")
    assert [fact.project for fact in offline.list()] == ["host.com/client/new"]


def test_a_later_clone_takes_the_memory_along_once_the_first_is_gone(offline, home, shop):
    git(shop, "commit", "--allow-empty", "-m", "first")
    os.utime(shop / ".git" / "description", (1e9, 1e9))
    offline.remember(PNPM, project=shop)
    git(home, "clone", shop, clone := home / "again")
    shutil.rmtree(shop)
    for remote in ("acme/shop", "acme/store"):
        git(clone, "remote", "set-url", "origin", f"git@github.com:{remote}")
        offline.ingest(say(clone, "hello"))
    assert "pnpm" in offline.briefing(clone)


def test_deep_copies_and_parts_of_a_repository_stay_out_when_moved(offline, home, shop):
    offline.remember("I prefer short answers.")
    deep = repository(home / "clients" / "a" / "b" / "c" / "deep")
    twin = shutil.copytree(deep, home / "clients" / "twin")
    (shop / "private").mkdir()
    for folder in (home / "clients", shop / "private"):
        run("exclude", folder)
    deep, twin, shop = (one.rename(home / f"moved-{one.name}") for one in (deep, twin, shop))
    assert not any(hook("SessionStart", one) for one in (deep, twin, shop / "private"))
    assert hook("SessionStart", shop)
