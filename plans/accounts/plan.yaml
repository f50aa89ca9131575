# Several event types in one topic, each under a subject of its record's name, which
# the .avsc files beside this plan are the versions of. All go through one job, so
# an account's events keep their order. bank.Closed is not listed, and passes.
name: accounts-v2

source:
  topic: accounts.raw

upcast:
  - subject: bank.Opened
    to: 2
    migrations:
      - {from: 1, to: 2, rename: {holder: owner}}

  - subject: bank.Deposited
    to: 2
    migrations:
      - {from: 1, to: 2, set: {cents: event.euros * 100}}
    contract: deposited.contract.yaml

target:
  topic: accounts.certified

rejects:
  topic: accounts.quarantine
