"""Users, API keys, sign-in links and sessions."""

import re
from dataclasses import dataclass
from itertools import chain, count

from sqlalchemy import Connection

from corpusmill.api.permissions import OWNER, ROLES, Role, User, role_named
from corpusmill.errors import NotFoundError, UsageError
from corpusmill.ledger import access
from corpusmill.ledger.database import open_ledger

LINK_SECONDS = 24 * 3600
SESSION_SECONDS = 30 * 24 * 3600

_NAME = re.compile(r"\w([\w .@+'-]{0,98}[\w.])?")


@dataclass(frozen=True)
class Key:
    id: int
    user: str
    role: Role
    hint: str
    """Its first characters."""
    created: float


@dataclass(frozen=True)
class NewKey(Key):
    key: str
    """Shown this once."""


def list_users() -> list[User]:
    with open_ledger().reading() as connection:
        return [User(name, role_named(role)) for name, role in access.roles(connection).items()]


def get_user(name: str) -> User:
    with open_ledger().reading() as connection:
        return _get(connection, name)


def _get(connection: Connection, name: str) -> User:
    if (role := access.roles(connection).get(name)) is None:
        raise NotFoundError(f"No user is named {name!r}. `corpusmill user list` lists them.")
    return User(name, role_named(role))


def _checked(name: str, role: str) -> User:
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a user. Use up to 100 letters, digits, spaces and .@+'-_")
    return User(name, role_named(role))


def _lower(*roles: str) -> Role:
    return min(map(role_named, roles), key=ROLES.index)


def save_user(name: str, role: str) -> User:
    """Add a user, or change the role. A lower role holds at once, for all the user's keys and sessions."""
    user = _checked(name, role)
    with open_ledger().writing() as connection:
        access.save_user(connection, user.name, user.role)
    return user


def remove_user(name: str) -> None:
    """With all keys and sessions. What the user edited or decided keeps the name."""
    with open_ledger().writing() as connection:
        access.remove_user(connection, _get(connection, name).name)


def add_key(name: str, role: str | None = None) -> NewKey:
    """A key for this user, who is added, or raised to the role, if need be. By default, the user's role."""
    with open_ledger().writing() as connection:
        present = access.roles(connection).get(name)
        if not (role := role or present):
            raise UsageError(f"{name} is a new user, so give a role: {', '.join(reversed(ROLES))}.")
        user = _checked(name, role)
        if present is None or user.can(role_named(present)):
            access.save_user(connection, name, user.role)
        secret = access.issue(connection, "key", name, user.role)
        found = access.find(connection, secret)
    assert found is not None
    return NewKey(found[0].id, name, user.role, found[0].hint, found[0].created, secret)


def list_keys() -> list[Key]:
    with open_ledger().reading() as connection:
        roles, keys = access.roles(connection), access.keys(connection)
    return [Key(k.id, k.user_name, _lower(k.role, roles[k.user_name]), k.hint, k.created) for k in keys]


def revoke_keys(id_or_user: int | str) -> list[int]:
    """Revoke one key, or all of a user's, and the sessions opened with them. Returns their ids."""
    with open_ledger().writing() as connection:
        ids = [key.id for key in access.keys(connection) if id_or_user in (key.id, key.user_name)]
        if not ids:
            raise NotFoundError(f"There is no key {id_or_user!r}. `corpusmill key list` lists them.")
        for id in ids:
            access.withdraw(connection, id)
    return ids


def sign_in_token(name: str) -> str:
    """For `/sign-in?token=`. It works once."""
    with open_ledger().writing() as connection:
        return access.issue(connection, "link", name, _get(connection, name).role, seconds=LINK_SECONDS)


def sign_in_link(name: str, url: str) -> str:
    return f"{url.rstrip('/')}/sign-in?token={sign_in_token(name)}"


def owner() -> User:
    """Whom the link of `serve` signs in: the user `admin` or, if that one has a lower role, `admin 2`."""
    roles = {user.name: user.role for user in list_users()}
    names = chain([OWNER.name], (f"{OWNER.name} {number}" for number in count(2)))
    return save_user(next(name for name in names if roles.get(name, OWNER.role) == OWNER.role), OWNER.role)


def open_session(secret: str) -> str | None:
    """Trade a key or a sign-in link's token for a session's secret. None if it is neither."""
    with open_ledger().reading() as connection:
        found = access.find(connection, secret.strip())
    if found is None or found[0].kind == "session":
        return None
    given = found[0]
    with open_ledger().writing() as connection:
        if given.kind == "link" and not access.withdraw(connection, given.id):
            return None
        parent = given.id if given.kind == "key" else None
        return access.issue(
            connection, "session", given.user_name, given.role, seconds=SESSION_SECONDS, parent=parent
        )


def close_session(secret: str) -> None:
    with open_ledger().writing() as connection:
        if (found := access.find(connection, secret)) and found[0].kind == "session":
            access.withdraw(connection, found[0].id)


def authenticate(secret: str, kind: access.Kind) -> User | None:
    with open_ledger().reading() as connection:
        found = access.find(connection, secret)
    if found is None or found[0].kind != kind:
        return None
    return User(found[0].user_name, _lower(found[0].role, found[1]))
