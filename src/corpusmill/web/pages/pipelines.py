"""Build pipelines: saved sets of services with their options."""

from fastapi import APIRouter, Request, Response

from corpusmill.api import browsing, pipelines
from corpusmill.errors import UsageError
from corpusmill.web.access import Developer
from corpusmill.web.pages.forms import Chosen, Exact, Fields, Ticked, Typed, read_options, write_options
from corpusmill.web.pages.rendering import go_to, page
from corpusmill.web.pages.services import options_for, visible, with_prerequisites

router = APIRouter(prefix="/dev")


@router.get("/pipelines")
def list_pipelines(request: Request, user: Developer) -> Response:
    known = visible(user)
    saved = [(found, with_prerequisites(known, found.services)) for found in pipelines.list_pipelines()]
    return page(request, "dev/pipelines.html", pipelines=saved, corpora=browsing.corpus_names())


@router.get("/pipeline")
def edit_pipeline(request: Request, user: Developer, name: str = "") -> Response:
    known, pipeline = visible(user), pipelines.get_pipeline(name) if name else None
    saved = pipeline.services if pipeline else {}
    return page(
        request,
        "dev/pipeline.html",
        pipeline=pipeline,
        services=sorted(known.values(), key=lambda service: service["name"] not in saved),
        chosen={name: options_for(user, name, options) for name, options in saved.items() if name in known},
        defaults={name: write_options(service["options"]) for name, service in known.items()},
    )


@router.post("/pipeline")
def save_pipeline(
    request: Request,
    user: Developer,
    fields: Fields,
    name: Typed,
    description: Typed = "",
    services: Chosen = (),
    editing: Ticked = False,
) -> Response:
    """Options that the form did not show stay as they were."""
    before = next((found.services for found in pipelines.list_pipelines() if found.name == name), {})
    if before and not editing:
        raise UsageError(f"A pipeline is named {name} already. Edit that one, or choose another name.")
    typed = {service: fields.get(f"options:{service}") for service in services}
    options = {
        service: before.get(service, {}) if text is None else read_options(str(text), service)
        for service, text in typed.items()
    }
    pipelines.save_pipeline(name, options, description, user)
    return go_to(request, "/dev/pipelines", f"Saved {name}.")


@router.post("/pipeline/remove")
def remove_pipeline(request: Request, _: Developer, name: Exact) -> Response:
    pipelines.remove_pipeline(name)
    return go_to(request, "/dev/pipelines", f"Removed {name}.")
