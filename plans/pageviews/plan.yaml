# Plain JSON, with no registry. Each event names its version in a field, as in
# {"$schema": "/pageview/1.0.0", ...}, and that field is rewritten with it.
# Members that no schema declares are carried as they are.
name: pageviews-2

source:
  topic: pageviews.raw

upcast:
  version_from: {field: $schema}
  versions:
    1.0.0: {file: pageview-1.0.0.json}
    2.0.0: {file: pageview-2.0.0.json}
  to: 2.0.0
  migrations:
    - from: 1.0.0
      to: 2.0.0
      rename: {user: visitor_id}
      set:
        dwell_ms: "has(event.seconds) ? optional.of(int(math.round(double(event.seconds) * 1000.0))) : optional.none()"
      tests:
        - given: {url: "https://example.com/", user: v-1, seconds: 1.5}
          want: {visitor_id: v-1, dwell_ms: 1500}

target:
  topic: pageviews.certified

rejects:
  topic: pageviews.quarantine
