"""Rates and means over the rows that decide, such as the bad rate among those accepted.

Their intervals allow for chance in the rows, for weights and for groups. They describe the
predictions as they are, and so not what a refit would change.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from harness.analysis.design import Design
from harness.analysis.estimate import ALPHA
from harness.analysis.uncertainty import Measurement
from harness.analysis.validation import Calibrated, Fit, Span
from harness.arrays import Array
from harness.study.protocol import Context

_FEWEST = 10  # units, for an interval


@dataclass(frozen=True, eq=False)
class Rates:
    rows: Context

    def mean(
        self, values: Array, among: Array | None = None, extra: Array | None = None
    ) -> Measurement:
        """Of values of 0 or more. `extra` is what else each row adds to their sum, on average 0."""
        weights, design = self.rows.weights, self._design
        own = weights if among is None else weights * among
        if not (total := own.sum()):
            return Measurement(design, np.array([np.nan]), too_few=True)
        value, sizes = (own * values).sum() / total, np.bincount(self._units, own)
        parts = own * (values - value) + (0 if extra is None else weights * extra)
        n_units, most = total**2 / np.square(sizes).sum(), float(values.max()) or 1.0
        return Measurement(
            design,
            np.array([value]),
            np.bincount(self._units, parts / total)[None],
            n_units,
            limits=(0.0, most),
            resolution=most / n_units,
            is_score=True,
            too_few=bool(np.count_nonzero(sizes) < _FEWEST),
        )

    def calibration(self, risk: Array, among: Array, family: int) -> Calibrated:
        """Jeffreys' test, as the ECB asks for it, of one of `family` sets of rows."""
        y, weights, own = self.rows.y[among], self.rows.weights[among], risk[among]
        predicted, observed = (float(np.average(each, weights=weights)) for each in (own, y))
        worth = weights.sum() ** 2 / np.square(weights).sum()  # Kish's effective number of rows
        if self.rows.is_grouped:
            errors = weights * (y - observed)
            by_unit = np.square(np.bincount(self._units[among], errors)).sum()
            worth /= max(1.0, by_unit / (np.square(errors).sum() or 1))
        shape = worth * observed + 0.5, worth * (1 - observed) + 0.5
        low, high = map(float, special.betaincinv(*shape, [ALPHA / 2, 1 - ALPHA / 2]))
        low, high = low if observed > 0 else 0.0, high if observed < 1 else 1.0
        p = float(special.betainc(*shape, min(max(predicted, 0), 1)))
        fit: Fit = "consistent" if low <= predicted <= high else "borderline"
        if fit == "borderline" and min(p, 1 - p) < ALPHA / 2 / family:
            fit = "underestimated" if predicted < observed else "overestimated"
        return Calibrated(len(y), int(y.sum()), predicted, observed, low, high, p, fit)

    @cached_property
    def _units(self) -> Array:
        return np.asarray(pd.factorize(self.rows.units)[0])

    @cached_property
    def _design(self) -> Design:
        return Design.holdout(self.rows.units)


def span(measured: Measurement | None, family: int = 1) -> Span:
    if measured is None or math.isnan(measured.value):
        return Span(None)
    estimate = measured.estimate(family)
    return Span(measured.value, *((estimate.low, estimate.high) if estimate else ()))


def ratio(upper: Measurement, lower: Measurement, family: int) -> Span:
    """Of two rates in separate rows, from their own intervals (Donner and Zou's method).

    Unlike an interval for its logarithm, this copes with a rate of 0.
    """
    if not lower.value:
        return Span(None)
    a, b = upper.estimate(family), lower.estimate(family)
    if a is None or b is None or b.low <= 0 or b.high >= 2 * b.value:
        return Span(upper.value / lower.value)

    def end(of_a: float, of_b: float, side: int) -> float:
        product, scale = a.value * b.value, of_b * (2 * b.value - of_b)
        spread = product**2 - of_a * (2 * a.value - of_a) * scale
        return (product + side * math.sqrt(max(spread, 0))) / scale

    return Span(a.value / b.value, end(a.low, b.high, -1), end(a.high, b.low, 1))
