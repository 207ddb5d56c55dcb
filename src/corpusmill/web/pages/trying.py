"""Try a service on pasted text, or in a trial on a sample of a corpus."""

import secrets
from collections import deque
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form, Request, Response

from corpusmill.api import browsing, developing, starting, trials
from corpusmill.api.permissions import User
from corpusmill.document import Document
from corpusmill.errors import NotFoundError, UsageError
from corpusmill.web.access import Developer
from corpusmill.web.pages import frames
from corpusmill.web.pages.forms import Exact, Typed, read_options
from corpusmill.web.pages.logs import read_log
from corpusmill.web.pages.rendering import go_to, page, url
from corpusmill.web.pages.services import visible
from corpusmill.web.shapes import HEAVY

router = APIRouter(prefix="/dev")

_FORMATS = {"text.tex": "TeX", "text.md": "Markdown", "text.html": "HTML", "text.txt": "Plain text"}
_EXAMPLE = r"""\documentclass{article}
\title{A small test}
\begin{document}
\maketitle
\section{Sums}
For every $n \ge 1$,
\[ \sum_{k=1}^{n} k = \frac{n(n+1)}{2}. \]
\end{document}
"""


class _Output(NamedTuple):
    id: str
    user: str
    doc: Document


_outputs: deque[_Output] = deque(maxlen=32)
"""The latest, kept for the frames that show them."""


def _try_page(request: Request, user: User, **values: object) -> Response:
    return page(request, "dev/try.html", services=list(visible(user)), formats=_FORMATS, **values)


@router.get("/try")
def try_page(request: Request, user: Developer, service: str = "xhtml") -> Response:
    return _try_page(request, user, service=service, text=_EXAMPLE, format="", options="", tried=None)


@router.post("/try", dependencies=HEAVY)
def try_text(
    request: Request, user: Developer, service: Exact, text: Exact, format: Exact, options: Typed = ""
) -> Response:
    if format not in _FORMATS:
        raise UsageError(f"{format!r} is not among the formats: {', '.join(_FORMATS)}.")
    text = text.replace("\r\n", "\n")
    found = developing.try_text(user, service, text, format, read_options(options, service))
    if not found:
        raise UsageError("The text holds no document.")
    tried, id = found[0], secrets.token_hex(16)
    output = tried.outcome.content and frames.preview(tried.outcome.content)
    if tried.outcome.content and output and output.kind in ("page", "picture"):
        _outputs.append(_Output(id, user.name, Document(tried.entry, tried.outcome.content)))
    return _try_page(
        request,
        user,
        service=service,
        text=text,
        format=format,
        options=options,
        tried=tried,
        output=output,
        markup=tried.outcome.content and frames.preview(tried.outcome.content, as_text=True),
        frame=url("/dev/try/frame", id=id),
        log=read_log("".join(outcome.log for outcome in tried.outcomes.values())),
    )


@router.get("/try/frame")
def try_frame(user: Developer, id: str) -> Response:
    for output in list(_outputs):
        if (output.id, output.user) == (id, user.name):
            return frames.framed(output.doc, lambda: None)
    raise NotFoundError("This output is no longer kept. Try the text again.")


@router.get("/trial")
def trial_page(request: Request, user: Developer, service: str = "xhtml", corpus: str = "") -> Response:
    return page(
        request,
        "dev/trial.html",
        services=list(visible(user)),
        corpora=browsing.corpus_names(),
        service=service,
        corpus=corpus,
        sample=trials.DEFAULT_SAMPLE,
        most=trials.MAX_SAMPLE,
    )


@router.post("/trial")
def start_trial(
    request: Request,
    user: Developer,
    corpus: Exact,
    service: Exact,
    sample: Annotated[int, Form(ge=1, le=trials.MAX_SAMPLE)] = trials.DEFAULT_SAMPLE,
    options: Typed = "",
    file: Typed = "",
) -> Response:
    given = read_options(options, service) or None
    run = starting.start_trial(user, corpus, service, file=file or None, options=given, sample=sample)
    return go_to(request, f"/runs/{run.id}")
