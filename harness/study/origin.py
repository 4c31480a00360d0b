"""The way back from a results folder to its spec and its data, for `verify` and `export`."""

import copy
import json
import os
import pickle
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from harness.data.grid import RawTable
from harness.data.holdout import is_file
from harness.errors import InputError
from harness.files import as_json
from harness.models.team_code import TeamModules
from harness.seeds import digest
from harness.spec.document import Document
from harness.spec.loading import load_spec
from harness.spec.schema import DatasetSpec, Spec
from harness.study.manifest import Manifest

_ORIGIN = ".origin"  # the spec's absolute path, kept apart so that the manifest can be shared
_SETTINGS = ".settings"  # models' settings, if a spec from Python has some that JSON would alter


def origin_files(spec: Spec, document: Document, manifest: Manifest) -> dict[str, bytes]:
    """What the manifest cannot hold."""
    files = {_ORIGIN: os.fsencode(document.path)}
    settings = [{"params": model.params, "native": model.native} for model in spec.models]
    if repr(json.loads(as_json(settings))) != repr(settings):
        files[_SETTINGS] = pickle.dumps(settings)
    for dataset in spec.datasets:
        if dataset.frame is not None and dataset.name in manifest.data:
            frame = RawTable.of(dataset.frame).frame.apply(_for_parquet)
            files[_frame_file(dataset.name)] = frame.to_parquet(index=False)
    return files


def stored_origin(folder: Path) -> list[Path]:
    """Where a results folder may hold the `origin_files`."""
    return [folder / _ORIGIN, folder / _SETTINGS, *folder.glob("frames/*.parquet")]


def input_files(datasets: Iterable[DatasetSpec], home: Path) -> list[Path]:
    names = [name for d in datasets for name in (d.path, d.holdout if is_file(d.holdout) else None)]
    return [home / Path(name).expanduser() for name in names if name]


def recorded_spec(
    folder: Path, manifest: Manifest, needed: Collection[str]
) -> tuple[Spec, Document]:
    """The spec as it was run, with its paths as they were. The `needed` datasets must be there."""
    content = copy.deepcopy(manifest.spec)
    for dataset in content["datasets"]:
        if not DatasetSpec.model_validate(dataset).sources:  # it was a DataFrame
            dataset["path"] = str((folder / _frame_file(dataset["name"])).resolve())
    home = spec_file(folder, manifest).parent
    if (folder / _SETTINGS).exists():
        with TeamModules(home):
            settings = pickle.loads((folder / _SETTINGS).read_bytes())
        content["models"] = [m | own for m, own in zip(content["models"], settings, strict=True)]
    document = Document(str(folder / "manifest.json"), home, content)
    spec = document.validate(Spec, content)
    for path in input_files((each for each in spec.datasets if each.name in needed), home):
        if not path.exists():
            raise InputError(f"the run's data is no longer at {path}; run its spec again.")
    return spec, document


def current_spec(folder: Path, manifest: Manifest) -> tuple[Spec, Document]:
    """The spec's file as it is now, or else the spec as it was run."""
    path = spec_file(folder, manifest)
    return load_spec(path) if path.is_file() else recorded_spec(folder, manifest, manifest.data)


def spec_file(folder: Path, manifest: Manifest) -> Path:
    """The spec may have moved with the results, or the results may have moved alone."""
    places = [(folder.resolve() / manifest.spec_file).resolve()]
    if (folder / _ORIGIN).exists():
        places.append(Path(os.fsdecode((folder / _ORIGIN).read_bytes())))
    return next((path for path in places if path.exists()), places[-1])


def _for_parquet(column: pd.Series) -> pd.Series:
    """It cannot hold mixed objects or categories of intervals; the reader takes both as text."""
    if column.dtype == "category":
        return column.astype("str").astype("category")
    return column.astype("str") if column.dtype == object else column


def _frame_file(dataset: str) -> str:
    return f"frames/{digest(dataset)}.parquet"
