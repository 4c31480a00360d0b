"""What is known of a dataset's part of a study before any training: rows, folds and models."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from harness.arrays import Array
from harness.data.folds import Fold
from harness.data.remarks import Remark
from harness.metrics import Metric, get_metric
from harness.spec.knobs import Params, Value
from harness.spec.schema import Space, TaskType


@dataclass(frozen=True)
class Levels:
    names: list[str]
    codes: Array  # each row's index in `names`


@dataclass(frozen=True, eq=False)
class Context:
    """All that judging needs to know of each row. The features are not part of it."""

    source_rows: Array  # positions in the source, counted from 0
    y: Array  # a class is its index in the labels, and the positive class is 1
    weights: Array  # ones, where the spec names none
    units: Array  # rows with one number share a fold: a group, or copies of a row
    times: Array | None  # dates or numbers
    truth: Array | None
    segments: dict[str, Levels]  # and protected columns
    ids: Array | None = None  # UTF-8 bytes, where the spec names an `id`

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def n_units(self) -> int:
        return len(np.unique(self.units))

    @property
    def is_grouped(self) -> bool:
        """A few copies or returning customers do not count."""
        return self.n_units < 0.9 * len(self)

    @cached_property
    def unequal_weights(self) -> Array | None:
        """None if all are 1: metrics are then quicker, and exact in their counts."""
        return None if (self.weights == 1).all() else self.weights

    def take(self, positions: Array) -> Self:
        return replace(
            self,
            source_rows=self.source_rows[positions],
            y=self.y[positions],
            weights=self.weights[positions],
            units=self.units[positions],
            times=None if self.times is None else self.times[positions],
            truth=None if self.truth is None else self.truth[positions],
            segments={k: Levels(v.names, v.codes[positions]) for k, v in self.segments.items()},
            ids=None if self.ids is None else self.ids[positions],
        )

    def in_segment(self, segment: tuple[str, str] | None) -> Array:
        """`segment` is a column and one of its levels; None stands for all rows."""
        if segment is None:
            return np.ones(len(self), bool)
        levels = self.segments[segment[0]]
        return np.asarray(levels.codes == levels.names.index(segment[1]))


@dataclass(frozen=True)
class ModelDescription:
    kind: str
    trials: int
    space: str
    categories: str
    notes: list[str]
    cells: int
    fits: int  # at most
    learns: bool = True  # False for a column of existing scores, or a fitted model
    boosted: bool = False  # and sees every feature, so that it can speak for boosting
    surrogate: str | None = None  # what stands in for it on the inner folds
    exact: bool = False  # every trial ran in full


@dataclass(frozen=True, kw_only=True)
class Description:
    """The protocol in words, for `harness check` and for the report."""

    name: str
    task: TaskType
    rows: int
    labels: tuple[str, ...]
    metric: str
    repeats: int
    timed: bool
    synthetic: bool
    source: str
    credit: str | None
    description: str
    folds: str
    remarks: list[Remark]
    models: dict[str, ModelDescription]
    categorical_share: float | None = None  # of the features

    def boosters_against(self, baseline: str) -> list[str]:
        """Those to pool, if there are several and the baseline is not one."""
        boosters = sorted(name for name, model in self.models.items() if model.boosted)
        return boosters if len(boosters) > 1 and baseline not in boosters else []


@dataclass(frozen=True)
class SearchSettings:
    """What was asked of the tuner for one model."""

    defaults: Params  # every knob that the model has, with the fixed values laid over them
    space: Space
    trials: int
    early_stopping: bool
    sweep: list[Value]


@dataclass(frozen=True, eq=False)
class Protocol:
    about: Description
    metrics: list[str]  # the first is tuned and ranked
    quantile: float
    rows: Context
    folds: list[Fold]
    holdout: Context | None
    holdout_start: int  # the first of `source_rows` that comes from a second file, else 0
    searches: dict[str, SearchSettings]  # by model
    features: dict[str, list[str]] = field(default_factory=dict)  # that each model sees
    dropped: list[str] = field(default_factory=list)  # columns, by the spec or by the checks

    @property
    def name(self) -> str:
        return self.about.name

    @property
    def metric(self) -> Metric:
        return self.metric_for(self.metrics[0])

    def metric_for(self, name: str) -> Metric:
        return get_metric(name, self.about.task, self.quantile)

    @cached_property
    def tested(self) -> Array:
        """The first repeat's test positions, fold after fold."""
        return np.concatenate([fold.test for fold in self.folds if fold.repeat == 0])
