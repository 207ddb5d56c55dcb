"""How many of a folder's DUUI communication layers run here, such as those of the `duui-uima` project.

Each script is loaded and has to produce its request for a tokenised document. The components
themselves (mostly large models) are not started, so reading their replies is not measured.
"""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path

from corpusmill import Document
from corpusmill.errors import DocumentError
from corpusmill.model import Content
from corpusmill.uima import dkpro
from corpusmill.uima.cas import INITIAL_VIEW
from corpusmill.uima.documents import XHTML, build_cas
from corpusmill.uima.lua.script import Script
from corpusmill.words.marking import tokenize

PAGE = (
    '<html xmlns="http://www.w3.org/1999/xhtml" lang="de"><body><p>Ein 𝔽-Satz. Noch einer.</p></body></html>'
)
SELECTION = re.compile(r"""\[["'](\w*selection\w*)["']\]""")


class Requested(DocumentError):
    """A script that calls its component by itself has got that far."""


def send(method: str, path: str, body: bytes | None, headers: Mapping[str, str]) -> tuple[int, bytes]:
    raise Requested(method, path)


def failure(source: bytes) -> str | None:
    doc = Document("sample", Content(tokenize(PAGE).encode(), XHTML))
    # Many components must be told which annotations to work on.
    parameters = dict.fromkeys(SELECTION.findall(source.decode(errors="replace")), dkpro.SENTENCE)
    try:
        script = Script(source, build_cas({"tei": doc}, dkpro.TYPES, {}), 10, 10**8)
        if not script.supports_process:
            return None if script.serialize(INITIAL_VIEW, parameters) else "The request is empty."
        script.process(INITIAL_VIEW, INITIAL_VIEW, parameters, send)
    except Requested:
        return None
    except DocumentError as error:
        return str(error).partition("\n")[0]
    return "It made no request."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    failures = {path: failure(path.read_bytes()) for path in sorted(folder.rglob("*.lua"))}
    for path, cause in failures.items():
        if cause:
            print(f"{path.relative_to(folder)}: {cause}")
    working = sum(cause is None for cause in failures.values())
    print(f"{working} of {len(failures)} scripts produced their request.")


if __name__ == "__main__":
    main()
