"""Where a corpus's streams are read from: the ledger, or Kafka.

Records are always written to the ledger, in the transaction of their cause. With Kafka they only wait there
to be sent on.
"""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from corpusmill.errors import missing_extra
from corpusmill.ledger import streams
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.database import Ledger
from corpusmill.streams.topology import Topology

DAY = 86_400


class Lane(NamedTuple):
    """Part of one partition."""

    stream: str
    partition: int
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


class Broker:
    backend = "ledger"

    def __init__(self, ledger: Ledger, corpus: Corpus, topology: Topology) -> None:
        self.ledger, self.corpus, self.topology = ledger, corpus, topology

    def names(self) -> list[str]:
        """The streams that the settings name, and those that have had records."""
        with self.ledger.reading() as connection:
            return sorted({*self.topology.streams, *streams.ends(connection, self.corpus.id)})

    def lanes(self, stream: str) -> list[Lane]:
        """Each partition, from its oldest record to its end."""
        with self.ledger.reading() as connection:
            ends = streams.ends(connection, self.corpus.id).get(stream, [])
            starts = [streams.start(connection, self.corpus.id, stream, n) for n in range(len(ends))]
        pairs = enumerate(zip(starts, ends, strict=True))
        return [Lane(stream, n, end if start is None else start, end) for n, (start, end) in pairs]

    def read(self, lane: Lane, limit: int) -> list[tuple[int, bytes]]:
        """The lane's first records with their places. Fewer than `limit` means that there are no more."""
        with self.ledger.reading() as connection:
            found = streams.read(connection, self.corpus.id, lane.stream, lane.partition, lane.start, limit)
        return [(place, record.encode()) for place, record in found if place < lane.end]

    def waiting(self, stream: str, processor: str) -> list[Lane]:
        """Each partition, from where the processor goes on."""
        with self.ledger.reading() as connection:
            offsets = streams.offsets(connection, self.corpus.id, self.backend, stream, processor)
        # An offset past the end is from a topic that has since been made anew.
        return [
            lane._replace(start=offset)
            if lane.start < (offset := offsets.get(lane.partition, 0)) <= lane.end
            else lane
            for lane in self.lanes(stream)
        ]

    def publish(self) -> None:
        """Make what has been written readable."""

    def acknowledge(self, processor: str, lane: Lane) -> None:
        """Called once the ledger holds the lane's start as the processor's offset."""

    def close(self) -> None:
        pass

    def expire(self, before: float) -> None:
        """Delete the ledger's records from before that time which no processor still waits for."""
        for stream in self.names():
            waiting = [self.waiting(stream, processor) for processor in self.topology.readers(stream)]
            for lane in (lane for lane in self.lanes(stream) if lane.size):
                with self.ledger.reading() as connection:
                    young = streams.first_since(connection, self.corpus.id, stream, lane.partition, before)
                kept = min(
                    lane.end if young is None else young,
                    *(w[lane.partition].start for w in waiting),
                    lane.end,
                )
                if kept > lane.start:
                    with self.ledger.changing(self.corpus.id) as change:
                        streams.drop_before(change.connection, self.corpus.id, stream, lane.partition, kept)


@contextmanager
def open_broker(ledger: Ledger, corpus: Corpus) -> Iterator[Broker]:
    """With all that has been written so far readable."""
    topology, kind = Topology(corpus.name), Broker
    if topology.settings.kafka:
        try:
            from corpusmill.streams.kafka import KafkaBroker
        except ImportError:
            raise missing_extra("Kafka", "kafka") from None
        kind = KafkaBroker
    with closing(kind(ledger, corpus, topology)) as broker:
        broker.publish()
        yield broker


def tidy(ledger: Ledger, corpus: Corpus) -> None:
    """Send on what waits for Kafka, and delete what is past its retention."""
    with ledger.reading() as connection:
        if not streams.ends(connection, corpus.id):
            return
    with open_broker(ledger, corpus) as broker:
        broker.expire(time.time() - broker.topology.settings.retention_days * DAY)
