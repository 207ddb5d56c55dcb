"""Column types that behave alike on SQLite, PostgreSQL and MySQL.

A table belongs to a corpus through a column named `corpus_id`, `track_id` or `document_id`, which is how
removing a corpus finds it. `--overwrite` empties it too, unless its `info` is `KEPT`.
"""

from typing import Any

import msgspec
from sqlalchemy import BigInteger, Dialect, Integer, LargeBinary, MetaData, String, Text, TypeDecorator
from sqlalchemy.types import VARBINARY, TypeEngine

metadata = MetaData()

KEPT = {"kept": True}
"""For what people set, edited or decided."""

MYSQL = ("mysql", "mariadb")
MAX_NAME_BYTES = 1024

# SQLite numbers rows by itself only in a key of exactly this type, which holds 64 bits there.
Id = BigInteger().with_variant(Integer(), "sqlite")
# MySQL picks LONGTEXT and LONGBLOB for these lengths; its plain TEXT and BLOB end at 64 kB.
LongText = Text().with_variant(Text(2**30 - 1, collation="utf8mb4_bin"), *MYSQL)
Blob = LargeBinary().with_variant(LargeBinary(2**32 - 1), *MYSQL)
Word = String(32)


class Name(TypeDecorator[str]):
    """Text that can be a key, compared and ordered byte for byte."""

    impl = Text
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name in MYSQL:
            return VARBINARY(MAX_NAME_BYTES)
        return Text(collation="C") if dialect.name == "postgresql" else Text()

    def process_bind_param(self, value: str | None, dialect: Dialect) -> Any:
        return value.encode() if value is not None and dialect.name in MYSQL else value

    def process_result_value(self, value: Any, dialect: Dialect) -> str | None:
        return value.decode() if isinstance(value, bytes) else value


class Json(TypeDecorator[Any]):
    impl = LongText
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else msgspec.json.decode(value)
