"""A holdout is a second file, or the rows from a cut-off onwards."""

import re
from pathlib import Path

import pandas as pd

from harness.arrays import Array
from harness.data.columns import ColumnReader
from harness.data.dates import DATE_LIKE, parse_dates
from harness.data.grid import Table
from harness.data.sources import read_beside
from harness.errors import InputError
from harness.spec.schema import DatasetSpec
from harness.text import label_key

_NUMBER = r"-?\d+(\.\d+)?"


def is_file(holdout: str | None) -> bool:
    return holdout is not None and not re.fullmatch(f"{_NUMBER}|{DATE_LIKE}", holdout)


def append_holdout(table: Table, spec: DatasetSpec, folder: Path) -> int:
    """Add a second file's rows, so that both are read alike. Returns where they start, or 0."""
    if spec.holdout is None or not is_file(spec.holdout):
        return 0
    later = read_beside(spec.holdout, spec, folder, "holdout")
    reader, start = ColumnReader(later, spec), len(table.frame)
    optional = set(map(label_key, spec.drop)) - set(map(label_key, later.frame))
    needed = [name for name in table.frame if label_key(name) not in optional]
    rows = later.frame[[reader.find(name, "holdout") for name in needed]].set_axis(needed, axis=1)
    table.frame = pd.concat([table.frame, rows], ignore_index=True)
    table.notes += later.notes
    return start


def cut_off(holdout: str, times: pd.Series | None, dayfirst: bool | None) -> Array:
    """Which rows lie at or after the cut-off."""
    if times is None:
        raise InputError("a cut-off needs a `time` column.", "holdout")
    dated = times.dtype.kind == "M"
    if dated == bool(re.fullmatch(_NUMBER, holdout)):
        wanted = "a date, such as 2024-01-31" if dated else "a number"
        raise InputError(f"to suit '{times.name}', the cut-off must be {wanted}.", "holdout")
    moment = parse_dates(pd.Series([holdout]), dayfirst, None)[0][0] if dated else float(holdout)
    return (times >= moment).to_numpy(bool)  # type: ignore[no-any-return]
