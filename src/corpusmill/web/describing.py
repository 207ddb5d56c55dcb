"""The OpenAPI description: what FastAPI derives, with the roles and the errors as they really are."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from corpusmill.web.guard import PUBLIC

_INTRODUCTION = (
    "Send a key from `corpusmill key add` as `Authorization: Bearer KEY`. A list has `rows` and `next`: pass "
    "`next` as `start` for the following page. Long work answers 202 with a run, which `/runs/{id}` follows."
)
_ERROR = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_ERRORS = {
    "400": "The request is wrong.",
    "401": "The key is missing, wrong or revoked.",
    "403": "The key's role does not allow it.",
    "404": "There is no such thing.",
    "409": "It cannot be done as things stand.",
    "413": "The request is too large.",
    "429": "Too many runs are waiting.",
    "503": "A store, the ledger or an extra is missing or does not answer.",
}


def describe(app: FastAPI) -> dict[str, Any]:
    description = get_openapi(
        title=app.title, version=app.version, description=_INTRODUCTION, routes=app.routes
    )
    components = description["components"]
    for name in ("HTTPValidationError", "ValidationError"):
        del components["schemas"][name]
    components["schemas"]["Error"] = _ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    components["responses"] = {
        code: {"description": text, "content": content} for code, text in _ERRORS.items()
    }
    for path, operations in description["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            for code in ["503"] if path in PUBLIC else _ERRORS:
                operation["responses"][code] = {"$ref": f"#/components/responses/{code}"}
    return description
