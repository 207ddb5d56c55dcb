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


@lru_cache(_REMEMBERED)
def _single_opening(name: str, length: int) -> bytes:
    """Up to the bytes of a feature's only item, which are then not copied."""
    item = _opening(1, length)
    return _feature_opening(name, len(item) + length) + item


def _checksum(data: bytes) -> bytes:
    crc = crc32c(data)
    return _CHECKSUM.pack(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


@lru_cache(_REMEMBERED)
def _frame_opening(length: int) -> bytes:
    encoded = _LENGTH.pack(length)
    return encoded + _checksum(encoded)


def record(entry: bytes, names: Sequence[str], values: Sequence[Sequence[bytes]]) -> bytes:
    """One framed Example. As in Nuxeo AI's, the id is also field 2, which TensorFlow passes over."""
    pieces, size = [b""], 0
    for name, items in zip(names, values, strict=True):
        if len(items) == 1:
            opening, listed = _single_opening(name, len(items[0])), items[0]
        else:
            listed = b"".join([_opening(1, len(item)) + item for item in items])
            opening = _feature_opening(name, len(listed))
        pieces += opening, listed
        size += len(opening) + len(listed)
    pieces[0] = _opening(1, size)
    example = b"".join([*pieces, _opening(2, len(entry)), entry])
    return b"".join((_frame_opening(len(example)), example, _checksum(example)))


def records_in(data: bytes) -> Iterator[bytes]:
    """Each with its frame."""
    start = 0
    while start < len(data):
        end = start + _LENGTH.unpack_from(data, start)[0] + _FRAME
        yield data[start:end]
        start = end
