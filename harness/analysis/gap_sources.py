"""Split a gap into parts that add up: each is what the loser would gain from one correction.

The corrections were found without the held-out labels, so scoring them on those is fair.
"""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from harness.analysis.design import Design
from harness.analysis.estimate import UNBOUNDED, Estimate
from harness.analysis.measure import measure
from harness.analysis.uncertainty import Measurement
from harness.analysis.why import GapSource, SourceKind
from harness.arrays import Array
from harness.explain.link import as_columns, shifted
from harness.explain.tracing import Variance
from harness.metrics import as_output, squared_metric
from harness.study.study import DatasetStudy, TracedGap

_LEAST_SHARE = 0.03  # below which a feature is not worth naming, however clear its part
# A model's variance is between half and all of what it is when trained on half of the rows.
_FULL_SIZE, _FULL_SIZE_RANGE = 0.75, (0.5, 1.0)
_MOST_STRETCH = 3.0

_Source = tuple[SourceKind, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class _Merit:
    """A score or a gain, in the spec's metric and in squared error. Higher is better."""

    measured: Measurement
    squared: float

    def __sub__(self, other: Self) -> Self:
        measured = replace(self.measured - other.measured, limits=UNBOUNDED)
        return type(self)(measured, self.squared - other.squared)

    def __mul__(self, factor: float) -> Self:
        own = self.measured
        parts = None if own.parts is None else factor * own.parts
        ruin = (factor * own.ruin[0], factor * own.ruin[1]) if factor > 0 else (0.0, 0.0)
        measured = replace(own, folds=factor * own.folds, parts=parts, ruin=ruin)
        return type(self)(measured, factor * self.squared)


class TracedRows:
    """The held-out rows that a gap was traced on, fold after fold."""

    def __init__(self, study: DatasetStudy, gap: TracedGap) -> None:
        self.protocol, self.gap, self.trace = study.protocol, gap, gap.trace
        pairs = list(zip(study.protocol.folds, gap.trace.folds, strict=False))
        self.rows = study.protocol.rows.take(np.concatenate([f.test[own.rows] for f, own in pairs]))
        self.predictions = {
            model: np.concatenate(
                [
                    cell.predictions[own.rows]
                    for cell, own in zip(
                        study.models[model].finished, gap.trace.folds, strict=False
                    )
                ]
            )
            for model in (gap.winner, gap.loser)
        }
        ends = np.cumsum([len(own.rows) for _, own in pairs])
        self._design = Design(
            tests=np.split(np.arange(ends[-1]), ends[:-1]),
            n_train=[fold.n_train for fold, _ in pairs],
            repeats=[0] * len(pairs),
            units=self.rows.units,
            ordered=study.protocol.about.timed,
        )

    def term(self, index: int) -> Array:
        return np.concatenate([fold.terms[index] for fold in self.trace.folds], dtype=float)

    @cached_property
    def _rescaled(self) -> Array:
        return np.concatenate([fold.rescaled for fold in self.trace.folds])

    def merit(self, predictions: Array) -> _Merit:
        metric, y, weights = self.protocol.metric, self.rows.y, self.rows.weights
        folds = [predictions[test] for test in self._design.tests]
        measured = measure(metric, y, self.rows.unequal_weights, folds, self._design)
        squared = squared_metric(self.protocol.about.task)(y, predictions, weights)
        return _Merit(measured if metric.sign > 0 else -measured, -squared)

    def corrected(self, shift: Array | None = None) -> _Merit:
        """Of the loser, rescaled and then shifted."""
        n_classes, columns = len(self.protocol.about.labels), self._rescaled
        if shift is not None:
            columns = shifted(columns, shift, bool(n_classes))
        if shift is not None and not n_classes:  # a deviance has no answer to a value below 0
            seen = as_columns(np.concatenate(list(self.predictions.values())))
            columns = columns.clip(seen.min(), seen.max())
        return self.merit(as_output(columns if n_classes > 2 else columns[:, 0], n_classes))


def gap_sources(traced: TracedRows) -> list[GapSource]:
    """Largest first, but for the two that name no cause. Empty if these rows show no lead."""
    winner, loser = (traced.merit(own) for own in traced.predictions.values())
    gap = winner - loser
    lead = gap.measured.estimate()
    if lead is None or lead.value <= 0:
        return []
    gains, excess = _gains(traced, gap, loser)
    # The variance is a share of the gap, so it is also in doubt by the gap's own error.
    doubt = 1 + lead.error / lead.value
    sizes = _FULL_SIZE, _FULL_SIZE_RANGE[0] / doubt, _FULL_SIZE_RANGE[1] * doubt
    central, *others = (_with_variance(gains, excess, size) for size in sizes)
    sources = []
    for (kind, features), gain in central.items():
        if gain.measured.folds.any() or kind == "unexplained":
            ends = [_share(each[kind, features], gap) for each in (central, *others)]
            sources.append(
                GapSource(
                    *(traced.protocol.name, traced.gap.winner, traced.gap.loser),
                    *(kind, list(features), ends[0].value),
                    low=min(end.low for end in ends),
                    high=max(end.high for end in ends),
                    metric=traced.protocol.metric.name,
                    gain=gain.measured.value,
                )
            )
    last = {"small_effects": 1, "unexplained": 2}
    return sorted(sources, key=lambda source: (last.get(source.kind, 0), -source.share))


def _gains(
    traced: TracedRows, gap: _Merit, loser: _Merit
) -> tuple[dict[_Source, _Merit], dict[_Source, float]]:
    """By source: the gain, and how much more the loser varies there than the winner."""
    trace = traced.trace
    shift = np.concatenate([fold.shift for fold in trace.folds])
    more = _excess(trace.loser, trace.winner)
    scale = traced.corrected() - loser
    small, small_excess = traced.corrected(shift) - traced.corrected(0 * shift), more.in_terms
    gains: dict[_Source, _Merit] = {("scale", ()): scale}
    excess: dict[_Source, float] = {}
    by_term, stretch = _gains_by_term(traced, shift, small)
    for features, gain, noise in zip(trace.terms, by_term, more.by_term, strict=True):
        if _stands_out(gain, gap, len(trace.terms)) and gain.squared > 2 * noise:
            source: _Source = ("curve" if len(features) == 1 else "interaction", features)
            gains[source], excess[source] = gain * stretch, noise
            small, small_excess = small - gains[source], small_excess - noise
    if _stands_out(small, gap):
        gains["small_effects", ()], excess["small_effects", ()] = small, small_excess
    rest, rest_excess = reduce(operator.sub, gains.values(), gap), more.total - sum(excess.values())
    if (smoothing := _smoothing(traced, shift, rest)) and _stands_out(smoothing, gap):
        # Which rows are neighbours is partly chance, so it takes its part of the variance too.
        part = min(max(smoothing.squared / rest.squared, 0), 1) if rest.squared > 0 else 1
        source = "smoothing", tuple(trace.blurred)
        gains[source], excess[source] = smoothing, part * rest_excess
        rest, rest_excess = rest - smoothing, rest_excess - excess[source]
    return gains | {("unexplained", ()): rest}, excess | {("unexplained", ()): rest_excess}


def _smoothing(traced: TracedRows, shift: Array, rest: _Merit) -> _Merit | None:
    """What a forest gains from undoing its blur, after every other correction.

    It is held to the `rest` of the gap. The blur was not learned from the winner, so undoing it
    can lead past the winner, and that is no reason why the winner won.
    """
    folds = [fold.sharpening for fold in traced.trace.folds if fold.sharpening is not None]
    if not folds or rest.measured.value <= 0:
        return None
    gain = traced.corrected(shift + np.concatenate(folds)) - traced.corrected(shift)
    return gain * (rest.measured.value / max(gain.measured.value, rest.measured.value))


def _gains_by_term(traced: TracedRows, shift: Array, total: _Merit) -> tuple[list[_Merit], float]:
    """Each with the others half applied, which in squared error gives its Shapley value.

    In other metrics, above all those of ranks, they need a common factor to add up to the total.
    """
    terms = [traced.term(index) for index in range(len(traced.trace.terms))]
    gains = [
        traced.corrected((shift + term) / 2) - traced.corrected((shift - term) / 2)
        for term in (*terms, shift - sum(terms))
    ]
    summed = sum(gain.measured.value for gain in gains)
    stretch = total.measured.value / summed if summed > 0 else 1.0
    return gains[:-1], min(max(stretch, 1 / _MOST_STRETCH), _MOST_STRETCH)


def _stands_out(gain: _Merit, gap: _Merit, family: int = 1) -> bool:
    if gain.measured.value < _LEAST_SHARE * gap.measured.value:
        return False
    estimate = gain.measured.estimate(family)
    return estimate is not None and estimate.low > 0


def _excess(loser: Variance, winner: Variance) -> Variance:
    by_term = np.subtract(loser.by_term, winner.by_term).tolist()
    return Variance(loser.total - winner.total, loser.in_terms - winner.in_terms, by_term)


def _with_variance(
    gains: dict[_Source, _Merit], excess: dict[_Source, float], size: float
) -> dict[_Source, _Merit]:
    """Move out of each part what the loser's greater variance accounts for in its squared error."""
    positive = sum(max(each, 0) for each in excess.values())
    net = size * max(sum(excess.values()), 0) / positive if positive else 0.0
    parts, variance = dict(gains), gains["scale", ()] * 0
    for source, more in excess.items():
        if (gain := gains[source]).squared > 0 and more > 0:
            fraction = min(1.0, net * more / gain.squared)
            parts[source], variance = gain * (1 - fraction), variance - gain * -fraction
    return parts | {("variance", ()): variance}


def _share(gain: _Merit, gap: _Merit) -> Estimate:
    """A ratio, by the delta method."""
    share = gain.measured.value / gap.measured.value
    error = ((gain - gap * share) * (1 / gap.measured.value)).measured.estimate()
    assert error
    return replace(error, value=share)
