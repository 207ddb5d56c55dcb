import io
import json

import numpy as np
import pytest
from PIL import Image

from corpusmill import DocumentError, Skip, UnavailableError, UsageError
from corpusmill.enrichers import images
from corpusmill.providers.onnx import OnnxProvider
from corpusmill.service import Service
from support.enriching import documents, enrich, located_photo, pairs, run, saved

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

FLOAT, STRING = onnx.TensorProto.FLOAT, onnx.TensorProto.STRING
PREPARATION = {"width": 32, "height": 24, "fit": "contain", "quality": 40}
PHOTO = {"name": "import", "type": "img", "preparation": PREPARATION}
COLOURS = {"name": "colour", "classes": ["red", "green", "blue"]}
node = onnx.helper.make_node


def trained(folder, nodes, port, *, feature=PHOTO, label=COLOURS, **settings):
    ports = [onnx.helper.make_tensor_value_info(*spec) for spec in (("x", *port), ("y", FLOAT, None))]
    graph = onnx.helper.make_graph(nodes, "model", ports[:1], ports[1:])
    versions = [onnx.helper.make_opsetid("", 13), onnx.helper.make_opsetid("ai.onnx.ml", 1)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=versions, ir_version=8), folder / "model.onnx")
    (folder / "manifest.json").write_text(json.dumps({"inputs": [feature], "labels": [label]}))
    provider = {"type": "onnx", "model": str(folder / "model.onnx"), "dataset": str(folder), **settings}
    return Service(name="mine", version="0.1", kind="enricher", provider=provider, properties=("title",))


def channel_means(folder, shape=("n", 3, 24, 32), **more):
    axes = [2, 3] if shape[1] == 3 else [1, 2]
    return trained(folder, [node("ReduceMean", ["x"], ["y"], axes=axes, keepdims=0)], (FLOAT, shape), **more)


@pytest.mark.parametrize("shape", [("n", 3, 24, 32), (1, 24, 32, 3)])
def test_the_model_sees_the_pixels_that_its_dataset_would_hold(tmp_path, shape):
    service = channel_means(tmp_path, shape, activation="none", mean=[0, 0, 0.1], std=[2, 2, 2])
    photo = located_photo("HEIF")
    contents = [(photo, "image/heic"), (b"", "image/png"), "text", (photo, "image/heic")]
    found, damaged, text, again = run(service, documents(service, contents))
    in_dataset = np.asarray(Image.open(io.BytesIO(images.prepare(photo, images.Preparation(**PREPARATION)))))
    expected = (in_dataset.mean(axis=(0, 1)) / 255 - [0, 0, 0.1]) / 2
    assert [found.raw["colour"][name] for name in COLOURS["classes"]] == pytest.approx(
        list(expected), abs=2e-4
    )
    assert (found.suggestions[0].property, found.suggestions[0].label) == ("colour", "blue")
    assert (type(damaged), type(text), again) == (DocumentError, Skip, found)


@pytest.mark.parametrize(("multiple", "expected"), [(False, [0.987, 0.007]), (True, [0.993, 0.5])])
def test_logits_become_confidences(tmp_path, multiple, expected):
    service = channel_means(tmp_path, std=[0.2] * 3, label={**COLOURS, "multiple": multiple})
    found = enrich(service, (saved(Image.new("RGB", (32, 24), "red"), "PNG"), "image/png"))
    assert [one.confidence for one in found.suggestions[:2]] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("name", "expected"), [("import", "red"), ("title", "blue")])
def test_text_and_properties_are_fed_as_strings(tmp_path, name, expected):
    encoder = node("OneHotEncoder", ["x"], ["y"], domain="ai.onnx.ml", cats_strings=["blood", "grass", "sky"])
    service = trained(tmp_path, [encoder], (STRING, ["n", 1]), feature={"name": name, "type": "txt"})
    assert pairs(enrich(service, "blood", properties={"title": "sky"}).suggestions)[0] == (expected, 1)


def test_a_model_that_does_not_fit_its_dataset_says_so(tmp_path):
    with pytest.raises(UnavailableError, match="3 scores for the 2 classes"):
        enrich(
            channel_means(tmp_path, label={"name": "c", "classes": ["a", "b"]}),
            (located_photo(), "image/jpeg"),
        )
    with pytest.raises(UsageError, match="has the input small"):
        OnnxProvider.check(channel_means(tmp_path, feature={**PHOTO, "name": "small"}))


def test_a_model_that_was_trained_again_is_another_service(tmp_path):
    before = OnnxProvider.identity(channel_means(tmp_path))
    assert OnnxProvider.identity(channel_means(tmp_path, (1, 24, 32, 3))) != before
