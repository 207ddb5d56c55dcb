"""Sentence embeddings of whole documents, from an ONNX model."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import msgspec
import numpy as np
from numpy.typing import NDArray

from corpusmill.enrichers.chunks import chunks
from corpusmill.enrichers.models import model_file, onnx_session
from corpusmill.errors import missing_extra

Vectors = NDArray[np.float32]

MAX_TOKENS = 256
MAX_CHUNKS = 32
"""A longer text is represented by this many chunks from all over it."""
_CHUNK_BYTES = 1000
_BATCH = 16


class Embedding(msgspec.Struct):
    """The `embedding` service's output."""

    model: str
    vector: str
    """Base64 of little-endian 16-bit floats. Its length is 1."""


def packed(vector: Vectors) -> str:
    return b64encode(vector.astype("<f2").tobytes()).decode()


def unpacked(vector: str) -> Vectors:
    return np.frombuffer(b64decode(vector), "<f2").astype(np.float32)


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled


class Embedder:
    def __init__(self, model: str) -> None:
        try:
            from tokenizers import Tokenizer
        except ImportError as error:
            raise missing_extra("Embedding text", "onnx") from error
        self._tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._session = onnx_session(model_file(model, "onnx/model.onnx"))
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """For each text, the mean over the tokens of its chunks."""
        pieces = [
            (len(ids), owner, ids)
            for owner, text in enumerate(texts)
            for piece in _spread(list(chunks(text, _CHUNK_BYTES)))
            for ids in [self._tokenizer.encode(piece).ids]
        ]
        sums: dict[int, Vectors] = {}
        # Only chunks of one length run together: no time goes into padding, which also would let a
        # document's neighbours change the last digits of its vector.
        for _, alike in groupby(sorted(pieces), key=lambda piece: piece[0]):
            group = list(alike)
            for first in range(0, len(group), _BATCH):
                _, owners, rows = zip(*group[first : first + _BATCH], strict=True)
                for owner, total in zip(owners, self._token_sums(np.array(rows, np.int64)), strict=True):
                    sums[owner] = sums[owner] + total if owner in sums else total
        return unit(np.array([sums[owner] for owner in range(len(texts))]))

    def _token_sums(self, ids: NDArray[np.int64]) -> Vectors:
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        sums: Vectors = self._session.run(None, {name: given[name] for name in self._inputs})[0].sum(axis=1)
        return sums


def _spread(pieces: list[str]) -> list[str]:
    count = min(MAX_CHUNKS, len(pieces))
    return [pieces[index * len(pieces) // count] for index in range(count)]


embedder = cache(Embedder)
