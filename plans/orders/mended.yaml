# rebuild.yaml, mended for the orders that it quarantined. Given a replay's plan,
# a drain takes that replay's rejects through it, and on to the same target:
#
#   reprise dlq ls --topic orders.quarantine
#   reprise dlq drain mended.yaml --dry-run
#   reprise dlq drain mended.yaml
version: 1
name: orders-rebuild

source:
  topic: orders.raw
  archive: ${ARCHIVE}

upcast:
  to: 3
  repairs:
    - name: missing-quantity
      version: 1
      when: event.items.exists(item, item.qty == 0)
      within:
        Item: {set: {qty: "math.greatest(self.qty, 1)"}}
    - name: negated-total
      version: 2
      when: event.total_cents < 0
      set: {total_cents: -event.total_cents}
    - name: currency-case
      version: 3
      when: event.currency != event.currency.upperAscii()
      set: {currency: event.currency.upperAscii()}

  migrations:
    - from: 1
      to: 2
      rename: {cust: customer_id, shipping.zip: shipping.postcode}
      set:
        # Rounded, because 19.99 * 100.0 falls just short of 1999.
        total_cents: int(math.round(event.total * 100.0))
      drop: [fax]
      tests:
        - given: {cust: c-1042, total: 19.99}
          want: {customer_id: c-1042, total_cents: 1999}

    # The new field, source, has a default and so needs no mention.
    - from: 2
      to: 3
      set:
        # Version 3 has no status for an order on hold, which is a new one.
        status: "event.status == 'on_hold' ? 'NEW' : event.status.upperAscii()"

contract: order.contract.yaml

target:
  topic: orders.certified
  register: true

rejects:
  topic: orders.quarantine
  max: 5%
