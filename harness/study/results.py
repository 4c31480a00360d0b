"""A finished run, as Python users see it."""

import io
import json
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError
from harness.study.folder import read_json

_TABLES = ("folds.csv", "timings.csv", "predictions.parquet", "trials.parquet")


class Results:
    """The revision that a folder holds now. A later run under the same name does not change it."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.revision: str = read_json(self.path / "manifest.json")["revision"]
        self._summary = json.dumps(read_json(self.path / "summary.json"))
        self._files = {
            name: (self.path / name).read_bytes() for name in _TABLES if (self.path / name).exists()
        }

    @property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = json.loads(self._summary)
        return summary

    @property
    def recommendations(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary.get("recommendations", []))  # 0.2.0 made none

    @property
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["leaderboard"])

    @property
    def comparisons(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["comparisons"])

    @property
    def gap_sources(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary.get("gap_sources", []))

    @property
    def drivers(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary.get("drivers", []))

    @property
    def claims(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["claims"])

    @property
    def holdout(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["holdout"])

    @property
    def failures(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["failures"])

    @property
    def folds(self) -> pd.DataFrame:
        return self._table("folds.csv")

    @property
    def timings(self) -> pd.DataFrame:
        return self._table("timings.csv")

    @property
    def predictions(self) -> pd.DataFrame:
        return self._table("predictions.parquet")

    @property
    def trials(self) -> pd.DataFrame:
        return self._table("trials.parquet")

    def _table(self, name: str) -> pd.DataFrame:
        if name not in self._files:
            raise InputError(f"{self.path} has no {name}.")
        return read_table(name, self._files[name])

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r})\n{self.leaderboard}"


def read_table(name: str, content: bytes) -> pd.DataFrame:
    if name.endswith(".parquet"):
        return pd.read_parquet(io.BytesIO(content))
    texts = {"dataset": str, "model": str, "value": str}
    table = pd.read_csv(io.BytesIO(content), dtype=texts, keep_default_na=False, na_values=[""])
    for column in ("dataset", "model"):
        table[column] = table[column].str.replace(r"^'([-+=@])", r"\1", regex=True)
    return table
