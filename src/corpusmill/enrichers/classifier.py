"""Labels for photos from a pretrained image classifier."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from corpusmill.enrichers import images
from corpusmill.enrichers.findings import Findings, Label
from corpusmill.enrichers.models import pretrained

if TYPE_CHECKING:
    import torch

_DECODED_SIDE = 448
"""Twice what classifiers take. A camera's JPEG decodes several times faster at this size."""
_MAX_ASPECT = 8


class ImageClassifier:
    def __init__(self, model: str) -> None:
        self._processor = pretrained("AutoImageProcessor", model)
        self._model = pretrained("AutoModelForImageClassification", model)

    def classify(self, photos: Sequence[bytes], count: int) -> list[Findings]:
        import torch

        config = self._model.config
        pixels = torch.cat([self._pixels(photo) for photo in photos]).to(
            self._model.device, self._model.dtype
        )
        with torch.inference_mode():
            logits = self._model(pixels.contiguous(memory_format=torch.channels_last)).logits.float()
        scores = (
            logits.sigmoid() if config.problem_type == "multi_label_classification" else logits.softmax(1)
        )
        best = scores.topk(min(count, scores.shape[1]))
        found = []
        for confidences, classes in zip(best.values.tolist(), best.indices.tolist(), strict=True):
            raw = {
                config.id2label[index]: round(score, 4)
                for index, score in zip(classes, confidences, strict=True)
            }
            # ImageNet's classes list their synonyms: "tabby, tabby cat".
            labels = [Label(name.partition(", ")[0], score) for name, score in raw.items()]
            found.append(Findings(labels=labels, raw=raw))
        return found

    def _pixels(self, photo: bytes) -> "torch.Tensor":
        image = images.open_image(photo, _DECODED_SIDE)
        # The processor enlarges the shorter side, which would make a thin strip huge.
        longest = _MAX_ASPECT * min(image.size)
        image = image.resize((min(image.width, longest), min(image.height, longest)))
        pixels: torch.Tensor = self._processor(image, return_tensors="pt")["pixel_values"]
        return pixels
