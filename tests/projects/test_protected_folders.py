"""Folders that refuse this process, or keep it waiting, as a Mac's do to a service."""

import builtins
import errno
import io
import os
import shutil
import threading
from pathlib import Path

import pytest

from abhimem.capture import queue
from abhimem.core import config, failures, outside, paths
from abhimem.facts import listing
from abhimem.install import service, status
from abhimem.integrations import obsidian, obsidian_inbox
from abhimem.learn import catch_up
from abhimem.recall import search
from tests.helpers import (
    PNPM,
    auto_note,
    eventually,
    git,
    hook,
    repository,
    run,
    run_json,
    say,
    texts,
)

SHOP = "github.com/acme/shop"


@pytest.fixture(params=["refuses", "blocks"])
def protect(request, monkeypatch):
    """Closes a folder to this process. Hooks, as a terminal's children, still get in."""
    closed, answered, calls = [], threading.Event(), []
    monkeypatch.setattr(outside, "SECONDS", 0.3)
    monkeypatch.setattr(obsidian, "_SEARCH_SECONDS", 0.3)
    monkeypatch.setattr(obsidian_inbox, "_SECONDS_TO_LIST", 0.3)

    def guarded(real, *, lists):
        def call(path=".", *arguments, **options):
            name = str(path) + ("/" if lists else "")
            if any(name.startswith(f"{folder}/") for folder in closed):
                calls.append(name)
                if request.param == "blocks":
                    assert threading.current_thread() is not threading.main_thread(), name
                    answered.wait()
                raise PermissionError(errno.EPERM, "Operation not permitted", str(path))
            return real(path, *arguments, **options)

        return call

    for module, name in ((os, "stat"), (os, "lstat"), (io, "open"), (builtins, "open")):
        monkeypatch.setattr(module, name, guarded(getattr(module, name), lists=False))
    for name in ("scandir", "open"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name), lists=True))

    def close(folder):
        closed[:] = [folder] if folder else []
        if not folder:
            answered.set()
            for thread in outside._stuck.values():
                thread.join()
        return calls

    yield close
    close(None)


def test_the_service_goes_by_what_the_hook_saw_and_never_looks(
    offline, context, home, blog, protect
):
    shop = repository(home / "Documents" / "shop", f"https://{SHOP}")
    run("exclude", blog)
    hook("SessionStart", shop, say(shop, PNPM))
    auto_note(shop, "tools", "The pnpm store is cached in CI.")
    os.environ[outside.UNDER_LAUNCHD] = "1"
    calls = protect(shop)
    run("work")
    catch_up.work_through(catch_up.Run(context, background=True))
    assert [(fact.text, fact.project) for fact in offline.list()] == [(PNPM, SHOP)]
    listing.look_for_clashes(context, None)
    assert list(listing.briefing_standing(context, offline.list(), None).values()) == ["briefed"]
    assert "cached" in search.notes(context, "pnpm", shop)[0].text and not calls


def test_a_closed_repository_is_not_taken_for_one_without_an_origin(offline, shop, protect):
    offline.remember(PNPM, project=shop)
    protect(shop)
    offline.remember("Priya owns billing.", project=shop)
    assert [fact.project for fact in offline.list()] == [SHOP, SHOP]


def test_a_session_in_an_unknown_closed_folder_waits_and_stops_no_other(
    offline, shop, blog, protect
):
    say(shop, "closed"), say(blog, "open")
    protect(shop)
    assert "Files & Folders" in run("ingest", code=1).stderr
    assert texts(offline.list(kind="message")) == ["open"]
    protect(None)
    offline.ingest()
    assert offline.list(kind="message", project=shop)[0].project == SHOP


def test_a_closed_vault_is_told_of_and_holds_up_no_fact(vault, offline, protect):
    fact = offline.remember(PNPM)
    protect(vault)
    assert "Files & Folders" in run("remember", "Priya owns billing.").stderr
    assert "Files & Folders" in run("obsidian", "import", code=1).stderr
    assert "may still hold the words" in run("forget", fact.id).stderr
    assert {"vault", "inbox"} <= run_json("status")["problems"].keys()
    assert str(vault) in status.closed_places(config.load())[0]
    protect(None)
    run("forget", fact.id)
    written = (vault / "Claude Memory.md").read_text()
    assert "Priya" in written and "pnpm" not in written


def test_a_pipe_that_blocks_the_server_holds_no_lock_and_doctor_names_it(
    vault, offline, serve, home, shop
):
    """A real call that never returns: nobody writes to these pipes."""
    (shop / ".git" / "config").unlink()
    for pipe in (shop / ".git" / "config", vault / "Claude Memory.md", home / "source"):
        os.mkfifo(pipe)
    queue.announce(paths.home(), "s", str(say(shop, "hello")), str(shop))
    os.environ["ABHIMEM_SOURCES"] = str(home / "source")
    server = serve()
    assert "Stored" in server.call("remember", text=PNPM)
    assert (
        "does not answer"
        in service.ask_server(server.settings, "/hook/access", {})[1]["problems"][0]
    )
    eventually(lambda: {"capture", "vault"} <= failures.current(paths.home()).keys())


def test_a_note_that_is_only_in_icloud_is_not_opened(vault, offline, monkeypatch):
    (note := vault / "Memory Inbox" / "a.md").write_text("Logs rotate weekly.")
    real = Path.stat

    class Dataless:
        st_flags = 0x40000000

        def __init__(self, found):
            self.found = found

        def __getattr__(self, name):
            return getattr(self.found, name)

    monkeypatch.setattr(Path, "stat", lambda path, **how: Dataless(real(path, **how)))
    assert "iCloud placeholder" in run("obsidian", "import", code=1).stderr and note.exists()


def test_a_copy_with_a_new_remote_stays_apart_from_a_closed_original(offline, home, shop, protect):
    copy = shutil.copytree(shop, home / "copy")
    offline.ingest(say(shop, "hello"))
    offline.ingest(say(copy, "hello"))
    git(copy, "remote", "set-url", "origin", "git@host.com:client/new")
    hook("SessionStart", copy, say(copy, PNPM))
    protect(shop)
    run("work")
    assert offline.list()[0].project == "host.com/client/new"
