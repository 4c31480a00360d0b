"""Where the gap lives: segments in which one model errs systematically and the other does not.

Half of the rows propose segments. Only the other half can confirm them, and gives their figures.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from harness.analysis.estimate import Estimate
from harness.analysis.summary import BlindSpot
from harness.arrays import Array
from harness.metrics import as_numbers
from harness.study.features import MISSING, BandedRows, Bands
from harness.study.protocol import Context

_MIN_ROWS, _PAIRED, _PROPOSED, _PROMISING = 30, 16, 4, 7.0


@dataclass(frozen=True)
class _Segment:
    text: str
    members: Array


def blind_spots(
    tested: Context, labels: tuple[str, ...], bands: BandedRows, predictions: dict[str, Array]
) -> list[BlindSpot]:
    """`predictions` holds two models' out-of-fold predictions for the tested rows."""
    data, models, searching = tested.take(bands.sample), list(predictions), bands.proposing
    units, weights = data.units, data.weights / data.weights.mean()
    errors = [np.subtract(*as_numbers(data.y, predictions[m][bands.sample])[::-1]) for m in models]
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
    conditions = [segment for feature in bands.features for segment in _conditions(feature)]
    singles = sorted(conditions, key=strength, reverse=True)[:_PAIRED]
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
            found.append(
                BlindSpot(
                    segment=segment.text,
                    share=float(segment.members.mean()),
                    label=labels[output + (len(labels) == 2)] if labels else None,
                    model=models[erring],
                    error=own.value,
                    low=own.low,
                    high=own.high,
                    other=models[1 - erring],
                    other_error=other.value,
                )
            )
    return found


def _conditions(feature: Bands) -> list[_Segment]:
    codes = feature.codes
    masks = {"is missing": codes == MISSING}
    masks |= {f"is {level}": codes == code for code, level in enumerate(feature.levels)}
    for code, cut in enumerate(feature.cuts):
        masks |= {f"≤ {cut:g}": (codes != MISSING) & (codes <= code), f"> {cut:g}": codes > code}
    return [_Segment(f"{feature.name} {text}", m) for text, m in masks.items() if m.mean() < 0.8]


def _mean(errors: Array, weights: Array, units: Array, family: int) -> Estimate:
    """A mean whose standard error counts each group once."""
    value = float(np.average(errors, weights=weights))
    sums = np.bincount(pd.factorize(units)[0], weights * (errors - value))
    error = np.sqrt((sums**2).sum() * len(sums) / (len(sums) - 1)) / weights.sum()
    return Estimate(value, float(error), len(sums) - 1, family)
