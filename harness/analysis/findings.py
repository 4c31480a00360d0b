"""Signs that a model was not at its best, or that its training scores mislead."""

import math
from collections.abc import Iterator

import numpy as np

from harness.analysis.summary import Finding
from harness.metrics import Metric
from harness.spec.schema import Range
from harness.study.protocol import SearchSettings
from harness.study.study import Cell

_NATURAL_LIMITS = {("subsample", 1), ("colsample", 1), ("min_samples_leaf", 1), ("max_depth", 1)}


def findings(cells: list[Cell], search: SearchSettings, metric: Metric) -> list[Finding]:
    stopped = (
        [*at_ceiling(cells, search), *_overfits(cells, metric)] if search.early_stopping else []
    )
    return stopped + list(_at_edges(cells, search))


def at_ceiling(cells: list[Cell], search: SearchSettings) -> Iterator[Finding]:
    capped = 0
    for cell in cells:
        winner = next(trial for trial in cell.search.trials if trial.chosen)
        capped += (cell.rounds or 0) >= 0.9 * (search.defaults | winner.params)["rounds"]
    if 2 * capped >= len(cells):
        yield Finding(
            "rounds_ceiling",
            f"stopped at or near its ceiling of rounds in {capped} of {len(cells)} folds, so more "
            "rounds or a higher rate might improve it",
        )


def _overfits(cells: list[Cell], metric: Metric) -> Iterator[Finding]:
    points = []
    for cell in cells:
        if (curves := cell.search.curves) and cell.search.metric == metric.name:
            chosen = curves.rounds.index(cell.rounds or 0)
            points.append([curves.train[chosen], curves.validation[chosen]])
    train, valid = np.array(points or [[np.nan] * 2], float).mean(axis=0)
    if ((1 - train) < 0.5 * (1 - valid)) if metric.sign > 0 else (train < 0.5 * valid):
        yield Finding(
            "overfits",
            f"overfits: {metric.label} is {train:.4g} on its training rows and {valid:.4g} on "
            "validation rows, so only held-out figures describe it",
        )


def _at_edges(cells: list[Cell], search: SearchSettings) -> Iterator[Finding]:
    for knob, span in search.space.items() if search.trials else ():
        if not isinstance(span, Range) or knob == "rounds":
            continue
        scale = math.log if span.log else float
        width = scale(span.high) - scale(span.low)
        for side, end in (("lower", span.low), ("upper", span.high)):
            near = sum(abs(scale(cell.params[knob]) - scale(end)) <= 0.1 * width for cell in cells)
            if near >= 0.6 * len(cells) and (knob, end) not in _NATURAL_LIMITS:
                yield Finding(
                    "range_edge",
                    f"chose {knob} at the {side} edge of its range ({end:g}) in {near} of "
                    f"{len(cells)} folds; a wider range might do better",
                )
