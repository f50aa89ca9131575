name: certify
source: {topic: orders.raw}
target: {topic: orders.certified}
rejects: {topic: orders.quarantine, max: 100}
