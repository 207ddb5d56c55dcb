"""Sightengine's image checks. Its scores and its boxes' corners run from 0 to 1."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import urllib3

from corpusmill.document import Document
from corpusmill.enrichers.cache import content_key
from corpusmill.enrichers.findings import Box, Findings, Label, Tag
from corpusmill.enrichers.quality_words import quality_labels
from corpusmill.errors import DocumentError, UnavailableError
from corpusmill.providers.base import Terms
from corpusmill.providers.calling import Client, secret
from corpusmill.providers.remote import AccountEnricher, AccountSettings, unexpected
from corpusmill.service import Service

MAX_BYTES = 5_000_000
MAX_SIDE = 4096
MIN_SIDE = 8

_SCORES = {
    "weapon": "weapon",
    "alcohol": "alcohol",
    "drugs": "drugs",
    "scam.prob": "scam",
    "offensive.prob": "offensive",
    "nudity.raw": "nudity/raw",
    "nudity.partial": "nudity/partial",
    "nudity.safe": "safe",
    "type.photo": "photo",
    "type.illustration": "illustration",
    "face.single": "face/single",
    "face.multiple": "face/multiple",
    "text.has_artificial": "text/artificial",
    "text.has_natural": "text/natural",
}


class SightengineSettings(AccountSettings, frozen=True):
    section: ClassVar[str] = "sightengine"

    url: str = "https://api.sightengine.com/1.0/check.json"


class SightengineProvider(AccountEnricher[SightengineSettings]):
    settings_class = SightengineSettings

    def __init__(self, service: Service, terms: Terms) -> None:
        super().__init__(service, terms)
        self._client = Client(self.settings.limits, terms, pacer=self.pacer)

    def call(self, doc: Document) -> Findings:
        chosen = doc.options["models"]
        models = chosen if isinstance(chosen, str) else ",".join(chosen)
        request = (self.settings.url, models, content_key(doc.content))
        reply = self.cached(doc, request, lambda: self._check(doc, models))
        labels = quality_labels(reply)
        labels += [Label(name, score) for path, name in _SCORES.items() if (score := _number(reply, path))]
        return Findings(labels=labels, tags=list(_tags(reply)), raw=reply)

    def close(self) -> None:
        self._client.close()

    def _check(self, doc: Document, models: str) -> Any:
        from corpusmill.enrichers import images

        photo = images.for_provider(doc, MAX_BYTES, MAX_SIDE, MIN_SIDE)
        body, content_type = urllib3.encode_multipart_formdata(
            {
                "api_user": secret("SIGHTENGINE_API_USER"),
                "api_secret": secret("SIGHTENGINE_API_SECRET"),
                "models": models,
                "media": ("photo.jpg", photo, images.JPEG),
            }
        )
        headers = {"Content-Type": content_type}
        # Status 400 may mean the photo, the credentials or the plan: only the body tells.
        response = self._client.request("POST", self.settings.url, body, headers, doc=doc, also_accept=(400,))
        match reply := self.parsed(response.data):
            case {"status": "success"}:
                return reply
            case {"error": {"type": "media_error", "message": message}}:
                raise DocumentError("sightengine", "media_error", message)
            case {"error": {"type": kind, "message": message}} if kind not in ("api_error", "unknown_error"):
                raise UnavailableError(f"Sightengine refused the call ({kind}): {message}")
        raise unexpected("is no success", reply)


def _number(reply: Any, path: str) -> float | None:
    for key in path.split("."):
        reply = reply.get(key) if isinstance(reply, Mapping) else None
    return reply if isinstance(reply, int | float) else None


def _box(item: Mapping[str, float]) -> Box:
    return Box(item["x1"], item["y1"], item["x2"] - item["x1"], item["y2"] - item["y1"])


def _tags(reply: Mapping[str, Any]) -> Iterator[Tag]:
    if colour := reply.get("colors", {}).get("dominant"):
        yield Tag(colour["hex"], 1.0, "colour")
    for kind in ("text", "offensive"):
        for item in reply.get(kind, {}).get("boxes", []):
            yield Tag(item["label"], item["prob"], kind, _box(item))
    for face in reply.get("faces", []):
        attributes = face.get("attributes", {}).items()
        features = tuple(Label(name, score) for name, score in attributes if isinstance(score, int | float))
        yield Tag("face", 1.0, "face", _box(face), features=features)
        for person in face.get("celebrity", []):
            yield Tag(person["name"], person["prob"], "celebrity", _box(face))


PROVIDER = SightengineProvider
