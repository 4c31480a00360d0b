"""Find a column that marks repeated subjects, whom shuffled folds would let a model recognise.

A town or a product also has many rows and an effect on the target. What sets a subject apart is
that its other features identify it, so a model that never sees the column still profits.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.folds import TrainTest, shuffled_folds
from harness.data.identifiers import is_whole
from harness.data.inflation import (
    MIN_GAP,
    Inflation,
    feature_ranks,
    forest_residuals,
    left_over,
    target_matrix,
)
from harness.data.questions import Answer, Question

_SAMPLE_ROWS, _SAMPLE_LEVELS, _FOLDS = 3000, 100, 3
_MIN_LEVELS, _MANY_LEVELS, _MIN_PAIRS, _FEW_ROWS, _ASKED_ROWS = 8, 20, 20, 10, 300
_MAX_SCREENED, _MAX_MEASURED = 30, 3
_SHARE_OF_SCORE = 0.15  # zip codes, with their houses' coordinates, reach about 0.1


@dataclass(frozen=True)
class Subjects:
    column: str
    units: Array  # each row's subject
    inflation: Inflation

    @property
    def question(self) -> Question:
        return Question(
            f"'{self.column}' marks repeated subjects: a trial model's R² is "
            f"{self.inflation.shuffled:.2f} on shuffled folds, but {self.inflation.strict:.2f} "
            "when each subject's rows share a fold.",
            Answer("group", self.column, "if the model will meet new subjects"),
            Answer("group", False, "if it will only meet these again"),
        )


@dataclass(frozen=True)
class _Candidate:
    """A sample of a column's levels, with each level's rows next to each other."""

    column: str
    rows: Array
    levels: Array  # of `rows`; they rise with the column's values
    n_levels: int  # that repeat, in the whole column
    target_likeness: float  # the target's correlation between two rows of one level
    has_few_rows: bool  # for each level


@dataclass(frozen=True)
class _Trial:
    candidate: _Candidate
    X: Array  # what the trial model sees of the candidate's rows
    promise: float  # a quick guess at the gap
    by_heart: bool  # a model can tell each level for certain


def find_subjects(columns: dict[str, pd.Series], data: Dataset) -> Subjects | None:
    """`columns` hold the same rows as `data`, and need not be among its features."""
    # Copies share a fold already, so only one of each counts.
    rows = np.random.default_rng(0).permutation(np.unique(data.units, return_index=True)[1])
    candidates = [c for name in columns if (c := _candidate(name, columns[name], data, rows))]
    candidates.sort(key=lambda candidate: -candidate.target_likeness)
    trials = [trial for c in candidates[:_MAX_SCREENED] if (trial := _trial(c, data))]
    trials.sort(key=lambda trial: -trial.promise)
    measured = [(t.candidate, _inflation(t, data)) for t in trials[:_MAX_MEASURED]]
    found = [
        (candidate, inflation)
        for candidate, inflation in measured
        if inflation.matters(_SHARE_OF_SCORE)
    ]
    if not found:
        return None
    # A subject's age keeps its rows together too, along with those of others: prefer the finest.
    widest = max(inflation.gap for _, inflation in found)
    best, inflation = max(
        (pair for pair in found if pair[1].gap > 0.7 * widest),
        key=lambda pair: (
            pair[0].n_levels,
            pair[0].column not in data.features,
            columns[pair[0].column].dtype == "category",
        ),
    )
    return Subjects(best.column, number_groups(columns[best.column]), inflation)


def number_groups(values: pd.Series) -> Array:
    """Number the rows by their value, in its order. A row without one is a group of its own."""
    codes = pd.factorize(values, sort=True)[0]
    return np.asarray(np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes))


def _candidate(name: str, values: pd.Series, data: Dataset, rows: Array) -> _Candidate | None:
    """None unless the column has many levels, and the rows of one have like targets."""
    if values.dtype != "category" and not is_whole(values.head(1000)):
        return None
    levels = number_groups(values)[rows]
    sizes = np.bincount(levels)
    if not _could_be_subjects(sizes[sizes > 0]):
        return None
    picked = _sample_levels(levels, data.y[rows] if data.labels else None)
    rows, levels = rows[picked], levels[picked]
    paired = np.flatnonzero(levels[1:] == levels[:-1])
    if len(paired) < _MIN_PAIRS:
        return None
    targets = target_matrix(data, rows)
    likeness = (targets[paired] * targets[paired + 1]).sum(axis=1).mean()
    if likeness < max(MIN_GAP, 2 / np.sqrt(len(paired))):
        return None
    repeated = sizes[sizes > 1]
    return _Candidate(name, rows, levels, len(repeated), likeness, repeated.mean() <= _FEW_ROWS)


def _could_be_subjects(sizes: Array) -> bool:
    """Many levels, or a few of like size. An ordinary column has most of its rows in a few."""
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    spread = effective >= _MANY_LEVELS or effective >= 0.75 * len(sizes)
    return bool(spread and (sizes > 1).sum() >= _MIN_LEVELS)


def _sample_levels(levels: Array, classes: Array | None) -> Array:
    """Positions of the first rows of some levels, by level. Levels with a rare class come first."""
    sizes = np.bincount(levels)
    most_rows = _SAMPLE_ROWS // min(int(np.count_nonzero(sizes)), _SAMPLE_LEVELS)
    rarest = np.ones(len(sizes))
    if classes is not None:
        codes = classes.astype(int)
        np.minimum.at(rarest, levels, (np.bincount(codes) / len(codes))[codes])
    queue = np.argsort(np.random.default_rng(0).exponential(rarest))
    chosen = queue[np.cumsum(np.minimum(sizes, most_rows)[queue]) <= _SAMPLE_ROWS]
    positions = np.flatnonzero(np.isin(levels, chosen))
    positions = positions[np.argsort(levels[positions], kind="stable")]
    place_in_level = np.arange(len(positions)) - np.searchsorted(
        levels[positions], levels[positions]
    )
    return np.asarray(positions[place_in_level < most_rows])


def _trial(candidate: _Candidate, data: Dataset) -> _Trial | None:
    """None unless a model could tell which level a row belongs to."""
    name, levels = candidate.column, candidate.levels
    ranks = feature_ranks(data.features, candidate.rows)
    others = ranks.drop(columns=name, errors="ignore")
    if name in data.features and _settles_target(candidate, data):
        return _Trial(candidate, np.column_stack([others, levels]), candidate.target_likeness, True)
    others = others.drop(columns=_other_names(candidate, others, data))
    recognised = _recognised(others.to_numpy(), levels)
    promise = recognised * candidate.target_likeness
    # A region narrows a town down too; among few levels, it takes more to be a subject.
    if recognised < len(np.unique(levels)) ** -0.3 or promise < MIN_GAP:
        return None
    # An ordinary number must stay in sight: its effect carries over to values that are new.
    numeric = name in data.features and data.features[name].dtype != "category"
    X = np.column_stack([others, levels] if numeric else [others])
    return _Trial(candidate, X, promise, recognised > 0.8 and candidate.has_few_rows)


def _other_names(candidate: _Candidate, ranks: pd.DataFrame, data: Dataset) -> list[str]:
    """The features that only restate the column, as a product's name and code do each other."""
    same = candidate.levels[1:] == candidate.levels[:-1]
    fixed = ranks.columns[(np.diff(ranks, axis=0)[same] == 0).all(axis=0)]
    twins = [name for name in fixed if ranks[name].nunique() == (~same).sum() + 1]
    names = [name for name in twins if data.features[name].dtype == "category"]
    numbers = [name for name in twins if name not in names]
    is_code = len(numbers) == 1 and is_whole(data.features[numbers[0]].head(1000))
    return twins if is_code and candidate.column in data.features else names


def _recognised(X: Array, levels: Array) -> float:
    """The share of rows whose nearest neighbour is of their own level, less that of the next one.

    An ordinary number that merely correlates with the features has as many in either.
    """
    if not X.size:
        return 0.0
    rng = np.random.default_rng(0)
    within = (np.diff(X, axis=0)[levels[1:] == levels[:-1]] ** 2).mean(axis=0) / 2
    steadiness = (X.var(axis=0) - within).clip(0) / (within + X.var(axis=0) / 100 + 1e-12)
    X = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-12) * np.sqrt(steadiness)
    asked = rng.permutation(len(X))[:_ASKED_ROWS]
    tie_breaks = 1e-6 * rng.random(len(X))
    distances = (X**2).sum(axis=1) + tie_breaks - 2 * X[asked] @ X.T
    distances[np.arange(len(asked)), asked] = np.inf
    order = np.unique(levels, return_inverse=True)[1]
    apart = np.abs(order[distances.argmin(axis=1)] - order[asked])
    return float((apart == 0).mean() - (apart == 1).mean() / 2)


def _settles_target(candidate: _Candidate, data: Dataset) -> bool:
    """Whether a model could look the target up by the column itself, as no ordinary effect allows.

    That takes levels of a few rows with nearly one target, or many levels with exactly one.
    """
    targets = target_matrix(data, candidate.rows)
    same = candidate.levels[1:] == candidate.levels[:-1]
    steps = (np.diff(targets, axis=0) ** 2).sum(axis=1) / 2
    within, between = steps[same].mean(), steps[~same].mean()
    small = candidate.has_few_rows and within < between / 4
    return bool(small or (within == 0 < between and candidate.n_levels >= _MANY_LEVELS))


def _inflation(trial: _Trial, data: Dataset) -> Inflation:
    levels, targets = trial.candidate.levels, target_matrix(data, trial.candidate.rows)
    strict = forest_residuals(trial.X, targets, _splits(levels))
    shuffled = _splits(np.arange(len(levels)))
    if not trial.by_heart:
        return Inflation.of(forest_residuals(trial.X, targets, shuffled), strict)
    # A forest learns less from a subject's one or two rows than a booster does. So add to it the
    # mean residual of the subject's training rows.
    recalled = np.zeros_like(strict)
    for train, test in shuffled:
        means = pd.DataFrame(strict[train]).groupby(levels[train]).mean()
        recalled[test] = means.reindex(levels[test], fill_value=0.0)
    return Inflation.of(left_over(strict, recalled), strict)


def _splits(units: Array) -> list[TrainTest]:
    return shuffled_folds(units, np.zeros(len(units), int), _FOLDS, seed=0)
