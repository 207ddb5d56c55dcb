"""A photo's sharpness, brightness, contrast and colours, measured on its pixels."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from corpusmill.enrichers import images
from corpusmill.enrichers.findings import Findings, Label, Tag
from corpusmill.enrichers.quality_words import quality_labels

SIDE = 1024
"""A photo is judged at the size of a screen, so that its resolution does not decide its sharpness."""
_FINE, _COARSE = 1.0, 3.0
_HALF_SHARP_BLUR = 2.5
"""The radius of blur, in pixels, at which sharpness is 0.5."""
_FAINTEST_EDGE = 0.002
_GREY = 0.04


def rate(data: bytes) -> Findings:
    image = images.open_shrunk(data, SIDE)
    luma = np.asarray(image.convert("L"), dtype=np.float32) / np.float32(255)
    darkest, brightest = np.quantile(luma, [0.01, 0.99])
    swatch = images.shrunk(image, 96)
    measures = {
        "sharpness": _sharpness(luma),
        # A well-exposed photo averages 0.45, and the power moves that into the range called "Bright".
        "brightness": float(luma.mean()) ** 0.6,
        "contrast": float(brightest - darkest),
        "colourfulness": float(np.quantile(np.ptp(np.asarray(swatch), axis=2), 0.99) / 255),
    }
    measures = {name: round(value, 3) for name, value in measures.items()}
    colours = _colours(swatch)
    return Findings(
        labels=[
            *quality_labels(measures),
            Label("Greyscale" if measures["colourfulness"] < _GREY else "Colour", 1.0),
        ],
        tags=[Tag(next(iter(colours)), 1.0, "colour")],
        raw={**measures, "colours": colours},
    )


def _sharpness(luma: NDArray[np.float32]) -> float:
    """From the width of the strongest edges in the worse direction, which also shows a shaken camera."""
    blurs = [blur for blur in (_blur_across(luma), _blur_across(luma.T)) if blur is not None]
    return 1 / (1 + (max(blurs) / _HALF_SHARP_BLUR) ** 2) if blurs else 0.0


def _blur_across(luma: NDArray[np.float32]) -> float | None:
    """Smoothing flattens a sharp edge much more than one that is blurred already."""
    slopes = np.diff(luma[:, :: 1 + luma.shape[1] // 256], axis=0)
    if not slopes.size:
        return None
    fine, coarse = (_steepest(slopes, radius) for radius in (_FINE, _COARSE))
    if fine < _FAINTEST_EDGE:
        return None
    # An edge of blur b, smoothed by s, has a slope in proportion to 1 / sqrt(b² + s²).
    ratio = max((fine / max(coarse, 1e-9)) ** 2, 1.01)
    return math.sqrt(max(0.0, (_COARSE**2 - ratio * _FINE**2) / (ratio - 1)))


def _steepest(slopes: NDArray[np.float32], radius: float) -> float:
    reach = math.ceil(3 * radius)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1, dtype=np.float32) / radius) ** 2)
    padded = np.pad(slopes, ((reach, reach), (0, 0)))
    smooth = sum(weight * padded[shift : shift + len(slopes)] for shift, weight in enumerate(weights))
    # The steepest place of each line, then the lines with the best of those: the subject may be small.
    return float(np.quantile(np.abs(smooth).max(axis=0), 0.95) / weights.sum())


def _colours(swatch: Image.Image) -> dict[str, float]:
    """The main colours, the commonest first, with the share of the picture that each covers."""
    reduced = swatch.quantize(5, Image.Quantize.FASTOCTREE)
    palette = bytes(reduced.getpalette() or ())
    shares = np.bincount(np.asarray(reduced).ravel()) / (swatch.width * swatch.height)
    return {
        f"#{palette[3 * index : 3 * index + 3].hex()}": round(float(shares[index]), 3)
        for index in np.argsort(-shares, kind="stable")
        if shares[index]
    }
