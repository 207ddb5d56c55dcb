"""Who is asking, and whether they may. `web.guard` has already turned away whoever is unknown."""

import hmac
from typing import Annotated

from fastapi import Request, Response, Security
from fastapi.security import HTTPBearer, SecurityScopes

from corpusmill.api import users
from corpusmill.api.permissions import ForbiddenError, User, role_named

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
CSRF_FIELD, CSRF_HEADER = "csrf", "X-CSRF-Token"


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host."""
    return f"corpusmill_{request.url.port or ''}"


def session_of(request: Request) -> str:
    """The session's secret. A request that has a key has no session."""
    return "" if "authorization" in request.headers else request.cookies.get(_cookie_name(request), "")


def identify(request: Request) -> User | None:
    """By the key in `Authorization`, with or without `Bearer`, or else by the session's cookie."""
    if key := request.headers.get("authorization", "").rpartition(" ")[2]:
        return users.authenticate(key, "key")
    return users.authenticate(secret, "session") if (secret := session_of(request)) else None


def user_of(request: Request) -> User | None:
    """None only on the few public paths, and for a request that is being refused."""
    return getattr(request.state, "user", None)


class _RoleCheck(HTTPBearer):
    """As a security scheme, it puts each route's role into the OpenAPI description."""

    async def __call__(self, request: Request, scopes: SecurityScopes) -> User:  # type: ignore[override]
        user: User = request.state.user
        user.require(role_named(scopes.scopes[0]))
        return user


_check = _RoleCheck(scheme_name="key", description="A route lists the lowest role that may call it.")
Annotator = Annotated[User, Security(_check, scopes=["annotator"])]
Reviewer = Annotated[User, Security(_check, scopes=["reviewer"])]
Developer = Annotated[User, Security(_check, scopes=["developer"])]
Admin = Annotated[User, Security(_check, scopes=["admin"])]


def csrf_token(request: Request) -> str:
    """For a form's hidden field `csrf`, or a script's header `X-CSRF-Token`."""
    secret = session_of(request)
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest() if secret else ""


async def check_csrf(request: Request) -> None:
    """Every route depends on this. A browser adds a cookie by itself, but never a key."""
    if request.method in SAFE_METHODS or request.state.public or not session_of(request):
        return
    given = request.headers.get(CSRF_HEADER) or str((await request.form()).get(CSRF_FIELD, ""))
    if not hmac.compare_digest(given.encode(errors="replace"), csrf_token(request).encode()):
        raise ForbiddenError(
            "The form did not come from this session. Load the page again, and send it anew."
        )


def sign_in(request: Request, response: Response, secret: str) -> bool:
    """Trade a key or a sign-in link's token for a cookie on the response. False if it is neither."""
    if (session := users.open_session(secret)) is None:
        return False
    secure = request.url.scheme == "https" or request.app.state.url.startswith("https:")
    response.set_cookie(
        _cookie_name(request), session, users.SESSION_SECONDS, secure=secure, httponly=True, samesite="lax"
    )
    return True


def sign_out(request: Request, response: Response) -> None:
    users.close_session(session_of(request))
    response.delete_cookie(_cookie_name(request))


def local_path(wanted: str | None) -> str:
    """Where to go after signing in: never to another site."""
    is_local = wanted and wanted.isprintable() and wanted[0] == "/" and wanted[1:2] not in ("/", "\\")
    return wanted if wanted and is_local else "/"
