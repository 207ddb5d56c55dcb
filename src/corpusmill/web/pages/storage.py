"""Storage connections, and the way to Dropbox and back."""

from fastapi import APIRouter, Request, Response

from corpusmill.api import configuring, storage
from corpusmill.errors import NotFoundError
from corpusmill.web.access import Admin, csrf_token
from corpusmill.web.pages.forms import Exact, Fields, Ticked, Typed, changes_to
from corpusmill.web.pages.rendering import go_to, page
from corpusmill.web.shapes import HEAVY

_LIST = "/admin/storage"

router = APIRouter(prefix=_LIST)


def _return_address(request: Request) -> str:
    """By the name that the browser uses, since its session is for that name. `web.guard` has checked it."""
    own: str = request.app.state.url
    origin = own if own.partition("://")[2] == request.url.netloc else str(request.base_url).rstrip("/")
    return f"{origin}{_LIST}/dropbox/callback"


def _settings(name: str, kind: str) -> dict[str, configuring.Setting]:
    if kind not in storage.KEYS:
        raise NotFoundError(f"There is no form for {kind!r}. Edit corpusmill.toml.")
    return configuring.shown(["storage", name], storage.KEYS[kind])


@router.get("")
def list_connections(request: Request, _: Admin) -> Response:
    return page(request, "admin/storage.html", connections=storage.list_connections(), kinds=storage.KEYS)


@router.get("/connection")
def edit_connection(request: Request, _: Admin, kind: str, name: str = "") -> Response:
    values = {"name": name, "kind": kind, "return_address": _return_address(request)}
    return page(request, "admin/connection.html", settings=_settings(name, kind), **values)


@router.post("/connection")
def save_connection(
    request: Request, _: Admin, fields: Fields, name: Typed, kind: Exact, editing: Ticked = False
) -> Response:
    storage.save_connection(name, kind, changes_to(_settings(name, kind), fields), is_new=not editing)
    return go_to(request, _LIST, f"Saved {name}.")


@router.post("/check", dependencies=HEAVY)
def check_connection(request: Request, _: Admin, name: Exact) -> Response:
    storage.check_connection(name)
    return go_to(request, _LIST, f"{name} answers.")


@router.post("/remove")
def remove_connection(request: Request, _: Admin, name: Exact) -> Response:
    storage.remove_connection(name)
    return go_to(request, _LIST, f"Removed {name} and its credentials. No file was touched.")


@router.get("/dropbox")
def go_to_dropbox(request: Request, _: Admin, name: str) -> Response:
    return go_to(request, storage.start_authorising(name, csrf_token(request), _return_address(request)))


@router.get("/dropbox/callback")
def back_from_dropbox(request: Request, _: Admin, state: str, code: str = "") -> Response:
    name = storage.finish_authorising(csrf_token(request), state, code)
    return go_to(request, _LIST, f"{name} is connected to Dropbox.")
