"""What the benchmarks share. Importing this moves the process into a throwaway home."""

import argparse
import atexit
import contextlib
import itertools
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from abhimem import Memory
from abhimem.core import config
from abhimem.core.records import Result, T
from abhimem.install import service

DATA = Path(__file__).with_name("data")
SCRATCH = Path(tempfile.mkdtemp(prefix="abhimem-bench-")).resolve()
NO_MODELS = {"extract_model": "none", "embed_model": "none"}
_OLLAMA = os.environ.get("OLLAMA_HOST", "127.0.0.1:11434")
_homes = itertools.count()

atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
_path = os.environ.get("PATH", os.defpath)
os.environ.clear()
os.environ.update(PATH=_path, HOME=str(SCRATCH))


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--ollama-host", default=_OLLAMA)
    parser.add_argument("--extract-model", default="llama3.2:3b")
    parser.add_argument("--embed-model", default="nomic-embed-text")
    parser.add_argument("--smoke", action="store_true", help="a few cases, to see that it runs")
    return parser


def models(options: argparse.Namespace) -> dict[str, str]:
    return {key: getattr(options, key) for key in ("ollama_host", "extract_model", "embed_model")}


def new_memory(**settings: Any) -> Memory:
    """An empty memory. Its settings are saved, so that hooks and a server find them too."""
    home = SCRATCH / f"memory-{next(_homes)}"
    home.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        settings["port"] = spare.getsockname()[1]
    (home / "config.toml").write_text(config.rewritten(home, settings))
    return Memory(home)


def ingest(memory: Memory, *sources: Path, extract: bool = True) -> None:
    """A figure must not pass for a model's when the fallback gave it."""
    tally = memory.ingest(*sources, extract=extract)
    if tally.problems or tally.warnings:
        sys.exit("\n".join(tally.problems + tally.warnings))


def whole(result: Result[T]) -> T:
    if result.warnings:
        sys.exit("\n".join(result.warnings))
    return result.value


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line]


def transcript(
    turns: Iterable[tuple[str, str]],
    start: datetime | None = None,
    folder: Path | None = None,
    cwd: str = "/home/dev/shop",
) -> Path:
    """Write (role, text) turns as one Claude Code session."""
    session, start = str(uuid.uuid4()), start or datetime.now(UTC) - timedelta(hours=1)
    path = (folder or SCRATCH) / f"{session}.jsonl"
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as file:
        for number, (role, text) in enumerate(turns):
            row = {
                "type": role,
                "message": {"role": role, "content": text},
                "cwd": cwd,
            }
            at = (start + timedelta(seconds=number)).isoformat()
            row |= {"uuid": f"{session}-{number}", "sessionId": session, "timestamp": at}
            print(json.dumps(row), file=file)
    return path


def seconds(action: Callable[[], object], runs: int = 1, pause: float = 0) -> float:
    """The median time of `runs` runs."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
        time.sleep(pause)
    return statistics.median(times)


@contextlib.contextmanager
def served(memory: Memory) -> Iterator[subprocess.Popen[bytes]]:
    environment = {**os.environ, **memory._context.settings.environment()}
    command = [sys.executable, "-m", "abhimem", "serve"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while not service.is_ours(memory._context.settings):
                if server.poll() is not None:
                    sys.exit("The server did not start.")
                time.sleep(0.2)
            yield server
        finally:
            server.terminate()


def megabytes(process: int, field: str) -> float:
    """One of Linux's figures for a process's memory, such as VmRSS or RssAnon."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6
