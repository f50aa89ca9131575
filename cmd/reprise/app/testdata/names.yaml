name: split-names
source: {topic: people}
upcast:
  to: 2
  version_from: {fixed: 1}
  versions:
    1: {file: person-v1.avsc}
    2: {file: person-v2.avsc}
  migrations:
    - from: 1
      to: 2
      func: split-name
      tests:
        - given: {name: Ada Lovelace}
          want: {given: Ada, family: Lovelace}
target: {topic: people.v2}
