"""Users, their roles, their API keys and their sign-in links."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from corpusmill.api import users
from corpusmill.api.permissions import ROLES, User
from corpusmill.errors import UsageError
from corpusmill.web.access import Admin
from corpusmill.web.pages.forms import Exact, Typed
from corpusmill.web.pages.rendering import go_to, page

_LIST = "/admin/users"

router = APIRouter(prefix=_LIST)


def _users_page(request: Request, *, whose: str = "", key: str = "", link: str = "") -> Response:
    """A new key or link is in this one response, and in no address or cookie."""
    found = {"users": users.list_users(), "keys": users.list_keys(), "roles": ROLES}
    return page(request, "admin/users.html", **found, whose=whose, key=key, link=link)


def _refuse_own(user: User, name: str) -> None:
    if name == user.name:
        raise UsageError("That would lock you out. Another admin can do it, or `corpusmill user`.")


@router.get("")
def users_page(request: Request, _: Admin) -> Response:
    return _users_page(request)


@router.post("")
def add_user(request: Request, user: Admin, name: Typed, role: Exact) -> Response:
    if any(other.name == name for other in users.list_users()):
        raise UsageError(f"A user is named {name} already.")
    return make_link(request, user, users.save_user(name, role).name)


@router.post("/role")
def change_role(request: Request, user: Admin, name: Exact, role: Exact) -> Response:
    _refuse_own(user, name)
    saved = users.save_user(users.get_user(name).name, role)
    return go_to(request, _LIST, f"{name} now has the role {saved.role}.")


@router.post("/remove")
def remove_user(request: Request, user: Admin, name: Exact) -> Response:
    _refuse_own(user, name)
    users.remove_user(name)
    return go_to(request, _LIST, f"Removed {name}, with all keys and sessions.")


@router.post("/link")
def make_link(request: Request, _: Admin, name: Exact) -> Response:
    return _users_page(request, whose=name, link=users.sign_in_link(name, request.app.state.url))


@router.post("/key")
def make_key(request: Request, _: Admin, name: Exact) -> Response:
    return _users_page(request, whose=name, key=users.add_key(name).key)


@router.post("/revoke")
def revoke_key(request: Request, _: Admin, id: Annotated[int, Form()]) -> Response:
    users.revoke_keys(id)
    return go_to(request, _LIST, "Revoked the key, and the sessions that were opened with it.")
