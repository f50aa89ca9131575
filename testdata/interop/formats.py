"""Writes and checks JSON Schema and Protobuf payments with Confluent's serializers.

    formats.py write FORMAT TOPIC N   produce N payments in two versions
    formats.py check FORMAT TOPIC N   fail unless TOPIC holds them all in the second

FORMAT is json or protobuf. The servers are in REPRISE_BROKERS and REPRISE_REGISTRY.
"""

import json
import os
import sys

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from orders import PARTITIONS, committed

AMOUNT = {1: "euros", 2: "cents"}


def payment(i, version):
    return {"id": f"p-{i} 🍵", AMOUNT[version]: (2**50 + i) * (1 if version == 1 else 100), "labels": {"n": str(i)}}


def json_schema(version):
    properties = {"id": {"type": "string"}, AMOUNT[version]: {"type": "integer"}, "labels": {"type": "object"}}
    return json.dumps({"title": "Payment", "type": "object", "properties": properties,
                       "required": ["id", AMOUNT[version]], "additionalProperties": False})


def message_class(version):
    """Returns Ledger.Payment, which follows a map's entry, and which version 2 puts at another index."""
    file = text_format.Parse(f"""
        name: "payment.proto" package: "shop" syntax: "proto3"
        {'message_type { name: "Refund" }' if version == 2 else ''}
        message_type {{
          name: "Ledger"
          field {{ name: "totals" number: 1 type: TYPE_MESSAGE label: LABEL_REPEATED type_name: ".shop.Ledger.TotalsEntry" }}
          nested_type {{
            name: "TotalsEntry" options {{ map_entry: true }}
            field {{ name: "key" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }}
            field {{ name: "value" number: 2 type: TYPE_SINT64 label: LABEL_OPTIONAL }}
          }}
          nested_type {{ name: "Note" }}
          nested_type {{
            name: "Payment"
            field {{ name: "id" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }}
            field {{ name: "{AMOUNT[version]}" number: {1 + version} type: TYPE_SINT64 label: LABEL_OPTIONAL }}
            field {{ name: "labels" number: 4 type: TYPE_MESSAGE label: LABEL_REPEATED type_name: ".shop.Ledger.Payment.LabelsEntry" }}
            nested_type {{
              name: "LabelsEntry" options {{ map_entry: true }}
              field {{ name: "key" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }}
              field {{ name: "value" number: 2 type: TYPE_STRING label: LABEL_OPTIONAL }}
            }}
          }}
        }}""", descriptor_pb2.FileDescriptorProto())
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Ledger.Payment"))


def serializer(registry, kind, version):
    if kind == "json":
        return JSONSerializer(json_schema(version), registry)
    message = message_class(version)
    encode = ProtobufSerializer(message, registry)
    return lambda fields, context: encode(message(**fields), context)


def write(config, registry, kind, topic, n):
    ways = [(version, serializer(registry, kind, version)) for version in (1, 2)]
    producer = Producer(config)
    for i in range(n):
        version, encode = ways[i % len(ways)]
        value = encode(payment(i, version), SerializationContext(topic, MessageField.VALUE))
        producer.produce(topic, partition=i % PARTITIONS, key=str(i), value=value)
    if producer.flush(60):
        sys.exit("some payments were not delivered")


def check(config, registry, kind, topic, n):
    if kind == "json":
        decode, expected = JSONDeserializer(None, schema_registry_client=registry), dict
    else:
        expected = message_class(2)
        decode = ProtobufDeserializer(expected, schema_registry_client=registry)
    seen = []
    for message in committed(config, topic):
        seen.append(int(message.key()))
        got = decode(message.value(), SerializationContext(topic, MessageField.VALUE, message.headers()))
        if got != expected(**payment(seen[-1], 2)):
            sys.exit(f"payment {seen[-1]} is {got}")
    if sorted(seen) != list(range(n)):
        sys.exit(f"the payments are {sorted(seen)}")
    print(n, "payments are as expected")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](
        {"bootstrap.servers": os.environ["REPRISE_BROKERS"]},
        SchemaRegistryClient({"url": os.environ["REPRISE_REGISTRY"]}),
        *sys.argv[2:4],
        int(sys.argv[4]),
    )
