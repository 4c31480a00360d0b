"""A stored search as an `optuna.Study`."""

import json
from dataclasses import fields
from typing import Any

import optuna
import pandas as pd
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from harness.errors import InputError, unknown
from harness.metrics import METRICS
from harness.search.history import LearningCurves, SearchHistory, TrialResult
from harness.search.space import is_whole
from harness.spec.knobs import Value
from harness.spec.schema import Dimension, Range, Space
from harness.study.study import DatasetStudy, Failure


class FinishedSearch(optuna.Study):
    """A trial's value is its screening score, which is what Optuna was told.

    The finalists were then run in full, and that decided. So the best trial is the one that was
    chosen, which need not have the best value.
    """

    @property
    def best_trial(self) -> FrozenTrial:
        return next(trial for trial in self.trials if trial.user_attrs.get("chosen"))

    @property
    def best_trials(self) -> list[FrozenTrial]:
        return [self.best_trial]


def as_optuna(name: str, search: SearchHistory, space: Space) -> optuna.Study:
    if not any(trial.screening_score is not None for trial in search.trials):
        raise InputError(f"there was no search for {name}: the model was not tuned.")
    higher = METRICS[search.metric].sign > 0
    storage = optuna.storages.InMemoryStorage()
    optuna.create_study(
        storage=storage, study_name=name, direction="maximize" if higher else "minimize"
    )
    study = FinishedSearch(name, storage)
    study.set_user_attr("metric", search.metric)
    distributions = {knob: _distribution(dimension) for knob, dimension in space.items()}
    study.add_trials(_frozen(trial, distributions, search.curves) for trial in search.trials)
    return study


def search_in(
    dataset: DatasetStudy, model: str, fold: int, repeat: int, at: Value
) -> tuple[SearchHistory, Space]:
    """`at` is a value of the sweep, or None for the search without it."""
    cells = dataset.models[model].cells
    if at is not None:
        swept = {point.value: point.cells for point in dataset.models[model].sweep}
        if at not in swept:
            raise unknown(f"value of the sweep for {model}:", at, swept)
        cells = swept[at]
    places = [(each.index, each.repeat) for each in dataset.protocol.folds]
    cell = dict(zip(places, cells, strict=True))[fold, repeat]
    if isinstance(cell, Failure):
        raise InputError(f"{model} failed on this fold: {cell.error}")
    space = dataset.protocol.searches[model].space
    searched = {knob for trial in cell.search.trials for knob in trial.params}
    return cell.search, {knob: space[knob] for knob in space if knob in searched}


def search_in_table(rows: pd.DataFrame, metric: str) -> tuple[SearchHistory, Space]:
    """For results without a study. They do not hold the space, so it is what the trials span."""
    rows = rows.assign(params=rows["params"].map(json.loads))
    rows = rows[[field.name for field in fields(TrialResult)]].astype(object)
    trials = [TrialResult(**row) for row in rows.where(rows.notna(), None).to_dict("records")]
    knobs = trials[0].params if trials else {}
    space = {knob: _spanning([trial.params[knob] for trial in trials]) for knob in knobs}
    return SearchHistory(metric, trials, None), space


def _spanning(values: list[Any]) -> Dimension:
    if all(type(value) in (int, float) for value in values):
        return Range(low=min(values), high=max(values))
    return list(dict.fromkeys(values))


def _distribution(dimension: Dimension) -> BaseDistribution:
    if not isinstance(dimension, Range):
        return CategoricalDistribution(dimension)
    if is_whole(dimension):
        return IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
    return FloatDistribution(dimension.low, dimension.high, dimension.log)


def _frozen(
    trial: TrialResult, distributions: dict[str, BaseDistribution], curves: LearningCurves | None
) -> FrozenTrial:
    points = zip(curves.rounds, curves.validation, strict=True) if curves and trial.chosen else ()
    return optuna.trial.create_trial(
        state=TrialState.FAIL if trial.screening_score is None else TrialState.COMPLETE,
        value=trial.screening_score,
        params=trial.params,
        distributions=distributions,
        intermediate_values={rounds: score for rounds, score in points if score is not None},
        user_attrs={"chosen": trial.chosen, "score": trial.score, "rounds": trial.rounds},
    )
