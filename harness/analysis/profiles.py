"""The data behind the figures of a gap: both models against the outcome, band by band."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.analysis.gap_sources import TracedRows
from harness.analysis.why import GapDetails, GapSource, Profile
from harness.arrays import Array
from harness.explain.bands import Bands
from harness.metrics import as_numbers

_FEWEST_ROWS, _PANELS = 10, 3


def gap_details(traced: TracedRows, sources: list[GapSource]) -> GapDetails:
    gap, trace = traced.gap, traced.trace
    return GapDetails(
        gap.winner,
        gap.loser,
        variances={gap.winner: trace.winner.total, gap.loser: trace.loser.total},
        outcomes=[
            [_errors_by_blur(traced)]
            if source.kind == "smoothing"
            else list(_profiles(traced, source.features))
            for source in sources
        ],
    )


def shown_bands(bands: Bands, present: Array) -> tuple[Array, list[float] | list[str]]:
    """Which codes a figure shows, and where. An axis has no place for a missing number."""
    codes = np.flatnonzero(present[: bands.n_codes - (not bands.levels)])
    if bands.levels:
        return codes, [[*bands.levels, "(other)"][code] for code in codes]
    return codes, [bands.centres[code] for code in codes]


def label_of(output: int, labels: tuple[str, ...]) -> str | None:
    return labels[output + (len(labels) == 2)] if labels else None


def _profiles(traced: TracedRows, features: list[str]) -> Iterator[Profile]:
    """One for a curve. For an interaction, one for each of a few parts of the coarser feature."""
    if not features:
        return
    trace, rows = traced.trace, traced.rows
    every = np.concatenate([fold.codes for fold in trace.folds], axis=1)
    banded = [pair for pair in zip(trace.bands, every, strict=True) if pair[0].feature in features]
    (bands, codes), *others = sorted(banded, key=lambda pair: -pair[0].n_codes)
    output = int((traced.term(trace.terms.index(tuple(features))) ** 2).sum(axis=0).argmax())
    numbers = {model: as_numbers(rows.y, own) for model, own in traced.predictions.items()}

    def means(values: Array, inside: Array, shown: Array) -> list[float]:
        weights = rows.weights * inside
        sums = np.bincount(codes, weights * values[:, output])
        return list(map(float, sums[shown] / np.bincount(codes, weights)[shown]))

    for where, inside in _parts(*others[0]) if others else [(None, np.ones(len(codes), bool))]:
        shown, places = shown_bands(bands, np.bincount(codes, inside) >= _FEWEST_ROWS)
        yield Profile(
            bands.feature,
            places,
            label_of(output, traced.protocol.about.labels),
            {model: means(predicted, inside, shown) for model, (_, predicted) in numbers.items()},
            means(numbers[traced.gap.winner][0], inside, shown),
            where,
        )


def _errors_by_blur(traced: TracedRows) -> Profile:
    """If smoothing is the cause, the forest errs towards its neighbours more than the winner."""
    blur = np.concatenate([fold.blur for fold in traced.trace.folds if fold.blur is not None])
    rows, output = traced.rows, int(blur.var(axis=0).argmax())
    column = pd.Series(blur[:, output], name="blur")
    codes = (bands := Bands.of(column)).codes(column)
    shown, places = shown_bands(bands, np.bincount(codes) >= _FEWEST_ROWS)
    errors = {}
    for model, own in traced.predictions.items():
        observed, predicted = as_numbers(rows.y, own)
        sums = np.bincount(codes, rows.weights * (predicted - observed)[:, output])
        errors[model] = (sums[shown] / np.bincount(codes, rows.weights)[shown]).tolist()
    return Profile(bands.feature, places, label_of(output, traced.protocol.about.labels), errors)


def _parts(bands: Bands, codes: Array) -> Iterator[tuple[str | None, Array]]:
    for code, level in enumerate(bands.levels[:_PANELS]):
        yield f"{bands.feature} is {level}", codes == code
    for part in filter(len, np.array_split(np.arange(len(bands.centres)), _PANELS)):
        low = f"{bands.cuts[part[0] - 1]:.3g} < " if part[0] else ""
        high = f" ≤ {bands.cuts[part[-1]]:.3g}" if part[-1] < len(bands.cuts) else ""
        yield f"{low}{bands.feature}{high}", np.isin(codes, part)
