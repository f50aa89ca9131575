# What is Protobuf's own. payloads_test.go explains the notation.
- name: fields match by number, and are written in that order
  versions:
    - 'PROTOBUF message A { string name = 2; int32 n = 1; repeated sint32 l = 3 [packed = false]; fixed32 u = 4; }'
    - 'PROTOBUF message B { string title = 2; sint64 n = 1; repeated int64 l = 3; uint64 u = 4; string added = 5; }'
  events:
    - '{"name":"x","n":-1,"l":[1,2],"u":4294967295} => 0x08011201781a02010220ffffffff0f'
    - '0x1802_1a020406_1808 => {"title":"","n":0,"l":[1,2,3,4],"u":0,"added":""}'
    - '0x => 0x'
- name: a number that changes needs a declaration
  versions: ['PROTOBUF message A { string a = 1; string s = 3; }', 'PROTOBUF message A { string a = 2; double s = 3; }']
  blocked: |
    version 1 cannot reach version 2: declare a migration from 1 to 2:
      s is string in version 1 and double in version 2, which does not follow by itself; say how with set: {s: ...}
      a of version 1 would be lost; rename it, read it in a set, or declare drop: [a]
- name: unknown fields are kept
  versions: ['PROTOBUF message A { int32 n = 1; }', 'PROTOBUF message A { int64 n = 1; string s = 9; }']
  drop: ['8']
  events:
    - '0x3805_0801_3a0161_4001_0a0162 => !upcast 1: the old version does not declare the field, and the new one fills it from elsewhere; list it in drop (version 1 to version 2)'
    - '0x3805_0801_3a0161_4001_5308015_4 => 0x080138053a016153080154'
    - 'v2 0x3805_088100 => 0x3805088100'
- name: the scanner is strict
  versions: ['PROTOBUF syntax = "proto2"; message A { required int32 n = 1; optional string s = 2; repeated fixed32 l = 3; }']
  events:
    - '0x => !decode n: the field is required, and is missing'
    - '0x08_8080808010 => !decode n: the number is too wide for int'
    - '0x0801_1201ff => !decode s: the string is not valid UTF-8'
    - '0x0801_120561 => !decode s: field 2 at byte 2 is cut short or malformed'
    - '0x0801_1a03000000 => !decode l: the packed number at byte 4 is cut short or malformed'
    - '0x0801_00 => !decode byte 2 does not start a field; the payload may have another schema'
- name: occurrences merge, and the last of a oneof or a key wins
  versions: ['PROTOBUF message A { I i = 1; oneof o { int32 x = 2; string y = 3; } map<int32, I> m = 4; } message I { int32 a = 1; repeated int32 l = 2; }']
  repairs: [{name: touch, version: '1', when: 5 in event.m, set: {x: 'event.m[5].a'}}]
  events:
    - '0x0a0408011001_1007_0a021002_1a00 => {"i":{"a":1,"l":[1,2]},"y":"","m":{}}'
    - '0x2206080512020801_22020806_2206080512020809 => {"x":9,"m":{"5":{"a":9,"l":[]},"6":{"a":0,"l":[]}}}'
    - '0x22020805_1a00 => !schema y: x is set too, and oneof o holds only one of them'
- name: presence, defaults and groups
  versions:
    - 'PROTOBUF syntax = "proto2"; message A { optional int32 n = 1 [default = 5]; optional string s = 2; repeated group G = 3 { optional int32 v = 1; } }'
    - 'PROTOBUF syntax = "proto2"; message A { optional int32 n = 1; optional string t = 4; required int32 twice = 5; required bool had = 6; repeated group G = 3 { optional int64 v = 1; } }'
  set: {t: event.s, twice: event.n * 2, had: has(event.n)}
  events:
    - '0x1b08011c => 0x1b08011c280a3000'
    - '{"n":0,"s":""} => {"n":0,"t":"","twice":0,"had":true,"g":[]}'
- name: a required field needs a source
  versions: ['PROTOBUF message A {}', 'PROTOBUF syntax = "proto2"; message A { required int32 n = 1; }']
  blocked: |
    version 1 cannot reach version 2: declare a migration from 1 to 2:
      n in version 2 has no source and no default; declare set: {n: ...}, or rename an old field to it
- name: enums are open
  versions:
    - 'PROTOBUF message A { S s = 1; } enum S { NONE = 0; PAYED = 1; VOID = 2; MOVED = 3; }'
    - 'PROTOBUF message A { S s = 1; string text = 2; } enum S { NONE = 0; PAID = 1; MOVED = 4; LATE = 5; }'
  set: {text: event.s}
  events:
    - '0x0801 => {"s":"PAID","text":"PAYED"}'
    - '0x0803 => {"s":"MOVED","text":"MOVED"}'
    - '0x0805 => {"s":"LATE","text":"5"}'
    - '0x08ffffffffffffffffff01 => 0x08ffffffffffffffffff0112022d31'
    - '0x0802 => !upcast s: enum S has no symbol "VOID" (version 1 to version 2)'
- name: integers change width and sign exactly
  versions: ['PROTOBUF message A { uint64 a = 1; int32 b = 2; uint64 c = 3; }', 'PROTOBUF message A { int64 a = 1; uint32 b = 2; fixed64 c = 3; }']
  set: {c: event.c + 1u}
  events:
    - '{"a":"9223372036854775807","b":7,"c":"18446744073709551614"} => {"a":9223372036854775807,"b":7,"c":18446744073709551615}'
    - '{"a":"9223372036854775808"} => !upcast a: 9223372036854775808 does not fit long (version 1 to version 2)'
    - '{"b":-1} => !upcast b: -1 does not fit uint32 (version 1 to version 2)'
- name: timestamps, durations and wrappers
  versions:
    - &known >-
      PROTOBUF import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/wrappers.proto";
      message A { google.protobuf.Timestamp at = 1; google.protobuf.Duration d = 2; google.protobuf.StringValue s = 3; google.protobuf.Int32Value n = 4; }
    - *known
  set: {at: event.at + event.d, d: "event.d - duration('2s')", s: "event.s == null ? 'none' : event.s + '!'", n: event.n}
  tests: [{given: {at: '2026-12-01T14:05:00Z', d: 1s, n: 0}, want: {at: '2026-12-01T14:05:01Z', d: -1s, s: none, n: 0}}]
  events:
    - '{"at":"1969-12-31T23:59:58Z","d":"0.5s","s":""} => {"at":"1969-12-31T23:59:58.5Z","d":"-1.5s","s":"!"}'
    - '{"d":"1s"} => !upcast at: no such overload: _+_ (at is absent) (version 1 to version 2)'
- name: imports, the built-in files and custom options
  references: {shop/id.proto: 'syntax = "proto3"; package shop; import "google/type/money.proto"; message Id { google.type.Money m = 1; }'}
  versions:
    - >-
      PROTOBUF import "shop/id.proto"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
      import "google/type/calendar_period.proto"; import "google/type/color.proto"; import "google/type/date.proto";
      import "google/type/datetime.proto"; import "google/type/dayofweek.proto"; import "google/type/decimal.proto";
      import "google/type/expr.proto"; import "google/type/fraction.proto"; import "google/type/interval.proto";
      import "google/type/latlng.proto"; import "google/type/localized_text.proto"; import "google/type/month.proto";
      import "google/type/phone_number.proto"; import "google/type/postal_address.proto"; import "google/type/quaternion.proto";
      import "google/type/timeofday.proto";
      message A { shop.Id id = 1; confluent.type.Decimal d = 2 [(confluent.field_meta) = {tags: ["PII"]}]; google.type.Month month = 3; }
  events: ['0x0a090a070a034555521005_12051802_0a0107_180c => {"id":{"m":{"currency_code":"EUR","units":5,"nanos":0}},"d":{"value":"\u0007","precision":0,"scale":2},"month":"DECEMBER"}']
- name: Confluent's variant is built in
  versions: ['PROTOBUF import "confluent/type/variant.proto"; message A { confluent.type.Variant v = 1; }']
  events: ['0x0a06_0a0161_120162 => {"v":{"metadata":"a","value":"b"}}']
- name: a missing import is named
  versions: ['PROTOBUF import "a.proto"; message A {}']
  problems: ['versions.1: version 1 cannot be read: its schema is not valid Protobuf: line 1:27: it imports a.proto, which is not among its references; add it to them']
- name: editions
  versions: ['PROTOBUF edition = "2023"; message A { int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT]; }']
  events: ['0x => {"b":0}']
- name: a field that gains presence is absent where it was not written
  versions: ['PROTOBUF message A { int32 a = 1; string b = 2; }', 'PROTOBUF message A { oneof o { int32 a = 1; string b = 2; } }']
  events: ['0x => {}', '0x120161 => {"b":"a"}', '0x0801_120161 => !schema b: a is set too, and oneof o holds only one of them']
