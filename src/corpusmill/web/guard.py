"""What every request passes before a route sees it, or its body is read."""

from collections.abc import Collection
from urllib.parse import quote, urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from corpusmill.errors import UnavailableError
from corpusmill.web import access
from corpusmill.web.failures import API, is_for_program, refusal

MAX_BODY_BYTES = 10_000_000
SIGN_IN = "/sign-in"
PUBLIC = (SIGN_IN, "/health", f"{API}/health", f"{API}/openapi.json", "/favicon.ico")

DOCUMENT_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
"""The content security policy for whatever a document or a service wrote."""

_MAX_ANONYMOUS_BYTES = 10_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """A path needs a user unless it is listed as public, so a new route cannot be open by mistake."""

    def __init__(self, app: ASGIApp, hosts: Collection[str], max_upload: int) -> None:
        self._app, self._hosts, self._max_upload = app, hosts, max_upload

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        answer = await self._refusal(request) or self._app
        await answer(scope, _limited(request, receive, self._body_limit(request)), send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "")
        if (name := _host_name(host)) not in (*self._hosts, (request.scope.get("server") or [None])[0]):
            hint = "Add it to allowed_hosts under [serve] in the settings."
            return PlainTextResponse(f"This server does not answer to the name {name!r}. {hint}", 400)
        request.state.public = path in PUBLIC or path.startswith("/static/")
        if "\x00" in path or b"%00" in request.scope["query_string"]:
            return refusal(request, 400, "An address cannot hold a null character.")
        if request.method not in access.SAFE_METHODS and _is_foreign(request):
            return refusal(request, 403, "The request came from another site's page.")
        if request.state.public:
            return None
        try:
            request.state.user = await run_in_threadpool(access.identify, request)
        except UnavailableError:
            return refusal(request, 503, "The ledger does not answer.")
        return None if request.state.user else _ask_to_sign_in(request)

    def _body_limit(self, request: Request) -> int:
        if (user := access.user_of(request)) is None:
            return _MAX_ANONYMOUS_BYTES
        has_files = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        return self._max_upload if has_files and user.can("developer") else MAX_BODY_BYTES


def _host_name(host: str) -> str:
    try:
        parts = urlsplit(f"//{host}")
        return (
            (parts.hostname or "") if parts.port != 0 and parts.netloc == host and "@" not in host else host
        )
    except ValueError:
        return host


def _is_foreign(request: Request) -> bool:
    """This also covers the sign-in form, which has no session to bind a token to."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return (
        origin not in (None, request.app.state.url) and str(origin).partition("://")[2] != request.url.netloc
    )


def _ask_to_sign_in(request: Request) -> Response:
    if is_for_program(request) or "authorization" in request.headers:
        message = "Send a valid key as `Authorization: Bearer KEY`. `corpusmill key add` makes one."
        return refusal(request, 401, message, {"WWW-Authenticate": "Bearer"})
    here = b"?".join(filter(None, [request.scope["raw_path"], request.scope["query_string"]]))
    return RedirectResponse(
        f"{SIGN_IN}?next={quote(here, safe='')}" if request.method == "GET" else SIGN_IN, 303
    )


def _limited(request: Request, receive: Receive, limit: int) -> Receive:
    announced, seen = request.headers.get("content-length", ""), 0
    too_large = HTTPException(413, f"The request is larger than the limit of {limit:,} bytes.")

    async def counting() -> Message:
        nonlocal seen
        if announced.isdecimal() and int(announced) > limit:
            raise too_large
        message = await receive()
        seen += len(message.get("body", b""))
        if seen > limit:
            raise too_large
        return message

    return counting
