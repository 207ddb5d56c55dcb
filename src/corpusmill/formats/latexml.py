"""TeX through LaTeXML's `latexmlc`."""

import re
from pathlib import Path

from corpusmill.document import Document
from corpusmill.errors import DocumentError
from corpusmill.formats.html import read_markup
from corpusmill.formats.page import Article
from corpusmill.formats.programs import Job
from corpusmill.text import decode

_GUARD = Path(__file__).with_name("bundle_only.pool.ltxml")
_PROGRAM_SUFFIXES = {".latexml", ".ltxml", ".model", ".opt", ".rng", ".xsl"}
"""LaTeXML would run such files of a bundle as Perl or XSLT, or take its settings from them."""
_ARGUMENTS = (
    "--whatsin=document",
    "--format=html5",
    "--pmml",
    "--nodefaultresources",
    "--nographicimages",
    "--nopictureimages",
    "--expire=-1",  # No background server.
    "--timeout=0",  # The run's own limit applies.
)
_NOISE = re.compile(r"^(?:\t(?:In | <= |search paths are )|Status:).*\n?", re.MULTILINE)


def read(doc: Document, job: Job) -> Article:
    main = doc.write_to(job.bundle)
    for file in list(job.bundle.rglob("*")):
        if file.suffix.lower() in _PROGRAM_SUFFIXES and file.is_file():
            doc.warning("bundle", "code_not_run", file.relative_to(job.bundle))
            file.unlink()
    page, log = job.folder / "page.html", job.folder / "latexml.log"
    files = [f"--preload={_GUARD.with_suffix('')}", f"--path={job.bundle}", f"--log={log}", f"--dest={page}"]
    result = job.run([*_ARGUMENTS, *files, str(main)], main.parent)
    messages = decode(log.read_bytes() if log.exists() else result.stderr)
    doc.log.parse(_NOISE.sub("", messages).replace(f"{job.bundle}/", ""))
    if not page.exists() or not page.stat().st_size:
        last_words = decode(result.stderr).strip().rpartition("\n")[2]
        raise DocumentError("latexml", "no_output", f"Exit code {result.returncode}: {last_words}")
    return read_markup(doc, decode(page.read_bytes()))
