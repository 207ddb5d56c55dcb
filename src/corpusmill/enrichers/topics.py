"""Topics by the nearness of a document's embedding to those of labels, or of labelled documents."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np

from corpusmill.enrichers.embeddings import Vectors, embedder, packed, unit, unpacked
from corpusmill.enrichers.findings import Findings, Suggestion

LISTED_TEMPERATURE = 0.04
LISTED_FLOOR = 0.12
_TEMPERATURES = np.geomspace(0.01, 0.3, 30)
_CALIBRATION_EXAMPLES = 5000
_FLOOR_SHARE = 0.6
"""Of the similarity that nearly all examples have to their own topic."""
_SUGGESTIONS = 5


class Topics(msgspec.Struct):
    """Confidences are a softmax over the topics' similarities and `floor`, which stands for "none"."""

    property: str
    labels: list[str]
    centres: str
    """One vector for each label, packed end to end."""
    temperature: float = LISTED_TEMPERATURE
    floor: float = LISTED_FLOOR

    def similarities(self, vectors: Vectors) -> Vectors:
        return vectors @ unpacked(self.centres).reshape(len(self.labels), -1).T

    def suggest(self, vector: Vectors) -> Findings:
        names, similarities = self.labels, self.similarities(vector)
        confidences = _softmax(np.append(similarities, self.floor) / self.temperature)
        best = np.argsort(-similarities, kind="stable")[:_SUGGESTIONS]
        return Findings(
            suggestions=[
                Suggestion(self.property, names[at], round(float(confidences[at]), 4)) for at in best
            ],
            raw={"similarities": {names[at]: round(float(similarities[at]), 4) for at in best}},
        )


def listed(model: str, property: str, labels: Mapping[str, str]) -> Topics:
    """Topics from their names and descriptions."""
    # A sentence lies nearer to other sentences than a bare word does.
    vectors = embedder(model).embed([f"This text is about {name}. {about}" for name, about in labels.items()])
    return Topics(property, list(labels), packed(vectors))


def learn(property: str, examples: Iterable[Mapping[str, Any]]) -> Topics:
    """Topics from rows of `labels` and `vector`. A topic's centre is the mean of its examples."""
    sums: dict[str, Vectors] = {}
    counts: dict[str, int] = {}
    rng, sample, seen = np.random.default_rng(0), list[tuple[str, Vectors]](), 0
    for example in examples:
        vector = unpacked(example["vector"])
        for label in example["labels"]:
            sums[label] = sums[label] + vector if label in sums else vector
            counts[label] = counts.get(label, 0) + 1
            seen += 1
            if len(sample) < _CALIBRATION_EXAMPLES:
                sample.append((label, vector))
            elif (place := int(rng.integers(seen))) < len(sample):
                sample[place] = (label, vector)
    topics = Topics(property, sorted(sums), packed(np.array([unit(sums[label]) for label in sorted(sums)])))
    if testable := [(label, vector) for label, vector in sample if counts[label] > 1]:
        _calibrate(topics, sums, testable)
    return topics


def _calibrate(topics: Topics, sums: Mapping[str, Vectors], examples: list[tuple[str, Vectors]]) -> None:
    """Fit the confidences to how well each example is placed by a model that lacks it."""
    columns = {label: column for column, label in enumerate(topics.labels)}
    own = np.arange(len(examples)), np.array([columns[label] for label, _ in examples])
    similarities = topics.similarities(np.array([vector for _, vector in examples]))
    similarities[own] = [unit(sums[label] - vector) @ vector for label, vector in examples]
    topics.floor = round(_FLOOR_SHARE * float(np.quantile(similarities[own], 0.05)), 4)
    similarities = np.pad(similarities, ((0, 0), (0, 1)), constant_values=topics.floor)
    # As in Platt's scaling, n examples cannot support more certainty than (n + 1) / (n + 2).
    doubt = 1 / (len(examples) + 2)

    def loss(temperature: float) -> float:
        right = _softmax(similarities.astype(np.float64) / temperature)[own].clip(1e-12, 1 - 1e-12)
        return float(-((1 - doubt) * np.log(right) + doubt * np.log1p(-right)).sum())

    topics.temperature = round(float(min(_TEMPERATURES, key=loss)), 4)


def _softmax(scores: Any) -> Any:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
