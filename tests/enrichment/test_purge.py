from corpusmill.api import labels, properties, review, streams
from corpusmill.api.search import search
from corpusmill.api.upkeep import purge
from support.labelling import configure


def test_a_purged_document_leaves_no_trace_in_properties_streams_or_the_index(shelf, home):
    configure(
        '[streams.pipes.all]\nevents = ["documentCreated", "documentRemoved", "AUTO_FILLED"]\nstream = "all"'
    )
    shelf.add("kept", "Harmless words.")
    shelf.add("zzentry", "Some zzwords.")
    shelf.suggest("zzentry", zzlabel=0.9)
    properties.set_property("papers", "zzentry", "note", "zznote")
    labels.label_span("papers", "zzentry", "zzspan", quote="zzwords")
    assert search("papers", "zzwords")["total"] == 1

    purge("papers", "zzentry")
    assert [row["entry"] for row in streams.tail("papers", "all")] == ["kept"]
    assert (search("papers")["total"], review.review_queue("papers")["total"]) == (1, 0)
    traces = [f"zz{what}".encode() for what in ("entry", "words", "label", "note", "span")]
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in files if any(trace in path.read_bytes() for trace in traces)] == []
