"""Users, and their keys, sign-in links and sessions."""

import hashlib
import secrets
import time
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from corpusmill.ledger.schema.access import credentials, users

Kind = Literal["key", "link", "session"]

_HINT_LENGTH = 8


class Credential(NamedTuple):
    id: int
    kind: Kind
    digest: str
    hint: str
    """The secret's first characters, to tell keys apart by."""
    user_name: str
    role: str
    parent: int | None
    created: float
    expires: float | None


_BY_DIGEST = (
    select(credentials, users.c.role)
    .join(users, users.c.name == credentials.c.user_name)
    .where(credentials.c.digest == bindparam("digest"))
)


def _digest(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def roles(connection: Connection) -> dict[str, str]:
    """By user."""
    return {row.name: row.role for row in connection.execute(select(users).order_by(users.c.name))}


def save_user(connection: Connection, name: str, role: str) -> None:
    if not connection.execute(update(users).where(users.c.name == name).values(role=role)).rowcount:
        connection.execute(insert(users).values(name=name, role=role, created=time.time()))


def remove_user(connection: Connection, name: str) -> None:
    connection.execute(delete(credentials).where(credentials.c.user_name == name))
    connection.execute(delete(users).where(users.c.name == name))


def issue(
    connection: Connection,
    kind: Kind,
    user_name: str,
    role: str,
    *,
    seconds: float | None = None,
    parent: int | None = None,
) -> str:
    """Returns the secret, which cannot be had again."""
    secret, now = f"cm_{secrets.token_urlsafe(32)}", time.time()
    connection.execute(delete(credentials).where(credentials.c.expires < now))
    connection.execute(
        insert(credentials).values(
            kind=kind,
            digest=_digest(secret),
            hint=secret[:_HINT_LENGTH],
            user_name=user_name,
            role=role,
            parent=parent,
            created=now,
            expires=None if seconds is None else now + seconds,
        )
    )
    return secret


def find(connection: Connection, secret: str) -> tuple[Credential, str] | None:
    """The credential, if it still holds, and its user's present role."""
    row = connection.execute(_BY_DIGEST, {"digest": _digest(secret)}).first()
    if row is None or (row.expires is not None and row.expires < time.time()):
        return None
    return Credential(*row[:-1]), row[-1]


def keys(connection: Connection) -> list[Credential]:
    query = select(credentials).where(credentials.c.kind == "key").order_by(credentials.c.id)
    return [Credential(*row) for row in connection.execute(query)]


def withdraw(connection: Connection, id: int) -> bool:
    """Delete it and the sessions that were opened with it. False if it was gone already."""
    connection.execute(delete(credentials).where(credentials.c.parent == id))
    return bool(connection.execute(delete(credentials).where(credentials.c.id == id)).rowcount)
