"""Get a run's final model from the cache, or train it, and export it."""

import importlib.util
from pathlib import Path

import pandas as pd

from harness.commands.console import make_console
from harness.commands.loading import load
from harness.commands.training import Trainer
from harness.data.columns import ColumnReader
from harness.data.prepare import Prepared
from harness.data.sources import fetch
from harness.engine.cache import Cache
from harness.engine.final import Packaged
from harness.errors import InputError, listed, missing_extra, unknown
from harness.export.bundle import export_model
from harness.export.ownership import check_output
from harness.export.trees import trees_of
from harness.models.pipeline import ModelConfig
from harness.models.team_code import TeamModules
from harness.study.folder import exclusive, read_json, read_manifest
from harness.study.origin import recorded_spec

_CHECKED_ROWS = 2000


def export(folder: Path, model: str, dataset: str | None, output: Path, form: str) -> bool:
    console, manifest = make_console(), read_manifest(folder)
    onnx = form == "onnx" or output.suffix == ".onnx"
    dataset = _chosen_dataset(manifest.final_models, dataset, model)
    spec, document = recorded_spec(folder, manifest)
    only = {"datasets": [each for each in spec.datasets if each.name == dataset], "claims": []}
    loaded = load(spec.model_copy(update=only), document, ask=False)
    plan = next(each for each in loaded.plan.models if each.model.name == model)
    prepared, config = plan.dataset.prepared, plan.model.config
    _check_format(config, form, onnx)
    check_output(output)
    if prepared.data.fingerprint != manifest.data[dataset].training:
        raise InputError(f"{dataset} has changed since this run; run its spec again, then export.")

    cache, versions = Cache(folder), loaded.plan.environments[config.kind].versions
    # The run's own model, even if the code has moved on since.
    if packaged := cache.get(manifest.final_models[dataset][model], Packaged):
        versions = {name: manifest.versions.get(name, now) for name, now in versions.items()}
    else:
        with exclusive(folder, console.print):
            outcomes = Trainer(loaded, cache, console, workers=1).complete([plan.final.job])
        if (packaged := outcomes.of(plan.final.package)) is None:
            return False
    _check_same_as_scored(folder, dataset, model, packaged)

    names = {"run": spec.name, "revision": manifest.revision, "dataset": dataset, "model": model}
    card = {**names, "params": packaged.params, "versions": versions}
    sample = _sample(prepared, document.folder)
    try:
        with TeamModules(document.folder):
            written = export_model(packaged.content.tobytes(), sample, card, output, onnx)
    except RuntimeError as error:
        console.print(f"Nothing was exported: {error}.")
        return False
    console.print(f"Exported {model} to {output}, read back and checked: {', '.join(written)}.")
    console.print(f"SHA-256 of the joblib model: {packaged.sha256}")
    return True


def _chosen_dataset(finals: dict[str, dict[str, str]], dataset: str | None, model: str) -> str:
    if dataset is None and len(finals) > 1:
        raise InputError(f"name one of the run's datasets with --dataset: {listed(finals)}.")
    dataset = dataset or next(iter(finals))
    if dataset not in finals:
        raise unknown("dataset", dataset, finals)
    if model not in finals[dataset]:
        raise unknown("model", model, finals[dataset])
    return dataset


def _check_format(config: ModelConfig, form: str, onnx: bool) -> None:
    if not config.adapter.learns:
        raise InputError("a column of scores is not a model that can be exported.")
    if form == "native" and not config.adapter.native_file:
        raise InputError("only xgboost and lightgbm have a native format.")
    if onnx and config.adapter not in trees_of.registry:
        raise InputError(f"ONNX export covers the six main models, and not {config.kind}.")
    if onnx and not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise missing_extra("ONNX export", "onnx")


def _check_same_as_scored(folder: Path, dataset: str, model: str, packaged: Packaged) -> None:
    for row in read_json(folder / "summary.json")["holdout"]:
        if (row["dataset"], row["model"]) == (dataset, model) and row["sha256"] != packaged.sha256:
            raise InputError(
                "the model that met the holdout is gone from cells/, and retraining gave another; "
                "run the spec again."
            )


def _sample(prepared: Prepared, home: Path) -> pd.DataFrame:
    """Some training rows, as the source has them."""
    table, rows = fetch(prepared.spec, home), prepared.data.rows
    reader = ColumnReader(table, prepared.spec)
    table.frame = table.frame.iloc[rows[:: max(1, len(rows) // _CHECKED_ROWS)]]
    return pd.DataFrame(
        {column.name: reader.read(column.name, column)[0] for column in prepared.columns}
    )
