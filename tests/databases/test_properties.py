"""Properties, review, spans and streams on each database."""

from concurrent.futures import ThreadPoolExecutor

from corpusmill.api import labels, properties, review, streams
from corpusmill.streams import brokers
from support.labelling import SUBJECT, Shelf, configure

STREAMING = """
[streams]
retention_days = 0
pipes.own = { events = "MINE", stream = "ai/found" }
processors.keep = { source = "ai/found", save = ["tags"] }
"""


def test_suggestions_are_applied_reviewed_and_undone(ledger_url):
    shelf = Shelf()
    for entry in ("a", "A", "ä😀"):
        shelf.add(entry, "Some 😀 text.")
        shelf.suggest(entry, **{"algèbre 😀": 0.1 + 0.7})
    first = review.review_queue("papers", limit=1)
    rest = review.review_queue("papers", model="topic", property=SUBJECT, after=first["next"])
    assert [row["entry"] for row in first["rows"] + rest["rows"]] == ["a", "A", "ä😀"]

    review.accept("papers", "a", SUBJECT, author="Zoë")
    review.reject("papers", "A", SUBJECT)
    properties.undo("papers", "A")
    assert properties.undo_model("papers", "topic") == 2
    assert [shelf.value(entry) for entry in ("a", "A")] == [("algèbre 😀", "confirmed"), None]
    assert [row["action"] for row in properties.recent_edits("papers")["rows"]] == [
        "undo",
        "reject",
        "accept",
    ]
    assert review.model_precision("papers")[0]["judged"] == 1

    labels.label_span("papers", "ä😀", "fröhlich", quote="😀")
    assert [(row["label"], row["start"]) for row in labels.list_spans("papers")["rows"]] == [("fröhlich", 5)]


def test_events_of_many_writers_all_arrive(ledger_url):
    configure(STREAMING)
    shelf, entries = Shelf(), [f"d{number}" for number in range(12)]
    shelf.add_all(dict.fromkeys(entries, ("Text.", {})))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda entry: streams.raise_event("papers", entry, "MINE", [entry]), entries))
    assert shelf.drain() == {}
    assert [shelf.get(entry)["tags"] for entry in entries] == [[entry] for entry in entries]
    brokers.tidy(shelf.ledger, shelf.corpus)
    assert [(row["records"], row["lag"]) for row in streams.lag()] == [(0, 0)]
