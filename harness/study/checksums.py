"""A checksum of each column, so that a history can name those that changed."""

import pandas as pd

from harness.data.dataset import Dataset
from harness.data.prepare import Prepared
from harness.study.manifest import TARGET, Checksums


def column_checksums(prepared: Prepared) -> Checksums:
    holdout = prepared.holdout
    return Checksums(_by_column(prepared.data), _by_column(holdout) if holdout else {})


def _by_column(data: Dataset) -> dict[str, str]:
    columns = {**dict(data.features.items()), TARGET: pd.Series(data.y)}
    return {
        str(name): f"{pd.util.hash_pandas_object(values, index=False).to_numpy().sum():016x}"
        for name, values in columns.items()
    }
