"""A user's own ONNX model, fed as the dataset that it was trained on was made."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from corpusmill.document import Document
from corpusmill.enrichers import images
from corpusmill.enrichers.chunks import text_of
from corpusmill.enrichers.findings import Findings, Suggestion
from corpusmill.enrichers.media_types import is_photo, is_text
from corpusmill.enrichers.models import onnx_session
from corpusmill.errors import Skip, UnavailableError

Activation = Literal["auto", "softmax", "sigmoid", "none"]

_SUGGESTIONS = 10
_NUMBERS = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}


class Feature(msgspec.Struct):
    """One of a dataset's inputs: a service's output or a property."""

    name: str
    type: str
    preparation: images.Preparation | None = None


class Target(msgspec.Struct):
    """One of a dataset's labels. The model has a score for each class, in this order."""

    name: str
    classes: list[str] = []
    multiple: bool = False


class Recipe(msgspec.Struct):
    """The part of a dataset's manifest that a model depends on."""

    inputs: list[Feature]
    labels: list[Target]


class Scaling(msgspec.Struct):
    """A pixel's value from 0 to 1 becomes (value - mean) / std."""

    mean: list[float]
    std: list[float]


class TrainedModel:
    def __init__(self, path: Path, recipe: Recipe, scaling: Scaling, activation: Activation) -> None:
        self._path, self._scaling, self._activation = path, scaling, activation
        self._session = onnx_session(path)
        self._inputs = self._paired("inputs", self._session.get_inputs(), recipe.inputs)
        # scikit-learn's converter adds an output with the winning class, which the scores already tell.
        scores = [
            output for output in self._session.get_outputs() if output.type.endswith(("float))))", *_NUMBERS))
        ]
        self._outputs = self._paired("outputs", scores, [label for label in recipe.labels if label.classes])
        self.takes_batches = all(
            port.shape and not isinstance(port.shape[0], int) for port, _ in self._inputs
        )
        for port, feature in self._inputs:
            if (port.type == "tensor(string)") == (feature.type == "img"):
                raise self._misfit(
                    f"its input {port.name} is a {port.type}, but {feature.name} is {feature.type}"
                )

    def example(self, doc: Document, services: Mapping[str, Document]) -> list[NDArray[Any]]:
        """A document's value for each of the model's inputs."""
        return [self._value(port, feature, doc, services.get(feature.name)) for port, feature in self._inputs]

    def predict(self, examples: Sequence[list[NDArray[Any]]]) -> list[Findings]:
        columns = zip(self._inputs, zip(*examples, strict=True), strict=True)
        feed = {port.name: np.stack(values) for (port, _), values in columns}
        try:
            outputs = self._session.run([port.name for port, _ in self._outputs], feed)
        except Exception as error:  # Its errors share no base class.
            raise self._misfit(str(error)) from error
        found = [Findings(raw={}) for _ in examples]
        for (_, target), output in zip(self._outputs, outputs, strict=True):
            for findings, scores in zip(found, self._scores(output, target), strict=True):
                best = np.argsort(-scores, kind="stable")[: None if target.multiple else _SUGGESTIONS]
                raw = findings.raw[target.name] = {
                    target.classes[at]: round(float(scores[at]), 4) for at in best
                }
                findings.suggestions += [Suggestion(target.name, *pair) for pair in raw.items()]
        return found

    def _value(self, port: Any, feature: Feature, doc: Document, output: Document | None) -> NDArray[Any]:
        if output is None:
            value = doc.properties.get(feature.name)
            text = (
                " ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
            )
        elif not (is_photo if feature.type == "img" else is_text)(output.media_type):
            raise Skip("media_type", output.media_type, f"The model does not read {output.media_type}")
        elif feature.type == "img":
            return self._pixels(
                port, images.prepare(output.data, feature.preparation or images.Preparation())
            )
        else:
            text = text_of(output)
        return np.full((1,) * (len(port.shape) - 1), text, dtype=object)

    def _pixels(self, port: Any, jpeg: bytes) -> NDArray[Any]:
        """Decoded from the very JPEG that the dataset would hold, with the losses that training saw."""
        pixels: NDArray[Any] = np.asarray(Image.open(io.BytesIO(jpeg)))
        if port.type in _NUMBERS:
            mean, std = np.array([self._scaling.mean, self._scaling.std], np.float32)
            pixels = ((pixels / np.float32(255) - mean) / std).astype(_NUMBERS[port.type], copy=False)
        return pixels.transpose(2, 0, 1) if port.shape[1:2] == [3] else pixels

    def _scores(self, output: Any, target: Target) -> NDArray[np.float64]:
        if isinstance(output, list):  # scikit-learn's mappings from a class, or its number, to its chance
            output = [
                [row.get(name, row.get(at, 0.0)) for at, name in enumerate(target.classes)] for row in output
            ]
        scores = np.asarray(output, dtype=np.float64).reshape(len(output), -1)
        if scores.shape[1] != len(target.classes):
            raise self._misfit(
                f"it gives {scores.shape[1]} scores for the {len(target.classes)} classes of {target.name}"
            )
        activation = self._activation
        if activation == "auto":
            activation = "sigmoid" if target.multiple else "softmax"
            are_chances = ((scores >= 0) & (scores <= 1)).all(axis=1, keepdims=True)
            if not target.multiple:
                are_chances &= np.isclose(scores.sum(axis=1, keepdims=True), 1, atol=0.01)
            return np.where(are_chances, scores, _activated(scores, activation))
        return _activated(scores, activation)

    def _paired(self, side: str, ports: list[Any], parts: Sequence[Any]) -> list[tuple[Any, Any]]:
        """The model's inputs or outputs with the dataset's: by name, or else in order."""
        by_name = {part.name: part for part in parts}
        named = [(port, by_name[port.name]) for port in ports if port.name in by_name]
        if named and (side == "outputs" or len(named) == len(ports)):
            return named
        if not ports or len(ports) != len(parts):
            raise self._misfit(
                f"its {side} are {[port.name for port in ports]}, the dataset's {list(by_name)}"
            )
        return list(zip(ports, parts, strict=True))

    def _misfit(self, problem: str) -> UnavailableError:
        return UnavailableError(f"{self._path} does not fit its dataset: {problem}.")


def _activated(scores: NDArray[np.float64], activation: Activation) -> NDArray[np.float64]:
    if activation == "sigmoid":
        scores = np.exp(-np.logaddexp(0, -scores))
    elif activation == "softmax":
        scores = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    return scores
