"""Putting the server together, and running it."""

import contextlib
import errno
import json
import logging
import os
import socket
from collections.abc import Callable, Mapping
from functools import partial

import uvicorn
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp

from abhimem.briefing import publish
from abhimem.core import config, logs
from abhimem.core.context import Context
from abhimem.core.errors import AbhimemError, BadInput
from abhimem.core.records import MAX_REQUEST_BYTES
from abhimem.core.settings import Settings
from abhimem.jobs import status
from abhimem.recall import search
from abhimem.server import background, page, tools
from abhimem.server.guard import Guard, SignIn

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
    background.start(opener, read_only=read_only)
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
