from cyclopts import App

from corpusmill.cli.options import Json
from corpusmill.cli.output import note, print_json, print_table
from corpusmill.cli.times import moment

command = App(help="Make, list and revoke keys for the REST API and the pages.")


@command.command
def add(name: str, /, *, role: str | None = None, json: Json = False) -> None:
    """Print a new key, for `Authorization: Bearer KEY`. It cannot be shown again.

    Parameters
    ----------
    name
        Its user, who is added if need be.
    role
        admin, developer, reviewer or annotator. By default, the user's.
    """
    from corpusmill.api.users import add_key

    key = add_key(name, role)
    if json:
        print_json(key)
    else:
        print(key.key)


@command.command(name="list")
def list_(*, json: Json = False) -> None:
    """List the keys, each by its first characters."""
    from corpusmill.api.users import list_keys

    keys = list_keys()
    if json:
        print_json({"rows": keys})
    else:
        rows = [[str(key.id), key.user, key.role, f"{key.hint}...", moment(key.created)] for key in keys]
        print_table(["id", "user", "role", "key", "created"], rows)


@command.command
def revoke(id_or_user: str, /) -> None:
    """Revoke one key, or all of a user's, and end the sessions that were opened with them."""
    from corpusmill.api.users import revoke_keys

    ids = revoke_keys(int(id_or_user) if id_or_user.isdecimal() else id_or_user)
    note(f"Revoked key{'' if len(ids) == 1 else 's'} {', '.join(map(str, ids))}.")
