"""Load a spec's data, and settle what each model will do with it. Nothing is trained."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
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
from harness.engine.jobs import Outline
from harness.engine.store import DatasetStore, Views
from harness.errors import InputError, unknown
from harness.metrics import (
    DEFAULT_METRIC,
    METRIC_OF_LOSS,
    METRICS,
    Metric,
    get_metric,
    standard_metrics,
)
from harness.models.outside import LoadExport, Opened, open_fitted
from harness.models.pipeline import ModelConfig
from harness.models.predictor import Interface
from harness.models.production import score_rows
from harness.search.resolving import checked_space, resolve
from harness.seeds import seed_for
from harness.spec.document import Document
from harness.spec.knobs import Value
from harness.spec.schema import DatasetSpec, ModelSpec, Spec

SMALL_DATA_ROWS, SMALL_DATA_REPEATS = 10_000, 3


@dataclass(frozen=True)
class ModelInput:
    name: str
    config: ModelConfig
    notes: list[str]  # on what the spec asks for and the model lacks
    data: Outline  # as this model sees it
    holdout: Outline | None
    interface: Interface
    sweep: dict[Value, ModelConfig]


@dataclass(frozen=True)
class DatasetInput:
    """It holds no features: those come from the `DatasetStore`."""

    name: str
    data: Outline
    metrics: list[str]  # the first is tuned and ranked
    folds: list[Fold]
    models: list[ModelInput]


class CannotLoad(InputError):
    """The trouble lies with one dataset, and the spec's others can do without it."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason  # fit for a report that is shared: it does not say where the spec lies


class InputReader:
    """Reads a spec's datasets, one at a time, into its `store`."""

    def __init__(self, spec: Spec, document: Document, load_export: LoadExport, ask: bool) -> None:
        """Without `ask`, the checks leave open questions about the data unasked."""
        _check_spec(spec, document)
        self._spec, self._document, self._ask = spec, document, ask
        self._fitted = _fitted_models(spec, document, load_export)
        self.store = DatasetStore()

    def read(self, index: int) -> tuple[DatasetInput, Prepared]:
        """Raises `CannotLoad` for a fault of the data, and `InputError` for a slip in the spec."""
        spec, document, entry = self._spec, self._document, self._spec.datasets[index]
        with self._loading(index):
            prepared = prepare(entry, document.folder, _score_columns(spec), ask=self._ask)
        data, own_columns = prepared.data, prepared.context.columns
        prepared = _with_fitted_scores(prepared, spec, document, self._fitted)
        prepared = replace(prepared, remarks=prepared.remarks + small_classes(data, spec.cv.folds))
        with document.blame(*(("datasets", index) if entry.metric else ())):
            name = entry.metric or spec.metric or DEFAULT_METRIC[data.task]
            metric = get_metric(name, data.task, spec.quantile)
        with self._loading(index):
            folds = _folds(spec, entry.name, data, metric)
        models, views = [], {data.fingerprint: data}
        for position, model in enumerate(spec.models):
            with document.blame("models", position):
                found, seen = _model(model, spec, prepared, min(fold.n_train for fold in folds))
            notes = [self._fitted[model.name].source] if model.fitted else found.notes
            models.append(replace(found, notes=notes))
            views |= seen
        outputs = prepared.context.drop(columns=own_columns).copy()
        read_again = partial(_read_again, spec, entry, document.folder, outputs)
        self.store.add(entry.name, views, read_again, alone=len(spec.datasets) == 1)
        metrics = list(dict.fromkeys([name, *standard_metrics(data.task), *_loss_metrics(models)]))
        return DatasetInput(entry.name, Outline.of(data), metrics, folds, models), prepared

    @contextmanager
    def _loading(self, index: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self._cannot_load(str(error), index, *error.place) from None
        except Exception as error:  # such as a lack of memory, or of the right to open a folder
            if len(self._spec.datasets) == 1:
                raise
            raise self._cannot_load(f"{type(error).__name__}: {error}", index) from None

    def _cannot_load(self, problem: str, *place: str | int) -> CannotLoad:
        folder = self._document.folder
        # The choices for a missing file are whatever else lies in its folder.
        reason = re.sub(" Choices: .*", "", problem).replace(str(folder), folder.name or "/")
        return CannotLoad(f"{self._document.locate('datasets', *place)}: {problem}", reason)


def check_margin(spec: Spec, document: Document, inputs: list[DatasetInput]) -> None:
    if spec.margin and len({each.metrics[0] for each in inputs}) > 1:
        with document.blame("margin"):
            raise InputError("one margin cannot serve datasets with different metrics.")


def _check_spec(spec: Spec, document: Document) -> None:
    """The slips that show without any data."""
    with document.blame("search", "space"):
        checked_space(spec.search.space)
    with document.blame("sweep"):
        check_sweep(spec.sweep)
    with document.blame():
        check_size(spec)
    for index, entry in enumerate(spec.datasets):
        with document.blame("datasets", index):
            if entry.target is None:
                raise InputError("this key is required: name the column to predict.", "target")
            if entry.metric and entry.metric not in METRICS:
                raise unknown("metric", entry.metric, METRICS, "metric")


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


def _score_columns(spec: Spec) -> list[str]:
    return [model.column for model in spec.models if model.column]


def _read_again(spec: Spec, entry: DatasetSpec, folder: Path, outputs: pd.DataFrame) -> Views:
    """The fitted models' `outputs` were kept, so that no team's code runs a second time."""
    prepared = prepare(entry, folder, _score_columns(spec), ask=False)
    prepared = replace(prepared, context=prepared.context.join(outputs))
    parts = [prepared.data, *filter(None, [prepared.holdout])]
    seen = [_seen_by(model, prepared, part) for model in spec.models for part in parts]
    return {data.fingerprint: data for data in (prepared.data, *seen)}


def _folds(spec: Spec, name: str, data: Dataset, metric: Metric) -> list[Fold]:
    folds = []
    for repeat in range(_repeats(spec, data)):
        splits = make_folds(data, spec.cv.folds, fold_seed(spec, name, repeat))
        check_folds(data, splits, metric, spec.cv.inner_folds)
        folds += [Fold(repeat, k, test, len(train)) for k, (train, test) in enumerate(splits)]
    return folds


def _loss_metrics(models: list[ModelInput]) -> list[str]:
    configs = [config for model in models for config in (model.config, *model.sweep.values())]
    return sorted(filter(None, {METRIC_OF_LOSS.get(c.fixed.get("loss", "")) for c in configs}))


def fold_seed(spec: Spec, dataset: str, repeat: int) -> int:
    return seed_for(spec.seed, dataset, "outer", repeat)


def _repeats(spec: Spec, data: Dataset) -> int:
    if data.times is not None:
        return 1  # periods cannot be reshuffled
    wanted = spec.claims and len(data) < SMALL_DATA_ROWS
    return spec.cv.repeats or (SMALL_DATA_REPEATS if wanted else 1)


def _model(
    model: ModelSpec, spec: Spec, prepared: Prepared, n_train: int
) -> tuple[ModelInput, Views]:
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
    outlines = Outline.of(data), Outline.of(holdout) if holdout else None
    found = ModelInput(model.name, config, notes, *outlines, Interface.of(prepared, data), swept)
    return found, {seen.fingerprint: seen for seen in (data, holdout) if seen}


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
