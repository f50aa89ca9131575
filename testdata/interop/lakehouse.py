"""Reads an archived table with delta-rs and with DuckDB, and prints their rows as JSON.

    lakehouse.py LOCATION log|checkpoint

DuckDB's Delta and S3 extensions are downloads, so it reads a local copy of the
Parquet files that delta-rs finds in the log. With "checkpoint", the copy lacks
the log entries before the last checkpoint, so that only the checkpoint can
account for the older files.
"""

import base64
import json
import os
import sys
import tempfile
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import urlparse

import duckdb
from deltalake import DeltaTable, QueryBuilder
from pyarrow import fs, table

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
QUERY = 'SELECT * FROM records ORDER BY "partition", "offset"'


def encoded(data):
    return None if data is None else base64.b64encode(data).decode()


def records(rows):
    return [
        {
            "Partition": row["partition"],
            "Offset": row["offset"],
            "Time": (row["timestamp"] - EPOCH) // timedelta(milliseconds=1),
            "Key": encoded(row["key"]),
            "Value": encoded(row["value"]),
            "Headers": [{"Key": h["key"], "Value": encoded(h["value"])} for h in row["headers"]],
        }
        for row in rows.to_pylist()
    ]


def read_delta(location):
    delta = DeltaTable(location, storage_options={"allow_http": "true"} if location.startswith("s3:") else None)
    return records(table(QueryBuilder().register("records", delta).execute(QUERY).read_all()))


def read_duckdb(folder):
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET TimeZone = 'UTC'")
    db.read_parquet(DeltaTable(folder).file_uris()).create_view("records")
    return records(db.execute(QUERY).to_arrow_table())


def download(location, folder):
    url = urlparse(location)
    source = fs.LocalFileSystem()
    if url.scheme == "s3":
        source = fs.S3FileSystem(
            endpoint_override=os.environ["AWS_ENDPOINT_URL"],
            access_key=os.environ["AWS_ACCESS_KEY_ID"],
            secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
            region=os.environ["AWS_REGION"],
        )
    root = url.netloc + url.path
    for info in source.get_file_info(fs.FileSelector(root, recursive=True)):
        if info.is_file:
            copy = folder / Path(info.path).relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source.open_input_stream(info.path).read())


def drop_entries_before_checkpoint(log):
    version = json.loads((log / "_last_checkpoint").read_text())["version"]
    for n in range(version):
        (log / f"{n:020}.json").unlink()


def main(location, through):
    rows = read_delta(location)
    with tempfile.TemporaryDirectory() as folder:
        download(location, Path(folder))
        if through == "checkpoint":
            drop_entries_before_checkpoint(Path(folder) / "_delta_log")
            if read_delta(folder) != rows:
                sys.exit("the checkpoint and the log disagree")
        json.dump({"deltalake": rows, "duckdb": read_duckdb(folder)}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
