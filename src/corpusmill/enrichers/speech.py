"""Speech to text with Whisper, a window of sound at a time, so that memory does not grow with length."""

from collections.abc import Iterable, Iterator
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from corpusmill.enrichers.findings import Findings, Label, Tag
from corpusmill.enrichers.models import pretrained
from corpusmill.enrichers.recordings import SAMPLE_RATE, samples

Sound = NDArray[np.float32]

WINDOW = 30 * SAMPLE_RATE
_LAST_PART = 5 * SAMPLE_RATE
_PAUSE = SAMPLE_RATE // 10
_SILENCE = 0.002
_NO_SPEECH = 0.6
"""Whisper invents words for noise. Above this chance of no speech, only a confident reading is kept."""
_CONFIDENT = 0.6


def windows(pieces: Iterable[Sound]) -> Iterator[tuple[float, Sound]]:
    """Stretches that Whisper takes whole, each with its starting second, cut where it is quietest."""
    start, held, length = 0, list[Sound](), 0
    for piece in pieces:
        held.append(piece)
        length += len(piece)
        while length > WINDOW:
            sound = np.concatenate(held)
            loudness = np.abs(sound[WINDOW - _LAST_PART : WINDOW]).reshape(-1, _PAUSE).mean(axis=1)
            cut = WINDOW - _LAST_PART + int(loudness.argmin()) * _PAUSE + _PAUSE // 2
            yield start / SAMPLE_RATE, sound[:cut]
            start, held, length = start + cut, [sound[cut:]], length - cut
    if length:
        yield start / SAMPLE_RATE, np.concatenate(held)


class Transcriber:
    def __init__(self, model: str, language: str) -> None:
        self._processor = pretrained("AutoProcessor", model)
        self._model = pretrained("AutoModelForSpeechSeq2Seq", model)
        multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        self._task = {"task": "transcribe", "language": language or None} if multilingual else {}

    def transcribe(self, recording: bytes) -> Findings:
        audible = (pair for pair in windows(samples(recording)) if np.abs(pair[1]).max() > _SILENCE)
        tags = [tag for start, sound in audible for tag in self._sentences(start, sound)]
        text = " ".join(tag.label for tag in tags)
        labels = [Label(text, round(fmean(tag.confidence for tag in tags), 4))] if tags else []
        return Findings(labels=labels, tags=tags, raw={"text": text})

    def _sentences(self, start: float, sound: Sound) -> Iterator[Tag]:
        import torch

        model, seconds = self._model, len(sound) / SAMPLE_RATE
        heard = self._processor(
            sound, sampling_rate=SAMPLE_RATE, return_tensors="pt", return_attention_mask=True
        )
        with torch.inference_mode():
            reply = model.generate(
                **heard.to(model.device, model.dtype),
                **self._task,
                return_timestamps=True,
                return_dict_in_generate=True,
                output_scores=True,
                temperature=0.0,
                no_speech_threshold=_NO_SPEECH,
                logprob_threshold=float(np.log(_CONFIDENT)),
            )
        for segment in reply["segments"][0]:
            tokens, scores = segment["result"]["sequences"], segment["result"]["scores"]
            prompt = len(tokens) - len(scores)
            # Time stamps and other marks follow the words in Whisper's vocabulary.
            places = [
                at for at in range(*segment["idxs"]) if tokens[at] < model.generation_config.eos_token_id
            ]
            if text := self._processor.decode(tokens[places], skip_special_tokens=True).strip():
                chance = fmean(float(scores[at - prompt].float().softmax(-1)[tokens[at]]) for at in places)
                begin, end = (
                    round(start + min(float(segment[edge]), seconds), 2) for edge in ("start", "end")
                )
                yield Tag(text, round(chance, 4), "speech", None, begin, end)
