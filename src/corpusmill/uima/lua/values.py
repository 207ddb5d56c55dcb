"""Lua's values as Java would take them, by the rules of LuaJ, on which DUUI runs its scripts."""

import json
import math
from typing import Any

from lupa.lua52 import LuaRuntime, lua_type


class JavaError(Exception):
    """What Java would have thrown."""


def text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, bool):
        return "true" if value else "false"
    return "null" if value is None else str(value)


def number(value: object) -> float:
    if isinstance(value, int | float):
        return value
    try:
        return 0 if value is None else float(text(value))
    except ValueError:
        raise JavaError(f"{text(value)[:100]!r} is not a number") from None


def whole(value: object) -> int:
    return int(number(value))


def is_table(value: object) -> bool:
    return bool(lua_type(value) == "table")


def sequence(table: Any) -> list[Any]:
    return [table[place] for place in range(1, len(table) + 1)]


def encode_json(value: object) -> bytes:
    return json.dumps(_plain(value), ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


def _plain(value: Any) -> object:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, bytes) or not is_table(value):
        return text(value)
    items = dict(value.items())
    # As in DUUI's JSON library, an empty table is an array.
    if not items or 1 in items:
        if items.keys() != set(range(1, len(items) + 1)):
            raise JavaError("json.encode: an array has gaps, or keys that are not numbers")
        return [_plain(items[place]) for place in range(1, len(items) + 1)]
    if not all(isinstance(key, bytes) for key in items):
        raise JavaError("json.encode: an object has keys that are not strings")
    return {text(key): _plain(item) for key, item in sorted(items.items())}


def decode_json(runtime: LuaRuntime, data: object) -> object:
    try:
        return to_lua(runtime, json.loads(text(data), strict=False))
    except ValueError as error:
        raise JavaError(f"json.decode: {error}: {text(data)[:200]!r}") from error


def to_lua(runtime: LuaRuntime, value: object) -> object:
    if isinstance(value, str):
        return value.encode(errors="replace")
    if isinstance(value, list):
        return runtime.table_from([to_lua(runtime, item) for item in value])
    if isinstance(value, dict):
        return runtime.table_from({to_lua(runtime, key): to_lua(runtime, value[key]) for key in value})
    if type(value) is int and abs(value) > 2**53:
        return float(value) if value.bit_length() < 1000 else math.inf
    return value
