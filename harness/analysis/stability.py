"""Does it hold over time? Scores by period, and drift from the training rows to the holdout."""

import numpy as np
import pandas as pd

from harness.analysis.evidence import Evidence
from harness.analysis.summary import Period, Scope, Stability
from harness.arrays import Array
from harness.data.distribution import bin_counts
from harness.study.protocol import Context

_MAX_PERIODS = 14


def by_period(evidence: Evidence) -> list[Period]:
    if not evidence.protocol.about.timed:
        return []
    out_of_fold = {model: evidence.study.out_of_fold(model) for model in evidence.ranked}
    parts: list[tuple[Scope, Context, dict[str, Array]]] = [("cv", evidence.tested, out_of_fold)]
    if holdout := evidence.protocol.holdout:
        parts.append(("holdout", holdout, evidence.on_holdout))
    periods = _periods(pd.concat({scope: pd.Series(rows.times) for scope, rows, _ in parts}))
    found = []
    for scope, rows, predictions in parts:
        own = periods.loc[scope]
        for period, inside in sorted(own.groupby(own, observed=True).indices.items()):
            if len(inside) < len(own) / own.nunique() / 10:
                continue  # a sliver of a period, whose score would be noise
            y, weights = rows.y[inside], rows.weights[inside]
            scores = {m: evidence.metric(y, p[inside], weights) for m, p in predictions.items()}
            found.append(Period(scope, str(period), len(inside), dict(scores)))
    return found


def _periods(times: pd.Series) -> pd.Series:
    if times.dtype.kind != "M":
        return (
            times
            if times.nunique() <= _MAX_PERIODS
            else pd.qcut(times, 8, precision=1, duplicates="drop")
        )
    calendars = (times.dt.to_period(unit) for unit in "DMQ")
    return next((p for p in calendars if p.nunique() <= _MAX_PERIODS), times.dt.to_period("Y"))


def drift(evidence: Evidence) -> Stability:
    def score(predictions: Array) -> pd.Series:
        if predictions.ndim == 1 or predictions.shape[1] > 2:
            return pd.Series(predictions if predictions.ndim == 1 else predictions.max(axis=1))
        return pd.Series(predictions[:, 1])

    return Stability(
        scores={
            model: psi(bin_counts(score(evidence.study.out_of_fold(model)), score(later)))
            for model, later in evidence.on_holdout.items()
            if model not in evidence.seen
        },
        features={name: psi(counts) for name, counts in evidence.study.shifts.items()},
    )


def psi(counts: Array) -> float:
    """The population stability index, from the rows in each bin before and after."""
    counts = np.maximum(counts[:, counts.any(axis=0)], 0.5)  # an empty bin must not give infinity
    first, second = counts / counts.sum(axis=1, keepdims=True)
    return float(((second - first) * np.log(second / first)).sum())
