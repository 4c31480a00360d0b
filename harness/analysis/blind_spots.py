"""Where the gap lives: segments in which one model errs systematically and the other does not.

Half of the rows propose segments. Only the other half can confirm them, and gives their figures.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.inference import Estimate
from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.metrics import as_numbers

_MAX_ROWS, _MAX_FEATURES, _MIN_ROWS = 40_000, 200, 30
_PAIRED, _PROPOSED, _PROMISING = 16, 4, 7.0


@dataclass(frozen=True)
class _Segment:
    text: str
    members: Array


def blind_spots(data: Dataset, predictions: dict[str, Array], seed: int) -> list[dict[str, Any]]:
    """`predictions` holds two models' out-of-fold predictions for the rows of `data`."""
    rng = np.random.default_rng(seed % 2**32)
    kept = rng.permutation(len(data))[:_MAX_ROWS]
    data, models = data.take(kept), list(predictions)
    units = pd.factorize(data.units)[0]
    searching = units % 2 == 0
    weights = data.weights_or_ones / data.weights_or_ones.mean()
    errors = [np.subtract(*as_numbers(data.y, predictions[m][kept])[::-1]) for m in models]
    searched = [(weights * searching)[:, None] * error for error in errors]

    def contrast(segment: _Segment) -> Array:
        """By output, the squared z-score of the first model's mean error less the second's."""
        rows = np.flatnonzero(segment.members & unexplained)
        if len(rows) < _MIN_ROWS:
            return np.zeros(errors[0].shape[1])
        first, second = (error[rows] for error in searched)
        variance = np.minimum((first**2).sum(axis=0), (second**2).sum(axis=0)) + 1e-300
        return np.asarray((first.sum(axis=0) ** 2 - second.sum(axis=0) ** 2) / variance)

    def strength(segment: _Segment) -> float:
        return float(np.abs(contrast(segment)).max())

    unexplained = searching.copy()
    singles = sorted(_conditions(data.features, searching), key=strength, reverse=True)[:_PAIRED]
    candidates = singles + [
        _Segment(f"{a.text} and {b.text}", a.members & b.members)
        for a, b in combinations(singles, 2)
    ]
    proposed: list[tuple[_Segment, int, int]] = []
    while candidates and len(proposed) < _PROPOSED:
        segment = max(candidates, key=strength)
        if strength(segment) < _PROMISING:
            break
        output = int(np.abs(contrast(segment)).argmax())
        proposed.append((segment, output, int(contrast(segment)[output] < 0)))
        unexplained &= ~segment.members

    found = []
    for segment, output, erring in proposed:
        rows = np.flatnonzero(segment.members & ~searching)
        if len(np.unique(units[rows])) < 5:
            continue
        own, other = (
            _mean(errors[m][rows, output], weights[rows], units[rows], len(proposed))
            for m in (erring, 1 - erring)
        )
        expected = np.sign(searched[erring][segment.members, output].sum())
        if (
            own.p() < 0.05
            and np.sign(own.value) == expected
            and abs(other.value) < abs(own.value) / 2
        ):
            label = data.labels[output + (data.task == "binary")] if data.labels else None
            found.append(
                {"segment": segment.text, "share": segment.members.mean(), "label": label}
                | {"model": models[erring], "error": own.value, "low": own.low, "high": own.high}
                | {"other": models[1 - erring], "other_error": other.value}
            )
    return found


def _conditions(features: pd.DataFrame, searching: Array) -> list[_Segment]:
    conditions = []
    for name, column in features.iloc[:, :_MAX_FEATURES].items():
        masks = {"is missing": column.isna()}
        if column.dtype == "category":
            common = column[searching].value_counts().index[:10]
            masks |= {f"is {level}": column == level for level in common}
        elif len(finite := column[searching & np.isfinite(column)]):
            cuts = finite.quantile([0.1, 0.25, 0.5, 0.75, 0.9], interpolation="lower")
            for cut in sorted({float(f"{cut:.4g}") for cut in cuts}):
                masks |= {f"≤ {cut:g}": column <= cut, f"> {cut:g}": column > cut}
        members = {text: mask.to_numpy(bool) for text, mask in masks.items()}
        conditions += [
            _Segment(f"{name} {text}", m) for text, m in members.items() if m.mean() < 0.8
        ]
    return conditions


def _mean(errors: Array, weights: Array, units: Array, family: int) -> Estimate:
    """A mean whose standard error counts each group once."""
    value = float(np.average(errors, weights=weights))
    sums = np.bincount(pd.factorize(units)[0], weights * (errors - value))
    error = np.sqrt((sums**2).sum() * len(sums) / (len(sums) - 1)) / weights.sum()
    return Estimate(value, float(error), len(sums) - 1, family)
