"""`shout` notes each call, and waits once there have been as many as the file `gate` says."""

import os
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from corpusmill import aggregator, converter


def _is_held(folder):
    with suppress(FileNotFoundError):
        return len((folder / "calls").read_text().split()) >= int((folder / "gate").read_text())


@converter(output="text/plain")
def shout(doc):
    folder = Path(os.environ["GATE_FOLDER"])
    with (folder / "calls").open("a") as calls:
        print(doc.id, file=calls)
    while _is_held(folder):
        time.sleep(0.02)
    if "odd" in doc.text:
        doc.warning("content", "odd")
    if "bad" in doc.text:
        raise ValueError("bad")
    return doc.text.upper()


@aggregator(input="shout")
def tally(doc):
    return Counter(doc.text.split())
