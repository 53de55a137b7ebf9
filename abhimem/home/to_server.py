"""A hook's requests to the server, by hand: http.client would take a sixth of its deadline."""

from __future__ import annotations

import _socket  # not `socket`, which is slow to import
import time

from abhimem.home import files, paths, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from abhimem.home.settings import Settings

_SECONDS_TO_CONNECT = 0.2


def service(settings: Settings) -> str | None:
    """How install has it kept running."""
    return files.read_json(paths.install_record(settings.home)).get("service")


def wait_until_up(settings: Settings, seconds: float) -> None:
    """Start a detached server that is down, and give it time to listen."""
    if service(settings) != "detached":
        return
    processes.start(settings.profile, "server")
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and processes.holder(settings.profile, "server"):
        try:
            post(settings, "/hook/session").close()
            return
        except OSError:
            time.sleep(0.05)


def post(settings: Settings, route: str, body: bytes = b"") -> _socket.socket:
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


def reply(connection: _socket.socket, seconds: float) -> bytes:
    """Its body."""
    connection.settimeout(seconds)
    return b"".join(iter(lambda: connection.recv(1 << 16), b"")).partition(b"\r\n\r\n")[2]
