from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from corpusmill.api import pipelines
from corpusmill.api.pipelines import Pipeline
from corpusmill.errors import LockedError
from corpusmill.web.access import Developer
from corpusmill.web.routes.corpora import Switched
from corpusmill.web.shapes import HEAVY, Body, Limit, Name, Options, Page, Start, page_of

router = APIRouter(prefix="/pipelines", tags=["pipelines"])


class Lineup(Body):
    services: dict[str, Options] | list[Name]
    """Names, or each service's options by its name. Prerequisites run too."""
    description: Annotated[str, Field(max_length=10_000)] = ""


class NewPipeline(Lineup):
    name: Name


@router.get("")
def list_pipelines(_: Developer, start: Start = 0, limit: Limit = 100) -> Page[Pipeline]:
    return page_of(pipelines.list_pipelines(), start, limit)


@router.post("", status_code=201)
def add_pipeline(user: Developer, body: NewPipeline) -> Pipeline:
    """`POST /runs` runs it."""
    if any(pipeline.name == body.name for pipeline in pipelines.list_pipelines()):
        raise LockedError(f"There is a pipeline {body.name} already. PUT replaces it.")
    return save_pipeline(user, body.name, body)


@router.get("/{name}")
def get_pipeline(_: Developer, name: str) -> Pipeline:
    return pipelines.get_pipeline(name)


@router.put("/{name}")
def save_pipeline(user: Developer, name: str, body: Lineup) -> Pipeline:
    """Add it, or replace the one with this name."""
    services = body.services if isinstance(body.services, dict) else {each: {} for each in body.services}
    return pipelines.save_pipeline(name, services, body.description, user)


@router.delete("/{name}", status_code=204)
def remove_pipeline(_: Developer, name: str) -> None:
    pipelines.remove_pipeline(name)


@router.post("/{name}/start", dependencies=HEAVY)
def start_pipeline(_: Developer, name: str) -> Switched:
    """Start the containers of its services that have `keep_warm`, ahead of a run."""
    return Switched(pipelines.start_pipeline(name))


@router.post("/{name}/stop", dependencies=HEAVY)
def stop_pipeline(_: Developer, name: str) -> Switched:
    """Remove the containers that are kept warm for it."""
    return Switched(pipelines.stop_pipeline(name))
