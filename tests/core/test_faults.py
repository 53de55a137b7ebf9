"""Nothing is lost, doubled or left running: under kills, crowds, a full disk and a bad Ollama."""

import contextlib
import os
import random
import resource
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from abhimem.capture import queue
from abhimem.core import config, failures, files, logs, paths, processes
from abhimem.core.ollama import Ollama
from abhimem.core.records import MAX_FACT_CHARS
from abhimem.install import service, status
from abhimem.learn import catch_up
from abhimem.learn.catch_up import Run
from tests.helpers import (
    ABHIMEM,
    PNPM,
    eventually,
    files_holding,
    hook,
    memory_folder,
    opened,
    run,
    say,
    texts,
    worker_is_done,
)


def assert_archived_once(memory, said):
    assert Counter(texts(memory.list(kind="message", limit=0))) == Counter(said)
    assert opened().db.value("PRAGMA integrity_check") == "ok"
    for index in ("fact_words", "message_words"):
        opened().db.run(f"INSERT INTO {index} ({index}, rank) VALUES ('integrity-check', 1)")


def test_killing_the_worker_or_the_server_loses_and_doubles_nothing(
    memory, context, serve, shop, scale
):
    chance, said = random.Random(8), []
    path, rounds = say(shop), 5 if scale == 1 else 100
    for number in range(rounds):
        turns = [f"reply {number}.{n}" if n else PNPM for n in range(600)]
        turns[2::2] = [f"ok {number}.{n}" for n in range(299)]
        said += turns
        say(shop, *turns, path=path)
        if number % 5 == 4:
            queue.announce(paths.home(), path.stem, str(path), str(shop))
            server = serve()
            time.sleep(chance.random())
            server.stop()
        else:
            hook("Stop", shop, path)
            victim = eventually(lambda: processes.holder(paths.home(), "worker"))
            # Mostly while it archives, and sometimes later, while it learns and embeds.
            time.sleep(chance.uniform(0.1, 0.6) + 2.6 * (number % 5 == 2))
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
            eventually(lambda: processes.holder(paths.home(), "worker") != victim)  # noqa: B023
    catch_up.work(context)
    assert_archived_once(memory, said)
    assert [(fact.text, fact.repeats) for fact in memory.list()] == [(PNPM, rounds - 1)]


def test_twenty_sessions_stop_at_once_beside_tool_calls_and_an_ingest(memory, context, serve, shop):
    server = serve()
    said = [[f"ok {n}", f"reply {n}"] for n in range(20)]
    files = [say(shop, *turns) for turns in said]
    with ThreadPoolExecutor(41) as pool:
        jobs = [pool.submit(hook, "Stop", shop, file) for file in files]
        jobs += [pool.submit(server.call, "remember", text=f"alpha{n} beta{n}") for n in range(20)]
        jobs += [pool.submit(subprocess.run, [*ABHIMEM, "ingest"], check=True, capture_output=True)]
        for job in jobs:
            job.result()
    catch_up.work(context)
    assert_archived_once(memory, [text for turns in said for text in turns])
    assert len(memory.list()) == 20


def test_a_full_disk_is_told_of_and_loses_nothing(offline, shop):
    def fill():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    said = [f"ok {n} {'x' * 500}" for n in range(3000)]
    path = say(shop, *said)
    done = subprocess.run(
        [*ABHIMEM, "ingest", path], preexec_fn=fill, capture_output=True, text=True
    )
    assert done.returncode == 1 and "disk space" in done.stderr and "Traceback" not in done.stderr
    offline.ingest(path, extract=False)
    assert_archived_once(offline, said)


def test_one_bad_job_blocks_no_other(offline, context, home, shop):
    os.mkfifo(home / "pipe")
    (home / "junk").write_text("junk\n" * 9)
    for path in (say(shop, "kept"), home / "deleted", home / "pipe", home, home / "junk"):
        queue.announce(paths.home(), path.name, str(path), str(shop))
    files.write(paths.spool(paths.home(), "sessions", "broken"), "{")
    catch_up.work(context)
    assert texts(offline.list(kind="message")) == ["kept"]
    assert "capture" in status.summary(context)["problems"]


@pytest.mark.parametrize(
    "fault", ["hang", "nonsense", "no model", 500, 503, "short", "zeros", "NaN"]
)
def test_ollama_may_do_anything(memory, context, ollama, shop, monkeypatch, fault):
    if fault == "hang":
        call = Ollama._call
        monkeypatch.setattr(
            Ollama, "_call", lambda self, model, _, ask: call(self, model, 0.3, ask)
        )
    memory.remember("Logs rotate weekly.")
    healthy = ollama.vector, ollama.models
    vectors = {"short": [1.0] * 3, "zeros": [0.0] * 256, "NaN": [float("nan")] * 256}
    if fault in vectors:
        ollama.vector = lambda _: vectors[fault]
    elif fault == "no model":
        ollama.models = set()
    else:
        ollama.fault = fault
    assert memory.remember("Deploys go out on Thursdays.").outcome == "stored"
    answer = run("recall", "deploys").stdout
    assert "Thursdays" in answer and "keywords alone" in answer
    memory.ingest(say(shop, PNPM))
    assert PNPM in texts(memory.list()) and status.summary(context)["backlog"]["to_embed"] == 3
    (ollama.vector, ollama.models), ollama.fault = healthy, None
    monkeypatch.undo()
    catch_up.work(context)
    assert (
        not any(status.summary(context)["backlog"].values())
        and not status.summary(context)["problems"]
    )
    assert all(hit.similarity for hit in memory.recall("deploys pnpm logs"))


def test_retries_back_off(memory, context, ollama, shop):
    ollama.fault, pauses = 503, []
    memory.ingest(say(shop, PNPM))
    for _ in range(3):
        trouble = failures.current(paths.home())["learning"]
        pauses.append(round(trouble["retry_at"] - trouble["at"]))
        catch_up.work(context)
    assert pauses == [10, 20, 40]
    ollama.requests.clear()
    catch_up.work_through(Run(context, background=True))
    assert not ollama.requests


def test_one_text_that_the_embedder_refuses_blocks_no_other(memory, ollama, shop):
    usual = ollama.vector
    ollama.vector = lambda text: None if "poison" in text else usual(text)
    memory.ingest(say(shop, "poison pill", "sugar pill"), extract=False)
    found = {hit.text: hit.similarity is not None for hit in memory.recall("pill")}
    assert found == {"poison pill": False, "sugar pill": True}


def test_nothing_piles_up(offline, context, home, shop, scale):
    def workers():
        listing = subprocess.check_output(["ps", "-axww", "-o", "args"], text=True)
        return sum("abhimem.worker" in line and str(home) in line for line in listing.splitlines())

    path, most = say(shop, "the private words of a session"), 0
    for number in range(100 * scale):
        hook("Stop", shop, path if number % 2 else home / f"{number}.jsonl")
        if number % 5 == 0:
            most = max(most, workers())
    eventually(lambda: worker_is_done() and not workers())
    assert most == 1 and len(offline.list(kind="message")) == 1
    for number in range(queue.SESSIONS_KEPT + 50):
        queue.announce(paths.home(), str(number), str(home / f"more-{number}"), "/")
    catch_up.work(context)
    assert len(queue.announced(paths.home())) == queue.SESSIONS_KEPT
    (handoff,) = (home / ".abhimem" / "handoffs").iterdir()
    holders = set(files_holding(home / ".abhimem", "private words")) - {handoff.name}
    assert holders in ({"memory.db"}, {"memory.db-wal"})


def test_a_worker_does_not_keep_a_dead_servers_lock(offline, home):
    files.write_json(paths.spool(paths.home(), "backfill.json"), {"paths": [str(home)]})
    processes.start(paths.home(), "server")
    eventually(lambda: processes.holder(paths.home(), "worker"))
    os.kill(processes.holder(paths.home(), "server"), signal.SIGKILL)
    worker = processes.holder(paths.home(), "worker")
    os.kill(worker, signal.SIGSTOP)
    try:
        assert eventually(lambda: processes.holder(paths.home(), "server") is None, 10)
    finally:
        os.kill(worker, signal.SIGCONT)
        service.end(home / ".abhimem", "worker")


def test_logs_are_capped_and_hold_no_text(home, serve):
    server = serve()
    server.call("remember", text="quokka", limit="quokka", fails=True)
    with contextlib.suppress(httpx.HTTPError):
        server.http.post("/hook/prompt", json={"quokka": 1, "profile": "."}, headers=server.auth)
    logs.start(home / ".abhimem", "worker")
    try:
        for _ in range(20_000):
            logs.log.error(logs.describe(ValueError("quokka")))
    finally:
        logs.log.handlers.pop().close()
    sizes = [path.stat().st_size for path in home.glob(".abhimem/logs/worker*")]
    assert len(sizes) == 2 and max(sizes) <= logs.MAX_BYTES
    assert not files_holding(home / ".abhimem", "quokka")


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('port = "high"', "port must be a whole number from 1 to 65535"),
        ("dedupe_threshold = 92", "dedupe_threshold must be a number from 0 to 1"),
        ("keep_corrections = 7", "keep_corrections must be true or false"),
        ("sources = 3", "sources must be a list of paths"),
        ("embed_modle = 'x'", "Did you mean embed_model?"),
        ("budget = ", "line 1"),
    ],
)
def test_a_bad_setting_names_the_file_the_key_and_what_is_accepted(home, line, told):
    files.write(home / ".abhimem" / "config.toml", line + "\n")
    message = run("status", code=1).stderr
    assert "config.toml" in message and told in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8"])
def test_a_flag_beats_the_environment_which_beats_the_file_however_it_is_saved(home, encoding):
    text = "# café\r\nbudget = 100\r\nbriefing_chars = 700\r\nport = 1\r\n"
    files.write(home / ".abhimem" / "config.toml", text.encode(encoding))
    os.environ["ABHIMEM_BUDGET"] = "200"
    settings = config.load(port=3)
    assert (settings.briefing_chars, settings.budget, settings.port) == (700, 200, 3)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_settings_that_are_not_utf_8_are_refused_with_the_remedy(encoding):
    files.write(memory_folder() / "config.toml", "# café\n".encode(encoding))
    assert "Save it as UTF-8" in run("status", code=1).stderr


@pytest.mark.parametrize(
    ("arguments", "code", "told"),
    [
        (["remember", ""], 1, "empty"),
        (["remember", "x" * (MAX_FACT_CHARS + 1)], 1, "The most is 20,000"),
        (["remember", "x", "--category", "odd"], 1, "preference, task"),
        (["remember", "x", "--project", "typo"], 1, "neither a folder"),
        (["why", "9" * 30], 1, "no memory"),
        (["pin", "abc"], 2, "not an id"),
        (["move", "1"], 2, "--everywhere"),
        (["list", "--limit", "-1"], 2, "--limit"),
        (["ingest", "/no/such/file"], 1, "does not exist"),
        (["import", "/no/such/file"], 1, "No such file"),
        (["export", "/no/such/folder/file"], 1, "no folder"),
        (["sessions", "\udcff"], 1, "no session"),
        (["list", "--category", "\udcff"], 1, "not a category"),
        (["forget", "--project", "/no/such"], 1, "Nothing is stored"),
        (["ui"], 1, "not running"),
    ],
    ids=range(15),
)
def test_an_ordinary_mistake_gets_a_message(arguments, code, told):
    assert told in run(*arguments, code=code).stderr
