"""The files of a finished run, held in memory, where a later run cannot replace them."""

import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from harness.errors import InputError
from harness.study.folder import STUDY_FILE, read_json, read_manifest
from harness.study.manifest import Manifest

_KEPT = (
    *("manifest.json", "summary.json", STUDY_FILE, "folds.csv", "timings.csv"),
    *("predictions.parquet", "holdout_predictions.parquet", "trials.parquet"),
)


@dataclass(frozen=True, eq=False)
class Snapshot:
    folder: Path
    manifest: Manifest
    files: dict[str, bytes]  # by their paths in the folder

    @classmethod
    def of(cls, folder: Path) -> Self:
        manifest = read_manifest(folder)
        read_json(folder / "summary.json")  # for its errors
        present = [name for name in _KEPT if (folder / name).exists()]
        return cls(folder, manifest, {name: (folder / name).read_bytes() for name in present})

    @property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = json.loads(self.files["summary.json"])
        return summary

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.files:
            raise InputError(f"{self.folder} has no {name}.")
        return read_table(name, self.files[name])

    @contextmanager
    def restored(self) -> Iterator[Path]:
        """A temporary results folder with these files, for code that reads one."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, self.folder.name)
            for name, content in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            yield folder


def read_table(name: str, content: bytes) -> pd.DataFrame:
    if name.endswith(".parquet"):
        return pd.read_parquet(io.BytesIO(content))
    texts = {"dataset": str, "model": str, "value": str}
    table = pd.read_csv(io.BytesIO(content), dtype=texts, keep_default_na=False, na_values=[""])
    for column in ("dataset", "model"):
        table[column] = table[column].str.replace(r"^'([-+=@])", r"\1", regex=True)
    return table
