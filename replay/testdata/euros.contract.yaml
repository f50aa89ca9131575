rules:
  - {name: in_euros, check: event.currency == 'EUR'}
