from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter, validators

from corpusmill.cli.options import Json

Port = Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=65535))]


def command(
    *, port: Port = None, host: str | None = None, prefect_port: Port = None, json: Json = False
) -> None:
    """Serve the pages, the REST API, Prefect's server and UI, and the scheduled deployments.

    Parameters
    ----------
    port
        8000 by default. 0 takes any free port.
    host
        The address to listen on. By default, only this machine can connect.
    prefect_port
        4200 by default, or any free port if that is taken.
    """
    import os

    import msgspec

    from corpusmill.api.serve_settings import ServeSettings
    from corpusmill.settings import home
    from corpusmill.web.serving import Places, serve

    password = (
        "" if os.environ.get("PREFECT_API_URL") else f" (password in {home() / 'prefect' / 'password'})"
    )

    def tell(places: Places) -> None:
        text = (
            f"corpusmill is at {places.url}. Ctrl-C stops it.\n\n"
            f"Sign in:   {places.sign_in}\n"
            f"REST API:  {places.openapi}\n"
            f"Prefect:   {places.prefect}{password}"
        )
        print(msgspec.json.encode(places).decode() if json else text, flush=True)

    flags = {"port": port, "host": host, "prefect_port": prefect_port}
    given = {name: value for name, value in flags.items() if value is not None}
    with suppress(KeyboardInterrupt):
        serve(msgspec.structs.replace(ServeSettings.load(), **given), tell)
