"""The files of a finished run, held in memory, where a later run cannot replace them."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from harness.errors import InputError
from harness.study.folder import STUDY_FILE, read_json, read_manifest
from harness.study.manifest import Manifest
from harness.study.origin import stored_origin
from harness.study.results import read_table
from harness.study.revision_log import Entry, timeline

_KEPT = (
    *("manifest.json", "summary.json", STUDY_FILE, "folds.csv", "timings.csv"),
    *("predictions.parquet", "holdout_predictions.parquet", "trials.parquet"),
)


@dataclass(frozen=True, eq=False)
class Snapshot:
    path: Path  # as it was given
    folder: Path  # absolute, since a notebook can change its working folder
    manifest: Manifest
    files: dict[str, bytes]  # by their paths in the folder
    timeline: list[Entry]  # the revisions that the folder has held, ending with this one

    @classmethod
    def of(cls, path: Path) -> Self:
        manifest = read_manifest(path)
        read_json(path / "summary.json")  # for its errors
        present = filter(Path.exists, [*(path / name for name in _KEPT), *stored_origin(path)])
        files = {file.relative_to(path).as_posix(): file.read_bytes() for file in present}
        return cls(path, path.resolve(), manifest, files, timeline(path, manifest.revision))

    @property
    def revisions(self) -> list[str]:
        return [entry.revision for entry in self.timeline]

    @property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = json.loads(self.files["summary.json"])
        return summary

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.files:
            raise InputError(f"{self.path} has no {name}.")
        return read_table(name, self.files[name])

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A results folder with these files: their own, or a temporary one if that has moved on.

        The temporary one shares its cells and stands beside it, so that the spec's files and
        MLflow's store are found from it in the same way.
        """
        if self._is_current():
            yield self.folder
            return
        beside = self.folder.parent if self.folder.parent.is_dir() else None
        with tempfile.TemporaryDirectory(prefix=".", dir=beside) as copy:
            for name, content in self.files.items():
                Path(copy, name).parent.mkdir(exist_ok=True)
                Path(copy, name).write_bytes(content)
            if (cells := self.folder / "cells").is_dir():
                Path(copy, "cells").symlink_to(cells)
            yield Path(copy)

    def _is_current(self) -> bool:
        """The summary tells apart two runs of one revision, of which the first had failures."""
        with suppress(OSError):
            names = ("manifest.json", "summary.json")
            return all((self.folder / name).read_bytes() == self.files[name] for name in names)
        return False
