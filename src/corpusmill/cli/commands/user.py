from cyclopts import App

from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json, print_next, print_table

command = App(help="Manage who may use the pages and the REST API.")


@command.command
def add(name: str, /, *, role: str) -> None:
    """Add a user, or change a user's role.

    Parameters
    ----------
    role
        admin, developer, reviewer or annotator.
    """
    from corpusmill.api.users import save_user

    print(f"{name} has the role {save_user(name, role).role}.")
    print_next("user", "link", name, why="for a sign-in link")


@command.command(name="list")
def list_(*, json: Json = False) -> None:
    """List the users."""
    from corpusmill.api.users import list_users

    users = list_users()
    if json:
        print_json({"rows": users})
    else:
        print_table(["user", "role"], [[user.name, user.role] for user in users])


@command.command
def link(name: str, /) -> None:
    """Print a link that signs the user in. It works once, within a day."""
    from corpusmill.api.serve_settings import last_url
    from corpusmill.api.users import sign_in_link

    print(sign_in_link(name, last_url()))


@command.command
def remove(name: str, /) -> None:
    """Remove a user, with all keys and sessions."""
    from corpusmill.api.users import remove_user

    remove_user(name)
    print(f"Removed {name}.")
