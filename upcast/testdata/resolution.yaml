# Steps that need no declaration. shape_test.go explains the notation of types,
# and cases_test.go that of events.
- name: added fields take their defaults
  versions:
    - 'E{a: int}'
    - 'E{n: string? = null, a: int, big: long = 9007199254740993, raw: bytes = "\u00ff", late: string? = "x", m: map<int> = {"z":1,"a":2}, r: R{p: int = 7, q: string} = {"q":"s"}, f: double = "NaN"}'
  events:
    - '{"a":1} => {"n":null,"a":1,"big":9007199254740993,"raw":"ÿ","late":"x","m":{"a":2,"z":1},"r":{"p":7,"q":"s"},"f":"NaN"}'
- name: fields match by name and alias, whatever the namespace and the order
  unmixed: true # as aliases are Avro's, and numbers Protobuf's
  versions: ['a.E{x: int, y: string}', 'b.F{y: string, z~x: int}']
  events: ['{"x":1,"y":"s"} => {"y":"s","z":1}', 'v2 {"y":"t","z":2} => {"y":"t","z":2}']
- name: promotions never lose digits
  versions: ['E{a: int, b: int, c: long, d: float, e: string, f: bytes}', 'E{a: long, b: float, c: double, d: double, e: bytes, f: string}']
  events:
    - '{"a":-5,"b":16777216,"c":9007199254740992,"d":0.5,"e":"é","f":"ok"} => {"a":-5,"b":16777216,"c":9007199254740992,"d":0.5,"e":"Ã©","f":"ok"}'
    - '{"b":16777217} => !upcast b: 16777217 would lose digits as a float (version 1 to version 2)'
    - '{"c":9223372036854775807} => !upcast c: 9223372036854775807 would lose digits as a double (version 1 to version 2)'
    - '{"f":"\u00ff"} => !upcast f: the bytes are not valid UTF-8, so they cannot fill a string (version 1 to version 2)'
- name: an unknown symbol takes the default of the enum
  not: [JSON] # whose enums are strings
  versions: ['E{s: S(NEW, PAID, VOID)}', 'E{s: S(UNKNOWN, PAID, NEW = UNKNOWN)}']
  events: ['{"s":"VOID"} => {"s":"UNKNOWN"}', '{"s":"NEW"} => {"s":"NEW"}']
- name: the default of the field is not for unknown symbols
  not: [JSON] # whose enums are left to validation
  versions: ['E{s: S(NEW, PAID, VOID)}', 'E{s: S(PAID, NEW) = "NEW"}']
  events: ['{"s":"NEW"} => {"s":"NEW"}', '{"s":"VOID"} => !upcast s: enum S has no symbol "VOID" (version 1 to version 2)']
- name: unions widen, narrow and reorder
  versions: ['E{a: string, b: string?, c: int|string|boolean}', 'E{a: string?, b: string, c: string|long}']
  events:
    - '{"a":"x","b":"y","c":3} => {"a":"x","b":"y","c":3}'
    - '{"b":null} => !upcast b: null cannot fill string (version 1 to version 2)'
    - '{"b":"","c":true} => !upcast c: boolean cannot fill [string, long] (version 1 to version 2)'
- name: an exact branch beats a promotion
  versions: ['E{n: int}', 'E{n: float|int}']
  events: ['{"n":16777217} => {"n":16777217}']
- name: records in a union go by name, and then by structure
  versions: ['E{p: A{x: int}|B{y: int}|C{z: int}}', 'E{p: n.B{y: int, b: int = 2}|D{z: int, d: int = 4}|A{x: long}}']
  events: ['{"p":{"x":1}} => {"p":{"x":1}}', '{"p":{"y":1}} => {"p":{"y":1,"b":2}}', '{"p":{"z":1}} => {"p":{"z":1,"d":4}}']
- name: a removed branch does not pass as its lookalike
  versions: ['E{p: Opened{id: int}|Closed{id: int, why: string}}', 'E{p: Opened{id: int, why: string = ""}?}']
  events: ['{"p":{"id":1,"why":"x"}} => !upcast p: record Closed cannot fill [null, record Opened] (version 1 to version 2)']
- name: arrays and maps migrate their items and keep their order
  versions: ['E{l: [[int?]], m: map<I{a: int}>}', 'E{l: [[long]], m: map<I{a: float}>}']
  events:
    - '{"l":[[1],[],[2,3]],"m":{"k":{"a":1}}} => {"l":[[1],[],[2,3]],"m":{"k":{"a":1}}}'
    - '{"l":[[1],[2,null]]} => !upcast l[1][1]: null cannot fill long (version 1 to version 2)'
    - '{"m":{"k":{"a":16777217}}} => !upcast m["k"].a: 16777217 would lose digits as a float (version 1 to version 2)'
- name: recursive types
  versions: ['N{v: int, next: N?, kids: [N]}', 'N{kids: [N], v: long, next: N?, tag: string = "t"}']
  events:
    - '{"v":1,"next":{"v":2},"kids":[{"v":3}]} => {"kids":[{"kids":[],"v":3,"next":null,"tag":"t"}],"v":1,"next":{"kids":[],"v":2,"next":null,"tag":"t"},"tag":"t"}'
- name: units of time convert exactly
  versions:
    - 'E{a: timestamp-millis, b: timestamp-micros, c: time-millis, d: local-timestamp-millis}'
    - 'E{a: timestamp-nanos, b: timestamp-millis, c: time-micros, d: local-timestamp-micros}'
  events:
    - '{"a":"2026-12-01T14:05:00.123Z","b":-1000,"c":"14:05:00.5","d":1} => {"a":"2026-12-01T14:05:00.123Z","b":"1969-12-31T23:59:59.999Z","c":"14:05:00.5","d":"1970-01-01T00:00:00.001"}'
    - '{"b":-1} => !upcast b: -1, in units of 1µs, is finer than timestamp-millis holds (version 1 to version 2)'
    - '{"a":"9999-01-01T00:00:00Z"} => !upcast a: 253370764800000, in units of 1ms, is beyond the range of timestamp-nanos (version 1 to version 2)'
- name: decimals convert exactly
  versions: ['E{a: decimal(9,2), b: decimal(9,3), c: decimal(20,0), d: big-decimal}', 'E{a: F#8:decimal(12,4), b: decimal(4,2), c: big-decimal, d: decimal(6,2)}']
  events:
    - '{"a":-1.28,"b":1.28,"c":9223372036854775808,"d":12.5} => {"a":-1.2800,"b":1.28,"c":9223372036854775808,"d":12.50}'
    - '{"b":1.285} => !upcast b: 1.285 has more decimal places than decimal(4,2) holds (version 1 to version 2)'
    - '{"b":100} => !upcast b: 100.000 does not fit decimal(4,2) (version 1 to version 2)'
- name: UUIDs change form, and are validated
  versions: ['E{a: uuid, b: U#16:uuid, c: string}', 'E{a: U#16:uuid, b: string, c: uuid}']
  events:
    - '{"a":"123E4567-E89B-12D3-A456-426614174000","c":"123e4567-e89b-12d3-a456-426614174000"} => {"a":"123e4567-e89b-12d3-a456-426614174000","b":"00000000-0000-0000-0000-000000000000","c":"123e4567-e89b-12d3-a456-426614174000"}'
    - '{"a":"x"} => !upcast a: "x" is not a UUID (version 1 to version 2)'
    - '{"c":"n/a"} => !schema c: "n/a" is not a UUID'
- name: an event already at the target is validated
  versions: ['E{t: [time-millis]}']
  events: ['{"t":[0,86400000]} => !schema t[1]: 86400000 is not a time of day in time-millis']
- name: events that are not records
  not: [JSON] # whose strings do not say how they hold bytes
  versions: ['string', 'bytes', 'bytes?']
  events: ['"hi" => "hi"', 'v2 "" => ""', 'v3 null => null']
- name: changes of meaning are refused
  versions:
    - 'E{a: long, b: timestamp-millis, c: date, d: bytes, e: long, f: string, g: F#2, h: string?, i: S(A)}'
    - 'E{a: timestamp-millis, b: local-timestamp-millis, c: timestamp-millis, d: decimal(4,2), e: int, f: S(A), g: F#3, h: int?, i: T(B)}'
  blocked: |
    version 1 cannot reach version 2: declare a migration from 1 to 2:
      a is long in version 1 and timestamp-millis in version 2, which does not follow by itself; say how with set: {a: ...}
      b is timestamp-millis in version 1 and local-timestamp-millis in version 2, which does not follow by itself; say how with set: {b: ...}
      c is date in version 1 and timestamp-millis in version 2, which does not follow by itself; say how with set: {c: ...}
      d is bytes in version 1 and decimal(4,2) in version 2, which does not follow by itself; say how with set: {d: ...}
      e is long in version 1 and int in version 2, which does not follow by itself; say how with set: {e: ...}
      f is string in version 1 and enum S in version 2, which does not follow by itself; say how with set: {f: ...}
      g is fixed(2) in version 1 and fixed(3) in version 2, which does not follow by itself; say how with set: {g: ...}
      h is string in version 1 and [null, int] in version 2, which does not follow by itself; say how with set: {h: ...}
      i is enum S in version 1 and enum T in version 2, which does not follow by itself; say how with set: {i: ...}
- name: a rename cannot pass as a loss and a default
  versions: ['E{cust: string}', 'E{customer: string = ""}']
  blocked: |
    version 1 cannot reach version 2: declare a migration from 1 to 2:
      cust of version 1 would be lost; declare rename: {cust: customer}, or declare drop: [cust]
  events:
    - 'v2 {} => {"customer":""}'
    - '{} => !upcast version 1 cannot reach version 2: declare a migration from 1 to 2: cust of version 1 would be lost; declare rename: {cust: customer}, or declare drop: [cust]'
- name: a bad default matters only when it is needed
  not: [JSON, PROTOBUF] # where the field may be there undeclared, or has its zero
  versions: ['E{}', 'E{a: string = null}']
  blocked: |
    version 1 cannot reach version 2: declare a migration from 1 to 2:
      a in version 2 has no source, and its default, null, is not a valid string; declare set: {a: ...}, or rename an old field to it
  events: ['v2 {"a":"x"} => {"a":"x"}']
- name: namespaces tell apart the branches that have one short name
  versions: ['E{p: old.a.V{x: int}|old.b.V{y: int}}', 'E{p: new.a.V{y: int = 0, x: int = 0}|new.b.V{y: int}}']
  events: ['{"p":{"x":1}} => {"p":{"y":0,"x":1}}', '{"p":{"y":2}} => {"p":{"y":2}}']
- name: a removed branch does not pass as one of another namespace
  not: [PROTOBUF] # which is written here without packages
  versions: ['E{p: a.V{x: int}|b.V{x: int, y: int}}', 'E{p: a.V{x: int, y: int = 0}?}']
  events: ['{"p":{"x":1,"y":2}} => !upcast p: record V cannot fill [null, record V] (version 1 to version 2)']
- name: a default that breaks its logical type is found before any record
  versions: ['E{}', 'E{id: uuid = ""}']
  blocked: |
    version 1 cannot reach version 2: declare a migration from 1 to 2:
      id in version 2 has no source, and its default, "", is not a valid uuid; declare set: {id: ...}, or rename an old field to it
- name: an alias for a name that is still in use is not guessed at
  not: [PROTOBUF] # which has no aliases
  versions: ['E{name: string}', 'E{full~name: string = "", name: string = ""}']
  blocked: |
    version 1 cannot reach version 2: declare a migration from 1 to 2:
      name of version 1 could fill name or, by its alias, full; declare rename: {name: full}, or set: {full: ...}
