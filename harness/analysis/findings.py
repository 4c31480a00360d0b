"""Signs that a model was not at its best, or that its scores mislead."""

import math
from collections.abc import Iterator

import numpy as np

from harness.analysis.summary import Finding
from harness.arrays import Array
from harness.metrics import Metric
from harness.numerals import number, score_scale
from harness.spec.schema import Range
from harness.study.protocol import Context, SearchSettings
from harness.study.study import Cell

_HEAVY_SHARE, _HEAVY_ROWS = 0.1, 20  # one row has this much of the error, and that of so many rows
_NATURAL_LIMITS = {("subsample", 1), ("colsample", 1), ("min_samples_leaf", 1), ("max_depth", 1)}


def findings(cells: list[Cell], search: SearchSettings, metric: Metric) -> list[Finding]:
    found = [at_ceiling(cells, search), _overfits(cells, metric), *_at_edges(cells, search)]
    return list(filter(None, found))


def at_ceiling(cells: list[Cell], search: SearchSettings) -> Finding | None:
    if not search.early_stopping:
        return None
    capped = 0
    for cell in cells:
        winner = next(trial for trial in cell.search.trials if trial.chosen)
        capped += (cell.rounds or 0) >= 0.9 * (search.defaults | winner.params)["rounds"]
    text = (
        f"stopped at or near its ceiling of rounds in {capped} of {len(cells)} folds, so more "
        "rounds or a higher rate might improve it"
    )
    return Finding("rounds_ceiling", text) if 2 * capped >= len(cells) else None


def heavy_tail(rows: Context, predictions: Array) -> Finding | None:
    """A sample with one such error lacks others like it, which no interval can allow for."""
    if predictions.ndim > 1 or not (errors := rows.weights * (rows.y - predictions) ** 2).any():
        return None
    share = errors.max() / errors.sum()
    text = (
        f"owes {share:.0%} of its squared error to one row, so its intervals may be too narrow; "
        "the target's logarithm would give a surer comparison"
    )
    return (
        Finding("heavy_tail", text) if share > max(_HEAVY_SHARE, _HEAVY_ROWS / len(rows)) else None
    )


def _overfits(cells: list[Cell], metric: Metric) -> Finding | None:
    """Its error on its own rows is under half of that on new ones."""
    own = [cell.training_score for cell in cells if cell.training_score is not None]
    if not own:
        return None
    train, held_out = np.mean(own), np.mean([cell.scores[metric.name] for cell in cells])
    errors = (1 - train, 1 - held_out) if metric.sign > 0 else (train, held_out)
    like = score_scale(float(held_out), metric.sign)
    text = (
        f"overfits: {metric.label} is {number(float(train), like=like)} on its training rows and "
        f"{number(float(held_out), like=like)} on new ones, so only held-out figures describe it"
    )
    return Finding("overfits", text) if errors[0] < 0.5 * errors[1] else None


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
