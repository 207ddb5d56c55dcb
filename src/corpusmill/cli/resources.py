"""An aggregator's resource on a terminal."""

from itertools import groupby
from typing import Any

import msgspec

from corpusmill.cli.output import note, print_json, print_table
from corpusmill.log import printable


def print_resource(shown: dict[str, Any]) -> None:
    """`shown` is from `api.resources.show_resource`."""
    corpus, service = shown["corpus"], shown["service"]
    coverage = f"{service} covers {shown['documents']:,} documents and leaves out {shown['left_out']:,}."
    if "value" in shown or "text" in shown:  # All of it follows, so it can be piped.
        note(coverage)
    else:
        print(coverage)
    if shown["stale"]:
        note(f"Results have changed since. `corpusmill run {corpus} --service {service}` updates it.")
    for length, counts in groupby(shown.get("commonest", ()), lambda count: count.get("length")):
        print()
        print_table(
            [f"{length}-gram" if length else "key", "count", "documents"],
            [(count["key"], count["count"], count["documents"]) for count in counts],
        )
    if lines := [msgspec.json.encode(row).decode() for row in shown.get("rows", ())] or shown.get("triples"):
        print("It starts with:", *lines, sep="\n")
    if "value" in shown:
        print_json(shown["value"])
    if "text" in shown:
        print(printable(shown["text"], len(shown["text"])))
