"""TFRecord files of `tf.train.Example`, written without TensorFlow.

An Example is four nested protobuf messages around each list of bytes. All that stands before a value follows
from the feature's name and the list's length, so it is worked out once for each length.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache

from google_crc32c import value as crc32c

_LENGTH, _CHECKSUM = struct.Struct("<Q"), struct.Struct("<I")
_FRAME = _LENGTH.size + 2 * _CHECKSUM.size
_REMEMBERED = 1 << 14


@lru_cache(_REMEMBERED)
def _opening(number: int, length: int) -> bytes:
    """What starts a field of bytes: its number with wire type 2, and its length as a varint."""
    encoded = bytearray([number << 3 | 2])
    while length > 0x7F:
        encoded.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*encoded, length])


@lru_cache(_REMEMBERED)
def _feature_opening(name: str, length: int) -> bytes:
    """Features.feature { key: name, value: Feature.bytes_list { ...: `length` bytes follow."""
    key, bytes_list = name.encode(), _opening(1, length)
    entry = _opening(1, len(key)) + key + _opening(2, len(bytes_list) + length) + bytes_list
    return _opening(1, len(entry) + length) + entry


def _checksum(data: bytes) -> bytes:
    crc = crc32c(data)
    return _CHECKSUM.pack(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


@lru_cache(_REMEMBERED)
def _frame_opening(length: int) -> bytes:
    encoded = _LENGTH.pack(length)
    return encoded + _checksum(encoded)


def record(entry: bytes, names: Sequence[str], values: Sequence[Sequence[bytes]]) -> bytes:
    """One framed Example. As in Nuxeo AI's, the id is also field 2, which TensorFlow passes over."""
    features = b""
    for name, items in zip(names, values, strict=True):
        listed = b""
        for item in items:
            listed += _opening(1, len(item)) + item
        features += _feature_opening(name, len(listed)) + listed
    example = b"".join((_opening(1, len(features)), features, _opening(2, len(entry)), entry))
    return b"".join((_frame_opening(len(example)), example, _checksum(example)))


def records_in(data: bytes) -> Iterator[bytes]:
    """Each with its frame."""
    start = 0
    while start < len(data):
        end = start + _LENGTH.unpack_from(data, start)[0] + _FRAME
        yield data[start:end]
        start = end
