"""A results folder: publishing to it without losing what was there, and reading it back."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError
from harness.store.files import write_atomically

RESULTS_FORMAT = 1
_FILES = (
    *("folds.csv", "timings.csv", "sweep.csv", "holdout.csv", "trials.parquet"),
    *("predictions.parquet", "holdout_predictions.parquet"),
    *("summary.json", "report.html", "report.md", "manifest.json"),
)


def publish(folder: Path, files: dict[str, bytes], revision: str) -> None:
    """Another revision's files go to history/ first. The manifest is written last."""
    try:
        earlier = read_json(folder / "manifest.json")["revision"]
    except InputError:
        earlier = revision
    if earlier != revision and not (kept := folder / "history" / earlier).exists():
        partial = kept.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        for path in filter(Path.exists, map(folder.joinpath, _FILES)):
            shutil.copyfile(path, partial / path.name)
        partial.rename(kept)
    for name in _FILES:
        if name in files:
            write_atomically(folder / name, files[name])
        else:
            (folder / name).unlink(missing_ok=True)


def read_json(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError):
        raise InputError(f"{path.parent} holds no finished run: cannot read {path.name}.") from None
    if content["format"] > RESULTS_FORMAT:
        raise InputError(f"{path} was written by a later version of harness; upgrade to read it.")
    return content


@dataclass(frozen=True, repr=False)
class Results:
    """A finished run. Tables are read from its folder as DataFrames."""

    path: Path

    @property
    def summary(self) -> dict[str, Any]:
        return read_json(self.path / "summary.json")

    @property
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["leaderboard"])

    @property
    def comparisons(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["comparisons"])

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
        return read_table(self.path / "folds.csv")

    @property
    def timings(self) -> pd.DataFrame:
        return read_table(self.path / "timings.csv")

    @property
    def predictions(self) -> pd.DataFrame:
        return pd.read_parquet(self.path / "predictions.parquet")

    @property
    def trials(self) -> pd.DataFrame:
        return pd.read_parquet(self.path / "trials.parquet")

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r})\n{self.leaderboard}"


def read_table(source: Any) -> pd.DataFrame:
    names = {"dataset": str, "model": str, "value": str}
    table = pd.read_csv(source, dtype=names, keep_default_na=False, na_values=[""])
    for name in ("dataset", "model"):
        table[name] = table[name].str.replace(r"^'([-+=@])", r"\1", regex=True)
    return table
