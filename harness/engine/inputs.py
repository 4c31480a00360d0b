"""Load a spec's data, and settle what each model will do with it. Nothing is trained."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset
from harness.data.folds import Fold, make_folds
from harness.data.prepare import Prepared, prepare
from harness.engine.feasibility import (
    DATA_SWEEPS,
    check_folds,
    check_size,
    check_spoiling,
    check_sweep,
    small_classes,
)
from harness.errors import InputError, unknown
from harness.metrics import DEFAULT_METRIC, METRIC_OF_LOSS, get_metric, standard_metrics
from harness.models.outside import LoadExport, Opened, open_fitted
from harness.models.pipeline import ModelConfig
from harness.models.production import score_rows
from harness.search.resolving import checked_space, resolve
from harness.seeds import seed_for
from harness.spec.document import Document
from harness.spec.knobs import Value
from harness.spec.schema import ModelSpec, Spec

SMALL_DATA_ROWS, SMALL_DATA_REPEATS = 10_000, 3


@dataclass(frozen=True)
class ModelInput:
    name: str
    config: ModelConfig
    notes: list[str]  # on what the spec asks for and the model lacks
    data: Dataset  # as this model sees it
    holdout: Dataset | None
    sweep: dict[Value, ModelConfig]


@dataclass(frozen=True)
class DatasetInput:
    prepared: Prepared
    metrics: list[str]  # the first is tuned and ranked
    folds: list[Fold]
    models: list[ModelInput]

    @property
    def name(self) -> str:
        return self.prepared.spec.name


def load_inputs(
    spec: Spec, document: Document, load_export: LoadExport, ask: bool = True
) -> list[DatasetInput]:
    """Without `ask`, the checks leave open questions about the data unasked."""
    with document.blame("search", "space"):
        checked_space(spec.search.space)
    with document.blame("sweep"):
        check_sweep(spec.sweep)
    with document.blame():
        check_size(spec)
    fitted = _fitted_models(spec, document, load_export)
    inputs = [_dataset(spec, document, index, fitted, ask) for index in range(len(spec.datasets))]
    if spec.margin and len({each.metrics[0] for each in inputs}) > 1:
        with document.blame("margin"):
            raise InputError("one margin cannot serve datasets with different metrics.")
    return inputs


def check_devices(spec: Spec, document: Document) -> None:
    """For runs on this machine; a cluster's workers check for themselves."""
    for index, model in enumerate(spec.models):
        if model.device == "cuda":
            with document.blame("models", index):
                ModelConfig(model.kind).adapter.check_device()


def _fitted_models(spec: Spec, document: Document, load_export: LoadExport) -> dict[str, Opened]:
    opened, lacking = {}, [dataset.name for dataset in spec.datasets if dataset.holdout is None]
    for position, model in enumerate(spec.models):
        with document.blame("models", position, "fitted"):
            if model.may_have_seen_rows and lacking:
                raise InputError(
                    f"{model.name} may have seen the rows of {lacking[0]}, and would flatter "
                    "itself on them. Give the dataset a `holdout` of rows that it has not seen, or "
                    "write `unseen: true` here if it has seen none of them."
                )
            if model.fitted:
                opened[model.name] = open_fitted(model.fitted, document.folder, load_export)
    return opened


def _with_fitted_scores(
    prepared: Prepared, spec: Spec, document: Document, fitted: dict[str, Opened]
) -> Prepared:
    """From here on, a fitted model is its predictions, which lie in the context."""
    for position, model in enumerate(spec.models):
        if model.fitted:
            with document.blame("models", position, "fitted"):
                scored = score_rows(fitted[model.name].model, model, prepared)
            context = prepared.context.join(scored.outputs.add_prefix(_outputs_of(model)))
            prepared = replace(prepared, context=context, remarks=prepared.remarks + scored.remarks)
    return replace(prepared, source=None)


def _outputs_of(model: ModelSpec) -> str:
    return f"(output of {model.name}) "


def _dataset(
    spec: Spec, document: Document, index: int, fitted: dict[str, Opened], ask: bool
) -> DatasetInput:
    dataset = spec.datasets[index]
    with document.blame("datasets", index):
        scores = [model.column for model in spec.models if model.column]
        prepared = prepare(dataset, document.folder, scores, ask=ask)
    prepared, data = _with_fitted_scores(prepared, spec, document, fitted), prepared.data
    prepared = replace(prepared, remarks=prepared.remarks + small_classes(data, spec.cv.folds))
    with document.blame(*(("datasets", index) if dataset.metric else ())):
        name = dataset.metric or spec.metric or DEFAULT_METRIC[data.task]
        metric = get_metric(name, data.task, spec.quantile)
    folds = []
    with document.blame("datasets", index):
        for repeat in range(_repeats(spec, data)):
            splits = make_folds(data, spec.cv.folds, fold_seed(spec, dataset.name, repeat))
            check_folds(data, splits, metric, spec.cv.inner_folds)
            folds += [Fold(repeat, k, test, len(train)) for k, (train, test) in enumerate(splits)]
    models = []
    for position, model in enumerate(spec.models):
        with document.blame("models", position):
            found = _model(model, spec, prepared, min(fold.n_train for fold in folds))
        models.append(replace(found, notes=[fitted[model.name].source]) if model.fitted else found)
    configs = [config for model in models for config in (model.config, *model.sweep.values())]
    special = {METRIC_OF_LOSS.get(config.fixed.get("loss", "")) for config in configs}
    metrics = [name, *standard_metrics(data.task), *sorted(filter(None, special))]
    return DatasetInput(prepared, list(dict.fromkeys(metrics)), folds, models)


def fold_seed(spec: Spec, dataset: str, repeat: int) -> int:
    return seed_for(spec.seed, dataset, "outer", repeat)


def _repeats(spec: Spec, data: Dataset) -> int:
    if data.times is not None:
        return 1  # periods cannot be reshuffled
    wanted = spec.claims and len(data) < SMALL_DATA_ROWS
    return spec.cv.repeats or (SMALL_DATA_REPEATS if wanted else 1)


def _model(model: ModelSpec, spec: Spec, prepared: Prepared, n_train: int) -> ModelInput:
    config, notes = resolve(model, spec, prepared)
    swept, sweep = {}, spec.sweep
    for value in sweep.values if sweep and model.name in (sweep.models or [model.name]) else ():
        assert sweep
        if sweep.over in DATA_SWEEPS:
            check_spoiling(sweep.over, float(value or 0), config, n_train)
            swept[value] = config
        elif sweep.models or sweep.over in config.adapter.defaults:
            swept[value] = resolve(_holding(model, sweep.over, value), spec, prepared)[0]
    data = _seen_by(model, prepared, prepared.data)
    holdout = prepared.holdout and _seen_by(model, prepared, prepared.holdout)
    return ModelInput(model.name, config, notes, data, holdout, swept)


def _holding(model: ModelSpec, knob: str, value: Any) -> ModelSpec:
    """The model with one knob fixed."""
    if not model.space:
        return model.model_copy(update={"params": model.params | {knob: value}})
    # Taking the knob out of its own space could empty it, which would bring the default one back.
    params = {name: given for name, given in model.params.items() if name != knob}
    return model.model_copy(update={"params": params, "space": model.space | {knob: [value]}})


def _seen_by(model: ModelSpec, prepared: Prepared, data: Dataset) -> Dataset:
    """The data as a model sees it. A column of scores sees itself, and nothing else."""
    if model.fitted:
        names = [name for name in prepared.context if name.startswith(_outputs_of(model))]
        outputs = prepared.context[names].to_numpy()[data.rows]
        return replace(data, features=pd.DataFrame(outputs).add_prefix("output "))
    if model.features or model.drop:
        return replace(data, features=data.features[_kept_features(model, prepared)])
    if model.column is None:
        return data
    scores = prepared.context[[model.column]].iloc[data.rows].reset_index(drop=True)
    if data.task == "multiclass":
        raise InputError("one column of scores cannot stand for more than two classes.", "column")
    if scores[model.column].dtype.kind != "f" or not np.isfinite(scores).all(axis=None):
        raise InputError(
            f"'{model.column}' must hold a finite number in every row, the holdout's too.", "column"
        )
    return replace(data, features=scores)


def _kept_features(model: ModelSpec, prepared: Prepared) -> list[str]:
    """In the data's order. The name of a date stands for all the features that are made of it."""
    every = prepared.data.features.columns
    meanings = {name: [name] for name in every}
    meanings |= {column.name: column.features_among(every) for column in prepared.columns}
    key, named = "features" if model.features else "drop", set[str]()
    for position, name in enumerate(model.features or model.drop):
        if name not in meanings:
            raise unknown("feature", name, meanings, key, position)
        named.update(meanings[name])
    if kept := [name for name in every if (name in named) == bool(model.features)]:
        return kept
    raise InputError("this drops every feature.", key)
