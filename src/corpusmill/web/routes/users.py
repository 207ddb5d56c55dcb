from dataclasses import dataclass

from fastapi import APIRouter, Request

from corpusmill.api import users
from corpusmill.api.permissions import Role, User
from corpusmill.api.users import Key, NewKey
from corpusmill.web.access import Admin, Annotator
from corpusmill.web.shapes import Body, Id, Limit, Name, Page, Start, page_of

router = APIRouter(tags=["users"])


class Membership(Body):
    role: Role


class KeyOrder(Body):
    user: Name
    """Added, or raised to the role, if need be."""
    role: Role | None = None
    """By default, the user's."""


@dataclass
class Link:
    url: str


@router.get("/me")
async def get_own_user(user: Annotator) -> User:
    """Whose key this is, and its role."""
    return user


@router.get("/users")
def list_users(_: Admin, start: Start = 0, limit: Limit = 100) -> Page[User]:
    return page_of(users.list_users(), start, limit)


@router.get("/users/{name}")
def get_user(_: Admin, name: str) -> User:
    return users.get_user(name)


@router.put("/users/{name}")
def save_user(_: Admin, name: str, body: Membership) -> User:
    """Add a user, or change the role. A lower role holds at once, for all the user's keys and sessions."""
    return users.save_user(name, body.role)


@router.delete("/users/{name}", status_code=204)
def remove_user(_: Admin, name: str) -> None:
    """With all keys and sessions."""
    users.remove_user(name)


@router.post("/users/{name}/link", status_code=201)
def add_sign_in_link(request: Request, _: Admin, name: str) -> Link:
    """A link that signs the user in to the pages. It works once, within a day."""
    return Link(users.sign_in_link(name, request.app.state.url))


@router.get("/keys")
def list_keys(_: Admin, start: Start = 0, limit: Limit = 100) -> Page[Key]:
    return page_of(users.list_keys(), start, limit)


@router.post("/keys", status_code=201)
def add_key(_: Admin, body: KeyOrder) -> NewKey:
    """The key itself is shown this once."""
    return users.add_key(body.user, body.role)


@router.delete("/keys/{id}", status_code=204)
def revoke_key(_: Admin, id: Id) -> None:
    """The sessions that were opened with it end too."""
    users.revoke_keys(id)
