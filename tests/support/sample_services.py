"""Services that tests register. What they do to a document is written in its text."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

from corpusmill import Skip, UnavailableError, converter


def note_call(doc, service):
    if calls := os.environ.get("CALLS_FILE"):
        with open(calls, "a") as file:
            print(service, doc.id, file=file)


@converter(name="upper", version="0.1", output="text/plain")
def upper(doc):
    note_call(doc, "upper")
    for line in doc.text.splitlines():
        match line.split():
            case ["warning" | "error" | "info" as severity, category, what]:
                getattr(doc, severity)(category, what, "as the document asked")
            case ["raise"]:
                raise ValueError("asked to")
            case ["segfault"]:
                ctypes.string_at(0)
            case ["exit"]:
                os._exit(3)
            case ["hang"]:
                # Without releasing the interpreter's lock, as C code may.
                ctypes.PyDLL(None).sleep(600)
            case ["spawn", marker]:
                Path(marker).write_text(str(subprocess.Popen(["sleep", "600"]).pid))
                time.sleep(600)
            case ["hog", megabytes]:
                hoard = [b"x" * 1_000_000 * int(megabytes)]
                time.sleep(0.2)
                del hoard
            case ["sleep", seconds]:
                time.sleep(float(seconds))
            case ["needs", path] if not Path(path).exists():
                raise UnavailableError("the endpoint is down")
            case ["flood", count]:
                for number in range(int(count)):
                    doc.warning("flood", f"line{number}")
            case ["skip"]:
                raise Skip("content", "unwanted")
            case ["getenv", name]:
                doc.info("environment", name, os.environ.get(name, "unset"))
    return doc.text.upper()


@converter(name="length", version="0.1", input="upper", output="text/plain")
def length(doc):
    note_call(doc, "length")
    return str(len(doc.text))
