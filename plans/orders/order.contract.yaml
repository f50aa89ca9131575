# What consumers of orders.certified may rely on. Each rule sees the order as
# version 3; one that fails is rejected with the reason rule:NAME.
version: 1
name: order-created
owner: checkout-team

# "reprise contract lint" finds that email and the address have no mask under pii.
# This example goes without, so that its samples and its quarantine show whole orders.

rules:
  # A refund is an event of its own, and nobody orders for a million.
  - name: total_in_range
    check: 0 <= event.total_cents && event.total_cents < 100000000

  - name: has_items
    check: size(event.items) > 0 && event.items.all(item, item.qty > 0)

  # Countries are two-letter ISO codes.
  - name: known_market
    check: event.currency in ['EUR', 'GBP', 'USD'] && size(event.shipping.country) == 2
