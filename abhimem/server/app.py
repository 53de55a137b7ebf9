"""Putting the server together, and running it."""

import contextlib
import errno
import json
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import uvicorn
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp
from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from abhimem.briefing import publish
from abhimem.core import config, logs, outside, processes
from abhimem.core.context import Context
from abhimem.core.errors import AbhimemError, BadInput
from abhimem.core.records import MAX_REQUEST_BYTES
from abhimem.core.settings import Settings
from abhimem.install import status
from abhimem.integrations import obsidian, obsidian_inbox
from abhimem.learn import catch_up
from abhimem.recall import search
from abhimem.server import page, tools
from abhimem.server.access import Guard, SignIn

Opener = Callable[[], Context]


def serve(
    flags: Mapping[str, object],
    *,
    announce: Callable[[str], None],
    stdio: bool = False,
    read_only: bool = False,
) -> None:
    settings = config.load(None, **flags)
    logs.start(settings.profile, "server")
    for library in ("fastmcp", "mcp", "uvicorn"):  # their logs quote requests
        logging.getLogger(library).handlers = [logging.NullHandler()]
        logging.getLogger(library).propagate = False
    # A memory for each request: settings apply without a restart, but whose memory it is stays.
    ids = {"user_id": settings.user_id, "agent_id": settings.agent_id or ""}
    opener = partial(publish.opened, settings.home, **ids)
    if stdio:
        folder = os.environ.get("CLAUDE_PROJECT_DIR")
        mcp = tools.build(opener, read_only=read_only, folder=folder, started_in=os.curdir)
        mcp.run(show_banner=False)
        return
    listener = _listen(settings)

    def open_for_a_request() -> Context:
        context = opener()
        context.leaves_to_sweep = True
        return context

    application = build(settings, open_for_a_request, read_only=read_only)
    _start_background_work(opener, read_only=read_only)
    announce(f"Serving {settings.url}/mcp. `abhimem ui` opens the review page.")
    options = uvicorn.Config(
        application, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=2
    )
    uvicorn.Server(options).run([listener])


def build(settings: Settings, opener: Opener, *, read_only: bool) -> ASGIApp:
    mcp, sign_in = tools.build(opener, read_only=read_only), SignIn(settings.bearer())
    profile = os.path.relpath(settings.profile, settings.home)

    @mcp.custom_route("/health", ["GET"])
    async def health(_: Request) -> Response:
        return JSONResponse({"service": "abhimem", "status": "ok"})

    @mcp.custom_route("/hook/ticket", ["POST"])
    async def ticket(_: Request) -> Response:
        return JSONResponse({"code": sign_in.ticket()})

    @mcp.custom_route("/hook/session", ["POST"])
    async def session(_: Request) -> Response:
        def warm() -> None:
            with contextlib.suppress(AbhimemError), opener() as context:
                search.warm_embedder(context)

        return JSONResponse({}, background=BackgroundTask(warm))

    @mcp.custom_route("/hook/access", ["POST"])
    async def access(_: Request) -> Response:
        current = config.load(settings.home)
        return JSONResponse({"problems": await run_in_threadpool(status.closed_places, current)})

    @mcp.custom_route("/hook/prompt", ["POST"])
    async def prompt(request: Request) -> Response:
        def answer(
            prompt: str, cwd: str, given: list[int], session: str = ""
        ) -> tuple[str, list[int]]:
            with opener() as context:
                context.hooked_folder = cwd
                return search.for_prompt(context, prompt, cwd, set(given), session)

        try:
            asked = json.loads(await request.body())
            if asked.pop("profile") != profile:
                return JSONResponse({"error": "This server holds another profile."}, 409)
            context, ids = await run_in_threadpool(answer, **asked)
        except (
            AbhimemError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
        ) as error:
            return JSONResponse({"error": logs.describe(error)}, 400)
        return JSONResponse({"context": context, "ids": ids})

    application = mcp.http_app(
        stateless_http=True,
        json_response=True,
        host_origin_protection=False,  # Guard is stricter: it refuses other ports' origins too
        max_request_body_size=MAX_REQUEST_BYTES,
    )
    application.router.routes += page.Page(opener, read_only=read_only).routes()
    return Guard(application, settings, sign_in)


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.host, settings.port
    config.check_exposure(settings)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BadInput(config.port_taken(settings)) from None
        raise BadInput(
            f"Can't listen on {host}, port {port}: {error.strerror}."
            f" Check `host` and `port` in {settings.file}."
        ) from None
    # Inherited by each connection. Without it, every reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


# --- What the server does unasked: the sweep, and watching the vault's inbox.

_SWEEP_SECONDS, _LONGEST_PAUSE = 10, 60
_IDLE_SHARE = 0.0025  # of a core: a large memory is swept less often, to stay within it
_QUIET_SECONDS = 3  # Obsidian saves every two seconds while someone types
_CHANGES: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent),
]


def _start_background_work(opener: Callable[[], Context], *, read_only: bool) -> None:
    threading.Thread(target=_Rounds(opener).run, args=(read_only,), daemon=True).start()


class _Rounds(events.FileSystemEventHandler):
    def __init__(self, opener: Callable[[], Context]) -> None:
        self._opener = opener
        self._stirred = threading.Event()
        self._observer: BaseObserver | None = None
        self._watched: tuple[Path, int] | None = None
        self._last_error = ""

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._stirred.set()

    def run(self, read_only: bool) -> None:
        search.warm_up()
        costs = [0.0]
        while not read_only:
            started, changing = time.thread_time(), False
            self._stirred.clear()
            try:
                with self._opener() as context:
                    changing = self._import_notes(context)
                    catch_up.sweep(context)
            except Exception as error:
                if (message := logs.describe(error)) != self._last_error:
                    logs.log.error(message)
                self._last_error = message
            processes.reap()
            costs = [costs[-1], time.thread_time() - started]
            pause = min(_LONGEST_PAUSE, max(_SWEEP_SECONDS, min(costs) / _IDLE_SHARE))
            if self._stirred.wait(1 if changing else pause):
                time.sleep(0.5)  # one save gives several events

    def _import_notes(self, context: Context) -> bool:
        """True if a note is still being written."""
        inbox = None
        with contextlib.suppress(AbhimemError, OSError):  # `status` tells of a missing vault
            if context.settings.vault:
                inbox = obsidian.inbox_path(context.settings)
                outside.call(inbox, partial(self._watch, inbox))
        if not inbox:
            self._watch(None)
        return bool(inbox) and obsidian_inbox.from_inbox(context, _QUIET_SECONDS)[1]

    def _watch(self, inbox: Path | None) -> None:
        if inbox:
            inbox.mkdir(exist_ok=True)
        wanted = (inbox, inbox.stat().st_ino) if inbox else None
        if wanted == self._watched:
            return
        if self._observer:
            self._observer.stop()
        self._observer, self._watched = None, wanted
        if inbox:
            with contextlib.suppress(OSError):  # out of watches: each round looks anyway
                observer = Observer()
                observer.schedule(self, str(inbox), recursive=True, event_filter=_CHANGES)
                observer.start()
                self._observer = observer
