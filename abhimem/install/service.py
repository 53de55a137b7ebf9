"""Keeping the server running: by launchd, by systemd, or detached and restarted by a hook."""

import contextlib
import http.client
import json
import os
import plistlib
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from abhimem.capture import queue
from abhimem.core import files, paths, processes
from abhimem.core.errors import AbhimemError
from abhimem.core.settings import Settings

_LABEL, _UNIT = "dev.abhimem.server", "abhimem.service"
_ORIGINAL_LABEL = "com.abhiram.abhimem"
# After a bootout, launchd refuses the label for about five seconds, with one of these statuses.
_LABEL_IS_BUSY = (5, 37)
_RETRIES, _RETRY_SECONDS = 30, 0.5


def choose() -> str:
    if shutil.which("launchctl"):
        return "launchd"
    return "systemd" if _systemctl("show-environment") else "detached"


def definition(kind: str | None) -> Path | None:
    if kind == "systemd":
        folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(folder, "systemd", "user", _UNIT)
    return _agent(_LABEL) if kind == "launchd" else None


def content(kind: str, settings: Settings) -> bytes:
    command = processes.python_command("abhimem.server")
    environment = {"ABHIMEM_HOME": str(settings.home), "HOME": str(Path.home())}
    environment |= client_folders()
    if kind == "launchd":
        template = plistlib.loads(Path(paths.bundled("launchd", f"{_LABEL}.plist")).read_bytes())
        return plistlib.dumps(
            template | {"ProgramArguments": command, "EnvironmentVariables": environment}
        )
    unit = Path(paths.bundled("launchd", _UNIT)).read_text()
    return unit.format(
        command=" ".join(map(_quoted, command)).replace("$", "$$"),
        environment=" ".join(_quoted(f"{name}={value}") for name, value in environment.items()),
    ).encode()


def client_folders() -> dict[str, str]:
    """The variables that move the clients' files, which a service would not inherit."""
    folders = {"CLAUDE_CONFIG_DIR": paths.claude_folder(), "CODEX_HOME": paths.codex_folder()}
    return {name: folder for name, folder in folders.items() if os.environ.get(name)}


def start(kind: str, settings: Settings) -> str:
    """Returns the kind that took it: a service manager may refuse, as over ssh."""
    if file := definition(kind):
        files.write(file, content(kind, settings))
        if _bootstrap(file) if kind == "launchd" else _enable_unit():
            return kind
        files.remove(file)
    processes.start(settings.profile, "server")
    return "detached"


def restart_in_place(kind: str | None, settings: Settings) -> bool:
    """False unless it is a LaunchAgent that is loaded and unchanged, and so needs no bootout."""
    file = _agent(_LABEL)
    if kind != "launchd" or not file.exists() or file.read_bytes() != content(kind, settings):
        return False
    _launchctl("enable", _target())
    return _launchctl("kickstart", "-k", _target()) == 0


def program_stamp() -> str:
    """Changes when the package is installed anew, as by `uv tool upgrade`."""
    first = Path(paths.package(), "__init__.py")
    return f"{first} {first.stat().st_mtime_ns}"


def restart_after_upgrade(home: str, profile: str) -> None:
    """A server that outlives an upgrade misses modules that moved, and refuses new formats."""
    record = files.read_json(paths.install_record(home))
    kind = record.get("service")
    is_running = definition(kind) or processes.holder(profile, "server")
    if not is_running or record.get("program") == program_stamp():
        return
    # Noted first: systemd ends the server's workers too, and this may be one.
    files.write_json(paths.install_record(home), record | {"program": program_stamp()})
    if kind == "launchd":
        _launchctl("kickstart", "-k", _target())
    elif kind == "systemd":
        _systemctl("restart", "--no-block", _UNIT)
    else:
        end(profile, "server")
        # Whoever looks whether it runs holds its lock for a moment, and the start then gives way.
        for _ in range(_RETRIES):
            processes.start(profile, "server")
            if processes.holder(profile, "server"):
                break


def _bootstrap(file: Path) -> bool:
    _launchctl("enable", _target())  # a disabled label stays so, even once its plist is gone
    arguments = ("bootstrap", f"gui/{os.getuid()}", str(file))
    for _ in range(_RETRIES):
        if (status := _launchctl(*arguments)) not in _LABEL_IS_BUSY:
            return status == 0
        time.sleep(_RETRY_SECONDS)
    return False


def _enable_unit() -> bool:
    return _systemctl("daemon-reload") and _systemctl("enable", "--now", _UNIT)


def stop(kind: str | None, profile: "paths.AnyPath") -> None:
    file = definition(kind)
    if kind == "launchd":
        _boot_out(_LABEL)
    elif file:
        _systemctl("disable", "--now", _UNIT)
        files.remove(file)
        _systemctl("daemon-reload")
    end(profile, "server")


def end(profile: "paths.AnyPath", name: str) -> None:
    """End our detached server or worker. Its lock proves that the id is still its own."""
    for how in (signal.SIGTERM, signal.SIGKILL):
        if not (process := processes.holder(profile, name)):
            return
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, how)
        deadline = time.monotonic() + 5
        while processes.holder(profile, name) == process and time.monotonic() < deadline:
            time.sleep(0.05)


def original_agent() -> Path:
    return _agent(_ORIGINAL_LABEL)


def retire_original() -> None:
    if original_agent().exists():
        _boot_out(_ORIGINAL_LABEL)


def _boot_out(label: str) -> None:
    _launchctl("bootout", _target(label))
    files.remove(_agent(label))


def _agent(label: str) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _target(label: str = _LABEL) -> str:
    return f"gui/{os.getuid()}/{label}"


def _launchctl(*arguments: str) -> int | None:
    return _run("launchctl", *arguments)


def _systemctl(*arguments: str) -> bool:
    return _run("systemctl", "--user", *arguments) == 0


def _run(*command: str) -> int | None:
    """Its exit status, or None if it is missing or hangs."""
    try:
        return subprocess.run(command, capture_output=True, timeout=30).returncode
    except (OSError, subprocess.TimeoutExpired):
        return None


# --- Asking the running server, and running the real hook, from outside.


def ask_server(settings: Settings, path: str, body: object = None) -> tuple[int, Any]:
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
    reply = ask_server(settings, "/health")[1]
    return isinstance(reply, dict) and reply.get("service") == "abhimem"


def is_ours(settings: Settings) -> bool:
    """The token is sent only once the other side has said that it is abhimem."""
    return is_abhimem(settings) and ask_server(settings, "/hook/ticket", {})[0] == 200


def is_taken(settings: Settings) -> bool:
    try:
        socket.create_connection(settings.address, 1).close()
    except OSError:
        return False
    return True


def sign_in_url(settings: Settings) -> str:
    status, reply = ask_server(settings, "/hook/ticket", {}) if is_abhimem(settings) else (0, {})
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
