"""Whole runs, through Prefect and Dask."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from corpusmill import Content
from corpusmill.api import streams
from corpusmill.flows.launch import launch
from corpusmill.ledger import runs
from corpusmill.ledger.database import open_ledger
from support.enriching import flag, saved
from support.labelling import SUBJECT, Shelf, configure
from support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("prefect")

TOPIC = """
import time
from pathlib import Path
from corpusmill import Document, Suggestion, enricher

HERE = Path(__file__).parent

@enricher(name="topic", version="0.1", input="import", kind="/classification/topic")
def topic(doc: Document) -> list[Suggestion]:
    with (HERE / "calls").open("a") as calls:
        print(doc.id, file=calls)
    if doc.text == "hang" and not (HERE / "hanging").exists():
        (HERE / "hanging").touch()
        time.sleep(600)
    found = "group" in doc.text
    return [Suggestion(property="dc:subject", label="algebra", confidence=0.9)] if found else []
"""
STREAMING = """
[streams]
partitions = 1
pipes.new = { events = "documentCreated", stream = "new" }
pipes.filled = { events = "AUTO_FILLED", stream = "filled" }
processors.classify = { source = "new", enricher = "topic" }
"""


@pytest.fixture
def calls(tmp_path, cli):
    (tmp_path / "topic.py").write_text(TOPIC)
    cli("service", "add", tmp_path / "topic.py")
    return lambda: (tmp_path / "calls").read_text().split()


def test_an_enricher_fills_a_property_and_a_persons_edit_stays(tmp_path, cli, calls):
    def subjects():
        return [cli.json("property", "get", "c", entry)["properties"].get(SUBJECT) for entry in "abc"]

    source = tmp_path / "c.jsonl"
    records = [{"text": "A group."}, {"text": "A group.", SUBJECT: "physics"}, {"text": "A line."}]
    source.write_text(
        "\n".join(json.dumps({"id": id, **record}) for id, record in zip("abc", records, strict=True))
    )
    cli("run", source, "--service", "topic")
    assert subjects() == ["algebra", "physics", None]

    configure("[enrichment]\nautocorrect = true")
    assert cli.json("enrich", "c")["run"] is None
    assert (subjects(), len(calls())) == (["algebra", "algebra", None], 3)

    cli("property", "set", "c", "a", SUBJECT, "logic")
    (tmp_path / "topic.py").write_text(TOPIC.replace("0.9", "0.5"))
    cli("enrich", "c", "--service", "topic")
    assert subjects() == ["logic", "physics", None]


def test_a_killed_run_loses_no_record_and_repeats_no_effect(tmp_path, cli, calls):
    configure(STREAMING)
    shelf, entries = Shelf(), [f"d{number}" for number in range(100)]
    shelf.add_all({entry: ("hang" if entry == "d90" else "A group.", {}) for entry in entries})
    with subprocess.Popen([sys.executable, "-m", "corpusmill", "enrich", "papers"]) as process:
        try:
            wait_until((tmp_path / "hanging").exists)
        finally:
            process.kill()
    assert 0 < next(row["lag"] for row in streams.lag() if row["processor"] == "classify") < 100

    assert all(row["lag"] == 0 for row in cli.json("enrich", "papers")["streams"])
    assert set(calls()) == set(entries) and len(calls()) > 100
    filled = [row["entry"] for row in streams.tail("papers", "filled", 1000)]
    assert sorted(filled) == sorted(set(entries) - {"d90"})
    assert shelf.actions("d80") == ["autofill"]


def test_a_schedule_runs_the_sample_pipeline_for_images_on_every_corpus(home):
    shutil.copytree(Path(__file__).parents[2] / "deployments/pipelines", home / "pipes")
    (home / "pipes/video.toml").unlink()
    idle, photos = Shelf("idle"), Shelf("photos")
    photos.add("flag.jpg", Content(saved(flag()), "image/jpeg"))
    launch("corpusmill.flows.enrich:enrich", None)

    [found] = photos.get("flag.jpg")["enrichments"]
    assert (found["model"], found["inputs"]) == ("image_quality", "small")
    with open_ledger().reading() as connection:
        [run] = runs.recent(connection)
        said = [event.message for event in runs.events_of(connection, run.id)]
    assert run.corpus_id != idle.id
    assert any(f"flag.jpg: image_quality found: {found['labels'][0]['label']}" in line for line in said)
