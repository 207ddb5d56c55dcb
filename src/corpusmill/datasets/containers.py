"""A dataset's three file formats. Each makes a record alone, joins records into a file, and parts one."""

import io
from collections.abc import Sequence
from typing import Any

import msgspec

from corpusmill.datasets import tfrecord
from corpusmill.datasets.definition import ID, IMAGE, Field, FormatName

Piece = bytes | memoryview
Values = Sequence[Sequence[bytes]]
"""For each field its items: UTF-8 text, or a JPEG."""


class Container:
    def __init__(self, fields: Sequence[Field], batch_size: int) -> None:
        self._fields, self._batch_size = fields, batch_size
        self._names = [ID, *(field.name for field in fields)]

    def record(self, entry: str, values: Values) -> bytes:
        raise NotImplementedError

    def pieces(self, records: Sequence[Piece]) -> Sequence[Piece]:
        """The file that holds these records, in pieces, so that it need not be in memory twice."""
        return records

    def records_in(self, data: bytes) -> list[bytes]:
        raise NotImplementedError

    def _cells(self, entry: str, values: Values) -> list[Any]:
        cells: list[Any] = [entry]
        for field, items in zip(self._fields, values, strict=True):
            shown = items if field.type == IMAGE else [item.decode() for item in items]
            cells.append(shown if field.multiple else shown[0] if shown else None)
        return cells


class TFRecord(Container):
    def record(self, entry: str, values: Values) -> bytes:
        id = entry.encode()
        return tfrecord.record(id, self._names, [(id,), *values])

    def records_in(self, data: bytes) -> list[bytes]:
        return list(tfrecord.records_in(data))


class JsonLines(Container):
    def record(self, entry: str, values: Values) -> bytes:
        return msgspec.json.encode(dict(zip(self._names, self._cells(entry, values), strict=True))) + b"\n"

    def records_in(self, data: bytes) -> list[bytes]:
        return data.splitlines(keepends=True)


class Parquet(Container):
    """Until it is joined with others, a record is its cells in MessagePack."""

    def record(self, entry: str, values: Values) -> bytes:
        return msgspec.msgpack.encode(self._cells(entry, values))

    def pieces(self, records: Sequence[Piece]) -> Sequence[Piece]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        types = [
            pa.binary() if field.type == IMAGE else pa.list_(pa.string()) if field.multiple else pa.string()
            for field in self._fields
        ]
        schema, file = pa.schema(zip(self._names, [pa.string(), *types], strict=True)), io.BytesIO()
        with pq.ParquetWriter(file, schema, compression="zstd", write_statistics=False) as writer:
            for start in range(0, len(records), self._batch_size):
                rows = map(msgspec.msgpack.decode, records[start : start + self._batch_size])
                writer.write_table(pa.table(list(map(list, zip(*rows, strict=True))), schema=schema))
        return [file.getbuffer()]

    def records_in(self, data: bytes) -> list[bytes]:
        import pyarrow.parquet as pq

        batches = pq.ParquetFile(io.BytesIO(data)).iter_batches(self._batch_size)
        rows = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
        return list(map(msgspec.msgpack.encode, rows))


CONTAINERS: dict[FormatName, type[Container]] = {"tfrecord": TFRecord, "jsonl": JsonLines, "parquet": Parquet}
