"""A DUUI component at a URL: it gets one CAS with every earlier layer, and adds its own."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from corpusmill.document import Document
from corpusmill.errors import CorpusmillError, DocumentError, UnavailableError, UsageError, missing_extra
from corpusmill.model import Content, digest
from corpusmill.providers.base import Provider, Reply, Terms
from corpusmill.providers.calling import Client, shown
from corpusmill.providers.configuration import read_settings
from corpusmill.providers.http import Endpoint
from corpusmill.service import Service
from corpusmill.settings import parse_size
from corpusmill.uima import dkpro, fallback
from corpusmill.uima.cas import INITIAL_VIEW, Cas
from corpusmill.uima.documents import as_content, build_cas
from corpusmill.uima.typesystem import TypeSystem, read_typesystem

LAYER_PATH, TYPESYSTEM_PATH, PROCESS_PATH = "/v1/communication_layer", "/v1/typesystem", "/v1/process"

_NOT_OFFERED = (400, 404, 405, 500, 501)
_OWN_ANSWERS = (400, 404, 409, 413, 415, 422, 500)
"""The statuses that a script with its own `process` gets to see."""

Answer = tuple[int, bytes]


class DuuiSettings(Endpoint, frozen=True, kw_only=True):
    concurrency: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 4
    language: str = ""
    """Outranks the language that a document states."""
    source_view: str = INITIAL_VIEW
    target_view: str = INITIAL_VIEW
    typesystem: tuple[str, ...] = ()
    """Descriptor files, for types that DUUI would take from Java's class path."""
    lua_timeout: Annotated[float, msgspec.Meta(gt=0)] = 60.0
    lua_memory: str | int = "512MB"

    def own_types(self) -> TypeSystem:
        systems = (read_typesystem(Path(name).read_bytes()) for name in self.typesystem)
        return reduce(TypeSystem.merged, systems, dkpro.TYPES)


class Component(NamedTuple):
    types: TypeSystem
    script: bytes | None
    """Without one, the component takes the whole CAS as XMI."""


class DuuiProvider(Provider):
    def __init__(self, service: Service, terms: Terms) -> None:
        super().__init__(service, terms)
        self._settings = read_settings(service, DuuiSettings)
        self.concurrency = self._settings.threads(terms)
        self._headers = self._settings.headers_with_secrets()
        self._replicas = self._settings.replicas()
        self._client = Client(self._settings, terms, lambda: self.heartbeat())
        self._component: Component | None = None

    @classmethod
    def check(cls, service: Service) -> None:
        settings = read_settings(service, DuuiSettings)
        settings.check(service)
        parse_size(settings.lua_memory)
        if service.kind not in ("analyzer", "converter") or service.xpath:
            raise UsageError(f"{service.name} annotates whole documents: make it an analyzer without xpath.")
        try:
            settings.own_types()
        except (OSError, DocumentError) as error:
            raise UsageError(f"The typesystem of {service.name} cannot be used: {error}") from error

    @classmethod
    def identity(cls, service: Service) -> object:
        settings = read_settings(service, DuuiSettings)
        return settings.language, settings.source_view, settings.target_view, digest(settings.own_types().xml)

    @classmethod
    def max_slots(cls, service: Service) -> int:
        return read_settings(service, DuuiSettings).concurrency

    def run(self, docs: Sequence[Document]) -> Iterator[Reply]:
        self._component = self._component or self._replicas.call(self._introduce)
        yield from super().run(docs)

    def call(self, doc: Document) -> Content:
        assert self._component
        cas = self._cas(doc, self._component.types)
        parameters = {name: _parameter(value) for name, value in doc.options.items()}
        if self._component.script is None:
            reply = self._send(doc, "POST", PROCESS_PATH, fallback.request(cas, parameters))[1]
            fallback.read_reply(cas, reply)
        else:
            self._through_script(self._component.script, doc, cas, parameters)
        for annotation in cas.misplaced():
            doc.warning("uima", "outside_text", f"{annotation.type} at {annotation.span}")
        return as_content(cas)

    def close(self) -> None:
        self._client.close()

    def _introduce(self, url: str) -> Component:
        def get(path: str, absent: tuple[int, ...]) -> bytes | None:
            response = self._client.request("GET", _at(url, path), None, self._headers, also_accept=absent)
            return None if response.status in absent else response.data

        try:
            script, descriptor = get(LAYER_PATH, (404,)), get(TYPESYSTEM_PATH, _NOT_OFFERED)
            types = self._settings.own_types()
            return Component(types.merged(read_typesystem(descriptor)) if descriptor else types, script)
        except DocumentError as error:
            raise UnavailableError(f"{shown(url)} does not work as a DUUI component: {error}") from error

    def _cas(self, doc: Document, types: TypeSystem) -> Cas:
        properties = doc.properties if self.service.properties else {}
        cas = build_cas({self.service.input: doc, **doc.prerequisites}, types, properties)
        source = cas.views.get(self._settings.source_view)
        if source is None:
            views = ", ".join(cas.views)
            raise DocumentError("uima", "no_view", f"No view is named {self._settings.source_view}: {views}.")
        if self._settings.language:
            source.document_annotation().values["language"] = self._settings.language
        for name in doc.prerequisites.keys() & cas.views.keys() - {source.name}:
            doc.warning(
                "uima", "other_text", f"The layers of {name} are on another text, in the view {name}."
            )
        return cas

    def _through_script(self, source: bytes, doc: Document, cas: Cas, parameters: dict[str, str]) -> None:
        try:
            from corpusmill.uima.lua.script import Script
        except ImportError as error:
            raise missing_extra("A DUUI component's Lua script", "duui") from error
        settings = self._settings
        seconds = min(settings.lua_timeout, self.terms.timeout)
        script = Script(source, cas, seconds, parse_size(settings.lua_memory))
        if script.supports_process:
            cas.view(settings.target_view)
            failures: list[CorpusmillError] = []

            def send(method: str, path: str, body: bytes | None, headers: Mapping[str, str]) -> Answer:
                try:
                    return self._send(doc, method, path, body, headers, _OWN_ANSWERS)
                except CorpusmillError as error:
                    failures.append(error)
                    raise

            try:
                script.process(settings.source_view, settings.target_view, parameters, send)
            finally:
                # A script that catches errors must not turn an outage into a result.
                if failures:
                    raise failures[0]
        else:
            request = script.serialize(settings.source_view, parameters)
            reply = self._send(doc, "POST", PROCESS_PATH, request)[1]
            script.deserialize(cas.view(settings.target_view).name, reply)
        for name in sorted(script.undeclared):
            doc.info("uima", "undeclared", name)

    def _send(
        self,
        doc: Document,
        method: str,
        path: str,
        body: bytes | None,
        headers: Mapping[str, str] | None = None,
        also_accept: tuple[int, ...] = (),
    ) -> Answer:
        # DUUI sends no Content-Type, which newer versions of FastAPI no longer take for JSON.
        is_json = body is not None and body.startswith((b"{", b"["))
        sent = ({"Content-Type": "application/json"} if is_json else {}) | dict(headers or {}) | self._headers
        response = self._replicas.call(
            lambda url: self._client.request(
                method, _at(url, path), body, sent, doc=doc, also_accept=also_accept
            )
        )
        return response.status, response.data


def _at(url: str, path: str) -> str:
    base, mark, query = url.partition("?")
    return base.rstrip("/") + path + ("&" if mark and "?" in path else mark) + query


def _parameter(value: object) -> str:
    """DUUI's parameters are strings."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


PROVIDER = DuuiProvider
