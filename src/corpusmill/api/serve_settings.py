"""The settings of `corpusmill serve`."""

from typing import Annotated, ClassVar

import msgspec

from corpusmill.settings import Section

Port = Annotated[int, msgspec.Meta(ge=0, le=65535)]


class ServeSettings(Section):
    section: ClassVar[str] = "serve"
    host: str = "127.0.0.1"
    port: Port = 8000
    url: str = ""
    """Where people reach it, if that is not `host` and `port`: behind a proxy, say."""
    allowed_hosts: tuple[str, ...] = ()
    """Further names that a request's Host header may have."""
    prefect_port: Port | None = None
    """By default 4200, or any free port if that is taken."""
    runs: Annotated[int, msgspec.Meta(ge=1)] = 2
    """How many background runs go on at once."""
    max_upload: str | int = "2GB"
