"""The classes of UIMA, uimaFIT and DUUI that scripts use."""

from collections.abc import Callable, Mapping
from typing import Any

from corpusmill.uima.cas import Structure, View, utf16_length
from corpusmill.uima.lua import java
from corpusmill.uima.lua.java import Class, JavaObject
from corpusmill.uima.lua.structures import Structures
from corpusmill.uima.lua.values import JavaError, text, whole
from corpusmill.uima.typesystem import ANNOTATION, ARRAYS, TOP
from corpusmill.uima.xmi_reading import read_into
from corpusmill.uima.xmi_writing import write_xmi

Send = Callable[[str, str, bytes | None, Mapping[str, str]], tuple[int, bytes]]
"""From a method, a path, a body and headers to the status and body of the component's reply."""

_JCAS = "org.apache.uima.jcas."


def type_name(java_class: object) -> str:
    """The UIMA type of a JCas class, or of its name."""
    name = text(java_class)
    return "uima." + name.removeprefix(_JCAS) if name.startswith(_JCAS) else name


class JCas(JavaObject):
    """One view. It stands in for Java's JCas, CAS and low-level CAS alike."""

    def __init__(self, structures: Structures, name: str) -> None:
        self._cas, self._structures, self._name = structures.cas, structures, name

    def get_sofa(self) -> View:
        return self._cas.view(self._name)

    def get_cas(self) -> "JCas":
        return self

    get_j_cas = get_low_level_cas = get_cas

    def get_view_name(self) -> str:
        return self._name

    def get_view(self, name: object) -> "JCas":
        if text(name) not in self._cas.views:
            raise JavaError(f"there is no view named {text(name)}, only {', '.join(self._cas.views)}")
        return JCas(self._structures, text(name))

    def create_view(self, name: object) -> "JCas":
        if text(name) in self._cas.views:
            raise JavaError(f"a view named {text(name)} exists already")
        return JCas(self._structures, self._cas.view(text(name)).name)

    def get_document_text(self) -> str | None:
        return self.get_sofa().text

    get_sofa_data_string = get_document_text

    def set_sofa_data_string(self, content: object, media_type: object = b"text") -> None:
        if self.get_sofa().text is not None:
            raise JavaError(f"the view {self._name} has its text already; set the provider's target_view")
        self.get_sofa().set_text(text(content), text(media_type))

    set_document_text = set_sofa_data_string

    def get_sofa_mime_type(self) -> str | None:
        return self.get_sofa().values.get("mimeType")

    def get_sofa_data_stream(self) -> java.InputStream:
        return java.InputStream(self.get_sofa().data)

    def get_document_language(self) -> str:
        return self.get_sofa().language

    def set_document_language(self, language: object) -> None:
        self.get_sofa().document_annotation().values["language"] = text(language)

    def get_document_annotation_fs(self) -> Structure:
        return self.get_sofa().document_annotation()

    def get_annotation_index(self, java_class: object = ANNOTATION) -> list[Structure]:
        return self.get_sofa().select(type_name(java_class))

    select = get_annotation_index

    def add_fs_to_indexes(self, structure: Structure) -> None:
        self._structures.index(structure)

    def remove_fs_from_indexes(self, structure: Structure) -> None:
        self.get_sofa().remove(structure)

    def ll_get_fs_for_ref(self, address: object) -> Structure | None:
        return self._cas.structures.get(whole(address))

    def reset(self) -> None:
        self._cas.clear()


class JCasClass(Class):
    """The class of a UIMA type."""

    def __init__(self, name: str, structures: Structures) -> None:
        super().__init__(name)
        self._structures = structures

    def create(self, jcas: JCas, items: object = None) -> Structure:
        """As in `FloatArray:create(cas, values)` and `DocumentMetaData:create(cas)`."""
        if type_name(self) in ARRAYS:
            return self._structures.create_array(type_name(self), jcas.get_sofa(), items)
        metadata = jcas.get_sofa().document_annotation()
        jcas.get_sofa().retype(metadata, type_name(self))
        return metadata

    def get(self, jcas: JCas) -> Structure:
        return _single(jcas.select(self), self)


def _single(found: list[Structure], java_class: object) -> Structure:
    if len(found) != 1:
        raise JavaError(f"the CAS has {len(found)} of {java_class} there, not one")
    return found[0]


class JCasUtil(Class):
    def __init__(self, name: str, structures: Structures) -> None:
        super().__init__(name)
        self._structures = structures

    def select(self, jcas: JCas, java_class: object) -> list[Structure]:
        return jcas.select(java_class)

    def select_all(self, jcas: JCas) -> list[Structure]:
        return jcas.select(TOP)

    def exists(self, jcas: JCas, java_class: object) -> bool:
        return bool(jcas.select(java_class))

    def select_single(self, jcas: JCas, java_class: object) -> Structure:
        return _single(jcas.select(java_class), java_class)

    def select_by_index(self, jcas: JCas, java_class: object, place: object) -> Structure | None:
        found = jcas.select(java_class)
        return found[whole(place)] if -len(found) <= whole(place) < len(found) else None

    def select_at(self, jcas: JCas, java_class: object, begin: object, end: object) -> list[Structure]:
        span = whole(begin), whole(end)
        return [found for found in self.select_covered(jcas, java_class, *span) if found.span == span]

    def select_single_at(self, jcas: JCas, java_class: object, begin: object, end: object) -> Structure:
        return _single(self.select_at(jcas, java_class, begin, end), java_class)

    def select_covered(self, *arguments: Any) -> list[Structure]:
        view, type, (begin, end), anchor = self._range(arguments)
        return [found for found in view.select_covered(type, begin, end) if found is not anchor]

    def select_covering(self, *arguments: Any) -> list[Structure]:
        view, type, (begin, end), anchor = self._range(arguments)
        return [a for a in view.select(type) if a.span[0] <= begin and end <= a.span[1] and a is not anchor]

    def _range(self, arguments: tuple[Any, ...]) -> tuple[View, str, tuple[int, int], Structure | None]:
        """From `(class, annotation)`, `(cas, class, annotation)` or `(cas, class, begin, end)`."""
        if isinstance(anchor := arguments[-1], Structure):
            return self._structures.view_of(anchor), type_name(arguments[-2]), anchor.span, anchor
        jcas, java_class, begin, end = arguments
        return jcas.get_sofa(), type_name(java_class), (whole(begin), whole(end)), None


class DUUILuaUtils(Class):
    def get_document_text_length(self, jcas: JCas) -> int:
        return utf16_length(jcas.get_sofa().text or "")


class XmiCas(Class):
    """XmiCasSerializer and XmiCasDeserializer."""

    def serialize(self, jcas: JCas, *arguments: object) -> None:
        stream = next(argument for argument in arguments if isinstance(argument, java.OutputStream))
        stream.write(write_xmi(jcas.get_sofa().cas))

    def deserialize(self, stream: java.InputStream, jcas: JCas, lenient: object = None) -> None:
        read_into(jcas.get_sofa().cas, stream.read_all_bytes())


class XMLSerializer(JavaObject):
    def __init__(self, stream: java.OutputStream, formatted: object = None) -> None:
        self._stream = stream

    def set_output_property(self, name: object, value: object = None) -> None:
        """The output is always XML 1.0 in UTF-8, which a reader of 1.1 reads too."""

    def get_content_handler(self) -> java.OutputStream:
        return self._stream


class Response(JavaObject):
    def __init__(self, status: int, body: bytes) -> None:
        self._status, self._body = status, body

    def status_code(self) -> int:
        return self._status

    def ok(self) -> bool:
        return self._status == 200

    def body(self) -> bytes:
        return self._body

    body_utf8 = body_as_utf8 = body

    def body_as_string(self, charset: object = b"utf-8") -> str:
        return java.new_string(self._body, charset)

    def body_as_byte_array_input_stream(self) -> java.InputStream:
        return java.InputStream(self._body)


class RequestHandler(JavaObject):
    """With it, a script that defines `process` calls its own component, and no other address."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._headers: dict[str, str] = {}

    def headers(self, *pairs: object) -> "RequestHandler":
        self._headers.update(zip(map(text, pairs[::2]), map(text, pairs[1::2]), strict=True))
        return self

    header = set_header = with_headers = headers

    def get(self, path: object = b"/", *parameters: object) -> Response:
        query = "?" + "&".join(map(text, parameters)) if parameters else ""
        return self._request("GET", text(path) + query, None)

    def post(self, path: object, body: object) -> Response:
        return self._request("POST", text(path), java.as_bytes(body))

    def process(self, body: object) -> Response:
        return self.post(b"/v1/process", body)

    def get_documentation(self) -> Response:
        return self.get(b"/v1/documentation")

    def _request(self, method: str, path: str, body: bytes | None) -> Response:
        if not path.startswith("/"):
            raise JavaError(f"the path {path!r} must start with a slash")
        return Response(*self._send(method, path, body, self._headers))
