import pytest

from corpusmill import Content, Label, Tag, UsageError
from corpusmill.api import properties, review
from corpusmill.enrichment.rules import Rules
from corpusmill.ledger import properties as stored
from corpusmill.model import Status
from support.labelling import SUBJECT, configure

CORRECTING = "[enrichment]\nautocorrect = true\n"


@pytest.mark.parametrize(("confidence", "value"), [(0.75, None), (0.7501, ("algebra", "autofill"))])
def test_a_confidence_must_be_greater_than_the_threshold(shelf, confidence, value):
    shelf.add("a")
    shelf.suggest("a", algebra=confidence)
    assert shelf.value("a") == value


@pytest.mark.parametrize("empty", [None, "", " ", {}])
def test_an_empty_value_is_filled(shelf, empty):
    shelf.add("a", **{SUBJECT: empty})
    shelf.suggest("a", geometry=0.8, algebra=0.9)
    assert shelf.value("a") == ("algebra", "autofill")


def test_a_filled_value_follows_the_model_and_is_reset(shelf):
    shelf.add("a")
    shelf.suggest("a", algebra=0.9)
    shelf.suggest("a", algebra=0.8)
    shelf.suggest("a", geometry=0.9)
    shelf.suggest("a", geometry=0.5)
    assert shelf.value("a") is None
    assert shelf.actions("a") == ["autofill", "autofill", "reset"]


def test_autocorrect_is_off_until_it_is_switched_on_and_restores_the_first_value(shelf):
    shelf.add("a", **{SUBJECT: "physics"})
    shelf.suggest("a", algebra=0.9)
    assert shelf.value("a") == ("physics", "source")
    assert shelf.reconfigure(CORRECTING) == 1
    shelf.suggest("a", geometry=0.9)
    assert shelf.value("a") == ("geometry", "autocorrect")
    shelf.suggest("a")
    assert shelf.value("a") == ("physics", "source")
    changes = [(edit["old"], edit["new"]) for edit in properties.property_history("papers", "a")]
    assert changes == [("geometry", "physics"), ("algebra", "geometry"), ("physics", "algebra")]


def test_an_equal_value_is_not_corrected(shelf):
    configure(CORRECTING)
    shelf.add("a", **{SUBJECT: "Algebra"})
    shelf.suggest("a", algebra=0.9)
    assert shelf.value("a") == ("Algebra", "source")


def test_a_value_that_the_source_gains_displaces_a_filled_one(shelf):
    shelf.add("a")
    shelf.suggest("a", algebra=0.9)
    shelf.add("a", **{SUBJECT: "physics"})
    assert shelf.value("a") == ("physics", "source")


def test_a_failed_call_resets_a_value_only_if_the_input_changed(shelf):
    shelf.add("a")
    shelf.suggest("a", algebra=0.9)
    shelf.put("topic", {"a": Status.FATAL})
    assert shelf.value("a") == ("algebra", "autofill")
    shelf.put("topic", {"a": Status.FATAL}, inputs=1)
    assert shelf.value("a") is None


def test_a_list_gets_every_passing_label_of_the_best_model(shelf):
    configure('[enrichment.properties."dc:subject"]\nmany = true')
    shelf.add("a")
    shelf.suggest("a", algebra=0.95, logic=0.8, geometry=0.5)
    shelf.suggest("a", model="other", physics=0.9)
    assert shelf.value("a") == (["algebra", "logic"], "autofill")


def test_accepting_a_suggestion_for_a_list_adds_to_it(shelf):
    shelf.add("a", keywords=["holiday", "dog"])
    shelf.suggest("a", name="keywords", dog=0.9, beach=0.8, sun=0.8)
    review.reject("papers", "a", "keywords", "sun")
    review.accept("papers", "a", "keywords")
    assert shelf.value("a", "keywords") == (["holiday", "dog", "beach"], "confirmed")


def test_labels_and_tags_are_mapped_through_a_vocabulary(shelf):
    configure(
        '[enrichment.properties.animal]\nenrichers = ["labeller"]\nmany = true\n'
        'vocabulary = { Cat = ["tabby", "Tiger  cat"], Dog = [] }'
    )
    shelf.add("a")
    found = Label("sofa", 0.99), Label("tiger cat", 0.9), Label("tabby", 0.8), Tag("dog", 0.85, start=1.0)
    shelf.find("a", *found, model="labeller")
    assert shelf.value("a", "animal") == (["Cat", "Dog"], "autofill")
    assert properties.set_property("papers", "a", "animal", "TABBY")["new"] == ["Cat"]
    with pytest.raises(UsageError, match="'sofa' is not in the vocabulary of animal: Cat, Dog"):
        properties.set_property("papers", "a", "animal", "sofa")


def test_a_vocabulary_file_is_read_as_people_save_it(home):
    (home / "terms.txt").write_bytes("Géométrie\r\n\r\n Algebra \r\n".encode("utf-16"))
    configure('[enrichment.properties.field]\nvocabulary = "terms.txt"')
    assert Rules.load("papers").vocabulary("field") == ["Géométrie", "Algebra"]


THRESHOLDS = """
[enrichment]
threshold = { suggest = 0.1 }
autocorrect = true
[enrichment.properties.wide]
threshold = { autofill = 55 }
[enrichment.types.Picture]
threshold = 0.8
properties.title.threshold = { suggest = 0.6, autofill = 0.65 }
[enrichment.types.Scanned]
threshold = 0.9
properties.title.threshold = { autofill = 0.7 }
[enrichment.corpora.strict]
threshold = { autofill = 0.99 }
"""


@pytest.mark.parametrize(
    ("corpus", "name", "kinds", "policy"),
    [
        ("papers", "title", ("File",), (0.1, 0.75, 0.75)),
        ("papers", "other", ("Picture",), (0.8, 0.8, 0.8)),
        ("papers", "other", ("Picture", "Scanned"), (0.9, 0.9, 0.9)),
        ("papers", "title", ("Picture",), (0.6, 0.65, 0.8)),
        ("papers", "title", ("Picture", "Scanned"), (0.6, 0.7, 0.9)),
        ("papers", "wide", ("Picture",), (0.8, 0.55, 0.8)),
        ("strict", "title", ("File",), (0.1, 0.99, 0.75)),
    ],
)
def test_thresholds_go_by_property_then_type_or_facet_then_the_default(corpus, name, kinds, policy):
    configure(THRESHOLDS)
    assert Rules.load(corpus).policy(name, kinds) == policy


def test_the_type_comes_from_the_media_type_or_a_property(shelf):
    configure(THRESHOLDS)
    shelf.add("photo", Content(b"...", "image/jpeg"))
    shelf.add("scan", facets="Old; Scanned")
    shelf.add("text")
    for entry in ("photo", "scan", "text"):
        shelf.suggest(entry, algebra=0.78)
    assert [bool(shelf.value(entry)) for entry in ("photo", "scan", "text")] == [False, False, True]
    properties.set_property("papers", "text", "type", "Picture")
    assert shelf.value("text") is None


def test_the_environment_sets_a_threshold(monkeypatch):
    monkeypatch.setenv("CORPUSMILL_ENRICHMENT__THRESHOLD__AUTOFILL", "0.5")
    assert Rules.load("papers").policy("any")[:2] == (0.75, 0.5)


@pytest.mark.parametrize("text", ["threshold = 101", "treshold = 0.5", "corpora.papers.autofill = 'maybe'"])
def test_wrong_settings_are_refused(text):
    configure(f"[enrichment]\n{text}")
    with pytest.raises(UsageError, match=r"\[enrichment"):
        Rules.load("papers")


def test_findings_are_a_facet_by_default_and_tags_by_a_setting(shelf):
    shelf.add("a", tags=["own"])
    shelf.label("a", dog=0.6, **{"a whole transcript " * 20: 1.0})
    shelf.suggest("a", algebra=0.9, logic=0.2)
    assert (shelf.get("a")["facets"], shelf.get("a")["tags"]) == (["Enrichment"], ["own"])
    shelf.reconfigure("[enrichment]\nsave_facets = false\nsave_tags = true")
    assert (shelf.get("a")["facets"], shelf.get("a")["tags"]) == ([], ["own", "dog", "algebra"])
    assert shelf.value("a") is None
    review.reject("papers", "a", "tags", "dog")
    assert shelf.get("a")["tags"] == ["own", "algebra"]


def test_a_filled_value_queues_its_readers_but_not_the_model_or_its_training(shelf):
    shelf.add("a")
    shelf.declare("reader", properties=[SUBJECT])
    shelf.declare("training", "aggregator", properties=["*"])
    shelf.declare("learned", "enricher", prerequisites=["import", "training"])
    shelf.declare("topic", "enricher", properties=["*"])
    for service in ("reader", "training"):
        shelf.put(service, {"a": "output"})
    shelf.suggest("a", algebra=0.9)
    services, id = ("reader", "training", "topic"), shelf.id_of("a")

    def seen():
        with shelf.ledger.reading() as connection:
            return [SUBJECT in stored.effective(connection, shelf.id, [id], s)[id] for s in services]

    assert [shelf.state_of(service, "a") for service in services] == ["queued", "ok", "ok"]
    assert seen() == [True, False, False]
    review.accept("papers", "a", SUBJECT)
    assert (shelf.state_of("training", "a"), seen()) == ("queued", [True, True, True])


def test_a_property_name_that_no_database_holds_is_left_out(shelf):
    shelf.add("a")
    shelf.suggest("a", name="x" * 2000, long=0.9)
    shelf.suggest("a", model="other", name="a\0b", nul=0.9)
    assert shelf.get("a")["properties"] == {}
