"""The few classes of Java's own library that scripts use.

A script reaches the public methods of a `JavaObject` under their Java names, and nothing else.
"""

import base64
from collections.abc import Iterable
from typing import Any

from corpusmill.uima.cas import utf16_length
from corpusmill.uima.lua.values import JavaError, is_table, number, sequence, text, whole


class JavaObject:
    def to_string(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return type(self).__name__


def as_bytes(value: object) -> bytes:
    if is_table(value):
        return bytes(whole(item) & 0xFF for item in sequence(value))
    return value if isinstance(value, bytes) else text(value).encode()


class Class(JavaObject):
    """Any class that a script names. Those with static members are subclasses."""

    def __init__(self, name: str) -> None:
        self._name = name

    def get_name(self) -> str:
        return self._name

    def get_simple_name(self) -> str:
        return self._name.rpartition(".")[2]

    def get_short_name(self) -> str:
        return self.get_simple_name()

    def for_name(self, name: object) -> "Class":
        return Class(text(name))

    def __str__(self) -> str:
        return self._name


class StandardCharsets(Class):
    UTF_8, UTF_16, ISO_8859_1, US_ASCII = "utf-8", "utf-16", "latin-1", "ascii"


class Numbers(Class):
    def value_of(self, value: object) -> float:
        return number(value)

    parse_int = parse_long = parse_float = parse_double = value_of


class Base64(Class):
    def get_encoder(self) -> "Base64":
        return self

    get_decoder = get_encoder

    def encode(self, data: object) -> bytes:
        return base64.b64encode(as_bytes(data))

    encode_to_string = encode

    def decode(self, data: object) -> bytes:
        return base64.b64decode(as_bytes(data))


def new_string(data: object = b"", charset: object = b"utf-8") -> str:
    return as_bytes(data).decode(text(charset), errors="replace")


class StringBuilder(JavaObject):
    def __init__(self, start: object = b"") -> None:
        self._pieces = [text(start)] if isinstance(start, bytes) else []

    def append(self, value: object) -> "StringBuilder":
        self._pieces.append(text(value))
        return self

    def length(self) -> int:
        return utf16_length(str(self))

    def __str__(self) -> str:
        return "".join(self._pieces)


class Iterator(JavaObject):
    def __init__(self, items: Iterable[Any]) -> None:
        self._items, self._place = list(items), 0

    def has_next(self) -> bool:
        return self._place < len(self._items)

    def has_previous(self) -> bool:
        return self._place > 0

    def next(self) -> Any:
        if not self.has_next():
            raise JavaError("NoSuchElementException: the iterator has no further element")
        self._place += 1
        return self._items[self._place - 1]

    def previous(self) -> Any:
        if not self.has_previous():
            raise JavaError("NoSuchElementException: the iterator is at its start")
        self._place -= 1
        return self._items[self._place]


class ArrayList(JavaObject):
    def __init__(self, items: object = None) -> None:
        source = items._items if isinstance(items, ArrayList) else items
        self._items: list[Any] = list(source) if isinstance(source, list) else []

    def add(self, item: object) -> bool:
        self._items.append(item)
        return True

    def get(self, place: object) -> Any:
        if not 0 <= whole(place) < len(self._items):
            raise JavaError(f"IndexOutOfBoundsException: {place} of {len(self._items)}")
        return self._items[whole(place)]

    def contains(self, item: object) -> bool:
        return item in self._items

    def is_empty(self) -> bool:
        return not self._items

    def size(self) -> int:
        return len(self._items)

    def iterator(self) -> Iterator:
        return Iterator(self._items)

    count, list_iterator = size, iterator


class OutputStream(JavaObject):
    def __init__(self) -> None:
        self._data = bytearray()

    def write(self, data: object) -> None:
        self._data += bytes([whole(data) & 0xFF]) if isinstance(data, int) else as_bytes(data)

    def to_byte_array(self) -> bytes:
        return bytes(self._data)

    def flush(self) -> None:
        """Nothing is held back."""

    close = flush


class InputStream(JavaObject):
    def __init__(self, data: object) -> None:
        self._data = as_bytes(data)

    def available(self) -> int:
        return len(self._data)

    def read_all_bytes(self) -> bytes:
        data, self._data = self._data, b""
        return data
