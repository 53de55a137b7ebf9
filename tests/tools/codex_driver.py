"""Run the real Codex client offline, against a scripted Responses API.

    client = install_client(Path(".cache/codex"))
    run = run_codex(client, home=tmp / "home", cwd=tmp / "shop", prompt="Greet me",
                    replies=[command("echo hi"), text("Done.")])
    assert run.saw("Greet me") and "hi" in run.tool_results()[0], run.stderr

Each model turn takes the next reply; when none is left the model says "OK.". Scripted calls really
run, unsandboxed, so keep them harmless. Hooks and MCP servers come from `home`/.codex.
"""

from __future__ import annotations

import contextlib
import json
import os
import platform
import signal
import subprocess
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

VERSION = "0.177.3"
Json = dict[str, Any]
_ONLINE_FEATURES = (
    "api_key_model_discovery apps daemon_auto_start daemon_updates in_app_updates plugins"
    " remote_plugin tool_suggest unbounded_connection_retries"
)
_OFFLINE = [
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "feedback.enabled=false",
    'otel.metrics_exporter="none"',
    'web_search="disabled"',
    *(f"features.{name}=false" for name in _ONLINE_FEATURES.split()),
]


def install_client(dir: str | Path) -> Path:
    """Return the pinned client's binary under `dir`; npm installs it if need be."""
    root = Path(dir).resolve()
    arch = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "x64"
    version = f"{VERSION}-{platform.system().lower()}-{arch}"
    manifest = root / "node_modules" / "@openai" / "codex" / "package.json"
    if not manifest.exists() or json.loads(manifest.read_bytes())["version"] != version:
        root.mkdir(parents=True, exist_ok=True)
        flags = ["--prefix", str(root), "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", *flags, f"@openai/codex@{version}"], check=True)
    return next(manifest.parent.glob("vendor/*/bin/codex"))


def text(words: str) -> Json:
    content = [{"type": "output_text", "text": words}]
    return {"type": "message", "role": "assistant", "content": content}


def call(name: str, arguments: Mapping[str, Any], namespace: str | None = None) -> Json:
    found = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
    return found | {"namespace": namespace} if namespace else found


def command(line: str, **more: str) -> Json:
    return call("exec_command", {"cmd": line, "login": False, **more})


def patch(*lines: str) -> Json:
    body = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return {"type": "custom_tool_call", "name": "apply_patch", "input": body}


@dataclass
class Run:
    """One finished client process. `requests` holds the body of each model turn."""

    returncode: int
    stdout: str
    stderr: str
    requests: list[Json]

    def saw(self, words: str) -> bool:
        """Whether they were in the model's input."""
        return json.dumps(words)[1:-1] in json.dumps(self.requests)

    def tool_results(self) -> list[str]:
        items = self.requests[-1]["input"]
        outputs = [item["output"] for item in items if item["type"].endswith("call_output")]
        return [
            one if isinstance(one, str) else "\n".join(part.get("text", "") for part in one)
            for one in outputs
        ]


class Mock(ThreadingHTTPServer):
    """Also the client's proxy, so that whatever else it would fetch is noted and refused."""

    def __init__(self, replies: Sequence[Json] = ()) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = iter(replies)
        self.requests: list[Json] = []
        self.refused: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def flags(self) -> list[str]:
        provider = f'{{name="mock", base_url="{self.url}/v1", request_max_retries=0}}'
        settings = ['model_provider="mock"', f"model_providers.mock={provider}", *_OFFLINE]
        return [word for setting in settings for word in ("-c", setting)]

    def environment(self, home: str | Path) -> dict[str, str]:
        proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), self.url)
        return {"PATH": os.environ["PATH"], "HOME": str(home), "NO_PROXY": "127.0.0.1", **proxies}

    def events(self, request: Json) -> Iterator[Json]:
        self.requests.append(request)
        name = uuid.uuid4().hex
        item = next(self.replies, text("OK."))
        item = item | ({"id": f"msg_{name}"} if item["type"] == "message" else {"call_id": name})
        yield {"type": "response.created", "response": {"id": name}}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": name}}


class _Handler(BaseHTTPRequestHandler):
    server: Mock

    def do_POST(self) -> None:
        if self.path != "/v1/responses":
            self.refuse()
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = "".join(f"data: {json.dumps(one)}\n\n" for one in self.server.events(request))
        with contextlib.suppress(ConnectionError):  # the client may have hung up
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    def refuse(self) -> None:
        self.server.refused.append(self.requestline)
        self.send_error(404)

    do_GET = do_CONNECT = refuse

    def log_message(self, format: str, *args: Any) -> None:
        """Keep test output quiet."""


def run_codex(
    client: str | Path,
    *,
    home: str | Path,
    cwd: str | Path,
    prompt: str,
    replies: Sequence[Json] = (),
    args: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    timeout: float = 90,
) -> Run:
    """Send one prompt with `codex exec`. An overrun raises subprocess.TimeoutExpired."""
    pipe = subprocess.PIPE
    with (
        Mock(replies) as mock,
        subprocess.Popen(
            [client, "exec", *mock.flags(), "--sandbox", "danger-full-access", *args, prompt],
            cwd=cwd, env=mock.environment(home) | dict(env or {}), encoding="utf-8",
            start_new_session=True, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe,
        ) as process,
    ):  # fmt: skip
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    assert not mock.refused, f"the client tried to call out: {mock.refused}"
    return Run(process.returncode, stdout, stderr, mock.requests)
