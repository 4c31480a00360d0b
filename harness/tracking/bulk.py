"""Write many runs to the embedded store in one transaction.

MLflow's client has no call for this, and spends about 15 ms on each run. The tests hold these rows
to those that the client writes.
"""

import sqlite3
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from harness.tracking.backend import columns_of
from harness.tracking.records import LoggedRun, lineage

Row = dict[str, Any]

_RUN_COLUMNS = {"run_uuid", "name", "status", "start_time", "end_time", "artifact_uri"}
_PAIR = {"run_uuid", "key", "value"}
_POINT = _PAIR | {"step", "timestamp", "is_nan"}
_COLUMNS = {"tags": _PAIR, "params": _PAIR, "metrics": _POINT, "latest_metrics": _POINT}


def knows_schema(store: Path) -> bool:
    """Whether the tables are those that `insert_children` writes. If not, use MLflow's client."""
    with closing(sqlite3.connect(store, timeout=60)) as database:
        return columns_of(database, "runs") >= _RUN_COLUMNS and all(
            columns_of(database, table) == columns for table, columns in _COLUMNS.items()
        )


def insert_children(store: Path, run_id: str, record: LoggedRun) -> None:
    """All the runs below a model's run, which has none yet."""
    with closing(sqlite3.connect(store, timeout=60)) as database, database:
        database.row_factory = sqlite3.Row
        parent = database.execute("select * from runs where run_uuid = ?", (run_id,)).fetchone()
        tables = defaultdict(list)
        for table, row in _rows_below(dict(parent), record, dict(parent)):
            tables[table].append(row)
        for table, rows in tables.items():
            columns, slots = ", ".join(rows[0]), ", ".join(f":{name}" for name in rows[0])
            database.executemany(f"insert into {table} ({columns}) values ({slots})", rows)


def _rows_below(parent: Row, record: LoggedRun, model: Row) -> Iterator[tuple[str, Row]]:
    for child in record.children:
        run_id, start = uuid.uuid4().hex, model["start_time"] - child.age
        # A copy of the parent's row is right in every column that this does not know of.
        run = parent | {
            "run_uuid": run_id,
            "name": child.name,
            "status": child.status,
            "start_time": start,
            "end_time": int(1000 * time.time()),
            "artifact_uri": parent["artifact_uri"].replace(parent["run_uuid"], run_id),
        }
        yield "runs", run
        tags = child.tags | lineage(parent["run_uuid"], model["run_uuid"])
        tags["mlflow.runName"] = child.name
        for table, values in (("tags", tags), ("params", child.params)):
            for key, value in values.items():
                yield table, {"run_uuid": run_id, "key": key, "value": str(value)}
        shared = {"run_uuid": run_id, "timestamp": start, "is_nan": False}
        points = [shared | {"key": k, "step": step, "value": v} for k, step, v in child.points()]
        yield from (("metrics", point) for point in points)
        yield from (("latest_metrics", last) for last in {p["key"]: p for p in points}.values())
        yield from _rows_below(run, child, model)
