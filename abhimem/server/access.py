"""The one gate in front of every route. FastMCP's own covers only /mcp."""

import hmac
import ipaddress
import secrets
import time
from pathlib import Path
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from abhimem.core.config import is_loopback
from abhimem.core.records import MAX_REQUEST_BYTES
from abhimem.core.settings import Settings

TICKET_SECONDS = 120
_VISIT_SECONDS = 12 * 3600
_MOST_KEPT = 100
_SIGNED_OUT_PAGE = Path(__file__).with_name("templates") / "signed_out.html"
_SIGN_IN = "Run `abhimem ui` to sign in, or send the token as `Authorization: Bearer <token>`."


def same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class SignIn:
    """A ticket works once, and buys a cookie. The token itself never reaches the browser.

    A cookie is signed with the token, so it outlasts a restart, but not a change of token.
    """

    def __init__(self, token: str = "") -> None:
        self._tickets: dict[str, float] = {}
        self._key = token.encode() or secrets.token_bytes()

    def ticket(self) -> str:
        for old in list(self._tickets)[:-_MOST_KEPT]:
            del self._tickets[old]
        self._tickets[secret := secrets.token_urlsafe(24)] = time.time() + TICKET_SECONDS
        return secret

    def redeem(self, ticket: str) -> str | None:
        found = next((known for known in self._tickets if same(ticket, known)), None)
        if not found or self._tickets.pop(found) < time.time():
            return None
        return self._signed(str(int(time.time()) + _VISIT_SECONDS))

    def knows(self, cookie: str) -> bool:
        end = cookie.partition(".")[0]
        return end.isascii() and same(cookie, self._signed(end)) and time.time() < int(end)

    def _signed(self, end: str) -> str:
        said = f"a visit until {end}".encode()
        return f"{end}.{hmac.new(self._key, said, 'sha256').hexdigest()}"


def _signed_out(request: HTTPConnection, reason: str) -> Response:
    """A browser gets a page, with its style inside: nothing else is served before signing in."""
    headers = {"WWW-Authenticate": "Bearer"}
    if "text/html" not in request.headers.get("accept", ""):
        return PlainTextResponse(reason, 401, headers)
    headers["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'"
    return HTMLResponse(_SIGNED_OUT_PAGE.read_bytes(), 401, headers)


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, sign_in: SignIn) -> None:
        self._app, self._settings, self._sign_in = app, settings, sign_in
        self._token = settings.bearer()
        self._cookie = f"abhimem-{settings.port}"  # browsers share cookies between ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else self._intercept(HTTPConnection(scope))
        await (answer or self._app)(scope, receive, send)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_ours(host):
            return PlainTextResponse(
                "Unknown Host. If it is yours, add it to `allowed_hosts`.", 421
            )
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if path == "/health":
            return None
        if path == "/login":
            return self._log_in(request)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and same(token.strip(), self._token)):
            on_page = not path.startswith(("/mcp", "/hook"))
            if not (on_page and self._sign_in.knows(request.cookies.get(self._cookie, ""))):
                return _signed_out(request, _SIGN_IN)
            if request.scope["method"] not in ("GET", "HEAD") and origin is None:
                return PlainTextResponse("A change must come from the page itself.", 403)
        # /mcp counts the bytes of a body that comes in chunks. No other route takes one.
        unsized = "transfer-encoding" in headers and path != "/mcp"
        if unsized or int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            limit = MAX_REQUEST_BYTES >> 20
            return PlainTextResponse(f"A request must state its size: at most {limit} MB.", 413)
        return None

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            named = [self._settings.host, *self._settings.allowed_hosts]
            if is_loopback(name) or name in map(str.lower, named):
                return "@" not in host
            # Only a name can be pointed at us by someone else, so on a network addresses pass.
            return not is_loopback(self._settings.host) and bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _log_in(self, request: HTTPConnection) -> Response:
        cookie = self._sign_in.redeem(request.query_params.get("code", ""))
        if not cookie:
            return _signed_out(request, "This link was used or has expired. Run `abhimem ui`.")
        response = RedirectResponse("/", 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(self._cookie, cookie, httponly=True, samesite="strict", secure=secure)
        return response
