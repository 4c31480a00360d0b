"""Get a run's final model from the cache, or train it, and export it."""

import importlib.util
from pathlib import Path

import pandas as pd

from harness.commands.console import make_console
from harness.commands.loading import load
from harness.commands.training import Trainer
from harness.data.columns import Column, ColumnReader
from harness.data.prepare import prepare
from harness.data.sources import fetch
from harness.engine.cache import Cache
from harness.engine.environment import environment, training_code, version
from harness.engine.final import Packaged
from harness.errors import InputError, listed, missing_extra, unknown
from harness.export.bundle import export_model
from harness.export.ownership import check_output
from harness.export.trees import trees_of
from harness.models.model_file import from_bytes
from harness.models.registry import adapter_for
from harness.models.team_code import TeamModules
from harness.spec.document import Document
from harness.spec.schema import DatasetSpec, Spec
from harness.study.folder import exclusive, read_json, read_manifest
from harness.study.origin import recorded_spec

_CHECKED_ROWS = 2000


def export(folder: Path, model: str, dataset: str | None, output: Path, form: str) -> bool:
    console, manifest = make_console(), read_manifest(folder)
    onnx = form == "onnx" or output.suffix == ".onnx"
    dataset = _chosen_dataset(manifest.final_models, dataset, model)
    spec, document = recorded_spec(folder, manifest)
    source = next(each for each in spec.datasets if each.name == dataset)
    spec = spec.model_copy(update={"datasets": [source], "claims": []})
    kind = next(each.kind for each in spec.models if each.name == model)
    _check_format(kind, form, onnx)
    check_output(output)
    with TeamModules(document.folder):
        runs_on = environment(kind)
    versions = runs_on.versions

    fingerprint = manifest.data[dataset].training
    # The run's own model, even if the code or the data has moved on since.
    if packaged := Cache(folder).get(manifest.final_models[dataset][model], Packaged):
        versions = {name: manifest.versions.get(name, now) for name, now in versions.items()}
        if not _reads_as_in_run(spec, document, fingerprint):
            console.print(
                f"{dataset} has changed since this run, or is now read differently. This is the "
                "run's own model; for a new one, run its spec again."
            )
    elif manifest.harness == version("gbm-harness") and manifest.code[kind] != training_code(
        runs_on
    ):
        raise InputError(f"the code of {model} changed after this run; run its spec again.")
    elif (packaged := _train(spec, document, model, fingerprint, folder)) is None:
        return False
    _check_same_as_scored(folder, dataset, model, packaged)

    names = {"run": spec.name, "revision": manifest.revision, "dataset": dataset, "model": model}
    card = {**names, "params": packaged.params, "versions": versions}
    content = packaged.content.tobytes()
    try:
        with TeamModules(document.folder):
            sample = _sample(source, document.folder, from_bytes(content).interface.columns)
            written = export_model(content, sample, card, output, onnx)
    except RuntimeError as error:
        console.print(f"Nothing was exported: {error}.")
        return False
    console.print(f"Exported {model} to {output}, read back and checked: {', '.join(written)}.")
    console.print(f"SHA-256 of the joblib model: {packaged.sha256}")
    return True


def _reads_as_in_run(spec: Spec, document: Document, fingerprint: str) -> bool:
    scores = [each.column for each in spec.models if each.column]
    try:
        prepared = prepare(spec.datasets[0], document.folder, scores, ask=False)
    except InputError:
        return False
    return prepared.data.fingerprint == fingerprint


def _train(
    spec: Spec, document: Document, model: str, fingerprint: str, folder: Path
) -> Packaged | None:
    loaded, console = load(spec, document, ask=False), make_console()
    plan = next(each for each in loaded.plan.models if each.model.name == model)
    if plan.dataset.prepared.data.fingerprint != fingerprint:
        raise InputError(
            f"{plan.dataset.name} has changed since this run; run its spec again, then export."
        )
    with exclusive(folder, console.print):
        outcomes = Trainer(loaded, Cache(folder), console, workers=1).complete([plan.final.job])
    return outcomes.of(plan.final.package)


def _chosen_dataset(finals: dict[str, dict[str, str]], dataset: str | None, model: str) -> str:
    if dataset is None and len(finals) > 1:
        raise InputError(f"name one of the run's datasets with --dataset: {listed(finals)}.")
    dataset = dataset or next(iter(finals))
    if dataset not in finals:
        raise unknown("dataset", dataset, finals)
    if model not in finals[dataset]:
        raise unknown("model", model, finals[dataset])
    return dataset


def _check_format(kind: str, form: str, onnx: bool) -> None:
    adapter = adapter_for(kind)
    if not adapter.learns:
        raise InputError("a column of scores is not a model that can be exported.")
    if form == "native" and not adapter.native_file:
        raise InputError("only xgboost and lightgbm have a native format.")
    if onnx and adapter not in trees_of.registry:
        raise InputError(f"ONNX export covers the six main models, and not {kind}.")
    if onnx and not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise missing_extra("ONNX export", "onnx")


def _check_same_as_scored(folder: Path, dataset: str, model: str, packaged: Packaged) -> None:
    for row in read_json(folder / "summary.json")["holdout"]:
        if (row["dataset"], row["model"]) == (dataset, model) and row["sha256"] != packaged.sha256:
            raise InputError(
                "the model that met the holdout is gone from cells/, and retraining gave another; "
                "run the spec again."
            )


def _sample(source: DatasetSpec, home: Path, columns: list[Column]) -> pd.DataFrame:
    """Some rows of the source, read as the model's training read them."""
    table = fetch(source, home)
    table.frame = table.frame.iloc[:: max(1, len(table.frame) // _CHECKED_ROWS)]
    reader = ColumnReader(table, source.model_copy(update={"target": None}))  # asks nothing
    return pd.DataFrame({c.name: reader.read(reader.find(c.name), c)[0] for c in columns})
