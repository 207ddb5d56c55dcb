from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import Field

from corpusmill.api import deliveries
from corpusmill.api.runs import Run
from corpusmill.exporting import formats
from corpusmill.web.access import Reviewer
from corpusmill.web.shapes import Body, Conditions, Id, Name, Place

router = APIRouter(tags=["exports"])


class Export(Body):
    service: Name
    destination: Place | None = None
    """A path on the server or a storage URL, only for admins. Without one, the run gets a download."""
    format: Annotated[Name, Field(examples=list(formats.NAMES))] | None = None
    """By default, that of the destination's extension, or else `files`."""
    status: tuple[Name, ...] = ()
    """By default, `ok` and `warning`."""
    message: str | None = None
    """Only documents with this `severity:category:what`, or a first part of it."""
    where: Conditions | None = None
    search: str | None = None
    entries: tuple[str, ...] = ()
    overwrite: bool = False


class Archive(FileResponse):
    media_type = "application/zip"


@router.post("/corpora/{corpus}/export", status_code=202)
def start_export(user: Reviewer, corpus: str, body: Export) -> Run:
    """Write a service's results, in the background."""
    return deliveries.start_export(user, corpus, **body.model_dump())


@router.get("/runs/{id}/download", response_class=Archive)
def download_export(_: Reviewer, id: Id) -> Archive:
    """What a run exported to no destination, as a zip archive."""
    return Archive(deliveries.download_of(id), filename=f"corpusmill-{id}.zip")
