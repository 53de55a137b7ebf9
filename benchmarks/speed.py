"""Speed and memory, each beside a baseline from the same run. The memory figures need Linux.

python -m benchmarks.speed [hooks] [idle] [recall] [ingest] [page] [--peer PYTHON]
"""

import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import time
import venv
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

import httpx
import numpy as np

from abhimem import Memory
from abhimem.core import config, processes
from abhimem.core.ollama import Ollama
from abhimem.facts import browse
from abhimem.install import claude_code, service, status
from abhimem.integrations import backup
from abhimem.text import examples
from benchmarks import common
from benchmarks.common import SCRATCH, megabytes, seconds

SAMPLES = Path(__file__).parent.parent / "tests" / "data" / "transcripts"
SENTENCES = [text for _, text in examples.labelled()]
QUESTIONS = [text for label, text in examples.labelled() if label == "question"][:30]
_PEER = """
import json, statistics, sys, time
from llmslim.memory import Memory
sessions, questions = json.load(sys.stdin)
memory, times = Memory("peer.db"), []
for number, turns in enumerate(sessions):
    memory.add([{"role": r, "content": t} for r, t in turns], user_id="u", run_id=str(number))
for question in questions:
    started = time.perf_counter()
    memory.search(question, user_id="u")
    times.append(time.perf_counter() - started)
print(statistics.median(times))
"""
_INGEST = """
import sys, time
from pathlib import Path
from abhimem import Memory
started = time.perf_counter()
with Memory(sys.argv[1]) as memory:
    memory.ingest(sys.argv[2], extract=sys.argv[3] == "True")
peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(time.perf_counter() - started, int(peak) * 1024 / 1e6)
"""


@cache
def bare_python() -> float:
    return seconds(_start_python, 40)


def _start_python() -> None:
    """In an empty environment: a .pth file in ours could slow the baseline, and flatter us."""
    if not (SCRATCH / "bare").exists():
        venv.create(SCRATCH / "bare", symlinks=True)
    subprocess.run([SCRATCH / "bare" / "bin" / "python", "-c", "pass"], check=True)


def report(what: str, took: float, baseline: float, name: str = "python -c pass") -> None:
    print(
        f"{what}: {took * 1000:.1f} ms, {took / baseline:.2f} x {name} ({baseline * 1000:.1f} ms)"
    )


def against_python(what: str, action: Callable[[], object]) -> None:
    """In turns, since these times are too short to compare across a change of load."""
    times = [(seconds(action), seconds(_start_python)) for _ in range(60)]
    report(what, *map(statistics.median, zip(*times, strict=True)))


def run_hook(memory: Memory, event: str, **payload: str) -> str:
    command = claude_code.command(memory._context.settings.home, event)
    return service.run_hook(command, {}, {"session_id": str(random.random()), **payload})


def add_facts(memory: Memory, count: int) -> None:
    """Through an import, which is much quicker than remembering each."""
    export, chance = SCRATCH / "facts.jsonl", random.Random(count)
    shared = {"type": "fact", "source": "manual", "origin": "user", "status": "live"}
    shared |= dict.fromkeys(("pinned", "edited", "moved", "reviewed", "changed_at"), 0)
    rows: list[dict[str, Any]] = [{"type": "abhimem", "version": 1}]
    for number in range(1, count + 1):
        at = int(time.time() - chance.random() * 3e7) * 1000
        project = chance.choice([None, "/home/dev/shop", "/home/dev/blog"])
        text = f"{chance.choice(SENTENCES)} ({number})"
        fact = {"id": number, "key": f"k{number}", "text": text, "project": project}
        rows.append(shared | fact | {"category": "project", "said_at": at, "affirmed_at": at})
    export.write_text("".join(json.dumps(row) + "\n" for row in [*rows, {"type": "end"}]))
    backup.import_file(memory._context, export)


def conversations(messages: int) -> Iterator[list[tuple[str, str]]]:
    chance = random.Random(0)
    for _ in range(messages // 50):
        roles = ("user", "assistant") * 25
        yield [(role, ". ".join(chance.sample(SENTENCES, chance.randint(1, 4)))) for role in roles]


def add_messages(memory: Memory, count: int) -> None:
    folder = SCRATCH / f"sessions-{Path(memory._context.settings.home).name}"
    for number, turns in enumerate(conversations(count)):
        common.transcript(turns, datetime.now(UTC) - timedelta(hours=number + 1), folder)
    common.ingest(memory, folder, extract=False)


def made_up_vectors(size: int) -> Any:
    """In the embedder's place, where it would take hours and its time is left out anyway."""

    def embed(_: Ollama, model: str, texts: list[str], **__: Any) -> np.ndarray:
        seeds = (zlib.crc32(text.encode()) for text in texts)
        found = np.array(
            [np.random.default_rng(seed).standard_normal(size, "f4") for seed in seeds]
        )
        return found / np.linalg.norm(found, axis=1, keepdims=True)

    return mock.patch.object(Ollama, "embed", embed)


def real_transcripts(size: float, output_lines: int = 550) -> Path:
    """The client's own rows, over and over under new ids, with longer output from each tool."""
    path, copy = SCRATCH / f"real-{size}.jsonl", 0
    rows = [row for file in sorted(SAMPLES.glob("*.jsonl")) for row in common.read_lines(file)]
    for row in rows:
        if "toolUseResult" in row:
            row["message"]["content"][0]["content"] = (
                "tests/test_total.py::test_sum PASSED\n" * output_lines
            )
    with path.open("w") as file:
        while file.tell() < size * 1e6:
            copy += 1
            for row in rows:
                fresh = {key: f"{copy}-{row[key]}" for key in ("uuid", "sessionId") if key in row}
                print(json.dumps(row | fresh), file=file)
    return path


def guard_hook() -> None:
    with common.new_memory(**common.NO_MODELS) as memory:
        command = claude_code.command(memory._context.settings.home, "PreToolUse")

        def measure(what: str, call: str) -> None:
            payload = {"cwd": "/", "tool_name": "Bash", "tool_input": {"command": call}}
            against_python(f"Guard hook, {what}", partial(service.run_hook, command, {}, payload))

        measure("no guards", "git status")
        rules = [case["rule"] for case in common.read_lines(common.DATA / "guards-tuning.jsonl")]
        rules = (
            rules[:1]
            + [f"Never run `tool{chr(97 + n % 26)} job{n}`." for n in range(200)]
            + rules[1:]
        )
        for count in (1, 200):
            while len(browse.guards_in(memory._context, None)) < count:
                memory.remember(rules.pop(0 if count == 1 else -1))
            measure(f"{count} guards", "git status")
        measure("200 guards, a call that only mentions one", "git commit -m 'Drop npm install'")


def hooks(options: Any, scale: float) -> None:
    with common.new_memory(**common.NO_MODELS) as memory:
        add_facts(memory, int(5000 * scale))
        profile, empty = memory._context.settings.profile, SCRATCH / "empty.jsonl"
        empty.touch()
        # Holding the lock keeps a worker from competing with the next run for the cores.
        with processes.locked(profile, "worker"):
            for name, file in (("empty", empty), ("100 MB", real_transcripts(100 * scale))):
                stop = partial(run_hook, memory, "Stop", transcript_path=str(file), cwd="/")
                report(f"Stop hook, {name} transcript", seconds(stop, 30, 0.08), bare_python())
        add_messages(memory, 600)
        start = partial(run_hook, memory, "SessionStart", cwd="/home/dev/shop")
        if "This project" not in start() or "Last answer" not in start():
            sys.exit("SessionStart gave no briefing.")
        against_python("SessionStart hook, 5,000 facts and a handoff", start)
        (folder := SCRATCH / "instructed").mkdir()
        cases = common.read_lines(common.DATA / "instructions-holdout.jsonl")
        (folder / "CLAUDE.md").write_text("\n".join(one["file"] for one in cases), encoding="utf-8")
        memory.remember("Deploys go out on Thursdays.", project=folder)
        start = partial(run_hook, memory, "SessionStart", cwd=str(folder))
        against_python("SessionStart hook, with 300 lines of CLAUDE.md", start)
        service.end(profile, "worker")
    guard_hook()
    command = [str(Path(sys.executable).with_name("abhimem")), "--help"]
    usage = partial(subprocess.run, command, capture_output=True, check=True)
    report("abhimem --help", seconds(usage, 20), bare_python())


def idle(options: Any, scale: float) -> None:
    def cpu(process: int) -> float:
        ticks = Path(f"/proc/{process}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    with common.new_memory(**common.models(options)) as memory, common.served(memory) as server:
        memory.remember("Deploys go out on Thursdays.")
        time.sleep(15 * scale)
        run_hook(memory, "UserPromptSubmit", prompt="when do deploys go out?", cwd="/")
        before, span = cpu(server.pid), 60 * scale
        time.sleep(span)
        share = (cpu(server.pid) - before) / span
        print(f"Idle server: {megabytes(server.pid, 'VmRSS'):.0f} MB, {share:.2%} of a core")


def recall(options: Any, scale: float) -> None:
    host = config.load(ollama_host=options.ollama_host).ollama_host
    size = Ollama(host).embed(options.embed_model, ["size"], seconds=60).shape[1]
    settings, times = common.models(options) | {"extract_model": "none"}, []
    for count in (int(10_000 * scale), int(100_000 * scale)):
        with common.new_memory(**settings) as memory:
            with made_up_vectors(size):
                add_facts(memory, 200)
                add_messages(memory, count)
                asked = iter(QUESTIONS)
                search = partial(memory.recall, limit=10, project="/home/dev/shop")
                times.append(seconds(lambda: search(next(asked)), len(QUESTIONS)))  # noqa: B023
            report(f"Recall, {count:,} messages", times[-1], times[0], "that at the fewest")
            _through_the_server(memory, count)
    if options.peer:
        given = json.dumps([list(conversations(int(10_000 * scale))), QUESTIONS[:7]])
        took = subprocess.check_output(
            [options.peer, "-c", _PEER], input=given.encode(), cwd=SCRATCH
        )
        report("llmslim, at the fewest", float(took), times[0], "ours")


def _through_the_server(memory: Memory, count: int) -> None:
    with common.served(memory) as server:
        for question in QUESTIONS:
            call = {"name": "recall", "arguments": {"query": question}}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            if "hits shown" not in str(
                service.ask_server(memory._context.settings, "/mcp", request)
            ):
                sys.exit("The server's recall failed.")
        prompt = memory.list(limit=1, project="/")[0].text
        hook = partial(run_hook, memory, "UserPromptSubmit", prompt=prompt, cwd="/home/dev/shop")
        against_python(f"  prompt hook, {count:,} messages", hook)
        print(f"  it adds a fact: {bool(hook())}")
        print(f"  server: {megabytes(server.pid, 'RssAnon'):.0f} MB of anonymous memory")


def ingest(options: Any, scale: float) -> None:
    def parse(path: Path) -> None:
        with path.open("rb") as lines:
            for line in lines:
                json.loads(line)

    # A real turn leaves about 150 KB on disk. In the dense file it is 30 KB, and each holds a fact.
    for size, lines, extract in (
        (10, 7000, True),
        (100, 7000, True),
        (100, 550, False),
        (100, 550, True),
    ):
        path = real_transcripts(size * scale, lines)
        # The sample rows were written in print mode.
        with common.new_memory(**common.NO_MODELS, learn_from_scripts=True) as memory:
            given = map(str, (memory._context.settings.home, path, extract))
            took, peak = map(
                float, subprocess.check_output([sys.executable, "-c", _INGEST, *given]).split()
            )
            archived = status.summary(memory._context)["messages"]
        how = "with the classifier" if extract else "--no-extract"
        what = f"Ingest, {size * scale:g} MB, {archived:,} messages, {how}, peak {peak:.0f} MB"
        report(what, took, seconds(partial(parse, path), 3), "json.loads")


def cores(options: Any, scale: float) -> None:
    """CPU time against wall time, in an environment that sets no limit on threads."""
    with common.new_memory(**common.NO_MODELS) as memory:
        environment = {name: one for name, one in os.environ.items() if "THREADS" not in name}
        environment |= memory._context.settings.environment()
        command = [sys.executable, "-m", "abhimem", "ingest", str(real_transcripts(20 * scale))]
        before = os.times()
        subprocess.run(command, env=environment, capture_output=True, check=True)
        *_, user, system, wall = (now - then for now, then in zip(os.times(), before, strict=True))
        print(f"Ingest keeps {(user + system) / wall:.2f} cores busy")


def page(options: Any, scale: float) -> None:
    views = (
        "/",
        "/browse",
        "/browse?q=database+tests",
        "/browse?kind=message",
        "/briefing",
        "/status",
    )
    with contextlib.ExitStack() as stack:
        clients = []
        for count in (100, int(10_000 * scale)):
            memory = stack.enter_context(common.new_memory(**common.NO_MODELS))
            add_facts(memory, count)
            add_messages(memory, 500)
            stack.enter_context(common.served(memory))
            headers = {"Authorization": f"Bearer {memory._context.settings.bearer()}"}
            clients.append(
                stack.enter_context(
                    httpx.Client(base_url=memory._context.settings.url, headers=headers)
                )
            )
        time.sleep(3)
        for view in views:
            for client in clients:
                client.get(view).raise_for_status()
            # In turns, so that a busy moment slows both.
            rounds = [[seconds(partial(client.get, view)) for client in clients] for _ in range(40)]
            few, many = np.median(rounds, axis=0)
            report(f"Page {view}, {count:,} facts", many, few, "that at 100")


def main() -> None:
    parts: dict[str, Callable[[Any, float], None]] = {
        part.__name__: part for part in (hooks, idle, recall, ingest, cores, page)
    }
    parser = common.arguments(__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--peer", help="a Python that has llmslim 0.11.2")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options, 0.02 if options.smoke else 1)


if __name__ == "__main__":
    main()
