"""Get a run's final model from the cache, or train it, and export it."""

import importlib.util
import tempfile
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import get_args

import pandas as pd

from harness.commands.console import make_console
from harness.commands.final_model import BEST, Choice
from harness.data.columns import Column, ColumnReader
from harness.data.sources import fetch
from harness.errors import InputError, missing_extra, unknown
from harness.export.bundle import checked_model, export_model
from harness.export.estimator import ExportedModel
from harness.export.formats import ExportFormat
from harness.export.loading import with_code
from harness.export.ownership import check_output
from harness.export.registry import Registration
from harness.export.trees import trees_of
from harness.models.registry import adapter_for
from harness.models.team_modules import TeamModules
from harness.spec.schema import DatasetSpec

_CHECKED_ROWS = 2000


@dataclass(frozen=True)
class Exported:
    model: str  # its name in the spec
    path: Path
    sha256: str  # of the joblib model
    registered: str | None  # such as models:/NAME/1


def fitted_model(
    folder: str | PathLike[str], model: str = BEST, dataset: str | None = None, quiet: bool = True
) -> ExportedModel:
    """What `load_model` would give after an export. A model that must be trained is cached."""
    choice = Choice(Path(folder), model, dataset)
    final = choice.final(make_console(quiet))
    predictor = with_code(final.packaged.content.tobytes(), TeamModules(choice.document.folder))
    return ExportedModel.of(predictor, choice.scoring(final, predictor))


def export(
    folder: Path,
    model: str,
    dataset: str | None,
    output: Path,
    form: ExportFormat,
    register: str | None,
) -> bool:
    try:
        export_run(folder, output, model, dataset, form, register)
    except RuntimeError as error:
        make_console().print(f"The export failed: {error}.")
        return False
    return True


def export_run(
    folder: str | PathLike[str],
    output: str | PathLike[str],
    model: str = BEST,
    dataset: str | None = None,
    form: ExportFormat = "all",
    register: str | None = None,
    quiet: bool = False,
) -> Exported:
    """Raises `InputError` for bad usage, or `RuntimeError` if training, a check or MLflow fails."""
    console, output = make_console(quiet), Path(output)
    choice = Choice(Path(folder), model, dataset)
    manifest, dataset, model = choice.manifest, choice.dataset, choice.model
    onnx = form == "onnx" or output.suffix == ".onnx"
    _check_format(choice.kind, form, onnx)
    check_output(output)
    registration = None
    if register is not None:
        registration = Registration(register, choice.folder, manifest, dataset, model, choice.key)
    if choice.is_recommended:
        console.print(choice.recommendation.text)

    final = choice.final(console)
    content, sha256 = final.packaged.content.tobytes(), final.packaged.sha256
    names = {"run": choice.spec.name, "revision": manifest.revision, "dataset": dataset}
    card = {**names, "model": model, "params": final.packaged.params, "versions": final.versions}
    with TeamModules(choice.document.folder), tempfile.TemporaryDirectory() as scratch:
        predictor = checked_model(content)
        interface, scoring = predictor.interface, choice.scoring(final, predictor)
        sample = _sample(choice.source, choice.document.folder, interface.columns)
        written = export_model(content, scoring, sample, card, output, onnx)
        console.print(f"Exported {model} to {output}, read back and checked: {', '.join(written)}.")
        console.print(f"SHA-256 of the joblib model: {sha256}")
        if output.suffix == ".joblib" and output.is_file():
            console.print(f"That is the hash of the file's first {len(content)} bytes.")
        if scoring.cut_off:
            console.print(scoring.cut_off.in_words(interface.labels[1]))
        for sentence in scoring.lacks:
            console.print(sentence)
        if registration is None:
            return Exported(model, output, sha256, None)
        bundle = output if output.is_dir() else Path(scratch, "bundle")
        if bundle != output:
            export_model(content, scoring, sample, card, bundle, onnx)
        registered = registration.add(bundle, sha256, choice.recommendation.text)
    console.print(f"Registered {registered} in {registration.place}.")
    return Exported(model, output, sha256, registered)


def _check_format(kind: str, form: ExportFormat, onnx: bool) -> None:
    if form not in get_args(ExportFormat):
        raise unknown("format", form, get_args(ExportFormat))
    adapter = adapter_for(kind)
    if form == "native" and not adapter.native_file:
        raise InputError("only xgboost and lightgbm have a native format.")
    if onnx and adapter not in trees_of.registry:
        raise InputError(f"ONNX export covers the six main models, and not {kind}.")
    if onnx and not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise missing_extra("ONNX export", "onnx")


def _sample(source: DatasetSpec, home: Path, columns: list[Column]) -> pd.DataFrame:
    """Some rows of the source, read as the model's training read them."""
    table = fetch(source, home)
    table.frame = table.frame.iloc[:: max(1, len(table.frame) // _CHECKED_ROWS)]
    reader = ColumnReader(table, source.model_copy(update={"target": None}))  # asks nothing
    return pd.DataFrame({c.name: reader.read(reader.find(c.name), c)[0] for c in columns})
