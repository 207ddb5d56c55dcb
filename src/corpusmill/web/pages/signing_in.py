"""Sign in with a one-time link or a key, and sign out."""

from fastapi import APIRouter, Request, Response

from corpusmill.web.access import identify, local_path, sign_in, sign_out
from corpusmill.web.pages.forms import Typed
from corpusmill.web.pages.rendering import go_to, page

router = APIRouter()

_STALE_LINK = "This link has been used, or is over a day old. `corpusmill user link NAME` prints a new one."
_WRONG_KEY = "That is no valid key. It may have been revoked."


@router.get("/sign-in")
def sign_in_page(request: Request, token: str = "", next: str = "") -> Response:
    onward = go_to(request, local_path(next))
    if (token and sign_in(request, onward, token)) or identify(request):
        return onward
    return page(request, "sign_in.html", 401 if token else 200, next=next, problem=token and _STALE_LINK)


@router.post("/sign-in")
def sign_in_with_key(request: Request, key: Typed, next: Typed = "") -> Response:
    onward = go_to(request, local_path(next))
    if sign_in(request, onward, key):
        return onward
    return page(request, "sign_in.html", 401, next=next, problem=_WRONG_KEY)


@router.post("/sign-out")
def sign_out_now(request: Request) -> Response:
    response = go_to(request, "/sign-in", "You are signed out.")
    sign_out(request, response)
    return response
