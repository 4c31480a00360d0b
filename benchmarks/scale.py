"""Time and peak memory of whole runs, on many rows, on many cells and on many datasets."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import yaml
from pyarrow import csv, parquet


def measure(label, folder, *arguments):
    started, peak, own, largest = time.perf_counter(), 0, 0, 0
    command = [sys.executable, "-m", "harness", *arguments]
    parent = psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    while parent.poll() is None:
        with suppress(psutil.NoSuchProcess):
            sizes = [process.memory_info().rss for process in (parent, *parent.children())]
            peak, largest = max(peak, sum(sizes)), max(largest, *sizes[1:], 0)
            own = max(own, sizes[0])
        time.sleep(0.05)
    phases = [line for line in parent.stdout if line.startswith("Trained")]
    seconds, memory = (
        time.perf_counter() - started,
        f"{peak / 1e9:.2f} GB, the parent {own / 1e9:.2f}, a worker {largest / 1e9:.2f}",
    )
    print(
        f"{label}, {arguments[0]}: status {parent.returncode}, {seconds:.1f} s, {memory}",
        *phases,
        flush=True,
    )


def many_rows(rows, folder):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, rows)).round(4)
    y = X[0] + X[1] * X[2] + rng.logistic(size=rows) > 0
    csv.write_csv(pa.table({f"x{i}": x for i, x in enumerate(X)} | {"y": y}), folder / "data.csv")
    spec = {
        "name": "rows",
        "datasets": [{"name": "data", "path": "data.csv", "target": "y"}],
        "cv": {"folds": 3},
        "search": {"trials": 0, "space": {"rounds": 50, "learning_rate": 0.2}},
        "models": ["scratch_gbm", "lightgbm"],
    }
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    for arguments in (
        "init data.csv --target y",
        "run spec.yaml",
        "report results/rows",
        "export results/rows --model scratch_gbm --output model",
        "predict model data.csv --output scores.csv",
    ):
        measure(f"{rows:,} rows", folder, *arguments.split())


def many_cells(cells, folder):
    spec = {
        "name": "cells",
        "datasets": [{"name": "friedman", "rows": 200}],
        "cv": {"folds": 5, "repeats": cells // 50},
        "search": {"trials": 0},
        "models": [{"name": f"m{n}", "model": "linear", "params": {"l2": n}} for n in range(10)],
    }
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    for command in ("check", "run", "run"):
        measure(f"{cells:,} cells", folder, command, "spec.yaml")


def many_datasets(count, folder):
    """Each has 20,000 rows of 100 features, which take 16 MB."""
    X = np.random.default_rng(0).normal(size=(100, 20_000))
    for n in range(count):
        columns = {f"x{i}": x + n for i, x in enumerate(X)} | {"y": X[0] + X[1] + X[2] + X[3] > 0}
        parquet.write_table(pa.table(columns), folder / f"{n}.parquet", use_dictionary=False)
    # The checks for leaks, groups and drift would only take time.
    keys = {"target": "y", "keep": list(columns)[:-1], "group": False, "time": False}
    spec = {
        "name": "datasets",
        "datasets": [{"name": f"d{n}", "path": f"{n}.parquet"} | keys for n in range(count)],
        "cv": {"folds": 2},
        "explain": {"importance_rows": 0},
        "models": ["constant"],
    }
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    measure(f"{count} datasets", folder, "run", "spec.yaml", "--workers", "2")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", type=int, default=[10_000, 1_000_000])
    parser.add_argument("--cells", nargs="*", type=int, default=[500, 5000])
    parser.add_argument("--datasets", nargs="*", type=int, default=[4, 40])
    args = parser.parse_args()
    cases = {many_rows: args.rows, many_cells: args.cells, many_datasets: args.datasets}
    for function, sizes in cases.items():
        for size in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                function(size, Path(scratch))
