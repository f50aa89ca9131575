# What expressions see, and how their results fill fields; where and rules.
- name: nullable fields
  not: [JSON] # where a null is present
  versions: ['E{s: string?, l: [int]?, r: R{x: int}?}', 'E{a: string?, b: int, c: boolean, d: string = "unset", e: int}']
  set:
    a: "event.s == '' ? null : event.s"
    b: 'event.l == null ? -1 : size(event.l)'
    c: has(event.s) && event.r != null
    d: event.?s
    e: event.?r.x.orValue(-1)
  events:
    - '{} => {"a":null,"b":-1,"c":false,"d":"unset","e":-1}'
    - '{"s":"","l":[1],"r":{"x":3}} => {"a":null,"b":1,"c":true,"d":"","e":3}'
- name: using a null names it
  versions: ['E{s: string?, r: R{x: int}?}', 'E{s: string, x: int}']
  set: {s: event.s.upperAscii(), x: event.r.x}
  events:
    - '{} => !upcast s: no such overload: upperAscii(null_type) (s is null) (version 1 to version 2)'
    - '{"s":"a"} => !upcast x: null has no field x (r is null) (version 1 to version 2)'
- name: enums are strings, and their default hides no slip
  versions: ['E{s: string, t: T(A, B)}', 'E{s: S(NEW, PAID = NEW), t: string}']
  set: {s: event.s.upperAscii(), t: event.t + '!'}
  events: ['{"s":"paid","t":"B"} => {"s":"PAID","t":"B!"}', '{"s":"lost"} => !upcast s: enum S has no symbol "LOST" (version 1 to version 2)']
- name: decimals are exact
  versions: ['E{p: decimal(20,2), q: int, d: double}', 'E{sum: decimal(22,2), third: decimal(20,2), cents: long, text: string, big: boolean, d: decimal(5,2)}']
  set:
    sum: event.q * event.p + 0.1
    third: (event.p / 3).round(2)
    cents: event.p * 100
    text: string(-event.p)
    big: "10 < event.p && event.p != 0 && 0.1 != event.p && event.p >= decimal('10.01')"
    d: event.d
  events:
    - '{"p":90071992547409.93,"q":3,"d":19.99} => {"sum":270215977642229.89,"third":30023997515803.31,"cents":9007199254740993,"text":"-90071992547409.93","big":true,"d":19.99}'
    - '{"p":0.5} => {"sum":0.10,"third":0.17,"cents":50,"text":"-0.50","big":false,"d":0.00}'
    - '{"d":0.125} => !upcast d: 0.125 has more decimal places than decimal(5,2) holds (version 1 to version 2)'
- name: a decimal is found among numbers, and they among decimals
  versions: ['E{p: decimal(9,2), l: [decimal(9,2)]}', 'E{found: [boolean]}']
  set: {found: "[event.p in [1.5], event.p in [2], dyn(event.p) in [1.5, 'a'], 2 in event.l, 1.5 in dyn(event.l), dyn('a') in dyn({'a': 1})]"}
  events:
    - '{"p":1.50,"l":[2.00]} => {"found":[true,false,true,true,false,true]}'
    - '{"p":2.00,"l":[1.50]} => {"found":[false,true,false,false,true,true]}'
- name: a search that could find nothing is refused
  versions: ['E{n: int}', 'E{found: boolean}']
  set: {found: "event.n in ['1']"}
  problems: ['migrations.0.set.found: compares int with string, which are never equal; convert one side']
- name: floats are read as they print only where that is asked for
  not: [JSON] # which has no floats
  versions: ['E{f: float, m: map<float>}', 'E{is: [boolean]}']
  set: {is: "[event.m.a == 0.1, asPrinted(event.f == 0.1 && event.m.a == 0.1), event.f == 0.1, event.m.a == 0.1]"}
  events: ['{"f":0.1,"m":{"a":0.1}} => {"is":[false,true,false,false]}']
- name: a decimal never spills out of its fixed field
  versions: ['E{p: string, after: string}', 'E{p: F#2:decimal(4,2), after: string}']
  set: {p: decimal(event.p)}
  events:
    - '{"p":"1.28","after":"x"} => {"p":1.28,"after":"x"}'
    - '{"p":"1234.56"} => !upcast p: 1234.56 does not fit decimal(4,2) (version 1 to version 2)'
    - '{"p":"1/3"} => !upcast p: "1/3" is not a decimal number (version 1 to version 2)'
- name: floats are rounded only on request
  versions: ['E{a: double, b: double}', 'E{a: float, b: float}']
  set: {a: event.a, b: float(event.b)}
  events:
    - '{"a":0.1,"b":0.123456789012} => {"a":0.1,"b":0.12345679}'
    - '{"a":0.123456789012} => !upcast a: 0.123456789012 would lose digits as a float; round it with float(...) (version 1 to version 2)'
    - '{"b":1e300} => !upcast b: 1e+300 is beyond the range of a float (version 1 to version 2)'
- name: times
  versions:
    - 'E{ms: long, iso: string, at: timestamp-micros, day: date, t: time-millis}'
    - 'E{ms: timestamp-micros, iso: timestamp-millis, at: long, day: date, full: local-timestamp-millis, t: time-micros}'
  set:
    ms: timestampMillis(event.ms)
    iso: event.iso
    at: event.at.unixMillis()
    day: event.day + duration('24h')
    full: event.day + event.t
    t: event.t + duration('1us')
  events:
    - '{"ms":1500,"iso":"2026-12-01T15:05:00+01:00","at":-1,"day":"2026-12-31","t":"01:00:00"} => {"ms":"1970-01-01T00:00:01.5Z","iso":"2026-12-01T14:05:00Z","at":-1,"day":"2027-01-01","full":"2026-12-31T01:00:00","t":"01:00:00.000001"}'
    - '{"iso":"2026-12-01T14:05:00.0001Z"} => !upcast iso: timestamp-millis cannot hold 2026-12-01T14:05:00.0001Z exactly (version 1 to version 2)'
    - '{"iso":"soon"} => !upcast iso: "soon" is not a timestamp-millis such as 2026-12-01T14:05:00Z (version 1 to version 2)'
    - '{"ms":9223372036854775807} => !upcast ms: 9223372036854775807 is outside the years 1 to 9999 (version 1 to version 2)'
- name: durations, UUIDs and fixed bytes
  versions: ['E{d: D#12:duration, u: U#16:uuid, b: bytes}', 'E{d: D#12:duration, u: string, b: F#2}']
  set: {d: "{'days': event.d.days + 30 * event.d.months}", u: "event.u.substring(0, 8)", b: event.b}
  events:
    - '{"d":{"months":1,"days":2},"u":"123e4567-e89b-12d3-a456-426614174000","b":"ab"} => {"d":{"months":0,"days":32,"millis":0},"u":"123e4567","b":"ab"}'
    - '{"b":"abc"} => !upcast b: 3 bytes cannot fill fixed(2) (version 1 to version 2)'
- name: maps iterate in the order of their keys
  versions: ['E{m: map<int>, r: R{z: int, a: decimal(3,1)}}', 'E{keys: string, own: [string], m: map<long>, json: string}']
  set:
    keys: event.m.map(k, k).join('')
    own: "{'z': 1, 'q': 2, 'b': 3, 'a': 4, 'm': 5}.filter(k, true)"
    m: event.m.transformMap(k, v, v * 2)
    json: "json.encode([event.r, event.m])"
  events:
    - '{"m":{"e":5,"d":4,"c":3,"b":2,"a":1}} => {"keys":"abcde","own":["a","b","m","q","z"],"m":{"a":2,"b":4,"c":6,"d":8,"e":10},"json":"[{\"a\":\"0.0\",\"z\":0},{\"a\":1,\"b\":2,\"c\":3,\"d\":4,\"e\":5}]"}'
- name: maps fill records
  versions: ['E{l: [string]}', 'E{l: [I{name: string, n: int, tag: string = "t", note: string?}]}']
  set: {l: "event.l.map(s, {'name': s, 'n': size(s)})"}
  events: ['{"l":["ab"]} => {"l":[{"name":"ab","n":2,"tag":"t","note":null}]}']
- name: lists of the event work with the list functions
  versions: ['E{l: [int]}', 'E{l: [int], same: boolean}']
  set: {l: "(event.l + [event.l[0]] + event.l.reverse()).distinct().sort()", same: "event.l == [3, 1] && [3, 1] == event.l && 3 in event.l"}
  events: ['{"l":[3,1]} => {"l":[1,3],"same":true}', '{} => !upcast l: index out of bounds: 0 (version 1 to version 2)']
- name: unions of several types
  versions: ['E{p: A{x: int}|B{y: string}|long}', 'E{kind: string, v: int|string|long}']
  set: {kind: typeName(event.p), v: "type(event.p) == int ? event.p : has(event.p.x) ? event.p.x : event.p.y"}
  events: ['{"p":{"x":1}} => {"kind":"A","v":1}', '{"p":{"y":"s"}} => {"kind":"B","v":"s"}', '{"p":4294967296} => {"kind":"int","v":4294967296}']
- name: the Kafka record
  not: [PROTOBUF] # which is written here without packages
  versions: ['shop.E{}', 'shop.E{all: string, at: timestamp-millis, none: string?}']
  set:
    all: "[record.key, record.headers['h'], record.topic, string(record.partition), string(record.offset), record.type, record.version].join(' ')"
    at: record.timestamp
    none: record.headers.none
  events: ['{} => {"all":"k1 last orders 1 42 shop.E 1","at":"2026-12-01T14:05:00Z","none":null}']
- name: names do not collide with the variables
  versions: ['event.order{order: int, a-b: int, in: int}']
  where: event.order + event.`a-b` + event.`in` == 6
  events: ['{"order":1,"a-b":2,"in":3} => {"order":1,"a-b":2,"in":3}']
- name: record.version compares with numbers and strings
  versions: ['E{}', 'E{}', 'E{}']
  where: "record.version == 2 && '2' == record.version && record.version in [2, '3'] && record.version > 1 && record.version < '10'"
  events: ['{} => filtered', 'v2 {} => {}', 'v3 {} => filtered', 'tombstone => passed']
- name: where sees the upcast event, and runs before the rules
  versions: ['E{a: int}', 'E{b: int}']
  rename: {a: b}
  where: record.partition == 1 && 6 / event.b > 1
  rules: [{name: small, check: event.b < 3}]
  events: ['{"a":2} => {"b":2}', '{"a":6} => filtered', '{"a":0} => !where division by zero', 'tombstone => passed']
- name: where rules a tombstone out from the record alone
  versions: ['E{x: int}']
  where: event.x > 0 && record.partition == 0
  events: ['tombstone => filtered']
- name: no look at the event rules a tombstone out
  versions: ['E{x: int?, l: [int]}']
  where: "has(event.x) && event.?x.hasValue() && event != null && event.l.exists(i, false) && record.type == 'E'"
  events: ['tombstone => passed']
- name: without schemas where sees the record
  where: "record.key == 'k1' && record.headers.h == 'first'"
  events: ['{} => filtered', 'tombstone => filtered']
- name: without schemas bodies pass
  where: record.offset == 42
  events: ['{} => passed']
- name: rules
  versions: ['E{total: double, note: string?, to: A{a: int, b: int}}']
  rules:
    - {name: cheap, check: event.total < 100, severity: warn}
    - {name: noted, check: size(event.note) > 1, severity: warn}
    - {name: positive, check: event.total >= 0 && event.total != 13}
    - {name: ratio, check: 1 / (event.to.a - event.to.b + 1) < 5, severity: reject}
  events:
    - '{"total":100,"to":{}} => {"total":100,"note":null,"to":{"a":0,"b":0}} +cheap +noted'
    - '{"total":13} => !rule:positive total: not true: event.total >= 0 && event.total != 13'
    - '{"to":{"b":1}} => !rule:ratio to: the check ended in an error: division by zero'
    - 'tombstone => passed'
- name: fields read the same in every position of an expression
  versions: ['E{a: R{k: string, n: int, m: map<int>}, b: R?}', 'E{a: R{k: string, n: int, m: map<int>}, b: R?, l: [int]}']
  set:
    l: >-
      [event.a.n, (event.b == null ? event.a : event.b).n, event.a.m[event.a.k], event.a.?m.x.orValue(0),
       [event.a].map(event, event.n)[0], cel.bind(r, event.a, r.n + 1), event.b.n]
  events:
    - '{"a":{"k":"x","n":1,"m":{"x":2}},"b":{"n":3}} => {"a":{"k":"x","n":1,"m":{"x":2}},"b":{"k":"","n":3,"m":{}},"l":[1,3,2,2,1,2,3]}'
    - '{"a":{"k":"x","m":{"x":2}}} => !upcast l: null has no field n (b is null) (version 1 to version 2)'
- name: decimals turn into other types on request
  versions: ['E{p: big-decimal}', 'E{whole: long, near: double, part: string, inverse: decimal(9,4)}']
  set: {whole: int(event.p - 3), near: double(event.p), part: string(event.p / 3), inverse: 1 / event.p}
  events:
    - '{"p":0.5} => {"whole":-2,"near":0.5,"part":"1/6","inverse":2.0000}'
    - '{"p":3} => !upcast inverse: 1/3 has more decimal places than decimal(9,4) holds (version 1 to version 2)'
    - '{"p":0} => !upcast inverse: division by zero (version 1 to version 2)'
    - '{"p":1e30} => !upcast whole: integer overflow (version 1 to version 2)'
- name: records compare by their fields
  not: [JSON, PROTOBUF] # one has no infinity, and in the other any record may be absent
  versions: ['E{a: R{f: double}, b: R?}']
  where: event.a == event.b && has(record.key) && record.?key.hasValue()
  events:
    - '{"a":{"f":"-Infinity"},"b":{"f":"-Infinity"}} => {"a":{"f":"-Infinity"},"b":{"f":"-Infinity"}}'
    - '{"a":{"f":1e-9},"b":{"f":1e-9}} => {"a":{"f":1e-09},"b":{"f":1e-09}}'
    - '{"a":{"f":1},"b":{"f":2}} => filtered'
    - '{"b":null} => filtered'
- name: a decimal is equal from either side
  versions: ['E{n: long?, p: decimal(4,1), u: decimal(4,1)|string}', 'E{l: [boolean]}']
  set: {l: '[event.n == event.p, event.n != event.p, 1.5 == event.u, event.u == 1.5]'}
  events: ['{"p":2,"u":1.5} => {"l":[false,true,true,true]}', '{"n":2,"p":2,"u":"x"} => {"l":[true,false,false,false]}']
- name: a map is not remembered from the record before
  versions: ['E{m: map<int>}']
  where: event.m.k == 1
  events: ['{"m":{"k":1}} => {"m":{"k":1}}', '{"m":{"k":2}} => filtered']
