"""From a template to a response, and from a form to the next page."""

import time
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from corpusmill.log import printable
from corpusmill.model import IMPORT
from corpusmill.web.access import csrf_token, user_of
from corpusmill.web.pages import charts, formatting
from corpusmill.web.pages.assets import asset_url

ROWS = 50
"""On one page of any list."""

_NOTICE = "corpusmill_notice"
_NOTICE_LENGTH = 300


def url(path: str, /, **query: object) -> str:
    """Names go into the query, since they may hold any character. None and empty ones are left out."""
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True, errors='replace')}" if given else path


def _here(request: Request, **changes: object) -> str:
    return url(request.url.path, **{**request.query_params, **changes})


_templates = Environment(
    loader=PackageLoader(str(__package__)),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= formatting.FILTERS
_templates.globals |= {"url": url, "asset": asset_url, "charts": charts, "now": time.time, "IMPORT": IMPORT}


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    notice = unquote(request.cookies.get(_NOTICE, ""))
    text = _templates.get_template(template).render(
        path=request.scope["path"],
        user=user_of(request),
        csrf=csrf_token(request),
        here=partial(_here, request),
        notice=notice,
        **values,
    )
    response = HTMLResponse(text.encode(errors="replace"), status)
    if notice:
        response.delete_cookie(_NOTICE)
    return response


def go_to(request: Request, target: str, notice: str = "") -> Response:
    """Answer a form. `app.js` sends forms by `fetch`, which would follow a redirect and use up the notice."""
    status = 204 if "x-sent-by-script" in request.headers else 303
    response = RedirectResponse(target, status)
    if notice:
        response.set_cookie(_NOTICE, quote(printable(notice, _NOTICE_LENGTH), safe=""), 60, httponly=True)
    return response


def error_page(request: Request, status: int, message: str) -> Response:
    heading = HTTPStatus(status).phrase
    message = "There is no page at this address." if message == HTTPStatus.NOT_FOUND.phrase else message
    return page(request, "error.html", status, heading=heading.capitalize(), message=message)
