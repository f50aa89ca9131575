# Debezium, after ALTER TABLE customers RENAME mail TO email. The .avsc files beside
# this plan are versions 1 and 2 of the topic's value subject. The row's type occurs
# as both before and after, so one within takes both. Keys and tombstones pass.
name: customers-email

source:
  topic: shop.public.customers

upcast:
  to: 2
  migrations:
    - from: 1
      to: 2
      within:
        Value: {rename: {mail: email}}
      tests:
        - given: {op: u, before: {id: 7, mail: old@example.com}, after: {id: 7, mail: new@example.com}}
          want: {before: {email: old@example.com}, after: {email: new@example.com}}

target:
  topic: customers.certified
  register: true
