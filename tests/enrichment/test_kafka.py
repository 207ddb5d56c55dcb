"""On librdkafka's mock cluster, which speaks Kafka's protocol on loopback."""

import json
import socket

import pytest

from corpusmill import UnavailableError, UsageError
from corpusmill.api import streams
from corpusmill.ledger import streams as outbox
from support.labelling import configure

kafka = pytest.importorskip("confluent_kafka")

SETTINGS = """
[streams]
kafka_timeout = {seconds}
kafka.bootstrap.servers = "{servers}"
pipes.own = {{ events = "MINE", stream = "ai/found" }}
processors.keep = {{ source = "ai/found", save = ["tags"] }}
"""
TOPIC = "corpusmill.papers.ai.found"


@pytest.fixture
def cluster():
    """The cluster lives as long as this producer."""
    producer = kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = producer.list_topics(timeout=60).brokers.values()
    servers = f"{broker.host}:{broker.port}"
    configure(SETTINGS.format(seconds=60, servers=servers))
    return producer, servers


def test_records_go_through_kafka_and_others_can_write_and_read_them(shelf, cluster):
    producer, servers = cluster
    for entry in "ab":
        shelf.add(entry)
    streams.raise_event("papers", "a", "MINE", ["ours"])
    assert [row["lag"] for row in streams.lag()] == [1]
    with shelf.ledger.reading() as connection:
        assert all(outbox.start(connection, shelf.id, "ai/found", number) is None for number in range(4))
    producer.produce(TOPIC, json.dumps({"name": "MINE", "entry": "b", "data": ["theirs"]}))
    producer.produce(TOPIC, b"\xff not JSON")
    producer.flush()

    assert shelf.drain() == {}
    assert [shelf.get(entry)["tags"] for entry in "ab"] == [["ours"], ["theirs"]]
    assert [(row["records"], row["lag"], row["failed"]) for row in streams.lag()] == [(3, 0, 1)]
    assert "no event" in streams.tail("papers", "keep.failed")[0]["error"]
    group = kafka.Consumer({"bootstrap.servers": servers, "group.id": "corpusmill.papers.keep"})
    offsets = group.committed([kafka.TopicPartition(TOPIC, number) for number in range(4)], timeout=60)
    group.close()
    assert sum(max(0, found.offset) for found in offsets) == 3


def test_records_wait_in_the_ledger_while_kafka_is_down(shelf, cluster):
    shelf.add("a")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        configure(SETTINGS.format(seconds=0.2, servers=f"127.0.0.1:{closed.getsockname()[1]}"))
        streams.raise_event("papers", "a", "MINE", ["dog"])
        with pytest.raises(UnavailableError, match="none is lost"):
            streams.lag()
    configure(SETTINGS.format(seconds=60, servers=cluster[1]))
    assert shelf.drain() == {}
    assert shelf.get("a")["tags"] == ["dog"]


def test_a_setting_that_kafka_lacks_is_named(shelf, cluster):
    configure(SETTINGS.format(seconds=60, servers=cluster[1]) + "kafka.no_such = 1")
    with pytest.raises(UsageError, match=r"no\.such"):
        streams.lag()
