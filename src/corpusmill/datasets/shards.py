"""The second half of the work: join spilled records into a shard, or take records out of an earlier one."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from corpusmill.datasets.containers import Container, Piece
from corpusmill.datasets.definition import Definition
from corpusmill.datasets.manifest import Shard
from corpusmill.errors import CorpusmillError
from corpusmill.exporting.destination import STAGING, Destination

# Records that lie this near each other are read in one request.
_GAP_BYTES = 1 << 16


def spill_name(number: int) -> str:
    return f"{STAGING}/spill-{number}"


def assemble(
    definition: Definition,
    container: Container,
    split: str,
    number: int,
    services: Mapping[str, str],
    places: Sequence[tuple[int, int, int]],
) -> Shard:
    """Each place is a spill's number, a start and a length."""
    destination = Destination(definition.destination)
    by_spill: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for position, (spill, start, length) in enumerate(places):
        by_spill[spill].append((start, start + length, position))
    records = [memoryview(b"")] * len(places)
    for spill, wanted in by_spill.items():
        runs = _runs(wanted)
        read = destination.read_ranges(spill_name(spill), [(run[0][0], run[-1][1]) for run in runs])
        for run, data in zip(runs, [memoryview(data) for data in read], strict=True):
            offset = run[0][0]
            for start, end, position in run:
                records[position] = data[start - offset : end - offset]
    return _stage(definition, container.pieces(records), split, number, len(records), services)


def _runs(wanted: list[tuple[int, int, int]]) -> list[list[tuple[int, int, int]]]:
    runs: list[list[tuple[int, int, int]]] = []
    for place in wanted:
        if runs and place[0] - runs[-1][-1][1] <= _GAP_BYTES:
            runs[-1].append(place)
        else:
            runs.append([place])
    return runs


def thin(definition: Definition, container: Container, shard: Shard, leaving: Collection[int]) -> Shard:
    """The shard without the records at these positions."""
    destination = Destination(definition.destination)
    data = destination.read(shard.name)
    if data is None or hashlib.sha256(data).hexdigest() != shard.sha256:
        raise CorpusmillError(
            f"{destination.url_of(shard.name)} is not as it was exported. "
            "`corpusmill dataset update NAME --afresh` writes the whole dataset again."
        )
    kept = [record for position, record in enumerate(container.records_in(data)) if position not in leaving]
    return _stage(definition, container.pieces(kept), shard.split, shard.number, len(kept), shard.services)


def _stage(
    definition: Definition,
    pieces: Sequence[Piece],
    split: str,
    number: int,
    documents: int,
    services: Mapping[str, str],
) -> Shard:
    """Its name comes from its bytes, so it never takes the place of a file that a manifest names."""
    hashed = hashlib.sha256()
    for piece in pieces:
        hashed.update(piece)
    checksum = hashed.hexdigest()
    name = f"{split}-{number:05}-{checksum[:12]}.{definition.format}"
    with Destination(definition.destination).writing(f"{STAGING}/{name}") as file:
        file.writelines(pieces)
    return Shard(name, split, number, documents, sum(map(len, pieces)), checksum, dict(services))
