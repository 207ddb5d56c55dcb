"""A user's own ONNX model as an enricher, with the preprocessing of the dataset it was trained on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

import msgspec

from corpusmill.document import Document
from corpusmill.enrichers.models import file_digest
from corpusmill.enrichers.trained import Activation, Recipe, Scaling, TrainedModel
from corpusmill.errors import DocumentError, UsageError
from corpusmill.providers.base import Provider, Reply, Terms
from corpusmill.service import Service

MANIFEST = "manifest.json"

Channels = Annotated[list[float], msgspec.Meta(min_length=3, max_length=3)]


class OnnxSettings(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    type: str
    model: str
    dataset: str
    mean: Channels = msgspec.field(default_factory=lambda: [0.0] * 3)
    std: Channels = msgspec.field(default_factory=lambda: [1.0] * 3)
    activation: Activation = "auto"
    batch_size: Annotated[int, msgspec.Meta(ge=1)] = 16
    recipe: Recipe | None = None
    """Read from the dataset beside the flow, so that workers need only the model."""


def _settings(service: Service) -> OnnxSettings:
    try:
        settings = msgspec.convert(service.provider, OnnxSettings)
    except msgspec.ValidationError as error:
        raise UsageError(f"The provider of {service.name} is wrong: {error}.") from error
    settings.recipe = settings.recipe or _read_recipe(settings.dataset)
    return settings


def _read_recipe(dataset: str) -> Recipe:
    import fsspec

    url = dataset if dataset.endswith(".json") else f"{dataset.rstrip('/')}/{MANIFEST}"
    try:
        with fsspec.open(url) as file:
            return msgspec.json.decode(file.read(), type=Recipe)
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"{url} is not the manifest of an exported dataset: {error}") from error


class OnnxProvider(Provider):
    def __init__(self, service: Service, terms: Terms) -> None:
        super().__init__(service, terms)
        settings = _settings(service)
        assert settings.recipe is not None
        scaling = Scaling(settings.mean, settings.std)
        self._model = TrainedModel(Path(settings.model), settings.recipe, scaling, settings.activation)
        self.batch_size = settings.batch_size if self._model.takes_batches else 1

    @classmethod
    def check(cls, service: Service) -> None:
        settings = _settings(service)
        assert settings.recipe is not None
        if service.kind != "enricher":
            raise UsageError(f'{service.name} runs an ONNX model, so its kind must be "enricher".')
        if not Path(settings.model).is_file():
            raise UsageError(f"The model of {service.name}, {settings.model}, is no file.")
        for feature in settings.recipe.inputs:
            if feature.name not in (*service.prerequisites, *service.properties):
                raise UsageError(
                    f"The dataset of {service.name} has the input {feature.name}. Name it in the signature: "
                    "a service as input or in requires, a property in properties."
                )

    @classmethod
    def identity(cls, service: Service) -> object:
        settings = _settings(service)
        try:
            model = file_digest(Path(settings.model))
        except OSError as error:
            raise UsageError(f"The model of {service.name} cannot be read: {error}") from error
        return model, msgspec.to_builtins(settings.recipe), settings.mean, settings.std, settings.activation

    @classmethod
    @contextmanager
    def prepared(cls, service: Service) -> Iterator[Service]:
        yield msgspec.structs.replace(service, provider=msgspec.to_builtins(_settings(service)))

    def run(self, docs: Sequence[Document]) -> Iterator[Reply]:
        for first in range(0, len(docs), self.batch_size):
            start = perf_counter()
            examples: dict[int, Any] = {}
            for index, doc in enumerate(docs[first : first + self.batch_size], first):
                try:
                    examples[index] = self._model.example(doc, {self.service.input: doc, **doc.prerequisites})
                except DocumentError as error:
                    yield Reply(index, error, 0.0)
            if examples:
                found = self._model.predict(list(examples.values()))
                seconds = (perf_counter() - start) / len(found)
                yield from (
                    Reply(index, value, seconds) for index, value in zip(examples, found, strict=True)
                )


PROVIDER = OnnxProvider
