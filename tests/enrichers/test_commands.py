"""Enrichers through the command line."""

import json
import re
from pathlib import Path

import pytest

from corpusmill.enrichers.budget import CallSettings
from corpusmill.providers.aws import AwsSettings
from corpusmill.providers.onnx import OnnxSettings
from corpusmill.providers.rest import RestSettings
from corpusmill.registry import installed
from support.enriching import configure, located_photo, video

DOCS = Path(__file__).parents[2] / "docs/enrichers.md"


def write_corpus(path, records):
    path.write_text(
        "".join(json.dumps({"id": str(at), **record}) + "\n" for at, record in enumerate(records))
    )
    return path


def test_a_paid_service_is_switched_on_budgeted_and_cached(cli, prefect, endpoint, tmp_path):
    signature = tmp_path / "tagger.toml"
    provider = f'{{ type = "rest", url = "{endpoint.url}" }}'
    signature.write_text(f'name = "tagger"\nkind = "enricher"\npaid = true\nprovider = {provider}')
    records = [{"text": f"text {number}"} for number in range(30)]
    configure("[calls.budgets]\ntagger = 20")
    cli("service", "add", signature)
    for name in ("a", "b"):
        cli("import", write_corpus(tmp_path / f"{name}.jsonl", records), "--name", name)
    assert "switched on" in cli("run", "a", "--service", "tagger", code=2).err
    cli("service", "enable", "tagger", "a")
    row = {"service": "tagger", "budget": 20, "spent": 0, "left": 20, "queued": 30}
    assert (cli.json("budget", "a")["rows"], endpoint.requests) == ([row], [])

    stopped = cli("run", "a", "--service", "tagger", "--workers", 2, code=1).err
    assert "about to make 30 calls" in stopped
    assert "has spent its budget" in stopped
    counts = cli.json("report", "a")["services"]["tagger"]
    assert (counts["ok"], counts["queued"], len(endpoint.requests)) == (20, 10, 20)

    configure("[calls.budgets]\ntagger = 30")
    cli("service", "enable", "tagger", "b")
    assert cli.json("run", "b", "--service", "tagger")["services"]["tagger"]["ok"] == 30
    assert len(endpoint.requests) == 30
    assert "30 cached" in cli("cache", "clear", "tagger").out


def test_topics_are_learned_from_a_corpus(cli, prefect, tmp_path):
    pytest.importorskip("onnxruntime")
    records = [
        {"text": "Knead the dough and bake the bread.", "dc:subject": "food"},
        {"text": "Fry the onions and simmer the soup.", "dc:subject": "food"},
        {"text": "The telescope found a distant galaxy.", "dc:subject": "sky"},
        {"text": "A comet orbits the Sun beyond Jupiter.", "dc:subject": "sky"},
        {"text": "Astronomers watched a star explode."},
    ]
    corpus = write_corpus(tmp_path / "notes.jsonl", records)
    cli("run", corpus, "--name", "notes", "--service", "learned_topics", "--workers", 1)
    assert json.loads(cli("show", "notes", "learned_topics", "4").out)["suggestions"][0]["label"] == "sky"


def test_try_calls_an_enricher_or_a_rendition_directly(cli, endpoint, tmp_path, monkeypatch):
    pytest.importorskip("av")
    (tmp_path / "photo.heic").write_bytes(located_photo("HEIF"))
    (tmp_path / "film.mp4").write_bytes(video())
    assert json.loads(cli("try", "image_quality", tmp_path / "photo.heic").out)["tags"][0]["kind"] == "colour"
    assert len(json.loads(cli("try", "storyboard", tmp_path / "film.mp4").out)) == 9

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    configure(f'[aws]\nendpoint_url = "{endpoint.url}"\nregion = "eu-west-1"')
    endpoint.respond = lambda request: {"Labels": [{"Name": "Flag", "Confidence": 99}]}
    found = json.loads(cli("try", "aws.imageLabels", tmp_path / "photo.heic").out)
    assert found["labels"] == [{"label": "Flag", "confidence": 0.99}]


def test_the_manual_names_every_service_option_and_setting():
    named = set(re.findall(r"`([^`\n]+)`", DOCS.read_text()))
    services = [
        service
        for service in installed().values()
        if service.kind == "enricher"
        or service.provider.get("module", "").endswith(("enrichers", "renditions"))
    ]
    wanted = {name for service in services for name in (service.name, *service.options)}
    for settings in (CallSettings, AwsSettings, RestSettings, OnnxSettings):
        wanted.update(settings.__struct_fields__)
    assert wanted - named - {"type", "recipe"} == set()
