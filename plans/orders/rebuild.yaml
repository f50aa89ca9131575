# orders.raw holds three versions of an order: the .avsc files beside this plan,
# registered in that order under orders.raw-value. The plan brings them all to
# version 3 and publishes those that keep the contract.
#
#   export ARCHIVE=s3://lake/kafka
#   reprise archive run --archive $ARCHIVE --topic orders.raw
#   reprise replay rebuild.yaml --dry-run
#   reprise replay rebuild.yaml --rate 5000/s
version: 1
name: orders-rebuild

source:
  topic: orders.raw
  archive: ${ARCHIVE}

upcast:
  to: 3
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
        # A status that the enum lacks rejects that one order.
        status: event.status.upperAscii()

contract: order.contract.yaml

target:
  topic: orders.certified
  register: true

rejects:
  topic: orders.quarantine
  max: 5%
