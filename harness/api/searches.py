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
from harness.search.space import inside, is_whole
from harness.spec.knobs import Value
from harness.spec.schema import Dimension, Range, Space
from harness.study.study import DatasetStudy, Failure


class FinishedSearch(optuna.Study):
    """A trial has the settings and the score that Optuna saw, which are those of its screening.

    The finalists were then run in full, and that decided. So the best trial is the one that was
    chosen, which need not have the best value.
    """

    @property
    def best_params(self) -> dict[str, Any]:
        """Those of the best trial's full run."""
        return dict(self.best_trial.user_attrs["params"])

    @property
    def best_trial(self) -> FrozenTrial:
        return next(trial for trial in self.trials if trial.user_attrs.get("chosen"))

    @property
    def best_trials(self) -> list[FrozenTrial]:
        return [self.best_trial]


def as_optuna(name: str, search: SearchHistory, space: Space) -> optuna.Study:
    if not (search.exact or any(trial.screening_score is not None for trial in search.trials)):
        raise InputError(f"there was no search for {name}: the model was not tuned.")
    higher = METRICS[search.metric].sign > 0
    storage = optuna.storages.InMemoryStorage()
    optuna.create_study(
        storage=storage, study_name=name, direction="maximize" if higher else "minimize"
    )
    study = FinishedSearch(name, storage)
    study.set_user_attr("metric", search.metric)
    distributions = _distributions(search, space)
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
    return cell.search, dataset.protocol.searches[model].space


def search_in_table(rows: pd.DataFrame, metric: str) -> tuple[SearchHistory, Space]:
    """For results without a study. They do not hold the space."""
    texts = rows.filter(["params", "screening_params"])
    rows = rows.assign(**texts.astype(object).map(json.loads, na_action="ignore"))
    rows = rows[[field.name for field in fields(TrialResult) if field.name in rows]].astype(object)
    trials = [TrialResult(**row) for row in rows.where(rows.notna(), None).to_dict("records")]
    exact = len(trials) > 1 and all(trial.screening_score is None for trial in trials)
    return SearchHistory(metric, trials, None, exact=exact), {}


def _distributions(search: SearchHistory, space: Space) -> dict[str, BaseDistribution]:
    """Of the knobs that Optuna proposed: their space, or else what the trials span."""
    seen = [trial.seen_by_optuna[0] for trial in search.trials]
    distributions = {}
    for knob in (knob for knob in seen[0] if all(knob in params for params in seen)):
        values = [params[knob] for params in seen]
        if knob in space and all(inside({knob: v}, {knob: space[knob]})[knob] == v for v in values):
            dimension = space[knob]
        else:
            dimension = _spanning(values)
        if knob not in search.paced and (knob in space or len(set(map(repr, values))) > 1):
            distributions[knob] = _distribution(dimension)
    return distributions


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
    params, value = trial.seen_by_optuna
    return optuna.trial.create_trial(
        state=TrialState.FAIL if value is None else TrialState.COMPLETE,
        value=value,
        params={knob: params[knob] for knob in distributions},
        distributions=distributions,
        intermediate_values={rounds: score for rounds, score in points if score is not None},
        user_attrs={
            "chosen": trial.chosen,
            "score": trial.score,
            "rounds": trial.rounds,
            "params": trial.params,
            "screening_params": trial.screening_params,
        },
    )
