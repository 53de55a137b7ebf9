"""Starting the worker and the server, and the locks that keep each to one at a time."""

from __future__ import annotations

import _socket  # not `socket`, which is slow to import
import fcntl
import os
import sys
import time

from abhimem.core import files, paths
from abhimem.core.light import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from abhimem.core.settings import Settings

# For numpy, before it is imported. Our arrays are small, so more threads would only spin.
ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "VECLIB_MAXIMUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_children: list[int] = []


def lock(profile: paths.AnyPath, name: str, *, wait: bool = False) -> int | None:
    """Take a lock that the kernel frees when its holder ends. None if it is taken."""
    files.make_private_folder(paths.spool(profile))
    descriptor = os.open(_lock_file(profile, name), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        os.close(descriptor)
        return None
    os.ftruncate(descriptor, 0)
    return descriptor


def locked(profile: paths.AnyPath, name: str) -> BinaryIO:
    """Waits for the lock, which is held until the file is closed."""
    descriptor = lock(profile, name, wait=True)
    assert descriptor is not None
    return open(descriptor, "rb")


def holder(profile: paths.AnyPath, name: str) -> int | None:
    """The id of the process that holds a lock: 0 if it left none, None if the lock is free."""
    if not os.path.exists(_lock_file(profile, name)):
        return None
    if (descriptor := lock(profile, name)) is not None:
        os.close(descriptor)
        return None
    with open(_lock_file(profile, name), "rb") as file:
        return int(file.read() or 0)


def start(profile: paths.AnyPath, name: str, environment: dict[str, str] | None = None) -> None:
    """Start the "worker" or the "server" in a session of its own, unless it is running.

    The child inherits the lock, so a second one is never even started.
    """
    descriptor = lock(profile, name)
    if descriptor is None:
        return
    try:
        os.set_inheritable(descriptor, True)
        command = [*python_command(f"abhimem.{name}"), str(descriptor), os.fspath(profile)]
        given = sys.executable, command, {**os.environ, **ONE_CORE, **(environment or {})}
        silenced = [(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_RDWR, 0) for n in range(3)]
        try:
            child = os.posix_spawn(*given, file_actions=silenced, setsid=True)
        except NotImplementedError:  # a Python built for an old glibc, such as conda's
            child = os.posix_spawn(*given, file_actions=silenced, setpgroup=0)
        os.write(descriptor, str(child).encode())
        _children.append(child)
    finally:
        os.close(descriptor)


def output_of(name: str, given: bytes) -> bytes:
    """Run one of our modules to its end, with the libraries that a hook's Python goes without."""
    import subprocess

    return subprocess.check_output(python_command(f"abhimem.{name}"), input=given)


def python_command(module: str) -> list[str]:
    # -E and -P: neither a project's PYTHONPATH nor its folder may shadow our modules.
    return [sys.executable, "-E", "-P", "-m", module]


def reap() -> None:
    """Collect the workers that this process started and that have ended."""
    for child in list(_children):
        with suppress(ChildProcessError):
            if not os.waitpid(child, os.WNOHANG)[0]:
                continue
        _children.remove(child)


def _lock_file(profile: paths.AnyPath, name: str) -> str:
    return paths.spool(profile, f"{name}.lock")


# --- A hook's requests to the server, by hand: http.client would take a sixth of its deadline.

_SECONDS_TO_CONNECT = 0.2


def service(settings: Settings) -> str | None:
    """How install has it kept running."""
    return files.read_json(paths.install_record(settings.home)).get("service")


def wait_for_the_server(settings: Settings, seconds: float) -> None:
    """Start a detached server that is down, and give it time to listen."""
    if service(settings) != "detached":
        return
    start(settings.profile, "server")
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and holder(settings.profile, "server"):
        try:
            post_to_server(settings, "/hook/session").close()
            return
        except OSError:
            time.sleep(0.05)


def post_to_server(settings: Settings, route: str, body: bytes = b"") -> _socket.socket:
    head = (
        f"POST {route} HTTP/1.0\r\nHost: 127.0.0.1:{settings.port}\r\n"
        f"Authorization: Bearer {settings.bearer()}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n"
    )
    host, port = settings.address
    connection = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    connection.settimeout(_SECONDS_TO_CONNECT)
    connection.connect((host.encode(), port))  # as bytes, it needs no codec for host names
    connection.settimeout(None)
    connection.sendall(head.encode() + body)
    return connection


def servers_reply(connection: _socket.socket, seconds: float) -> bytes:
    """Its body."""
    connection.settimeout(seconds)
    return b"".join(iter(lambda: connection.recv(1 << 16), b"")).partition(b"\r\n\r\n")[2]
