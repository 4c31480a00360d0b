"""Get a run's final model from the store, or train it, and export it."""

import importlib.util
from contextlib import closing
from pathlib import Path

import pandas as pd

from harness.commands.console import make_console
from harness.commands.run import exclusive
from harness.commands.training import Trainer
from harness.data.columns import ColumnReader
from harness.data.sources import fetch
from harness.errors import InputError, listed, missing_extra, unknown
from harness.export.bundle import export_model
from harness.export.ownership import check_output
from harness.export.trees import trees_of
from harness.models.base import Model
from harness.runner.plan import Plan
from harness.store.cells import CellStore
from harness.store.folder import read_json
from harness.store.manifest import fingerprints, recorded_spec
from harness.store.run import Run

_CHECKED_ROWS = 2000


def export(folder: Path, model: str, dataset: str | None, output: Path, form: str) -> bool:
    console, manifest = make_console(), read_json(folder / "manifest.json")
    finals, onnx = manifest["final_models"], form == "onnx" or output.suffix == ".onnx"
    if dataset is None and len(finals) > 1:
        raise InputError(f"name one of the run's datasets with --dataset: {listed(finals)}.")
    dataset = dataset or next(iter(finals))
    if dataset not in finals:
        raise unknown("dataset", dataset, finals)
    if model not in finals[dataset]:
        raise unknown("model", model, finals[dataset])
    spec, document = recorded_spec(folder)
    plan = Plan(
        spec.model_copy(update={"datasets": [d for d in spec.datasets if d.name == dataset]}),
        document,
    )
    comparison = plan.comparisons[dataset]
    entry = comparison.entries[model]
    _check_format(entry.config.kind, entry.config.adapter, form, onnx)
    check_output(output)
    if fingerprints(plan)[dataset]["training"] != manifest["data"][dataset]["training"]:
        raise InputError(f"{dataset} has changed since this run; run its spec again, then export.")

    run, store, versions = (
        Run(plan),
        CellStore(folder),
        plan.environments[entry.config.kind].versions,
    )
    if scored := store.get(finals[dataset][model]):  # even if the code has moved on since
        run.outcomes[entry.final.key] = scored
        versions = {name: manifest["versions"].get(name, now) for name, now in versions.items()}
    else:
        with exclusive(folder, console), closing(Trainer(run, store, console, 1)) as trainer:
            trainer.complete([entry.final])
        if not run.ok([entry.final]):
            return False
    for row in read_json(folder / "summary.json")["holdout"]:
        if (row["dataset"], row["model"]) == (dataset, model) and row["sha256"] != run.model_hash(
            entry
        ):
            raise InputError(
                "the model that met the holdout is gone from cells/, and retraining gave another; "
                "run the spec again."
            )

    card = {"run": spec.name, "revision": manifest["revision"], "dataset": dataset, "model": model}
    card |= {"params": run.values(entry.final)["params"], "versions": versions}
    try:
        content, sample = run.model_bytes(entry), _sample(plan, dataset)
        with plan.modules:
            written = export_model(content, sample, card, output, onnx)
    except RuntimeError as error:
        console.print(f"Nothing was exported: {error}.")
        return False
    console.print(f"Exported {model} to {output}, read back and checked: {', '.join(written)}.")
    console.print(f"SHA-256 of the joblib model: {run.model_hash(entry)}")
    return True


def _check_format(kind: str, adapter: type[Model], form: str, onnx: bool) -> None:
    if kind == "incumbent":
        raise InputError("a column of scores is not a model that can be exported.")
    if form == "native" and not adapter.native_file:
        raise InputError("only xgboost and lightgbm have a native format.")
    if onnx and adapter not in trees_of.registry:
        raise InputError(f"ONNX export covers the six main models, and not {kind}.")
    if onnx and not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise missing_extra("ONNX export", "onnx")


def _sample(plan: Plan, dataset: str) -> pd.DataFrame:
    """Some training rows, as the source has them."""
    prepared = plan.comparisons[dataset].prepared
    table = fetch(prepared.spec, plan.document.folder)
    reader = ColumnReader(table, prepared.spec)
    table.frame = table.frame.iloc[
        prepared.data.rows[:: max(1, len(prepared.data) // _CHECKED_ROWS)]
    ]
    return pd.DataFrame(
        {column.name: reader.read(column.name, column)[0] for column in prepared.columns}
    )
