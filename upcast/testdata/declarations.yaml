# rename, set, drop and within; chains and repairs.
- name: rename, set and drop
  versions: ['O{cust: string, total: double, ship: A{zip: string, city: string}, fax: string?, legacy_a: int, legacy_b: int}', 'O{customer_id: string, cents: long, ship: A{city: string, postcode: string}, legacy_b: int}']
  rename: {cust: customer_id, ship.zip: ship.postcode}
  set: {cents: int(math.round(event.total * 100.0))}
  drop: [fax, 'legacy_*']
  tests: [{given: {cust: c1, total: 19.99, ship: {}}, want: {customer_id: c1, cents: 1999, ship: {postcode: ''}}}]
  events:
    - '{"cust":"c","total":19.99,"ship":{"zip":"1","city":"X"},"legacy_b":2} => {"customer_id":"c","cents":1999,"ship":{"city":"X","postcode":"1"},"legacy_b":2}'
    - '{"total":1e300} => !upcast cents: integer overflow (version 1 to version 2)'
- name: two fields swap
  versions: ['E{a: int, b: int}', 'E{a: int, b: int}']
  rename: {a: b, b: a}
  events: ['{"a":1,"b":2} => {"a":2,"b":1}']
- name: a dropped or renamed field is no source for its namesake
  versions: ['E{a: int, b: string}', 'E{a: int = 7, b: int = 8, c: int}']
  rename: {a: c}
  drop: [b]
  events: ['{"a":1} => {"a":7,"b":8,"c":1}']
- name: fields move into a new record
  versions: ['E{street: string, zip: string}', 'E{to: A{street: string, geo: G{zip: string}, land: string, note: string = "-"}?}']
  rename: {street: to.street, zip: to.geo.zip}
  set: {to.land: "'NL'"}
  events: ['{"street":"s","zip":"z"} => {"to":{"street":"s","geo":{"zip":"z"},"land":"NL","note":"-"}}']
- name: fields move out of a nullable record
  not: [PROTOBUF] # where an absent string is empty
  versions: ['E{to: A{zip: string, city: string, fax: string}?}', 'E{zip: string?, city: string}']
  rename: {to.zip: zip, to.city: city}
  drop: [to.fax]
  events:
    - '{"to":{"zip":"z","city":"c"}} => {"zip":"z","city":"c"}'
    - '{"to":null} => !upcast city: null cannot fill string (version 1 to version 2)'
- name: a renamed record has a renamed field, and gains one from outside
  versions: ['E{ship: A{zip: string}?, land: string}', 'E{to: B{postcode: string, land: string, n: int}?}']
  rename: {ship: to, ship.zip: to.postcode, land: to.land}
  set: {to.n: size(event.ship.zip)}
  warnings: ['migrations.0.rename.land: land is lost where ship is null; to keep it there too, build what holds it with a set']
  events: ['{"ship":{"zip":"zz"},"land":"NL"} => {"to":{"postcode":"zz","land":"NL","n":2}}', '{"ship":null} => {"to":null}']
- name: a string becomes a record
  versions: ['E{name: string?}', 'E{name: N{first: string, last: string}?}']
  set: {name.first: "event.name.split(' ')[0]", name.last: "event.name.split(' ')[1]"}
  events: ['{"name":"a b"} => {"name":{"first":"a","last":"b"}}', '{"name":null} => {"name":null}']
- name: within a type, wherever it occurs
  versions: ['E{cur: string, one: I{sku: string, old: int}?, many: [I], by: map<I>}', 'E{one: I{code: string, cur: string}?, many: [I], by: map<I>}']
  within: {I: {set: {code: self.sku.upperAscii(), cur: event.cur}, drop: [old]}}
  events:
    - '{"cur":"EUR","many":[{"sku":"a"}],"by":{"k":{"sku":"b"}}} => {"one":null,"many":[{"code":"A","cur":"EUR"}],"by":{"k":{"code":"B","cur":"EUR"}}}'
- name: within a path leaves other uses of the type alone
  versions: ['E{a: [I{n: int}], b: [I], c: I}', 'E{a: [I{n: int}], b: [I], d: I}']
  rename: {c: d}
  within: {'a[]': {set: {n: self.n + 1}}, d: {set: {n: self.n * 10}}}
  events: ['{"a":[{"n":1}],"b":[{"n":1}],"c":{"n":2}} => {"a":[{"n":2}],"b":[{"n":1}],"d":{"n":20}}']
- name: within inside within
  versions: ['E{a: A{i: I{n: int}, k: int}, b: I}', 'E{a: A{i: I{n: int}, k: int}, b: I}']
  within: {A: {set: {k: self.i.n}, within: {I: {set: {n: self.n + 1}}}}}
  events: ['{"a":{"i":{"n":5}},"b":{"n":5}} => {"a":{"i":{"n":6},"k":5},"b":{"n":5}}']
- name: paths through arrays
  versions: ['E{l: [I{a: int, x: int}], k: int}', 'E{l: [I{b: int, k: int}]}']
  rename: {'l[].a': 'l[].b', k: 'l[].k'}
  drop: ['l[].x']
  warnings: ['migrations.0.rename.k: k is lost where l is empty; to keep it there too, build what holds it with a set']
  events: ['{"l":[{"a":1},{"a":2}],"k":9} => {"l":[{"b":1,"k":9},{"b":2,"k":9}]}']
- name: within a recursive type
  versions: ['N{v: int, next: N?}', 'N{w: int, ahead: int, next: N?}']
  within: {N: {rename: {v: w}, set: {ahead: 'self.next == null ? -1 : self.next.v'}}}
  events: ['{"v":1,"next":{"v":2,"next":{"v":3}}} => {"w":1,"ahead":2,"next":{"w":2,"ahead":3,"next":{"w":3,"ahead":-1,"next":null}}}']
- name: within a branch of a union at the top
  versions: ['A{x: int}|B{y: int}', 'A{x: int}|B{z: int}']
  within: {B: {rename: {y: z}}}
  events: ['{"x":1} => {"x":1}', '{"y":2} => {"z":2}']
- name: a dot stands for the whole value
  not: [JSON] # whose enums are strings, and have no name
  versions: ['E{tags: [string?], s: S(A, B)}', 'E{tags: [int?], s: S(X, Y)}']
  within: {'tags[]': {set: {.: size(self)}}, S: {set: {.: "self == 'A' ? 'X' : 'Y'"}}}
  events: ['{"tags":["ab",null],"s":"B"} => {"tags":[2,null],"s":"Y"}']
- name: a bare value becomes a record
  versions: ['string', 'K{id: long}']
  set: {id: int(event)}
  events: ['"12" => {"id":12}']
- name: records that an expression passes on are migrated
  versions: ['E{l: [I{n: int}]}', 'E{l: [I{m: long, d: int = 1}], first: I?}']
  set: {l: 'event.l.filter(i, i.n > 0)', first: 'event.l[?0]'}
  within: {I: {rename: {n: m}}}
  events: ['{"l":[{"n":0},{"n":2}]} => {"l":[{"m":2,"d":1}],"first":{"m":0,"d":1}}', '{} => {"l":[],"first":null}']
- name: a result that holds itself is cut short
  versions: ['E{n: N{k: N?}}', 'E{n: N{k: N?}}']
  within: {N: {set: {k: event.n}}}
  events: ["{\"n\":{}} => !upcast n.k.k.k.k.k.k.k.(4986 more).k.k.k.k.k.k.k.k: the expression's result goes on for ever, as it holds the record that it is part of (version 1 to version 2)"]
- name: a chain mixes declared and safe steps
  versions: ['E{a: int}', 'E{b: int}', 'E{b: long, c: int = 3}', 'E{d: long}']
  rename: {a: b}
  migrations: [{from: '3', to: '4', set: {d: event.b + event.c}}]
  events: ['{"a":1} => {"d":4}', 'v2 {"b":2} => {"d":5}', 'v3 {"b":2,"c":2} => {"d":4}', 'v9 {} => !decode version "9" is not known; add it under versions']
- name: every step of a chain checks its values
  not: [PROTOBUF] # where an absent number is zero
  versions: ['E{a: int?}', 'E{a: int}', 'E{a: int?}']
  events: ['{"a":null} => !upcast a: null cannot fill int (version 1 to version 2)']
- name: a dropped field that comes back draws a warning
  versions: ['E{a: int}', 'E{}', 'E{a: int = 0}']
  drop: [a, 'x_*']
  warnings:
    - 'migrations.0.drop.1: x_* matches no field that version 2 leaves behind; correct it or remove it'
    - 'migrations.0: a is dropped here and comes back in version 3 with its default; to keep its value, migrate from version 1 straight to version 3'
  events: ['{"a":5} => {"a":0}']
- name: a jump wins, even over a version that cannot be read
  versions: ['E{a: int}', 'E{a: Missing}', 'E{a: int = 0}']
  migrations: [{from: '1', to: '3'}]
  of: '2'
  blocked: 'version 2 cannot be read: its schema is not valid Avro: unknown type: Missing'
  events: ['{"a":5} => {"a":5}']
- name: a jump past the target is not taken
  versions: ['E{a: int}', 'E{a: long}', 'E{b: long}']
  to: '2'
  migrations: [{from: '1', to: '3', rename: {a: b}}]
  warnings: ['migrations.0: the migration is not used, as it leads past version 2; raise to, or lead it there']
  of: '3'
  blocked: 'version 3 cannot reach version 2: version 3 is newer; declare a migration down from it, or raise to'
  events: ['{"a":5} => {"a":5}']
- name: a migration leads down
  not: [JSON] # whose integers have no width
  versions: ['E{a: int}', 'E{a: long, b: int = 0}']
  to: '1'
  migrations: [{from: '2', to: '1', set: {a: event.a}, drop: [b]}]
  events: ['v2 {"a":5} => {"a":5}', 'v2 {"a":2147483648} => !upcast a: 2147483648 does not fit int (version 2 to version 1)']
- name: repairs run in order, once, on the version that was written
  versions: ['E{n: long}', 'E{n: long, junk_a: int = 0}']
  repairs:
    - {name: scale, version: '2', when: "record.timestamp < timestamp('2026-12-03T14:05:00Z') && event.n >= 100", set: {n: event.n / 100},
       tests: [{given: {n: 500}, want: {n: 5}}, {given: {n: 50}, want: {n: 50}}]}
    - {name: bump, version: '2', when: 10 / event.n == 2, set: {n: event.n + 1}, drop: ['junk_*']}
  events:
    - '{"n":500} => {"n":500,"junk_a":0}'
    - 'v2 {"n":500,"junk_a":1} => {"n":6,"junk_a":0} +scale +bump'
    - 'v2 {"n":500} repaired:scale => {"n":500,"junk_a":0}'
    - 'v2 {"n":0} => !upcast division by zero (when of repair bump)'
- name: a repair mends what the schema would reject
  versions: ['E{id: uuid}']
  repairs: [{name: trim, version: '1', set: {id: event.id.trim()}}]
  events: ['{"id":" 123e4567-e89b-12d3-a456-426614174000"} => {"id":"123e4567-e89b-12d3-a456-426614174000"} +trim']
- name: a set replaces its namesake, and an event goes into an envelope
  versions: ['E{cur: string, r: R{a: int}}', 'E{cur: string, r: R{a: int}}', 'V{data: E{cur: string, r: R{a: long}}, v: int}']
  set: {cur: "'EUR'", r: "{'a': 1}"}
  migrations: [{from: '2', to: '3', set: {data: event, v: int(record.version)}}]
  events: ['{"cur":"?"} => {"data":{"cur":"EUR","r":{"a":1}},"v":1}']
- name: records of a union that an expression passes on are migrated
  versions: ['E{p: A{x: int}|B{x: int}|C{x: int}}', 'E{q: B{y: int}|A{x: int}}']
  set: {q: event.p}
  within: {B: {rename: {x: y}}, A: {set: {x: self.x + 1}}}
  events: ['{"p":{"x":1}} => {"q":{"x":2}}']
- name: a set may read a map by key, count a list, or take every field of its items
  versions: ['E{m: map<string>, l: [I{a: int, b: int}], k: [I], by: map<I>}', 'E{region: string, n: int, k: [int], keys: [string]}']
  set: {region: event.m.region, n: size(event.l), k: 'event.k.map(i, i.a + i.b)', keys: 'event.by.map(k, k)'}
  events: ['{"m":{"region":"eu"},"l":[{}],"k":[{"a":1,"b":2}],"by":{"x":{}}} => {"region":"eu","n":1,"k":[3],"keys":["x"]}']
- name: a within reaches old records however an expression passes them on
  versions: ['E{i: I{s: string}, l: [I], u: A{i: I}|B{}}', 'E{i: I{s: string}, w: W{i: I, n: int}, l: [I], ws: [W], m: map<I?>, deep: I}']
  set:
    w: "cel.bind(n, 1, {'i': event.i, 'n': n})"
    l: "dyn(event.l) + [{'s': 'new'}]"
    ws: "event.l.map(i, {'i': i, 'n': 2}).reverse()"
    m: "{'a': event.i, 'b': null}"
    deep: event.u.i
  within: {I: {set: {s: self.s.upperAscii()}}}
  events:
    - '{"i":{"s":"a"},"l":[{"s":"b"}],"u":{"i":{"s":"c"}}} => {"i":{"s":"A"},"w":{"i":{"s":"A"},"n":1},"l":[{"s":"B"},{"s":"new"}],"ws":[{"i":{"s":"B"},"n":2}],"m":{"a":{"s":"A"},"b":null},"deep":{"s":"C"}}'
- name: a branch that an expression passes on does not pass as its lookalike
  versions: ['E{p: Opened{id: int}|Closed{id: int, why: int}}', 'E{q: Opened{id: int, why: int = 0}?, r: Ended{id: int, why: int}?}']
  set: {q: "event.p.id > 0 ? event.p : null", r: "typeName(event.p) == 'Closed' ? event.p : null"}
  events:
    - '{"p":{"id":1,"why":2}} => !upcast q: record Closed cannot fill record Opened (version 1 to version 2)'
    - '{"p":{"id":0,"why":2}} => {"q":null,"r":{"id":0,"why":2}}'
- name: the result for a dot may take any branch
  versions: ['E{l: [string?], a: string}', 'E{l: [string?], a: boolean|long}']
  within: {'l[]': {set: {.: "self == '' ? null : self"}}, a: {set: {.: int(self)}}}
  events: ['{"l":["","x",null],"a":"1"} => {"l":[null,"x",null],"a":1}']
