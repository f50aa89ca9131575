"""Writes and checks orders with Confluent's serializers.

    orders.py write TOPIC N   produce N orders in three versions, with Avro keys
    orders.py check TOPIC N   fail unless TOPIC holds their certified form

The servers are in REPRISE_BROKERS and REPRISE_REGISTRY.
"""

import os
import sys
import time
import zlib
from datetime import datetime, timedelta, timezone
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

SCHEMAS = Path(__file__).resolve().parents[2] / "plans" / "orders"
KEY_SCHEMA = '{"type":"record","name":"OrderKey","fields":[{"name":"id","type":"string"}]}'
PARTITIONS = 3
START = datetime(2026, 1, 1, tzinfo=timezone.utc)


def version_of(i):
    return i % 3 + 1


def is_bad(i):
    return i % 100 == 99


def partition_of(i):
    return zlib.crc32(str(i).encode()) % PARTITIONS


def certified(i):
    """Order i as version 3."""
    return {
        "order_id": f"ord-{i}",
        "customer_id": f"c-{i % 97}",
        "created_at": START + timedelta(milliseconds=1001 * i),
        "email": f"c-{i % 97}@example.com" if i % 4 else None,
        "status": ["NEW", "PAID", "SHIPPED", "CANCELLED"][i % 4],
        "channel": ["WEB", "APP", "STORE"][i // 3 % 3],
        "currency": "CHF" if is_bad(i) else "EUR",
        "total_cents": 1999 + 7 * i,
        "shipping": {"street": f"Mühlenweg {i}", "city": "Köln", "region": None, "postcode": "50827", "country": "DE"},
        "items": [{"sku": f"S-{n}", "name": "茶碗 🍵", "qty": n + 1, "unit_cents": 829} for n in range(i % 5 + 1)],
        "coupon": "" if i % 7 == 0 else None,
        "gift": i % 2 == 0,
        "note": None,
        "source": "checkout" if version_of(i) == 3 else "legacy",
    }


def as_written(i):
    """Order i in the version that its producer had."""
    order = certified(i)
    if version_of(i) < 3:
        del order["source"]
        order["status"] = order["status"].lower()
    if version_of(i) == 1:
        order["cust"] = order.pop("customer_id")
        order["total"] = order.pop("total_cents") / 100
        order["shipping"]["zip"] = order["shipping"].pop("postcode")
        order["fax"] = "+1 503 555 0142"
    return order


def write(config, registry, topic, n):
    keys = AvroSerializer(registry, KEY_SCHEMA)
    values = {v: AvroSerializer(registry, (SCHEMAS / f"order-v{v}.avsc").read_text()) for v in (1, 2, 3)}
    producer = Producer({**config, "transactional.id": f"interop-{topic}", "compression.type": "zstd"})
    producer.init_transactions(60)
    producer.begin_transaction()
    for i in range(n):
        producer.produce(
            topic,
            partition=partition_of(i),
            key=keys({"id": f"ord-{i}"}, SerializationContext(topic, MessageField.KEY)),
            value=values[version_of(i)](as_written(i), SerializationContext(topic, MessageField.VALUE)),
        )
    producer.commit_transaction(60)


def committed(config, topic):
    """Yields the topic's committed messages, and fails if its end is not reached."""
    consumer = Consumer({**config, "group.id": f"interop-{topic}", "enable.auto.commit": False,
                         "isolation.level": "read_committed", "enable.partition.eof": True})
    consumer.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in range(PARTITIONS)])
    unfinished, deadline = set(range(PARTITIONS)), time.monotonic() + 120
    while unfinished:
        if time.monotonic() > deadline:
            sys.exit(f"partitions {unfinished} did not end")
        message = consumer.poll(1)
        if message is None:
            continue
        if not message.error():
            yield message
        elif message.error().code() == KafkaError._PARTITION_EOF:
            unfinished.discard(message.partition())
        else:
            sys.exit(str(message.error()))
    consumer.close()


def check(config, registry, topic, n):
    decode = AvroDeserializer(registry)
    got = [[] for _ in range(PARTITIONS)]
    for message in committed(config, topic):
        key = decode(message.key(), SerializationContext(topic, MessageField.KEY))
        value = decode(message.value(), SerializationContext(topic, MessageField.VALUE))
        got[message.partition()].append((key, value))

    for partition, records in enumerate(got):
        want = [({"id": f"ord-{i}"}, certified(i)) for i in range(n) if partition_of(i) == partition and not is_bad(i)]
        for found, expected in zip(records, want, strict=True):
            if found != expected:
                sys.exit(f"partition {partition}:\n got {found}\nwant {expected}")
    print(sum(map(len, got)), "orders are as expected")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](
        {"bootstrap.servers": os.environ["REPRISE_BROKERS"]},
        SchemaRegistryClient({"url": os.environ["REPRISE_REGISTRY"]}),
        sys.argv[2],
        int(sys.argv[3]),
    )
