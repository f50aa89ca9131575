version: 1
name: account-deposited
owner: ledger-team

rules:
  - name: positive
    check: event.cents > 0
