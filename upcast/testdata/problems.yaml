# Mistakes in a plan, each with the message that its author gets.
- name: versions that do not exist
  versions: ['E{}', 'E{}']
  to: '3'
  migrations: [{from: '0', to: '2'}, {from: '1'}]
  repairs: [{name: r, version: '7'}]
  problems:
    - 'to: there is no version "3"; use one of 1, 2'
    - 'repairs.0.version: there is no version "7"; use one of 1, 2'
    - 'migrations.0.from: there is no version "0"; use one of 1, 2'
    - 'migrations.1.to: a version is needed here; use one of 1, 2'
- name: a schema that is needed and cannot be read
  versions: ['E{a: int, a: int}', 'E{}']
  drop: [a]
  problems: ['versions.1: version 1 cannot be read: its schema is not valid Avro: duplicate field name "a"']
- name: migrations that conflict or go round
  versions: ['E{}', 'E{}', 'E{}']
  migrations: [{from: '1', to: '2'}, {from: '1', to: '3'}, {from: '2', to: '1'}, {from: '3', to: '3'}]
  problems:
    - 'migrations.1.from: another migration leads from version 1, to version 2; keep one of them'
    - 'migrations.3.to: the migration leads from version 3 to itself; make it a repair'
    - 'migrations.2.to: records would come back to version 2 for ever; lead this migration to version 3'
- name: fields without a source or a fate
  versions: ['E{cust: string, fax: string, to: A{zip: string, x: int}, geo: G{lat: int, lon: int}?}', 'E{customer: string, rank: int?, to: A{zip: string}, lat: int}']
  set: {lat: 'event.geo == null ? 0 : event.geo.lat'}
  problems:
    - 'migrations.0: customer in version 2 has no source and no default; did you mean rename: {cust: customer}?'
    - 'migrations.0: rank in version 2 has no source and no default; declare set: {rank: ...}, or rename an old field to it'
    - 'migrations.0: to.x of version 1 would be lost; rename it, read it in a set, or declare drop: [to.x]'
    - 'migrations.0: cust of version 1 would be lost; declare rename: {cust: customer}, or declare drop: [cust]'
    - 'migrations.0: fax of version 1 would be lost; rename it, read it in a set, or declare drop: [fax]'
    - 'migrations.0: geo.lon of version 1 would be lost; rename it, read it in a set, or declare drop: [geo.lon]'
- name: a read counts for its own path only
  versions: ['E{a: A{x: int}, b: A, l: [I{y: int}]}', 'E{a: A{}, b: A, l: [I{}], n: int}']
  set: {n: event.a.x + size(event.l)}
  problems:
    - 'migrations.0: b.x of version 1 would be lost; rename it, read it in a set, or declare drop: [b.x]'
    - 'migrations.0: l[].y of version 1 would be lost; rename it, read it in a set, or declare drop: [''l[].y'']'
- name: a record that is set from its parts loses one
  versions: ['E{r: R{a: int, b: int}, l: [I{a: int, b: int}]}', 'E{r: R{a: int}, l: [int]}']
  set: {r: "{'a': event.r.a}"}
  within: {I: {set: {.: self.a}}}
  problems:
    - 'migrations.0: l[].b of version 1 would be lost; rename it, read it in a set, or declare drop: [''l[].b'']'
    - 'migrations.0: r.b of version 1 would be lost; rename it, read it in a set, or declare drop: [r.b]'
- name: a rename displaces a field
  versions: ['E{a: int, b: int}', 'E{b: int}']
  rename: {a: b}
  problems: ['migrations.0: b of version 1 would be lost; rename it, read it in a set, or declare drop: [b]']
- name: a record passed on by an expression loses a field
  versions: ['E{l: [I{a: int, b: int}]}', 'E{l: [I{a: int, c: int}]}']
  set: {l: 'event.l.filter(i, i.a > 0)'}
  problems:
    - 'migrations.0: I.c in version 2 has no source and no default; declare within: {I: {set: {c: ...}}}'
    - 'migrations.0: I.b of version 1 would be lost; declare within: {I: {drop: [b]}}, or rename it there'
- name: paths that lead nowhere
  not: [JSON] # where a drop may name an undeclared field
  versions: ['E{total: int, items: [Item{sku: string}], u: A{x: int}|B{}}', 'E{total: int, items: [Item{sku: string}], u: A{x: int}|B{}}']
  rename: {totl: cents}
  set: {items.sku: "''", 'items[0]': '1', total.x: '1', u.x: '1'}
  drop: ['items[].skew', 'a..b']
  within: {Itme: {}, 'item[]': {}}
  problems:
    - 'migrations.0.set.items[0]: "items[0]" is not a path; write one like total, shipping.zip or items[].sku'
    - 'migrations.0.drop.1: "a..b" is not a path; write one like total, shipping.zip or items[].sku'
    - 'migrations.0.rename.totl: version 1 has no field "totl"; did you mean "total"?'
    - 'migrations.0.rename.totl: version 2 has no field "cents"; use one of total, items, u'
    - 'migrations.0.set.items.sku: items in version 2 is array<record Item>; did you mean "items[].sku"?'
    - 'migrations.0.set.total.x: total in version 2 is int, which has no x inside it'
    - 'migrations.0.set.u.x: u in version 2 is the union [record A, record B]; reach into a branch with within and the name of its type'
    - 'migrations.0.drop.0: items[] in version 1 has no field "skew"; use one of sku'
    - 'migrations.0.within.Itme: version 1 has no type or field "Itme"; did you mean "Item"?'
    - 'migrations.0.within.item[]: version 2 has no field "item"; did you mean "items"?'
- name: renames that cannot be
  versions: ['E{a: int, b: int, l: [I{x: int}]}', 'E{c: int, x: int}']
  rename: {a: c, b: c, 'l[].x': x}
  problems:
    - 'migrations.0.rename.b: a is also renamed to c; a field has one source, so combine them with set'
    - 'migrations.0.rename.l[].x: l[].x stands for many values, and x for one; use set with an expression over the list or map'
- name: declarations without effect
  versions: ['E{r: R{x: int}}', 'E{r: R{x: int}}']
  set: {r: "{'x': 1}", r.x: '2'}
  problems: ['migrations.0.set.r.x: this has no effect, as its field or one that holds it is set, dropped or new; remove it, or make it part of a set']
- name: expressions that do not check
  not: [JSON] # whose enums are strings
  versions: ['E{total: double, s: S(NEW, PAID)}', 'E{total: double, s: S(NEW, PAID), a: int, b: int, c: int, d: int, e: int, f: string, g: boolean, h: boolean, i: int, j: int, k: int}']
  set:
    a: event.totl
    b: total
    c: event.total * 100
    d: self.total
    e: 1 +
    f: EUR
    g: event.s == 'PAYED'
    h: event.total == '1'
    i: ''
    j: record.ofset
    k: evnt.total
  problems:
    - 'migrations.0.set.a: at column 6 of the expression: record E has no field "totl"; did you mean "total"?'
    - 'migrations.0.set.b: at column 1 of the expression: "total" is not defined; did you mean event.total?'
    - "migrations.0.set.c: at column 13 of the expression: found no matching overload for '_*_' applied to '(double, int)'; convert one side with double() or int(), or write 100.0 for 100"
    - 'migrations.0.set.d: at column 1 of the expression: "self" is not defined; it exists only under within; use event'
    - "migrations.0.set.e: at column 4 of the expression: Syntax error: the expression ends too soon"
    - "migrations.0.set.f: at column 1 of the expression: \"EUR\" is not defined; for a string, write \"'EUR'\""
    - 'migrations.0.set.g: enum S has no symbol "PAYED"; did you mean "PAID"?'
    - 'migrations.0.set.h: compares double with string, which are never equal; convert one side'
    - "migrations.0.set.i: the expression is empty; write one in CEL, or \"''\" for the empty string"
    - 'migrations.0.set.j: at column 7 of the expression: the Kafka record has no field "ofset"; did you mean "offset"?'
    - 'migrations.0.set.k: at column 1 of the expression: "evnt" is not defined; did you mean event?'
- name: results that do not fit
  versions: ['E{d: double, at: timestamp-millis}', 'E{a: long, b: long, c: string, e: S(NEW, PAID), f: int, g: R{x: int, y: int}, h: R, i: [R], j: int, k: [string], l: int}']
  set:
    a: event.d
    b: event.at
    c: event.d
    e: "event.d > 0.0 ? 'NEW' : 'PAYD'"
    f: 'event.d > 0.0 ? 1 : null'
    g: "{'x': 1}"
    h: "{'x': 1, 'y': 2, 'z': 3}"
    i: "[1].map(n, {'x': n, 'y': 'two'})"
    j: optional.none()
    k: lists.range(2)
    l: '2147483648'
  problems:
    - 'migrations.0.set.a: the result is double, which cannot fill long; use int(math.round(...))'
    - 'migrations.0.set.b: the result is timestamp, which cannot fill long; use .unixMillis(), .unixMicros() or .unixNanos()'
    - 'migrations.0.set.c: the result is double, which cannot fill string; convert it with string(...)'
    - 'migrations.0.set.e: enum S has no symbol "PAYD"; did you mean "PAID"?'
    - 'migrations.0.set.f: null cannot fill int'
    - 'migrations.0.set.g: the result lacks "y", which record R requires; add it'
    - 'migrations.0.set.h: record R has no field "z"; use one of x, y'
    - 'migrations.0.set.i: y: string cannot fill int'
    - 'migrations.0.set.j: no value is given, and the field is required and has no default'
    - 'migrations.0.set.k: the result is list(int), which cannot fill array<string>'
    - 'migrations.0.set.l: 2147483648 does not fit int'
- name: tests that fail
  versions: ['E{total: double, l: [I{n: int, m: int}], at: timestamp-millis}', 'E{cents: int, l: [I{n: int, m: int}], at: timestamp-millis}']
  set: {cents: int(event.total * 100.0)}
  tests:
    - {given: {total: 19.99, l: [{n: 1, m: 9}], at: 1000}, want: {cents: 1999, l: [{n: 2}], at: '1970-01-01T00:00:01Z'}}
    - {given: {totl: 1}}
    - {given: {total: lots}}
    - {given: {total: 99999999999}}
    - {want: {cent: 0, l: [{}]}}
  problems:
    - 'migrations.0.tests.0.want.cents: cents: got 1998, want 1999'
    - 'migrations.0.tests.0.want.l: l[0].n: got 1, want 2'
    - 'migrations.0.tests.1.given: record E has no field "totl"; did you mean "total"?'
    - 'migrations.0.tests.2.given: total: string cannot fill double'
    - 'migrations.0.tests.3: the given event is rejected: cents: 9999999999900 does not fit int'
    - 'migrations.0.tests.4.want: record E has no field "cent"; did you mean "cents"?'
    - 'migrations.0.tests.4.want.l: l: got [], want [{"n":0,"m":0}]'
- name: repairs, where and rules
  not: [JSON, PROTOBUF] # where a drop finds undeclared fields, or a default
  versions: ['E{n: int}']
  repairs:
    - {version: '1', set: {n: '1'}}
    - {name: 'a,b', version: '1', when: event.n}
    - {name: r, version: '1', drop: [n]}
    - {name: r, version: '1', drop: ['x*']}
  where: record.timestamp < timestamp('yesterday')
  rules: [{name: r, check: 'true', severity: warning}, {name: r}]
  problems:
    - 'repairs.0: the repair needs a name, by which records and reports will refer to it'
    - 'repairs.1.name: "a,b" cannot stand in a header; leave out commas, control characters and spaces at the ends'
    - 'repairs.1: the repair changes nothing; give it set, rename, drop, within or func'
    - 'repairs.1.when: gives int, not true or false; compare it with something'
    - 'repairs.2: n in version 1 has no source and no default; declare set: {n: ...}, or rename an old field to it'
    - 'repairs.3.name: another repair is named "r"; give each its own name'
    - 'repairs.3.drop.0: x* matches no field; correct it or remove it'
    - "where: at column 30 of the expression: invalid timestamp argument; write one like '2026-12-01T14:05:00Z'"
    - 'contract.rules.0.severity: there is no severity "warning"; did you mean "warn"?'
    - 'contract.rules.1.name: another rule is named "r"; give each its own name'
    - "contract.rules.1.check: the expression is empty; write one in CEL, or \"''\" for the empty string"
- name: what needs schemas and has none
  migrations: [{from: '1', to: '2'}]
  repairs: [{name: r}]
  rules: [{name: r, check: 'true'}]
  where: event.n > 0
  problems:
    - "repairs: repairs need the events' schemas, and none is given; add an upcast section with to"
    - "migrations: migrations need the events' schemas, and none is given; add an upcast section with to"
    - "contract.rules: rules need the events' schemas, and none is given; add an upcast section with to"
    - 'where: at column 1 of the expression: "event" is not defined; without schemas an expression sees only record; add an upcast section'
- name: the record as a whole
  where: json.encode(record) != ''
  problems: ['where: record and dlq cannot be used whole; read one of their fields, such as record.key']
- name: tests compare maps and nulls
  versions: ['E{m: map<R{a: int, b: int}>, s: string?}', 'E{m: map<R{a: int, b: int}>, s: string?}']
  tests:
    - {given: {m: {k: {a: 1, b: 2}}}, want: {m: {k: {a: 1}}, s: null}}
    - {given: {m: {k: {a: 1}}}, want: {m: {k: {a: 2}}, s: x}}
    - {given: {m: {k: {}}, s: x}, want: {m: {j: {}}, s: null}}
  problems:
    - 'migrations.0.tests.1.want.m: m["k"].a: got 1, want 2'
    - 'migrations.0.tests.1.want.s: s: got null, want "x"'
    - 'migrations.0.tests.2.want.m: m: got {"k":{"a":0,"b":0}}, want {"j":{"a":0,"b":0}}'
    - 'migrations.0.tests.2.want.s: s: got "x", want null'
- name: a value that becomes a record is not lost on the way
  versions: ['E{address: string, zip: string}', 'E{address: A{line: string = "", zip: string}}']
  rename: {zip: address.zip}
  problems: ['migrations.0: address of version 1 would be lost; rename it, read it in a set, or declare drop: [address]']
- name: records in lists, maps and optionals are read field by field
  versions:
    - 'E{a: [I{sku: string, qty: int}], b: [I], c: [I], d: map<I>, e: I?, f: map<I>}'
    - 'E{a: [I{sku: string, quantity: int = 0}], b: [I], first: string, skus: [string], sku: string?, one: string}'
  set:
    a: "size(event.a) == 0 ? [] : event.a.map(i, {'sku': i.sku})"
    b: "event.b.filter(i, i.sku != '').map(i, {'sku': i.sku})"
    first: event.c[0].sku
    skus: event.d.map(k, event.d[k].sku)
    sku: event.?e.optMap(i, i.sku)
    one: event.f.main.sku
  problems:
    - 'migrations.0: a[].qty of version 1 would be lost; rename it, read it in a set, or declare drop: [''a[].qty'']'
    - 'migrations.0: b[].qty of version 1 would be lost; rename it, read it in a set, or declare drop: [''b[].qty'']'
    - 'migrations.0: c[].qty of version 1 would be lost; rename it, read it in a set, or declare drop: [''c[].qty'']'
    - 'migrations.0: d[].qty of version 1 would be lost; rename it, read it in a set, or declare drop: [''d[].qty'']'
    - 'migrations.0: e.qty of version 1 would be lost; rename it, read it in a set, or declare drop: [e.qty]'
    - 'migrations.0: f[].qty of version 1 would be lost; rename it, read it in a set, or declare drop: [''f[].qty'']'
- name: the two rules hold for a record in a result of unknown type
  versions: ['E{i: I{n: int}, l: [I]}', 'E{m: map<I{n: int, k: int?}?>, l: [I]}']
  set: {m: "{'a': event.i, 'b': null}", l: "event.l + [{'n': 1}]"}
  problems:
    - 'migrations.0: I.k in version 2 has no source and no default; declare within: {I: {set: {k: ...}}}'
    - "migrations.0.set.l: at column 9 of the expression: found no matching overload for '_+_' applied to '(list(record I), list(map(string, int)))'; to mix old records with new ones, put dyn(...) around the old"
- name: a drop that would leave its value in place
  versions: ['E{l: [I{n: int, note: string = ""}], tags: [string] = []}']
  repairs: [{name: r, version: '1', set: {l: 'event.l.filter(i, i.n > 0)'}, drop: ['l[].note', 'tags[]']}]
  problems:
    - 'repairs.0.drop.0: this has no effect on a record that a set passes on; declare within: {I: {drop: [note]}}'
    - 'repairs.0.drop.1: tags[] is not a field; drop the field that holds it, or give it a value with set'
- name: a rename does not wrap or unwrap
  versions: ['E{n: N{k: N?}, after: N}', 'E{n: N{k: N?}, after: N}']
  rename: {after: .}
  within: {N: {rename: {.: k}}}
  problems:
    - 'migrations.0.rename.after: a rename leads from a part of a value to a field; to wrap or unwrap a value, declare set: {.: ...}'
    - 'migrations.0.within.N.rename..: a rename leads from a part of a value to a field; to wrap or unwrap a value, declare set: {k: ...}'
