"""Asking the running server, and running the real hook, from outside."""

import http.client
import json
import os
import socket
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from abhimem.capture import queue
from abhimem.core import processes
from abhimem.core.errors import AbhimemError
from abhimem.core.settings import Settings


def ask(settings: Settings, path: str, body: object = None) -> tuple[int, Any]:
    """The status and the JSON reply. Status 0: nothing that speaks HTTP and JSON is there."""
    connection = http.client.HTTPConnection(*settings.address, timeout=3)
    try:
        if body is None:
            connection.request("GET", path)
        else:
            headers = {"Authorization": f"Bearer {settings.bearer()}"}
            headers |= {"Content-Type": "application/json"}
            headers |= {"Accept": "application/json, text/event-stream"}
            connection.request("POST", path, json.dumps(body), headers)
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read(1 << 20)) if reply.status == 200 else None
    except (OSError, ValueError, http.client.HTTPException):
        return 0, None
    finally:
        connection.close()


def is_abhimem(settings: Settings) -> bool:
    reply = ask(settings, "/health")[1]
    return isinstance(reply, dict) and reply.get("service") == "abhimem"


def is_ours(settings: Settings) -> bool:
    """The token is sent only once the other side has said that it is abhimem."""
    return is_abhimem(settings) and ask(settings, "/hook/ticket", {})[0] == 200


def is_taken(settings: Settings) -> bool:
    try:
        socket.create_connection(settings.address, 1).close()
    except OSError:
        return False
    return True


def sign_in_url(settings: Settings) -> str:
    status, reply = ask(settings, "/hook/ticket", {}) if is_abhimem(settings) else (0, {})
    if status != 200:
        cause = "refuses this memory's token" if status else "is not running"
        raise AbhimemError(
            f"The server at {settings.url} {cause}. Start it with `abhimem"
            " install` or `abhimem serve`."
        )
    return f"{settings.url}/login?code={reply['code']}"


def run_hook(command: str, environment: Mapping[str, str], payload: Mapping[str, object]) -> str:
    """As Claude Code runs it, but with nothing inherited from a session that we may be in."""
    base = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(Path.home())}
    return subprocess.run(
        ["/bin/sh", "-c", command],
        input=json.dumps(payload),
        env=base | dict(environment),
        capture_output=True,
        text=True,
        timeout=20,
    ).stdout


def wait_for_worker(profile: Path, seconds: float) -> tuple[bool, bool]:
    """Whether the hook announced a session, and whether a worker then came and went."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < (seconds if queue.announced(profile) else 5):
        if (profile / "memory.db").exists() and processes.holder(profile, "worker") is None:
            return True, True
        if waited > 15 and not (profile / "memory.db").exists():
            break
        time.sleep(0.1)
    return bool(queue.announced(profile)), False
