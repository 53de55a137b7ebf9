"""Secrets reach no file and no model, forget means gone, and nothing phones home."""

import json
import os
import site
import sqlite3
import subprocess
import sys
import venv
from contextlib import closing

import numpy as np
import pytest

from abhimem import Memory
from abhimem.core import paths
from abhimem.core.errors import ModelUnavailable
from abhimem.core.ollama import Ollama
from abhimem.facts import browse, change, remember
from abhimem.integrations import backup, obsidian_inbox
from abhimem.learn import catch_up
from abhimem.privacy.redact import MARK
from abhimem.recall import search
from tests import fake_ollama
from tests.helpers import PNPM, files_holding, memory_folder, opened, run, say, texts

CORE = "zq7x4k9w2m8v5b3n"  # in pieces below, so that no scanner takes this file for a leak
WORDS = "Our zanzibar cluster always runs on quokka hardware."


def test_secrets_reach_no_file_and_no_model_by_any_way_in(
    vault, memory, context, ollama, home, shop
):
    text = f"We always deploy with care. DB_PASSWORD={CORE} <private>{CORE}</private>"
    memory.ingest(say(shop, text, text))
    change.edit(context, memory.remember(text, source=f"ghp_{CORE}").id, f"Now {text}")
    remember.for_claude(context, f"Also {text}", "general", "claude", None, None)
    remember.from_conversation(context, text, "conversation", None)
    memory.recall(text)
    search.for_prompt(context, text, "/", ())
    nested = f"<private>a <private>b</private>\n\n{CORE}</private>"
    (vault / "Memory Inbox" / "n.md").write_text(f"A note.\n\n{nested}")
    obsidian_inbox.from_inbox(context)
    (home / "e").write_text("".join(backup.export(context)).replace(f"={MARK}", f"={CORE}"))
    backup.import_file(opened(user_id="second"), home / "e")
    catch_up.work(context)
    assert not files_holding(home / ".abhimem", CORE) and CORE not in json.dumps(ollama.requests)
    assert CORE not in (vault / "Claude Memory.md").read_text()


def test_forget_leaves_no_bytes_in_any_file_of_ours(vault, memory, context, ollama, home, shop):
    ollama.vector = lambda text: fake_ollama.vector(text, 64)  # small enough to lie on one page
    path = say(
        shop, f"Fix the build. {WORDS}", "Done.", *(f"filler {n}" for n in range(300)), days_ago=1
    )
    memory.ingest(path)
    (fact,) = memory.list()
    change.edit(context, fact.id, "The zanzibar cluster is ours.")
    memory.remember(PNPM)
    catch_up.work(context)
    stored = context.db.value("SELECT vector FROM vectors WHERE record = ?", fact.id)
    traces = ["anzibar", "uokka", stored]
    assert all(files_holding(home / ".abhimem", trace) for trace in traces)
    assert memory.forget(fact.id).facts == 2
    for trace in traces:
        assert files_holding(home / ".abhimem", trace) == files_holding(vault, trace) == []
    assert memory.recall("build", kind="message")[0].text == "Fix the build. [forgotten]"
    memory.ingest(path.rename(home / "again.jsonl"), say(shop, WORDS, days_ago=3))
    assert texts(memory.list()) == [PNPM]
    memory.ingest(say(shop, WORDS))
    assert texts(memory.list()) == [WORDS, PNPM]


def test_forget_erases_the_signs_of_a_vector_too(memory, ollama, home):
    signs = np.random.default_rng(0).standard_normal(256)
    ollama.vector = lambda _: signs.tolist()
    fact, packed = memory.remember(WORDS), np.packbits(signs > 0).tobytes()
    assert files_holding(home / ".abhimem", packed)
    memory.forget(fact.id)
    assert not files_holding(home / ".abhimem", packed)


def test_forget_lists_what_still_holds_the_words_and_spares_other_facts(
    memory, context, home, shop
):
    memory.ingest(say(shop, f"{WORDS} {PNPM}", "Noted.", "Go on", f"As said: {WORDS.lower()}"))
    kept, fact = memory.list()
    assert "no memory #999" in run("forget", fact.id, 999, code=1).stderr
    (echo,) = memory.forget(fact.id).still_in
    assert echo.role == "assistant" and browse.why(context, kept.id).mentions[0].quote == PNPM
    memory.forget(echo.id)
    assert not files_holding(home / ".abhimem", "anzibar")


def test_a_reader_in_the_way_is_told_of_and_the_erasing_is_finished_later(offline, context, home):
    fact = offline.remember(WORDS)
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN');"
    script += "print(c.execute('SELECT count(*) FROM memories').fetchone(), flush=True); input()"
    command = [sys.executable, "-c", script, memory_folder() / "memory.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        assert "still in its log" in offline.forget(fact.id).warnings[0]
        reader.communicate(b"\n")
    catch_up.work(context)
    assert not files_holding(home / ".abhimem", "anzibar")


@pytest.mark.parametrize("what", ["session", "project"])
def test_a_session_or_a_project_can_be_forgotten(memory, home, shop, blog, what):
    path = say(shop, WORDS, "Zanzibar it is.", "I prefer short answers.", days_ago=1)
    memory.ingest(path, say(blog, PNPM))
    run("forget", f"--{what}", path.stem[:8] if what == "session" else shop)
    memory.ingest(
        say(shop, "zanzibar, written late", path=path.rename(home / path.name), days_ago=1)
    )
    assert texts(memory.list(kind="all")) == [PNPM, PNPM]
    assert not files_holding(home / ".abhimem", "anzibar")


@pytest.mark.parametrize(("days", "left"), [(0, 0), (30, 1)])
def test_conversations_expire_once_learned_and_facts_keep_their_quotes(
    ollama, home, shop, days, left
):
    with Memory(archive_days=days) as memory:
        say(shop, PNPM, "An aside on quokkas.", days_ago=40)
        say(shop, "hello")
        memory.ingest()
        assert len(memory.list(kind="message")) == left and memory.list()[0].quote == PNPM
    assert not files_holding(home / ".abhimem", "uokka")


def test_a_whole_run_connects_only_to_ollama_and_its_own_port(ollama, home, shop, tmp_path):
    """In a copy of our environment whose every Python, the worker too, logs its connections."""
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    log, events = (
        tmp_path / "connections",
        ("socket.connect", "socket.getaddrinfo", "socket.sendto"),
    )
    (packages / "watch.pth").write_text(
        f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n"
        f"import sys; sys.addaudithook(lambda e, a: e in {events} and print(sys.orig_argv[1:5],"
        f" '|', *(a[:2] if 'addr' in e else a[1][:2]), file=open({str(log)!r}, 'a'), flush=True))\n"
    )
    with closing(fake_ollama.FakeOllama()) as proxy:
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            os.environ[name] = os.environ[name.lower()] = f"http://{proxy.host}"
        say(shop, PNPM)
        for command in ("install", "work", "recall pnpm", "doctor", "ui --no-browser", "uninstall"):
            python = tmp_path / "env" / "bin" / "python"
            subprocess.run(
                [python, "-m", "abhimem", *command.split()], check=True, capture_output=True
            )
        assert not proxy.requests
    reached = {line.split("| ")[1] for line in log.read_text().splitlines()}
    assert reached == {f"127.0.0.1 {ollama.server_port}", f"127.0.0.1 {os.environ['ABHIMEM_PORT']}"}
    with closing(sqlite3.connect(os.path.join(paths.home(), "memory.db"))) as plain:
        assert plain.execute("SELECT count(embedding) FROM memories").fetchone() == (1,)


def test_doctor_warns_of_text_leaving_the_machine(monkeypatch):
    def never_asked(*_):
        raise ModelUnavailable("Not asked.")

    monkeypatch.setattr(Ollama, "_call", never_asked)
    os.environ.update(OLLAMA_HOST="gpu.invalid", ABHIMEM_EXTRACT_MODEL="gpt-oss:120b-cloud")
    assert run("doctor", code=1).stdout.count("sent off this machine") == 2
