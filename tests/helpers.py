"""Acting as Claude Code and as a user would."""

import contextlib
import itertools
import json
import os
import re
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner

from abhimem.briefing import publish
from abhimem.capture import queue
from abhimem.cli import cli
from abhimem.core import config, paths, processes
from abhimem.core.records import Statement
from abhimem.facts import reconcile
from abhimem.install import claude_code, service

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
PNPM = "In this repo we use pnpm, never npm."
# Before a sentence, so that it is one among others, as in real prompts.
ERRANDS = "Rename the helper in the parser, then rerun the job and show me what it prints. " * 3
ABHIMEM = [sys.executable, "-m", "abhimem"]


def run(*arguments, code=0, input=None):
    result = CliRunner().invoke(cli, [str(one) for one in arguments], input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def memory_folder():
    return Path(paths.home())


OPENED = {}  # conftest.py closes them


def opened(home=None, **settings):
    """What a feature's own functions take, for the memory that these settings name."""
    if (key := repr((home, settings, sorted(os.environ.items())))) not in OPENED:
        OPENED[key] = publish.opened(home, **settings)
    return OPENED[key]


def texts(records):
    return [record.text for record in records]


def git(folder, *arguments):
    who = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    subprocess.run(["git", *who, "-C", folder, *arguments], check=True, capture_output=True)


def repository(folder, origin=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def commit(folder, name, content="x"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(content)
    git(folder, "add", "--all")
    git(folder, "commit", "-m", f"Change {name}")


def row(text, role="user", **more):
    return {
        "type": role,
        "message": {"role": role, "content": text},
        "uuid": str(uuid.uuid4()),
        **more,
    }


def say(folder, *turns, days_ago=0, at=None, path=None):
    """Write, or add to, a transcript in which the person and the assistant take turns."""
    projects = Path(paths.claude_folder(), "projects", "some-project")
    path = path or projects / f"{uuid.uuid4()}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    start = at or datetime.now(UTC) - timedelta(days_ago)
    with path.open("a") as file:
        for number, text in enumerate(turns):
            when = (start + timedelta(microseconds=1000 + number)).isoformat()
            place = {"sessionId": path.stem, "cwd": str(folder), "timestamp": when}
            print(json.dumps(row(text, ("user", "assistant")[number % 2], **place)), file=file)
    return path


def auto_note(folder, name, text, description="A note"):
    """One that Claude Code keeps in its own auto memory."""
    slug = re.sub("[^A-Za-z0-9]", "-", str(folder))
    file = Path(paths.claude_folder(), "projects", slug, "memory", f"{name}.md")
    file.parent.mkdir(parents=True, exist_ok=True)
    front = f"name: {name}\ndescription: {description}\nmetadata:\n  type: project"
    file.write_text(f"---\n{front}\n---\n\n{text}")
    return file


def hook(event, folder="/", transcript=None, *, raw=None, session="s1", notice=False, **payload):
    """Run the hook as installed. Returns what it tells the model, or its `notice` to the person."""
    payload |= {"session_id": transcript.stem if transcript else session, "cwd": str(folder)}
    payload |= {"transcript_path": str(transcript)} if transcript else {}
    done = subprocess.run(
        claude_code.command(Path(paths.home()), event),
        shell=True,
        input=json.dumps(payload).encode() if raw is None else raw,
        capture_output=True,
        timeout=10,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    if not done.stdout:
        return ""
    reply = json.loads(done.stdout)
    if notice:
        return reply.get("systemMessage", "")
    if not (output := reply.get("hookSpecificOutput")):
        return ""
    assert output["hookEventName"] == event
    return output.get("additionalContext") or output["updatedInput"]


def eventually(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def worker_is_done():
    return not queue.handed_over(paths.home()) and processes.holder(paths.home(), "worker") is None


def files_holding(folder, needle):
    """Read by another process: closing a database file here would drop this one's locks on it."""
    script = (
        "import sys, pathlib; needle = sys.stdin.buffer.read().lower()\n"
        "for p in pathlib.Path(sys.argv[1]).rglob('*'):\n"
        "    if p.is_file() and needle in p.read_bytes().lower(): print(p.name)"
    )
    data = needle.encode() if isinstance(needle, str) else needle
    found = subprocess.check_output([sys.executable, "-S", "-c", script, folder], input=data)
    return found.decode().splitlines()


@contextlib.contextmanager
def mounted(place, *how):
    """A real mount, where the test may make one."""
    place.mkdir(exist_ok=True)
    if (
        sys.platform != "linux"
        or subprocess.run(["mount", *how, place], capture_output=True).returncode
    ):
        pytest.skip("it needs the right to mount")
    try:
        yield place
    finally:
        subprocess.run(["umount", "--lazy", place], check=True)


class Killed(BaseException):
    pass


@contextlib.contextmanager
def killed_at(monkeypatch, owner, name, after=0):
    real, calls = getattr(owner, name), itertools.count()

    def dies(*arguments, **options):
        if next(calls) >= after:
            raise Killed
        return real(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, dies)
        yield


class Server:
    def __init__(self, *flags):
        self.settings = config.load()
        self.process = subprocess.Popen([*ABHIMEM, "serve", *flags], stderr=subprocess.DEVNULL)
        eventually(lambda: self.process.poll() is not None or service.is_abhimem(self.settings))
        assert self.process.poll() is None
        self.url = self.settings.url
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60, verify=False)
        self.auth = {"Authorization": f"Bearer {self.settings.bearer()}"}

    def rpc(self, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = self.auth | {"Accept": "application/json, text/event-stream"}
        return self.http.post("/mcp", json=request, headers=headers).json()["result"]

    def call(self, tool, *, fails=False, **arguments):
        plain = {name: os.fspath(v) if isinstance(v, Path) else v for name, v in arguments.items()}
        result = self.rpc("tools/call", name=tool, arguments=plain)
        assert result.get("isError", False) == fails, result
        return result["content"][0]["text"]

    def stop(self):
        self.http.close()
        self.process.kill()
        self.process.wait()


def suggest(memory, folder, *texts, days_ago=0, source="claude-code", confidence=0.11):
    """Suggestions with these very texts, whatever the classifier would make of them.

    The first is the likeliest.
    """
    memory.ingest(say(folder, " ".join(texts), days_ago=days_ago), extract=False)
    message = max(memory.list(kind="message", limit=0), key=lambda one: one.id)
    place = {"said_in": message.project, "session": message.session, "message": message.key}
    return [
        reconcile.file(
            opened().db,
            opened().settings,
            Statement(
                *(text, "project", message.project, "rules", source, message.said_at),
                **{"quote": text, "confidence": confidence - number / 10_000, **place},
            ),
        )
        for number, text in enumerate(texts)
    ]
