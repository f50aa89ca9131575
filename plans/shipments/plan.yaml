# Protobuf. The two .proto files beside this plan are versions 1 and 2 of
# shipments.raw-value. Fields match by number, so field 1's new name needs no
# mention, and Shipment's new place in the file changes each record's index.
name: shipments-v2

source:
  topic: shipments.raw

upcast:
  message: logistics.Shipment
  to: 2
  migrations:
    - from: 1
      to: 2
      set:
        weight_grams: uint(math.round(event.weight_kg * 1000.0))
        carrier.code: event.carrier.upperAscii()
      tests:
        - given: {id: s-1, weight_kg: 1.25, carrier: post}
          want: {shipment_id: s-1, weight_grams: 1250, carrier: {code: POST}}

target:
  topic: shipments.certified
  register: true
