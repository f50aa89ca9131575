# From one format to another. payloads_test.go explains the notation.
- name: JSON into Avro loses no digit
  versions:
    - 'JSON {"type":"object","properties":{"l":{"type":"number"},"d":{"type":"number"},"p":{"type":"number"},"q":{"type":"string"},"at":{"type":"string"},"s":{"type":"string"},"b":{"type":"string","contentEncoding":"base64"},"o":{"type":"string"}}}'
    - 'AVRO E{l: long = 0, d: double = 0, p: decimal(20,2)?, q: decimal(4,2)?, at: timestamp-millis = 0, s: S(A, B) = "A", b: bytes = "", o: string?}'
  events:
    - '{"l":9007199254740993.0,"d":0.10000000000000001,"p":90071992547409.93,"q":"1.5","at":"2026-12-01t15:05:00.120+01:00","s":"B","b":"/w=="} => {"l":9007199254740993,"d":0.1,"p":90071992547409.93,"q":1.50,"at":"2026-12-01T14:05:00.12Z","s":"B","b":"ÿ","o":null}'
    - '{"l":1.5} => !upcast l: 1.5 does not fit long (version 1 to version 2)'
    - '{"d":9007199254740993} => !upcast d: 9007199254740993 would lose digits as a double (version 1 to version 2)'
    - '{"d":1e-400} => !upcast d: 1e-400 would lose digits as a double (version 1 to version 2)'
    - '{"p":0.125} => !upcast p: 0.125 has more decimal places than decimal(20,2) holds (version 1 to version 2)'
    - '{"at":"2026-12-01T14:05:00.0000000001Z"} => !upcast at: timestamp-millis cannot hold "2026-12-01T14:05:00.0000000001Z" exactly (version 1 to version 2)'
    - '{"b":"!"} => !upcast b: the string is not base64 (version 1 to version 2)'
    - '{"x":1} => !upcast x: the old version does not declare the field, and the new one has no place for it; list it in drop (version 1 to version 2)'
- name: what the schemas cannot say is refused
  versions:
    - 'JSON {"type":"object","properties":{"at":{"type":"integer"},"b":{"type":"string"},"n":{"type":"string"}},"required":["at","b","n"]}'
    - 'AVRO E{at: timestamp-millis, b: bytes, n: long}'
  blocked: |
    version 1 cannot reach version 2: declare a migration from 1 to 2:
      at is integer in version 1 and timestamp-millis in version 2, which does not follow by itself; say how with set: {at: ...}
      b is string in version 1 and bytes in version 2, which does not follow by itself; say how with set: {b: ...}
      n is string in version 1 and long in version 2, which does not follow by itself; say how with set: {n: ...}
- name: JSON of no fixed shape into Avro, without its marker
  marker: v
  versions: ['JSON {"type":"object"}', 'AVRO E{id: long, tags: [string] = [], to: A{zip: string}?, up: string}']
  set: {up: event.name.upperAscii()}
  drop: [name]
  events:
    - '{"v":1,"id":7,"name":"n","to":{"zip":"z"}} => {"id":7,"tags":[],"to":{"zip":"z"},"up":"N"}'
    - '{"v":1,"name":"n"} => !upcast id: an absent value cannot fill long (version 1 to version 2)'
- name: a marker that the target has is rewritten
  marker: v
  versions: ['JSON {"type":"object","properties":{"a":{"type":"integer"}}}', 'PROTOBUF message E { int32 a = 1; int32 v = 2; }']
  events: ['{"v":"1","a":5} => {"a":5,"v":2}']
- name: Avro into JSON
  versions:
    - 'AVRO E{f: float, p: decimal(5,2), at: timestamp-micros, day: date, b: bytes, s: S(A), n: string?, o: string?, m: map<long>}'
    - 'JSON {"type":"object","properties":{"f":{"type":"number"},"p":{"type":"number"},"at":{"type":"string","format":"date-time"},"day":{"type":"string","format":"date"},"b":{"type":"string","contentEncoding":"base64"},"s":{"type":"string"},"n":{"type":["string","null"]},"o":{"type":"string"},"m":{}}}'
  events:
    - '{"f":0.1,"p":1.5,"at":1,"day":1,"b":"\u00ff","s":"A","n":null,"o":null,"m":{"k":1}} => {"f":0.1,"p":1.50,"at":"1970-01-01T00:00:00.000001Z","day":"1970-01-02","b":"/w==","s":"A","n":null,"m":{"k":1}}'
    - '{"f":"NaN","p":0,"at":1,"day":1,"b":"","s":"A","n":null,"o":null,"m":{}} => !upcast f: JSON has no number for NaN (version 1 to version 2)'
- name: Protobuf into Avro, and on into JSON
  versions:
    - >-
      PROTOBUF import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
      message E { uint64 u = 1; google.protobuf.Timestamp at = 2; google.protobuf.Int32Value w = 3; map<bool, string> m = 4; }
    - 'AVRO E{u: decimal(20,0), at: timestamp-millis?, w: long?, m: map<string>}'
    - 'JSON {"type":"object"}'
  events:
    - '{"u":"18446744073709551615","at":"2026-12-01T14:05:00.5Z","w":0,"m":{"true":"t"}} => {"u":18446744073709551615,"at":"2026-12-01T14:05:00.5Z","w":0,"m":{"true":"t"}}'
    - '0x => {"u":0,"at":null,"w":null,"m":{}}'
    - '{"at":"2026-12-01T14:05:00.0005Z"} => !upcast at: timestamp-millis cannot hold 2026-12-01T14:05:00.0005Z exactly (version 1 to version 2)'
    - '0x4801 => !upcast 9: the old version does not declare the field, and the new one has no place for it; list it in drop (version 1 to version 2)'
- name: JSON into Protobuf
  versions:
    - 'JSON {"type":"object","properties":{"u":{"type":"integer"},"at":{"type":["string","null"]},"m":{"type":"object"}}}'
    - 'PROTOBUF import "google/protobuf/timestamp.proto"; message E { uint64 u = 1; google.protobuf.Timestamp at = 2; map<sint32, float> m = 3; }'
  events:
    - '{"u":18446744073709551615,"at":"2026-12-01T14:05:00Z","m":{"-1":0.1}} => {"u":18446744073709551615,"at":"2026-12-01T14:05:00Z","m":{"-1":0.1}}'
    - '{"at":null} => 0x'
    - '{"m":{"01":1}} => !upcast m: "01" is not a key of type int (version 1 to version 2)'
- name: Avro rendered as JSON
  marker: meta.v
  versions: ['AVRO n.E{u: int|string|n.R{x: long}?, at: timestamp-millis? = null, b: bytes = "", p: decimal(6,2)? = null}']
  events:
    - '{"u":{"n.R":{"x":1}},"at":{"long":5},"b":"abcd","p":{"bytes":"12"}} => {"u":{"x":1},"at":"1970-01-01T00:00:00.005Z","b":"abcd","p":125.94}'
    - '{"u":{"x":1},"at":"2026-12-01T14:05:00Z","b":"YWJj","p":"25/2"} => {"u":{"x":1},"at":"2026-12-01T14:05:00Z","b":"abc","p":12.50}'
    - '{"meta":{"v":1},"u":"s","at":{"long.timestamp-millis":0}} => {"u":"s","at":"1970-01-01T00:00:00Z","b":"","p":null}'
    - '{"u":null,"b":"abcd"} => !decode "abcd" is one value in Avro''s JSON encoding and another in plain JSON, and nothing shows which this is; describe the JSON with a JSON Schema, and migrate from that'
    - '{"u":2147483648} => !decode u: 2147483648 does not fit int'
    - '{"u":null,"meta":{"v":1,"by":"x"}} => !decode meta: record E has no such field'
    - '{} => !decode u: the field is missing, and has no default'
- name: Protobuf rendered as JSON
  marker: $schema
  versions: ['PROTOBUF message E { int64 order_id = 1; bytes b = 2; }']
  events:
    - '{"orderId":"7","b":"YQ==", "$schema":"/e/1"} => 0x0807120161'
    - '{"x":1} => !decode not the JSON of E: (line 1:2): unknown field "x"'
- name: a rename out of a record does not account for the rest of it
  versions: ['AVRO E{to: A{zip: string, city: string}}', 'PROTOBUF message E { string zip = 1; }']
  rename: {to.zip: zip}
  problems: ['migrations.0: to.city of version 1 would be lost; rename it, read it in a set, or declare drop: [to.city]']
- name: nor between Avro versions
  versions: ['AVRO E{to: A{zip: string, city: string}}', 'AVRO E{zip: string}']
  rename: {to.zip: zip}
  problems: ['migrations.0: to.city of version 1 would be lost; rename it, read it in a set, or declare drop: [to.city]']
