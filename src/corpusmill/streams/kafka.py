"""Streams as Kafka topics, each record a JSON event under its entry id."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from corpusmill.errors import UnavailableError, UsageError
from corpusmill.ledger import streams
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.database import Ledger
from corpusmill.ledger.locks import corpus_lock
from corpusmill.model import digest_of
from corpusmill.providers.calling import with_secrets
from corpusmill.streams import events
from corpusmill.streams.brokers import DAY, Broker, Lane
from corpusmill.streams.topology import Topology

_BATCH = 5000
_MAX_RECORD_BYTES = 64 << 20
"""Findings come with their raw reply, which may be far above Kafka's usual megabyte."""
_TURN_SECONDS = 600
_CREATION_SECONDS = 3
_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())


class KafkaBroker(Broker):
    backend = "kafka"

    def __init__(self, ledger: Ledger, corpus: Corpus, topology: Topology) -> None:
        super().__init__(ledger, corpus, topology)
        self._outbox = Broker(ledger, corpus, topology)
        self._seconds = topology.settings.kafka_timeout
        self._config: dict[str, Any] = {"logger": _log, **dict(_flattened(topology.settings.kafka))}
        if "bootstrap.servers" not in self._config:
            raise UsageError('[streams.kafka] needs its servers, as in "bootstrap.servers" = "HOST:9092".')
        self._consumers: dict[str, Consumer] = {}

    def topic(self, stream: str) -> str:
        """A topic's name holds only letters, digits and ._-, and a corpus's name may hold anything."""
        name = self.corpus.name
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            name = f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:64]}-{digest_of(name) % 16**8:08x}"
        return f"{self.topology.settings.topic_prefix}{name}.{stream.replace('/', '.')}"

    def lanes(self, stream: str) -> list[Lane]:
        with self._reaching():
            consumer, topic = self._consumer(), self.topic(stream)
            found = consumer.list_topics(timeout=self._seconds).topics.get(topic)
            return [
                Lane(
                    stream,
                    n,
                    *consumer.get_watermark_offsets(TopicPartition(topic, n), timeout=self._seconds),
                )
                for n in sorted(found.partitions if found else ())
            ]

    def read(self, lane: Lane, limit: int) -> list[tuple[int, bytes]]:
        records: list[tuple[int, bytes]] = []
        with self._reaching():
            consumer = self._consumer()
            consumer.assign([TopicPartition(self.topic(lane.stream), lane.partition, lane.start)])
            while len(records) < min(limit, lane.size):
                message = consumer.poll(self._seconds)
                if message is None:
                    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
                if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
                if error or (place := message.offset() or 0) >= lane.end:
                    break
                records.append((place, message.value() or b""))
            consumer.unassign()
        return records

    def publish(self) -> None:
        """A record leaves the ledger once Kafka has confirmed it, so a crash may repeat but not lose it."""
        with corpus_lock(self.ledger, f"{self.corpus.name}\0kafka", patience=_TURN_SECONDS), self._reaching():
            for stream in self.names():
                if lanes := [lane for lane in self._outbox.lanes(stream) if lane.size]:
                    self._create(stream)
                for lane in lanes:
                    while records := self._outbox.read(lane, _BATCH):
                        self._send(stream, [record for _, record in records])
                        with self.ledger.changing(self.corpus.id) as change:
                            sent = records[-1][0] + 1
                            streams.drop_before(
                                change.connection, self.corpus.id, stream, lane.partition, sent
                            )

    def _create(self, stream: str) -> None:
        if self.lanes(stream):
            return
        retention = int(self.topology.settings.retention_days * DAY * 1000)
        config = {"retention.ms": str(retention), "max.message.bytes": str(_MAX_RECORD_BYTES)}
        topic = NewTopic(self.topic(stream), self.topology.partitions(stream), config=config)
        admin = AdminClient(self._config)
        # Where we may not, the cluster may still make it at the first record. If not, sending says why.
        with suppress(KafkaException):
            admin.create_topics([topic], request_timeout=_CREATION_SECONDS)[topic.topic].result()

    def _send(self, stream: str, records: list[bytes]) -> None:
        errors: list[KafkaError | None] = []
        topic, producer = self.topic(stream), self._producer
        for record in records:
            key = events.decode(record).entry.encode()
            producer.produce(topic, record, key, on_delivery=lambda error, _: errors.append(error))
        deadline = time.monotonic() + 2 * self._seconds
        while producer.flush(0.5):
            if time.monotonic() > deadline:
                raise KafkaException(KafkaError(KafkaError._MSG_TIMED_OUT))
        if error := next(filter(None, errors), None):
            raise KafkaException(error)

    def acknowledge(self, processor: str, lane: Lane) -> None:
        """Kafka's copy of the offset is only for its own tools, which show the lag by it."""
        with suppress(KafkaException):
            place = TopicPartition(self.topic(lane.stream), lane.partition, lane.start)
            self._consumer(processor).commit(offsets=[place], asynchronous=False)

    def expire(self, before: float) -> None:
        """Kafka does that itself."""

    def close(self) -> None:
        for consumer in self._consumers.values():
            consumer.close()

    @cached_property
    def _producer(self) -> Producer:
        defaults = {
            "enable.idempotence": True,
            "compression.type": "zstd",
            "message.max.bytes": _MAX_RECORD_BYTES,
            "message.timeout.ms": int(self._seconds * 1000),
            # As Java's client has it, so that other producers put a document in the same partition.
            "partitioner": "murmur2_random",
        }
        return Producer(defaults | self._config)

    def _consumer(self, processor: str = "reader") -> Consumer:
        if processor not in self._consumers:
            own = {
                "group.id": self.topic(processor),
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "auto.offset.reset": "earliest",
                "fetch.wait.max.ms": 10,
            }
            self._consumers[processor] = Consumer(self._config | own)
        return self._consumers[processor]

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as failure:
            error = failure.args[0]
            if error.code() == KafkaError._INVALID_ARG:
                raise UsageError(f"The settings in [streams.kafka] are wrong: {error.str()}") from None
            raise UnavailableError(
                f"Kafka at {self._config['bootstrap.servers']} failed: {error.str()}. "
                "The records wait, and none is lost."
            ) from None


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML nests a dotted name unless it is quoted, and the environment has underscores for dots."""
    for key, value in table.items():
        name = prefix + (key if key == "log_level" else key.replace("_", "."))
        if isinstance(value, dict):
            yield from _flattened(value, f"{name}.")
        elif isinstance(value, list):
            yield name, ",".join(map(str, value))
        else:
            yield name, with_secrets(value) if isinstance(value, str) else value
