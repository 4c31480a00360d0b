"""Does it hold over time? Scores by period, and drift from the training rows to the holdout."""

from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.evidence import Evidence
from harness.arrays import Array
from harness.data.dataset import Dataset

_MAX_PERIODS = 14


def by_period(evidence: Evidence) -> list[dict[str, Any]]:
    holdout, models = evidence.prepared.holdout, evidence.ranked
    tested = evidence.data.take(evidence.out_of_fold(models[0])[0])
    parts = [("cv", tested, {model: evidence.out_of_fold(model)[1] for model in models})]
    if holdout:
        later = {model: p for model in models if (p := evidence.on_holdout(model)) is not None}
        parts.append(("holdout", holdout, later))
    times = evidence.prepared.context["(time)"]
    periods = _periods(times.iloc[np.concatenate([data.rows for _, data, _ in parts])])
    records = []
    for scope, data, predictions in parts:
        own = periods.loc[data.rows].reset_index(drop=True)
        for period, rows in sorted(own.groupby(own, observed=True).indices.items()):
            if len(rows) < len(own) / own.nunique() / 10:
                continue  # a sliver of a period, whose score would be noise
            scores = {
                model: evidence.metric(data.y[rows], values[rows], data.weights_of(rows))
                for model, values in predictions.items()
            }
            records.append(
                {"scope": scope, "period": str(period), "rows": len(rows), "scores": scores}
            )
    return records


def _periods(times: pd.Series) -> pd.Series:
    if times.dtype.kind != "M":
        return (
            times
            if times.nunique() <= _MAX_PERIODS
            else pd.qcut(times, 8, precision=1, duplicates="drop")
        )
    calendars = (times.dt.to_period(unit) for unit in "DMQ")
    return next((p for p in calendars if p.nunique() <= _MAX_PERIODS), times.dt.to_period("Y"))


def drift(evidence: Evidence, holdout: Dataset) -> dict[str, dict[str, float]]:
    def score(predictions: Array) -> pd.Series:
        if predictions.ndim == 1 or predictions.shape[1] > 2:
            return pd.Series(predictions if predictions.ndim == 1 else predictions.max(axis=1))
        return pd.Series(predictions[:, 1])

    return {
        "scores": {
            model: psi(score(evidence.out_of_fold(model)[1]), score(later))
            for model in evidence.ranked
            if (later := evidence.on_holdout(model)) is not None
        },
        "features": {
            name: psi(column, holdout.features[name])
            for name, column in evidence.data.features.items()
        },
    }


def psi(before: pd.Series, after: pd.Series) -> float:
    """The population stability index, over tenths or common levels, with a bin for missing."""
    if before.dtype == "category":
        common = pd.Index(before.value_counts().index[:20].astype(object))
        bins = [common.get_indexer(values.astype(object)) + 1 for values in (before, after)]
    else:
        cuts = before.quantile(np.linspace(0.1, 0.9, 9), interpolation="lower").dropna().unique()
        bins = [np.searchsorted(cuts, values) for values in (before, after)]
    counts = np.array(
        [
            np.bincount(np.where(v.isna(), 21, b), minlength=22)
            for b, v in zip(bins, (before, after), strict=True)
        ]
    )
    counts = np.maximum(counts[:, counts.any(axis=0)], 0.5)  # an empty bin must not give infinity
    first, second = counts / counts.sum(axis=1, keepdims=True)
    return float(((second - first) * np.log(second / first)).sum())
