"""An output as files: `ENTRY.EXT`, and in `ENTRY_files/` what it shows or carries."""

import html
import posixpath
import re
from collections.abc import Callable, Mapping
from urllib.parse import quote, unquote

from corpusmill.document import Document
from corpusmill.output_names import ending, safe_path

_PAGE_IMAGE = re.compile(rb"""<(?:img|object|embed)\b[^<>]*?\s(?:src|data)=["']([^"'<>]+)["']""")
_IMAGE_LINKS = {
    "application/xhtml+xml": _PAGE_IMAGE,
    "text/html": _PAGE_IMAGE,
    "text/markdown": re.compile(rb"!\[[^\[\]]*\]\(([^()\s]+)"),
}
# TeX's \includegraphics may leave the extension out. Those that browsers show come first.
_IMAGE_ENDINGS = ("", ".png", ".jpg", ".jpeg", ".svg", ".gif", ".pdf", ".eps", ".ps")


def as_files(
    doc: Document, stem: str, source: Callable[[], Document | None], extension: str = ""
) -> dict[str, bytes]:
    """By name, the main file last. `source` gives the imported bundle, in which images are looked for."""
    if doc.content.files and doc.media_type == "text/x-tex":  # Its files name each other.
        return {f"{stem}/{safe_path(name)}": data for name, data in doc.files.items()}
    folder = f"{stem}_files"
    carried = {name: doc.files[name] for name in doc.content.files or ()}
    files = {f"{folder}/{safe_path(name)}": data for name, data in carried.items()}
    data, links = doc.data, _IMAGE_LINKS.get(doc.media_type)
    if links and links.search(data):
        bundles = [bundle for bundle in (doc, source()) if bundle and bundle.content.files]

        def relink(match: re.Match[bytes]) -> bytes:
            target = unquote(html.unescape(match[1].decode(errors="replace")))
            for bundle in bundles:
                if name := _find(bundle.files, posixpath.dirname(bundle.name), target):
                    path = f"{folder}/{safe_path(name)}"
                    if path not in files:
                        files[path] = bundle.files[name]
                    link = quote(path.removeprefix(stem[: stem.rfind("/") + 1])).encode()
                    return data[match.start() : match.start(1)] + link + data[match.end(1) : match.end()]
            return match[0]

        data = links.sub(relink, data)
    return {**files, stem + (extension or ending(doc.media_type)): data}


def _find(files: Mapping[str, bytes], folder: str, target: str) -> str | None:
    paths = (posixpath.normpath(posixpath.join(base, target)) for base in (folder, ""))
    return next((path + end for path in paths for end in _IMAGE_ENDINGS if path + end in files), None)
