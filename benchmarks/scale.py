"""A year's memory against a tenth of it: what a change costs, and how long a writer waits.

python -m benchmarks.scale [changes] [sync] [backlog] [paste] [--smoke]

It needs no Ollama: a stand-in server answers at once, with vectors of nomic's size.
"""

import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from abhimem import Memory
from abhimem.briefing import briefing
from abhimem.capture import queue, sources
from abhimem.core.database import Database
from abhimem.core.ollama import Ollama
from abhimem.core.records import Learning, Tally
from abhimem.facts import change, facts
from abhimem.install import service, status
from abhimem.integrations import backup
from abhimem.learn import catch_up
from abhimem.learn.catch_up import Run
from abhimem.sync.exchange import Sync
from abhimem.text import examples
from benchmarks import common
from benchmarks.common import SCRATCH, seconds
from tests.fake_ollama import FakeOllama

FACTS, PROJECTS, MESSAGES = 10_000, 300, 50_000
SHARE_EVERYWHERE = 0.05
VECTOR_SIZE = 768
ROUNDS = 25
SENTENCES = [text for _, text in examples.labelled()]
_PASTE = """
import sys, time
from pathlib import Path
from abhimem import Memory
started = time.perf_counter()
with Memory(sys.argv[1]) as memory:
    memory.ingest(sys.argv[2])
peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(f"{time.perf_counter() - started:.1f} s, peak {int(peak) / 1000:.0f} MB", end="")
"""


def vector(text: str) -> np.ndarray:
    found = np.random.default_rng(zlib.crc32(text.encode())).standard_normal(VECTOR_SIZE, "f4")
    return found / np.linalg.norm(found)


def name(chance: random.Random) -> str:
    return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aiou") for _ in range(4))


def folder(number: int) -> Path:
    (path := SCRATCH / "projects" / f"p{number}").mkdir(parents=True, exist_ok=True)
    return path


def export(share: float, seed: int, *, messages: bool) -> Path:
    """Each fact is a bundled sentence about a made-up name, so that no two are the same."""
    chance, path = random.Random(seed), SCRATCH / f"export-{seed}.jsonl"
    places = [str(folder(number)) for number in range(max(2, int(PROJECTS * share)))]
    now = int(time.time() * 1000)

    def rows() -> Iterator[dict[str, Any]]:
        yield {"type": "abhimem", "version": 2}
        for place in places:
            yield {"type": "folder", "path": place, "project": place, "stamp": ""}
        for number in range(1, int(FACTS * share) + 1):
            key, at = f"{seed}-{number}", now - chance.randrange(30_000_000_000)
            place = None if chance.random() < SHARE_EVERYWHERE else chance.choice(places)
            text = f"For {name(chance)} {name(chance)}: {chance.choice(SENTENCES)}"
            said = {"key": key, "said_at": at, "origin": "user"}
            flags = dict.fromkeys(("pinned", "edited", "moved", "reviewed", "changed_at"), 0)
            fact = {"type": "fact", "id": number, "text": text, "project": place, "affirmed_at": at}
            yield (
                fact | said | flags | {"source": "manual", "status": "live", "category": "project"}
            )
            yield {"type": "witness", "fact": key, **said}
        for number in range(int(MESSAGES * share) if messages else 0):
            text, session = ". ".join(chance.sample(SENTENCES, 4)), number // 50
            said = {"key": f"m{number}", "said_at": now - 500_000 * number, "text": text}
            place = {"project": places[session % len(places)], "session": f"s{session}"}
            role = "assistant" if number % 2 else "user"
            flags = dict.fromkeys(("changed_at", "learning", "ruled"), 0)
            message = {"type": "message", "id": FACTS + 1 + number, "source": "made-up"}
            yield message | said | place | flags | {"role": role}
        yield {"type": "end"}

    path.write_text("".join(json.dumps(row) + "\n" for row in rows()))
    return path


def filled(share: float, ollama: FakeOllama) -> Memory:
    (vault := SCRATCH / f"vault-{share}").mkdir()
    memory = common.new_memory(ollama_host=ollama.host, vault=str(vault))
    backup.import_file(memory._context, export(share, 0, messages=True))
    with mock.patch.object(
        Ollama, "embed", lambda _, __, texts, **___: np.array([*map(vector, texts)])
    ):
        catch_up.work(memory._context)
    return memory


@contextlib.contextmanager
def writer_beside(memory: Memory, what: str) -> Iterator[None]:
    """Another connection asks for the write lock, over and over."""
    waits, done = [0.0], threading.Event()

    def write() -> None:
        with contextlib.closing(Database(memory._context.profile)) as db:
            while not done.wait(0.05):
                waits.append(seconds(partial(db.set, "benchmark", len(waits))))

    (other := threading.Thread(target=write)).start()
    started = time.perf_counter()
    try:
        yield
    finally:
        done.set()
        other.join()
    print(
        f"{what}: {time.perf_counter() - started:.1f} s; a writer waited at most {max(waits):.2f} s"
    )


def command(memory: Memory, *words: object) -> None:
    environment = os.environ | memory._context.settings.environment()
    given = [sys.executable, "-m", "abhimem", *map(str, words)]
    subprocess.run(given, env=environment, check=True, capture_output=True)


def compare(what: str, memories: list[Memory], action: Callable[[Memory], object]) -> None:
    """In turns, so that a busy moment slows both. The first rounds warm up."""
    rounds = [[seconds(partial(action, one)) for one in memories] for _ in range(ROUNDS + 3)]
    few, many = np.median(rounds[3:], axis=0)
    print(f"{what}: {many * 1000:.1f} ms, {many / few:.2f} x that at a tenth ({few * 1000:.1f} ms)")


def changes(scale: float, ollama: FakeOllama) -> None:
    memories, chance = [filled(scale / 10, ollama), filled(scale, ollama)], random.Random(1)
    year = memories[1]
    counts = status.summary(year._context)
    print(f"{counts['facts']:,} live facts, {counts['messages']:,} messages")

    def sentence() -> str:
        return f"In this repo we always run {name(chance)} before {name(chance)} builds."

    def tool(memory: Memory, **place: str) -> None:
        call = {"name": "remember", "arguments": {"text": sentence(), **place}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        if "Stored" not in str(service.ask_server(memory._context.settings, "/mcp", request)):
            sys.exit("The server's remember failed.")

    def turn(memory: Memory) -> None:
        """What the worker does between a Stop hook and the briefing, less its wait for quiet."""
        context, text = memory._context, sentence()
        path = common.transcript([("user", text), ("assistant", "Noted.")], cwd=str(folder(0)))
        queue.announce(context.profile, path.stem, str(path), str(folder(0)))
        run = Run(context, background=True)
        sources.live_sessions(context, run.tally)
        catch_up.work_through(run)
        if text not in str(briefing.shortlist(context.profile, str(folder(0)))):
            sys.exit("The turn's fact is not in the briefing.")

    compare(
        "remember, in Python", memories, lambda one: one.remember(sentence(), project=folder(1))
    )
    compare("A turn's way to the briefing", memories, turn)
    with common.served(memories[0]), common.served(year):
        time.sleep(3)
        compare("remember, in the server", memories, partial(tool, cwd=str(folder(1))))
        compare("  and for everywhere", memories, tool)
    with writer_beside(year, "forget a fact"):
        command(year, "forget", year.list()[0].id)
    with writer_beside(year, "forget a project"):
        command(year, "forget", "--project", folder(1))
    with writer_beside(year, f"import {int(FACTS * scale):,} more facts"):
        command(year, "import", export(scale, 1, messages=False))
    year._context.db.set("redacted", 0)
    with (Path(year._context.settings.file)).open("a") as file:
        file.write("archive_days = 150\n")
    with writer_beside(year, "redact again, and expire half of the archive"):
        os.environ["ABHIMEM_EMBED_MODEL"] = "none"
        command(year, "work")
    with writer_beside(year, "drop all vectors"):
        command(year, "work", "--reembed")
    del os.environ["ABHIMEM_EMBED_MODEL"]


def imports(scale: float, _: FakeOllama) -> None:
    """Each into a memory that already holds as many."""
    took = []
    for share in (scale / 10, scale):
        with common.new_memory(**common.NO_MODELS) as memory:
            command(memory, "import", export(share, 0, messages=False))
            more, started = export(share, 1, messages=False), time.perf_counter()
            command(memory, "import", more)
            took.append(time.perf_counter() - started)
    tenth, whole = took
    print(f"Import {int(FACTS * scale):,} facts: {whole:.1f} s, {whole / tenth:.1f} x a tenth")


def sync(scale: float, ollama: FakeOllama) -> None:
    """Two machines at each size, with their conversations. One fact is edited on the first."""
    chance, senders, receivers, folders = random.Random(2), [], [], {}

    def exchange(memory: Memory) -> None:
        if warnings := Sync(memory._context, str(folders[memory])).run().warnings:
            sys.exit(warnings[0])

    def sizes(memory: Memory) -> set[tuple[Path, int, int]]:
        found = ((file, file.stat()) for file in folders[memory].rglob("*.jsonl"))
        return {(file, stat.st_mtime_ns, stat.st_size) for file, stat in found}

    for share in (scale / 10, scale):
        (carried := SCRATCH / f"carried-{share}").mkdir()
        pair = [common.new_memory(embed_model="none", sync_conversations=True) for _ in "ab"]
        folders |= dict.fromkeys(pair, carried)
        backup.import_file(pair[0]._context, export(share, 0, messages=True))
        sent, taken = (seconds(partial(exchange, one)) for one in pair)
        total = sum(size for *_, size in sizes(pair[0])) / 2e6
        print(f"The first sync: {sent:.1f} s to send {total:.0f} MB, {taken:.1f} s to take it in")
        senders.append(pair[0])
        receivers.append(pair[1])
    rounds, written = [], []
    for _ in range(ROUNDS + 3):
        rounds.append(times := [])
        for sender, receiver in zip(senders, receivers, strict=True):
            fact, before = chance.choice(sender.list(limit=200)), sizes(sender)
            change.edit(sender._context, fact.id, text := f"{fact.text} {name(chance)}.")
            times += [seconds(partial(exchange, one)) for one in (sender, receiver)]
            if not facts.with_text(receiver._context.db, text):
                sys.exit("The edit did not arrive.")
            written.append(sum(size for *_, size in sizes(sender) - before))
    times = np.median(rounds[3:], axis=0) * 1000
    for what, few, many in zip(("Sending", "Taking in"), times[:2], times[2:], strict=True):
        print(
            f"{what} one change: {many:.0f} ms, {many / few:.2f} x that at a tenth ({few:.0f} ms)"
        )
    print(f"Both machines together rewrote at most {max(written) / 1000:.0f} kB for it")


def backlog(scale: float, ollama: FakeOllama) -> None:
    costs = []
    for count in (int(2000 * scale), int(20_000 * scale)):
        with common.new_memory(ollama_host=ollama.host, embed_model="none") as memory:
            turns = [(role, "ok") for _ in range(count) for role in ("user", "assistant")]
            context, tally = memory._context, Tally()
            sources.read_given(
                context, [common.transcript(turns)], Learning.BACKLOG, tally, catch_up.no_progress
            )
            times: list[float] = []

            def note(*_: object) -> None:
                times.append(time.perf_counter())  # noqa: B023
                if len(times) > 500 * scale:  # noqa: B023
                    raise KeyboardInterrupt

            with contextlib.suppress(KeyboardInterrupt):
                catch_up.work(context, progress=note)
        costs.append(statistics.median(np.diff(times)))
    few, many = costs
    print(
        f"A turn with {count:,} waiting: {many * 1000:.2f} ms, {many / few:.2f} x that with a tenth"
    )


def paste(scale: float, _: FakeOllama) -> None:
    chance = random.Random(2)
    levels = ["INFO request served"] * 19 + ["WARN token expired for the session"]
    lines = (
        f"2026-03-01T10:{n % 60:02}:00Z {chance.choice(levels)}"
        f" id={chance.getrandbits(32):x} in {n % 97} ms."
        for n in range(int(480_000 * scale))
    )
    text = "Why does this fail?\n" + "\n".join(lines)
    with common.new_memory(**common.NO_MODELS) as memory:
        given = [memory._context.settings.home, common.transcript([("user", text)])]
        with writer_beside(memory, " with its start"):
            print(f"A pasted log of {len(text) / 1e6:.0f} MB: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", _PASTE, *given], check=True)


def main() -> None:
    parts = {part.__name__: part for part in (changes, imports, sync, backlog, paste)}
    parser = common.arguments(__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    options = parser.parse_args()
    ollama = FakeOllama()
    ollama.vector = lambda text: vector(text).tolist()
    for part in options.parts:
        parts[part](0.02 if options.smoke else 1, ollama)


if __name__ == "__main__":
    main()
