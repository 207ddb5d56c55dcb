"""The web pages: thin layers over `corpusmill.api`, rendered on the server."""

from fastapi import APIRouter

from corpusmill.web.pages import (
    admin,
    annotating,
    assets,
    comparing,
    corpora,
    documents,
    labelling,
    pipelines,
    registering,
    reports,
    runs,
    search,
    services,
    signing_in,
    storage,
    trying,
    users,
)
from corpusmill.web.pages.rendering import error_page

__all__ = ["error_page", "router"]

MODULES = (
    *(assets, signing_in),
    *(reports, documents, runs, comparing, search),
    *(services, registering, pipelines, trying),
    *(admin, storage, corpora, users),
    *(annotating, labelling),
)

router = APIRouter()
for _module in MODULES:
    router.include_router(_module.router)
