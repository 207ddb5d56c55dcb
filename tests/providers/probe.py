"""Does what a document's text says, as probe.pl does."""

import os
import time
from pathlib import Path

from corpusmill import converter


@converter(output="text/plain", secrets=["MINE"])
def probe(doc):
    if doc.text.startswith("hang "):
        Path(doc.text[5:]).write_text(str(os.getpid()))
        time.sleep(600)
    if doc.text in ("warning", "error", "fatal"):
        getattr(doc, doc.text)("probe", "asked", "first\nsecond")
    if doc.text == "secrets":
        return ",".join(os.environ.get(name, "unset") for name in ("MINE", "OTHER_TOKEN"))
    return 42 if doc.text == "malformed" else doc.text.upper()
