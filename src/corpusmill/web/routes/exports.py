from typing import Annotated, Literal

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import Field

from corpusmill.api import datasets, deliveries
from corpusmill.api.runs import Run
from corpusmill.datasets.definition import FormatName
from corpusmill.exporting import formats
from corpusmill.web.access import Admin, Developer, Reviewer
from corpusmill.web.shapes import Body, Conditions, Id, Json, Limit, Name, Page, Place, Start, page_of

router = APIRouter(tags=["exports"])


class Selection(Body):
    status: tuple[Name, ...] = ()
    """By default, `ok` and `warning`."""
    message: str | None = None
    """Only documents with this `severity:category:what`, or a first part of it."""
    where: Conditions | None = None
    search: str | None = None
    entries: tuple[str, ...] = ()


class Export(Selection):
    service: Name
    destination: Place | None = None
    """A path on the server or a storage URL, only for admins. Without one, the run gets a download."""
    format: Annotated[Name, Field(examples=list(formats.NAMES))] | None = None
    """By default, that of the destination's extension, or else `files`."""
    overwrite: bool = False


class Picture(Body):
    width: int = 299
    height: int = 299
    fit: Literal["stretch", "crop", "contain"] = "stretch"


class Recipe(Selection):
    inputs: list[Name]
    """Services' outputs, image renditions or properties."""
    labels: tuple[Name, ...] = ()
    multi_labels: tuple[Name, ...] = ()
    text_labels: tuple[Name, ...] = ()
    format: FormatName = "tfrecord"
    split: int = 75
    """Per cent for training."""
    test: int = 0
    """Per cent for testing. The rest is for validation."""
    strict: bool = True
    """Whether a document that lacks the rendition is left out, rather than its original used."""
    image: Picture | None = None


class DatasetExport(Recipe):
    destination: Place | None = None
    """A path on the server or a storage URL, only for admins. Without one, the run gets a download."""


class Dataset(Recipe):
    corpus: Name
    destination: Place
    min_docs: int | None = None
    """New documents wait until there are so many."""


class Update(Body):
    now: bool = False
    """Do not wait for `min_docs`."""
    afresh: bool = False


class Archive(FileResponse):
    media_type = "application/zip"


@router.post("/corpora/{corpus}/export", status_code=202)
def start_export(user: Reviewer, corpus: str, body: Export) -> Run:
    """Write a service's results, in the background."""
    return deliveries.start_export(user, corpus, **body.model_dump())


@router.post("/corpora/{corpus}/dataset", status_code=202)
def start_dataset_export(user: Reviewer, corpus: str, body: DatasetExport) -> Run:
    """Write a training set once, in the background."""
    return deliveries.start_dataset_export(user, corpus, **body.model_dump())


@router.get("/runs/{id}/download", response_class=Archive)
def download_export(_: Reviewer, id: Id) -> Archive:
    """What a run exported to no destination, as a zip archive."""
    return Archive(deliveries.download_of(id), filename=f"corpusmill-{id}.zip")


@router.get("/datasets")
def list_datasets(_: Developer, start: Start = 0, limit: Limit = 100) -> Page[Json]:
    """Those that the scheduled `export` flow keeps up to date."""
    return page_of(datasets.list_datasets(), start, limit)


@router.get("/datasets/{name}")
def get_dataset(_: Developer, name: str) -> Json:
    return deliveries.saved_dataset(name)


@router.put("/datasets/{name}")
def save_dataset(_: Admin, name: str, body: Dataset) -> Json:
    """Save a definition for continuous export, or replace the one with this name."""
    return datasets.add_dataset(name, **body.model_dump())


@router.delete("/datasets/{name}", status_code=204)
def remove_dataset(_: Admin, name: str) -> None:
    """Forget the definition. Its files stay."""
    datasets.remove_dataset(name)


@router.post("/datasets/{name}/update", status_code=202)
def start_dataset_update(user: Developer, name: str, body: Update | None = None) -> Run:
    """Take out what is gone and add what is new or changed, in the background."""
    return deliveries.start_dataset_update(user, name, **(body.model_dump() if body else {}))
