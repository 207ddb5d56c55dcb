"""JSON that keeps the Python types which a service's own `merge` relies on."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from corpusmill.errors import DocumentError

_TAG = "$type"
_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {
    "Counter": lambda pairs: Counter(dict(pairs)),
    "dict": dict,
    "frozenset": frozenset,
    "set": set,
    "tuple": tuple,
    "bytes": lambda digits: bytes.fromhex(digits[0]),
    "float": lambda text: float(text[0]),
}


def dump(value: object) -> bytes:
    return msgspec.json.encode(_plain(value))


def load(data: bytes) -> Any:
    value = msgspec.json.decode(data)
    return _typed(value) if _TAG.encode() in data else value


def readable(value: object) -> bytes:
    """JSON for other programs: a set or a tuple is a list, and keys are in order."""
    return msgspec.json.format(msgspec.json.encode(_untyped(value)), indent=2) + b"\n"


def _untyped(value: Any) -> Any:
    if isinstance(value, Mapping):
        named = {" ".join(map(str, key)) if isinstance(key, tuple) else str(key): key for key in value}
        return {name: _untyped(value[named[name]]) for name in sorted(named)}
    if isinstance(value, set | frozenset):
        return sorted(map(_untyped, value), key=msgspec.json.encode)
    return [_untyped(item) for item in value] if isinstance(value, list | tuple) else value


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if value - value == 0 else _tagged("float", [str(value)])
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        if isinstance(value, Counter) or _TAG in value or not all(isinstance(key, str) for key in value):
            pairs = [[_plain(key), _plain(item)] for key, item in value.items()]
            return _tagged("Counter" if isinstance(value, Counter) else "dict", pairs)
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return _tagged("tuple", [_plain(item) for item in value])
    if isinstance(value, set | frozenset):
        # Sorted, since a set's order changes from one process to the next.
        items = sorted(map(_plain, value), key=msgspec.json.encode)
        return _tagged("set" if isinstance(value, set) else "frozenset", items)
    if isinstance(value, bytes):
        return _tagged("bytes", [value.hex()])
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        return _plain(value.tolist())
    raise DocumentError(
        "service",
        "wrong_output",
        f"A part that `merge` combines is made of numbers, strings, bytes, lists, tuples, sets, dicts and "
        f"Counters, not {type(value).__name__}.",
    )


def _tagged(name: str, items: list[Any]) -> dict[str, Any]:
    return {_TAG: name, "items": items}


def _typed(value: Any) -> Any:
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, dict):
        if _TAG in value:
            return _BUILDERS[value[_TAG]](_typed(value["items"]))
        return {key: _typed(item) for key, item in value.items()}
    return value
