# What is JSON's own. payloads_test.go explains the notation.
- name: untouched values keep their digits, escapes and order
  versions:
    - 'JSON {"type":"object","properties":{"a":{"type":"number"},"old":{"type":"string"},"n":{"type":"integer"},"o":{"type":"object","properties":{"x":{}}}}}'
    - 'JSON {"type":"object","properties":{"added":{"type":"string"},"o":{"type":"object","properties":{"y":{}}},"n":{"type":"integer"},"new":{"type":"string"},"a":{"type":"number"}}}'
  rename: {old: new, o.x: o.y}
  set: {n: event.n + 1, added: "'\"é\\n'"}
  events:
    - '{"z\u0041":[1.0, 2],"n":1.0,"o":{"q":1,"x":1e2},"old":"\u00e9\/","a":12345678901234567890.10} => {"z\u0041":[1.0, 2],"n":2,"o":{"q":1,"y":1e2},"new":"\u00e9\/","a":12345678901234567890.10,"added":"\"é\n"}'
    - 'v2  { "a" : 1.50 }  =>  { "a" : 1.50 } '
- name: the scanner is strict
  versions: ['JSON {"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}']
  events:
    - '{"n":1,"\u006e":2} => !decode an object has the name "n" a second time, at byte 7'
    - '0x7b226e223a312c22ff223a317d => !decode not valid JSON at byte 8: the string is not valid UTF-8'
    - '{"n":1,"s":"\ud83d"} => !decode not valid JSON at byte 18: the string has half of a surrogate pair'
    - '{"n":1} x => !decode not valid JSON at byte 8: "x" stands where the end should'
    - '{"n":1 => !decode not valid JSON at byte 6: it ends where a comma or } should follow'
    - '{"n":1e99999} => !decode the number at byte 5 has more than 10000 digits, or 4 in its exponent'
    - '{"n":1.5} => !decode n: 1.5 does not fit integer'
    - '{} => !decode n: the field is required, and is missing'
- name: absent stays apart from null
  versions:
    - 'JSON {"type":"object","properties":{"a":{"type":["string","null"]},"b":{"type":["string","null"]},"c":{"type":["string","null"]}}}'
    - 'JSON {"type":"object","properties":{"a2":{"type":["string","null"]},"b2":{"type":["string","null"]},"c":{"type":"string"},"had":{"type":"boolean"},"u":{"type":["string","null"]}}}'
  rename: {a: a2}
  set: {b2: event.b, had: has(event.b), u: "event.a == null ? optional.none() : optional.of(event.a)"}
  events:
    - '{} => {"had":false}'
    - '{"a":null,"b":null} => {"a2":null,"b2":null,"had":true}'
    - '{"a":"x","b":"y"} => {"a2":"x","b2":"y","had":true,"u":"x"}'
    - '{"c":null} => !upcast c: null cannot fill optional string (version 1 to version 2)'
- name: defaults fill only what is required
  versions:
    - 'JSON {"type":"object","properties":{"a":{"type":"integer"},"b":{"type":"integer"},"c":{"type":"integer","default":3}}}'
    - 'JSON {"type":"object","properties":{"a":{"type":"integer","default":1},"b":{"type":"integer"},"c":{"type":"integer"},"d":{"default":{"k":[4]}},"e":{"default":5}},"required":["a","b","c","d"]}'
  events:
    - '{"b":2} => {"b":2,"a":1,"c":3,"d":{"k":[4]}}'
    - '{} => !upcast b: an absent value cannot fill integer (version 1 to version 2)'
- name: undeclared fields are carried, adopted or dropped
  versions:
    - 'JSON {"type":"object","properties":{"a":{"type":"integer"}}}'
    - 'JSON {"type":"object","properties":{"b":{"type":"integer"},"late":{"type":"string"},"up":{"type":"string"}},"patternProperties":{"^x-":{}},"additionalProperties":false}'
  rename: {a: b}
  set: {up: "dyn(event).?up.optMap(s, s.upperAscii())"}
  drop: [junk, 'tmp_*']
  events:
    - '{"late":"l","x-y":1,"junk":1,"tmp_1":1,"up":"u","a":1} => {"late":"l","x-y":1,"b":1,"up":"U"}'
    - '{"other":1} => !schema other: the schema does not declare the field, and forbids others'
    - '{"late":1} => !upcast late: integer cannot fill optional string (version 1 to version 2)'
    - '{"a":1,"b":2} => !upcast b: the old version does not declare the field, and the new one fills it from elsewhere; list it in drop (version 1 to version 2)'
- name: a record that is taken apart loses no undeclared field
  versions:
    - 'JSON {"type":"object","properties":{"to":{"type":"object","properties":{"zip":{"type":"string"}}}}}'
    - 'JSON {"type":"object","properties":{"zip":{"type":"string"}}}'
  rename: {to.zip: zip}
  drop: [to.zipp]
  warnings: ['migrations.0.drop.0: version 1 does not declare to.zipp, so it is dropped only where an event has it; did you mean zip?']
  events:
    - '{"to":{"zip":"z","zipp":1}} => {"zip":"z"}'
    - '{} => {}'
    - '{"to":{"zip":"z","city":"c"}} => !upcast to.city: the old version does not declare the field, and the new one has no place for it; list it in drop (version 1 to version 2)'
- name: the result is validated, and a repair can mend it first
  versions: ['JSON {"type":"object","properties":{"s":{"enum":["A","B"]},"at":{"type":"string","format":"date-time"},"l":{"type":"array","items":{"type":"integer","minimum":1},"uniqueItems":true},"p":{"pattern":"^\\u00e9"}}}']
  repairs: [{name: case, version: '1', when: "event.s == 'a'", set: {s: "'A'", at: "timestamp(event.at) + duration('1h')"}, tests: [{given: {s: a, at: '2026-12-01T14:05:00+01:00'}, want: {s: A, l: null}}]}]
  events:
    - '{"s":"a","at":"2026-12-01T14:05:00+01:00","p":"é"} => {"s":"A","at":"2026-12-01T14:05:00Z","p":"é"}'
    - "{\"s\":\"b\"} => !schema s: value must be one of 'A', 'B'"
    - "{\"at\":\"soon\"} => !schema at: 'soon' is not valid date-time: less than 20 characters long"
    - '{"l":[1,0]} => !schema l[1]: minimum: got 0, want 1'
    - '{"l":[1,1.0]} => !schema l: items at 0 and 1 are equal'
- name: a literal that the schema rules out is found before any record
  versions: ['JSON {"type":"object","properties":{"s":{"const":"old"},"t":{"const":"a"}}}', 'JSON {"type":"object","properties":{"s":{"enum":["PAID"]},"t":{"const":"b"}}}']
  set: {s: "'PAYD'"}
  problems:
    - 'migrations.0.set.s: the schema does not allow "PAYD"; did you mean "PAID"?'
    - 'migrations.0: t is string(a) in version 1 and string(b) in version 2, which does not follow by itself; say how with set: {t: ...}'
- name: numbers that no double holds stay exact in expressions
  versions:
    - 'JSON {"type":"object","properties":{"p":{"type":"number"},"n":{"type":"integer"}}}'
    - 'JSON {"type":"object","properties":{"q":{"type":"number"},"near":{"type":"number"},"m":{"type":"integer"}}}'
  set: {q: event.p * 2.0, near: double(event.p), m: event.n + 1}
  tests: [{given: {p: 0.75, n: 1}, want: {q: 1.50}}]
  events:
    - '{"p":90071992547409.93,"n":18446744073709551616} => {"q":180143985094819.86,"near":90071992547409.94,"m":18446744073709551617}'
    - '{"p":1e308,"n":0} => !upcast q: JSON has no number for +Inf (version 1 to version 2)'
- name: references, allOf and recursion
  references:
    common/node.json: '{"$defs":{"Node":{"type":"object","properties":{"v":{"type":"integer"},"kids":{"type":"array","items":{"$ref":"#/$defs/Node"}}}}}}'
    https://example.com/base: '{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}'
  versions:
    - 'JSON {"$schema":"https://json-schema.org/draft/2020-12/schema","$id":"https://shop.example/order.json","allOf":[{"$ref":"https://example.com/base"},{"properties":{"tree":{"$ref":"common/node.json#/$defs/Node"}}}],"unevaluatedProperties":false}'
  repairs: [{name: double, version: '1', within: {Node: {set: {v: self.v * 2}}}}]
  where: event.id != 'skip'
  events:
    - '{"id":"a","tree":{"v":1,"kids":[{"v":2}]}} => {"id":"a","tree":{"v":2,"kids":[{"v":4}]}}'
    - '{"id":"skip"} => filtered'
    - '{"id":"a","x":1} => !schema x: the schema allows no value here'
- name: a reference is never fetched
  versions: ['JSON {"$ref":"other.json"}']
  problems: ['versions.1: version 1 cannot be read: its JSON Schema cannot be used: it refers to other.json, which is not among its references; nothing is fetched, so add it to them']
- name: the alternatives of a oneOf go by their tag
  versions:
    - 'JSON {"type":"object","properties":{"pay":{"oneOf":[{"type":"object","properties":{"kind":{"const":"card"},"no":{"type":"string"}},"required":["kind"]},{"type":"object","properties":{"kind":{"const":"cash"},"no":{"type":"integer"}},"required":["kind"]}]}}}'
    - 'JSON {"type":"object","properties":{"pay":{"oneOf":[{"type":"object","properties":{"kind":{"const":"cash"},"no":{"type":"integer"}},"required":["kind"]},{"type":"object","properties":{"kind":{"const":"card"},"pan":{"type":"string"}},"required":["kind"]}]}}}'
  within: {card: {rename: {'no': pan}}}
  events:
    - '{"pay":{"no":"4","kind":"card"}} => {"pay":{"pan":"4","kind":"card"}}'
    - '{"pay":{"no":4,"kind":"cash"}} => {"pay":{"no":4,"kind":"cash"}}'
    - '{"pay":{"kind":"gold"}} => !decode pay: an object does not fit optional [record card, record cash]'
- name: what has no static shape is dynamic
  versions:
    - 'JSON {"properties":{"any":{},"bag":{"type":"object"},"rec":{"type":"object","properties":{"p":{"type":"number"}}},"deep":{"type":"array","items":{"$ref":"#/properties/deep"}}},"if":{"required":["any"]},"then":{"properties":{"extra":{"type":"string"}}}}'
    - 'JSON {"properties":{"any":{"type":"array","items":{"type":"integer"}},"bag":{"type":"object","properties":{"k":{"type":"string"}},"required":["k"]},"rec":{},"deep":{},"extra":{},"first":{},"copy":{}}}'
  set: {first: 'event.?any[0].optMap(n, n + 1)', copy: event.rec}
  events:
    - '{"any":[1],"bag":{"j":1,"k":"v"},"rec":{"q":1,"p":1.10},"deep":[[[]]],"extra":"e"} => {"any":[1],"bag":{"j":1,"k":"v"},"rec":{"p":1.10,"q":1},"deep":[[[]]],"extra":"e","first":2,"copy":{"p":1.10,"q":1}}'
    - '{"bag":{}} => !upcast bag.k: an absent value cannot fill string (version 1 to version 2)'
    - '"not an object" => "not an object"'
- name: a marker is rewritten in its own shape, declared or not
  marker: $schema
  versions:
    - 'JSON {"type":"object","properties":{"a":{}}}'
    - 'JSON {"type":"object","properties":{"b":{},"$schema":{"type":["string","integer"]}},"required":["$schema"]}'
    - 'JSON {"type":"object"}'
  rename: {a: b}
  events:
    - '{"$schema":"/order/1","a":1} => {"$schema":"/order/3","b":1}'
    - '{"b":1,"$schema":"https://example.com/order/2.json"} => {"b":1,"$schema":"https://example.com/order/3.json"}'
    - '{"$schema":1} => {"$schema":3}'
    - '{"$schema":"2"} => {"$schema":"3"}'
    - '{"$schema":"/order/9"} => !decode version "9" is not known; add it under versions'
- name: a nested marker that is a constant
  marker: meta.v
  versions:
    - 'JSON {"type":"object","properties":{"meta":{"type":"object","properties":{"v":{"const":1}}}}}'
    - 'JSON {"type":"object","properties":{"meta":{"type":"object","properties":{"v":{"const":"2"}}}}}'
  events: ['{"meta":{"v":1,"by":"x"}} => {"meta":{"v":"2","by":"x"}}']

- name: repairs mend events of the wrong shape
  versions:
    - >-
      JSON {"type":"object","required":["id","qty","unit"],"properties":{"id":{"type":"string"},"qty":{"type":"integer"},"price":{"type":"number"},
      "unit":{"type":"string","default":"kg"},"tags":{"type":"array","items":{"type":"string"}},"next":{"$ref":"#"}}}
    - 'JSON {"type":"object","required":["id"],"properties":{"id":{"type":"string"},"count":{"type":"integer","maximum":9}}}'
  migrations:
    - {from: "1", to: "2", rename: {qty: count}, drop: [unit, next, tags], set: {id: "event.id + event.unit + event.?tags.orValue([]).join('+') + string(event.?price.orValue(0.0))"}}
  repairs:
    - {name: a, version: "1", when: "!has(event.id) && has(event.price)", set: {id: "'none'", price: event.price / 2.0}}
    - {name: b, version: "1", when: "type(event.qty) == string", set: {qty: int(event.qty)}, tests: [{given: {qty: "3"}, want: {qty: 3}}]}
    - {name: c, version: "1", when: "type(event.tags) == string", set: {tags: "dyn(event.tags).split(',')"}}
    - {name: d, version: "1", when: "event.unit == null", drop: [unit]}
    - {name: e, version: "1", when: "type(event.id) == int", set: {id: string(event.id)}}
  events:
    - '{"id":"a","qty":1,"unit":"g"} => {"id":"ag0","count":1}'
    - '{"qty":1,"price":5,"unit":"g","x":1.50} => {"count":1,"x":1.50,"id":"noneg2.5"}'
    - '{"id":9007199254740993,"qty":"3","unit":null,"tags":"x,y"} => {"id":"9007199254740993kgx+y0","count":3}'
    - '{"id":"a","qty":1} => {"id":"akg0","count":1}'
    - '{"id":"a","qty":"10","unit":"g"} => !schema count: maximum: got 10, want 9'
    - '{"qty":"1","unit":"g"} => !decode id: the field is required, and is missing'
    - '{"id":"a","qty":"1","unit":"g","next":{"id":"b","qty":true}} => !decode next.qty: true does not fit integer'
    - '{"id":"a","qty":"x","unit":"g"} => !decode qty: the string "x" does not fit integer, and a repair fails on it: qty: type conversion error from ''string'' to ''int'' (repair b)'

- name: a repair leaves alone the rest of an event of the wrong shape
  versions:
    - 'JSON {"required":["id"],"properties":{"id":{"type":"string"},"items":{"type":"array","items":{"title":"Item","type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}}}}'
  repairs:
    - {name: a, version: "1", within: {Item: {set: {n: "has(self.n) ? int(self.n) : 1"}}}}
  events:
    - '{"z":1e2,"items":[{"n":"2","y":"\u0061"},{}],"id":"\u0061"} => {"z":1e2,"items":[{"n":2,"y":"\u0061"},{"n":1}],"id":"\u0061"}'
    - '{"items":[7],"id":"a"} => !decode items[0]: 7 does not fit record Item'
