"""Nuxeo AI's words for a photo's sharpness, brightness and contrast, which run from 0 to 1."""

from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

from corpusmill.enrichers.findings import Label

_SCALES = {
    "sharpness": ((0.4, 0.6, 0.8, 0.9), ("Very blurry", "Blurry", "Slightly blurry", "Sharp", "Very sharp")),
    "brightness": ((0.2, 0.4, 0.6, 0.8), ("Very dark", "Dark", "Low brightness", "Bright", "Very bright")),
    "contrast": ((0.3, 0.7), ("Low contrast", "Average contrast", "High contrast")),
}


def quality_labels(measures: Mapping[str, Any]) -> list[Label]:
    """A measure is no guess, so each label is certain."""
    return [
        Label(words[bisect_right(bounds, measures[name])], 1.0)
        for name, (bounds, words) in _SCALES.items()
        if name in measures
    ]
