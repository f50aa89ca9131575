"""Reads tables on S3 with delta-rs, one for each location on standard input.

Each answer is one line of JSON: the table's rows, or null if there is no table.
"""

import json
import sys

from deltalake.exceptions import TableNotFoundError

from lakehouse import read_delta

for line in sys.stdin:
    try:
        rows = read_delta(line.strip())
    except TableNotFoundError:
        rows = None
    print(json.dumps(rows), flush=True)
