"""From a model's predictions on each fold to a measurement of its score."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.analysis.design import Design
from harness.analysis.influence import contributions, is_mean
from harness.analysis.uncertainty import Measurement
from harness.arrays import Array
from harness.metrics import Metric

_FEW_UNITS = 20  # with fewer groups, their contributions say no more than the folds
_FEWEST = 10  # for an interval: rows of the rarer class, and groups in a segment or a holdout
_MISRANKED = 0.4  # the share of its pairs that one more hard row would get wrong
_EXPOSED = 100  # probabilities of 0, among which one may well be wrong
_RUINED_TOGETHER = 10  # rows of one group, at most
_MEAN_INFLATION, _RANK_INFLATION = 1.4, 2.0  # of a lone score: a mean over rows, or any other
# Of a gap. KS's rows overstate its variance.
_REGRESSION_GAP_INFLATION, _CLASS_GAP_INFLATION, _KS_GAP_INFLATION = 1.2, 1.1, 0.8


def measure(
    metric: Metric,
    y: Array,
    weights: Array | None,
    predictions: Sequence[Array],
    design: Design,
    segment: Array | None = None,
) -> Measurement:
    """`predictions` has one array for each fold. `y`, `weights` and the mask cover all rows."""
    if segment is not None:
        inside = [segment[rows] for rows in design.tests]
        predictions = [own[mask] for own, mask in zip(predictions, inside, strict=True)]
        tests = [rows[mask] for rows, mask in zip(design.tests, inside, strict=True)]
    else:
        tests = list(design.tests)

    folds, by_row = np.empty(len(tests)), np.zeros((design.n_repeats, len(y)))
    tested, scored, checksum = np.zeros(len(y), bool), np.zeros(len(y), bool), 0
    for fold, (rows, predicted) in enumerate(zip(tests, predictions, strict=True)):
        fold_data = y[rows], predicted, None if weights is None else weights[rows]
        folds[fold], tested[rows] = metric(*fold_data), True
        checksum = zlib.crc32(predicted.tobytes(), checksum)
        if np.isfinite(folds[fold]):
            by_row[design.repeats[fold], rows] = contributions(metric, *fold_data)
            scored[rows] = True
    if not scored.any():
        return Measurement(design, folds, too_few=True)

    units = pd.factorize(design.units[tested])[0]
    sizes = np.bincount(units, (scored if weights is None else scored * weights)[tested])
    n_units = float(sizes.sum() ** 2 / np.square(sizes).sum())  # Kish's effective number
    n_folds, parts = np.isfinite(folds).sum() / design.n_repeats, None
    if design.is_holdout or n_units >= max(_FEW_UNITS, 2 * n_folds):
        centring = math.sqrt(n_units / max(1, n_units - n_folds))  # it used up a unit in each fold
        parts = centring / n_folds * np.array([np.bincount(units, own[tested]) for own in by_row])

    needs_enough = design.is_holdout or segment is not None
    score = Measurement(
        design,
        folds,
        parts,
        n_units,
        limits=_limits(metric, predictions[0]),
        inflation=_MEAN_INFLATION if is_mean(metric) else _RANK_INFLATION,
        is_score=True,
        too_few=needs_enough and bool(np.count_nonzero(sizes) < _FEWEST),
        checksum=checksum,
    )
    if predictions[0].ndim == 1:
        return replace(
            score,
            gap_inflation=_REGRESSION_GAP_INFLATION,
            heavy_tailed=True,
            concentration=_concentration(by_row.mean(axis=0)),
        )
    class_counts = np.bincount(y[scored].astype(np.intp))
    together = min(len(units) / len(sizes), _RUINED_TOGETHER)
    ruin = together * _ruin(predictions, design.n_repeats) if metric.name == "log_loss" else 0.0
    return replace(
        score,
        gap_inflation=_KS_GAP_INFLATION if metric.name == "ks" else _CLASS_GAP_INFLATION,
        resolution=_resolution(metric, class_counts[class_counts > 0]),
        ruin=(0.0, ruin),
        too_few=score.too_few or bool((class_counts >= _FEWEST).sum() < 2),
    )


def _concentration(errors: Array) -> float:
    """The sum of the squares of the rows' shares in the variance."""
    if not errors.any():
        return 0.0
    squares = np.square(errors / np.abs(errors).max())
    return float(np.square(squares / squares.sum()).sum())


def _limits(metric: Metric, predictions: Array) -> tuple[float, float]:
    if metric.name == "brier":
        return 0.0, 1.0 if predictions.shape[1] == 2 else 2.0
    if metric.sign < 0:
        return 0.0, math.inf
    return {"r2": -math.inf, "gini": -1.0}.get(metric.name, 0.0), 1.0


def _resolution(metric: Metric, class_counts: Array) -> float:
    if is_mean(metric):
        return float(1 / class_counts.sum()) if metric.name == "accuracy" else 0.0
    averaged_over = len(class_counts) if len(class_counts) > 2 else 1
    # Gini doubles AUC's scale, and a miss near the top lowers the precision of all rows below it.
    span = 2 if metric.name in ("gini", "average_precision") else 1
    return float(span * _MISRANKED / class_counts.min() / averaged_over)


def _ruin(predictions: Sequence[Array], n_repeats: int) -> float:
    """A forest can give a class no chance. One such miss outweighs dozens, yet may not be drawn."""
    eps, n_rows = np.finfo(float).eps, sum(map(len, predictions)) / n_repeats
    n_zeros = sum(np.count_nonzero(own <= eps) for own in predictions) / n_repeats
    return float(min(1, n_zeros / _EXPOSED) * -np.log(eps) / n_rows)
