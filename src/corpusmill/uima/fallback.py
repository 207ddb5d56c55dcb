"""What DUUI exchanges with a component that has no Lua script: the whole CAS as XMI, inside JSON."""

from collections.abc import Mapping
from functools import lru_cache

import msgspec
import numpy

from corpusmill.errors import DocumentError
from corpusmill.uima.cas import Cas
from corpusmill.uima.typesystem import TypeSystem, read_typesystem
from corpusmill.uima.xmi_reading import read_into
from corpusmill.uima.xmi_writing import write_xmi


class _Reply(msgspec.Struct):
    cas: str | None = None
    typesystem: str | None = None
    error: object = None


def request(cas: Cas, parameters: Mapping[str, str]) -> bytes:
    xmi = write_xmi(cas).decode()
    descriptor, descriptor_hash = _descriptor(cas.types)
    return msgspec.json.encode(
        {
            "cas": xmi,
            "typesystem": descriptor,
            "cas_hash": java_hash(xmi),
            "typesystem_hash": descriptor_hash,
            "compression": "none",
            "params": parameters,
        }
    )


def read_reply(cas: Cas, data: bytes) -> None:
    """Replace the CAS with the reply's."""
    try:
        reply = msgspec.json.decode(data, type=_Reply)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise DocumentError("service", "malformed_reply", f"{error}: {data[:200]!r}") from error
    if reply.cas is None and reply.error:
        raise DocumentError("exception", "component", str(reply.error))
    if reply.cas is None:
        raise DocumentError("service", "malformed_reply", f"The reply has no `cas`: {data[:200]!r}")
    if reply.typesystem:
        cas.types = cas.types.merged(read_typesystem(reply.typesystem.encode()))
    read_into(cas, reply.cas)


@lru_cache(maxsize=16)
def _descriptor(types: TypeSystem) -> tuple[str, int]:
    text = types.xml.decode()
    return text, java_hash(text)


def java_hash(text: str) -> int:
    """`String.hashCode`: a polynomial in 31 over the UTF-16 units, in 32 bits. Components cache by it."""
    units = numpy.frombuffer(text.encode("utf-16-le"), "<u2")
    factors = numpy.full(len(units), 31, numpy.uint32)
    factors[:1] = 1
    powers = numpy.cumprod(factors, dtype=numpy.uint32)
    return int(numpy.sum(powers * units[::-1], dtype=numpy.uint32).astype(numpy.int32))
